"""Compares what two ranks would send, for all outcomes of the uniform atoms at once."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from ddplint.analysis.domain.events import Event
from ddplint.analysis.domain.guards import FALSE, Atom, Guard
from ddplint.limits import MOST_STATES, MOST_SWEPT_ATOMS


class Pair(NamedTuple):
    """Two ranks: with different numbers, or the same but for the outcome of one divergent atom."""

    ranks: tuple[int, int]
    atom: Atom | None = None

    def view(self, guard: Guard, side: int) -> Guard:
        seen = guard.on_rank(self.ranks[side])
        return seen if self.atom is None else seen.given(self.atom.level, side == 0)

    def only(self, guard: Guard, side: int) -> Guard:
        return self.view(guard, side) & ~self.view(guard, 1 - side)


class Guarded(NamedTuple):
    event: Event
    guard: Guard  # all that it needs


class Mismatch(NamedTuple):
    side: int  # which of the two reaches `ahead`
    ahead: Guarded
    waiting: Guarded | None  # what the other is in instead
    where: Guard


class _Lead(NamedTuple):
    """What one side is ahead by, as positions in the queue, and which event began that."""

    side: int
    pending: tuple[int, ...]
    blame: int


_LEVEL = _Lead(0, (), -1)


def first_mismatch(queue: Sequence[Guarded], pair: Pair, start: Guard) -> Mismatch | None:
    states = {_LEVEL: start}
    for position, (_, guard) in enumerate(queue):
        first, second = pair.view(guard, 0), pair.view(guard, 1)
        if first is second and len(states) == 1 and _LEVEL in states:
            continue
        regions = (((), ~first & ~second), ((0,), first & ~second), ((1,), second & ~first), ((0, 1), first & second))
        following: dict[_Lead, Guard] = {}
        for lead, holds in states.items():
            for sides, region in regions:
                if (where := holds & region) is not FALSE:
                    advanced = _advance(queue, lead, position, sides)
                    if advanced is None:
                        return Mismatch(lead.side, queue[lead.blame], queue[position], where)
                    following[advanced] = following.get(advanced, FALSE) | where
        states = {  # leaving out some worlds can only lose witnesses
            lead: holds.witness() if len(holds.levels) > MOST_SWEPT_ATOMS else holds
            for lead, holds in islice(following.items(), MOST_STATES)
        }
    ahead = min(
        (lead for lead in states if lead.pending and states[lead] is not FALSE),
        key=lambda lead: lead.blame,
        default=None,
    )
    return Mismatch(ahead.side, queue[ahead.blame], None, states[ahead]) if ahead else None


def _advance(queue: Sequence[Guarded], lead: _Lead, position: int, sides: tuple[int, ...]) -> _Lead | None:
    if not sides or (len(sides) == 2 and not lead.pending):
        return lead
    if not lead.pending:
        return _Lead(sides[0], (position,), position)
    pending = (*lead.pending, position) if lead.side in sides else lead.pending
    if 1 - lead.side not in sides:
        return _Lead(lead.side, pending, lead.blame)
    if not queue[pending[0]].event.pairs_with(queue[position].event):
        return None
    if len(pending) == 1:
        return _LEVEL
    return _Lead(lead.side, pending[1:], lead.blame if len(sides) == 2 else pending[1])
