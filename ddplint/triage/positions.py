"""Chooses the stack that shows where each rank stands, and folds the ranks that share one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from ddplint.triage.evidence import Evidence, Frame, Stack, State
from ddplint.triage.frames import is_rank, operation_in, own
from ddplint.triage.ranks import Identities

# A timeout's stack and a recorded one show the operation that is stuck; a live one, how far the process got since.
_PREFERENCE: tuple[State, ...] = ("waited", "recorded", "live", "died", "passed")


@dataclass(frozen=True)
class Position:
    """Processes that have one stack."""

    ranks: tuple[int, ...]
    nameless: int  # further processes, whose ranks the evidence does not give
    frames: tuple[Frame, ...]  # outermost first
    state: State
    operation: str | None  # in which they wait; empty if it has no name, None if the stack shows none

    @property
    def headcount(self) -> int:
        return len(self.ranks) + self.nameless

    @property
    def lines(self) -> tuple[tuple[str, int], ...]:
        """The user's lines, comparable between nodes and between tools that spell paths differently."""
        return tuple((frame.path.replace("\\", "/").rpartition("/")[2], frame.line) for frame in own(self.frames))


def named_stacks(evidence: Evidence, identities: Identities) -> list[Stack]:
    """The stacks of ranks, each with its global rank if that is known."""
    ranks_only = {frames for frames in evidence.shared if is_rank(frames)}
    return [
        stack._replace(speaker=stack.speaker._replace(rank=identities.certain(stack.speaker)))
        for stack in evidence.stacks.values()
        if stack.frames in ranks_only
    ]


def fold(stacks: Iterable[Stack], unplaced: Collection[int], dead: Collection[int]) -> list[Position]:
    """`unplaced` are ranks to which the nameless stacks may belong. The position of the lowest rank comes first."""
    stacks = [stack for stack in stacks if stack.state == "died" or stack.speaker.rank not in dead]
    ordered = sorted(stacks, key=lambda stack: _PREFERENCE.index(stack.state))
    chosen = {stack.speaker.rank: stack for stack in reversed(ordered)}
    ranks: dict[tuple[tuple[Frame, ...], State], list[int]] = defaultdict(list)
    for rank, stack in chosen.items():
        if rank is not None:
            ranks[stack.frames, stack.state].append(rank)
    nameless = Counter((stack.frames, stack.state) for stack in ordered if stack.speaker.rank is None)
    others = set(unplaced) - chosen.keys()
    if len(nameless) == 1 and nameless.total() == len(others):
        ranks[nameless.popitem()[0]] += others
    found = [
        Position(tuple(sorted(ranks.get(key, ()))), nameless[key], *key, operation_in(key[0]))
        for key in dict.fromkeys([*ranks, *nameless])
    ]
    return sorted(found, key=lambda position: (not position.ranks, position.ranks))
