"""Reasons to keep quiet about a mismatch: the code has a way out that the analysis cannot follow."""

from __future__ import annotations

from collections.abc import Sequence

from ddplint.analysis.compare import Mismatch
from ddplint.analysis.conditions import FALSE
from ddplint.analysis.trace import Act, Event, Split
from ddplint.analysis.unknowns import Kind, Unknowns

_FAR_FETCHED = 4


def is_doubtful(events: list[Event], mismatch: Mismatch, unknowns: Unknowns) -> bool:
    event, split = mismatch.event, mismatch.split
    if mismatch.pair.cause == "local" and event.sharded and len(event.chain) > 2:
        return True  # the data must differ and the job be sharded, and neither is shown nearby
    if mismatch.pair.cause != "rank" and event.chain[0].site.function.module.is_test:
        return True  # a test chooses its data and its groups
    if split and len(event.chain) > 2 and event.provisos >= _FAR_FETCHED:
        return True  # a guard this far above so many tests has most likely been written with them in mind
    if split and mismatch.pair.cause == "axis" and event.provisos and not event.group:
        return True  # the callee may well keep to the subgroup
    if split and event.act is Act.FLAG and split.kind == "break":
        return True  # a rank that has left the loop has no use for the flag
    if _realigns(events, mismatch):
        return True
    return split is not None and (
        _has_its_switch(mismatch, split, unknowns)
        or _looks_inside(mismatch, split, unknowns)
        or _takes_turns_as_root(events, event, split)
    )


def _realigns(events: list[Event], mismatch: Mismatch) -> bool:
    """A lone no-grad forward pairs up with the others' next training forward. With unseen buffers, that is enough."""
    if not mismatch.event.guessed:
        return False
    in_next_pass = (event for event in events if event.loops and not event.guessed)
    following = mismatch.waiting or (next(in_next_pass, mismatch.event) if _is_in_loop(mismatch) else None)
    return following is not None and following.act in (Act.FORWARD, Act.BACKWARD)


def _is_in_loop(mismatch: Mismatch) -> bool:
    return bool(mismatch.split and mismatch.split.loops)


def _has_its_switch(mismatch: Mismatch, split: Split, unknowns: Unknowns) -> bool:
    """As in `while work or in_step`: a setting overrides the test, and may be the one that the callee tests."""
    pair, event = mismatch.pair, mismatch.event
    if split.is_exit or len(event.chain) < 2:
        return False
    reaching, overridden = pair.view(split.condition, mismatch.side), pair.view(split.condition, 1 - mismatch.side)
    outcomes = (True, False) if pair.cause == "local" else (False,)  # `not distributed or rank == 0` is no such switch
    kinds = (Kind.SETTING,) if pair.cause == "local" else (Kind.SETTING, Kind.COMPUTED, Kind.COUNT)
    turned_off = ((level, outcome) for level in unknowns.of_kind(overridden, *kinds) for outcome in outcomes)
    switched = any(overridden.given(*off) is FALSE and reaching.given(*off) is not FALSE for off in turned_off)
    return switched and bool(event.condition.tests - split.condition.tests)


def _looks_inside(mismatch: Mismatch, split: Split, unknowns: Unknowns) -> bool:
    """Whether a rank that finds a path there leaves only after counting something, which is hardly there yet."""
    level = mismatch.pair.level
    if level is None or unknowns.tests[level].kind is not Kind.FILE or not split.is_exit:
        return False
    return any(later > level for later in unknowns.of_kind(split.condition, Kind.COUNT))


def _takes_turns_as_root(events: list[Event], event: Event, split: Split) -> bool:
    """As in `if owns_it: broadcast(src=rank) else: broadcast(src=owner)`, whose test must differ between ranks."""
    others = (other for other in events if other.operation == event.operation and other.root is None)
    return (
        split.kind == "argument"
        and event.root is not None
        and any(not other.condition.meets(event.condition) for other in others)
    )


def counterparts(events: Sequence[Event], mismatch: Mismatch, unknowns: Unknowns) -> list[Event]:
    """The other rank's own events that may answer this one in ways that the analysis cannot follow.

    Those are loops on both sides, the same operation under tests that may mean the same, and two groups'
    operations in another order.
    """
    pair, event, split = mismatch.pair, mismatch.event, mismatch.split
    alone = pair.only(event.condition, mismatch.side)
    mine = alone.tests
    found = []
    for other in events:
        theirs = pair.only(other.condition, 1 - mismatch.side)
        judged = len(event.chain) > 1 and split is None and other.chain[0].site == event.chain[0].site
        same_arm = split is not None and not split.is_exit and other.splits == event.splits == (split,)
        if (
            not (theirs.meets(alone) or (other is event and theirs is not FALSE))
            or other.act is Act.FLAG
            or judged
            or same_arm
        ):
            continue
        if pair.cause == "local" and other.first_only:
            continue
        if pair.cause == "local" and not any(
            not own.is_exit and own.kind != "loop" and pair.only(own.condition, 1 - mismatch.side) is not FALSE
            for own in other.splits
        ):
            continue  # going on as usual answers nothing
        alike = other.operation == event.operation
        opposite = (
            split is not None
            and split.kind not in ("break", "continue")
            and any(own.test == split.test for own in other.splits)
        )
        looped = _loops_inside(event) or _loops_inside(other)
        unsure = any(unknowns.tests[level].kind is not Kind.SETTING for level in mine ^ theirs.tests)
        same_callee = mine != theirs.tests and len(event.chain) > 1 and other.chain[0].name == event.chain[0].name
        reordered = alike and other.group == event.group and (mismatch.waiting or event).group != event.group
        may_answer = ((alike or opposite) and looped) or (alike and unsure) or same_callee or reordered
        if may_answer and (opposite or not _is_taken(other, events, mismatch)):
            found.append(other)
    return found


def _is_taken(other: Event, events: Sequence[Event], mismatch: Mismatch) -> bool:
    """Whether the other rank's event is half of a pair already, like the barriers around a download."""
    pair, theirs = mismatch.pair, mismatch.pair.only(other.condition, 1 - mismatch.side)
    halves = (half for half in events if half is not mismatch.event and half.pairs_with(other))
    return any(half.loops == other.loops and pair.only(half.condition, mismatch.side) is theirs for half in halves)


def _loops_inside(event: Event) -> bool:
    return bool(event.splits) and event.loops > event.splits[-1].loops
