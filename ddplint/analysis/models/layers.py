"""What a model is made of, read from its constructors."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ddplint.analysis.domain.joins import leaves
from ddplint.analysis.domain.values import KIND, Const, Container, Made, Operand, Part, Unknown, Value
from ddplint.analysis.models import guesses
from ddplint.analysis.models.context import Surroundings, constructor
from ddplint.catalog.entries import Call, Type
from ddplint.ir.nodes import NOTHING, operands
from ddplint.program import library
from ddplint.program.objects import INSTANCES, Object, resolved
from ddplint.program.places import EACH
from ddplint.program.program import Program
from ddplint.program.scopes import Scope

Parts = set[Type | None]
"""The catalog types of layers and buffers, with None for any that cannot be seen."""


def parts(at: Surroundings, model: Operand | None) -> Parts:
    found: Parts = set()
    for leaf in leaves(model.get(KIND)) if model else [None]:
        if model and type(leaf) is Container:
            found |= parts(at, Part(model, (EACH,)))
        elif type(leaf) is Made and leaf.kind == "instance" and leaf.scope:
            found |= of_class(at.program, leaf.scope)
        elif type(leaf) is Made and leaf.name in at.program.catalog.types:
            kind = at.program.catalog.types[leaf.name]
            inner = (parts(at, one) for one in leaf.arguments.all())
            given = filter(None, map(constructor(at, leaf).argument, kind.buffers_with))
            own = _configured(kind, [one.get(KIND) for one in given]) if _is_layer(kind) else {None}
            found |= set[Type | None]().union(*inner) if kind.holds_layers else own
        elif type(leaf) is not Const:
            found.add(None)
    return found


def _is_layer(kind: Type) -> bool:
    """As against the base of all modules, which may hold anything."""
    return bool(kind.inherits or kind.has_parameters or kind.has_buffers)


def _configured(kind: Type, options: list[Value]) -> Parts:
    """A layer under the arguments that decide whether it has buffers."""
    if not options:
        return {kind}
    known = [bool(one.value) for one in options if type(one) is Const]
    return {replace(kind, has_buffers=any(known)), *[None] * (len(known) < len(options))}


def of_class(program: Program, cls: Scope) -> Parts:
    known: dict[Scope, Parts] = program.memo.setdefault(of_class, {})  # type: ignore[assignment]
    if cls not in known:
        known[cls] = set(_of_class(program, cls, set()))
    return known[cls]


def _of_class(program: Program, cls: Scope, seen: set[Scope]) -> Iterator[Type | None]:
    for base in program.hierarchy.order(cls):
        if isinstance(base, str):
            kind = program.catalog.classes.get(base)
            is_plain = kind and not kind.inherits
            yield from [None] * bool(kind and kind.holds_layers and _is_handed_layers(program, cls))
            yield from (
                (kind,)
                if is_plain or (kind and kind.holds_layers)
                else ()
                if base.startswith(("abc.", "typing."))
                else (None,)
            )
        elif (constructor := program.hierarchy.constructor(base)) and constructor not in seen:
            seen.add(constructor)
            yield from _of_function(program, constructor, seen)
            yield from _handed_in(program, base, constructor, seen)


def _is_handed_layers(program: Program, cls: Scope) -> bool:
    """Whether a container's subclass passes its own arguments on to its base."""
    constructor = program.hierarchy.constructor(cls)
    if not constructor:
        return True
    given = (
        at
        for name in constructor.named("__init__")
        for call in constructor.calls_of(name)
        for at in operands(constructor.nodes[call])[1:]
    )
    return any(constructor.nodes[at][0] in ("parameter", "star") for at in given)


def _handed_in(program: Program, cls: Scope, constructor: Scope, seen: set[Scope]) -> Iterator[Type | None]:
    """The layers that a constructor is given."""
    for node in constructor.nodes:
        if node[0] == "store" and node[1] == 0 and constructor.nodes[node[3]][0] == "parameter":
            methods = program.hierarchy.methods_mentioning([cls], node[2])
            if any(method.calls_of(position) for method in methods for position in method.named(node[2])):
                objects = resolved(program.points_to.of(constructor, node[3]))
                yield from (part for one in objects or [Object("foreign")] for part in _of_object(program, one, seen))


def _of_object(program: Program, one: Object, seen: set[Scope]) -> Iterator[Type | None]:
    if one.scope and one.kind in ("class", *INSTANCES):
        yield from _of_class(program, one.scope, seen)
    else:
        kind = program.catalog.types.get(one.name)
        yield kind if kind and _is_layer(kind) and not kind.holds_layers else None


def _of_function(program: Program, function: Scope, seen: set[Scope]) -> Iterator[Type | None]:
    catalog = program.catalog
    for position, node in enumerate(function.nodes):
        if node[0] != "call":
            continue
        callees = program.graph.callees(function, position)
        if not callees and function.nodes[node[1]][0] != "attribute":
            yield None
        for callee in callees:
            entry = library.entry_of(catalog, callee)
            kind = catalog.classes.get(callee.name) or (catalog.types.get(entry.returns) if entry else None)
            if callee.kind == "class" and callee.scope:
                yield from _of_class(program, callee.scope, seen) if program.hierarchy.types(callee.scope) else ()
            elif callee.kind in ("function", "method") and callee.scope and callee.scope not in seen:
                seen.add(callee.scope)
                yield from _of_function(program, callee.scope, seen)
            elif kind and (kind.module or kind.has_buffers or kind.has_parameters):
                given = (library.argument(node, entry or Call(()), name) for name in kind.buffers_with)
                written = (function.nodes[at] for at in given if at != NOTHING)
                yield from _configured(kind, [Const(one[1]) if one[0] == "const" else Unknown(0) for one in written])
            elif callee.kind == "many" or (
                callee.kind == "external" and (not entry or entry.shards) and _may_be_layer(program, callee)
            ):
                yield None


def _may_be_layer(program: Program, callee: Object) -> bool:
    package = callee.name.partition(".")[0]
    if program.names.layout.is_standard(package) or callee.name.endswith("_"):  # the latter work in place
        return False
    return package not in program.catalog.packages or guesses.may_make_layer(callee.name)
