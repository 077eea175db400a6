"""Subgroups and meshes that keep the default timeout although their siblings or the world got another."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ddplint.analysis.timeouts.groups import Creation, creations, outermost, project_worlds, worlds_in
from ddplint.analysis.timeouts.names import may_name_group_timeout, mentions_timeout
from ddplint.analysis.timeouts.scope import Scope
from ddplint.analysis.timeouts.sites import callers
from ddplint.catalog import Catalog
from ddplint.catalog.entries import Call
from ddplint.project import Project
from ddplint.project.reads import tracked
from ddplint.project.syntax import dotted, walk

USUAL_DEFAULT = 1800
_MOST_CALLERS_UP = 3
_PASSES_ON = re.compile(r"def ([a-zA-Z_]\w*)(?<!__)\((?:[^()]|\([^()]*\))*?(?:timeout|\*\*)")


@dataclass(frozen=True)
class Miss:
    """Groups of one function that lack a timeout for one reason, and a group that has it."""

    groups: tuple[Creation, ...]
    timed: Creation


def subgroup_makers(catalog: Catalog) -> list[str]:
    makers = (entry for entry in catalog.all(Call) if entry.creates in ("subgroup", "mesh"))
    return [name.rpartition(".")[2] for entry in makers for name in entry.names]


@tracked(())
def subgroup_words(project: Project) -> tuple[str, ...]:
    """Those makers, and the names of the helpers beside them that could pass a timeout on."""
    makers = subgroup_makers(project.catalog)
    paths = {path for name in makers for path in project.files_containing(name)}
    return (*makers, *sorted({name for path in paths for name in project.words(path, _PASSES_ON.pattern)}))


def missed_subgroups(scope: Scope) -> Iterator[Miss]:
    """Among siblings that get a timeout, each omission is its own slip; otherwise all have one cause."""
    own = (c for c in creations(scope) if not c.is_world and c.timing == "missing" and (c.keyword or not c.inner))
    untimed = list({creation.site.call: creation for creation in own}.values())
    rest = []
    for creation in untimed:
        if sibling := _timed_sibling(scope, creation):
            yield Miss((creation,), sibling)
        else:
            rest.append(creation)
    timed = (_timed_above(scope, rest[0]) or _timed_world_in_file(scope)) if rest else None
    if not timed and (rest := [creation for creation in rest if creation.entry.creates == "mesh"]):
        timed = _timed_world_in_folder(scope)
    if timed and not (timed.is_world and _changes_live_groups(scope.project)):
        yield Miss(tuple(rest), timed)


def _timed_sibling(scope: Scope, untimed: Creation) -> Creation | None:
    siblings = [c for c in creations(scope) if not c.is_world and c.value and _is_meant_for_all(c, untimed)]
    return min(siblings, key=lambda c: abs(c.site.call.lineno - untimed.site.call.lineno), default=None)


def _is_meant_for_all(timed: Creation, untimed: Creation) -> bool:
    """A side group often gets a timeout for its own task, which is no business of the others."""
    names = [dotted(node)[-1] for node in walk([timed.value] if timed.value else []) if dotted(node)]
    if not timed.is_fixed and any(map(mentions_timeout, names)):
        return any(map(may_name_group_timeout, names))
    one, other = timed.site.arguments.named, untimed.site.arguments.named
    backends = {ast.dump(named["backend"]) if "backend" in named else "" for named in (one, other)}
    return len(backends) == 1 and timed.entry is untimed.entry and timed.entry.members in one.keys() & other.keys()


def _timed_above(scope: Scope, untimed: Creation) -> Creation | None:
    """A timeout that the function or one of its callers gives to the world, or to other subgroups."""
    level = [scope]
    for _ in range(_MOST_CALLERS_UP + 1):
        for holder in level:
            if timed := next(filter(_sets_the_standard, creations(holder)), None) or _timed_sibling(holder, untimed):
                return timed
        level = list(dict.fromkeys(site.scope for holder in level for site in callers(holder)))
        level = [holder for holder in level if holder.module is scope.module or not holder.module.is_named_like_a_test]
    return None


def _timed_world_in_file(scope: Scope) -> Creation | None:
    return _agreed_on(worlds_in(scope.project, scope.module))


def _timed_world_in_folder(scope: Scope) -> Creation | None:
    """For meshes only: they carry a job's main traffic, where a lone group often has a task of its own."""
    folder = os.path.dirname(scope.module.path)
    if scope.module.is_named_like_a_test or worlds_in(scope.project, scope.module):
        return None
    modules = ((world, world.site.scope.module) for world in project_worlds(scope.project))
    near = (w for w, m in modules if os.path.dirname(m.path) == folder and "__main__" not in m.source.text)
    return _agreed_on(near)


def _agreed_on(made: Iterable[Creation]) -> Creation | None:
    worlds = outermost(made)
    return worlds[0] if worlds and all(map(_sets_the_standard, worlds)) else None


def _sets_the_standard(creation: Creation) -> bool:
    return creation.is_world and creation.is_timed and not (creation.is_fixed and creation.seconds == USUAL_DEFAULT)


def _changes_live_groups(project: Project) -> bool:
    setters = (entry for entry in project.catalog.all(Call) if entry.timeout and entry.group and not entry.creates)
    names = (name.rpartition(".")[2] for entry in setters if not entry.collective for name in entry.names)
    return any(map(project.files_containing, names))
