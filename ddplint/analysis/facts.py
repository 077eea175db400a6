"""What is known of one line, whether or not it has a finding."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ddplint.analysis.domain.events import COMMUNICATING, Branch, Event
from ddplint.analysis.domain.guards import all_of
from ddplint.analysis.domain.joins import cause_of, variance_of
from ddplint.analysis.domain.values import COUNT
from ddplint.analysis.domain.variance import UNIFORM, Variance
from ddplint.analysis.interpret import control, trace
from ddplint.analysis.interpret.dispatch import Target, targets
from ddplint.analysis.interpret.frames import Frame
from ddplint.ir.nodes import Id, operands
from ddplint.limits import CALLER_LEVELS, MOST_CALLERS
from ddplint.program.lines import nodes_on
from ddplint.program.scopes import Point

_NO_VALUE = ("exit", "store", "set item", "caught", "more", "import", "yield", "read")


class Route(NamedTuple):
    calls: tuple[Point, ...]  # outermost first
    branches: list[Branch] | None  # None if it is never taken


class Resolution(NamedTuple):
    call: Point
    targets: list[Target]
    events: list[Event]


class Facts(NamedTuple):
    own: Route  # within the line's function
    routes: list[Route]  # from its callers
    has_more_routes: bool
    varying: dict[Point, Variance]
    calls: list[Resolution]


class _Part(trace.Tracer):
    """Traces some of a frame's nodes."""

    def __init__(self, frame: Frame, positions: Sequence[Id]) -> None:
        super().__init__()
        self._frame, self._positions = frame, positions

    def sites(self, frame: Frame) -> list[Id]:
        return [at for at in super().sites(frame) if frame is not self._frame or at in self._positions]

    def events(self) -> list[Event]:
        return self.trace(self._frame, is_parted=True)


def facts(root: Frame, line: int) -> Facts | None:
    """None if the function evaluates nothing on that line."""
    scope, placed = root.scope, nodes_on(root.scope, line)
    tests = {one.test: one.start for one in root.summary.regions if one.kind == "if" and one.span[0] == line}
    is_head = scope.kind in ("function", "generator") and scope.span[0] == line
    if not (placed or tests or is_head):
        return None
    start = 0 if is_head else min([*placed, *tests.values()])
    read = dict.fromkeys(range(len(scope.body.signature) * is_head), 0) | tests
    read |= {one: at for at in placed for one in (*operands(root.nodes[at]), at)}
    values = (one for one in read if root.nodes[one][0] not in _NO_VALUE and not scope.calls_of(one))
    variances = {one: _variance(root, one, read[one]) for one in values}
    here = Point(scope, start)
    own, *routes = (_route(root, one, line) for one in [(here,), *islice(_chains(root, (here,)), MOST_CALLERS + 1)])
    calls = [
        Resolution(Point(scope, at), found, [one for one in _Part(root, [at]).events() if one.kind in COMMUNICATING])
        for at in placed
        if (found := targets(root, at)) or at in root.program.communicating.get(scope, ())
    ]
    varying = {Point(scope, at): one for at, one in sorted(variances.items()) if one != UNIFORM}
    return Facts(own, [one for one in routes[:MOST_CALLERS] if one.calls], len(routes) > MOST_CALLERS, varying, calls)


def _variance(frame: Frame, position: Id, at: Id) -> Variance:
    found = variance_of(frame.value(position, (), at))
    is_iterated = any(frame.nodes[user][0] == "each" for user in frame.scope.users.get(position, ()))
    return found.join(Variance(length=cause_of(frame.value(position, (COUNT,), at)))) if is_iterated else found


def _chains(root: Frame, chain: tuple[Point, ...]) -> Iterator[tuple[Point, ...]]:
    callers = root.program.flows.callers(chain[0].scope) if len(chain) <= CALLER_LEVELS else ()
    fresh = sorted(one for one in callers if all(one.scope is not link.scope for link in chain))
    for caller in fresh:
        yield from _chains(root, (caller, *chain))
    if not fresh:
        yield chain


def _route(root: Frame, chain: tuple[Point, ...], line: int) -> Route:
    """Each function is applied to the arguments of the call above it, where that call can be followed."""
    found: list[Branch] = []
    callees: list[Frame] = []
    for point in chain:
        frame = next((one for one in callees if one.scope is point.scope), None) or root.interpreter.root(point.scope)
        controls = [one for one in frame.summary.controls(point.position) if point != chain[-1] or one.span[0] != line]
        branches = control.branches(frame, point.position, controls)
        if branches is None:
            return Route(chain[:-1], None)
        found += (*(frame if frame.caller else trace.entry(frame)).entry, *_ends(frame, point.position), *branches)
        later = control.branches(frame, point.position, frame.summary.ending_passes(point.position))
        found += (one for one in later or () if one.guard.varies and not one.guard.splits_ranks)
        callees = control.frames_of(frame, point.position) if point != chain[-1] else []
    return Route(chain[:-1], found)


def _ends(frame: Frame, position: Id) -> Iterator[Branch]:
    """The calls before a node with which some ranks end their process."""
    earlier = [at for at in frame.program.exiting.get(frame.scope, ()) if at < position]
    for event in _Part(frame, earlier).events() if earlier else ():
        if event.kind == "exit" and (tests := [one.test for one in event.branches if one.guard.varies]):
            taken = all_of(one.guard for one in event.branches) & event.guard
            yield Branch("exit", ~taken, event.chain[-1].site, tests[-1], event.chain)
