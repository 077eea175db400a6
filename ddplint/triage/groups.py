"""Sorts waits into process groups, the only scope in which operations and their numbers can be compared."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ddplint.triage.evidence import DEFAULT_GROUP, Wait
from ddplint.triage.operations import EQUAL_SIZES, PAIRWISE, family, members_implied


@dataclass
class Group:
    name: str
    waits: list[Wait]
    listed: Collection[int] = ()  # its members, if a dump gives them

    @cached_property
    def camps(self) -> list[list[Wait]]:
        """The waits that agree with each other, the largest camp first."""
        camps: dict[tuple[object, ...], list[Wait]] = {}
        for wait in sorted(self.waits, key=lambda wait: _signature(wait).count(None)):
            signature = _signature(wait)
            fitting = [known for known in camps if all(a in (None, b) for a, b in zip(signature, known, strict=True))]
            camps.setdefault(max(fitting, key=lambda known: len(camps[known]), default=signature), []).append(wait)
        return sorted(camps.values(), key=headcount, reverse=True)

    def members(self, world_size: int) -> Collection[int] | None:
        """Who belongs, for groups of evenly spaced ranks. It may run past the true end if the size is unknown."""
        pairs = _pairs(self.waits)
        if self.name == DEFAULT_GROUP:
            return range(world_size)
        if self.listed or len(pairs) < 2:
            return self.listed or None
        (first_local, first), (last_local, last) = pairs[0], pairs[-1]
        stride = (last - first) // max(1, last_local - first_local)
        start = first - first_local * stride
        if stride < 1 or start < 0 or any(rank != start + local * stride for local, rank in pairs):
            return None
        size = max(map(members_implied, self.waits)) or world_size
        return range(start, min(world_size, start + size * stride), stride)

    def absent(self, world_size: int) -> set[int]:
        """Ranks that surely belong and do not wait here."""
        present = {wait.rank for wait in self.waits if wait.rank is not None}
        sized = self.name == DEFAULT_GROUP or self.listed or any(map(members_implied, self.waits))
        members = self.members(world_size) or ()
        return {rank for rank in members if sized or rank < max(present)} - present


def headcount(waits: Sequence[Wait]) -> int:
    return sum(wait.repeats for wait in waits)


def _signature(wait: Wait) -> tuple[object, ...]:
    operation = family(wait.operation)
    if operation in PAIRWISE:  # each pair counts for itself, and a send meets a receive
        return "pairwise", "pairwise", None, None
    return (
        wait.sequence,
        wait.operation or None,
        wait.size if operation in EQUAL_SIZES or members_implied(wait) else None,
        wait.type or None if operation in EQUAL_SIZES else None,
    )


def _pairs(waits: Sequence[Wait]) -> list[tuple[int, int]]:
    pairs = ((wait.speaker.local, wait.rank) for wait in waits)
    return sorted({(local, rank) for local, rank in pairs if local is not None and rank is not None})


def sort_into_groups(waits: Sequence[Wait], world_size: int, members: Mapping[str, set[int]]) -> list[Group]:
    named: dict[str, list[Wait]] = defaultdict(list)
    for wait in waits:
        named[wait.speaker.group].append(wait)
    unnamed = named.pop("", [])
    groups = [
        Group(name, part, members.get(name, ())) for name, alike in named.items() for part in _split(alike, world_size)
    ]
    numbered = [group for group in groups if any(wait.sequence is not None for wait in group.waits)]
    homeless: list[Wait] = []
    for wait in unnamed:
        home = _home(wait, numbered, world_size)
        (home.waits if home else homeless).append(wait)
    return groups + [Group("", part) for part in _split(homeless, world_size) if part]


def _home(wait: Wait, groups: list[Group], world_size: int) -> Group | None:
    """The group of a wait whose own line with the group's name is lost."""

    def has_room(group: Group) -> bool:
        if wait.rank is None or wait.speaker.local is None:
            return True
        if group.name == DEFAULT_GROUP:
            return wait.rank == wait.speaker.local
        return len(_split_evenly([*group.waits, wait], world_size)) == 1

    same_number = [group for group in groups if any(other.sequence == wait.sequence for other in group.waits)]
    return next(filter(has_room, same_number or (groups if len(groups) == 1 else [])), None)


def _split(waits: list[Wait], world_size: int) -> list[list[Wait]]:
    """Before torch 2.5 the groups along one axis of a mesh can share a name."""
    pairs = _pairs(waits)
    numbers = [wait.speaker.local for wait in waits if wait.speaker.local is not None]
    if not pairs and len(set(numbers)) < len(numbers):  # several groups, and only their counts tell them apart
        sequences = dict.fromkeys(wait.sequence for wait in waits)
        return [[wait for wait in waits if wait.sequence == sequence] for sequence in sequences]
    if all(wait.speaker.unique for wait in waits) and len(dict(pairs)) == len(pairs):
        return [waits]
    return _split_evenly(waits, world_size)


def _split_evenly(waits: list[Wait], world_size: int) -> list[list[Wait]]:
    """The fewest groups in which a global rank is a start plus a stride times the rank in the group."""
    pairs = _pairs(waits)
    widest = min((rank // local for local, rank in pairs if local), default=1)
    strides = [stride for stride in range(1, max(1, widest) + 1) if world_size % stride == 0]
    stride = min(strides, key=lambda stride: len({rank - local * stride for local, rank in pairs}))
    parts: dict[int | None, list[Wait]] = defaultdict(list)
    for wait in waits:
        local = wait.speaker.local
        parts[None if wait.rank is None or local is None else wait.rank - local * stride].append(wait)
    if len(parts) == 2 and None in parts:
        return [waits]
    return list(parts.values())
