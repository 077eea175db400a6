"""Tells a process that died first from the errors and exits that any hang leaves behind."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from ddplint.triage.evidence import Error, Evidence, Exit, Frame, Place
from ddplint.triage.ranks import Identities

LARGEST_USUAL_NODE = 8
QUIET_LINES = 4  # with more output than this after it, a traceback may have been handled
QUIET_LINES_AFTER_MEMORY = 40

_KILLED = "killed by SIGKILL, usually for lack of host memory"
_FATAL_EXITS = {
    **dict.fromkeys(("-9", "SIGKILL", "Killed"), _KILLED),
    **dict.fromkeys(("-11", "SIGSEGV", "Segmentationfault"), "segmentation fault"),
    **dict.fromkeys(("-7", "SIGBUS", "Buserror"), "bus error"),
    **dict.fromkeys(("OutOfMemory", "oom-kill", "oom_kill"), "out of host memory"),
}
_TOLD_TO_STOP = ("-15", "-2", "-1")
_ABORTED = "-6"  # how the watchdog ends a process
# How a process ends that cannot reach the others.
_UNREACHABLE = re.compile(r"NCCL|nccl|Gloo|socket|DistNetworkError|Rendezvous|Address already in use|^exit code")


@dataclass(frozen=True)
class Crash:
    rank: int | None
    cause: str
    frames: tuple[Frame, ...] = ()


def rank_of_exit(exit: Exit, evidence: Evidence, identities: Identities, world_size: int) -> int | None:
    if exit.rank is not None:
        return exit.rank
    if exit.task:
        return int(exit.task) if identities.labels_are_ranks else None
    one_node = world_size <= (evidence.node_size if evidence.node_size > 1 else LARGEST_USUAL_NODE)
    return exit.local if one_node else None


def find_crashes(evidence: Evidence, identities: Identities, alive: Collection[int], world_size: int) -> list[Crash]:
    """`alive` are the ranks that were still there to report the hang, so their errors did not cause it."""
    if len(alive) >= world_size > 1:
        return []
    signs = evidence.first_signs
    hung = bool(signs)
    marks_uncaught = any(speaker.rank is not None for speaker in evidence.waits)

    def is_late(place: Place) -> bool:
        return place.follows(signs.get(place.path, place))

    def is_last_word(error: Error) -> bool:
        path, line = error.place
        silence_ends = signs[path].line if path in signs else evidence.ends[path]
        return silence_ends - line <= (QUIET_LINES_AFTER_MEMORY if error.out_of_memory else QUIET_LINES)

    def is_cause(error: Error, rank: int | None) -> bool:
        if error.fallout or rank in alive:
            return False
        if is_late(error.place):  # logs that were joined end to end put a cause after its effects
            return error.out_of_memory and rank is not None
        confirmed = any(rank is None or named in (rank, None) for _, named in failures)
        fell_silent = hung and rank is not None and not marks_uncaught
        return error.uncaught or confirmed or fell_silent or is_last_word(error)

    exits = [(exit, rank_of_exit(exit, evidence, identities, world_size)) for exit in evidence.exits.values()]
    errors = [(error, identities.likely(error.speaker)) for error in evidence.errors.values()]
    cut_off = {rank for error, rank in errors if error.fallout}
    exits = [(exit, rank) for exit, rank in exits if exit.first and rank not in alive]
    failures = [
        (exit, rank)
        for exit, rank in exits
        if exit.status not in (*_TOLD_TO_STOP, *_FATAL_EXITS)
        and not (hung and exit.status == _ABORTED)
        and not is_late(exit.place)
        and (rank is None or rank not in cut_off)
    ]

    crashes = [Crash(rank, error.text, error.frames) for error, rank in errors if is_cause(error, rank)]
    unowned = next((crash for crash in reversed(crashes) if crash.rank is None), None)
    for exit, rank in exits:
        if exit.status in _FATAL_EXITS and not (exit.status == "Killed" and (crashes or is_late(exit.place))):
            crashes.append(Crash(rank, _FATAL_EXITS[exit.status]))
        elif (exit, rank) in failures and (unowned or not crashes):
            crashes.append(replace(unowned, rank=rank) if unowned else Crash(rank, f"exit code {exit.status}"))
    if evidence.faults:
        crashes = [crash for crash in crashes if not _UNREACHABLE.search(crash.cause)]
    first_causes = {crash.rank: crash for crash in reversed(crashes)}
    named = [crash for rank, crash in first_causes.items() if rank is not None]
    return sorted(named, key=lambda crash: crash.rank or 0) or list(first_causes.values())
