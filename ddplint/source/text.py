"""One file's Python text, and the way back from its syntax tree to places in the file."""

from __future__ import annotations

import ast
import io
import json
import os
import stat
import tokenize
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from ddplint.finding import Finding, Location
from ddplint.source.files import is_launch_file
from ddplint.source.limits import MAX_NOTEBOOK_BYTES, MAX_SOURCE_BYTES, too_large
from ddplint.source.notebook import Cell, flatten
from ddplint.source.syntax import parse

Span = tuple[int, int, int, int]
"""`lineno`, `col_offset`, `end_lineno` and `end_col_offset` of a node from `Source.parse`."""


class Unreadable(Exception):
    def __init__(self, reason: str, location: Location) -> None:
        super().__init__(reason, location)
        self.reason = reason
        self.location = location


class SkippedCell(NamedTuple):
    """A notebook's cell that does not parse."""

    location: Location  # of the mistake
    reason: str
    lines: range  # of `Source.lines`, from 1

    def finding(self) -> Finding:
        return Finding("DDP003", self.location, f"this cell was not checked: {self.reason}")


class Source:
    """`text` has `\\n` line ends and no BOM. A notebook's is its code cells, one after another."""

    def __init__(self, path: str, text: str, cells: Mapping[int, Cell] | None = None) -> None:
        self.path = path
        self.text = text
        self._cells = [cell.lines for cell in (cells or {}).values()]
        self._lines_before = {number: cell.offset for number, cell in (cells or {}).items()} or {0: 0}
        self._numbers, self._offsets = list(self._lines_before), list(self._lines_before.values())

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def lines_with(self, word: str) -> Iterator[int]:
        """The numbers, from 1, of the `lines` that hold it."""
        number, start = 1, 0
        while (found := self.text.find(word, start)) >= 0:
            number += self.text.count("\n", start, found)
            start = found + 1
            yield number

    @cached_property
    def skipped_cells(self) -> tuple[SkippedCell, ...]:
        """As in Jupyter, a cell that does not parse spoils no other."""
        skipped = []
        for lines in self._cells:
            try:
                parse("\n".join(self.lines[lines.start - 1 : lines.stop - 1]) + "\n")
            except SyntaxError as error:
                skipped.append(SkippedCell(self._place_of(error, lines), error.msg, lines))
        return tuple(skipped)

    @cached_property
    def code(self) -> str:
        """`text`, with the lines of the skipped cells left blank."""
        blank = {line for cell in self.skipped_cells for line in cell.lines}
        if not blank:
            return self.text
        return "\n".join("" if line in blank else text for line, text in enumerate(self.lines, 1))

    def parse(self) -> ast.Module:
        """A new tree of `code`, at most `limits.MAX_TREE_DEPTH` nodes deep. Raises `Unreadable`."""
        try:
            return parse(self.code)
        except SyntaxError as error:
            raise Unreadable(error.msg, self._place_of(error, range(1, len(self.lines) + 1))) from None

    def locate(self, span: Span) -> Location:
        line, offset, end_line, end_offset = span
        return self.place(line, self._column(line, offset), end_line, self._column(end_line, end_offset))

    def place(self, line: int, column: int, end_line: int, end_column: int) -> Location:
        """As `locate`, for columns that count characters from 1."""
        index = max(bisect_right(self._offsets, line - 1) - 1, 0)
        before = self._offsets[index]
        return Location(self.path, self._numbers[index], max(line - before, 1), column, end_line - before, end_column)

    def line_number(self, location: Location) -> int:
        """Where in `lines` a location starts, from 1."""
        return self._lines_before.get(location.cell, 0) + location.line

    def _place_of(self, error: SyntaxError, parsed: range) -> Location:
        line = parsed[min(max(error.lineno or 1, 1), len(parsed)) - 1]
        column = min(max(error.offset or 1, 1), len(self.lines[line - 1]) + 1)
        return self.place(line, column, line, column)

    def _column(self, line: int, offset: int) -> int:
        text = self.lines[min(line, len(self.lines)) - 1]
        return (offset if text.isascii() else len(text.encode()[:offset].decode(errors="ignore"))) + 1


def read_source(path: str, unsaved: str | None = None) -> Source:
    """Raises `Unreadable`."""
    try:
        text = decode(path, read_bytes(path)) if unsaved is None else unsaved.removeprefix("\ufeff")
        cells = None
        if path.endswith(".ipynb"):
            text, cells = flatten(text)
        elif path.lower().endswith(".ipynb"):  # its JSON would pass for Python
            raise ValueError("a notebook's name must end in `.ipynb`, in lower case")
        if len(text) > MAX_SOURCE_BYTES:
            raise ValueError(too_large(MAX_SOURCE_BYTES))
    except OSError as error:
        raise Unreadable(error.strerror or str(error), Location(path, 0, 1, 1, 1, 1)) from None
    except ValueError as error:
        raise Unreadable(str(error), Location(path, 0, 1, 1, 1, 1)) from None
    return Source(path, text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text, cells)


def decode(path: str, data: bytes) -> str:
    """A file's bytes as the program that runs it would read them. Raises `Unreadable`."""
    if is_launch_file(path):
        return data.decode("utf-8-sig", errors="replace")
    line = 1
    try:
        if path.endswith(".ipynb"):
            return data.decode(json.detect_encoding(data))
        if data.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise SyntaxError("the file is UTF-16, which Python cannot run; save it as UTF-8")
        # Only the declaration matters here, and `detect_encoding` would reject any other non-ASCII byte near it.
        head = data[:1024].replace(b"\r\n", b"\n").replace(b"\r", b"\n").decode(errors="replace").encode()
        return data.decode(tokenize.detect_encoding(io.BytesIO(head).readline)[0])
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        reason = f"byte 0x{error.object[error.start]:02x} is not valid {error.encoding}; save the file as UTF-8"
    except (SyntaxError, LookupError, UnicodeError) as error:
        reason = str(error)
    raise Unreadable(reason, Location(path, 0, line, 1, line, 1))


def read_bytes(path: str) -> bytes:
    """Raises `OSError` or `ValueError`."""
    limit = MAX_NOTEBOOK_BYTES if path.endswith(".ipynb") else MAX_SOURCE_BYTES
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):  # opening a pipe would block
        raise ValueError("not a regular file")
    if status.st_size > limit:
        raise ValueError(too_large(limit))
    with open(path, "rb", buffering=0) as file:
        return file.readall()
