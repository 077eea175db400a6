"""`ddplint explain PATH:LINE`."""

from __future__ import annotations

import os
from collections.abc import Sequence

import click

from ddplint.cli.terminal import complain, terminal_width
from ddplint.config import UsageError
from ddplint.engine.analyse import collector_paused
from ddplint.engine.inquiry import Inquiry
from ddplint.engine.run import Options
from ddplint.finding import Location
from ddplint.report.explanation import explanation
from ddplint.report.summary import crash_line
from ddplint.report.text import counted, inert, shown_place, wrapped
from ddplint.source.files import is_launch_file
from ddplint.source.text import Source, Unreadable, read_source

_NOTHING = "Nothing is known of this line: it holds no call, operation or test, or it can never run."


def explain_line(given: str, numbers: Sequence[int], options: Options) -> None:
    """`numbers` are a notebook's cell, the line, and perhaps a column."""
    source = _read(given)
    location = _located(given, source, numbers)
    inquiry, line = Inquiry([source.path], options), source.line_number(location)
    with collector_paused():
        if source.path not in inquiry.result.roots:
            raise UsageError(f"{given}: the `exclude` setting covers it")
        known = explanation(inquiry, source.path, line)
    click.echo(inert(f"{shown_place(location).rpartition(':')[0]}: {source.lines[line - 1].strip()}"))
    for text in known or [_NOTHING]:
        indent = len(text) - len(text.lstrip())
        for part in wrapped(text[:indent], text[indent:], terminal_width(), indent + 4).splitlines():
            click.echo(inert(part))
    for crash in inquiry.result.crashes:
        complain(crash_line(crash))


def _read(given: str) -> Source:
    if not os.path.exists(given):
        raise UsageError(f"{given}: no such file")
    if os.path.isdir(given) or is_launch_file(os.path.abspath(given)):
        raise UsageError(f"{given}: not a Python file or a notebook")
    try:
        source = read_source(os.path.abspath(given))
    except Unreadable as problem:
        raise UsageError(f"{given}: cannot be read: {problem.reason}") from None
    try:
        source.parse()
    except Unreadable as problem:
        raise UsageError(f"{shown_place(problem.location)}: does not parse: {problem.reason}") from None
    return source


def _located(given: str, source: Source, numbers: Sequence[int]) -> Location:
    is_notebook = given.endswith(".ipynb")
    if not 1 <= len(numbers) - is_notebook <= 2:
        raise UsageError(f"{given}: name a line as {'PATH:CELL:LINE' if is_notebook else 'PATH:LINE'}")
    cell, line = numbers[:2] if is_notebook else (0, numbers[0])
    every = (source.place(at, 1, at, 1) for at in range(1, len(source.lines) + bool(source.lines[-1])))
    places = [one for one in every if one.cell == cell]
    if is_notebook and not places:
        raise UsageError(f"{given}: cell {cell} holds no code")
    if not 1 <= line <= len(places):
        whole = f"cell {cell}" if is_notebook else "the file"
        raise UsageError(f"{given}: there is no line {line}; {whole} has {counted(len(places), 'line')}")
    for skipped in source.skipped_cells:
        if skipped.location.cell == cell:
            raise UsageError(f"{shown_place(skipped.location)}: does not parse: {skipped.reason}")
    return places[line - 1]
