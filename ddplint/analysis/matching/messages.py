"""Pairs sends with receives on the sample ranks. A computed or background schedule is left alone."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ddplint.analysis.domain.events import Event
from ddplint.analysis.domain.guards import FALSE, all_of
from ddplint.analysis.domain.joins import on_rank, options
from ddplint.analysis.domain.topology import RANKS, WORLD
from ddplint.analysis.domain.values import NONE, Const
from ddplint.analysis.interpret import inputs, trace
from ddplint.analysis.interpret.frames import Frame
from ddplint.analysis.matching.candidates import UnmatchedMessage
from ddplint.program.scopes import Scope

_SMALLEST_WORLD = 2


class _Step(NamedTuple):
    event: Event
    rank: int
    peer: int | None  # None takes a message from any rank

    def answers(self, other: _Step) -> bool:
        is_addressed = self.peer in (other.rank, None) and other.peer in (self.rank, None)
        return is_addressed and self.event.kind != other.event.kind and self.rank != other.rank


def unmatched_messages(root: Frame) -> Iterator[UnmatchedMessage]:
    tracer = trace.Tracer(effect=trace.SENDING)
    events = [one for one in tracer.trace(root, is_parted=True) if one.kind != "yield"]
    steps = _steps(events)
    if not steps:
        return
    guards = [one.guard for event in events for one in event.branches]
    guards += [guard for event in events if event.peer for guard, _ in options(event.peer)]
    if inputs.callers(root) and not any(one.guard.splits_ranks for event in events for one in event.branches):
        return  # its callers say which ranks run it
    needs = tuple(one for guard in guards for one in guard.assumptions)
    waiting = _run(steps)
    if cycle := next(filter(None, (_cycle(waiting, rank) for rank in waiting)), None):
        yield UnmatchedMessage(cycle[0].event, tuple(one.rank for one in cycle), cycle[1].event, needs)
    elif _sees_all(root, tracer.entered):
        # A program for two ranks has partners for some of the sample ranks only.
        for event in events:
            own = [one for one in steps if one.event is event]
            if own and not any(one.answers(other) for one in own for other in steps):
                yield UnmatchedMessage(event, tuple(one.rank for one in own), None, needs)


def _steps(events: list[Event]) -> list[_Step]:
    """There are none, unless the ranks alone decide who sends to whom."""
    if any(one.kind == "background" or one.group != WORLD or one.loops != events[0].loops for one in events):
        return []
    found, conditions, is_by_rank = [], set(), False
    for event in events:
        guard = (event.guard & all_of(one.guard for one in event.branches)).granting("assumed")
        peers = [on_rank(event.peer or NONE, rank, granted=True) for rank in RANKS]
        is_by_rank |= guard.splits_ranks or len(set(peers)) > 1
        for rank, peer in zip(RANKS, peers, strict=True):
            if guard.on_rank(rank) is FALSE:
                continue
            conditions.add(guard.on_rank(rank))
            if type(peer) is not Const or (peer == NONE and event.kind == "send"):
                return []
            if peer == NONE or (peer.value in RANKS and peer.value != rank):
                found.append(_Step(event, rank, peer.value if type(peer.value) is int else None))
            elif rank < _SMALLEST_WORLD:
                return []
    return found if is_by_rank and len(conditions) == 1 else []


def _run(steps: list[_Step]) -> dict[int, _Step]:
    """The step in which each rank is left waiting."""
    left = list(steps)
    while True:
        heads = {one.rank: one for one in reversed(left)}
        met = next(((one, other) for one in heads.values() for other in heads.values() if one.answers(other)), None)
        if not met:
            return dict(sorted(heads.items()))
        left = [one for one in left if one is not met[0] and one is not met[1]]


def _cycle(waiting: dict[int, _Step], rank: int) -> list[_Step]:
    found = [waiting[rank]]
    while (peer := found[-1].peer) is not None and peer in waiting and len(found) <= len(RANKS):
        if peer == rank:
            return found
        found.append(waiting[peer])
    return []


def _sees_all(root: Frame, entered: set[Scope]) -> bool:
    """Whether no other function can hold the partner. Another script's own does not count."""
    others = {one.scope for one in root.program.messages} - entered
    modules = {one.module for one in entered}
    return not others or (root.scope.kind == "module" and modules.isdisjoint(one.module for one in others))
