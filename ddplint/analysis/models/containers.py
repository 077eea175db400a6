"""Python's containers: their methods, their slices, and what changes them in place."""

from __future__ import annotations

from collections.abc import Callable

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.guards import FALSE
from ddplint.analysis.domain.joins import (
    cause_of,
    choice,
    computed,
    each,
    either,
    is_agreed,
    leaves,
    on_rank,
    splits_ranks,
    where,
)
from ddplint.analysis.domain.topology import RANKS
from ddplint.analysis.domain.values import (
    COUNT,
    KEYS,
    KIND,
    MISSING,
    NONE,
    SOURCE,
    ZERO,
    Const,
    Container,
    Named,
    Operand,
    Unknown,
    Value,
)
from ddplint.analysis.domain.variance import Cause, Variance
from ddplint.analysis.models import data
from ddplint.analysis.models.context import Call, Surroundings
from ddplint.analysis.models.operators import arithmetic, compare
from ddplint.program.library import ADDS_ALL, ADDS_ONE
from ddplint.program.places import EACH, Key, Path, is_item

ITERATOR = Container("iterator")
COUNTER = Named("<counter>")
LOOKUPS = ("get", "pop", "setdefault")
VIEWS = ("keys", "values", "items")
REMOVES = ("pop", "clear")
CHANGES = (*ADDS_ONE, *ADDS_ALL, *REMOVES)


def present(value: Value, default: Callable[[], Value]) -> Value:
    """The value, with a default wherever it is missing."""
    return each(value, lambda leaf: default() if leaf == MISSING else leaf) if MISSING in leaves(value) else value


def key_of(operand: Operand) -> Key:
    value = operand.get(KIND)
    return (value.value,) if type(value) is Const else EACH


def is_a(operand: Operand, *kinds: str) -> bool:
    return any(type(leaf) is Container and leaf.kind in kinds for leaf in leaves(operand.get(KIND)))


def method(call: Call, of: Operand, path: Path) -> Value | None:
    given = call.arguments.positional
    if call.name in LOOKUPS and given:
        key = key_of(given[0])
        found = of.get(key, *path)
        default = given[1].get if len(given) > 1 else lambda *keys: data.project(NONE, keys)
        absent = where(of.get(key, KIND), lambda leaf: leaf == MISSING) if key != EACH else FALSE
        if len(given) == 1 and call.name == "get" and key != EACH and (cause := _optional(of, str(key[0]))):
            absent = call.guards.atom((of.get(), key), cause=cause)
        return found if absent is FALSE else choice(((absent, default(*path)), (~absent, found)))
    if call.name not in VIEWS or given:
        return None
    if not path or not is_item(path[0]):
        return of.get(*path) if path else ITERATOR
    if call.name != "items":
        return of.get(KEYS if call.name == "keys" else EACH, *path[1:])
    return pair(path[1:], lambda index: of.get(EACH if index else KEYS, *path[2:]))


def _optional(of: Operand, key: str) -> Cause | None:
    whole = of.get()
    cause = whole.variance.contents if type(whole) is Unknown and whole.kind == "batch" else None
    return cause and cause.assuming(Assumption(Assumed.OPTIONAL, key))


def pair(path: Path, part: Callable[[int], Value], length: int = 2) -> Value:
    """A tuple that a builtin makes."""
    if not path or not is_item(path[0]):
        return Const(length) if path == (COUNT,) else data.project(Container("tuple"), path)
    index = path[0][0] if path[0] != EACH else length - 1
    return part(index % length if type(index) is int else length - 1)


