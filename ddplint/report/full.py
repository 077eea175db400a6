"""The format for a terminal: each finding with the source of its condition, calls and operation."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

import click
from rich.cells import cell_len

from ddplint.engine.run import Result
from ddplint.engine.selection import severity_of
from ddplint.finding import Finding, Location
from ddplint.report.lanes import side_by_side
from ddplint.report.lines import COLOURS, headline
from ddplint.report.text import printable, shown_place, wrapped
from ddplint.source.sources import Sources

_MARGIN = 60  # characters of a long line to show on each side of the span, and of the span itself


def full(result: Result, width: int | None) -> str:
    blocks = []
    for group in _by_operation(result.findings):
        for index, finding in enumerate(group):
            lines = _details(finding, group[index - 1] if index else None, result.sources, width)
            blocks += [headline(finding, width), *(f"{line.rstrip()}\n" for line in lines)]
        blocks.append("\n")
    return "".join(blocks)


def _by_operation(findings: list[Finding]) -> Iterable[list[Finding]]:
    """Findings that end in the same operations stand together, where the first of them would."""
    groups: dict[object, list[Finding]] = defaultdict(list)
    for index, finding in enumerate(findings):
        groups[_operations(finding) or index].append(finding)
    return groups.values()


def _operations(finding: Finding) -> tuple[Location, ...]:
    return tuple(step.location for step in finding.steps if step.role == "operation")


def _details(finding: Finding, above: Finding | None, sources: Sources, width: int | None) -> Iterator[str]:
    """`above` is the finding before this one, if it has the same operations, which are then not shown again."""
    shown = set(_operations(above)) - {finding.location} if above else set()
    frames = [(step.location, step.message) for step in finding.steps if step.location not in shown]
    if not any(_start(location) == _start(finding.location) for location, _ in frames):
        conditions = sum(step.role == "condition" for step in finding.steps)
        frames.insert(conditions, (finding.location, ""))
    indent = " " * (max(len(str(location.line)) for location, _ in frames) + 2)
    room = width - len(f"{indent} | ") if width else None
    previous = finding.location
    for location, label in frames:
        if (location.path, location.cell) != (previous.path, previous.cell):
            yield f"{indent}{_dim('-->')} {shown_place(location)}"
        previous = location
        colour = COLOURS[severity_of(finding)] if _start(location) == _start(finding.location) else "blue"
        if line := sources.line(location):
            before, span, after = _split(line, location)
            yield f"{_dim(f'{location.line:>{len(indent)}} |')} {before}{span}{after}"
            for marks in _marks(cell_len(before), cell_len(span), printable(label), room):
                yield f"{indent} {_dim('|')} {click.style(marks, fg=colour, bold=True)}"
        elif label:
            yield f"{indent} {_dim('|')} {printable(label)}"
    if finding.lanes:
        yield from (f"{indent} {_dim('|')} {row}" for row in ["", *side_by_side(finding.lanes, room), ""])
    for title, text in _advice(finding, above):
        start = f"{indent} {_dim('=')} {click.style(title, bold=True)}: "
        yield wrapped(start, printable(text), width, len(f"{indent} = {title}: "))


def _marks(column: int, length: int, label: str, room: int | None) -> list[str]:
    """The label follows the carets, or goes below them if it would not fit."""
    carets = " " * column + "^" * max(length, 1)
    if label and room and len(f"{carets} {label}") > room:
        return [carets, " " * min(column, room - len(label)) + label]
    return [f"{carets} {label}".rstrip()]


def _advice(finding: Finding, above: Finding | None) -> Iterator[tuple[str, str]]:
    if above:
        yield "note", f"the same operation as above, at {' and '.join(map(shown_place, _operations(finding)))}"
    for assumption in finding.assumptions:
        yield "note", f"assumes that {assumption}"
    if finding.confidence != "high":
        yield "confidence", finding.confidence
    if finding.help and not (above and above.help == finding.help):
        yield "help", finding.help
    if fix := finding.fix:
        yield "fix", f"{fix.title} ({'--fix' if fix.safe else '--fix --unsafe-fixes'})"
    if not (above and above.code == finding.code):
        yield "more", f"ddplint explain {finding.code}"


def _start(location: Location) -> tuple[str, int, int, int]:
    return location.path, location.cell, location.line, location.column


def _split(line: str, location: Location) -> tuple[str, str, str]:
    start = location.column - 1
    end = location.end_column - 1 if location.end_line == location.line else len(line.rstrip())
    before, span, after = line[:start], line[start:end], line[max(start, end) :]
    if len(line) > 3 * _MARGIN:
        before = f"...{before[-_MARGIN:]}" if len(before) > _MARGIN else before
        span, after = (f"{part[:_MARGIN]}..." if len(part) > _MARGIN else part for part in (span, after))
    before, span, after = (printable(part.replace("\t", "    ").replace("\f", "")) for part in (before, span, after))
    return before, span, after


def _dim(text: str) -> str:
    return click.style(text, dim=True)
