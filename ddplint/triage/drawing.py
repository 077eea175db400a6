"""Draws the stacks as one tree, and the operations as lanes."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ddplint.report.text import counted, shown_path
from ddplint.triage.evidence import Frame, Operation
from ddplint.triage.frames import own
from ddplint.triage.lanes import Lanes
from ddplint.triage.operations import family
from ddplint.triage.places import Code, common_start
from ddplint.triage.positions import Position
from ddplint.triage.words import named, processes

MOST_BRANCHES = 8
MOST_FRAMES = 12  # between two forks
DEEPEST_FORK = 20
MOST_LANES = 3
BEFORE, AFTER = 3, 2  # rows around the one that matters
LONGEST_TEXT = 70


def tree(positions: Sequence[Position], code: Code | None) -> Iterator[str]:
    """`positions` hold the user's frames only."""
    if any(position.frames for position in positions):
        yield "Where the ranks stand:"
        yield f"  {processes(positions)}"
        yield from _branch(positions, 0, "  ", code)


def _branch(positions: Sequence[Position], depth: int, indent: str, code: Code | None) -> Iterator[str]:
    stacks = [position.frames[depth:] for position in positions]
    shared = common_start(stacks)
    if len(shared) > MOST_FRAMES:
        yield f"{indent}... {counted(len(shared) - MOST_FRAMES, 'outer frame')}"
    for frame in shared[-MOST_FRAMES:]:
        text = code.text(frame)[:LONGEST_TEXT] if code else ""
        yield f"{indent}{shown_path(frame.path)}:{frame.line} in {frame.function}" + (f":  {text}" if text else "")
    if len(positions) == 1:
        yield f"{indent}({_doing(positions[0])})"
        return
    depth += len(shared)
    forks: dict[object, list[Position]] = defaultdict(list)
    for position in positions:
        forks[position.frames[depth : depth + 1] or position].append(position)
    shown = list(forks.values())[: MOST_BRANCHES if len(indent) < 4 * DEEPEST_FORK else 0]
    for fork in shown:
        last = fork is shown[-1] and len(shown) == len(forks)
        yield f"{indent}{'`' if last else '|'}-- {processes(fork)}"
        yield from _branch(fork, depth, indent + ("    " if last else "|   "), code)
    if len(shown) < len(forks):
        yield f"{indent}`-- {counted(len(forks) - len(shown), 'more stack')}"


def _doing(position: Position) -> str:
    operation = position.operation or "an operation"
    if position.state == "died":
        return "failed here"
    if position.state == "passed":
        return f"last seen here, in {operation} that ended"
    if position.operation is None and position.state == "live":
        return "in no operation that the stack shows" if position.frames else "outside this code"
    return f"waiting in {operation}"


def lanes(groups: Sequence[Lanes], code: Code | None) -> Iterator[str]:
    """The group that matters most, and any others in which ranks wait."""
    for group in [*groups[:1], *(group for group in groups[1:] if group.first_pending is not None)][:MOST_LANES]:
        yield from _lanes(group, code)


def _lanes(group: Lanes, code: Code | None) -> Iterator[str]:
    numbers = sorted({number for lane in group.ranks.values() for number in lane})
    focus = next(number for number in (group.parting, group.first_pending, numbers[-1]) if number is not None)
    rows = numbers[max(0, numbers.index(focus) - BEFORE) : numbers.index(focus) + AFTER + 1]
    alike: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for rank, lane in group.ranks.items():
        alike[tuple(_cell(lane[number], code) if number in lane else "-" for number in rows)].append(rank)
    # The largest lane is the norm, and the smallest are the suspects.
    by_size = sorted(alike.items(), key=lambda item: len(item[1]))
    shown = sorted([*by_size[:-1][: MOST_LANES - 1], by_size[-1]], key=lambda item: item[1])
    columns = [["", *(f"{'>' if number == group.parting else ' '} #{number}" for number in rows)]]
    columns += [[named(ranks), *cells] for cells, ranks in shown]
    widths = [max(map(len, column)) for column in columns]
    marked = ", with > at the first on which the ranks disagree" if group.parting is not None else ""
    yield f"Last operations in group {group.group}{marked}:"
    for row in zip(*columns, strict=True):
        yield "  " + "   ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
    if len(alike) > len(shown):
        yield f"  ... and {counted(len(alike) - len(shown), 'more lane')}"


def _cell(operation: Operation, code: Code | None) -> str:
    frames: Sequence[Frame] = code.own(operation.frames) if code else own(operation.frames)
    words = [family(operation.name)]
    if operation.size is not None:
        words.append(f"{operation.type.lower()}[{operation.size}]")
    if frames:
        words.append(f"{os.path.basename(frames[-1].path)}:{frames[-1].line}")
    return " ".join([*words, "(waits)"] if operation.pending else words)