def changed(call: Call, path: Path, before: Callable[[Path], Value]) -> Value:
    """A part of a container after one of its methods has run."""
    given, name, at = call.arguments.positional, call.name, call.at
    if name == "clear":
        return ZERO if path == (COUNT,) else before(path)
    if name == "pop":
        is_gone = given and path and path[0] == key_of(given[0]) != EACH and type(path[0][0]) is str
        return MISSING if is_gone else computed(name, before(path)) if path == (COUNT,) else before(path)
    if path == (COUNT,) and given and _merges(call, before):
        return computed("distinct", before(path), data.contents(given[0]))
    if name in ADDS_ONE and given:
        if path == (COUNT,):
            is_known = name == "setdefault" and key_of(given[0]) != EACH and before((key_of(given[0]), KIND)) != MISSING
            return before(path) if is_known else arithmetic(at, "Add", before(path), Const(1))
        return _with(call, before(path), given[-1].get(*path[1:])) if data.asks_for_items(path) else before(path)
    if path == (COUNT,):
        added = given[0].get(COUNT) if given else Const(len(call.arguments.keywords))
        return arithmetic(at, "Add", before(path), added)
    if not data.asks_for_items(path):
        return before(path)
    if name == "update" and path[0] != EACH:
        named = call.arguments.keywords.get(str(path[0][0]))
        new = named.get(*path[1:]) if named else given[0].get(*path) if given else MISSING
        return present(new, lambda: before(path))
    return _with(call, before(path), given[0].get(EACH, *path[1:])) if given else before(path)


def _with(call: Call, old: Value, new: Value) -> Value:
    return new if old == MISSING else either(call.guards, call.at.identity, (old, new))


def slice_count(at: Surroundings, of: Operand, lower: Value | None, upper: Value | None, step: Value | None) -> Value:
    """How many items a slice or a range has."""
    if step is not None and step != Const(1) and lower is not None and (cause := cause_of(lower)):
        total = upper if upper is not None else of.get(COUNT)
        return strided_count(at, total, step, cause, is_position=splits_ranks(lower) or cause.is_position)
    if upper is not None and is_agreed(upper):
        return upper
    is_from_end = any(type(one) is Const and type(one.value) is int and one.value < 0 for one in (lower, upper))
    if is_from_end or (upper is not None and type(upper) is Const and lower is None and cause_of(of.get(COUNT))):
        return computed("slice", of.get(COUNT) if upper is None or is_from_end else ZERO, lower or ZERO, upper or ZERO)
    length = arithmetic(at, "Sub", upper if upper is not None else of.get(COUNT), lower or ZERO)
    return length if step is None else each(length, lambda leaf: computed("stride", leaf, step))


def strided_count(at: Surroundings, total: Value, step: Value, cause: Cause, is_position: bool) -> Value:
    if is_position and is_even(at, total, step):
        return computed("share", on_rank(total, 0), step)
    share = data.SHARE._replace(axis=cause.axis).assuming(*cause.assumptions) if is_position else cause
    return Unknown(hash((total, step)), "computed", Variance(share))


def is_even(at: Surroundings, total: Value, parts: Value = Const(len(RANKS), True)) -> bool:  # noqa: B008
    """Whether a number of items was brought to a multiple of the number of ranks, or is checked to be one.

    One that a limit has hidden may have been.
    """
    if any(type(leaf) is Unknown and (leaf.is_rounded or leaf.kind == "unseen") for leaf in leaves(total)):
        return True
    if type(total) is Const and total.is_sample:
        return True
    return at.is_ruled_out(compare(at, "NotEq", arithmetic(at, "Mod", total, parts), ZERO))


def in_hash_order(items: Value) -> Value:
    """Small numbers hash alike in all processes."""
    is_number = any(isinstance(getattr(leaf, "value", None), int | float) for leaf in leaves(items))
    return NONE if is_number or (type(items) is Unknown and items.kind == "computed") else Const(True)


def _merges(call: Call, before: Callable[[Path], Value]) -> bool:
    """Whether equal items count once, as in a set or a `Counter`."""
    is_counted = call.name == "update" and before((SOURCE,)) == COUNTER
    return is_counted or (call.name in ("add", "update") and Container("set") in leaves(before((KIND,))))
