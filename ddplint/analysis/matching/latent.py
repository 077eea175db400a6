"""An imbalance is latent until the callers have had their say: their arguments or their own events may undo it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from ddplint.analysis.domain.events import Branch, Event
from ddplint.analysis.domain.guards import FALSE
from ddplint.analysis.domain.values import Const, Site
from ddplint.analysis.interpret import control, inputs, trace
from ddplint.analysis.interpret.frames import Frame, bound
from ddplint.analysis.matching.imbalances import Imbalance, Matcher
from ddplint.catalog.entries import RANK_RESULTS
from ddplint.limits import CALLER_LEVELS, MOST_CALLERS
from ddplint.program.scopes import Point, Scope

Key = tuple[Site, Site]


def imbalances(
    root: Frame, tracer: trace.Tracer, is_wanted: Callable[[Event, Branch], bool], with_raises: bool = True
) -> Iterator[Imbalance]:
    events = tracer.trace(trace.entry(root))
    raising = (lambda: control.raising(root)) if with_raises else (lambda: FALSE)
    return Matcher(root.program.catalog, root.guards, events, raising).imbalances(is_wanted)


def standing(root: Frame, keys: set[Key], below: tuple[Scope, ...] = ()) -> set[Key]:
    """Those of a function's imbalances that are still there under some chain of callers, or that no caller decides."""
    path = (root.scope, *below)
    if len(path) > CALLER_LEVELS or len(root.program.flows.callers(root.scope)) > MOST_CALLERS:
        return keys
    points = [one for one in inputs.callers(root) if one.scope not in path and _is_a_job(root, one)]
    found: set[Key] = set()
    is_decided = False
    for scope in dict.fromkeys(point.scope for point in points):
        caller, tracer, branches = root.interpreter.root(scope), trace.Tracer(path), {key[0] for key in keys - found}
        seen = {one.key for one in imbalances(caller, tracer, partial(_is_among, branches), with_raises=False)}
        if root.scope in tracer.entered:
            is_decided = True
            if left := (keys - found) & seen:
                found |= standing(caller, left, path)
        if found == keys:
            break
    return found if is_decided else keys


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
