"""Draws what each set of ranks sends."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest

from rich.cells import cell_len, set_cell_size

from ddplint.finding import Lane
from ddplint.report.text import printable, shown_place

_DIVIDER = " | "


def side_by_side(lanes: Sequence[Lane], room: int | None) -> list[str]:
    """The rows of a table with a column for each lane, or one lane above the other if that is wider than `room`."""
    columns = list(map(_column, lanes))
    rows = [
        _DIVIDER.join(set_cell_size(cell, len(column[1])) for cell, column in zip(row, columns, strict=True))
        for row in zip_longest(*columns, fillvalue="")
    ]
    if room and cell_len(rows[0]) > room:
        return [line for title, _, *sent in columns for line in (f"{title}:", *(f"  {each}" for each in sent))]
    return rows


def _column(lane: Lane) -> list[str]:
    """The title, a rule as wide as the column, and the operations."""
    title = printable(lane.ranks)
    sent = [f"{printable(step.message)} ({shown_place(step.location)})" for step in lane.operations]
    sent[-1:] = [f"waiting in {sent[-1]}" if sent else "nothing more"]
    return [title, "-" * max(map(cell_len, [title, *sent])), *sent]
