"""Draws from the evidence what it proves, and no more."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ddplint.triage.crashes import Crash, find_crashes
from ddplint.triage.evidence import DEFAULT_GROUP, GLOO, Evidence, Fault, Place, Speaker, Stack, Wait
from ddplint.triage.frames import is_rank
from ddplint.triage.groups import Group, headcount, sort_into_groups
from ddplint.triage.lanes import Lanes, line_up
from ddplint.triage.operations import members_implied
from ddplint.triage.positions import Position, fold, named_stacks
from ddplint.triage.ranks import LARGEST_WORLD, Identities
from ddplint.triage.waits import count_waiters, find_waits

Verdict = Literal[
    "rank-crashed",
    "mismatch",
    "network-error",
    "missing-ranks",
    "all-waiting",
    "watchdog-stuck",
    "rendezvous-failed",
    "no-failure",
]


@dataclass(frozen=True)
class Diagnosis:
    """The one model of the ranks, whatever the evidence was."""

    evidence: Evidence
    world_size: int
    world_size_given: bool  # otherwise it is the least that the log allows
    groups: list[Group]
    waiting: set[int]
    unnamed: int  # processes that waited too, in lines that do not say which
    stuck: set[int]
    idle: dict[int, int | None]  # alive and in no operation of the default group, with the last one begun
    errors: dict[int, str]
    cut_off: set[int]  # lost their connection to a peer
    crashes: list[Crash]
    elsewhere: set[int]  # a dump shows them, and in no wait
    lanes: list[Lanes]
    positions: Sequence[Position] = ()
    verdict: Verdict = "no-failure"
    suspects: set[int] | None = None  # None: the log cannot tell

    @property
    def waits(self) -> list[Wait]:
        return [wait for group in self.groups for wait in group.waits]

    @property
    def silent(self) -> set[int]:
        return set(range(self.world_size)) - self.waiting

    @property
    def divided(self) -> list[Group]:
        return [group for group in self.groups if len(group.camps) > 1]

    @property
    def timeout(self) -> float | None:
        """The one that ran out first, in the group where ranks disagree if there is one."""
        timed = [wait for wait in self.waits if wait.timeout is not None]
        central = [wait for group in self.divided for wait in group.waits if wait.timeout is not None]
        if not timed:
            return next((fault.timeout for fault in self.faults if fault.timeout is not None), None)
        return min(central or timed, key=lambda wait: wait.place).timeout

    @property
    def faults(self) -> list[Fault]:
        """Those that the verdict rests on."""
        kind = {"network-error": "network", "rendezvous-failed": "rendezvous"}.get(self.verdict)
        return _first_faults(self.evidence, kind) if kind else []


def diagnose(evidence: Evidence, world_size: int | None = None) -> Diagnosis:
    identities = Identities(evidence)
    stacks, lanes = named_stacks(evidence, identities), line_up(evidence)
    waits = find_waits(evidence, identities, stacks, lanes, world_size or 0)
    waiting = {wait.rank for wait in waits if wait.rank is not None}
    stuck = {rank for rank in map(identities.likely, evidence.stuck) if rank is not None}
    signalled = {identities.likely(speaker): signal for speaker, signal in evidence.signals.items()}
    errors = [(identities.likely(error.speaker), error) for error in evidence.errors.values()]
    live = [stack.speaker.rank for stack in stacks if stack.state == "live"]
    dumped = {*evidence.dumped, *(rank for group in lanes for rank in group.ranks)}
    dumped.update(rank for rank in live if rank is not None)

    seen = {*waiting, *stuck, *signalled, *dumped, *evidence.blamed, *(rank for rank, _ in errors)}
    seen.update(exit.rank for exit in evidence.exits.values())
    highest = max((rank for rank in seen if rank is not None and rank < LARGEST_WORLD), default=-1)
    if world_size is not None and highest >= world_size:
        world_size = None  # the evidence knows better
    waiters = count_waiters(waits, evidence)
    stated = (evidence.world_size, evidence.node_size, live.count(None), *map(members_implied, waits))
    least = max(size for size in stated if size <= LARGEST_WORLD)
    world = world_size or max(highest + 1, waiters, least)
    if waiters >= world and (world_size or least == world):
        waiting = set(range(world))

    inferred = {wait.rank for wait in waits if wait.inferred}  # a rank can die with an operation under way
    crashes = find_crashes(evidence, identities, (waiting - inferred) | stuck, world)
    dead = {crash.rank for crash in crashes if crash.rank is not None}
    waiting -= dead
    facts = Diagnosis(
        evidence,
        world,
        world_size is not None,
        sort_into_groups(waits, world, evidence.members),
        waiting,
        unnamed=max(0, min(waiters, world) - len(waiting)),
        stuck=stuck,
        idle={rank: signal.enqueued for rank, signal in signalled.items() if rank is not None and rank not in waiting},
        errors={rank: error.text for rank, error in reversed(errors) if rank is not None},
        cut_off={rank for rank, error in errors if rank is not None and error.fallout},
        crashes=crashes,
        elsewhere=dumped - waiting,
        lanes=lanes,
    )
    # The error of a rank that waited is fallout, but its traceback still shows where the rank was.
    stacks += [
        Stack(Speaker(rank), error.place, error.frames, "died")
        for rank, error in errors
        if error.frames and rank in waiting | stuck | facts.cut_off
    ]
    facts = replace(facts, positions=fold([*stacks, *_last_stacks(crashes)], _unplaced(facts), dead))
    verdict, suspects = _judge(facts)
    return replace(facts, verdict=verdict, suspects=suspects or None)


def _last_stacks(crashes: list[Crash]) -> Iterator[Stack]:
    for crash in crashes:
        if crash.frames and is_rank(crash.frames):
            yield Stack(Speaker(crash.rank), Place("", 0), crash.frames, "died")


def _unplaced(facts: Diagnosis) -> set[int]:
    """The ranks that nameless stacks can belong to."""
    if facts.crashes:
        return _dead(facts) or set()
    return facts.waiting - {wait.rank for wait in facts.waits if wait.elapsed is not None}


def _first_faults(evidence: Evidence, kind: str) -> list[Fault]:
    """Ranks that give up a wait break their connections, so later faults are fallout."""
    faults = [fault for fault in evidence.faults.values() if fault.kind == kind]
    return [
        fault for fault in faults if not fault.place.follows(evidence.first_signs.get(fault.place.path, fault.place))
    ]


def _judge(facts: Diagnosis) -> tuple[Verdict, set[int] | None]:
    if facts.crashes:
        return "rank-crashed", _dead(facts)
    if facts.divided:
        return "mismatch", _outvoted(facts.divided)
    if _first_faults(facts.evidence, "network"):
        return "network-error", None
    if not facts.groups:
        return _without_waits(facts.evidence), None
    missing = len(facts.silent) > facts.unnamed or (facts.world_size == 1 and not facts.world_size_given)
    if not missing and (strays := _strays(facts)):
        return "mismatch", strays if 2 * len(strays) < facts.world_size else None
    if len(found := _sides(facts, missing)) > 1:
        (most, _), *others = found
        return "mismatch", _minority(others) if most > others[0][0] else None
    return ("missing-ranks", _missing(facts)) if missing else ("all-waiting", None)


def _without_waits(evidence: Evidence) -> Verdict:
    if evidence.stuck:
        return "watchdog-stuck"
    lost = [error for error in evidence.errors.values() if error.fallout]
    if _first_faults(evidence, "rendezvous") and not any(error.uncaught for error in lost):
        return "rendezvous-failed"
    lost_peer = any(error.uncaught or error.text.startswith(("RuntimeError", "torch.")) for error in lost)
    return "rank-crashed" if lost_peer else "no-failure"


def _dead(facts: Diagnosis) -> set[int] | None:
    dead = {crash.rank for crash in facts.crashes if crash.rank is not None}
    missing = _missing(facts) if facts.waiting else None
    return dead or (missing if missing and len(missing) == 1 else None)


Side = tuple[int, set[int]]  # how many processes, and the ranks known among them


def _sides(facts: Diagnosis, missing: bool) -> list[Side]:
    """The ranks on each backend, or else at each line, the largest side first."""
    if missing and (facts.elsewhere or facts.evidence.blamed):  # those would hold up any operation
        return []
    on_nccl = {wait.rank for wait in facts.waits if wait.elapsed is not None and wait.rank is not None}
    on_gloo = {wait.rank for wait in facts.waits if wait.speaker.group == GLOO}
    others = len(facts.waiting) + facts.unnamed - len(on_nccl)
    sides: dict[object, list[Side]] = defaultdict(list)
    if on_nccl and on_gloo and others and not on_nccl & on_gloo:
        sides.update(nccl=[(len(on_nccl), on_nccl)], gloo=[(others, facts.waiting - on_nccl)])
    elif not (missing and any(wait.sequence is not None for wait in facts.waits)):  # numbers say more than lines
        waiting = [
            position
            for position in facts.positions
            if position.lines and position.state in ("live", "recorded", "waited")
            if position.operation is not None or not facts.waiting.isdisjoint(position.ranks) or not missing
        ]
        depth = min((len(position.lines) for position in waiting), default=0)  # a paste may lack outer frames
        for position in waiting:
            sides[position.lines[-depth:]].append((position.headcount, set(position.ranks)))
    joined = [
        (sum(count for count, _ in side), set[int]().union(*(ranks for _, ranks in side))) for side in sides.values()
    ]
    return sorted(joined, key=lambda side: -side[0])


def _minority(sides: list[Side]) -> set[int] | None:
    ranks = {rank for _, named in sides for rank in named}
    return ranks if len(ranks) == sum(count for count, _ in sides) else None


def _outvoted(groups: list[Group]) -> set[int] | None:
    odd: list[Wait] = []
    for group in groups:
        largest, *others = group.camps
        if headcount(largest) > headcount(others[0]):
            odd += [wait for camp in others for wait in camp]
    ranks = {wait.rank for wait in odd if wait.rank is not None}
    return ranks if all(wait.rank is not None and wait.repeats == 1 for wait in odd) else None


def _missing(facts: Diagnosis) -> set[int] | None:
    silent = facts.silent
    if blamed := facts.evidence.blamed & silent:
        return blamed
    if facts.unnamed:
        accounted = (facts.idle.keys() | facts.stuck | facts.elsewhere) & silent
        return accounted if len(accounted) == len(silent) - facts.unnamed else None
    awaited = {rank for group in facts.groups for rank in group.members(facts.world_size) or silent}
    silent = silent & awaited or silent
    return silent & facts.elsewhere or silent - facts.cut_off or silent


def _strays(facts: Diagnosis) -> set[int]:
    """Ranks that wait in one group while another waits for them, when no group has all its members."""
    absent = [(group, group.absent(facts.world_size)) for group in facts.groups if len(group.waits) > 1]
    if facts.unnamed or not all(ranks for _, ranks in absent):
        return set()
    placed = {
        wait.rank for wait in facts.waits if wait.operation and (wait.speaker.local is not None or wait.speaker.unique)
    }
    _, ranks = max(absent, key=lambda pair: (len(pair[0].waits), pair[0].name == DEFAULT_GROUP), default=(None, set()))
    return {rank for rank in ranks if rank in placed}
