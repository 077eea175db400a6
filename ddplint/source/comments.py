"""Reads suppression comments: `# ddplint: ignore[CODE]`, `# ddplint: ignore-file[CODE]` and `# noqa: CODE`."""

from __future__ import annotations

import io
import re
import sys
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass

from ddplint.finding import Location
from ddplint.source.files import is_launch_file
from ddplint.source.text import Source

_OURS = re.compile(
    r"#\s*ddplint\s*:\s*(?P<verb>(?:ignore|disable|noqa|skip)[\w-]*)"  # other linters' verbs, to say they do nothing
    r"\s*(?:\[(?P<rules>[^\]]*)\]|(?P<bare>$|(?=#)))?"
)
_NOQA = re.compile(r"#\s*noqa\b(?:\s*:\s*(?P<codes>(?:[A-Z]+[0-9]*\b[,\s]*)*))?", re.IGNORECASE)
_WHOLE_FILE = range(sys.maxsize)


@dataclass(frozen=True)
class Suppression:
    location: Location
    lines: range  # of `Source.lines`, from 1; empty if the comment is malformed
    selectors: tuple[str, ...]  # none: every rule
    ours: bool = True  # a bare `noqa` may be there for another linter


def suppressions(source: Source) -> Iterator[Suppression]:
    if source.path.endswith(".json"):  # it has no comments, and may be a report that quotes some
        return
    if not may_name_ddplint(source) and not any(map(_may_be_bare, _NOQA.finditer(source.text))):
        return
    for line, column, statement in _plain_comments(source) if is_launch_file(source.path) else _comments(source):
        text = source.lines[line - 1]
        for match in _OURS.finditer(text, column):
            location = _place(source, line, match)
            selectors = tuple((match["rules"] or "").replace(",", " ").split())
            lines = {"ignore": statement, "ignore-file": _WHOLE_FILE}.get(match["verb"], range(0))
            yield Suppression(location, lines if selectors or match["bare"] is not None else range(0), selectors)
        for match in _NOQA.finditer(text, column):
            location = _place(source, line, match)
            if match["codes"] is None:
                yield Suppression(location, statement, (), ours=False)
            elif codes := re.findall(r"\bDDP[0-9]*\b", match["codes"].upper()):
                yield Suppression(location, statement, tuple(codes))


def may_name_ddplint(source: Source) -> bool:
    """Whether a comment may name ddplint or one of its rules."""
    return "ddplint" in source.text or any("DDP" in noqa[0].upper() for noqa in _NOQA.finditer(source.text))


def _may_be_bare(noqa: re.Match[str]) -> bool:
    return not noqa["codes"] or "\n" in noqa[0].rstrip()


def _place(source: Source, line: int, match: re.Match[str]) -> Location:
    return source.place(line, match.start() + 1, line, match.start() + len(match[0].rstrip()) + 1)


def _comments(source: Source) -> list[tuple[int, int, range]]:
    """Each comment's line and column, and the lines of its statement: formatters move comments within those."""
    found: list[tuple[int, int, range]] = []
    pending: list[tuple[int, int]] = []
    first = 0
    try:
        for token in tokenize.generate_tokens(io.StringIO(source.code + "\n").readline):
            line = token.start[0]
            if token.type == tokenize.COMMENT:
                pending.append(token.start)
            elif token.type == tokenize.NEWLINE or (token.type == tokenize.NL and not first):
                found += [(*start, range(first or line, line + 1)) for start in pending]
                pending, first = [], 0
            elif not first and token.string.strip():
                first = line
    except (tokenize.TokenError, SyntaxError, ValueError):
        return _plain_comments(source)
    for cell in source.skipped_cells:  # it has no statements, so a comment covers all of it
        found += [(line, column, cell.lines) for line, column, _ in _plain_comments(source) if line in cell.lines]
    return found


def _plain_comments(source: Source) -> list[tuple[int, int, range]]:
    lines = enumerate(source.lines, 1)
    return [(line, text.index("#"), range(line, line + 1)) for line, text in lines if "#" in text]
