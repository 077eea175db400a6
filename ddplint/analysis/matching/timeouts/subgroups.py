"""Subgroups and meshes that keep the default timeout although their siblings or the world got another."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.interpret.frames import Frame
from ddplint.analysis.matching.timeouts import groups, guesses
from ddplint.analysis.matching.timeouts.candidates import Miss
from ddplint.analysis.matching.timeouts.expressions import Expr, callers, once, passed
from ddplint.analysis.matching.timeouts.groups import Creation, creations
from ddplint.analysis.matching.timeouts.units import faults
from ddplint.analysis.matching.timeouts.uses import reaches
from ddplint.catalog import entries
from ddplint.limits import CALLER_LEVELS
from ddplint.program.scopes import Point

_USUAL_DEFAULT = 1800


def misses(frame: Frame) -> Iterator[Miss]:
    """Among siblings that get a timeout, each omission is its own slip; otherwise all have one cause."""
    own = (
        one
        for one in creations(frame)
        if not one.is_world and one.timing == "missing" and (one.keyword or not one.inner)
    )
    rest = []
    for made in filter(_needs_one, {one.call: one for one in own}.values()):
        if sibling := _sibling(frame, made):
            yield Miss([made], sibling, not any(faults(sibling)), _idle([made]))
        else:
            rest.append(made)
    above = _above(frame, rest[0]) if rest else None
    timed = above or (_agreed(groups.worlds_in_file(frame)) if rest else None)
    if not timed and (rest := [one for one in rest if one.entry.creates == "mesh"]):
        timed = _in_folder(frame)
    if timed and not (timed.is_world and _changes_live_groups(frame)):
        assumed = () if above else (Assumption(Assumed.SAME_JOB, timed.call.name),)
        yield Miss(rest, timed, not any(faults(timed)), (*assumed, *_idle(rest)))


def _idle(found: list[Creation]) -> tuple[Assumption, ...]:
    """Nothing waits on a group that is dropped, or only asked for its ranks."""
    made = (one.chain[-1] for one in found)
    is_used = any(one.entry.returns == "uniform" or reaches(one.call) for one in made)
    return () if is_used else (Assumption(Assumed.USED),)


def _needs_one(made: Creation) -> bool:
    """A group does not if it is given a timeout afterwards."""
    program, root = made.call.frame.program, made.call.frame.interpreter.root
    holders = program.flows.carriers([Point(made.call.scope, made.call.position)])
    users = [Expr(root(scope), user) for scope, at in holders for user in scope.users.get(at, ())]
    setters = {name for one in program.catalog.all(entries.Call) if _is_setter(one) and one.on for name in one.names}
    return not any(one.name in setters for one in users)


def _is_setter(entry: entries.Call) -> bool:
    return bool(entry.timeout and (entry.group or entry.on)) and not entry.creates and not entry.collective


def _changes_live_groups(frame: Frame) -> bool:
    setters = (one for one in frame.program.catalog.all(entries.Call) if _is_setter(one) and not one.on)
    return any(frame.program.spelling(name.rpartition(".")[2]) for one in setters for name in one.names)


def _sibling(frame: Frame, made: Creation) -> Creation | None:
    timed = (one for one in creations(frame) if not one.is_world and one.value)
    siblings = [one for one in timed if _is_for_all(one, made) and _is_ever_given(one)]
    return nearest(siblings, made) if siblings else None


def nearest(others: list[Creation], made: Creation) -> Creation:
    line = Point(made.call.scope, made.call.position).span[0]
    return min(others, key=lambda one: abs(Point(one.call.scope, one.call.position).span[0] - line))


def _is_for_all(timed: Creation, made: Creation) -> bool:
    """A side group often gets a timeout for its own task, which is no business of the others."""
    names = [name for one in timed.value.slice() for name in (one.name, one.label)] if timed.value else []
    if not timed.is_fixed and any(map(guesses.is_timeout, names)):
        return any(map(guesses.is_group_timeout, names))
    backends = [dict(one.call.items).get("backend") for one in (timed, made)]
    members = (passed(one.call, one.entry.members, one.entry.parameters) for one in (timed, made))
    is_alike = len({one and (one.text, one.name) for one in backends}) == 1 and timed.entry is made.entry
    return is_alike and all(isinstance(one, Expr) for one in members)


def _above(frame: Frame, made: Creation) -> Creation | None:
    """A timeout that the function or one of its callers gives to the world, or to other subgroups."""
    level = [frame]
    for _ in range(CALLER_LEVELS):
        for holder in level:
            if timed := next(filter(_sets_the_standard, creations(holder)), None) or _sibling(holder, made):
                return timed
        level = list(dict.fromkeys(call.frame for holder in level for call in callers(holder)))
    return None


def _in_folder(frame: Frame) -> Creation | None:
    """For meshes only: they carry a job's main traffic, where a lone group often has a task of its own."""
    folder = os.path.dirname(frame.scope.module.path)
    if frame.scope.module.is_test or groups.worlds_in_file(frame):
        return None
    modules = {one.module for one in frame.program.creating if os.path.dirname(one.module.path) == folder}
    near = sorted(module.scope() for module in modules if ("const", "__main__") not in module.scope().nodes)
    return _agreed([one for scope in near for one in groups.worlds_in_file(frame.interpreter.root(scope))])


def _agreed(found: list[Creation]) -> Creation | None:
    worlds = groups.outermost(found)
    return worlds[0] if worlds and all(map(_sets_the_standard, worlds)) else None


def _sets_the_standard(made: Creation) -> bool:
    is_usual = (made.is_fixed or made.timing == "defaulted") and made.seconds == _USUAL_DEFAULT
    return made.is_world and made.is_timed and not is_usual and _is_ever_given(made)


def _is_ever_given(made: Creation) -> bool:
    """Not if its timeout comes from a parameter that every caller leaves out."""
    return _given_by_callers(made.call.frame).get(_source(made), True)


def _source(made: Creation) -> int:
    return (made.value or made.call).position


@once(dict[int, bool]())
def _given_by_callers(frame: Frame) -> dict[int, bool]:
    found: dict[int, bool] = {}
    for one in (one for caller in dict.fromkeys(call.frame for call in callers(frame)) for one in creations(caller)):
        if one.inner and one.inner.call.frame is frame and not found.get(_source(one.inner)):
            found[_source(one.inner)] = one.timing != "missing" and (not one.value or _is_ever_given(one))
    return found
