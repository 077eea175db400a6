"""The work on one file that needs no other, and so can be shared out among workers and cached by content."""

from __future__ import annotations

import marshal
from collections.abc import Mapping
from typing import NamedTuple

from ddplint.analysis.results.forwards import mode_shapes
from ddplint.analysis.results.shapes import ModeShapes, Shape
from ddplint.finding import Finding, Location
from ddplint.ir.nodes import ModuleIR
from ddplint.ir.statements import lower_module
from ddplint.source.text import Unreadable, read_source


class Lowered(NamedTuple):
    ir: ModuleIR | None
    shapes: list[ModeShapes]
    problems: list[Finding]  # what could not be read


class Lowerer:
    def __init__(self, unsaved: Mapping[str, str]) -> None:
        self._unsaved = unsaved

    def __call__(self, path: str) -> bytes:
        try:
            source = read_source(path, self._unsaved.get(path))
            tree = source.parse()
        except Unreadable as problem:
            return marshal.dumps((None, [], [("DDP001", _plain(problem.location), f"not checked: {problem.reason}")]))
        shapes = [(*one[:2], tuple(one.train), tuple(one.eval), *one[4:]) for one in mode_shapes(tree, source.text)]
        skipped = [
            (one.code, _plain(one.location), one.message) for cell in source.skipped_cells for one in [cell.finding()]
        ]
        return marshal.dumps((tuple(lower_module(tree)), shapes, skipped))


def _plain(place: Location) -> tuple[int, ...]:
    return place.cell, place.line, place.column, place.end_line, place.end_column


def load(path: str, data: bytes) -> Lowered:
    ir, shapes, problems = marshal.loads(data)
    return Lowered(
        ir and ModuleIR(*ir),
        [ModeShapes(line, scope, Shape(*train), Shape(*other), *rest) for line, scope, train, other, *rest in shapes],
        [Finding(code, Location(path, *place), message) for code, place, message in problems],
    )
