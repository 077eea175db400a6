"""What a data loader yields on each rank."""

from __future__ import annotations

import ast

from ddplint.analysis.interpreter import containers, models
from ddplint.analysis.interpreter.results import result
from ddplint.analysis.interpreter.state import SEEDED, Frame
from ddplint.analysis.trace import Act, Link, Site
from ddplint.analysis.unknowns import Kind, Symbol
from ddplint.analysis.values import (
    NONE,
    Arguments,
    AxisRank,
    Choice,
    Const,
    Instance,
    Items,
    Local,
    Many,
    Model,
    Truth,
    Value,
)
from ddplint.catalog.entries import Call
from ddplint.project import Class
from ddplint.project.relevance import RANKED

_MAX_DEPTH = 8


def loader(frame: Frame, entry: Call, arguments: Arguments, dataset: Value | None, site: Site) -> Many:
    is_stream = type(dataset) is Instance and models.is_stream(frame, dataset)
    shuffle = arguments.get(entry.shuffles, entry.parameters)
    deals = arguments.open or any(arguments.get(name, entry.parameters) not in (None, NONE) for name in entry.samplers)
    if shuffle == Const(False) and not (deals or is_stream or _is_own(frame, dataset)):
        return Many(frame.unknown(site.node, Kind.AGREED))  # every rank reads all of it
    uneven = ""
    if dataset and (type(dataset) is Many or is_stream):
        uneven = containers.iterate(frame, dataset, site.node).uneven
    return Many(result(frame, "batch", site.node, site), uneven, shuffle == Const(True))


def begin_pass(frame: Frame, iterable: Value, node: ast.AST) -> None:
    """A prepared loader that shuffles shares its seed at each pass."""
    if type(iterable) is Model and type(iterable.inner) is Many and iterable.inner.shuffled:
        frame.emit(Act.COLLECTIVE, "broadcast", Link(frame.site(node), "the loader's shuffle"), first_only=True)


def _is_own(frame: Frame, dataset: Value | None) -> bool:
    methods = dataset.cls.methods.values() if type(dataset) is Instance and isinstance(dataset.cls, Class) else ()
    asks_for_rank = any(frame.unit.relevance.of(method) & RANKED for method in methods)
    return asks_for_rank or bool(frame.read(SEEDED)) or _may_differ(dataset, _MAX_DEPTH)


def _may_differ(thing: object, depth: int) -> bool:
    """Whether a rank or its data went into the making of a value."""
    if isinstance(thing, Choice | Truth | AxisRank | Local | Many):
        return True
    match thing if depth else None:
        case Symbol(key=key):
            return _may_differ(key, depth - 1)
        case Instance(arguments=Arguments(values=parts)) | Items(items=parts) | tuple(parts):
            return any(_may_differ(part, depth - 1) for part in parts)
    return False
