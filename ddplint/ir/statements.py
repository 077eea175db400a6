"""Lowers a module, statement by statement."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from ddplint.ir import control
from ddplint.ir.builder import Builder, Definition, span
from ddplint.ir.expressions import assign, bind, lower
from ddplint.ir.nodes import BASE, FIELD, IMPORTED, METHOD, NOTHING, Id, Ids, ModuleIR, ParameterKind, Signature

_TRANSPARENT = ("Optional", "Union", "Annotated", "Final", "ClassVar")  # annotations that mean their arguments
_DEFAULTS = ("default", "default_factory")  # of a dataclass's field


def lower_module(tree: ast.Module) -> ModuleIR:
    module = ModuleIR([], {}, [])
    scope = Builder(module, "module", "", _function)
    _block(scope, tree.body)
    scope.finish(NOTHING, NOTHING, (1, 0, 1, 0))
    return module


def _block(scope: Builder, statements: Sequence[ast.stmt]) -> None:
    for statement in statements:
        if not scope.is_live:
            return
        if handler := _HANDLERS.get(type(statement)):
            handler(scope, statement)


def _function(outer: Builder, node: Definition) -> Id:
    given = node.args
    positional = [*given.posonlyargs, *given.args]
    defaults: list[ast.expr | None] = [*[None] * (len(positional) - len(given.defaults)), *given.defaults]
    parts: list[tuple[ast.arg | None, ParameterKind, ast.expr | None]] = [
        *((one, "positional", default) for one, default in zip(positional, defaults, strict=True)),
        (given.vararg, "*", None),
        *((one, "keyword", default) for one, default in zip(given.kwonlyargs, given.kw_defaults, strict=True)),
        (given.kwarg, "**", None),
    ]
    signature: Signature = tuple(
        [
            (one.arg, kind, lower(outer, default) if default else NOTHING, _annotation(one.annotation))
            for one, kind, default in parts
            if one
        ]
    )
    scope = Builder(outer.module, "function", getattr(node, "name", "<lambda>"), _function)
    scope.variables = {name: scope.add(("parameter", name)) for name, *_ in signature}
    scope.mentions.update(name.rpartition(".")[2].lstrip("[]") for *_, names in signature for name in names)
    scope.receiver = 0 if outer.kind == "class" and positional else NOTHING
    definition = outer.add(("define", scope.number))
    if isinstance(node, ast.Lambda):
        control.leave(scope, "return", lower(scope, node.body), span(node.body))
        scope.finish(outer.number, definition, span(node), signature)
        return definition
    _block(scope, node.body)
    if scope.is_live:
        control.leave(scope, "return", scope.constant(None), span(node))
    decorators = _decorate(outer, node.decorator_list, definition)
    scope.finish(outer.number, definition, span(node), signature, _annotation(node.returns), decorators)
    return definition


def _decorate(scope: Builder, decorators: list[ast.expr], value: Id) -> Ids:
    calls = []
    for decorator in reversed(decorators):
        calls.append(value := scope.add(("call", lower(scope, decorator), (value,), (), (), span(decorator))))
    return tuple(calls)


def _def(scope: Builder, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    definition = _function(scope, node)
    # A setter or deleter extends the property of that name.
    if not any(type(one) is ast.Attribute and getattr(one.value, "id", "") == node.name for one in node.decorator_list):
        bind(scope, node.name, definition, node)


def _class(outer: Builder, node: ast.ClassDef) -> None:
    bases = tuple([lower(outer, base.value if type(base) is ast.Subscript else base) for base in node.bases])
    scope = Builder(outer.module, "class", node.name, _function)
    for base in map(outer.nodes.__getitem__, bases):
        if base[0] == "attribute" or base[0] == "import":
            scope.mentions.add(BASE + base[2].rpartition(".")[2])
    scope.mentions.update(BASE + name.rpartition(".")[2] for base in node.bases for name in _annotation(base)[:1])
    definition = outer.add(("define", scope.number))
    _block(scope, node.body)
    fields: Signature = tuple([(name, "positional", NOTHING, names) for name, names in scope.fields])
    marks = ((METHOD if scope.nodes[at][0] == "define" else FIELD) + name for name, at in scope.variables.items())
    scope.mentions.update(marks, (FIELD + field[0] for field in fields))
    decorators = _decorate(outer, node.decorator_list, definition)
    scope.finish(outer.number, definition, span(node), fields, (), decorators, bases)
    bind(outer, node.name, definition, node)


def _annotation(node: ast.expr | None) -> tuple[str, ...]:
    if node is None:
        return ()
    return (node.id,) if type(node) is ast.Name else tuple(_names(node))


def _names(node: ast.expr) -> Iterator[str]:
    if type(node) is ast.Name:
        yield node.id
    elif type(node) is ast.Attribute:
        yield from (f"{name}.{node.attr}" for name in _names(node.value))
    elif type(node) is ast.BinOp:
        yield from (*_names(node.left), *_names(node.right))
    elif type(node) is ast.Tuple:
        yield from (name for part in node.elts for name in _names(part))
    elif type(node) is ast.Subscript:
        for outer in _names(node.value):
            inner = _names(node.slice)
            yield from inner if outer.endswith(_TRANSPARENT) else (outer, *(f"[]{name}" for name in inner))
    elif type(node) is ast.Constant and isinstance(node.value, str):
        parts = (part.strip() for part in node.value.replace("Optional[", "").rstrip("]").split("|"))
        yield from (part for part in parts if part.replace(".", "").isidentifier())


def _assign(scope: Builder, node: ast.Assign) -> None:
    value = lower(scope, node.value)
    for target in node.targets:
        assign(scope, target, value)


def _annotated(scope: Builder, node: ast.AnnAssign) -> None:
    value = lower(scope, node.value) if node.value else NOTHING
    target = node.target
    if scope.kind == "class" and type(target) is ast.Name:
        scope.fields.append((target.id, _annotation(node.annotation)))
        if type(node.value) is ast.Call and (call := scope.nodes[value])[0] == "call":
            scope.labels[value] = target.id
            with suppress(StopIteration):
                keyword, default = next(pair for pair in zip(call[3], call[4], strict=True) if pair[0] in _DEFAULTS)
                value = default if keyword == _DEFAULTS[0] else scope.add(("call", default, (), (), (), call[5]))
    if value != NOTHING:
        assign(scope, target, value)


def _augmented(scope: Builder, node: ast.AugAssign) -> None:
    parts = lower(scope, node.target), lower(scope, node.value)
    assign(scope, node.target, scope.add(("operation", type(node.op).__name__, parts, span(node))))


def _expression(scope: Builder, node: ast.Expr) -> None:
    if type(node.value) is ast.Constant:
        return
    position = lower(scope, node.value)
    call = scope.nodes[position]
    if call[0] == "call":
        scope.statements.append(position)
        callee = scope.nodes[call[1]]
        for changed in (callee[1], *call[2][:1]) if callee[0] == "attribute" else call[2][:1]:
            scope.touch(changed)


def _if(scope: Builder, node: ast.If) -> None:
    other = (lambda: _block(scope, node.orelse)) if node.orelse else None
    control.branch(scope, lower(scope, node.test), span(node.test), lambda: _block(scope, node.body), other)


def _assert(scope: Builder, node: ast.Assert) -> None:
    test = lower(scope, node.test)
    scope.region("if", scope.add(("exit", "raise", NOTHING, NOTHING, span(node))), test, False, span(node.test))


def _return(scope: Builder, node: ast.Return) -> None:
    control.leave(scope, "return", lower(scope, node.value) if node.value else scope.constant(None), span(node))


def _raise(scope: Builder, node: ast.Raise) -> None:
    control.leave(scope, "raise", lower(scope, node.exc) if node.exc else NOTHING, span(node))


def _delete(scope: Builder, node: ast.Delete) -> None:
    for target in node.targets:
        if type(target) is ast.Subscript:
            assign(scope, target, scope.unbound())


def _import(scope: Builder, node: ast.Import) -> None:
    for alias in node.names:
        scope.mentions.add(IMPORTED + alias.name.rpartition(".")[2])
        dotted = alias.name if alias.asname else alias.name.partition(".")[0]
        bind(scope, alias.asname or dotted, scope.add(("import", 0, dotted, span(node))), node)


def _import_from(scope: Builder, node: ast.ImportFrom) -> None:
    scope.mentions.add(IMPORTED + (node.module or "").rpartition(".")[2])
    for alias in node.names:
        if alias.name == "*":
            scope.module.stars.append((node.level, node.module or ""))
            continue
        if alias.asname or scope.kind != "module":
            scope.mentions.add(alias.name)
        dotted = f"{node.module}.{alias.name}" if node.module else alias.name
        bind(scope, alias.asname or alias.name, scope.add(("import", node.level, dotted, span(node))), node)


def _declare(scope: Builder, node: ast.Global | ast.Nonlocal) -> None:
    scope.outer_names.update(node.names if scope.kind != "module" else ())


_HANDLERS: dict[type[ast.stmt], Callable[[Builder, Any], None]] = {
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), _def),
    **dict.fromkeys((ast.For, ast.AsyncFor, ast.While), lambda scope, node: control.loop(scope, node, _block)),
    **dict.fromkeys((ast.With, ast.AsyncWith), lambda scope, node: control.managed(scope, node, _block)),
    **dict.fromkeys(
        (ast.Try, getattr(ast, "TryStar", ast.Try)), lambda scope, node: control.attempt(scope, node, _block)
    ),
    **dict.fromkeys((ast.Global, ast.Nonlocal), _declare),
    ast.ClassDef: _class,
    ast.Assign: _assign,
    ast.AnnAssign: _annotated,
    ast.AugAssign: _augmented,
    ast.Expr: _expression,
    ast.If: _if,
    ast.Assert: _assert,
    ast.Return: _return,
    ast.Raise: _raise,
    ast.Delete: _delete,
    ast.Import: _import,
    ast.ImportFrom: _import_from,
    ast.Match: lambda scope, node: control.cases(scope, lower(scope, node.subject), node.cases, _block),
    ast.Break: lambda scope, node: control.leave(scope, "break", NOTHING, span(node)),
    ast.Continue: lambda scope, node: control.leave(scope, "continue", NOTHING, span(node)),
}
