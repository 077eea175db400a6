"""Says in plain words what a diagnosis means, and what it leaves open."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ddplint.triage.diagnosis import Diagnosis
from ddplint.triage.evidence import DEFAULT_GROUP, GLOO, IN_STACK, STORE, Fault, is_subgroup
from ddplint.triage.frames import GROUP_SETUP
from ddplint.triage.operations import could_be_barrier, is_rng_broadcast
from ddplint.triage.words import duration, named, operation, ranges, sentence, who

MOST_LISTED = 3
SUSPECT = "  <- suspect"
DEFAULT_TIMEOUTS = {
    600: "PyTorch's default for NCCL from 2.2",
    1800: "the default for gloo, for NCCL up to torch 2.1, and in the Hugging Face Trainer and Lightning",
}
RECORD_MORE = (
    "To get the line, give triage each rank's stack, from `py-spy dump` or faulthandler, or PyTorch's Flight Recorder "
    "dumps: set TORCH_FR_BUFFER_SIZE=2000 (TORCH_NCCL_TRACE_BUFFER_SIZE in older releases), "
    "TORCH_NCCL_DUMP_ON_TIMEOUT=1 and TORCH_FR_DUMP_TEMP_FILE=dumps/trace_."
)
OUTSIDE_THE_CODE = {
    "network-error": "At the network, not the code. Run nccl-tests between the two hosts, and check their links and "
    "NCCL_SOCKET_IFNAME and NCCL_IB_HCA. NCCL_DEBUG=WARN names the host that reports.",
    "rendezvous-failed": "At the launch, not the code. Check that every node started, that all have the same address, "
    "port and node count, and that the port is free and open to them.",
}
_LONGER_TIMEOUT = {
    "mismatch": "A longer timeout cannot help: the ranks are waiting for different things.",
    "rank-crashed": "A longer timeout cannot help: a dead rank never arrives.",
    "network-error": "A longer process group timeout cannot help: NCCL does not recover from a failed connection.",
    "rendezvous-failed": "A longer timeout helps only if the other nodes were still starting.",
    "missing-ranks": "A longer timeout helps only if the missing ranks were busy, say saving or evaluating, "
    "and would have arrived.",
    "all-waiting": "A longer timeout helps only if the operation was slow and not stuck, which is rare.",
    "watchdog-stuck": "A longer process group timeout cannot help: this limit is TORCH_NCCL_HEARTBEAT_TIMEOUT_SEC, "
    "and raising that helps only if the call would have returned.",
}


def summary(diagnosis: Diagnosis) -> list[str]:
    lines = [*map(sentence, _story(diagnosis))]
    if (timeout := diagnosis.timeout) is not None:
        default = DEFAULT_TIMEOUTS.get(int(timeout)) if timeout == int(timeout) else None
        remark = f", {default or 'which is not a default'}" if diagnosis.waits else ""
        lines.append(f"The timeout in force was {duration(timeout)}{remark}.")
    if others := {wait.timeout for wait in diagnosis.waits if wait.timeout} - {timeout}:
        listed = ", ".join(map(duration, sorted(others)[:MOST_LISTED]))
        lines.append(f"Other waits ended after {listed}: a subgroup does not inherit the world's timeout.")
    if diagnosis.verdict in _LONGER_TIMEOUT:
        lines.append(_LONGER_TIMEOUT[diagnosis.verdict])
    return lines


def _story(diagnosis: Diagnosis) -> Iterator[str]:
    verdict, suspects = diagnosis.verdict, diagnosis.suspects
    if verdict == "no-failure":
        yield "triage recognised no timeout, wait, stuck watchdog or crashed rank"
    elif verdict in ("network-error", "rendezvous-failed"):
        yield "a connection between ranks failed" if verdict == "network-error" else "the job's processes never met"
        yield from map(_fault, diagnosis.faults[:MOST_LISTED])
        if len(diagnosis.faults) > MOST_LISTED:
            yield f"there are {len(diagnosis.faults) - MOST_LISTED} more such reports"
    elif verdict == "watchdog-stuck":
        seconds = max((seconds or 0 for seconds in diagnosis.evidence.stuck.values()), default=0)
        where = named(diagnosis.stuck) if diagnosis.stuck else "a rank that the log does not name"
        yield f"on {where}, NCCL's watchdog thread made no progress" + (f" for {duration(seconds)}" if seconds else "")
        yield "that usually means that a CUDA or NCCL call blocked, as one does behind a collective that never ends"
    elif verdict == "rank-crashed":
        yield from _deaths(diagnosis)
    for group in (diagnosis.divided or diagnosis.groups)[:MOST_LISTED]:
        camps = [f"{who(camp)} waited in {operation(camp[0])}" for camp in group.camps[:MOST_LISTED]]
        yield (f"in group {group.name}, " if is_subgroup(group.name) else "") + ", but ".join(camps)
    if diagnosis.unnamed:
        total = len(diagnosis.waiting) + diagnosis.unnamed
        yield f"in all, {total} waited; the lines of {diagnosis.unnamed} are folded, cut or give no rank"
    if verdict == "mismatch":
        if not diagnosis.divided:
            yield "they wait in different groups, on different backends or at different lines, so not in one operation"
        yield f"the odd one out: {named(suspects)}" if suspects else "the log cannot tell which side went astray"
    elif verdict == "missing-ranks":
        yield f"no sign of arrival from {named(suspects)}" if suspects else "the log cannot tell who is missing"
    elif verdict == "all-waiting":
        yield "every rank that the log shows was waiting, and no group disagrees, so it singles out none"


def _fault(fault: Fault) -> str:
    ends = {"host": fault.host, "GPU": fault.gpu, "adapter": fault.adapter, "peer": fault.peer}
    where = ", ".join(f"{name} {value}" for name, value in ends.items() if value not in (None, ""))
    return f"{where}: {fault.text}" if where else f"the log says: {fault.text}"


def _deaths(diagnosis: Diagnosis) -> Iterator[str]:
    causes: dict[str, set[int]] = defaultdict(set)
    for crash in diagnosis.crashes:
        causes[crash.cause].update((diagnosis.suspects or ()) if crash.rank is None else [crash.rank])
    for cause, ranks in list(causes.items())[:MOST_LISTED]:
        yield f"{named(ranks) if ranks else 'a rank that the log does not name'} died first: {cause}"
    if not causes:
        yield "a rank lost its connection to a peer, whose own end is not in this log"


def table(diagnosis: Diagnosis) -> list[tuple[str, str]]:
    """Each rank's state, with equal ranks on one row."""
    if diagnosis.verdict == "no-failure" or (diagnosis.faults and not diagnosis.groups):
        return []
    states = defaultdict(list)
    for group in diagnosis.groups:
        where = f" in group {group.name}" if is_subgroup(group.name) else ""
        for wait in group.waits:
            states[wait.rank].append(f"waited in {operation(wait)}{where}")
    causes = {crash.rank: crash.cause for crash in diagnosis.crashes}
    if None in causes:
        causes |= dict.fromkeys(diagnosis.suspects or (), causes[None])
    rows = defaultdict(list)
    for rank in range(diagnosis.world_size):
        state = "; ".join(states[rank]) or (f"died: {causes[rank]}" if rank in causes else _state(diagnosis, rank))
        rows[state, rank in (diagnosis.suspects or ())].append(rank)
    return [(ranges(ranks), state + (SUSPECT if suspect else "")) for (state, suspect), ranks in rows.items()]


