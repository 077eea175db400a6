"""Undoes what terminals, launchers and pasting do to a log.

A paste may be wrapped anywhere, and padding hides whether a space was there. So messages are matched in
*squeezed* text, which has no white space at all, and a page can say which line a position came from.
"""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import accumulate, chain

OVERLAP = 4096  # longer than any message, wrapped and padded
MESSAGE_LENGTH = 400  # the most that is quoted of one

_ESCAPES = (
    re.compile(r"\x1b(?:\s*\[[\d;?\s]*[A-Za-z]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))"),
    re.compile(r"\[\d{1,2}(?:;\d{1,3})*m"),  # a colour whose escape byte was lost
)
_PROGRESS_BAR = re.compile(r"(?:100| \d\d|  \d)%\|[^|\n]*\|[^\[\n]{0,40}\[[^\]\n]*\]")
_PREFIX = re.compile(
    r"""\n(?:
        [ ]*(?P<task>\d{1,5}):(?:[ ]|(?=\n))                      # srun --label
      | \[\d+,(?P<mpi>\d+)\]<std(?:out|err)>:                     # mpirun --tag-output
      | \[default(?P<tee>\d+)\]:                                  # torchrun --tee
      | [^\n(]{0,2}\([\w.:<>]+[ ]pid=(?P<pid>\d+[^)\n]*)\)[ ]?    # Ray
      | \[pod/[\w./-]+\][ ]                                       # kubectl logs --prefix
      | [\w.-]+-\d+[ ]+\|[ ]                                      # docker compose
      | (?:\[?\d{4}-\d\d-\d\d[T ]|[A-Z][a-z]{2}[ ][ \d]\d[ ]|\[)?
        \d\d:\d\d:\d\d[\d.,:+Z-]*\]?[ ]                           # a collector's clock, and then
        (?:std(?:out|err)[ ][FP][ ]|\S+[ ][\w.-]+\[\d+\]:[ ])?    # ... containerd's stream or syslog's program
      | >[ ]                                                      # a quotation
    )+""",
    re.VERBOSE,
)
_RECORD_TEXT = ("log", "message", "MESSAGE", "msg", "text", "textPayload", "line", "exc_info", "exception")
_LAUNCHER_LINE = re.compile(r"WARNING:|ERROR:|[WE]\d{4} |\[\d{4}-|srun:|Traceback |\(raylet")
_VISIBLE = re.compile(r"[!-~]")
_BLANKS = bytes(range(33)) + b"\x7f"


def squeeze(text: str) -> str:
    """Only the visible ASCII characters, which also drops stray bytes."""
    return text.encode("ascii", "ignore").translate(None, _BLANKS).decode()


@lru_cache(maxsize=1)  # one huge line may hold thousands of messages
def _visible_columns(line: str) -> list[int]:
    return [match.start() for match in _VISIBLE.finditer(line)]


def _unwrapped(line: str) -> str:
    """The text of a JSON record, as collectors and loggers write one for each line."""
    start = line.find('{"')
    try:
        record = json.loads(line[start:]) if start >= 0 else {}
    except (ValueError, RecursionError):
        return line
    texts = [record[key].rstrip("\r\n") for key in _RECORD_TEXT if isinstance(record.get(key), str)]
    return "\n".join(texts).replace("\r", "\n") if texts else line


def _clean(text: str) -> str:
    if '{"' in text:
        text = "\n".join(map(_unwrapped, text.split("\n")))
    for escape in _ESCAPES:
        text = escape.sub("", text)
    return _PROGRESS_BAR.sub("", text) if "%|" in text else text


def _label(prefix: re.Match[str] | None) -> str:
    if not (prefix and prefix.lastgroup):
        return ""
    return f"pid {prefix['pid']}" if prefix["pid"] else str(int(prefix[prefix.lastgroup]))


class Page:
    """A block of a log, with enough of its neighbours to hold any message that starts in it."""

    def __init__(self, before: str, block: str, after: str, lines_before: int) -> None:
        self.block = block
        self._lines_before = lines_before
        self._raw = f"\n{before}{block}{after}"
        self._first_line = lines_before - before.count("\n")
        parts = [squeeze(_PREFIX.sub("\n", "\n" + part)) for part in (before, block, after)]
        self.text = "".join(parts)
        self.own = range(len(parts[0]), len(parts[0]) + len(parts[1]))
        self.last_line = lines_before + block.count("\n")

    @cached_property
    def lines(self) -> list[tuple[int, str, str]]:
        """The number, label and text of each line of the block."""
        found = []
        for number, line in enumerate(self.block.removesuffix("\n").split("\n"), self._lines_before + 1):
            prefix = _PREFIX.match(f"\n{line}\n")
            found.append((number, _label(prefix), line[prefix.end() - 1 :] if prefix else line))
        return found

    @cached_property
    def _lines(self) -> list[str]:
        return _PREFIX.sub("\n", self._raw).split("\n")

    @cached_property
    def _prefixed_lines(self) -> list[str]:
        return self._raw.split("\n")

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(len(squeeze(line)) for line in self._lines)]

    def _index(self, position: int) -> int:
        return min(bisect_right(self._starts, position), len(self._lines)) - 1

    def line_number(self, position: int) -> int:
        return self._first_line + self._index(position)

    def line_span(self, position: int) -> tuple[int, int]:
        index = self._index(position)
        return self._starts[index], self._starts[index + 1]

    def rest_of_line(self, position: int) -> str:
        """As it was written, with its spaces."""
        index = self._index(position)
        line, skipped = self._lines[index], position - self._starts[index]
        columns = _visible_columns(line)
        return line[columns[skipped] : columns[skipped] + OVERLAP].rstrip() if skipped < len(columns) else ""

    def lines_before(self, position: int, count: int) -> list[str]:
        return [line for line in self._lines[: self._index(position)] if line.strip()][-count:]

    def label(self, position: int) -> str:
        """What the launcher calls the process that wrote here: a number, Ray's `pid ...`, or nothing."""
        index = self._index(position)
        for line in reversed(self._prefixed_lines[max(0, index - 3) : index + 1]):  # a wrapped line has none
            if label := _label(_PREFIX.match(f"\n{line}\n")):
                return label
            if _LAUNCHER_LINE.match(line):
                break
        return ""


def pages_of(blocks: Iterable[str]) -> Iterator[Page]:
    before = block = ""
    lines = 0
    for following in chain(filter(None, map(_clean, blocks)), [""]):
        if block:
            page = Page(before, block, following[:OVERLAP], lines)
            yield page
            before, lines = block[-OVERLAP:], page.last_line
        block = following
