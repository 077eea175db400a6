"""Hangs programs on gloo ranks, and checks that their real dumps lead to the lines at which the ranks stand."""

import json
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

pytestmark = pytest.mark.ranks

RUNNER = Path(__file__).parents[1] / "ranks" / "runner.py"
# The runner sees a hang only after some seconds of stall, so the last dumps are of the hang.
WATCHED = """
    import faulthandler, os, pathlib, runpy, threading, time, torch

    def dump(here=pathlib.Path(__file__).parent, rank=os.environ["RANK"]):
        while True:
            time.sleep(0.5)
            with open(here / rank, "w") as file:
                faulthandler.dump_traceback(file)
            os.replace(here / rank, here / "stacks" / f"rank{rank}.txt")
            (here / rank).write_bytes(torch._C._distributed_c10d._dump_fr_trace())
            os.replace(here / rank, here / "flight" / f"trace_{rank}")

    threading.Thread(target=dump, daemon=True).start()
    runpy.run_path(os.path.join(os.path.dirname(__file__), "src", "train.py"))
"""
START = 'import torch\nimport torch.distributed as dist\n\ndist.init_process_group("gloo")\nrank = dist.get_rank()\n'
# The program, with the ranks that stand at each line, and then the verdict and the suspects.
# A finding, or else the line marked `# bug`, must be among the first candidates.
PROGRAMS = {
    "helper": (
        """
        def save():
            dist.barrier()  # [0]

        if rank == 0:  # bug
            save()
        dist.all_reduce(torch.ones(3))  # [1, 2]
        """,
        ("mismatch", [0]),
    ),
    "short loop": (
        """
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 1))
        for _ in range(3 if rank == 1 else 4):  # bug
            model(torch.ones(2)).sum().backward()  # [0, 2]
        """,
        ("missing-ranks", [1]),
    ),
    # In the next two, nothing in the code says that the ranks differ, so the linter has no finding.
    "cache": (
        """
        def size(cached):
            if cached:
                return cached[0]  # bug
            dist.all_reduce(torch.ones(1))  # [0, 1]

        size(eval("[5] * (rank == 2)"))
        dist.barrier()  # [2]
        """,
        ("mismatch", [2]),
    ),
    "generator": (
        """
        def batches(broken):
            for index in range(4):
                if index in broken:
                    continue  # bug
                yield torch.ones(2)

        for batch in batches(eval("[1] * (rank == 1)")):
            dist.all_reduce(batch)  # [0, 2]
        """,
        ("missing-ranks", [1]),
    ),
    "groups": (
        """
        first, second = dist.new_group([0, 1, 2]), dist.new_group([0, 1, 2])
        if rank == 2:  # bug
            dist.all_reduce(torch.ones(1), group=first)  # [2]
        else:
            dist.all_reduce(torch.ones(1), group=second)  # [0, 1]
        """,
        ("mismatch", [2]),
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_dumps_of_a_hang(project, name):
    program, expected = START + dedent(PROGRAMS[name][0]), PROGRAMS[name][1]
    project.write({"main.py": WATCHED, "src/train.py": program, "stacks/.keep": "", "flight/.keep": ""})
    command = [sys.executable, RUNNER, "--world=3", project.root / "main.py"]
    assert "hangs" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    lines = {number: line.partition("# ")[2] for number, line in enumerate(program.splitlines(), 1)}
    for folder in ("stacks", "flight"):
        found = json.loads(project.run("triage", folder, "--source", "src", "--format", "json").stdout)
        assert (found["verdict"], found["suspect_ranks"]) == expected
        assert {place["line"]: place["ranks"] for place in found["places"]} == {
            number: json.loads(ranks) for number, ranks in lines.items() if ranks.startswith("[")
        }
        first = found["candidates"][:3]
        assert any(lines[one["line"]] == "bug" for one in first) or first[0]["code"], first
        assert name not in ("cache", "generator") or not any(one["code"] for one in found["candidates"])
