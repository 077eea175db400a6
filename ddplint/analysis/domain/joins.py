"""Choices between values: joining, widening, and asking how a value varies."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Literal

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.guards import FALSE, TRUE, AtomKind, Guard, Guards, all_of, any_of
from ddplint.analysis.domain.topology import EVERY, RANKS, Group
from ddplint.analysis.domain.values import NONE, Choice, Const, Container, Leaf, Made, Unknown, Value
from ddplint.analysis.domain.variance import UNIFORM, Cause, Variance, surer
from ddplint.limits import MOST_ATOMS, MOST_OPTIONS

THE_RANK = Cause("the rank", EVERY)


def options(value: Value) -> tuple[tuple[Guard, Leaf], ...]:
    return value.options if type(value) is Choice else ((TRUE, value),)  # type: ignore[return-value]


def leaves(value: Value) -> list[Leaf]:
    return [leaf for _, leaf in options(value)]


def where(value: Value, holds: Callable[[Leaf], object]) -> Guard:
    return any_of(guard for guard, leaf in options(value) if holds(leaf))


def choice(parts: Iterable[tuple[Guard, Value]]) -> Value:
    """The guards must exclude each other."""
    merged: dict[tuple[type, Leaf], Guard] = {}
    for outer, value in parts:
        for inner, leaf in options(value) if outer is not FALSE else ():
            if (guard := outer & inner) is not FALSE:
                key = type(leaf), leaf
                merged[key] = merged[key] | guard if key in merged else guard
    if len(merged) < 2:
        return next(iter(merged))[1] if merged else Unknown(0)
    whole = Choice(tuple([(guard, leaf) for (_, leaf), guard in merged.items()]))
    if len(merged) > MOST_OPTIONS:
        return widened(whole)
    return _renamed(whole) if any(len(guard.levels) > MOST_ATOMS for guard in merged.values()) else whole


def _renamed(value: Choice) -> Value:
    """The same options under small guards: one new atom stands for each large one."""
    parts, rest = [], TRUE
    for guard, leaf in value.options[:-1]:
        parts.append((rest & simplified(guard), leaf))
        rest &= ~parts[-1][0]
    live = tuple(part for part in (*parts, (rest, value.options[-1][1])) if part[0] is not FALSE)
    return Choice(live) if len(live) > 1 else live[0][1]


def simplified(guard: Guard, most: int = MOST_ATOMS) -> Guard:
    """A guard with at most one atom for each rank, which varies just where the large one does."""
    if len(guard.levels) <= most:
        return guard
    space, assumptions = guard.space, guard.assumptions

    def named(large: Guard) -> Guard:
        cause = cause_of_guard(large)
        kind: AtomKind = next((one.kind for one in large.atoms("agreed", "switch", "unseen")), "computed")
        return space.atom(large, kind, cause and cause.assuming(*assumptions)) if len(large.levels) > 1 else large

    granted = guard.granting("assumed")
    if not granted.splits_ranks:
        return named(granted)
    parted = any_of(space.each_rank[rank] & named(granted.on_rank(rank)) for rank in RANKS)
    holds = all_of(space.assumed(one) for one in assumptions)
    return holds & parted | ~holds & parted.on_rank(0)


def each(value: Value, function: Callable[[Leaf], Value]) -> Value:
    if type(value) is Choice:
        return choice([(guard, function(leaf)) for guard, leaf in value.options])
    return function(value)  # type: ignore[arg-type]


def boolean(guard: Guard) -> Value:
    return choice(((guard, Const(True)), (~guard, Const(False))))


def join(guard: Guard, chosen: Value, other: Value) -> Value:
    """The value where two paths meet."""
    if guard is TRUE or guard is FALSE:
        return chosen if guard is TRUE else other
    if (same := common(chosen, other)) is not None:
        return same
    if not guard.varies:
        for one, rest in ((chosen, other), (other, chosen)):
            if is_agreed(one) and cause_of(rest):  # a setting that skips a reduction stands for a job of one process
                return one
            if type(one) is Unknown and one.kind == "unseen" and _is_by_position(rest):  # it may be a broadcast
                return one
            if type(one) is Unknown and (cause := one.variance.contents) and cause.is_position and _is_guess(rest):
                return one
        if type(chosen) is Unknown and type(other) is Unknown:
            return _merged(guard, chosen, other)
    if guard.splits_ranks and guard.atoms("computed") and Group in (type(chosen), type(other)):
        return chosen if type(chosen) is Group else other  # each rank keeps the one that it is in
    is_by_rank = guard.varies and all(one.cause and one.cause.is_position for one in guard.atoms("divergent"))
    if is_by_rank and not cause_of(chosen) and not cause_of(other) and are_alike(chosen, other):
        return chosen
    guard = simplified(guard)
    joined = choice(((guard, chosen), (~guard, other)))
    parts = leaves(joined)
    if is_by_rank and len(parts) == 2 and not any(map(cause_of, parts)) and are_alike(*parts):  # one in each arm
        return parts[0]
    return (len(parts) == 2 and all(map(is_opaque, parts)) and common(*parts)) or joined


def are_alike(*values: Value) -> bool:
    """Whether nothing tells unknown values apart, as the results of one call that is written in both arms."""
    first, *others = ({_form(leaf) for leaf in leaves(value)} for value in values)
    return all(one == first for one in others) and Unknown in map(type, leaves(values[0]))


def _form(leaf: Leaf) -> Hashable:
    if type(leaf) is not Unknown:
        return leaf
    return tuple(sorted(factor for _, factor in leaf.terms)) or (leaf.name, leaf.kind == "agreed")


def _is_by_position(value: Value) -> bool:
    return bool((cause := cause_of(value)) and cause.is_position)


def _is_guess(value: Value) -> bool:
    return splits_ranks(value) and any(guard.assumptions for guard, _ in options(value))


def common(one: Value, other: Value) -> Value | None:
    """The value of a join whatever its guard. Two results of unknown calls may be equal, as a sent and a received."""
    if one == other and type(one) is type(other):
        return one
    for mine, theirs in ((one, other), (other, one)):
        if type(mine) is Unknown and mine.kind == "unseen" and type(theirs) is not Choice and theirs != NONE:
            # It may be the other.
            return theirs if type(theirs) in (Unknown, Made, Container) else mine
    if type(one) is not Unknown or type(other) is not Unknown:
        return None
    are_opaque = one.kind == other.kind == "opaque" and one.variance is other.variance is UNIFORM
    return _merged(None, one, other) if are_opaque or (one.variance.contents and other.variance.contents) else None


def _merged(key: Hashable, one: Unknown, other: Unknown) -> Unknown:
    kind = one.kind if one.kind == other.kind else "batch" if "batch" in (one.kind, other.kind) else "computed"
    variance, is_rounded = one.variance.join(other.variance), one.is_rounded or other.is_rounded
    identity = hash((key, one.identity, other.identity))
    return Unknown(identity, kind, variance, one.name or other.name, is_rounded)


def either(guards: Guards, key: Hashable, values: Iterable[Value]) -> Value:
    """Any one of some values, the same one on all ranks."""
    distinct = list(dict.fromkeys(values))
    result = distinct[0] if distinct else Unknown(hash(key))
    for number, value in enumerate(distinct[1:]):
        if type(value) is Unknown and type(result) is Unknown:
            result = _merged(key, value, result)
        else:
            chosen = guards.atom((key, number))
            result = choice(((chosen, value), (~chosen, result)))
    return result


def is_agreed(value: Value) -> bool:
    if type(value) is Choice:
        return not cause_of(value) and any(guard.atoms("agreed") or is_agreed(leaf) for guard, leaf in value.options)
    return type(value) is Unknown and value.kind == "agreed"


def is_opaque(value: Value) -> bool:
    """Whether nothing at all is known of it."""
    return type(value) is Unknown and value.kind in ("input", "opaque", "unseen") and value.variance is UNIFORM


def splits_ranks(value: Value) -> bool:
    return type(value) is Choice and any(guard.splits_ranks for guard, _ in value.options)


def cause_of_guard(guard: Guard) -> Cause | None:
    """Why ranks can disagree on a guard."""
    if not guard.varies:
        return None
    found = THE_RANK if guard.splits_ranks else None
    for atom in guard.atoms("divergent"):
        found = surer(found, atom.cause)
    return found.assuming(*guard.assumptions) if found else None


def variance_of(value: Value, with_rank: bool = True) -> Variance:
    if type(value) is Unknown:
        return value.variance
    found = UNIFORM
    for guard, leaf in value.options if type(value) is Choice else ():
        if guard.varies and (with_rank or not guard.splits_ranks):
            cause = cause_of_guard(guard)
            is_remote = cause and cause.is_exception  # what an error has left behind need not decide a later test
            found = found.join(Variance(cause.assuming(Assumption(Assumed.SPLIT)) if cause and is_remote else cause))
        if type(leaf) is Unknown:
            found = found.join(leaf.variance)
    return found


def cause_of(value: Value) -> Cause | None:
    """Why its contents can differ between ranks."""
    return variance_of(value).contents


def on_rank(value: Value, rank: int, granted: bool = False) -> Value:
    seen = ((guard.on_rank(rank), leaf) for guard, leaf in options(value))
    return choice([(guard.granting("assumed") if granted else guard, leaf) for guard, leaf in seen])


def computed(key: Hashable, *operands: Value, name: str = "") -> Unknown:
    """An unknown function of some values. It differs where their contents do, their ranks aside."""
    cause, is_rounded = None, False
    kind: Literal["computed", "agreed", "switch", "unseen"] = "computed"
    for operand in operands:
        cause = surer(cause, variance_of(operand, with_rank=False).contents)
        for _, leaf in options(operand):
            if type(leaf) is Unknown:
                is_rounded = is_rounded or leaf.is_rounded
                if leaf.kind == "agreed" or leaf.kind == "switch" or leaf.kind == "unseen":
                    kind = leaf.kind if kind == "computed" else min(kind, leaf.kind)
    identity = hash((key, operands))
    return Unknown(identity, "computed" if cause else kind, Variance(cause) if cause else UNIFORM, name, is_rounded)


def widened(value: Value) -> Value:
    """One unknown for all options, or one for each rank if the ranks differ."""
    if type(value) is not Choice:
        return value
    if not splits_ranks(value):
        return computed("widened", value)._replace(variance=variance_of(value))
    space = value.options[0][0].space
    assumptions = [one for guard, _ in value.options for one in guard.assumptions]
    result = choice([(space.each_rank[rank], widened(on_rank(value, rank, granted=True))) for rank in RANKS])
    for assumption in assumptions:
        result = assuming(space, result, assumption)
    return result


def assuming(guards: Guards, value: Value, assumption: Assumption) -> Value:
    """A value that differs between ranks only if the assumption holds."""
    if type(value) is Unknown and value.variance is not UNIFORM:
        return value._replace(variance=Variance(*(cause and cause.assuming(assumption) for cause in value.variance)))
    if type(value) is not Choice:
        return value
    holds = guards.assumed(assumption)
    return Choice(
        tuple(
            (holds & guard | ~holds & guard.on_rank(0).granting("divergent") if guard.varies else guard, marked)
            for guard, leaf in value.options
            for marked in leaves(assuming(guards, leaf, assumption))
        )
    )
