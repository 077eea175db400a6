"""Gathers who waits in what, from the most telling evidence to the least."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ddplint.triage.crashes import rank_of_exit
from ddplint.triage.evidence import GLOO, IN_STACK, STORE, Evidence, Place, Speaker, Stack, Wait
from ddplint.triage.frames import operation_in, own
from ddplint.triage.lanes import Lanes
from ddplint.triage.operations import family
from ddplint.triage.ranks import LARGEST_WORLD, Identities, join_waits


def find_waits(
    evidence: Evidence, identities: Identities, stacks: Sequence[Stack], lanes: Sequence[Lanes], world_size: int
) -> list[Wait]:
    """Each kind of evidence speaks only for the ranks that the kinds before it left out."""
    waits = [wait for wait in join_waits(evidence, identities) if (wait.rank or 0) < LARGEST_WORLD]
    known = {wait.rank for wait in waits}
    if recorded := [wait for wait in evidence.pending if wait.rank not in known]:
        both = waits + recorded  # a log and a dump spell operations differently
        waits = [replace(wait, operation=family(wait.operation)) for wait in both] if waits else recorded
    if waits or not (evidence.stuck or evidence.faults):  # those send the signal too
        waits += _in_signals(evidence, identities, {wait.rank for wait in waits})
    waits = _named_by_launcher(waits, evidence, identities, world_size)
    if not waits or (lanes[:1] and lanes[0].clash and not evidence.dumped):
        waits = _at_parting(evidence, lanes, waits)
    return waits + _in_stacks(stacks, waits, stuck=bool(evidence.stuck))


def _in_signals(evidence: Evidence, identities: Identities, known: set[int | None]) -> Iterator[Wait]:
    """A dump signal names a rank that timed out, and shows whether its receiver has an operation under way."""
    for speaker, signal in evidence.signals.items():
        rank, enqueued, completed = identities.likely(speaker), signal.enqueued or 0, signal.completed or 0
        under_way = enqueued > max(completed, 0)
        if rank is not None and rank not in known and (under_way or signal.own):
            known.add(rank)
            sequence = completed + 1 if under_way and completed > 0 else None
            yield Wait(speaker._replace(rank=rank) if under_way else Speaker(rank), signal.place, sequence)
    senders = {signal.sender: signal.place for signal in evidence.signals.values()}
    failed = {identities.certain(speaker): place for speaker, place in evidence.failed.items()}
    for rank, place in (senders | failed).items():
        if rank is not None and rank not in known:
            yield Wait(Speaker(rank), place)


def _named_by_launcher(waits: list[Wait], evidence: Evidence, identities: Identities, world_size: int) -> list[Wait]:
    """A timeout outside NCCL may name no rank, but the launcher lists who raised."""
    nameless = [wait for wait in waits if wait.rank is None and wait.speaker.group in (GLOO, STORE)]
    if len(nameless) != 1 or evidence.errors:
        return waits
    failed = [exit for exit in evidence.exits.values() if exit.status == "1"]
    ranks = {rank_of_exit(exit, evidence, identities, world_size) for exit in failed} - {wait.rank for wait in waits}
    named = [replace(nameless[0], speaker=Speaker(rank, group=nameless[0].speaker.group)) for rank in ranks]
    return [wait for wait in waits if wait not in nameless] + (named or nameless)


def _at_parting(evidence: Evidence, lanes: Sequence[Lanes], reported: list[Wait]) -> list[Wait]:
    """Without word of what ended, ranks wait where their operations first differ."""
    if not lanes or (evidence.dumped and not lanes[0].clash):
        return reported
    timeouts = {wait.rank: wait.timeout for wait in reported}
    parted = lanes[0].at_parting()
    return [wait for wait in reported if wait.rank not in parted and wait.speaker.group not in ("", lanes[0].group)] + [
        replace(
            Wait.at(Speaker(rank, group=lanes[0].group, unique=True), Place("", 0), each), timeout=timeouts.get(rank)
        )
        for rank, each in parted.items()
    ]


def _in_stacks(stacks: Sequence[Stack], reported: list[Wait], stuck: bool) -> list[Wait]:
    known = {wait.rank for wait in reported} | ({None} if reported else set())  # a nameless one may be among those
    live = [(stack, operation_in(stack.frames)) for stack in stacks if stack.state == "live"]
    live = [(stack, operation) for stack, operation in live if stack.speaker.rank not in known]
    waiting = [(stack, operation) for stack, operation in live if operation is not None]
    if not (waiting or reported or stuck) and len(live) > 1:
        # NCCL's calls return at once, and the rank then blocks at a later line that needs the GPU.
        waiting = [(stack, "") for stack, _ in live if own(stack.frames)]
    return [
        Wait(Speaker(stack.speaker.rank, group=IN_STACK), stack.place, operation=operation or "")
        for stack, operation in waiting
    ]


def count_waiters(waits: Sequence[Wait], evidence: Evidence) -> int:
    outside = {wait.rank for wait in waits if wait.speaker.group in (GLOO, STORE)}
    others = [wait.rank for wait in waits if wait.rank is None or wait.rank not in outside]
    nameless = others.count(None) - (None in outside)
    counted = len(set(others) - {None}) + nameless + max(len(outside), evidence.nameless.total())
    return min(LARGEST_WORLD, max([counted, *(sum(counts.values()) for counts in evidence.folds.values())]))