def _state(diagnosis: Diagnosis, rank: int) -> str:
    if rank in diagnosis.waiting:
        return "waited, in a folded or nameless line"
    if rank in diagnosis.stuck:
        return "watchdog stuck"
    if rank in diagnosis.cut_off:
        return "lost its connection to a peer"
    if rank in diagnosis.errors:
        return f"reported no wait; raised {diagnosis.errors[rank]}"
    if rank in diagnosis.idle:
        last = diagnosis.idle[rank] or 0
        return "alive, reported no wait" + (f"; began nothing after #{last} in the default group" if last > 0 else "")
    if rank in diagnosis.elsewhere:
        return "in no wait that its dump shows"
    return "silent, or in a folded or nameless line" if diagnosis.unnamed else "silent"


def signatures(diagnosis: Diagnosis) -> Iterator[str]:
    waits = diagnosis.waits
    if any(map(could_be_barrier, waits)):
        yield "An all_reduce of one element is a barrier, or the reduction of a scalar such as a loss."
    if starters := [wait for wait in waits if is_rng_broadcast(wait)]:
        yield (
            "A broadcast of 5,056 elements is the random number state, which Accelerate sends as a shuffled loader "
            f"starts a pass. So {who(starters)} had begun a new pass; if others had not, their step counts differed."
        )
    if any(wait.sequence == 1 or wait.speaker.group == STORE or wait.operation == GROUP_SETUP for wait in waits):
        yield "This was a group's set-up or first operation: check that all ranks start and can reach each other."
    if any(len({wait.sequence for wait in group.waits} - {None}) > 1 for group in diagnosis.divided):
        yield "Operations are numbered within a group, so unequal numbers mean that some ranks have issued more."
    if fallout := diagnosis.waiting & diagnosis.errors.keys():
        first = diagnosis.errors[min(fallout)]
        yield f"The error on {named(fallout)} is taken as fallout, since it comes with a wait of its own: {first}"


