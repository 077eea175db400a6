"""Finds every branch of a trace that puts two ranks out of step."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.events import COMMUNICATING, REPLICATED_FORWARD, SHARDED_FORWARD, Branch, Event
from ddplint.analysis.domain.guards import FALSE, TRUE, Guard, Guards, all_of
from ddplint.analysis.domain.joins import THE_RANK
from ddplint.analysis.domain.topology import DATA, EVERY, RANKS
from ddplint.analysis.domain.values import Site
from ddplint.analysis.matching import groups
from ddplint.analysis.matching.sweep import Guarded, Mismatch, Pair, first_mismatch
from ddplint.catalog import Catalog
from ddplint.limits import MOST_IMBALANCES
from ddplint.program.scopes import Scope


class Imbalance(NamedTuple):
    branch: Branch
    pair: Pair
    mismatch: Mismatch
    alone: list[tuple[Guarded, tuple[Assumption, ...]]]  # what the branch keeps from one rank, and on which assumptions
    later: Event | None  # what that rank sends next
    elsewhere: Event | None  # the same operation on another group, which the other rank is in
    inside: Event | None  # the first event after the blamed one that is no half of a turn

    @property
    def key(self) -> tuple[Site, Scope]:
        """The same in every trace that holds it."""
        event = self.mismatch.ahead.event
        return self.branch.site, event.chain[owner(event, self.branch)].site.scope


def owner(event: Event, branch: Branch) -> int:
    """The link of the function at fault. A guard that runs whatever it is handed is not: who hands it the event is."""
    spelled = set[str]()  # below the branch, so that their decorators do not hold it
    for number, link in enumerate(event.chain[branch.depth :], branch.depth):
        if link.handed_from is None:
            spelled.add(link.name)
        elif link.handed_from < branch.depth and (link.handed_from >= 0 or link.name not in spelled):
            return link.handed_from if link.handed_from >= 0 else number + 1
    return min(branch.depth, len(event.chain) - 1)


class Matcher:
    def __init__(self, catalog: Catalog, guards: Guards, trace: Sequence[Event], raising: Callable[[], Guard]) -> None:
        self._catalog, self._guards, self._raising = catalog, guards, raising
        self._events = list(_without_quiet_forwards([event for event in trace if event.kind in COMMUNICATING]))
        self._settled: dict[Hashable, tuple[Pair, int]] = {}  # branches that both ranks are now taken to pass alike
        arms = {(one.identity, one.guard) for event in self._events for one in event.branches if one.kind == "guard"}
        self._forks = {identity for identity, guard in arms if (identity, ~guard) in arms}  # both arms communicate

    def imbalances(self, is_wanted: Callable[[Event, Branch], bool]) -> list[Imbalance]:
        guards = [
            one.guard for event in self._events for one in event.branches if one.guard.varies and is_wanted(event, one)
        ]
        listed = dict.fromkeys(filter(None, (RANKS, *(event.group.members for event in self._events))))
        ranks = dict.fromkeys((first, other) for first, *others in listed for other in others)
        pairs = [Pair(two) for two in ranks if any(guard.splits_ranks for guard in guards)]
        atoms = dict.fromkeys(atom for guard in guards for atom in guard.atoms("divergent"))
        pairs += [Pair((RANKS[1], RANKS[1]), atom) for atom in atoms]
        found: dict[Hashable, Imbalance] = {}
        for key in sorted(dict.fromkeys(groups.queue_of(one.group) for one in self._events), key=lambda one: not one):
            events, self._settled = [one for one in self._events if groups.queue_of(one.group) == key], {}
            for one in (one for pair in pairs for one in self._of_queue(events, pair)):
                if found.setdefault(one.branch.identity, one) is not one:
                    found[one.branch.identity].alone.extend(one.alone)
        return list(found.values())

    def _guard(self, event: Event, branch: Branch) -> Guard:
        guard = _granted(event, branch.guard)
        settled = self._settled.get(branch.identity)
        return settled[0].view(guard, settled[1]) if settled else guard

    def _of_queue(self, events: list[Event], pair: Pair) -> Iterator[Imbalance]:
        cause = pair.atom and pair.atom.cause
        if cause and not cause.is_position:
            events = [event for event in events if not event.is_first_only]
        alive = TRUE
        most = len(self._settled) + MOST_IMBALANCES
        while len(self._settled) < most:
            queue = [
                Guarded(one, _granted(one, one.guard) & all_of(self._guard(one, b) for b in one.branches))
                for one in events
            ]
            queue = [
                one for one in queue if one.guard is not FALSE and groups.spanned(self._catalog, one, pair) is not None
            ]
            consistent = self._guards.consistent(frozenset[int]().union(*(one.guard.levels for one in queue)))
            mismatch = first_mismatch(queue, pair, consistent & alive)
            if not mismatch:
                return
            failing = pair.view(self._raising(), 0) | pair.view(self._raising(), 1)
            if not mismatch.where.meets(~failing.granting("assumed")):  # the launcher then ends the job
                alive &= ~mismatch.where
                continue
            mismatch, branch = self._blamed(queue, pair, mismatch)
            if branch is None:
                events = [one for one in events if one is not mismatch.ahead.event]
                continue
            found = (
                None
                if self._is_implied(mismatch.ahead.event, branch)
                else self._imbalance(queue, pair, mismatch, branch)
            )
            self._settled[branch.identity] = pair, mismatch.side
            yield from [found] if found else ()
            if cause and branch.is_exit:
                return  # whatever else hangs on this atom follows from that exit

    def _dividing(self, event: Event, pair: Pair, mismatch: Mismatch) -> Branch | None:
        open_branches = (one for one in event.branches if one.identity not in self._settled)
        return next(
            (one for one in open_branches if pair.only(self._guard(event, one), mismatch.side).meets(mismatch.where)),
            None,
        )

    def _blamed(self, queue: list[Guarded], pair: Pair, mismatch: Mismatch) -> tuple[Mismatch, Branch | None]:
        """Of several like events, the one to blame is not half of a pair that a callee balances."""
        ahead = mismatch.ahead
        branch = self._dividing(ahead.event, pair, mismatch)
        if (branch and branch.depth) or ahead.event.is_turn:
            for other in queue:
                if (
                    other.event.operation == ahead.event.operation
                    and not other.event.is_turn
                    and pair.only(other.guard, mismatch.side).meets(mismatch.where)
                ):
                    own = self._dividing(other.event, pair, mismatch)
                    if own and branch and (own.depth < branch.depth or ahead.event.is_turn):
                        return mismatch._replace(ahead=other), own
        return mismatch, branch

    def _is_implied(self, event: Event, branch: Branch) -> bool:
        """Whether a branch only repeats one that has been blamed."""
        earlier = [one.guard for one in event.branches if one.identity in self._settled]
        return bool(earlier) and not all_of(earlier).granting("assumed").meets(~branch.guard.granting("assumed"))

    def _imbalance(self, queue: list[Guarded], pair: Pair, mismatch: Mismatch, branch: Branch) -> Imbalance:
        side, start = mismatch.side, next(at for at, one in enumerate(queue) if one is mismatch.ahead)
        theirs = [one for one in queue if pair.only(one.guard, 1 - side) is not FALSE]
        has_other_arm = any(b.identity == branch.identity for one in theirs for b in one.event.branches)
        kept = (one for one in queue[start:] if any(b.identity == branch.identity for b in one.event.branches))
        alone = [mismatch.ahead] if has_other_arm else [one for one in kept if pair.only(one.guard, side) is not FALSE]
        later = next(
            (one.event for one in queue[start + 1 :] if pair.view(one.guard, 1 - side).meets(mismatch.where)), None
        )
        weighed = [(one, self._assumptions(one, queue, theirs, pair, mismatch, branch, later)) for one in alone]
        inside = next((one.event for one in queue[start:] if not one.event.is_turn), None)
        return Imbalance(branch, pair, mismatch, weighed, later, self._elsewhere(pair, mismatch, branch), inside)

    def _elsewhere(self, pair: Pair, mismatch: Mismatch, branch: Branch) -> Event | None:
        mine = mismatch.ahead.event
        for event in self._events if mine.group.members else ():
            arms = (one.guard for one in event.branches if one.identity == branch.identity)
            is_theirs = any(pair.only(guard.granting("assumed"), 1 - mismatch.side) is not FALSE for guard in arms)
            if is_theirs and event.pairs_with(mine) and event.group.members and event.group != mine.group:
                return event
        return None

    def _assumptions(
        self,
        sent: Guarded,
        queue: list[Guarded],
        theirs: list[Guarded],
        pair: Pair,
        mismatch: Mismatch,
        branch: Branch,
        later: Event | None,
    ) -> tuple[Assumption, ...]:
        event, cause = sent.event, pair.atom and pair.atom.cause
        found = [*branch.guard.assumptions, *(cause.assumptions if cause else ()), *event.guard.assumptions]
        found += [one for inner in event.branches for one in inner.guard.assumptions if one.kind is not Assumed.RANK]
        own = [pair.view(branch.guard.granting("assumed"), side).levels for side in (0, 1)]
        found += [Assumption(Assumed.SPLIT)] * bool(own[0] - own[1] and own[1] - own[0])
        if cause and cause.axis == DATA and not cause.is_position:
            is_sampling = event.is_sharded and event.kind == "forward"
            found.append(Assumption(Assumed.OWN_PROMPTS if is_sampling else Assumed.OUTCOME))
        if branch.kind == "loop" and Assumption(Assumed.FILE) in found:  # where training resumes
            found.append(Assumption(Assumed.SPLIT))
        if cause and cause.axis == EVERY and not cause.assumptions and not cause.is_exception:
            found.append(Assumption(Assumed.SPLIT if cause.origin == THE_RANK.origin else Assumed.CHANCE))
        found += groups.spanned(self._catalog, sent, pair) or ()
        found += _conditions(event, branch, pair, mismatch.side, self._forks)
        if branch.kind == "argument" and (twin := _twin(event, branch, queue)):
            found.append(Assumption(Assumed.UNANSWERED, twin.operation))
        if answer := _answer(sent, queue, theirs, pair, mismatch.side, branch):
            found.append(Assumption(Assumed.UNANSWERED, answer.operation))
            for one in (one for one in answer.branches if sent is mismatch.ahead and not cause and one.guard.varies):
                self._settled.setdefault(one.identity, (pair, mismatch.side))  # the answer is no fault of its own
        elif not event.has_gradients and Assumption(Assumed.BUFFERS) in found:
            # Such a broadcast pairs up with the one in the others' next forward.
            following = later or next(
                (one.event for one in queue if one.event.loops and branch.loops and one.event.has_gradients), None
            )
            if following and following.kind in ("forward", "backward"):
                found.append(Assumption(Assumed.UNANSWERED, following.kind))
        return tuple(dict.fromkeys(found))


def _granted(event: Event, guard: Guard) -> Guard:
    return (
        guard.granting("assumed", "sharding")
        if event.is_sharded or event.operation == SHARDED_FORWARD or event.guard.atoms("sharding")
        else guard.granting("assumed")
    )


def _conditions(event: Event, branch: Branch, pair: Pair, side: int, forks: set[Hashable]) -> list[Assumption]:
    """The tests in callees that the arguments do not settle, though the operation hangs on them."""
    own = branch.guard.granting("assumed")
    inner = [
        one
        for one in event.branches
        if one.depth > branch.depth
        and one.identity not in forks
        and pair.view(_granted(event, one.guard), side).levels - own.levels
    ]
    doubtful = (one for one in inner if one.kind == "guard" or _granted(event, one.guard).atoms("sharding", "unseen"))
    places = (one.test for one in doubtful if one.test != event.expected)
    found = [Assumption(Assumed.PATH, f"{os.path.basename(at.scope.module.path)}:{at.span[0]}") for at in places]
    if any(one.guard.atoms("switch") for one in event.branches):
        found.append(Assumption(Assumed.FIRST_CALL, event.chain[0].name))
    switched_on = own.granting("input", "sharding")
    may_let_all_in = switched_on is not own and pair.view(switched_on, 0).meets(pair.view(switched_on, 1))
    if may_let_all_in and any(_granted(event, one.guard).atoms("input") for one in inner):
        found.append(Assumption(Assumed.TOGETHER))
    return found


def _twin(event: Event, branch: Branch, queue: list[Guarded]) -> Event | None:
    """The same operation in the other arm of a branch, where the ranks that give another argument may be."""
    arms = {one.identity for one in event.branches if one is not branch}
    alike = (one.event for one in queue if one.event.operation == event.operation and one.event.chain != event.chain)
    return next(
        (one for one in alike if any(b.identity in arms and b not in event.branches for b in one.branches)), None
    )


def _answer(
    sent: Guarded, queue: list[Guarded], theirs: list[Guarded], pair: Pair, side: int, branch: Branch
) -> Event | None:
    """An event of the other rank's own that may answer this one: in a loop, or under a test that may mean the same."""
    event, mine = sent.event, pair.only(sent.guard, side)
    for other in theirs:
        own = pair.only(other.guard, 1 - side)
        is_opposite = branch.kind not in ("break", "continue") and any(
            one.identity == branch.identity or (one.test == branch.test and not one.guard.meets(branch.guard))
            for one in other.event.branches
        )
        is_alike = other.event.operation == event.operation
        if not own.meets(mine) and other is not sent:
            continue
        is_repeated = event.loops > branch.loops or other.event.loops > branch.loops
        differing = [sent.guard.space.atoms[level] for level in mine.levels ^ own.levels]
        is_unsure = any(atom.kind != "input" for atom in differing)
        is_same_callee = (
            bool(differing) and len(event.chain) > 1 and other.event.chain[0].callee is event.chain[0].callee
        )
        is_taken = any(
            half is not sent
            and half.event.pairs_with(other.event)
            and half.event.loops == other.event.loops
            and pair.only(half.guard, side) is own
            for half in queue
        )
        may_answer = ((is_alike or is_opposite) and is_repeated) or (is_alike and is_unsure) or is_same_callee
        if may_answer and (is_opposite or (not is_taken and pair.atom is None)):
            return other.event
    return None


def _without_quiet_forwards(trace: Sequence[Event]) -> Iterator[Event]:
    """Once all ranks have run a replicated model without gradients, another such forward sends nothing."""
    quiet: dict[object, Guard] = {}
    for event in trace:
        if event.kind == "forward" and event.operation == REPLICATED_FORWARD:
            guard = all_of(one.guard for one in event.branches)
            if not guard.splits_ranks:
                quiet[event.wrapping] = FALSE if event.has_gradients else guard
            elif not event.has_gradients and not guard.meets(~quiet.get(event.wrapping, FALSE)):
                continue
        yield event
