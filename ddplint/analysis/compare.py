"""Compares what two ranks would send, for all outcomes of the uniform tests at once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from ddplint.analysis.conditions import FALSE, TRUE, Condition, test_at
from ddplint.analysis.trace import Event, Split
from ddplint.analysis.unknowns import DEALT, Kind, Unknowns

_MAX_STATES = 32
_MAX_PAIRS = 24
_SUBGROUP_PROOF = ((0,), (1, 2, 3), (3,), (0, 1, 2), (0, 1, 2, 3))  # a lone global rank cannot be a whole group


@dataclass(frozen=True)
class Pair:
    """Two ranks: with different numbers, or the same but for the outcome of one test."""

    cause: Literal["rank", "axis", "local"]
    ranks: tuple[int, int]
    level: int | None = None

    def view(self, condition: Condition, side: int) -> Condition:
        seen = condition.on_rank(self.ranks[side])
        return seen if self.level is None else seen.given(self.level, side == 0)

    def only(self, condition: Condition, side: int) -> Condition:
        return self.view(condition, side) & ~self.view(condition, 1 - side)


class Mismatch(NamedTuple):
    pair: Pair
    side: int  # which of the two reaches `event`
    event: Event
    waiting: Event | None  # what the other is in instead
    where: Condition

    @property
    def split(self) -> Split | None:
        """The first place in this function that keeps the other rank from the event."""
        for split in self.event.splits:
            if self.pair.only(split.condition, self.side ^ split.is_exit).meets(self.where):
                return split
        return None


class _Lead(NamedTuple):
    """What one side is ahead by, as positions in the trace, and which event began that."""

    side: int
    pending: tuple[int, ...]
    blame: int


_LEVEL = _Lead(0, (), -1)


def pairs_for(events: Sequence[Event], unknowns: Unknowns, racing: Sequence[int]) -> Iterator[Pair]:
    if any(event.condition.splits_ranks for event in events):
        yield from (Pair("rank", (0, other)) for other in (1, 2, 3))
    levels = {level for event in events for level in unknowns.of_kind(event.condition, Kind.LOCAL, Kind.AXIS)}
    for level in sorted({*levels, *racing})[:_MAX_PAIRS]:
        yield Pair("axis" if unknowns.tests[level].kind is Kind.AXIS else "local", (1, 1), level)


def first_mismatch(
    events: Sequence[Event], pair: Pair, unknowns: Unknowns, raises: Sequence[Condition]
) -> Mismatch | None:
    """Worlds in which either rank raises do not count, as the launcher then ends the job."""
    levels = frozenset().union(*(event.condition.tests for event in events))
    alive = unknowns.consistent(levels)
    for raised in raises:
        if raised is TRUE or raised.splits_ranks or raised.tests & levels:
            alive &= ~pair.view(raised, 0) & ~pair.view(raised, 1)
    sharded = alive
    for level in levels:
        if unknowns.tests[level].kind is Kind.BACKEND:
            sharded &= test_at(level)
    shared = [event for event in events if _shared_by(event, pair, unknowns)]
    plain = [event for event in shared if not event.sharded]
    found = _sweep(plain, pair, alive)
    if not found and len(plain) < len(shared):
        found = _sweep(shared, pair, sharded)
    if not found and pair.ranks == (0, 3):
        unseen = [event for event in events if event.group and event.group.members is None and not event.sharded]
        if all(event.condition.ranks in _SUBGROUP_PROOF for event in unseen):
            found = _sweep(unseen, pair, alive)
    return found


def _shared_by(event: Event, pair: Pair, unknowns: Unknowns) -> bool:
    in_turn = pair.level is not None and unknowns.tests[pair.level].about == DEALT
    if event.first_only and (pair.cause == "local" or in_turn):
        return False
    if event.group is None:
        return True
    if pair.level is not None:
        return pair.cause == "axis" and unknowns.tests[pair.level].about == event.group.key
    return event.group.optional or (event.group.members is not None and set(pair.ranks) <= set(event.group.members))


def _sweep(events: Sequence[Event], pair: Pair, start: Condition) -> Mismatch | None:
    states = {_LEVEL: start}
    for position, event in enumerate(events):
        first, second = pair.view(event.condition, 0), pair.view(event.condition, 1)
        if first is second and len(states) == 1 and _LEVEL in states:
            continue
        regions = (((), ~first & ~second), ((0,), first & ~second), ((1,), second & ~first), ((0, 1), first & second))
        following: dict[_Lead, Condition] = {}
        for lead, condition in states.items():
            for sides, region in regions:
                if (where := condition & region) is not FALSE:
                    advanced = _advance(events, lead, position, sides)
                    if advanced is None:
                        return Mismatch(pair, lead.side, events[lead.blame], event, where)
                    following[advanced] = following.get(advanced, FALSE) | where
        states = dict(islice(following.items(), _MAX_STATES))  # leaving out some worlds can only lose witnesses
    ahead = min((lead for lead in states if lead.pending), key=lambda lead: lead.blame, default=None)
    return Mismatch(pair, ahead.side, events[ahead.blame], None, states[ahead]) if ahead else None


def _advance(events: Sequence[Event], lead: _Lead, position: int, sides: tuple[int, ...]) -> _Lead | None:
    if not sides or (len(sides) == 2 and not lead.pending):
        return lead
    if not lead.pending:
        return _Lead(sides[0], (position,), position)
    pending = (*lead.pending, position) if lead.side in sides else lead.pending
    if 1 - lead.side not in sides:
        return _Lead(lead.side, pending, lead.blame)
    if not events[pending[0]].pairs_with(events[position]):
        return None
    if len(pending) == 1:
        return _LEVEL
    return _Lead(lead.side, pending[1:], lead.blame if len(sides) == 2 else pending[1])
