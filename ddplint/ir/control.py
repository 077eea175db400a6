"""Lowers the statements that steer control into regions and exits, and merges the variables behind them."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence

from ddplint.ir.builder import Builder, Variables, span
from ddplint.ir.expressions import assign, bind, lower
from ddplint.ir.nodes import NOTHING, ExitKind, Id, RegionKind
from ddplint.source.text import Span

Block = Callable[[Builder, Sequence[ast.stmt]], None]
_SUPPRESS = "suppress"


def branch(scope: Builder, test: Id, place: Span, chosen: Callable[[], None], other: Callable[[], None] | None) -> None:
    before = scope.variables.copy()
    first = _arm(scope, "if", test, True, place, chosen)
    scope.variables, scope.is_live = before, True
    _join(scope, test, first, _arm(scope, "if", test, False, place, other) if other else before)


def _arm(
    scope: Builder, kind: RegionKind, test: Id, outcome: bool, place: Span, run: Callable[[], None]
) -> Variables | None:
    """The variables at the arm's end, if control gets there."""
    start = len(scope.nodes)
    run()
    scope.region(kind, start, test, outcome, place)
    return scope.variables if scope.is_live else None


def _join(scope: Builder, test: Id, chosen: Variables | None, other: Variables | None) -> None:
    scope.is_live = chosen is not None or other is not None
    if chosen is not None:
        scope.variables = chosen if other is None else scope.merge(test, chosen, other)
    elif other is not None:
        scope.variables = other


def leave(scope: Builder, kind: ExitKind, value: Id, place: Span) -> None:
    is_jump = kind in ("break", "continue") and bool(scope.loops)
    taken = scope.add(("exit", kind, value, scope.loops[-1][0] if is_jump else NOTHING, place))
    if is_jump:
        scope.loops[-1][1].append((taken, scope.variables.copy()))
    scope.is_live = False


def loop(scope: Builder, node: ast.For | ast.AsyncFor | ast.While, block: Block) -> None:
    header = node.test if isinstance(node, ast.While) else node.iter
    subject = NOTHING if isinstance(node, ast.While) else lower(scope, header)
    more = scope.add(("unbound",))
    before = scope.variables.copy()
    carried = {name: scope.add(("unbound",)) for name in sorted(set(_assigned(node.body)) - scope.outer_names)}
    scope.variables.update(carried)
    if isinstance(node, ast.While):
        subject = lower(scope, header)
    start = len(scope.nodes)
    if not isinstance(node, ast.While):
        assign(scope, node.target, scope.add(("each", subject, span(header))))
    scope.loops.append((more, []))
    block(scope, node.body)
    jumps = scope.loops.pop()[1]
    breaks = [(taken, state) for taken, state in jumps if scope.nodes[taken][1:2] == ("break",)]
    _rejoin(scope, [jump for jump in jumps if jump not in breaks])
    for name, phi in carried.items():
        first = before[name] if name in before else scope.unbound()
        scope.nodes[phi] = ("carried", first, scope.variables.get(name, phi) if scope.is_live else phi, more)
    scope.region("loop", start, more, True, span(header))
    scope.nodes[more] = ("more", subject, isinstance(node, ast.While), more, len(scope.nodes), span(header))
    is_endless = isinstance(node, ast.While) and type(header) is ast.Constant and bool(header.value)
    last = scope.variables if scope.is_live else {**scope.variables, **carried}
    scope.variables = scope.merge(more, last, {**last, **{name: before[name] for name in carried if name in before}})
    scope.is_live = not is_endless
    start = len(scope.nodes)
    block(scope, node.orelse)
    for taken, _ in breaks if node.orelse else ():
        scope.region("if", start, taken, False, span(node.orelse[0]))
    _rejoin(scope, breaks)


def _rejoin(scope: Builder, jumps: list[tuple[Id, Variables]]) -> None:
    for taken, state in reversed(jumps):
        _join(scope, taken, state, scope.variables if scope.is_live else None)


