"""With the source, triage finds where the ranks can have parted, though nothing in the code says that they differ."""

import json
import re
from textwrap import dedent

import pytest

# `# rank N` marks the frames of a rank's stack, innermost first. A rank without any has ended.
PROGRAMS = {
    "a branch around one place": """
        def save():
            dist.barrier()  # rank 0
        def main():
            if vendor.debug():
                dist.barrier()
            if vendor.is_due():  # parts
                save()  # rank 0
            dist.all_reduce(vendor.loss)  # rank 1
    """,
    "a return before one place": """
        def save():
            if vendor.is_due():
                return  # parts
            dist.barrier()  # rank 0
        def main():
            save()  # rank 0
            dist.all_reduce(vendor.loss)  # rank 1
    """,
    "a break behind the place": """
        def main():
            while True:
                dist.barrier()  # rank 0
                if vendor.is_done():
                    break  # parts
            dist.all_reduce(vendor.loss)  # rank 1
    """,
    "a skip when the other has ended": """
        def main():
            for step in range(100):
                if vendor.is_bad(step):
                    continue  # parts
                dist.barrier()  # rank 0
    """,
    "a callee that has returned": """
        def report():
            if vendor.is_due():  # parts
                dist.all_reduce(vendor.loss)
        def main():
            report()
            dist.barrier()  # rank 0
    """,
    "a branch that the other rank has not reached yet": """
        def report():
            if vendor.is_due():  # parts
                dist.all_reduce(vendor.loss)  # rank 1
        def main():
            report()  # rank 1
            if vendor.saves():
                dist.barrier()  # rank 0
    """,
    "a generator that feeds the loop": """
        def batches():
            for index in range(9):
                if vendor.is_bad(index):
                    continue  # parts
                yield index
        def main():
            for batch in batches():
                dist.barrier()  # rank 0
    """,
    "an end of the process in a helper": """
        def check():
            if vendor.is_done():
                sys.exit(0)  # parts
        def main():
            check()
            dist.barrier()  # rank 0
    """,
    "one call of different functions": """
        def save():
            dist.barrier()  # rank 0
        def sync():
            dist.all_reduce(vendor.loss)  # rank 1
        def main():
            [save, sync][vendor.pick()]()  # rank 0  # rank 1  # parts
    """,
    "one line for all": """
        def main():
            dist.broadcast(vendor.loss, vendor.root())  # rank 0  # rank 1  # parts
    """,
    "an end of the process": """
        def main():
            if vendor.is_done():
                sys.exit(0)  # parts
            dist.barrier()  # rank 0
    """,
    "a send that no collective shows": """
        def hand_on():
            if vendor.is_due():  # parts
                dist.send(vendor.loss, 0)
        def main():
            hand_on()
            dist.barrier()  # rank 0
    """,
}


def stack(lines, rank):
    frames, function = [], "<module>"
    for number, line in enumerate(lines, 1):
        function = match[1] if (match := re.match(r" *def (\w+)", line)) else function
        function = "<module>" if line.startswith("if ") else function
        if f"# rank {rank}" in line:
            frames.append(f'  File "/job/train.py", line {number} in {function}')
    waiting = ['  File "/env/site-packages/torch/distributed/distributed_c10d.py", line 9 in barrier']
    ended = ['  File "/usr/lib/python3.11/threading.py", line 9 in _shutdown']
    return "\n".join(["Current thread 0x01 (most recent call first):", *(waiting + frames if frames else ended), ""])


def triage(project, program):
    text = "import sys, vendor\nimport torch.distributed as dist" + dedent(program)
    lines = text.splitlines()
    project.write({"src/train.py": text, **{f"dumps/rank{rank}.txt": stack(lines, rank) for rank in (0, 1)}})
    done = project.run("triage", "dumps", "--source", "src", "--format", "json")
    assert (done.returncode, done.stderr) == (0, "")
    return [(lines[one["line"] - 1], one) for one in json.loads(done.stdout)["candidates"]]


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_parting_comes_first(project, name):
    found = triage(project, PROGRAMS[name])
    assert [one["code"] for line, one in found[:1] if line.endswith("# parts")] == [None]


def test_reasons_name_both_places(project):
    (_, first), *_ = triage(project, PROGRAMS["a branch around one place"])
    assert first["message"] == "the ranks may disagree on `vendor.is_due()`"
    assert first["reasons"] == [
        "it leads to src/train.py:9, in the stack of rank 0, but not src/train.py:10, in that of rank 1"
    ]


def test_a_test_that_is_known_to_differ_comes_first(project):
    program = """
        def main():
            if dist.get_rank() == 0:  # parts
                if vendor.is_due():
                    vendor.meet()  # rank 0
    """
    (line, first), (_, call), (_, last) = triage(project, program)
    assert line.endswith("# parts") and "it depends on the rank" in first["reasons"] and len(last["reasons"]) == 1
    assert call["message"] == "only some ranks may reach `vendor.meet()`"


def test_constants_and_options_part_no_ranks(project):
    program = """
        import argparse
        class Job:
            def __init__(self, every):
                self.every = every
            def run(self, options, epochs=3):
                for epoch in range(epochs):
                    if options.validate and epoch % self.every == 0:
                        if vendor.is_due():  # parts
                            dist.barrier()  # rank 0
        parser = argparse.ArgumentParser()
        parser.add_argument("--validate", type=int)
        if __name__ == "__main__":
            Job(2).run(parser.parse_args())  # rank 0
    """
    assert [line.endswith("# parts") for line, _ in triage(project, program)] == [True, False]  # then the wait itself


def test_a_finding_stands_for_its_own_branch(project):
    program = """
        def main():
            if dist.get_rank() == 0:
                dist.barrier()  # rank 0
    """
    assert [one["code"] for _, one in triage(project, program)] == ["DDP101"]
