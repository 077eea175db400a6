"""Values that depend on a condition: making, narrowing and testing them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any

from ddplint.analysis.conditions import FALSE, RANKS, TRUE, Condition, any_of, on_ranks
from ddplint.analysis.interpreter.state import Frame
from ddplint.analysis.unknowns import DEALT, Kind, Symbol
from ddplint.analysis.values import AxisRank, Choice, Const, Items, Local, Many, Missing, Model, Table, Truth, Value

SOME_RANK = "some rank"  # the axis of a test of the rank against something unknown
_MAX_OPTIONS = 10
_MAX_TESTS = 10
Options = Iterable[tuple[Condition, Value]]


def per_rank(values: Iterable[Any]) -> Choice:
    merged: dict[Any, Condition] = {}
    for rank, value in zip(RANKS, values, strict=True):
        merged[value] = merged.get(value, FALSE) | on_ranks(rank)
    return Choice(tuple((condition, Const(value)) for value, condition in merged.items()))


def options(value: Value) -> tuple[tuple[Condition, Value], ...]:
    if type(value) is Choice:
        return value.options
    if type(value) is Truth:
        return ((value.condition, Const(True)), (~value.condition, Const(False)))
    return ((TRUE, value),)


def from_condition(condition: Condition) -> Value:
    return Const(condition is TRUE) if condition in (TRUE, FALSE) else Truth(condition)


def choose(frame: Frame, alternatives: Options) -> Value:
    merged: dict[Value, Condition] = {}
    for outer, alternative in alternatives:
        for inner, value in options(alternative):
            condition = outer if inner is TRUE else outer & inner
            if condition is not FALSE and (earlier := merged.setdefault(value, condition)) is not condition:
                merged[value] = earlier | condition
    values = list(merged)
    kinds = set(map(type, values))
    if len(values) < 2:
        return values[0] if values else frame.unknown(None)
    if (
        kinds == {Const}
        and len(values) == 2
        and all(type(value.value) is bool for value in values if isinstance(value, Const))
    ):
        result: Value = Truth(merged[Const(True)])
    elif kinds == {Local}:
        return max((v for v in values if isinstance(v, Local)), key=lambda v: (bool(v.graph), v.ragged, not v.result))
    elif kinds == {Symbol}:
        return next((value for value in values if is_agreed(value)), None) or frame.unknown(tuple(values))
    else:
        result = Choice(tuple((condition, value) for value, condition in merged.items()))
    if len(values) > _MAX_OPTIONS or any(condition.has_more_tests_than(_MAX_TESTS) for condition in merged.values()):
        return _shortened(frame, merged)
    return result


def _shortened(frame: Frame, merged: dict[Value, Condition]) -> Value:
    """Gives up on the tests. What each rank can hold is kept if that alone tells the ranks apart."""
    held = [[value for value, condition in merged.items() if condition.on_rank(rank) is not FALSE] for rank in RANKS]
    if all(held) and any(values != held[0] for values in held):
        parts = [values[0] if len(values) == 1 else frame.unknown(tuple(values)) for values in held]
        return choose(frame, zip(map(on_ranks, RANKS), parts, strict=True))
    return next((value for value in merged if type(value) is Model), None) or frame.unknown(tuple(merged))


def overwrite(frame: Frame, where: Condition, new: Value, old: Value) -> Value:
    if where is TRUE or (type(new) is type(old) and type(new) in (Symbol, Local)):
        return new
    if type(new) is Truth and not where.varies and varies(old) and _is_agreed_test(new):
        return new
    if frame.loops:  # as in `if rank in ranks: group = ...`, where every rank gets its turn
        levels = frame.unknowns.of_kind(where, Kind.AXIS)
        where = where.forgetting(level for level in levels if frame.unknowns.tests[level].about in (SOME_RANK, DEALT))
    return choose(frame, ((where, new), (~where, old)))


def _is_agreed_test(value: Truth) -> bool:
    return not value.condition.varies and Kind.AGREED.decides(value.condition)


def narrow(frame: Frame, value: Value) -> Value:
    """The value here. Where unknown tests leave a doubt, it takes the reading that raises no false alarm."""
    if type(value) is not Choice:
        return value
    possible = [(condition, option) for condition, option in value.options if condition.meets(frame.active)]
    if len(possible) == 1:
        return possible[0][1]
    if len(possible) == 2 and (size := _world_size_or_one(possible)):
        return size
    constants = any(type(option) in (Const, Missing) for _, option in possible)
    models = []
    for condition, option in possible:
        if is_agreed(option) and not (constants and condition.varies):
            return option
        if type(option) is Model and len(condition.ranks) == len(frame.active.ranks):
            models.append(option)
    if models:
        return next((model for model in models if model.wrapper is None), models[0])
    return value if len(possible) in (0, len(value.options)) else choose(frame, possible)


def _world_size_or_one(possible: list[tuple[Condition, Value]]) -> Value | None:
    """The job is distributed, whatever the code falls back on without a launcher."""
    others = [option for condition, option in possible if condition.varies or option != Const(1)]
    return others[0] if len(others) == 1 and type(others[0]) is Const and others[0].sample else None


def each(frame: Frame, value: Value, compute: Callable[[Value], Value]) -> Value:
    return choose(frame, [(condition, compute(option)) for condition, option in options(value)])


def truth(frame: Frame, value: Value) -> Condition:
    match value:
        case Truth():
            return value.condition
        case Const():
            return TRUE if value.value else FALSE
        case Symbol():
            if value.kind is Kind.SETTING and frame.unit.catalog.attribute_stand_ins.get(value.name) == "true":
                return TRUE
            return symbol_test(frame, value, value)
        case Choice():
            return any_of(condition & truth(frame, option) for condition, option in value.options)
        case Local():
            differs = value.decides or value.ragged or value.whole or value.emptiness
            return frame.unknowns.test(value.emptiness or value, Kind.LOCAL if differs else Kind.COMPUTED, value.origin)
        case AxisRank():
            return ~frame.unknowns.test((value, 0), Kind.AXIS, value.group)
        case Items(mutable=False):
            return TRUE if value.items else FALSE
        case Many() if value.uneven and value.uneven != DEALT:
            return frame.unknowns.test(value, Kind.LOCAL, value.uneven)
        case Items() | Table() | Many():
            return frame.unknowns.test(value, Kind.COMPUTED)
        case Missing():
            return FALSE
    return TRUE


def symbol_test(frame: Frame, symbol: Symbol, key: Hashable) -> Condition:
    backend = symbol.name and frame.unknowns.names_backend(symbol.name)
    return frame.unknowns.test(key, Kind.BACKEND if backend else symbol.kind)


def is_agreed(value: Value) -> bool:
    return type(value) is Symbol and value.kind is Kind.AGREED


def is_rank_number(value: Value) -> bool:
    return type(value) is Choice and any(
        condition.splits_ranks and type(option) is Const and type(option.value) is int and option.value > 0
        for condition, option in value.options
    )


def varies(value: Value) -> bool:
    """Whether a test of it can part the ranks, local data aside."""
    if type(value) is Choice:
        return any(condition.varies for condition, _ in value.options)
    return value.condition.varies if type(value) is Truth else type(value) is AxisRank


def local_part(values: Iterable[Value]) -> Local | None:
    """The local data among some values, preferring what a wrapped forward gave."""
    found = None
    for value in values:
        if type(value) is Symbol or type(value) is Const:
            continue
        inner: Local | None = None
        if type(value) is Local:
            inner = None if value.emptiness else value
        elif type(value) is Choice:
            inner = local_part(option for _, option in value.options)
        elif type(value) is Items:
            inner = local_part(value.items)
        elif type(value) is Table:
            inner = local_part(value.values)
        elif (
            type(value) is Many
            and type(value.element) is Local
            and not (value.element.whole or value.element.emptiness)
        ):
            inner = replace(value.element, ragged=bool(value.uneven))
        if inner and (found is None or (inner.graph and not found.graph)):
            found = inner
    return found


def derived(frame: Frame, key: Hashable, source: Local, **flags: Any) -> Local:
    """Data computed from `source`. The same key gives the same object, so that two tests of it agree."""
    known: Local | None = frame.unit.known.get(key := (key, source))
    if known is None:
        known = frame.unit.known[key] = Local(source.origin, graph=source.graph, **flags)
    return known


def computed(frame: Frame, key: Hashable, operands: tuple[Value, ...], **flags: Any) -> Value:
    """The result of an operation that is not modelled: local if an operand is, and otherwise uniform."""
    if source := local_part(operands):
        return derived(frame, key, source, **flags)
    return frame.unknown(key, Kind.AGREED if any(map(is_agreed, operands)) else Kind.COMPUTED)
