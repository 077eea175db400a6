"""An imbalance is latent until the callers have had their say: their arguments or their own events may undo it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from itertools import chain

from ddplint.analysis.domain.assumptions import Assumed
from ddplint.analysis.domain.events import Branch, Event
from ddplint.analysis.domain.guards import FALSE
from ddplint.analysis.domain.values import Const, Site
from ddplint.analysis.interpret import inputs, trace
from ddplint.analysis.interpret.frames import Frame, bound
from ddplint.analysis.matching.imbalances import Imbalance, Matcher, owner
from ddplint.catalog.entries import RANK_RESULTS
from ddplint.limits import CALLER_LEVELS, MOST_CALLERS, MOST_STEPS, MOST_SWEPT_ATOMS, MOST_UNROLLED
from ddplint.program.scopes import Point, Scope

Key = tuple[Site, Scope]


def standing(root: Frame, found: Mapping[Key, Imbalance], below: tuple[Scope, ...] = ()) -> set[Key]:
    """Those of a function's imbalances that are still there under some chain of callers, or that no caller decides."""
    path = (root.scope, *below)
    if (
        root.arguments
        or len(path) > CALLER_LEVELS
        or len({one.scope for one in root.program.flows.callers(root.scope)}) > MOST_CALLERS
    ):
        return set(found)
    points = [one for one in inputs.callers(root) if one.scope not in path and _is_a_job(root, one)]
    kept: set[Key] = set()
    traces: list[list[Event]] = []
    for scope in dict.fromkeys(point.scope for point in points):
        if root.budget.left < MOST_STEPS // 2:
            return set(found)
        caller, left = root.interpreter.root(scope), found.keys() - kept
        tracer = trace.Tracer(path, shown={site for key in left for site in _sites(found[key])[:MOST_UNROLLED]})
        events = tracer.trace(trace.entry(caller)) if left else []
        if root.scope in tracer.entered:
            traces.append(events)
            matcher = Matcher(root.program.catalog, root.guards, events, lambda: FALSE)
            seen = {one.key for one in matcher.imbalances(partial(_is_among, {key[0] for key in left}))} & left
            kept |= standing(caller, {key: found[key] for key in seen}, path) if seen else seen
    events = [event for one in traces for event in one]
    is_fixed = bool(below) and len(root.scope.body.signature) == root.scope.has_receiver  # no argument turns it off
    return kept | {key for key, one in found.items() if not traces or _is_undecided(one, events, is_fixed)}


def _sites(found: Imbalance) -> list[Site]:
    return list(dict.fromkeys(one.event.chain[owner(one.event, found.branch)].site for one, _ in found.alone))


def _is_undecided(found: Imbalance, events: list[Event], is_fixed: bool) -> bool:
    """Whether the callers run an operation but lose sight of why its branch divides the ranks."""
    branch, sites = found.branch, _sites(found)
    sent = [event for event in events if any(link.site in sites for link in event.chain)]
    guards = [one.guard for event in sent for one in event.branches if one.site == branch.site]
    if not sent:
        return is_fixed
    if any(guard.varies for guard in guards):  # the comparison may have left out the worlds that show it
        branches = [(event, one) for event in events for one in event.branches]
        around = (one for event, one in branches if one.depth < _depth(event, branch.site.scope))
        levels = frozenset[int]().union(*(one.guard.levels for _, one in branches))
        return len(levels) > MOST_SWEPT_ATOMS and not any(one.guard.varies for one in around)
    if any(guard.atoms("agreed") for guard in guards):
        return False
    causes = (atom.cause for atom in branch.guard.atoms("divergent") if atom.cause)
    needs = {one.kind for one in chain(branch.guard.assumptions, *(cause.assumptions for cause in causes))}
    return (
        is_fixed
        or Assumed.FIELD in needs
        or (bool(guards) and needs.isdisjoint((Assumed.RANK, Assumed.DATA, Assumed.LOADER)))
    )


def _is_a_job(callee: Frame, point: Point) -> bool:
    """A call that spells out the rank, as in `worker(0, 1)`, runs a single process and says nothing about a job."""
    names = callee.program.catalog.parameter_stand_ins
    ranks = [at for at, one in enumerate(callee.scope.body.signature) if names.get(one[0]) in RANK_RESULTS]
    frames = inputs.called_from(callee, point) if ranks else ()
    return not any(
        (given := bound(frame, at)) and given.get() in (Const(0), Const(-1)) for frame in frames for at in ranks
    )


def _is_among(sites: set[Site], event: Event, branch: Branch) -> bool:
    return branch.site in sites


def _depth(event: Event, function: Scope) -> int:
    """At which an event's chain is in a function. Past its end, if it never is."""
    return next((at for at, link in enumerate(event.chain) if link.site.scope is function), len(event.chain))
