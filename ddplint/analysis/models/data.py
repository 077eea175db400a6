"""Values that differ with each rank's data, and what is known of the parts of an unknown value."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.guards import Guard
from ddplint.analysis.domain.joins import (
    are_alike,
    cause_of,
    computed,
    each,
    is_agreed,
    leaves,
    on_rank,
    options,
    splits_ranks,
    variance_of,
)
from ddplint.analysis.domain.topology import EVERY, RANKS
from ddplint.analysis.domain.values import (
    ASPECTS,
    AXIS,
    COUNT,
    FORWARD,
    KEYS,
    KIND,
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
from ddplint.program.places import EACH, Key, Path, is_item

OWN_DATA = Cause("this rank's data")
CLOCK = Cause("this rank's clock or memory", EVERY)
SHARE = Cause("a share of the items dealt out by rank", EVERY, (Assumption(Assumed.UNEVEN),))
DETACHED = Named("<detached>")  # a new leaf, which no forward has led to
SAMPLE = "<sample>"  # names the length of a sample, as it is before it is collated
_SAMPLE_DEPTH = 3  # a sample or one of its fields, and the aspect
_SCALAR = Unknown(hash("the size of a number"))
SIGNAL = Cause("a signal", EVERY, (Assumption(Assumed.SIGNAL),))
RAGGED = OWN_DATA.assuming(Assumption(Assumed.LENGTHS))
PART_LENGTH = OWN_DATA.assuming(Assumption(Assumed.EMPTY_BATCH))
_DROPPED = OWN_DATA.assuming(Assumption(Assumed.OPTIONAL, "None"))  # a sample that could not be read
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
    if key == KIND:
        return leaf
    if key in ASPECTS:
        return NONE
    if type(leaf) is not Unknown:
        if type(leaf) is Named and leaf != MISSING and type(key) is str and key[0] != "<":
            return Named(f"{leaf.name}.{key}")
        if key == COUNT and type(leaf) is Const and type(leaf.value) is str:
            return Const(len(leaf.value))
        if key in (COUNT, SHAPE) and type(leaf) is Const:
            return _SCALAR
        return leaf if leaf in (MISSING, NONE) else Unknown(hash((leaf, key)))
    identity, variance = (
        hash((leaf.identity, key if type(key) is str else repr(key))),
        leaf.variance,
    )  # as -1 and -2 hash alike
    name = key if type(key) is str else key[0] if type(key[0]) is str else ""
    if key == AXIS:
        return Const(leaf.name) if leaf.name else Unknown(leaf.identity)
    if key in (COUNT, SHAPE, KEYS, MODE):
        cause = {COUNT: variance.length, SHAPE: variance.size, KEYS: variance.keys, MODE: None}[str(key)]
        kind = leaf.kind if leaf.kind in ("agreed", "unseen") and key != MODE else "computed"
        return Unknown(identity, kind, Variance(cause) if cause else UNIFORM, "", leaf.is_rounded)
    if variance is UNIFORM:
        return Unknown(identity, leaf.kind, UNIFORM, name)
    if (
        leaf.kind == "tensor"
        and type(key) is str
        and key != EACH
        and variance.contents
        and variance.contents.assumptions
    ):
        return Unknown(identity, "opaque", UNIFORM, name)  # a mark on a weight, more likely than data
    is_element = key == EACH or (type(key) is tuple and type(key[0]) is int)
    count = variance.size if is_element else None
    if not is_element and variance.length and PART_LENGTH.assumptions[0] in variance.length.assumptions:
        count = variance.length  # a field of one sample
    if leaf.kind == "batch" and variance.contents:
        count = PART_LENGTH.assuming(*variance.contents.assumptions)
    is_field = type(key) is str and key != EACH
    absent = variance.contents if leaf.kind == "batch" and is_field else None
    absent = absent and absent.assuming(Assumption(Assumed.OPTIONAL, name))
    inner = Variance(variance.contents, count, variance.size, absent) if variance.contents or count else UNIFORM
    return Unknown(identity, "computed", inner, name, is_field=is_field)


def contents(operand: Operand, depth: int = 2) -> Value:
    """What a function of an operand can depend on: for a container, its items and their number."""
    value = operand.get()
    if not depth or not any(type(leaf) is Container and leaf.kind != "loader" for _, leaf in options(value)):
        return value
    return computed("items", contents(Part(operand, (EACH,)), depth - 1))


def until_varying(operands: Iterable[Operand | None]) -> list[Value]:
    """The contents of operands, up to the first that differs between ranks. The rest cannot change that."""
    found = []
    for operand in filter(None, operands):
        found.append(value := contents(operand))
        if type(value) is Unknown and value.variance.contents:
            break
    return found


def forward_among(operands: Iterable[Operand | None]) -> Value:
    found: Value = NONE
    for operand in filter(None, operands):
        is_container = any(type(leaf) is Container for leaf in leaves(operand.get(KIND)))
        if (one := operand.get(*(EACH,) * is_container, FORWARD)) not in (NONE, MISSING, DETACHED):
            if DETACHED not in leaves(one):
                return one
            found = one
    return found


def sized(key: Hashable, path: Path, operands: Iterable[Operand | None], is_sure: bool = True) -> Value:
    """The count or shape of an elementwise result, which differs wherever that of an operand does."""
    sizes = (one.get(*path) for one in operands if one and type(one.get(KIND)) is not Const)
    cause = next(filter(None, map(size_cause, sizes)), None)
    cause = cause if is_sure or not cause else cause.assuming(*_BATCH_SHAPE.assumptions)
    return Unknown(hash((key, path)), "computed", Variance(cause) if cause else UNIFORM)


def evened(guard: Guard, path: Path, *sizes: Value) -> Value | None:
    """The size of a tensor that is padded where it is too short."""
    is_tested = path[-1:] in ((COUNT,), (SHAPE,)) and guard.atoms("divergent")
    return next(filter(is_agreed, sizes), None) if is_tested else None


def counting(cause: Cause, *also: Assumed) -> Cause:
    """A test for an empty part of a batch hints that parts differ in length. Counting through one does not."""
    is_of_part = any(one.kind in (Assumed.EMPTY_BATCH, *also) for one in cause.assumptions)
    return cause.assuming(Assumption(Assumed.RAGGED)) if is_of_part else cause


def count_cause(count: Value) -> Cause | None:
    """Unknown lengths of one form may well be equal, as those of a loader and of one rank's progress bar around it."""
    is_by_rank = splits_ranks(count) and not variance_of(count, with_rank=False).contents
    return (
        None if is_by_rank and are_alike(*(on_rank(count, rank, granted=True) for rank in RANKS)) else cause_of(count)
    )


