"""Small, quick readings of syntax trees."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ddplint.source.text import Span

Dotted = tuple[str, ...]
FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef

_LEAVES = {"ctx", "op", "ops", "id", "attr", "arg", "name", "kind", "type_comment", "level", "module", "conversion"}
_COMPOUND = (ast.If, ast.Try, ast.With, ast.For, ast.While)
_CHILD_FIELDS: dict[type, tuple[str, ...]] = {ast.Constant: (), ast.Import: (), ast.ImportFrom: ()}


def dotted(node: ast.AST | None) -> Dotted:
    """`a.b.c` as a tuple. A root that is not a name is "", except `super()`, which is "super"."""
    if type(node) is ast.Name:
        return (node.id,)
    if type(node) is ast.Attribute and type(node.value) is ast.Name:
        return (node.value.id, node.attr)
    parts = []
    while type(node) is ast.Attribute:
        parts.append(node.attr)
        node = node.value
    if type(node) is ast.Name:
        parts.append(node.id)
    elif parts:
        parts.append("super" if type(node) is ast.Call and dotted(node.func) == ("super",) else "")
    return tuple(reversed(parts))


def presence_tests(test: ast.expr) -> Iterator[Dotted]:
    """The names that a test asks to be there or not: `x`, `not x`, `x is None`, `key in x`."""
    match test:
        case ast.BoolOp():
            for value in test.values:
                yield from presence_tests(value)
        case ast.UnaryOp():
            yield from presence_tests(test.operand)
        case ast.Compare(ops=[ast.Is() | ast.IsNot()]):
            yield dotted(test.left)
        case ast.Compare(ops=[ast.In() | ast.NotIn()]):
            yield dotted(test.comparators[0])
        case ast.Name() | ast.Attribute():
            yield dotted(test)


def assignments(node: ast.Assign) -> Iterable[tuple[ast.expr, ast.expr]]:
    """The first target with its value; of `a, b = x, y`, each pair."""
    target, value = node.targets[0], node.value
    if type(target) is ast.Tuple and type(value) is ast.Tuple and len(target.elts) == len(value.elts):
        return zip(target.elts, value.elts, strict=True)
    return ((target, value),)


def span(node: Any) -> Span:
    return (node.lineno, node.col_offset, node.end_lineno, node.end_col_offset)


def walk(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Like `ast.walk` without operators and contexts, in no order, and several times quicker."""
    stack: list[Any] = list(roots)
    while stack:
        node = stack.pop()
        if isinstance(node, ast.AST):
            yield node
            _push_children(node, stack)


def _push_children(node: Any, stack: list[Any]) -> None:
    kind = type(node)
    fields = _CHILD_FIELDS.get(kind)
    if fields is None:
        fields = _CHILD_FIELDS[kind] = tuple(name for name in getattr(kind, "_fields", ()) if name not in _LEAVES)
    for name in fields:
        child = getattr(node, name, None)
        if type(child) is list:
            stack += child
        elif child is not None:
            stack.append(child)


def statements(body: Iterable[ast.stmt], nested: bool = False) -> Iterator[tuple[ast.stmt, bool]]:
    """The statements of one scope in order, each with whether it sits inside a compound statement."""
    for statement in body:
        yield statement, nested
        if isinstance(statement, _COMPOUND):
            handlers = (inner for handler in getattr(statement, "handlers", ()) for inner in handler.body)
            tail = (*getattr(statement, "orelse", ()), *handlers, *getattr(statement, "finalbody", ()))
            yield from statements((*statement.body, *tail), nested=True)


@dataclass(slots=True)
class Usage:
    """What a piece of code mentions, nested functions included."""

    references: set[Dotted] = field(default_factory=set)
    calls: set[Dotted] = field(default_factory=set)
    stores: set[Dotted] = field(default_factory=set)
    counters: set[Dotted] = field(default_factory=set)  # targets of `+=` and the like
    assigned: dict[Dotted, list[ast.Call | ast.Name]] = field(default_factory=dict)  # as in `a.b = c()`
    roots: dict[Dotted, ast.Call] = field(default_factory=dict)  # the call at which a name starts, as in `a().b`
    tests: list[ast.expr] = field(default_factory=list)
    strings: set[str] = field(default_factory=set)  # those spelled like environment variables
    temporaries: set[str] = field(default_factory=set)  # the variables of comprehensions
    declared: set[str] = field(default_factory=set)  # `global` and `nonlocal` names
    imports: list[ast.Import | ast.ImportFrom] = field(default_factory=list)
    returns: list[ast.expr] = field(default_factory=list)
    yields: bool = False
    loops: bool = False
    undoes: bool = False  # it has a `finally`, or counts back down


