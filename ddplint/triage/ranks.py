"""Works out the global rank behind each line, and joins the lines that tell of one wait."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise

from ddplint.triage.evidence import DEFAULT_GROUP, GLOO, Evidence, Speaker, Wait
from ddplint.triage.frames import is_rank

LARGEST_WORLD = 1 << 20  # a rank beyond this is two numbers run together
QUEUE_DEPTH = 100  # a rank reports the operations queued behind the stuck one too, in any order


class Identities:
    """Answers which global rank a speaker is, where the log can tell."""

    def __init__(self, evidence: Evidence) -> None:
        errors = [speaker for speaker, _ in evidence.errors]
        speakers = [*evidence.waits, *evidence.signals, *evidence.failed, *evidence.stuck, *errors]
        self._ranks_of_label: dict[str, set[int]] = defaultdict(set)
        for speaker in speakers:
            if speaker.label and speaker.rank is not None:
                self._ranks_of_label[speaker.label].add(speaker.rank)
        self.labels_are_ranks = _labels_are_ranks(speakers, evidence)
        named = [(speaker, self.certain(speaker)) for speaker in speakers if speaker.local is not None]
        self._shifted = any(rank not in (None, speaker.local) for speaker, rank in named) or any(
            self.certain(speaker) is None and _from_several_processes(waits, evidence)
            for speaker, waits in evidence.waits.items()
        )
        self._world_like = {speaker.group for speaker, rank in named if rank == speaker.local}

    def certain(self, speaker: Speaker) -> int | None:
        if speaker.rank is not None:
            return speaker.rank
        if speaker.group == DEFAULT_GROUP:
            return speaker.local
        if speaker.label.isdigit():
            return int(speaker.label) if self.labels_are_ranks else None
        ranks = self._ranks_of_label.get(speaker.label, set())
        return min(ranks) if len(ranks) == 1 else None

    def likely(self, speaker: Speaker) -> int | None:
        """Takes a rank within a group as global, if nothing in the log speaks of subgroups."""
        rank = self.certain(speaker)
        named_subgroup = speaker.group[:1].isdigit() and speaker.group not in self._world_like
        return speaker.local if rank is None and not (self._shifted or named_subgroup) else rank


def _from_several_processes(waits: list[Wait], evidence: Evidence) -> bool:
    """Up to torch 2.1 a subgroup shows only in this: a rank's number comes twice, and not for a queued operation."""
    restarts = [exit.place for exit in evidence.exits.values()]
    timed = [wait for wait in waits if wait.speaker.local is not None and wait.sequence and wait.elapsed]
    return any(
        one.elapsed != other.elapsed
        and not 0 < abs((one.sequence or 0) - (other.sequence or 0)) < QUEUE_DEPTH
        and not any(one.place < place < other.place for place in restarts)
        for one, other in pairwise(timed)
    )


def _labels_are_ranks(speakers: list[Speaker], evidence: Evidence) -> bool:
    """srun numbers its tasks, and a task is a whole node if it runs torchrun."""
    members = defaultdict(set)
    for speaker in speakers:
        if speaker.label.isdigit():
            label = int(speaker.label)
            if speaker.rank not in (None, label) or (speaker.local or 0) > label:
                return False
            if speaker.local is not None:
                members[label, speaker.group].add(speaker.local)
    dumps = [stack for stack in evidence.stacks.values() if stack.state == "live" and stack.speaker.rank is None]
    dumped = Counter(stack.speaker.label for stack in dumps if is_rank(stack.frames))
    shared = any(count > 1 for label, count in (evidence.nameless | dumped).items() if label.isdigit())
    return not (shared or any(evidence.launcher_labels) or any(len(found) > 1 for found in members.values()))


def join_waits(evidence: Evidence, identities: Identities) -> list[Wait]:
    """One wait for each rank and group, and one for each nameless line that repeats no other."""
    lines = sorted((wait for waits in evidence.waits.values() for wait in waits), key=lambda wait: wait.place)
    by_rank: dict[int, list[Wait]] = defaultdict(list)
    doubtful = []
    for line in lines:
        rank = identities.certain(line.speaker)
        if rank is None:
            doubtful.append(line)
        else:
            _add(by_rank[rank], _with_rank(line, rank))

    by_local = defaultdict(set)
    for rank, waits in by_rank.items():
        for wait in waits:
            by_local[wait.speaker.local].add(rank)
    nameless: list[Wait] = []
    for line in sorted(doubtful, key=lambda wait: wait.speaker.local is None):
        local = line.speaker.local
        owner = _owner(line, {rank: by_rank[rank] for rank in (by_rank if local is None else by_local[local])})
        rank = identities.likely(line.speaker) if owner is None else owner
        _add(nameless if rank is None else by_rank[rank], _with_rank(line, rank))
    return [wait for rank in sorted(by_rank) for wait in _earliest(by_rank[rank])] + nameless


def _with_rank(wait: Wait, rank: int | None) -> Wait:
    return replace(wait, speaker=wait.speaker._replace(rank=rank))


def _owner(line: Wait, waits_by_rank: dict[int, list[Wait]]) -> int | None:
    """The rank whose other lines this one repeats or completes."""
    if line.speaker.group == GLOO and line.speaker.local is None:
        return None
    fitting = [(wait, rank) for rank, waits in waits_by_rank.items() for wait in waits if _agree(wait, line)]
    return min(fitting, key=lambda pair: pair[0].elapsed is None)[1] if fitting else None


def _details(wait: Wait) -> tuple[object, ...]:
    return wait.speaker.local, wait.speaker.group or None, wait.sequence, wait.operation or None, wait.elapsed


def _agree(one: Wait, other: Wait) -> bool:
    return all(None in pair or pair[0] == pair[1] for pair in zip(_details(one), _details(other), strict=True))


def _add(waits: list[Wait], line: Wait) -> None:
    for index, wait in enumerate(waits):
        if _agree(wait, line):
            speaker = wait.speaker if wait.speaker.group else line.speaker
            local = line.speaker.local if wait.speaker.local is None else wait.speaker.local
            known = {name: value for name, value in vars(wait).items() if value not in (None, "")}
            known.update(speaker=speaker._replace(local=local), repeats=max(wait.repeats, line.repeats))
            waits[index] = replace(line, **known)
            return
    waits.append(line)


def _earliest(waits: list[Wait]) -> list[Wait]:
    chosen: dict[str, Wait] = {}
    for wait in waits:
        group = wait.speaker.group
        if not group:  # a later report from a group that the rank named before
            group = next((name for name, old in chosen.items() if old.speaker.local == wait.speaker.local), "")
        old = chosen.setdefault(group, wait)
        if wait.sequence and old.sequence and 0 < old.sequence - wait.sequence < QUEUE_DEPTH:
            chosen[group] = replace(wait, speaker=old.speaker)
    return list(chosen.values())
