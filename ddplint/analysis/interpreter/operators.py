"""Comparisons and arithmetic on abstract values."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Any

from ddplint.analysis.conditions import FALSE, RANKS, TRUE, Condition, any_of
from ddplint.analysis.interpreter.choices import (
    SOME_RANK,
    choose,
    computed,
    derived,
    from_condition,
    is_agreed,
    is_rank_number,
    local_part,
    options,
    truth,
    varies,
)
from ddplint.analysis.interpreter.state import Frame
from ddplint.analysis.unknowns import DEALT, Kind, Symbol
from ddplint.analysis.values import NONE, AxisRank, Choice, Const, Items, Local, Many, Missing, Table, Truth, Value
from ddplint.project import External

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
}
_NUMERIC = {ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE}
_NEGATED = {ast.NotEq, ast.IsNot, ast.NotIn, ast.LtE, ast.GtE}
_LOGIC = (ast.BitAnd, ast.BitOr, ast.BitXor)
_DIVISIONS = (ast.Div, ast.FloorDiv, ast.Mod)
_SEVERAL = (Choice, Truth)
_LARGEST = 10**15


def compare(frame: Frame, op: type, left: Value, right: Value) -> Value:
    """Every comparison becomes `==`, `<` or `in`, perhaps negated, so that opposite spellings share one test."""
    if op in _NUMERIC and (data := _compared_data(left, right)):
        named = any(
            type(side) is Symbol and side.name.isupper() for side in (left, right)
        )  # may be a kind, not a number
        decides = data.decides or not (named and op in (ast.Eq, ast.NotEq))
        return derived(frame, (op, left, right), data, decides=decides, mask=True, ragged=data.ragged)
    if op in (ast.Gt, ast.LtE):
        left, right = right, left
    test = _contains if op in (ast.In, ast.NotIn) else _less if op in (ast.Lt, ast.LtE, ast.Gt, ast.GtE) else _equal
    if type(left) not in _SEVERAL and type(right) not in _SEVERAL:
        holds = test(frame, left, right)
        return from_condition(~holds if op in _NEGATED else holds)
    other = right if is_rank_number(left) else left if is_rank_number(right) else None
    if test is not _less and other and _is_no_sample(other):
        in_turn = type(other) is Symbol and other.kind is Kind.COMPUTED and frame.loops  # as in `i % n == rank`
        holds = frame.unknowns.test((test, frozenset((left, right))), Kind.AXIS, DEALT if in_turn else SOME_RANK)
    elif right == NONE and type(left) is Choice and _may_only_hide_none(left):
        holds = frame.unknowns.test((left, right), Kind.COMPUTED)
    elif type(other) is Symbol:
        holds = frame.unknowns.test((test, left, right), Kind.COMPUTED)
    else:
        if is_rank_number(left) or is_rank_number(right):
            left, right = _exact(frame, left), _exact(frame, right)
        holds = any_of(a & b & test(frame, x, y) for a, x in options(left) for b, y in options(right) if a.meets(b))
    return from_condition(~holds if op in _NEGATED else holds)


def _may_only_hide_none(value: Choice) -> bool:
    """Ranks that hold different unknown objects are taken to agree on whether they have one."""
    kinds = {type(option) for _, option in value.options}
    return Symbol in kinds and kinds.isdisjoint((Const, Missing, Local)) and any(c.varies for c, _ in value.options)


def _is_no_sample(value: Value) -> bool:
    """Whether it names ranks that the samples cannot stand for: unknown ones, or a higher one."""
    higher = type(value) is Const and type(value.value) is int and value.value > RANKS[-1] and not value.sample
    if type(value) is Choice and not is_rank_number(value):
        return any(_is_no_sample(option) for _, option in value.options)
    return higher or value == Items((), mutable=True) or isinstance(value, Symbol | Many | Table | External)


def _compared_data(left: Value, right: Value) -> Local | None:
    if type(left) not in (Local, Choice) and type(right) not in (Local, Choice):
        return None
    if any(type(side) is Const and not isinstance(side.value, int | float) for side in (left, right)):
        return None
    return local_part(side for side in (left, right) if type(side) in (Local, Choice))


def _exact(frame: Frame, value: Value) -> Value:
    """Beside a rank, the sample world size is the real one."""
    if type(value) is Items:
        return Items(tuple(_exact(frame, item) for item in value.items))
    return Const(value.value) if type(value) is Const else value


def _equal(frame: Frame, left: Value, right: Value) -> Condition:
    if type(left) is Const:
        left, right = right, left
    if type(right) is not Const:
        return TRUE if left == right and type(left) is not Symbol else _unknown_test(frame, "==", left, right)
    match left:
        case Symbol() if type(right.value) is bool:
            return truth(frame, left) if right.value else ~truth(frame, left)
        case Symbol():
            if left.kind is Kind.SETTING and frame.unknowns.names_backend(f"{left.name} {right.value}"):
                test = frame.unknowns.test((left, right), Kind.BACKEND)
                return test if right.value else ~test
            kind = Kind.COUNT if left.kind is Kind.COMPUTED and type(right.value) is int else left.kind
            return frame.unknowns.test((left, right), kind, equates=left)
        case Const():
            if left.sample != right.sample and _is_large(left, right):
                return frame.unknowns.test(frozenset((left, right)), Kind.SETTING)
            return TRUE if left.value == right.value else FALSE
        case AxisRank() if right.value not in (None, -1):
            return frame.unknowns.test((left, right.value), Kind.AXIS, left.group)
        case Local() if (left.emptiness and right.value == 0) or (left.whole and right == NONE):
            return ~truth(frame, left)
        case Local() | External() | Items() if right != NONE or type(left) is not Items:
            return frame.unknowns.test((left, right), Kind.COMPUTED)
    return FALSE


def _is_large(left: Const, right: Const) -> bool:
    """A world has more than one rank; whether it has two or eight is unknown."""
    plain = right if left.sample else left
    return plain.value not in (None, -1, 0, 1, "", "0", "1")


def _less(frame: Frame, left: Value, right: Value) -> Condition:
    below = right.value if type(right) is Const and isinstance(right.value, int | float) else None
    above = left.value if type(left) is Const and isinstance(left.value, int | float) else None
    if type(left) is Const and type(right) is Const and below is not None and above is not None:
        if left.sample != right.sample and (below > 2 if left.sample else above > 1):
            return frame.unknowns.test(("<", left, right), Kind.SETTING)
        return TRUE if above < below else FALSE
    counted, bound = (left, below) if below is not None else (right, above + 1 if above is not None else None)
    if bound is not None and (type(counted) is AxisRank or (type(counted) is Local and counted.emptiness)):
        if bound <= 0:
            return FALSE if counted is left else TRUE
        if bound == 1:
            return ~truth(frame, counted) if counted is left else truth(frame, counted)
    return _unknown_test(frame, "<", left, right)


def _contains(frame: Frame, item: Value, container: Value) -> Condition:
    if type(container) is Items and container.items and len(container.items) <= 8:
        return any_of(truth(frame, compare(frame, ast.Eq, item, other)) for other in container.items)
    if type(item) is Const and type(container) is Const and type(item.value) is type(container.value) is str:
        return TRUE if item.value in container.value else FALSE
    return _unknown_test(frame, "in", item, container)


def _unknown_test(frame: Frame, sign: str, left: Value, right: Value) -> Condition:
    key = (sign, frozenset((left, right))) if sign == "==" else (sign, left, right)
    for side in (left, right):
        if type(side) is AxisRank:
            return frame.unknowns.test(key, Kind.AXIS, side.group)
    names = [side.name for side in (left, right) if isinstance(side, Symbol | External)]
    names += [str(side.value) for side in (left, right) if type(side) is Const]
    if sign != "<" and frame.unknowns.names_backend(" ".join(names)):
        return frame.unknowns.test(key, Kind.BACKEND)
    members = [
        side for side in (left, right) if isinstance(side, Symbol | External) and side.name.rpartition(".")[2].isupper()
    ]
    subject = right if members and members[0] is left else left
    if sign == "==" and len(members) == 1 and type(subject) is Symbol:  # an enumeration's member
        return frame.unknowns.test(key, subject.kind, equates=subject)
    kinds = [side.kind for side in (left, right) if type(side) is Symbol]
    for kind in (Kind.LATCH, Kind.AGREED):
        if kind in kinds:
            return frame.unknowns.test(key, kind)
    if sign == "<" and Kind.COMPUTED in kinds:
        return frame.unknowns.test(key, Kind.COUNT)
    return frame.unknowns.test(key, Kind.SETTING if set(kinds) == {Kind.SETTING} else Kind.COMPUTED)


def arithmetic(frame: Frame, op: type, left: Value, right: Value) -> Value:
    if op in (ast.Div, ast.FloorDiv, ast.Mult):
        frame.factors.add(right)
    if data := local_part((left, right)):
        sides = [side for side in (left, right) if type(side) is Local]
        decides = bool(sides) and all(side.decides for side in sides)
        return derived(frame, (op, left, right), data, decides=decides, mask=op in _LOGIC, ragged=data.ragged)
    if op in _LOGIC[:2] and Truth in (type(left), type(right)):
        first, second = truth(frame, left), truth(frame, right)
        return from_condition(first & second if op is ast.BitAnd else first | second)
    if type(left) is Items and type(right) is Items and op is ast.Add:
        return Items(left.items + right.items, left.mutable)
    if is_rank_number(left) or is_rank_number(right):
        left, right = _beside_rank(op, left), _beside_rank(op, right)
    if type(left) is Const and type(right) is Const:
        return _fold(frame, op, left, right)
    if varies(left) or varies(right):
        pairs = [(a & b, x, y) for a, x in options(left) for b, y in options(right)]
        return choose(frame, [(condition, _fold(frame, op, x, y)) for condition, x, y in pairs])
    return computed(frame, (op, left, right), (left, right))


def _beside_rank(op: type, value: Value) -> Value:
    """An unknown number beside a rank is taken as a node's size, or as no offset, which keeps rank 0 first."""
    if type(value) is Symbol and not is_agreed(value):
        return Const(0 if op in (ast.Add, ast.Sub) else 2)
    return Const(value.value) if type(value) is Const else value


def _fold(frame: Frame, op: type, left: Value, right: Value) -> Value:
    if type(left) is Const and type(right) is Const and op in _ARITHMETIC:
        numbers = all(isinstance(side.value, int | float) and abs(side.value) < _LARGEST for side in (left, right))
        whole = op not in _LOGIC or float not in (type(left.value), type(right.value))
        if numbers and whole and (op not in _DIVISIONS or right.value):
            result = _ARITHMETIC[op](left.value, right.value)
            if not (left.sample or right.sample):
                return Const(result)
            if result >= 2 and op is not ast.Mod:
                return Const(result, sample=True)
    return frame.unknown((op, left, right))


def unary(frame: Frame, op: type, value: Value) -> Value:
    if op is ast.Not or (op is ast.Invert and type(value) is Truth):
        return from_condition(~truth(frame, value))
    if op is ast.Invert and type(value) is Local:
        return derived(frame, op, value, decides=True, mask=True)
    return arithmetic(frame, ast.Sub if op is not ast.UAdd else ast.Add, Const(0), value)


def is_absent(value: Value) -> bool:
    return type(value) is Missing or (type(value) is Const and value.value is None)
