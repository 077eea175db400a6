"""Phrases that the rules share."""

from __future__ import annotations

from collections.abc import Sequence

_RANK_SETS = {
    (0,): "rank 0",
    (3,): "the last rank",
    (0, 2): "each node's first rank",
    (1, 2, 3): "the ranks above 0",
    (1, 3): "ranks other than each node's first",
    (0, 1): "the first node's ranks",
    (0, 1, 2): "ranks other than the last",
}


def who(ranks: Sequence[int]) -> str:
    if len(ranks) == 1 and tuple(ranks) not in _RANK_SETS:
        return f"rank {ranks[0]}"
    return _RANK_SETS.get(tuple(ranks), "some ranks")


def who_does(ranks: Sequence[int], plural: str, singular: str) -> str:
    return f"{who(ranks)} {plural if 'ranks' in who(ranks) else singular}"


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s"
