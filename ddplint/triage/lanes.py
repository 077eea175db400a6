"""Lines up the ranks' operations in each group, and finds the first at which they disagree."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ddplint.triage.evidence import DEFAULT_GROUP, Evidence, Operation
from ddplint.triage.operations import EQUAL_SIZES, family


@dataclass(frozen=True)
class Lanes:
    """One group's operations."""

    group: str
    ranks: dict[int, dict[int, Operation]]  # by sequence number
    parting: int | None  # the first number that the ranks do not all give to one operation
    clash: bool  # there they launched different operations; otherwise some launched none

    @property
    def first_pending(self) -> int | None:
        return min(
            (each.sequence for lane in self.ranks.values() for each in lane.values() if each.pending), default=None
        )

    def at_parting(self) -> dict[int, Operation]:
        parting = self.parting
        return {rank: lane[parting] for rank, lane in self.ranks.items() if parting is not None and parting in lane}


def line_up(evidence: Evidence) -> list[Lanes]:
    """Groups that clash come first, then those in which a rank waits, then those in which one is behind."""
    found = list(_groups(evidence))
    return sorted(found, key=lambda lanes: (not lanes.clash, lanes.first_pending is None, lanes.parting is None))


def _groups(evidence: Evidence) -> Iterator[Lanes]:
    for group, histories in (evidence.histories or evidence.launches).items():
        members = evidence.dumped if group == DEFAULT_GROUP else evidence.members.get(group, ())
        lanes: dict[int, dict[int, Operation]] = {rank: {} for rank in members if rank in evidence.dumped}
        lanes |= {rank: {each.sequence: each for each in history} for rank, history in histories.items()}
        if any(lanes.values()):
            yield Lanes(group, dict(sorted(lanes.items())), *_parting(list(lanes.values())))


def _parting(lanes: list[dict[int, Operation]]) -> tuple[int | None, bool]:
    launched: dict[int, set[tuple[object, ...]]] = defaultdict(set)
    for lane in lanes:
        for sequence, each in lane.items():
            launched[sequence].add((each.name, each.size, each.type))
    ends = [max(lane) for lane in lanes if lane]
    for sequence, kinds in sorted(launched.items()):
        if len({kind if family(str(kind[0])) in EQUAL_SIZES else kind[:1] for kind in kinds}) > 1:
            return sequence, True
        # An empty lane may only have been overwritten by the operations of other groups.
        awaited = len(ends) < len(lanes) and any(lane[sequence].pending for lane in lanes if sequence in lane)
        if sequence > min(ends) or awaited:
            return sequence, False
    return None, False
