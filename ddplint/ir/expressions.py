"""Lowers expressions and the targets of assignments."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from ddplint.ir.builder import Builder, span
from ddplint.ir.nodes import NOTHING, OWN, STORED, Id


def lower(scope: Builder, node: ast.expr) -> Id:
    return _HANDLERS[type(node)](scope, node)


def assign(scope: Builder, target: ast.expr, value: Id) -> None:
    if type(target) is ast.Name:
        bind(scope, target.id, value, target)
    elif type(target) is ast.Attribute:
        of = lower(scope, target.value)
        scope.mentions.add(OWN * (of == scope.receiver) + STORED + target.attr)
        scope.add(("store", of, target.attr, value, span(target)))
    elif type(target) is ast.Subscript:
        scope.touch(container := lower(scope, target.value))
        scope.add(("set item", container, lower(scope, target.slice), value, span(target)))
    elif isinstance(target, ast.Tuple | ast.List):
        _unpack(scope, target, value)


def bind(scope: Builder, name: str, value: Id, node: ast.expr | ast.stmt | ast.pattern) -> None:
    if name in scope.outer_names:
        scope.mentions.add(STORED + name)
        scope.add(("store", NOTHING, name, value, span(node)))
    else:
        given = scope.nodes[value]
        if given[0] == "const" and isinstance(given[1], int | float) and given[1] > 1:
            value = scope.add(given)  # its name may tell its unit, which equal numbers need not share
        scope.variables[name] = value
        scope.labels[value] = name


def _unpack(scope: Builder, target: ast.Tuple | ast.List, value: Id) -> None:
    parts, given = target.elts, scope.nodes[value]
    star = next((index for index, part in enumerate(parts) if type(part) is ast.Starred), None)
    written_out = given[2] if given[0] == "sequence" and star is None else ()
    is_plain = len(written_out) == len(parts) and all(scope.nodes[item][0] != "star" for item in written_out)
    for index, part in enumerate(parts):
        if type(part) is ast.Starred:
            assign(scope, part.value, scope.add(("slice", value, NOTHING, NOTHING, NOTHING, span(part))))
        elif is_plain:
            assign(scope, part, written_out[index])
        else:
            position = index if star is None or index < star else index - len(parts)
            assign(scope, part, scope.add(("unpack", value, position, len(parts) * (star is None), span(target))))


def _name(scope: Builder, node: ast.Name) -> Id:
    found = scope.variables.get(node.id)
    if found is None:
        return scope.outer(node.id)
    if scope.kind == "module":  # it may be an imported name, which the import alone does not mention
        scope.mentions.add(node.id)
    if found in scope.maybe_unbound:
        scope.add(("read", found, span(node)))
    return found


def _constant(scope: Builder, node: ast.Constant) -> Id:
    value = node.value
    return scope.constant(value if value is None or isinstance(value, str | int | float) else repr(value))


def _attribute(scope: Builder, node: ast.Attribute) -> Id:
    of = _HANDLERS[type(node.value)](scope, node.value)
    scope.mentions.add(OWN + node.attr if of == scope.receiver else node.attr)
    return scope.add(("attribute", of, node.attr, span(node)))


def _subscript(scope: Builder, node: ast.Subscript) -> Id:
    of, index = lower(scope, node.value), node.slice
    if type(index) is not ast.Slice:
        return scope.add(("item", of, lower(scope, index), span(node)))
    first, last, step = (lower(scope, part) if part else NOTHING for part in (index.lower, index.upper, index.step))
    return scope.add(("slice", of, first, last, step, span(node)))


def _call(scope: Builder, node: ast.Call) -> Id:
    callee = _HANDLERS[type(node.func)](scope, node.func)
    arguments = tuple([_HANDLERS[type(part)](scope, part) for part in node.args])
    if not node.keywords:
        return scope.add(("call", callee, arguments, (), (), span(node)))
    values = tuple([_HANDLERS[type(part.value)](scope, part.value) for part in node.keywords])
    return scope.add(("call", callee, arguments, tuple([part.arg or "" for part in node.keywords]), values, span(node)))


def _binary(scope: Builder, node: ast.BinOp) -> Id:
    parts = lower(scope, node.left), lower(scope, node.right)
    return scope.add(("operation", type(node.op).__name__, parts, span(node)))


def _unary(scope: Builder, node: ast.UnaryOp) -> Id:
    if type(node.op) is ast.USub and type(node.operand) is ast.Constant and isinstance(node.operand.value, int | float):
        return scope.constant(-node.operand.value)
    return scope.add(("operation", type(node.op).__name__, (lower(scope, node.operand),), span(node)))


def _compare(scope: Builder, node: ast.Compare) -> Id:
    left, result = lower(scope, node.left), NOTHING
    for operator, comparator in zip(node.ops, node.comparators, strict=True):
        right = lower(scope, comparator)
        test = scope.add(("operation", type(operator).__name__, (left, right), span(node)))
        left, result = right, test if result == NOTHING else scope.add(("phi", result, test, result))
    return result


def _boolean(scope: Builder, node: ast.BoolOp) -> Id:
    is_and = type(node.op) is ast.And
    first = node.values[0]
    result = lower(scope, first)
    for before, part in zip(node.values, node.values[1:], strict=False):
        start = len(scope.nodes)
        value = lower(scope, part)
        scope.region("if", start, result, is_and, span(first)[:2] + span(before)[2:])
        result = scope.add(("phi", result, value, result) if is_and else ("phi", result, result, value))
    return result


def _conditional(scope: Builder, node: ast.IfExp) -> Id:
    test, arms = lower(scope, node.test), []
    for outcome, arm in ((True, node.body), (False, node.orelse)):
        start = len(scope.nodes)
        arms.append(lower(scope, arm))
        scope.region("if", start, test, outcome, span(node.test))
    return scope.add(("phi", test, arms[0], arms[1]))


def _sequence(scope: Builder, node: ast.List | ast.Tuple | ast.Set) -> Id:
    items = tuple([_HANDLERS[type(part)](scope, part) for part in node.elts])
    return scope.add(("sequence", _KINDS[type(node)], items, span(node)))


def _dict(scope: Builder, node: ast.Dict) -> Id:
    keys = tuple([lower(scope, key) if key else NOTHING for key in node.keys])
    return scope.add(("dict", keys, tuple([lower(scope, value) for value in node.values]), span(node)))


def _comprehension(scope: Builder, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Id:
    outer, scope.variables = scope.variables, scope.variables.copy()
    iterables, filters, opened = [], [], []
    for clause in node.generators:
        iterables.append(lower(scope, clause.iter))
        opened.append((scope.add(("unbound",)), iterables[-1], clause.iter, True))
        assign(scope, clause.target, scope.add(("each", iterables[-1], span(clause.iter))))
        for condition in clause.ifs:
            filters.append(lower(scope, condition))
            opened.append((len(scope.nodes), filters[-1], condition, False))
    key = lower(scope, node.key) if isinstance(node, ast.DictComp) else NOTHING
    element = lower(scope, node.value if isinstance(node, ast.DictComp) else node.elt)
    for start, test, written, is_loop in reversed(opened):
        if is_loop:
            scope.nodes[start] = ("more", test, False, start, len(scope.nodes), span(written))
        scope.region("loop" if is_loop else "if", start + is_loop, start if is_loop else test, True, span(written))
    scope.variables = outer
    return scope.add(("comprehension", _KINDS[type(node)], key, element, tuple(iterables), tuple(filters), span(node)))


def _formatted(scope: Builder, node: ast.JoinedStr) -> Id:
    parts = [lower(scope, part.value if type(part) is ast.FormattedValue else part) for part in node.values]
    return scope.add(("operation", "format", tuple(parts), span(node)))


def _named(scope: Builder, node: ast.NamedExpr) -> Id:
    assign(scope, node.target, value := lower(scope, node.value))
    return value


def _yield(scope: Builder, node: ast.Yield | ast.YieldFrom) -> Id:
    scope.kind = "generator" if scope.kind == "function" else scope.kind
    value = lower(scope, node.value) if node.value else scope.constant(None)
    if type(node) is ast.Yield:
        return scope.add(("yield", value, span(node)))
    more = scope.add(("more", value, False, len(scope.nodes), len(scope.nodes) + 3, span(node)))
    result = scope.add(("yield", scope.add(("each", value, span(node))), span(node)))
    scope.region("loop", more + 1, more, True, span(node))
    return result


def _other(scope: Builder, node: ast.expr) -> Id:
    parts = [lower(scope, part) for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
    return scope.add(("operation", "other", tuple(parts), span(node)))


_KINDS: dict[type[ast.expr], str] = {
    ast.List: "list",
    ast.Tuple: "tuple",
    ast.Set: "set",
    ast.ListComp: "list",
    ast.GeneratorExp: "list",
    ast.SetComp: "set",
    ast.DictComp: "dict",
}
_HANDLERS: dict[type[ast.expr], Callable[[Builder, Any], Id]] = {
    **dict.fromkeys(ast.expr.__subclasses__(), _other),
    **dict.fromkeys((ast.List, ast.Tuple, ast.Set), _sequence),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), _comprehension),
    ast.Name: _name,
    ast.Constant: _constant,
    ast.Attribute: _attribute,
    ast.Subscript: _subscript,
    ast.Call: _call,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.Compare: _compare,
    ast.BoolOp: _boolean,
    ast.IfExp: _conditional,
    ast.Dict: _dict,
    ast.JoinedStr: _formatted,
    ast.NamedExpr: _named,
    ast.Yield: _yield,
    ast.YieldFrom: _yield,
    ast.Await: lambda scope, node: lower(scope, node.value),
    ast.Starred: lambda scope, node: scope.add(("star", lower(scope, node.value))),
    ast.Lambda: lambda scope, node: scope.define(scope, node),
}
