"""Finds the user's own frames in a stack, and their files in the source."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import TypeVar

from ddplint.triage.evidence import Frame
from ddplint.triage.frames import in_library, normal, own
from ddplint.triage.positions import Position
from ddplint.triage.readers.pages import squeeze

T = TypeVar("T")


def common_start(sequences: Iterable[Sequence[T]]) -> list[T]:
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*sequences, strict=False))]


def _parts(path: str) -> list[str]:
    """From the file's name outwards. Paths from a log are squeezed, so all are."""
    return [part for part in reversed(squeeze(normal(path)).split("/")) if part not in (".", "..")]


class Code:
    """The files of `--source`. The job ran from another folder, so only the ends of paths can match."""

    def __init__(self, paths: Iterable[str], lines_of: Callable[[str], Sequence[str]]) -> None:
        self._lines_of = lines_of
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._found: dict[Frame, Frame | None] = {}
        for path in sorted(paths, key=len):
            self._by_name[_parts(path)[0]].append(path)

    def text(self, frame: Frame) -> str:
        lines = self._lines_of(frame.path)
        return lines[frame.line - 1].strip() if 0 < frame.line <= len(lines) else ""

    def own(self, frames: Sequence[Frame]) -> tuple[Frame, ...]:
        """The frames that lie in the source, with its paths."""
        for frame in frames:
            if frame not in self._found:
                self._found[frame] = self._find(frame)
        return tuple(found for frame in frames if (found := self._found[frame]))

    def _find(self, frame: Frame) -> Frame | None:
        logged, library = _parts(frame.path), in_library(frame.path)
        if not logged:
            return None
        # A path that starts at a package must match whole, or torch's `distributed.py` would be the user's.
        absolute = re.match(r"/|[A-Za-z]:", normal(frame.path))
        least = len(_parts(library)) if library else 1 if absolute else len(logged)

        def shared(path: str) -> int:
            return len(common_start([logged, _parts(path)]))

        fitting = [
            path for path in self._by_name.get(logged[0], ()) if shared(path) >= least and self._has(path, frame)
        ]
        if library and least == 1 and absolute:  # the standard library's `queue.py`
            return None
        return frame._replace(path=max(fitting, key=shared)) if fitting else None

    def _has(self, path: str, frame: Frame) -> bool:
        lines = self._lines_of(path)
        definition = re.compile(rf"\s*(?:async\s+)?(?:def|class)\s+{re.escape(frame.function)}")
        named = frame.function.startswith("<") or any(map(definition.match, lines))
        return named and frame.line <= len(lines)


def in_own_code(positions: Iterable[Position], code: Code | None) -> list[Position]:
    """The positions with only the user's frames, folded again. Without `code`, whatever is no library's is theirs."""
    folded: dict[object, Position] = {}
    for position in positions:
        narrowed = replace(position, frames=code.own(position.frames) if code else own(position.frames))
        key = (narrowed.frames if code else narrowed.lines, narrowed.state, narrowed.operation)
        if other := folded.get(key):
            ranks, nameless = tuple(sorted(other.ranks + position.ranks)), other.nameless + position.nameless
            narrowed = replace(other, ranks=ranks, nameless=nameless)
        folded[key] = narrowed
    return list(folded.values())


def places(positions: Iterable[Position]) -> dict[tuple[str, int], list[int]]:
    """The ranks at each innermost line."""
    found: dict[tuple[str, int], list[int]] = defaultdict(list)
    for position in positions:
        if position.frames and position.state != "passed":
            found[position.frames[-1].path, position.frames[-1].line] += position.ranks
    return {place: sorted(ranks) for place, ranks in found.items()}
