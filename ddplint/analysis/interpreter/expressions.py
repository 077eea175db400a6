"""Evaluates expressions."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from ddplint.analysis.conditions import FALSE, TRUE, Condition
from ddplint.analysis.interpreter import attributes, calls, containers, contexts, misuse, variables
from ddplint.analysis.interpreter.choices import choose, computed, from_condition, narrow, truth
from ddplint.analysis.interpreter.operators import arithmetic, compare, unary
from ddplint.analysis.interpreter.state import MODE, AtYield, Frame
from ddplint.analysis.trace import Act, Link
from ddplint.analysis.unknowns import Kind, Symbol
from ddplint.analysis.values import NONE, Callee, Const, Value
from ddplint.project.syntax import FunctionNode, dotted


def evaluate(frame: Frame, node: ast.expr) -> Value:
    if type(node) is ast.Name:  # these four are nine in ten of all nodes
        return variables.load(frame, node)
    if type(node) is ast.Attribute:
        return attributes.get(frame, attributes.owner_of(frame, node), node.attr, node)
    if type(node) is ast.Constant:
        return Const(node.value)
    if type(node) is ast.Call:
        return calls.call(frame, node)
    return _HANDLERS.get(type(node), _other)(frame, node)


def test(frame: Frame, node: ast.expr) -> Condition:
    """The condition under which an expression is true."""
    if type(node) is ast.UnaryOp and type(node.op) is ast.Not:
        return ~test(frame, node.operand)
    if type(node) is not ast.BoolOp:
        condition = truth(frame, evaluate(frame, node))
        if condition.splits_ranks or Kind.AXIS.decides(condition):
            frame.count("rank tests", node)
        return condition
    conjunction = type(node.op) is ast.And
    undecided, before, exits, splits = TRUE, frame.active, len(frame.exits), []
    for operand in node.values:
        if frame.active is FALSE:
            break
        holds = test(frame, operand)
        holds = holds if conjunction else ~holds
        undecided &= holds
        splits.append(frame.enter(holds, operand, "guard"))
    for split in splits:
        frame.leave(split)
    frame.rejoin(before, exits)
    return undecided if conjunction else ~undecided


def _boolean(frame: Frame, node: ast.BoolOp, start: int = 0) -> Value:
    first = evaluate(frame, node.values[start])
    if start == len(node.values) - 1:
        return first
    holds = truth(frame, first)
    goes_on = holds if type(node.op) is ast.And else ~holds
    if not goes_on.meets(frame.active):
        return first
    with frame.under(goes_on, node.values[start]):
        rest = _boolean(frame, node, start + 1)
    if type(node.op) is ast.And or (type(first) is type(rest) is Symbol and first.kind is rest.kind is Kind.SETTING):
        # As a constant, the first operand keeps `a and b` tied to the tests of `a` and `b`.
        first = Const(type(node.op) is ast.Or)
    return choose(frame, ((~goes_on, first), (goes_on, rest)))


def _conditional(frame: Frame, node: ast.IfExp) -> Value:
    holds = test(frame, node.test)
    arms = []
    for condition, arm in ((holds, node.body), (~holds, node.orelse)):
        if condition.meets(frame.active):
            with frame.under(condition, node.test):
                arms.append((condition, evaluate(frame, arm)))
    return narrow(frame, choose(frame, arms))


def _comparison(frame: Frame, node: ast.Compare) -> Value:
    if len(node.ops) == 1:
        return compare(frame, type(node.ops[0]), evaluate(frame, node.left), evaluate(frame, node.comparators[0]))
    sides = [evaluate(frame, side) for side in (node.left, *node.comparators)]
    results = [compare(frame, type(op), sides[i], sides[i + 1]) for i, op in enumerate(node.ops)]
    holds = TRUE
    for result in results:
        holds &= truth(frame, result)
    return from_condition(holds)


def _binary(frame: Frame, node: ast.BinOp) -> Value:
    left, right = evaluate(frame, node.left), evaluate(frame, node.right)
    if type(node.op) is not ast.Mod:
        left, right = misuse.used(frame, left, node.left, "compute"), misuse.used(frame, right, node.right, "compute")
    elif type(node.left) is ast.Call and dotted(node.left.func) == ("len",):
        frame.factors.add(right)  # it takes care of the remainder
    return arithmetic(frame, type(node.op), left, right)


def _named(frame: Frame, node: ast.NamedExpr) -> Value:
    value = evaluate(frame, node.value)
    variables.assign(frame, node.target, value)
    return value


def _yield(frame: Frame, node: ast.Yield | ast.YieldFrom) -> Value:
    value = evaluate(frame, node.value) if node.value else NONE
    if type(node) is ast.YieldFrom:
        value = containers.iterate(frame, value, node.value).element
    modes = {slot: mode for slot, mode in frame.writes.items() if slot[1] == MODE}
    frame.at_yield = AtYield(modes, frame.mutes)
    frame.yields.append((frame.active, value))
    frame.emit(Act.YIELD, "", Link(frame.site(node), ""))
    return frame.unknown(node)


def closure(frame: Frame, node: FunctionNode | ast.Lambda) -> Callee:
    name = f"{frame.function.qualname}.{getattr(node, 'name', '<lambda>')}".lstrip(".")
    return Callee(frame.function.nested(node, name), closure=frame)


def _text(frame: Frame, node: ast.JoinedStr) -> Value:
    for part in node.values:
        if type(part) is ast.FormattedValue:
            contexts.special_method(frame, evaluate(frame, part.value), "__str__", part.value)
    return frame.unknown(node)


def _other(frame: Frame, node: ast.expr) -> Value:
    parts = tuple(evaluate(frame, child) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))
    return computed(frame, node, parts)


_HANDLERS: dict[type, Callable[[Frame, Any], Value]] = {
    ast.Subscript: lambda frame, node: containers.subscript(frame, node),
    ast.Dict: lambda frame, node: containers.table(frame, node),
    ast.UnaryOp: lambda frame, node: unary(frame, type(node.op), evaluate(frame, node.operand)),
    ast.Await: lambda frame, node: evaluate(frame, node.value),
    ast.JoinedStr: _text,
    ast.BoolOp: _boolean,
    ast.IfExp: _conditional,
    ast.Compare: _comparison,
    ast.BinOp: _binary,
    ast.NamedExpr: _named,
    ast.Yield: _yield,
    ast.YieldFrom: _yield,
    ast.Lambda: closure,
    **dict.fromkeys((ast.Tuple, ast.List, ast.Set), lambda frame, node: containers.items(frame, node)),
    **dict.fromkeys(
        (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
        lambda frame, node: containers.comprehension(frame, node),
    ),
}
