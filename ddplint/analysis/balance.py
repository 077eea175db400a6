"""Judges a finished function's trace, and reduces it to what its callers need."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ddplint.analysis.compare import Mismatch, first_mismatch, pairs_for
from ddplint.analysis.conditions import FALSE, RANKS, Condition, any_of, on_ranks
from ddplint.analysis.doubts import counterparts, is_doubtful
from ddplint.analysis.observations import Divergence, Observation, ShadowedTimeout, Staggered
from ddplint.analysis.races import racing_files
from ddplint.analysis.trace import COMMUNICATING, REPLICATED_FORWARD, Act, Event, Link
from ddplint.analysis.unknowns import Kind, Unknowns

_MAX_AGE = 2  # callers that get the chance to make up for a callee's imbalance
_MAX_MISMATCHES = 12
_MAX_EVENTS = 16
_MAX_TESTS = 4
_MAX_WRITE_DEPTH = 2  # calls below a function within which a write is still shown to its callers
_MAX_TRACTABLE = 60
_KEEP_FIRST = (Kind.MODE, Kind.LOCAL, Kind.AXIS, Kind.BACKEND, Kind.SETTING)


def settle(trace: Sequence[Event], raises: Sequence[Condition], unknowns: Unknowns, last: bool) -> tuple[Event, ...]:
    """Events come out alike on all ranks, with a suspect for each imbalance, unless a caller may yet balance it."""
    if not trace:
        return ()
    if doomed := [raised for raised in raises if raised.splits_ranks]:
        alive = ~any_of(doomed)
        trace = [event for event in trace if event.condition.meets(alive) or event.act not in COMMUNICATING]
    trace = list(_without_quiet_forwards(trace))
    events = [event for event in trace if event.act in COMMUNICATING]
    racing = racing_files(trace, unknowns)
    suspects = list(_shadowed_timeouts(trace))
    if racing or any(event.condition.varies for event in events):
        doubted: set[int] = set()
        imbalances = list(_imbalances(events, raises, unknowns, racing, doubted))
        pending = (
            not last
            and len(events) <= _MAX_EVENTS
            and imbalances
            and all(_may_be_balanced(mismatch) for mismatch, _, _ in imbalances)
        )
        if pending:
            trace = [event for event in trace if id(event) not in doubted]
            blamed = {id(event): suspect for _, suspect, group in imbalances for event in group}
            trace = [event._replace(suspect=blamed.get(id(event)), age=event.age + 1) for event in trace]
        else:
            suspects += [suspect for _, suspect, _ in imbalances]
            if imbalances or not any(event.act is Act.YIELD for event in trace):
                trace = _as_one_rank_sees(trace, events, unknowns)
    return tuple(_simplified(event, unknowns) for event in _essential([*trace, *suspects], unknowns))


def suspect_event(observation: Observation, condition: Condition, link: Link) -> Event:
    return Event(Act.SUSPECT, "", condition, (link,), detail=observation)


def _without_quiet_forwards(trace: Sequence[Event]) -> Iterator[Event]:
    """Once all ranks have run a replicated model without gradients, another such forward sends nothing."""
    quiet: dict[object, Condition] = {}
    for event in trace:
        if event.act is Act.FORWARD and event.operation == REPLICATED_FORWARD:
            if not event.condition.splits_ranks:
                quiet[event.detail] = event.condition if event.no_gradients else FALSE
            elif event.no_gradients and not event.condition.meets(~quiet.get(event.detail, FALSE)):
                continue
        yield event


def _may_be_balanced(mismatch: Mismatch) -> bool:
    event = mismatch.event
    if mismatch.split and mismatch.split.kind == "exit":
        return False
    plain = mismatch.pair.cause != "local" and len(event.condition.tests) <= _MAX_TESTS
    return plain and mismatch.waiting is None and event.age < _MAX_AGE and event.act is Act.COLLECTIVE


def _imbalances(
    events: list[Event], raises: Sequence[Condition], unknowns: Unknowns, racing: Sequence[int], doubted: set[int]
) -> Iterator[tuple[Mismatch, Event, list[Event]]]:
    """Each mismatch with its suspect and the events that it explains, which later comparisons leave out.

    The events that it takes not to happen are added to `doubted`.
    """
    reported: set[int] = set()
    for pair in pairs_for(events, unknowns, racing):
        gone = set(reported)
        for _ in range(_MAX_MISMATCHES):
            remaining = [event for event in events if id(event) not in gone]
            if not (mismatch := first_mismatch(remaining, pair, unknowns, raises)):
                break
            mismatch = _reblamed(remaining, mismatch)
            excuses = counterparts(events, mismatch, unknowns)
            explained = [*_explained(remaining, mismatch), *excuses]
            if not excuses and is_doubtful(events, mismatch, unknowns):  # others behind the same test may be certain
                alike = (e for e in explained if is_doubtful(events, mismatch._replace(event=e), unknowns))
                unlikely = set(map(id, (mismatch.event, *alike)))
                doubted |= unlikely
                gone |= unlikely
                continue
            gone.update(map(id, explained))
            if not excuses and (suspect := _suspect(mismatch, unknowns)):
                reported.update(map(id, explained))
                yield mismatch, suspect, explained
                if pair.cause == "local" and mismatch.split and mismatch.split.is_exit:
                    break  # what else hangs on this test follows from that exit


def _reblamed(events: list[Event], mismatch: Mismatch) -> Mismatch:
    """Of several like events, the one to blame is not half of a pair that its callee balances."""
    pair, side, blamed = mismatch.pair, mismatch.side, mismatch.event
    if mismatch.split or blamed.suspect:
        return mismatch
    if blamed.staggered and mismatch.waiting and mismatch.waiting.staggered:  # the block's own events upset the halves
        inside = (event for event in events[events.index(blamed) :] if not event.staggered)
        mismatch = mismatch._replace(waiting=next(inside, mismatch.waiting))
    alike = (
        e for e in events if e.operation == blamed.operation and pair.only(e.condition, side).meets(mismatch.where)
    )
    others = (mismatch._replace(event=event) for event in alike)
    return next((other for other in others if other.split or other.event.suspect), mismatch)


def _explained(events: list[Event], mismatch: Mismatch) -> list[Event]:
    blamed, split, pair = mismatch.event, mismatch.split, mismatch.pair
    if split is None:
        return [event for event in events if event.chain[0].site == blamed.chain[0].site]
    parted = (event for event in events if pair.view(event.condition, 0) is not pair.view(event.condition, 1))
    return [event for event in parted if any(own.test == split.test for own in event.splits)]


def _suspect(mismatch: Mismatch, unknowns: Unknowns) -> Event | None:
    pair, event, split, waiting = mismatch.pair, mismatch.event, mismatch.split, mismatch.waiting
    if split is None:
        if event.suspect:
            inherited: Event = event.suspect
            return inherited._replace(condition=mismatch.where, chain=(event.chain[0], *inherited.chain))
        serves = event.loops and event.operation != "barrier"  # a loop that answers whatever the block sends
        if event.staggered and not serves and waiting and not waiting.staggered and not waiting.first_only:
            return suspect_event(Staggered(event, waiting), mismatch.where, waiting.chain[0])
        return None
    alone = waiting and pair.only(waiting.condition, 1 - mismatch.side).meets(mismatch.where)
    instead = waiting if waiting and alone and Act.FLAG not in (event.act, waiting.act) else None
    test = None if pair.level is None else unknowns.tests[pair.level]
    origin = "" if not test else "a file that the guarded code writes" if test.kind is Kind.FILE else str(test.about)
    ranks = _ranks_reaching(event.condition, mismatch.where) if pair.cause == "rank" else ()
    divergence = Divergence(split, event, instead, pair.cause, ranks, origin, pair)
    return suspect_event(divergence, mismatch.where, Link(split.test, ""))


def _ranks_reaching(condition: Condition, where: Condition) -> tuple[int, ...]:
    return tuple(rank for rank in RANKS if not where.meets(~condition.on_rank(rank)))


def _shadowed_timeouts(trace: Sequence[Event]) -> Iterator[Event]:
    creations = [event for event in trace if event.act is Act.CREATE]
    for position, second in enumerate(creations):
        free = second.condition
        for first in creations[:position] if second.detail.given else ():
            asked, in_force = second.detail.seconds, first.detail.seconds
            differs = asked != in_force if asked and in_force else first.detail.given is False
            if differs and free.meets(first.condition) and first.chain[0].site != second.chain[0].site:
                yield suspect_event(ShadowedTimeout(first, second), free & first.condition, second.chain[0])
                break
            free &= ~first.condition


def _as_one_rank_sees(trace: Sequence[Event], events: list[Event], unknowns: Unknowns) -> list[Event]:
    """Takes the side of the rank that does most, so that one bug is not reported again in every caller."""
    rank = max(RANKS, key=lambda rank: sum(event.condition.on_rank(rank) is not FALSE for event in events))
    conditions = [_tractable(event, unknowns).condition.on_rank(rank) for event in events]
    for level in sorted({level for seen in conditions for level in unknowns.of_kind(seen, Kind.LOCAL, Kind.AXIS)}):
        outcomes = ([seen.given(level, outcome) for seen in conditions] for outcome in (True, False))
        conditions = min(outcomes, key=lambda outcome: outcome.count(FALSE))
    seen = dict(zip(map(id, events), conditions, strict=True))
    return [
        event._replace(condition=seen[id(event)], suspect=None, staggered=False, age=0) if id(event) in seen else event
        for event in trace
    ]


def _essential(trace: Sequence[Event], unknowns: Unknowns) -> Iterator[Event]:
    """Drops what hides behind cached state, and all but the first few events of each kind."""
    counts = dict.fromkeys(Act, 0)
    for event in trace:
        counts[event.act] += 1
    seen, suspects = dict.fromkeys(Act, 0), set()
    for event in trace:
        act = event.act
        if event.condition is FALSE:
            continue
        if act is Act.SUSPECT:
            key = (type(event.detail), event.chain[-1].site, event.chain[0].site)
            if key not in suspects:
                suspects.add(key)
                yield event
        elif act in (Act.USE, Act.YIELD):
            yield event
        elif act is Act.WRITE and len(event.chain) > _MAX_WRITE_DEPTH and not event.is_handed_over:
            continue
        elif seen[act] < _MAX_EVENTS and (event.suspect or not _is_hidden(event, unknowns)):
            seen[act] += 1
            # A shortened trace stands for an unknown number of events, as a loop does.
            yield event._replace(loops=event.loops + 1) if counts[act] > _MAX_EVENTS else event


def _is_hidden(event: Event, unknowns: Unknowns) -> bool:
    """Behind a cache, or behind a test of whether its tensor is a sharded one: a caller may well never get there."""
    subjects = (unknowns.tests[level].about for level in unknowns.of_kind(event.condition, Kind.TYPE))
    return bool(Kind.LATCH.decides(event.condition) or (event.group and event.group.key in subjects))


def _tractable(event: Event, unknowns: Unknowns) -> Event:
    """Taking tests out one by one costs the cube of their number, so a great many become one unknown at once."""
    if not event.condition.has_more_tests_than(_MAX_TRACTABLE) or event.act is Act.YIELD:
        return event
    return event._replace(condition=on_ranks(*event.condition.ranks) & unknowns.test(event.chain, Kind.COMPUTED))


def _simplified(event: Event, unknowns: Unknowns) -> Event:
    """Keeps diagrams small: beyond a few tests, one unknown stands for the rest."""
    event = _tractable(event, unknowns)
    condition = event.condition
    if not condition.has_more_tests_than(_MAX_TESTS) or event.act is Act.YIELD:
        return event
    kept = [level for kind in _KEEP_FIRST for level in unknowns.of_kind(condition, kind)][:_MAX_TESTS]
    rest = unknowns.test(event.chain, Kind.COMPUTED)
    return event._replace(condition=condition.forgetting(sorted(condition.tests.difference(kept))) & rest)
