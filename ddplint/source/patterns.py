"""Patterns in the manner of `.gitignore`, each set relative to its own folder."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pathspec import Pattern


_END = "/\0"  # put after a pattern and a path alike, or pathspec would also match all that lies below the path
_CLASSES = {  # pathspec does not know them
    "[:alnum:]": "0-9A-Za-z",
    "[:alpha:]": "A-Za-z",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9A-Fa-f",
}


class _Line(NamedTuple):
    literal: str  # text that every matching path holds; looking for it is far quicker than matching
    pattern: Pattern
    negated: bool
    only_folders: bool

    def matches(self, relative: str, is_folder: bool) -> bool:
        applies = self.literal in relative and (is_folder or not self.only_folders)
        return applies and bool(self.pattern.match_file(relative + _END))


class Patterns:
    def __init__(self, folder: str, lines: Iterable[str]) -> None:
        self._prefix = os.path.join(folder, "")
        self._lines = list(filter(None, map(_read_line, lines)))[::-1]  # the last match decides

    def verdict(self, path: str, is_folder: bool = False) -> bool | None:
        """True if the path itself matches, False if a `!` pattern takes it back, None if nothing mentions it."""
        relative = self._relative(path)
        return next((not line.negated for line in self._lines if line.matches(relative, is_folder)), None)

    def covers(self, path: str, is_folder: bool = False) -> bool:
        """Whether the last pattern to match the path, or a folder above it, is not a `!` pattern."""
        relative = self._relative(path)
        for line in self._lines:
            folders = (relative[: slash.start()] for slash in re.finditer("/", relative))
            if line.matches(relative, is_folder) or any(line.matches(folder, True) for folder in folders):
                return not line.negated
        return False

    def _relative(self, path: str) -> str:
        relative = path[len(self._prefix) :] if path.startswith(self._prefix) else os.path.basename(path)
        return relative.replace(os.sep, "/")


def _read_line(line: str) -> _Line | None:
    text = re.sub(r"(?<!\\) +$", "", line).removeprefix("!")
    glob = text.removesuffix("/")
    if not glob or line.startswith("#"):
        return None
    literal = max(re.split(r"\[.*\]|[*?/\\!\s]", glob), key=len)
    anchored = f"/{glob.removeprefix('/')}" if "/" in glob else f"**/{glob}"
    if anchored.endswith("/**"):  # all that is in a folder, but not the folder
        anchored += "/*"
    for name, members in _CLASSES.items():
        anchored = anchored.replace(name, members)
    pattern = _compile(anchored + _END)
    return _Line(literal, pattern, line.startswith("!"), text.endswith("/")) if pattern else None


def _compile(glob: str) -> Pattern | None:
    from pathspec import GitIgnoreSpec

    # Git skips a pattern that it cannot read.
    with suppress(ValueError, re.error), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return next((pattern for pattern in GitIgnoreSpec.from_lines([glob]).patterns if pattern.include), None)
    return None


def read_ignore_file(folder: str, name: str = ".gitignore") -> tuple[Patterns, ...]:
    """The patterns in a folder's ignore file, if it has one."""
    file = Path(folder, name)
    with suppress(OSError):
        if file.is_file():
            return (Patterns(folder, file.read_text(encoding="utf-8-sig", errors="surrogateescape").split("\n")),)
    return ()


def inherited_ignores(folder: str) -> tuple[Patterns, ...]:
    """What the repository around a folder ignores, outermost first. Nothing, if it ignores that very folder."""
    chain = [Path(folder), *Path(folder).parents]
    top = next((index for index, above in enumerate(chain) if os.path.exists(above / ".git")), None)
    if top is None:
        return ()
    ignores = read_ignore_file(str(chain[top]), ".git/info/exclude")
    for index in range(top, 0, -1):
        ignores += read_ignore_file(str(chain[index]))
        if is_ignored(ignores, str(chain[index - 1]), is_folder=True):
            ignores = ()
    return ignores


def is_ignored(ignores: Sequence[Patterns], path: str, is_folder: bool) -> bool:
    for patterns in reversed(ignores):
        if (verdict := patterns.verdict(path, is_folder)) is not None:
            return verdict
    return False
