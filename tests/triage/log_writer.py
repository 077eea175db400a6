"""Writes logs as each release of PyTorch does, and damages them as terminals and people do."""

import json
import random
import re
import textwrap

RELEASES = ("1.13", "2.1", "2.3", "2.4", "2.6")
PROGRESS = "".join(f"step {step}: loss 0.{900 - step}\n" for step in range(8))
OUT_OF_MEMORY = "torch.cuda.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"
PEER_GONE = "RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer [192.0.2.1]:4410"


def _prefixed(release):
    return release not in ("1.13", "2.1")


def _head(release, rank):
    clock = "314 09:26:53.589793238" if release >= "2.4" else ""
    return f"{f'[rank{rank}]:' if _prefixed(release) else ''}[E{clock} ProcessGroupNCCL.cpp:607]"


def timeout(release, rank, op="ALLREDUCE", seq=812, size=4096, seconds=600, local=None, group=None, size_out=None):
    """`group` is the subgroup's number on this rank, its number in the job and its purpose."""
    local = rank if local is None else local
    number, guid, purpose = group or (0, 0, "default_pg")
    head = _head(release, rank)
    sizes = "" if release == "1.13" else f"NumelIn={size}, NumelOut={size_out or size}, "
    caught = (
        f"[Rank {local}] Watchdog caught collective operation timeout: WorkNCCL(SeqNum={seq}, OpType={op}, {sizes}"
        f"Timeout(ms)={seconds}000) ran for {seconds * 1000 + 11 + rank} milliseconds before timing out."
    )
    counts = f"last enqueued NCCL work: {seq}, last completed NCCL work: {seq - 1}."
    name, status = {
        "2.3": (f"[PG {number} Rank {local}]", f"Timeout at NCCL work: {seq}, {counts}"),
        "2.4": (
            f"[PG {guid} ({purpose}) Rank {local}]",
            f"Exception (either an error or timeout) detected by watchdog at work: {seq}, {counts}",
        ),
        "2.6": (
            f"[PG ID {number} PG GUID {guid}({purpose}) Rank {local}]",
            f" failure detected by watchdog at work sequence id: {seq} PG status: {counts.replace('NCCL ', '')[:-1]}",
        ),
    }.get(release, ("", ""))
    echo = f"{name} Process group watchdog thread terminated with exception: {caught}" if name else caught
    return (
        f"{head} {caught}\n"
        + (f"{head} {name} {status}\n" if name else "")
        + f"{head} To avoid data inconsistency, we are taking the entire process down.\n"
        + f"terminate called after throwing an instance of 'c10::DistBackendError'\n  what():  {echo}\n"
    )


def timeouts(release, ranks, **details):
    return "".join(timeout(release, rank, **details) for rank in ranks)


def dump_signal(rank, sender, enqueued, completed):
    source = "this local rank" if sender == rank else f" rank {sender}"
    return (
        f"{_head('2.6', rank)} [PG ID 0 PG GUID 0(default_pg) Rank {rank}] Received a dump signal due to a collective "
        f"timeout from {source} and we will try our best to dump the debug info. Last enqueued NCCL work: {enqueued}, "
        f"last completed NCCL work: {completed}.This is most likely caused by incorrect usages of collectives\n"
    )


def stuck(rank):
    return (
        f"{_head('2.3', rank)} [PG 0 Rank {rank}] [PG 0 Rank {rank}] ProcessGroupNCCL's watchdog got stuck for 600 "
        "seconds without making progress in monitoring enqueued collectives.\n"
    )


def traceback(release, rank, error, collective=None, path="train.py", line=40, function="main"):
    lines = ["Traceback (most recent call last):", f'  File "{path}", line {line}, in {function}', "    step(batch)"]
    if collective:
        library = "venv/site-packages/torch/distributed/distributed_c10d.py"
        lines += [f'  File "{library}", line 2050, in {collective}', "    work.wait()"]
    prefix = f"[rank{rank}]: " if _prefixed(release) else ""
    return "".join(f"{prefix}{line}\n" for line in [*lines, error])


def gloo_timeout(release, rank, collective="barrier"):
    error = "RuntimeError: [gloo/transport/tcp/unbound_buffer.cc:81] Timed out waiting 1800000ms for recv operation"
    return traceback(release, rank, f"{error} to complete", collective)


def torchrun_failed(rank, status, stopped=(), local=None):
    local = rank if local is None else local
    name = "torch.distributed.elastic.multiprocessing"
    return (
        "".join(f"WARNING:{name}.api:Sending process {7000 + other} closing signal SIGTERM\n" for other in stopped)
        + f"ERROR:{name}.api:failed (exitcode: {status}) local_rank: {local} (pid: {7000 + rank}) of binary: python\n"
        + traceback("1.13", None, f"{name}.errors.ChildFailedError: ", path="bin/torchrun")
        + f"Root Cause (first observed failure):\n[0]:\n  rank      : {rank} (local_rank: {local})\n"
        + f"  exitcode  : {status} (pid: {7000 + rank})\n"
    )


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


def labelled(label, text):
    return each_line(text, lambda line: f"{label}{line}")


def from_ray(pid, text, repeats=None):
    folded = f"\x1b[32m [repeated {repeats}x across cluster]\x1b[0m" if repeats else ""
    return each_line(text, lambda line: f"\x1b[36m(Worker pid={pid}, ip=192.0.2.7)\x1b[0m {line}{folded}")


def wrapped(text, width):
    return each_line(
        text, lambda line: "\n".join(line[at : at + width].ljust(width) for at in range(0, len(line), width))
    )


def with_stray_bytes(text):
    chance = random.Random(1)
    return "".join(character + ("\udcff\x00" if chance.random() < 0.01 else "") for character in text)


BAR = " 41%|████▏     | 410/1000 [05:12<07:29,  1.31it/s]"
MANGLINGS = {
    "intact": lambda text: text,
    "wrapped": lambda text: wrapped(text, 80),
    "wrapped narrow": lambda text: wrapped(text, 53),
    "wrapped at words": lambda text: each_line(text, lambda line: textwrap.fill(line, 70)),
    "ranks share lines": lambda text: re.sub(r"\n(?=\[rank\d+\]:\[E|\[E)", "", text),
    "progress bars": lambda text: each_line(text, lambda line: f"\r{BAR}\r{BAR}{line}"),
    "colours": lambda text: each_line(text, lambda line: f"\x1b[1;31m{line}\x1b[0m"),
    "colours wrapped": lambda text: wrapped(each_line(text, lambda line: f"\x1b[31m{line}\x1b[0m"), 61),
    "srun with a task for the node": lambda text: labelled(" 0: ", text),
    "srun wrapped": lambda text: wrapped(labelled("0: ", text), 97),
    "clock": lambda text: labelled("2025-03-14T09:26:53.589Z ", text),
    "time of day": lambda text: labelled("[09:26:53] ", text),
    "kubectl": lambda text: labelled("[pod/job-0/main] 2025-03-14T09:26:53.589793238Z ", text),
    "containerd": lambda text: labelled("2025-03-14T09:26:53.5-07:00 stderr F ", text),
    "syslog": lambda text: labelled("Mar  4 09:26:53 node-a python3[4410]: ", text),
    "JSON lines": lambda text: each_line(text, lambda line: json.dumps({"log": f"{line}\n", "stream": "stderr"})),
    "quoted": lambda text: labelled("> ", wrapped(text, 120)),
    "windows": lambda text: text.replace("\n", "\r\n"),
    "stray bytes": with_stray_bytes,
}