def usage_of(roots: Iterable[ast.AST]) -> Usage:
    usage = Usage()
    stack: list[Any] = list(roots)
    while stack:
        node = stack.pop()
        kind = type(node)
        if kind is ast.Name:
            (usage.references if type(node.ctx) is ast.Load else usage.stores).add((node.id,))
        elif kind is ast.Constant:
            if type(node.value) is str and node.value.isupper():
                usage.strings.add(node.value)
        elif kind is ast.Attribute:
            (usage.references if type(node.ctx) is ast.Load else usage.stores).add(name := dotted(node))
            while type(node) is ast.Attribute:
                node = node.value
            if type(node) is not ast.Name:
                stack.append(node)
                if type(node) is ast.Call:
                    usage.roots[name] = node
        elif kind is ast.Call:
            usage.calls.add(name := dotted(node.func))
            if name and name[0] not in ("", "super"):
                usage.references.add(name)
            else:
                stack.append(node.func)
            stack += node.args
            stack += node.keywords
        elif kind is ast.keyword or kind is ast.Expr:
            stack.append(node.value)
        elif kind is ast.Assign:
            if type(node.value) in _TELLING_VALUES:
                _note(node, usage)
            stack += node.targets
            stack.append(node.value)
        elif kind is ast.BinOp:
            stack += node.left, node.right
        elif kind is ast.Subscript:
            stack += node.value, node.slice
        elif kind is ast.Tuple:
            stack += node.elts
        else:
            if kind in _NOTED:
                _note(node, usage)
            _push_children(node, stack)
    return usage


_TELLING_VALUES = {ast.Call, ast.Name, ast.BinOp, ast.IfExp, ast.Tuple}
_NOTED = {ast.If, ast.IfExp, ast.While, ast.For, ast.Return, ast.AugAssign, ast.Yield, ast.YieldFrom}
_NOTED |= {ast.Global, ast.Nonlocal, ast.Import, ast.ImportFrom, ast.AnnAssign, ast.Try, ast.comprehension}


def _note(node: Any, usage: Usage) -> None:
    kind = type(node)  # `match` would be several times slower
    if kind is ast.Assign or kind is ast.AnnAssign:
        for target, value in assignments(node) if kind is ast.Assign else ((node.target, node.value),):
            if type(value) is ast.Call or type(value) is ast.Name:
                usage.assigned.setdefault(dotted(target), []).append(value)
            elif type(value) in (ast.BinOp, ast.IfExp) and type(target) is ast.Name and _holds(value, target.id):
                usage.counters.add((target.id,))
    elif kind in (ast.If, ast.IfExp, ast.While):
        usage.tests.append(node.test)
        usage.loops |= kind is ast.While
    elif kind is ast.Return and node.value:
        usage.returns.append(node.value)
    elif kind is ast.comprehension and type(node.target) is ast.Name:
        usage.temporaries.add(node.target.id)
    elif kind is ast.Try:
        usage.undoes |= bool(node.finalbody)
    elif kind is ast.For:
        usage.loops = True
    elif kind is ast.AugAssign and type(node.target) in (ast.Name, ast.Attribute):
        usage.counters.add(dotted(node.target))
        usage.undoes |= type(node.op) is ast.Sub and type(node.target) is ast.Name
    elif kind in (ast.Yield, ast.YieldFrom):
        usage.yields = True
    elif kind in (ast.Global, ast.Nonlocal):
        usage.declared.update(node.names)
    elif kind in (ast.Import, ast.ImportFrom):
        usage.imports.append(node)


def _holds(value: ast.expr, name: str) -> bool:
    return any(type(part) is ast.Name and part.id == name for part in walk([value]))
