"""Writes stack dumps, Flight Recorder dumps and NCCL's log as their tools do. Stacks are given outermost first."""

import json
import pickle

TORCH = "/venv/lib/python3.11/site-packages/torch"
IDLE = [("/usr/lib/python3.11/threading.py", 1002, "_bootstrap"), ("/usr/lib/python3.11/threading.py", 331, "wait")]
SOURCE = """\
import torch.distributed as dist


def save():
    dist.barrier()


def main(loss):
    if dist.get_rank() == 0:
        save()
    dist.all_reduce(loss)
    print(loss.item())


main(0)
"""


def in_main(line):
    return [("/job/train.py", 15, "<module>"), ("/job/train.py", line, "main")]


def collective(name):
    return [
        (f"{TORCH}/distributed/c10d_logger.py", 83, "wrapper"),
        (f"{TORCH}/distributed/distributed_c10d.py", 9, name),
    ]


SAVING = [*in_main(10), ("/job/train.py", 5, "save"), *collective("barrier")]
REDUCING = [*in_main(11), *collective("all_reduce")]
PRINTING = in_main(12)


def py_spy(stack, pid=7301):
    def lines(frames):
        shortened = [(path.rpartition("site-packages/")[2], line, name) for path, line, name in reversed(frames)]
        return "".join(
            f"    {name} ({path.rpartition('/')[2] if path.startswith('/') else path}:{line})\n"
            for path, line, name in shortened
        )

    return (
        f"Process {pid}: python -u train.py\nPython v3.11.9 (/usr/bin/python3.11)\n\n"
        f'Thread {pid} (idle): "MainThread"\n{lines(stack)}Thread {pid + 60} (idle): "Thread-1"\n{lines(IDLE)}'
    )


def py_spy_json(stack, pid=7301):
    def thread(number, frames):
        listed = [{"name": name, "filename": path, "line": line} for path, line, name in reversed(frames)]
        return {"pid": pid, "thread_name": None, "os_thread_id": number, "owns_gil": False, "frames": listed}

    return json.dumps([thread(pid + 60, IDLE), thread(pid, stack)], indent=2) + "\n"


def faulthandler(stack, pid=None):
    def thread(title, frames):
        lines = "".join(f'  File "{path}", line {line} in {name}\n' for path, line, name in reversed(frames))
        return f"{title} 0x00007f59216286c0 (most recent call first):\n{lines}"

    return f"{thread('Current thread', IDLE)}\n{thread('Thread', stack)}"


def printed(stack, pid=None):
    return "".join(f'  File "{path}", line {line}, in {name}\n    call()\n' for path, line, name in stack)


def interrupted(stack, pid=None):
    return f"Traceback (most recent call last):\n{printed(stack)}KeyboardInterrupt\n"


def entry(sequence, stack=REDUCING, ended=True, backend="nccl", size=8, group=("0", "default_pg"), **fields):
    return {
        "frames": [{"name": name, "filename": path, "line": line} for path, line, name in reversed(stack)],
        "process_group": group,
        "collective_seq_id": sequence,
        "profiling_name": f"{backend}:{stack[-1][2]}",
        "input_sizes": [[size]],
        "input_dtypes": ["Float"],
        "state": "completed" if ended and backend == "nccl" else "scheduled",
        "retired": ended,
        "is_p2p": False,
        **fields,
    }


def flight(entries, groups=None, encode=lambda dump: pickle.dumps(dump, 2)):
    config = {name: {"name": name, "desc": desc, "ranks": str(ranks)} for (name, desc), ranks in (groups or {}).items()}
    return encode({"version": "2.10", "pg_config": config, "entries": entries})


def nccl_info(rank, operations, counts=None, made=True):
    start = f"node-a:{100 + rank}:{100 + rank} [{rank}] NCCL INFO"
    return made * f"{start} comm 0x5{rank} rank {rank} nranks 3 cudaDev {rank} busId 1000 - Init COMPLETE\n" + "".join(
        f"{start} {name}: opCount {count:x} sendbuff 0x7f "
        + f"recvbuff 0x7f count 8 datatype 7 op 0 root 0 comm 0x5{rank} [nranks=3] stream 0x56\n"
        for count, name in zip(counts or range(9, 99), operations, strict=False)
    )
