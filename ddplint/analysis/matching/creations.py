"""Timeouts that are given when the default process group already exists."""

from __future__ import annotations

from collections.abc import Iterator

from ddplint.analysis.domain.events import Event, Timeout
from ddplint.analysis.domain.guards import Guard, all_of
from ddplint.analysis.interpret import trace
from ddplint.analysis.interpret.frames import Frame
from ddplint.analysis.matching.candidates import ShadowedTimeout


def shadowed_timeouts(root: Frame) -> Iterator[ShadowedTimeout]:
    if len(root.program.creating[root.scope]) < 2 or root.scope.module.is_test:  # tests make groups again and again
        return
    earlier: list[Event] = []
    events = list(trace.Tracer(effect=trace.CREATING).trace(root, is_parted=True))
    ways = {(one.chain[0].site, one.chain[-1].site) for one in events}
    for second in events:
        if second.kind == "destroy":
            earlier = []
            continue
        free = _guard(second)
        for first in earlier if second.timeout and second.timeout.is_given and not _is_listed(root, second) else ():
            # An earlier call that runs the same initialiser has had its chance to give this timeout.
            is_apart = (first.chain[0].site, second.chain[-1].site) not in ways
            if is_apart and _differ(first.timeout, second.timeout) and free.meets(_guard(first)):
                yield ShadowedTimeout(first, second, (*first.guard.assumptions, *second.guard.assumptions))
                break
            free &= ~_guard(first)
        earlier.append(second)


def _is_listed(root: Frame, event: Event) -> bool:
    """Whether it is the work of a class that the catalog lists, and so took place when the object was built."""
    owner = event.chain[-1].site.scope.owner
    entry = root.program.catalog.functions.get(root.program.names.dotted(owner)) if owner else None
    return bool(entry and entry.creates)


def _guard(event: Event) -> Guard:
    """A test for the group's absence counts as passed, since the job is taken to be initialised everywhere else."""
    return (event.guard & all_of(one.guard for one in event.branches)).granting("assumed")


def _differ(kept: Timeout | None, asked: Timeout | None) -> bool:
    if not kept or not asked:
        return False
    return asked.seconds != kept.seconds if asked.seconds and kept.seconds else kept.is_given is False