def _assigned(statements: Sequence[ast.AST]) -> Iterator[str]:
    for node in statements:
        if type(node) is ast.Name:
            yield node.id
        elif type(node) is ast.Assign:
            yield from _assigned(node.targets)
        elif type(node) is ast.AugAssign or type(node) is ast.AnnAssign:
            yield from _assigned([node.target])
        elif type(node) is ast.Tuple or type(node) is ast.List:
            yield from _assigned(node.elts)
        elif type(node) not in (ast.Expr, ast.FunctionDef, ast.ClassDef, ast.Attribute, ast.Subscript):
            for part in ("body", "orelse", "handlers", "finalbody", "cases"):
                yield from _assigned(getattr(node, part, ()))


def attempt(scope: Builder, node: ast.Try, block: Block) -> None:
    start, before = len(scope.nodes), scope.variables.copy()
    block(scope, node.body)
    end = len(scope.nodes)
    block(scope, node.orelse)
    stop = len(scope.nodes)
    for handler in node.handlers:
        passed = scope.variables if scope.is_live else None
        scope.variables, scope.is_live = {**scope.variables, **before}, True
        kinds = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type] if handler.type else []
        caught = scope.add(("caught", tuple([lower(scope, kind) for kind in kinds]), start, end, span(handler)))
        scope.regions.append(("try", start, stop, caught, False, span(handler)))
        if handler.name:
            scope.variables[handler.name] = scope.add(("operation", "other", (), span(handler)))
        first = len(scope.nodes)
        block(scope, handler.body)
        scope.region("handler", first, caught, True, span(handler))
        _join(scope, caught, scope.variables if scope.is_live else None, passed)
    goes_on, scope.is_live, first = scope.is_live, True, len(scope.nodes)
    block(scope, node.finalbody)
    scope.region("finally", first, start, True, span(node))
    scope.is_live &= goes_on


def managed(scope: Builder, node: ast.With | ast.AsyncWith, block: Block) -> None:
    entered = []
    for item in node.items:
        manager = lower(scope, item.context_expr)
        entered.append((scope.add(("enter", manager, span(item.context_expr))), item.context_expr))
        if item.optional_vars:
            assign(scope, item.optional_vars, entered[-1][0])
    block(scope, node.body)
    for enter, written in reversed(entered):
        end = len(scope.nodes)
        scope.region("with", enter + 1, enter, True, span(written))
        scope.add(("leave", enter, span(written)))
        scope.region("finally", end, enter, True, span(written))
        if type(written) is ast.Call and ast.unparse(written.func).rpartition(".")[2] == _SUPPRESS:
            kinds = tuple([lower(scope, kind) for kind in written.args])
            caught = scope.add(("caught", kinds, enter + 1, end, span(written)))
            scope.regions.append(("try", enter + 1, end, caught, False, span(written)))
            scope.is_live = True


def cases(scope: Builder, subject: Id, remaining: Sequence[ast.match_case], block: Block) -> None:
    if not remaining:
        return
    case = remaining[0]
    test = _matches(scope, case.pattern, subject)
    if case.guard:
        test = scope.add(("phi", test, lower(scope, case.guard), test))
    place = span(case.guard or case.pattern)
    branch(scope, test, place, lambda: block(scope, case.body), lambda: cases(scope, subject, remaining[1:], block))


def _matches(scope: Builder, pattern: ast.pattern, subject: Id) -> Id:
    match pattern:
        case ast.MatchValue(value=value):
            return scope.add(("operation", "Eq", (subject, lower(scope, value)), span(pattern)))
        case ast.MatchSingleton(value=constant):
            return scope.add(("operation", "Is", (subject, scope.constant(constant)), span(pattern)))
        case ast.MatchAs(pattern=inner, name=name):
            if name:
                bind(scope, name, subject, pattern)
            return _matches(scope, inner, subject) if inner else scope.constant(True)
        case ast.MatchOr(patterns=[first, *others]):
            test = _matches(scope, first, subject)
            for other in others:
                test = scope.add(("phi", test, test, _matches(scope, other, subject)))
            return test
    unknown = scope.add(("operation", "other", (), span(pattern)))
    for part in ast.walk(pattern):
        if isinstance(part, ast.MatchAs | ast.MatchStar) and part.name:
            bind(scope, part.name, unknown, part)
    return unknown
