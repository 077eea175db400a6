"""Whether an attribute holds what it held when a function was last run, so that the run's summary still serves."""

from __future__ import annotations

from types import NoneType

from ddplint.analysis.interpreter.choices import is_agreed
from ddplint.analysis.interpreter.state import Slot
from ddplint.analysis.unknowns import Symbol
from ddplint.analysis.values import Choice, Local, Value


def is_same(slot: Slot, one: Value | None, other: Value | None) -> bool:
    return one == other


def is_alike(slot: Slot, one: Value | None, other: Value | None) -> bool:
    """Whether two values of an attribute differ only in which unknown, or which of this rank's data, they are."""
    if one is other or (type(slot[0]) is Symbol and {type(one), type(other)} == {Symbol, NoneType}):
        return True
    return _sort_of(one) == _sort_of(other)


def _sort_of(value: Value | None) -> object:
    if type(value) is Symbol and not value.stored_to:
        return is_agreed(value), value.made_by
    if type(value) is Local and not (value.graph or value.result):
        return value.origin, value.decides, value.ragged, value.batch
    if type(value) is Choice and not any(condition.varies for condition, _ in value.options):
        return frozenset(_sort_of(option) for _, option in value.options)
    return value
