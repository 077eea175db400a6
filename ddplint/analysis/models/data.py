"""Values that differ with each rank's data, and what is known of the parts of an unknown value."""

from __future__ import annotations

from collections.abc import Hashable

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.joins import cause_of, computed, each, leaves, options, variance_of
from ddplint.analysis.domain.topology import EVERY
from ddplint.analysis.domain.values import (
    ASPECTS,
    AXIS,
    COUNT,
    KEYS,
    MISSING,
    MODE,
    NONE,
    SHAPE,
    Const,
    Container,
    Leaf,
    Named,
    Operand,
    Part,
    Unknown,
    Value,
)
from ddplint.analysis.domain.variance import UNIFORM, Cause, Variance
from ddplint.limits import MOST_KEYS
from ddplint.program.places import EACH, Key, Path, is_item

OWN_DATA = Cause("this rank's data")
CLOCK = Cause("this rank's clock or memory", EVERY)
SHARE = Cause("a share of the items dealt out by rank", EVERY, (Assumption(Assumed.UNEVEN),))
_PART_LENGTH = OWN_DATA.assuming(Assumption(Assumed.EMPTY_BATCH))
_BATCH_SHAPE = OWN_DATA.assuming(Assumption(Assumed.BATCH_SHAPE))


def own(key: Hashable, cause: Cause = OWN_DATA) -> Unknown:
    return Unknown(hash(key), "computed", Variance(cause))


def batch(key: Hashable) -> Unknown:
    return Unknown(hash(key), "batch", Variance(OWN_DATA, size=_BATCH_SHAPE))


def project(value: Value, path: Path) -> Value:
    """A part of a value whose structure is not in sight."""
    for key in path:
        value = _part(value, key) if type(value) is Unknown else each(value, lambda leaf: _part(leaf, key))  # noqa: B023
    return value


def _part(leaf: Leaf, key: Key) -> Value:
    if key in ASPECTS:
        return NONE
    if type(leaf) is not Unknown:
        if type(leaf) is Named and leaf != MISSING and type(key) is str and key[0] != "<":
            return Named(f"{leaf.name}.{key}")
        if key == COUNT and type(leaf) is Const and (leaf.value is None or type(leaf.value) is str):
            return Const(len(leaf.value or ""))
        return leaf if leaf == MISSING or leaf == NONE else Unknown(hash((leaf, key)))
    identity, variance = hash((leaf.identity, key)), leaf.variance
    name = key if type(key) is str else key[0] if type(key[0]) is str else ""
    if key == AXIS:
        return Const(leaf.name) if leaf.name else Unknown(leaf.identity)
    if key in (COUNT, SHAPE, KEYS, MODE):
        cause = {COUNT: variance.count, SHAPE: variance.size, KEYS: variance.keys, MODE: None}[str(key)]
        kind = "agreed" if leaf.kind == "agreed" and key != MODE else "computed"
        return Unknown(identity, kind, Variance(cause) if cause else UNIFORM, "", leaf.is_rounded)  # type: ignore[arg-type]
    if variance is UNIFORM:
        return Unknown(identity, leaf.kind, UNIFORM, name, forward=leaf.forward)
    is_element = key == EACH or (type(key) is tuple and type(key[0]) is int)
    count = variance.size if is_element else None
    if leaf.kind == "batch" and variance.contents:
        count = _PART_LENGTH.assuming(*variance.contents.assumptions)
    inner = Variance(variance.contents, count, variance.size) if variance.contents or count else UNIFORM
    return Unknown(identity, "computed", inner, name, forward=leaf.forward)


def contents(operand: Operand, depth: int = MOST_KEYS) -> Value:
    """What a function of an operand can depend on: for a container, its items and their number."""
    value = operand.get()
    if not depth or not any(type(leaf) is Container and leaf.kind != "loader" for _, leaf in options(value)):
        return value
    inner = contents(Part(operand, (EACH,)), depth - 1)
    count = operand.get(COUNT)
    return computed("items", inner, count)._replace(variance=_joined(inner, count))


def _joined(items: Value, count: Value) -> Variance:
    found = variance_of(items, with_rank=False)
    uneven = cause_of(count)
    return found.join(Variance(uneven, uneven)) if uneven else found


def sized_like(result: Unknown, *operands: Value) -> Unknown:
    """An elementwise result, whose size differs wherever that of an operand does."""
    variance = result.variance
    for leaf in (leaf for operand in operands for leaf in leaves(operand)):
        if type(leaf) is Unknown and (leaf.variance.count or leaf.variance.size):
            variance = variance.join(Variance(None, leaf.variance.count, leaf.variance.size))
    return result if variance is result.variance else result._replace(variance=variance)


def filtered(key: Hashable, *operands: Value) -> Unknown:
    """A result whose size depends on the contents of its operands."""
    result = computed(key, *operands)
    cause = result.variance.contents
    return result._replace(variance=Variance(cause, cause)) if cause else result


def agreed(key: Hashable, path: Path = ()) -> Value:
    return project(Unknown(hash(key), "agreed"), path)


def asks_for_items(path: Path) -> bool:
    return bool(path) and is_item(path[0])
