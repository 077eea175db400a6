"""Truth, comparison and arithmetic."""

from __future__ import annotations

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.guards import FALSE, TRUE, AtomKind, Guard, Guards, any_of
from ddplint.analysis.domain.joins import boolean, choice, computed, each, options, splits_ranks, where, widened
from ddplint.analysis.domain.topology import DATA, RANKS
from ddplint.analysis.domain.values import (
    COUNT,
    KEYS,
    KIND,
    MISSING,
    NONE,
    UNSET,
    Const,
    Container,
    Leaf,
    Mode,
    Named,
    Operand,
    Unknown,
    Value,
)
from ddplint.analysis.domain.variance import UNIFORM, Cause, Variance
from ddplint.analysis.models import data, guesses
from ddplint.limits import MOST_OPTIONS, MOST_UNKNOWNS
from ddplint.program.places import EACH
from ddplint.program.program import Program

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    **{"Add": operator.add, "Sub": operator.sub, "Mult": operator.mul, "Div": operator.truediv},
    **{"FloorDiv": operator.floordiv, "Mod": operator.mod, "BitAnd": operator.and_, "BitOr": operator.or_},
    "BitXor": operator.xor,
}
_KINDS: dict[str, AtomKind] = {"input": "input", "agreed": "agreed", "switch": "switch", "unseen": "unseen"}
_ONE = Unknown(1, "computed", name="1")  # the constant term of a sum
Terms = dict[Unknown, int]
_LARGEST = 2**62  # constants past it are not folded


class Setting(Protocol):
    @property
    def guards(self) -> Guards: ...

    @property
    def program(self) -> Program: ...


def truth(at: Setting, operand: Operand) -> Guard:
    value = operand.get()
    if type(value) is Unknown and value.kind == "tensor":  # a tensor has no truth, so this asks whether it is there
        return ~is_none(at, value)
    if type(value) is Unknown and value.is_field and (cause := value.variance.contents) and cause.assumptions:
        value = value._replace(variance=Variance(cause.assuming(Assumption(Assumed.FLAG, value.name))))
    holders = where(value, lambda leaf: type(leaf) is Container)
    plain = truth_of(at, value)
    if holders is not FALSE:  # where it is data instead, that is a container too
        holders |= where(value, lambda leaf: type(leaf) is Unknown and leaf.variance.contents)
    return plain if holders is FALSE else holders & truth_of(at, operand.get(COUNT)) | ~holders & plain


def truth_of(at: Setting, value: Value) -> Guard:
    return any_of([guard & _is_true(at, leaf) for guard, leaf in options(value)])


def _is_true(at: Setting, leaf: Leaf) -> Guard:
    if type(leaf) is Const or type(leaf) is Mode:
        return TRUE if leaf[0] else FALSE
    if type(leaf) is Unknown:
        return _atom(at, leaf, "true", leaf.variance.length if leaf.kind == "batch" else leaf.variance.contents)
    return at.guards.atom(leaf) if type(leaf) is Named else TRUE


def _atom(
    at: Setting, leaf: Unknown, test: object, cause: Cause | None, text: str = "", equates: bool = False
) -> Guard:
    kind = _KINDS.get(leaf.kind, "computed")
    if (leaf.name or text) and test != "none" and guesses.is_about_sharding(at.program.catalog, leaf.name, text):
        kind = "sharding"
    subject = leaf.identity if equates and kind != "sharding" else None
    return at.guards.atom((leaf.identity, test), kind, cause, subject)


def is_none(at: Setting, value: Value) -> Guard:
    absent = where(value, lambda leaf: leaf == NONE and type(leaf) is Const)
    if splits_ranks(value):  # what some ranks are given in place of None is taken to be something
        return absent
    unknown = ((guard, leaf) for guard, leaf in options(value) if type(leaf) is Unknown)
    may_be = (
        (guard, leaf) for guard, leaf in unknown if leaf.kind != "computed" or leaf.variance.keys or leaf.name == UNSET
    )
    return absent | any_of(guard & _is_absent(at, leaf) for guard, leaf in may_be)


def _is_absent(at: Setting, leaf: Unknown) -> Guard:
    is_switch = leaf.name and leaf.variance is UNIFORM and guesses.is_about_sharding(at.program.catalog, leaf.name)
    return ~_is_true(at, leaf) if is_switch else _atom(at, leaf, "none", leaf.variance.keys)


