"""Long work that only some ranks do, while the rest wait under a default timeout."""

from __future__ import annotations

from collections.abc import Iterator

from ddplint.analysis.domain.events import COMMUNICATING, Link
from ddplint.analysis.domain.guards import all_of
from ddplint.analysis.interpret import control, trace
from ddplint.analysis.interpret.frames import Frame, Ref
from ddplint.analysis.matching.timeouts import groups
from ddplint.analysis.matching.timeouts.candidates import SlowRank
from ddplint.analysis.matching.timeouts.expressions import Expr, activity_of
from ddplint.analysis.matching.timeouts.groups import Creation
from ddplint.analysis.matching.timeouts.uses import is_carrier
from ddplint.analysis.models import containers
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
                taker = made and _taker(program.catalog, made[0].entry)
                yield SlowRank(does, chain, *waiting, root.site(region.test), made[0] if made else None, taker or None)
                break


def _work(one: Expr, levels: int) -> Work | None:
    frame, node = one.frame, one.node
    if node[0] == "more" and not node[2] and containers.is_a(Ref(frame, node[1], one.position), "loader"):
        return "goes through a loader", (Link(frame.site(one.position), "for"),)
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


def _waiting(root: Frame, position: int) -> tuple[tuple[int, ...], Link] | None:
    """The ranks that do the work, and the next operation of the others."""
    busy, start = control.reach(root, position).granting("assumed"), root.site(position).span
    if not busy.splits_ranks:
        return None
    loops = [one for one in root.summary.around(position) if one.kind == "loop"]
    events = root.remembered(_waiting, lambda: trace.Tracer().trace(root))
    later = [one for one in events if one.chain[0].site.span > start]
    again = [one for one in events if loops and one.chain[0].site.span > loops[0].span]
    for event in (*later, *again):
        guard = (event.guard & all_of(one.guard for one in event.branches)).granting("assumed")
        if event.kind in COMMUNICATING and set(guard.ranks) - set(busy.ranks):
            return busy.ranks, event.chain[0]._replace(name=event.operation)
    return None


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