def limits(diagnosis: Diagnosis) -> Iterator[str]:
    verdict, evidence = diagnosis.verdict, diagnosis.evidence
    if verdict == "no-failure":
        yield "That the job was healthy: a hang prints nothing until a timeout ends it, and then on standard error."
        if errors := list(evidence.errors.values()):
            yield f"That this error was harmless, though output went on after it: {errors[-1].text}"
        if any(stack.state == "live" for stack in evidence.stacks.values()):
            yield "That no rank waits: give the stacks of all ranks, to compare them."
    elif verdict == "network-error":
        yield "Which end is at fault, or that the peer was alive: a rank that dies breaks its connections too."
    elif verdict == "watchdog-stuck":
        yield "Which operation hung, or which rank caused it: the rank that reports is often only the one that waited."
    elif verdict == "all-waiting":
        yield "Whether the network or a GPU failed, or the ranks reached like operations from different lines."
    elif verdict == "mismatch":
        yield "Where the ranks parted: it may be long before, and the majority may be the side that is wrong."
    if any(group.name == IN_STACK for group in diagnosis.groups):
        yield "That the ranks are stuck and not slow: a dump shows one moment. Take a second one to compare."
        if diagnosis.elsewhere:
            yield "That a rank outside any operation is not waiting: under NCCL it blocks later, as at `.item()`."
    if evidence.dumped and (diagnosis.elsewhere or verdict == "no-failure"):
        yield "Where a rank with nothing under way stands: gloo records no send or recv. A stack dump shows it."
    if evidence.launches and diagnosis.groups and not (evidence.first_signs or diagnosis.divided):
        yield "That the ranks that are behind stayed behind: NCCL logs what is launched, and not what ends."
    if verdict in ("missing-ranks", "mismatch") and diagnosis.silent - diagnosis.elsewhere:
        yield "What a silent rank was doing: it may have been busy, dead, or stopped before it could report."
    if verdict == "mismatch" and any(group.name in ("", GLOO) for group in diagnosis.divided):
        yield "That these ranks share a group: the log names none, and different groups count separately."
    if verdict == "missing-ranks" and all(is_subgroup(group.name) for group in diagnosis.groups):
        yield f"That every silent rank belongs to a waiting group: none of those is the {DEFAULT_GROUP} one."
    if diagnosis.groups and not diagnosis.world_size_given:
        yield f"How many ranks there were: it shows at least {diagnosis.world_size}. Give --world-size to be sure."
    if diagnosis.unnamed and any(wait.repeats > 1 for wait in diagnosis.waits):
        yield "Which ranks Ray folded into one line, or that their numbers agree. Set RAY_DEDUP_LOGS=0."
    if evidence.empty:
        yield f"Anything from {len(evidence.empty)} of the inputs, such as {evidence.empty[0]}, which is empty."
    if evidence.skipped:
        path, cause = next(iter(evidence.skipped.items()))
        yield f"Anything in {len(evidence.skipped)} of the files, such as {path}, which {cause}."


def unexplained(diagnosis: Diagnosis) -> list[str]:
    return list(diagnosis.evidence.alarms.values()) if diagnosis.verdict == "no-failure" else []
