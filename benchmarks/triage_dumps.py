"""Writes the Flight Recorder dumps of a large job, and prints the time and peak memory that triage needs for them.

Usage: python benchmarks/triage_dumps.py [pickle|json]
"""

import json
import pickle
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RANKS, ENTRIES, DEPTH, ODD = 1024, 2000, 20, 517
LIBRARY = "/venv/lib/python3.11/site-packages/torch/nn/modules/module.py"
# As in PyTorch's own dumps, entries share their frames and nothing else.
INNER = [{"name": "_call_impl", "filename": LIBRARY, "line": 1700 + depth} for depth in range(DEPTH)]
OUTER = [{"name": "main", "filename": "/job/train.py", "line": 40 + line} for line in range(10)]


def entry(number: int, name: str, with_frames: bool) -> dict[str, object]:
    ended = number < ENTRIES
    return {
        **({"frames": [*INNER, OUTER[number % 10 if name == "all_reduce" else 5]]} if with_frames else {}),
        "record_id": number,
        "pg_id": 0,
        "process_group": ("0", "default_pg"),
        "thread_name": "python",
        "thread_id": "140090393553792",
        "collective_seq_id": number,
        "p2p_seq_id": 0,
        "op_id": number,
        "profiling_name": f"nccl:{name}",
        "time_created_ns": 1_750_000_000_000_000_000 + number,
        "input_sizes": [[4096, 1024]],
        "input_dtypes": ["Float"],
        "output_sizes": [[4096, 1024]],
        "output_dtypes": ["Float"],
        "state": "completed" if ended else "scheduled",
        "time_discovered_started_ns": None,
        "time_discovered_completed_ns": 1_750_000_000_000_000_000 + number if ended else None,
        "retired": ended,
        "timeout_ms": 600_000,
        "is_p2p": False,
    }


def dump(last: str, format: str) -> bytes:
    """PyTorch puts no frames in JSON."""
    names = ["all_reduce"] * (ENTRIES - 1) + [last]
    content = {
        "version": "2.10",
        "pg_config": {"0": {"name": "0", "desc": "default_pg", "ranks": str(list(range(RANKS)))}},
        "entries": [entry(number, name, format == "pickle") for number, name in enumerate(names, 1)],
    }
    return pickle.dumps(content, 2) if format == "pickle" else json.dumps(content).encode()


def main() -> None:
    format = sys.argv[1] if sys.argv[1:] else "pickle"
    usual, odd = dump("all_reduce", format), dump("broadcast", format)
    with tempfile.TemporaryDirectory() as folder:
        for rank in range(RANKS):
            Path(folder, f"trace_{rank}").write_bytes(odd if rank == ODD else usual)
        start = time.perf_counter()
        answer = subprocess.check_output([sys.executable, "-m", "ddplint", "triage", folder], text=True)
        seconds = time.perf_counter() - start
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    print(answer)
    print(f"{RANKS} dumps of {ENTRIES} entries, {RANKS * len(usual) >> 20} MB as {format}; rank {ODD} differed")
    print(f"peak {peak:.0f} MB, {seconds:.0f} seconds, {usage.ru_utime + usage.ru_stime:.0f} CPU seconds")


if __name__ == "__main__":
    main()
