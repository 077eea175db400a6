"""Long work that only some ranks do, while the rest wait under a default timeout."""

from __future__ import annotations

from collections.abc import Iterator

from ddplint.analysis.domain.events import Link
from ddplint.analysis.domain.topology import RANKS
from ddplint.analysis.interpret import control
from ddplint.analysis.interpret.frames import Frame
from ddplint.analysis.matching.timeouts import groups
from ddplint.analysis.matching.timeouts.candidates import SlowRank
from ddplint.analysis.matching.timeouts.expressions import Expr, activity_of, entry_of
from ddplint.analysis.matching.timeouts.groups import Creation
from ddplint.analysis.matching.timeouts.uses import is_carrier
from ddplint.catalog import Catalog, entries
from ddplint.limits import CALLER_LEVELS

Work = tuple[str, tuple[Link, ...]]


def slow_ranks(root: Frame) -> Iterator[SlowRank]:
    scope, program = root.scope, root.program
    for region in root.summary.regions:
        manager = Expr(root, node[1]) if (node := root.nodes[region.test])[0] == "enter" else None
        is_first = manager and any(one.first for one in program.graph.entries(scope, manager.position))
        if not (is_first or (region.kind == "if" and program.absence.may_test_rank(scope, region.test))):
            continue
        found = ((at, work) for at in range(region.start, region.end) if (work := _work(Expr(root, at), CALLER_LEVELS)))
        for position, (does, chain) in found:
            if manager:
                waiting: tuple[tuple[int, ...], Link] | None = (0,), Link(root.site(manager.position), manager.name)
            else:
                waiting = _waiting(root, position)
            made = _first_worlds(root) if waiting else []
            if waiting and all(_keeps_default(one) for one in made):
                group = made[0] if len({one.entry for one in made}) == 1 else None
                taker = group and _taker(program.catalog, group.entry)
                yield SlowRank(does, chain, *waiting, root.site(region.test), group, taker)
            break


def _work(one: Expr, levels: int) -> Work | None:
    frame, node = one.frame, one.node
    if node[0] == "more" and not node[2] and _is_loader(one.operand(node[1])):
        return "goes through batches", (Link(frame.site(one.position), ""),)
    if node[0] != "call":
        return None
    link = Link(frame.site(one.position), one.name)
    if (does := activity_of(one)) and does != "loads-settings":
        return does, (link,)
    for inner in map(frame.interpreter.root, frame.program.graph.reached(one.scope, one.position) if levels else ()):
        if work := _first_work(inner, levels - 1):
            return work[0], (link, *work[1])
    return None


def _first_work(frame: Frame, levels: int) -> Work | None:
    found = (_work(Expr(frame, at), levels) for at in range(len(frame.nodes)))
    return frame.remembered((_first_work, levels), lambda: next(filter(None, found), None))


def _is_loader(iterable: Expr) -> bool:
    """By the function's own nodes, since asking the interpreter about every loop costs too much for a note."""
    catalog = iterable.frame.program.catalog
    named = (catalog.parameter_stand_ins.get(one.label or one.name) for one in iterable.slice())
    return "loader" in (*named, *(entry_of(one).returns for one in iterable.slice()))


def _waiting(root: Frame, position: int) -> tuple[tuple[int, ...], Link] | None:
    """The ranks that do the work, and the next call of the others that may communicate."""
    busy, sites = _ranks(root, position), sorted(root.program.communicating[root.scope])
    again = min((one.start for one in root.summary.around(position) if one.kind == "loop"), default=position)
    for at in (*(at for at in sites if at > position), *(at for at in sites if again <= at < position)) if busy else ():
        listed = root.program.graph.entries(root.scope, at)
        if not any(one.sharded for one in listed) and _ranks(root, at) - busy:
            return tuple(sorted(busy)), Link(root.site(at), Expr(root, at).name)
    return None


def _ranks(root: Frame, position: int) -> set[int]:
    tests = (one for one in root.summary.controls(position) if one.kind != "loop")
    return set(RANKS).intersection(*(control.passes(root, one, position).granting("assumed").ranks for one in tests))


def _first_worlds(root: Frame) -> list[Creation]:
    """Of the calls that may make the world group, those that no other comes before."""
    made = groups.outermost(groups.worlds_in_file(root) or groups.worlds_in_project(root))
    first = {one.call.frame: one for one in reversed(made)}
    return [one for one in made if not first[one.call.frame].call.precedes(one.call)]


def _keeps_default(made: Creation) -> bool:
    """An argument parser does, unless a launch file names the timeout."""
    program = made.call.frame.program
    taker = _taker(program.catalog, made.entry) if made.entry.creates_from else None
    return made.timing == "missing" or bool(taker and not program.settings.holding(taker.timeout))


def _taker(catalog: Catalog, maker: entries.Call) -> entries.Call | None:
    """The call of the same framework that takes the timeout of the group that one makes."""
    package = "".join((catalog.types[maker.on[0]].classes if maker.on else maker.names)[:1]).partition(".")[0]
    own = (one for one in catalog.all(entries.Call) if one.timeout and one.names[0].startswith(f"{package}."))
    return maker if maker.timeout else next((one for one in own if is_carrier(one) == bool(maker.handlers)), None)
