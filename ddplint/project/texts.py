"""The text of the project's files, read once, and searches through it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Literal

from ddplint.source.text import Source, Unreadable, read_source

Search = Literal["text", "definition"]
"""For the files that hold a text, or that have a `def` or `class` of some name at their top level."""

_DEFINITION = re.compile(r"\n(?:class|def|async def) (\w+)")
_PLAIN_ALL = re.compile(r"""^__all__ = [\[(]([\s\w"',]*)[\])]$""", re.MULTILINE)
_STAR = re.compile(r"import[\s\\]*\*")


class Texts:
    def __init__(self, files: Iterable[str], unsaved: Mapping[str, str]) -> None:
        self.unreadable: dict[str, Unreadable] = {}
        self._files = dict.fromkeys(sorted(files))  # those that are searched
        self._unsaved = unsaved
        self._sources: dict[str, Source | None] = {}
        self._exports: dict[str, frozenset[str] | None] = {}  # by a plain `__all__`
        self._defined: dict[str, set[str]] = {}
        self._found: dict[str, tuple[str, ...]] = {}

    def source(self, path: str) -> Source | None:
        if path not in self._sources:
            try:
                self._sources[path] = read_source(path, self._unsaved.get(path))
            except Unreadable as problem:
                self._sources[path], self.unreadable[path] = None, problem
        return self._sources[path]

    def text(self, path: str) -> str:
        source = self.source(path)
        return source.text if source else ""

    def digest(self, path: str) -> str:
        source = self.source(path)
        content = source.text if source else repr(self.unreadable[path])
        if source and path.endswith(".ipynb"):  # the same code may be cut into other cells
            content += repr([source.place(line, 1, line, 1) for line in range(1, len(source.lines) + 1)])
        return hashlib.sha256(content.encode(errors="surrogatepass")).hexdigest()[:32]

    def search(self, kind: Search, what: str) -> tuple[str, ...]:
        if kind == "definition":
            return tuple(self._defining_files.get(what, ()))
        if what not in self._found:
            self._found[what] = tuple(path for path, text in self._searched if what in text)
        return self._found[what]

    def recall(self, what: str, found: Iterable[str], changed: Collection[str]) -> None:
        """Takes over an earlier search for a text, so that only the files that have changed since are searched."""
        now = {path for path in found if path not in changed} | {p for p in changed if self.matches("text", what, p)}
        self._found[what] = tuple(sorted(now))

    def matches(self, kind: Search, what: str, path: str) -> bool:
        """Whether `search` would give the file."""
        if path not in self._files or not (source := self.source(path)):
            return False
        return what in (source.text if kind == "text" else self._defined_in(path))

    def words(self, path: str, pattern: str) -> tuple[str, ...]:
        return tuple(sorted(set(re.findall(pattern, self.text(path)))))

    def may_export(self, path: str, name: str) -> bool:
        """Whether `import *` can get the name from a module."""
        text = self.text(path)
        if path not in self._exports:
            self._exports[path] = _exported(text)
        listed = self._exports[path]
        return name in text or bool(_STAR.search(text)) if listed is None else name in listed

    @cached_property
    def _searched(self) -> list[tuple[str, str]]:
        return [(path, source.text) for path in self._files if (source := self.source(path))]

    @cached_property
    def _defining_files(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for path, _ in self._searched:
            for name in self._defined_in(path):
                files.setdefault(name, []).append(path)
        return files

    def _defined_in(self, path: str) -> set[str]:
        if path not in self._defined:
            self._defined[path] = set(_DEFINITION.findall("\n" + self.text(path)))
        return self._defined[path]


def _exported(text: str) -> frozenset[str] | None:
    listed = _PLAIN_ALL.match(text, max(text.find("__all__"), 0))
    return frozenset(re.findall(r"\w+", listed[1])) if listed and "__all__" not in text[listed.end() :] else None