def compare(at: Setting, name: str, left: Value, right: Value) -> Guard:
    if name in ("NotEq", "IsNot", "GtE", "LtE"):
        return ~compare(at, {"GtE": "Lt", "LtE": "Gt"}.get(name, "Eq"), left, right)
    if name == "Gt":
        return compare(at, "Lt", right, left)
    if name != "Lt" and NONE in (left, right):
        return is_none(at, right if left == NONE else left)
    if (len(options(left)) > 1 or len(options(right)) > 1) and _unknowns(left) * _unknowns(right) > MOST_UNKNOWNS:
        left, right = widened(left), widened(right)
    test = _less if name == "Lt" else _equal
    pairs = ((mine & theirs, one, other) for mine, one in options(left) for theirs, other in options(right))
    return any_of([guard & test(at, one, other) for guard, one, other in pairs if guard is not FALSE])


def _unknowns(value: Value) -> int:
    return max(sum(type(leaf) is Unknown for _, leaf in options(value)), 1)


def _plain(leaf: Leaf) -> Leaf:
    return Const(leaf.training) if type(leaf) is Mode else leaf


def _equal(at: Setting, one: Leaf, other: Leaf) -> Guard:
    one, other = _plain(one), _plain(other)
    if type(one) is Const and type(other) is Const:
        sample, literal = (one, other) if one.is_sample else (other, one)
        if sample.is_sample and type(literal.value) is str and literal.value.isdecimal():  # from the environment
            return _equal(at, sample, Const(int(literal.value)))
        if sample.is_sample and not literal.is_sample and type(literal.value) is int and literal.value > 1:
            if sample.value == len(RANKS):
                return at.guards.atom(("size", literal.value))
            return TRUE if sample.value == min(literal.value, RANKS[-1]) else FALSE
        return TRUE if one.value == other.value else FALSE
    if type(other) is Unknown and type(one) is not Unknown:
        one, other = other, one
    if type(one) is Unknown and (type(other) is Const or type(other) is Named):
        if type(other) is Const and other.value in (0, False) and one.kind != "batch":
            return _nonzero(at, one, False)
        if type(other) is Const and other.value is True:
            return _is_true(at, one)
        cause = one.variance.contents
        if cause and cause.axis == DATA and type(other[0]) is str:  # a batch's kind is mostly that of all
            cause = cause.assuming(Assumption(Assumed.OPTIONAL, other[0]))
        return _atom(at, one, ("equals", other[0]), cause, str(other[0]), equates=True)
    if type(one) is Named and type(other) is Named and MISSING not in (one, other):
        return TRUE if one.name.split(".")[-2:] == other.name.split(".")[-2:] else FALSE
    if one == other and (type(one) is not Unknown or not one.variance.contents):
        return TRUE if type(one) is not Container else at.guards.atom((one, other))
    first, second = sorted((one, other), key=hash)
    return _related(at, "Eq", first, second)


def _nonzero(at: Setting, leaf: Unknown, outcome: bool) -> Guard:
    """Zero is one more constant that a value may equal, and mostly the same as false."""
    if leaf.kind == "computed" and not leaf.variance.contents:
        zero = _atom(at, leaf, ("equals", 0), None, equates=True)
        return ~zero if outcome else zero
    return _is_true(at, leaf) if outcome else ~_is_true(at, leaf)


def _less(at: Setting, one: Leaf, other: Leaf) -> Guard:
    if type(one) is Const and type(other) is Const:
        low, high = one.value, other.value
        if isinstance(low, int | float) and isinstance(high, int | float):
            if one.is_sample != other.is_sample and len(RANKS) in (low, high) and min(low, high) > 2:
                return at.guards.atom(("size", low, high))
            if one.is_sample and not other.is_sample and low < len(RANKS):  # the last rank stands for all later ones
                high = min(high, RANKS[-1])
            return TRUE if low < high else FALSE
    if type(other) is Unknown and one == Const(0):
        return _nonzero(at, other, True)
    if type(one) is Unknown and other == Const(1):
        return _nonzero(at, one, False)
    return _related(at, "Lt", one, other, getattr(one, "name", "") + getattr(other, "name", ""))


def _related(at: Setting, test: str, one: Leaf, other: Leaf, name: str = "") -> Guard:
    """A length that is compared with an index or another length, not with a setting, is not tested for being short."""
    holds = computed(test, one, other, name=name)
    if (cause := holds.variance.contents) and all(getattr(leaf, "kind", "") == "computed" for leaf in (one, other)):
        holds = holds._replace(variance=Variance(data.counting(cause)))
    return _is_true(at, holds)


