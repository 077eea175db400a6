"""Ranks the lines that may have caused a hang by how well they would explain the evidence."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ddplint.finding import Finding, Location
from ddplint.report.text import shown_path
from ddplint.triage.diagnosis import Diagnosis
from ddplint.triage.evidence import Frame, Wait, is_subgroup
from ddplint.triage.explanation import DEFAULT_TIMEOUTS
from ddplint.triage.operations import could_be_barrier, family, is_rng_broadcast, sent_by
from ddplint.triage.partings import Parting, Reason
from ddplint.triage.positions import Position
from ddplint.triage.words import duration, named, operation, processes, who

NOT_IN_THE_CODE = ("no-failure", "network-error", "rendezvous-failed")
CONFIDENCES = ("high", "medium", "low")
UNEVEN_STEPS = ("DDP102", "DDP104", "DDP105", "DDP106")
MODEL_CALLS = ("DDP201", "DDP204", "DDP205")
RAISE = ("DDP108", "DDP203")  # these end in an exception, not in a wait
PARTING = ("DDP1", "DDP201", "DDP204", "DDP205")  # the prefixes of rules that say where ranks part
NO_SYMPTOM = ("DDP001", "DDP002", "DDP003", "DDP202")
ANNOUNCED = ("predict", "evaluat", "validat", "checkpoint")  # calls that frameworks announce as they begin


@dataclass(frozen=True)
class Candidate:
    location: Location
    message: str
    score: int
    reasons: list[str]
    finding: Finding | None = None


def find_candidates(
    diagnosis: Diagnosis, positions: Sequence[Position], findings: Iterable[Finding], partings: Iterable[Parting] = ()
) -> list[Candidate]:
    """The best first. `positions` hold only frames of the source."""
    if diagnosis.verdict in NOT_IN_THE_CODE:
        return []
    surest_first = sorted(findings, key=lambda finding: (CONFIDENCES.index(finding.confidence), finding.location))
    found = [_weighed(diagnosis, positions, finding) for finding in surest_first]
    for parting in partings:
        score, reasons = parting.score, [text for _, text in parting.reasons]
        named = [at for at, one in enumerate(found) if one.finding and _names(one.finding, parting.location)]
        for at in named:  # the finding says more, so it stands for both
            if found[at].score < score:
                why = f"about line {parting.location.line}: {reasons[0]}"
                found[at] = replace(found[at], score=score, reasons=[why, *found[at].reasons])
        if not named:
            found.append(Candidate(parting.location, parting.message, score, reasons))
    return sorted((candidate for candidate in found if candidate.score > 0), key=lambda candidate: -candidate.score)


def _names(finding: Finding, place: Location) -> bool:
    conditions = (step.location for step in finding.steps if step.role == "condition")
    is_there = any(one.path == place.path and one.line == place.line for one in (finding.location, *conditions))
    return is_there and finding.code.startswith(PARTING)


def _weighed(diagnosis: Diagnosis, positions: Sequence[Position], finding: Finding) -> Candidate:
    reasons = sorted(_reasons(diagnosis, positions, finding), key=lambda reason: -reason[0])
    score = sum(points for points, _ in reasons)
    return Candidate(finding.location, finding.message, score, [text for _, text in reasons], finding)


def _reasons(diagnosis: Diagnosis, positions: Sequence[Position], finding: Finding) -> Iterator[Reason]:
    if finding.code in NO_SYMPTOM:
        return
    if finding.code == "DDP306":
        yield from _late(diagnosis, positions, finding)
        return
    if finding.code.startswith("DDP3"):
        yield from _timeout(diagnosis, finding)
        return
    yield from _stacks(positions, finding)
    if diagnosis.verdict == "rank-crashed":
        if finding.code == "DDP205" and any("finished reduction" in crash.cause for crash in diagnosis.crashes):
            yield 5, "DDP raised the error that it gives for parameters without a gradient"
    elif finding.code not in RAISE:
        yield from _operation(diagnosis, finding)
        yield from _ranks(diagnosis, finding)
        yield from _last_output(diagnosis, finding)


def _timeout(diagnosis: Diagnosis, finding: Finding) -> Iterator[Reason]:
    logged, asked, in_force = diagnosis.timeout, finding.symptom.timeout_asked, finding.symptom.timeout_in_force
    if logged is None or diagnosis.verdict not in ("missing-ranks", "all-waiting") or asked == logged:
        return
    if not (logged == in_force or (logged in DEFAULT_TIMEOUTS and in_force in (None, *DEFAULT_TIMEOUTS))):
        return
    if asked is None:
        yield 2, f"the timeout given here is lost, and the job ran with {duration(logged)}"
    else:
        yield 5 if asked > logged else 1, f"the code asks for {duration(asked)}, but the job had {duration(logged)}"
    if in_force == logged:
        yield 1, f"{duration(logged)} is just what this mistake leaves in force"
    if finding.code == "DDP303" and not any(is_subgroup(group.name) for group in diagnosis.groups):
        yield -3, "against it: the log shows no wait in a subgroup"


def _late(diagnosis: Diagnosis, positions: Sequence[Position], finding: Finding) -> Iterator[Reason]:
    """A slow rank explains only a job in which the others waited for it, and none went astray."""
    if diagnosis.verdict != "missing-ranks":
        return
    yield 1, "some ranks never arrived, and may only have been late"
    yield from _stacks(positions, finding)
    yield from _operation(diagnosis, finding)
    yield from _ranks(diagnosis, finding)
    if diagnosis.timeout and diagnosis.timeout not in DEFAULT_TIMEOUTS:
        yield -3, f"against it: the job had {duration(diagnosis.timeout)}, which is no default"


def _stacks(positions: Sequence[Position], finding: Finding) -> Iterator[Reason]:
    """The best fit of each of the two stacks that fit best."""
    fits = [max(_fits(position, finding), default=(0, "")) for position in positions]
    for share, (points, reason) in enumerate(sorted(fits, reverse=True)[:2], 1):
        if points:
            yield points // share, reason


def _fits(position: Position, finding: Finding) -> Iterator[Reason]:
    steps = [*finding.steps, *(step for lane in finding.lanes for step in lane.operations)]
    central = [finding.location, *(step.location for step in steps if step.role == "operation")]
    function, whose = finding.scope.rpartition(".")[2], processes([position])
    for frame in position.frames:
        shown = f"{shown_path(frame.path)}:{frame.line}"
        on_path = any(_holds(step.location, frame) for step in steps)
        if position.state == "passed":
            if frame.function == function and frame.path == finding.location.path:
                yield 2, f"the last operation of {whose} came from `{function}`, at {shown}"
        elif any(_holds(location, frame) for location in central):
            innermost = frame is position.frames[-1]
            yield (
                10 if innermost else 8,
                f"the stack of {whose} {'ends at' if innermost else 'passes'} {shown}, which this finding names",
            )
        elif on_path:
            yield 5, f"the stack of {whose} passes {shown}, on this finding's path"
        elif frame.function == (function or "<module>") and frame.path == finding.location.path:
            yield 3, f"the stack of {whose} passes through the same function, at {shown}"


def _holds(location: Location, frame: Frame) -> bool:
    return location.path == frame.path and location.line <= frame.line <= location.end_line


def _operation(diagnosis: Diagnosis, finding: Finding) -> Iterator[Reason]:
    name, suspects = finding.symptom.operation, diagnosis.suspects or ()
    if diagnosis.verdict == "watchdog-stuck":
        if finding.code in MODEL_CALLS or name in ("forward", "backward"):
            yield 3, "the log names no operation, as when a model's forward or backward blocks inside a CUDA call"
        return
    fitting = [wait for wait in diagnosis.waits if _could_send(name, wait)]
    if odd := [wait for wait in fitting if wait.rank in suspects]:
        yield 3, f"{_sending(name, odd[0])}, the operation that sets {who(odd)} apart"
    elif fitting:
        yield 2, f"{_sending(name, fitting[0])}, in which {who(fitting)} waited"
    if finding.code in UNEVEN_STEPS and diagnosis.verdict == "mismatch":
        if any(map(is_rng_broadcast, diagnosis.waits)):
            yield 4, "it lets a rank take fewer steps, and the log shows one starting a new pass early"
        else:
            yield 1, "it lets ranks fall out of step, which ends in a mismatch"


def _sending(name: str, wait: Wait) -> str:
    verb = "it is about" if family(name) == family(wait.operation) else f"`{name}` can show as"
    return f"{verb} {operation(wait)}"


def _could_send(name: str, wait: Wait) -> bool:
    sent = sent_by(name)
    if is_rng_broadcast(wait):
        return name == "broadcast" or "rng" in name or "loader" in name
    if could_be_barrier(wait):
        return "barrier" in sent or sent == ("all_reduce",)
    return family(wait.operation) in (*sent, name or None)


def _ranks(diagnosis: Diagnosis, finding: Finding) -> Iterator[Reason]:
    """The sample ranks stand for two nodes of two, so only the kind of a split carries over to a real job."""
    reaching, suspects = set(finding.symptom.ranks), diagnosis.suspects
    lone_waiter = diagnosis.waiting if len(diagnosis.waiting) == 1 and not diagnosis.unnamed else None
    apart = suspects if suspects and (len(suspects) == 1 or not lone_waiter) else lone_waiter
    if diagnosis.verdict == "watchdog-stuck" and diagnosis.stuck and 0 not in diagnosis.stuck and reaching == {0}:
        yield 1, f"only rank 0 goes this way, which would leave {named(diagnosis.stuck)} waiting"
    if not apart:
        return
    if not reaching:
        if 0 not in apart:
            yield 1, f"it can set any rank apart, and the log points to {named(apart)}, which a test for rank 0 cannot"
        return
    side = reaching if 0 in reaching else {0, 1, 2, 3} - reaching
    last = diagnosis.world_size - 1
    if side == {0} and {0} in (apart, lone_waiter):
        yield 3, "it sets rank 0 apart, as the log does"
    elif side == {0, 1, 2} and apart == {last}:
        yield 3, "it sets the last rank apart, as the log does"
    elif side == {0, 2} and any(apart == set(range(0, last + 1, size)) for size in (2, 4, 8)):
        yield 3, "it sets the first rank of each node apart, as the log does"
    elif side in ({0}, {0, 2}) and 0 in apart:
        yield 2, "it sets rank 0 apart, and rank 0 is among the suspects"
    elif side in ({0}, {0, 2}):
        yield -1, f"against it: it sets rank 0 apart, while the log points to {named(apart)}"


def _last_output(diagnosis: Diagnosis, finding: Finding) -> Iterator[Reason]:
    """`Running Prediction`, printed last, speaks for a finding whose operation is `predict`."""
    for word in (word for word in ANNOUNCED if word in finding.symptom.operation):
        if said := [line.strip() for line in diagnosis.evidence.last_output if word in line.lower()]:
            yield 2, f"the operation is `{finding.symptom.operation}`, and the job had just printed `{said[-1][:60]}`"
            return
