"""Ranks, times and operations as a person would write them."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import groupby

from ddplint.triage.evidence import Wait
from ddplint.triage.operations import family
from ddplint.triage.positions import Position

MOST_RANGES = 24


def ranges(ranks: Iterable[int]) -> str:
    """`0-3, 5, 7`. The JSON has the whole of a list that is too long to read."""
    runs = [[rank for _, rank in run] for _, run in groupby(enumerate(sorted(ranks)), lambda pair: pair[1] - pair[0])]
    shown = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:MOST_RANGES])
    hidden = sum(map(len, runs[MOST_RANGES:]))
    return f"{shown} and {hidden} more" if hidden else shown


def named(ranks: Collection[int]) -> str:
    return f"rank{'' if len(ranks) == 1 else 's'} {ranges(ranks)}"


def who(waits: Collection[Wait]) -> str:
    ranks = {wait.rank for wait in waits if wait.rank is not None}
    return (
        named(ranks)
        if ranks
        else "a rank that the log does not name"
        if len(waits) == 1
        else f"{len(waits)} unnamed ranks"
    )


def processes(positions: Collection[Position]) -> str:
    ranks = [rank for position in positions for rank in position.ranks]
    nameless = sum(position.nameless for position in positions)
    others = f"{nameless} unnamed process{'' if nameless == 1 else 'es'}"
    return " and ".join([named(ranks)] * bool(ranks) + [others] * bool(nameless))


def duration(seconds: float) -> str:
    return f"{seconds:.3f}".rstrip("0").rstrip(".") + " s"


def operation(wait: Wait) -> str:
    words = [family(wait.operation) or "an operation"]
    if wait.sequence is not None:
        words.append(f"#{wait.sequence}")
    if wait.size is not None:
        words.append(f"of {wait.size:,} element{'' if wait.size == 1 else 's'}")
    return " ".join(words)


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}{'' if text.endswith('.') else '.'}"