def contains(at: Setting, item: Operand, container: Operand) -> Guard:
    value, whole = item.get(), container.get(KIND)
    if type(whole) is not Container or whole.kind == "loader":
        variance = whole.variance if type(whole) is Unknown else None
        keys = Unknown(hash(whole), name=getattr(whole, "name", ""))
        if variance and variance.keys:
            return at.guards.atom((whole, value), cause=variance.keys)
        return truth_of(at, each(value, lambda leaf: computed("In", leaf, keys, name=_text(leaf) + keys.name)))
    if whole.kind == "dict" and type(value) is Const:
        held = container.get((value.value,), KIND)
        return ~where(held, lambda leaf: leaf == MISSING)
    count = container.get(COUNT)
    if whole.kind != "dict" and type(count) is Const and type(count.value) is int and count.value <= MOST_OPTIONS:
        return any_of(compare(at, "Eq", value, container.get((index,))) for index in range(count.value))
    elements = widened(container.get(KEYS if whole.kind == "dict" else EACH))
    return truth_of(at, each(value, lambda leaf: computed("In", leaf, elements, widened(count))))


def _text(leaf: Leaf) -> str:
    return leaf.value if type(leaf) is Const and type(leaf.value) is str else ""


def arithmetic(at: Setting, name: str, left: Value, right: Value) -> Value:
    if len(options(left)) * len(options(right)) > MOST_OPTIONS * len(RANKS):
        left, right = widened(left), widened(right)
    pairs = ((mine & theirs, one, other) for mine, one in options(left) for theirs, other in options(right))
    return choice([(guard, _apply(name, one, other)) for guard, one, other in pairs if guard is not FALSE])


def _apply(name: str, one: Leaf, other: Leaf) -> Value:
    if type(one) is Const and type(other) is Const and name in _ARITHMETIC:
        is_number = isinstance(one.value, int | float) and isinstance(other.value, int | float)
        with suppress(ArithmeticError, TypeError):
            if is_number and abs(result := _ARITHMETIC[name](one.value, other.value)) < _LARGEST:
                # A remainder or quotient of the sample size says nothing about real ones.
                is_guess = other.is_sample and not one.is_sample and name not in ("Add", "Mult")
                if not is_guess:
                    return Const(result, one.is_sample or other.is_sample)
    plain = computed(name, one, other)
    by_size = name in ("FloorDiv", "Mod", "Div") and type(other) is Const and other.is_sample
    is_rounded = plain.is_rounded or by_size or name == "FloorDiv"
    if (terms := _linear(name, _terms(one), _terms(other))) is None:
        return plain._replace(is_rounded=is_rounded)
    if all(term is _ONE for term, _ in terms):
        return Const(terms[0][1] if terms else 0)
    if len(terms) == 1 and terms[0][1] == 1:
        return terms[0][0]._replace(is_rounded=True) if is_rounded and name == "Mult" else terms[0][0]
    total = computed(name, *(term for term, _ in terms))
    return total._replace(identity=hash(terms), terms=terms, is_rounded=is_rounded)


def _terms(leaf: Leaf) -> Terms | None:
    if type(leaf) is Unknown:
        return dict(leaf.terms) or {leaf: 1}
    return {_ONE: leaf.value} if type(leaf) is Const and type(leaf.value) is int else None


def _linear(name: str, left: Terms | None, right: Terms | None) -> tuple[tuple[Unknown, int], ...] | None:
    """Sums are kept in a normal form, so that `(rank + 1) * n - rank * n` is `n` on every rank."""
    if left is None or right is None:
        return None
    if name in ("Add", "Sub"):
        sign = 1 if name == "Add" else -1
        total = {key: left.get(key, 0) + sign * right.get(key, 0) for key in left | right}
    elif name == "Mult" and 1 in (len(left), len(right)):
        total = {_product(one, other): left[one] * right[other] for one in left for other in right}
    else:
        return None
    return tuple(sorted((one for one in total.items() if one[1]), key=lambda one: one[0].identity))


def negated(at: Setting, operand: Operand) -> Value:
    return boolean(~truth(at, operand))


def _product(one: Unknown, other: Unknown) -> Unknown:
    return other if one is _ONE else one if other is _ONE else computed("Mult", *sorted((one, other), key=hash))