def size_cause(size: Value) -> Cause | None:
    """Two unknown sizes may well be equal, and a buffer that only some ranks allocate is taken to fit."""
    found = leaves(size)
    is_filled = Const(0) in found and any(guard.atoms("divergent") for guard, _ in options(size))  # by a loop
    if (
        is_filled
        or all(type(leaf) is Const for leaf in found)
        or any(type(leaf) is Unknown and leaf.terms for leaf in found)
    ):
        return cause_of(size)
    return None if splits_ranks(size) or any(map(is_agreed, found)) else next(filter(None, map(cause_of, found)), None)


def is_plain(path: Path) -> bool:
    """Whether a query asks for something that an unknown function's result has regardless of its arguments."""
    return bool(path) and path[-1] in (KIND, MODE, KEYS, *ASPECTS) and path[-1] != FORWARD


def agreed(key: Hashable, path: Path = ()) -> Value:
    return project(Unknown(hash(key), "agreed"), path)


def asks_for_items(path: Path) -> bool:
    return bool(path) and is_item(path[0])


class Samples(NamedTuple):
    """What a loader hands to its collate function."""

    identity: int
    site: None = None

    def get(self, *path: Key) -> Value:
        if not asks_for_items(path):
            return project(Container("list"), path)
        is_length = path[-1] == COUNT and len(path) <= _SAMPLE_DEPTH
        sample = Unknown(hash(self), "opaque", Variance(OWN_DATA, keys=_DROPPED))
        return own((self, path), RAGGED)._replace(name=SAMPLE) if is_length else project(sample, path[1:])
