"""Each program misbehaves on gloo ranks, and once fixed has no finding and does what its author meant.

The program that trains ends by asserting that its replicas' weights are equal.
"""

import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

RUNNER = Path(__file__).parents[1] / "ranks" / "runner.py"
IMPORTS = "import datetime\nimport torch\nimport torch.distributed as dist\n"

# The rule, the program, and what the runner says of it before and after the fix.
PROGRAMS = {
    "days": (
        "DDP304",
        """
        dist.init_process_group("gloo", timeout=datetime.timedelta(600))
        dist.barrier()
        """,
        "timeout=5.184e+07s",
        "timeout=600s",
    ),
    "integer": (
        "DDP304",
        """
        dist.init_process_group("gloo", timeout=600)
        dist.barrier()
        """,
        "crashes",
        "timeout=600s",
    ),
    "position": (
        "DDP304",
        """
        dist.init_process_group("gloo", datetime.timedelta(hours=2))
        dist.barrier()
        """,
        "crashes",
        "timeout=7200s",
    ),
    "imported again": (
        "DDP304",
        """
        def start():
            dist.init_process_group("gloo", timeout=600)
            import datetime
            print(datetime.date.today())

        start()
        """,
        "crashes",
        "timeout=600s",
    ),
    "converted": (
        "DDP302",
        """
        def start(timeout_minutes: int):
            dist.init_process_group("gloo")

        start(120)
        """,
        "timeout=1800s",
        "timeout=7200s",
    ),
    "sibling": (
        "DDP302",
        """
        def start(address, timeout):
            if address:
                dist.init_process_group("gloo", init_method=address, timeout=timeout)
            else:
                dist.init_process_group("gloo")

        start(None, datetime.timedelta(hours=2))
        """,
        "timeout=1800s",
        "timeout=7200s",
    ),
    "forwarded": (
        "DDP302",
        """
        def start(address, **options):
            if address:
                dist.init_process_group("gloo", init_method=address, **options)
            else:
                dist.init_process_group("gloo")

        start(None, timeout=datetime.timedelta(hours=2))
        """,
        "timeout=1800s",
        "timeout=7200s",
    ),
    "dropped": (
        "DDP302",
        """
        def start(backend, timeout: datetime.timedelta):
            dist.init_process_group(backend)

        start("gloo", datetime.timedelta(hours=2))
        dist.barrier()
        """,
        "timeout=1800s",
        "timeout=7200s",
    ),
    "subgroup": (
        "DDP303",
        """
        timeout = datetime.timedelta(hours=2)
        dist.init_process_group("gloo", timeout=timeout)
        dist.barrier(dist.new_group([0, 1]))
        """,
        "timeout=7200s; timeout=1800s",
        "timeout=7200s; timeout=7200s",
    ),
    "forward": (
        "DDP201",
        """
        dist.init_process_group("gloo")
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.BatchNorm1d(2))
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        torch.manual_seed(dist.get_rank())
        for step in range(3):
            model(torch.randn(4, 2)).exp().sum().backward()
            optimizer.step()
            if dist.get_rank() == 0:
                with torch.no_grad():
                    print(model(torch.randn(4, 2)))
            dist.barrier()
        weights = [torch.empty(2) for _ in range(dist.get_world_size())]
        dist.all_gather(weights, model.module.weight.detach())
        assert torch.equal(*weights) and not torch.equal(weights[0], torch.ones(2))
        """,
        "hangs",
        "finishes",
    ),
}


def write_and_fix(project, name):
    code, program, *_ = PROGRAMS[name]
    project.write({f"{name}/{stage}/train.py": IMPORTS + dedent(program) for stage in ("before", "after")})
    assert [line.split()[-1] for line in project.findings(cwd=f"{name}/before")] == [code]
    assert project.findings("--fix", "--unsafe-fixes", cwd=f"{name}/after") == []
    return [str(project.root / name / stage / "train.py") for stage in ("before", "after")]


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_fixed_program_has_no_finding(project, name):
    before, after = (Path(path).read_text() for path in write_and_fix(project, name))
    assert before != after


@pytest.mark.ranks
def test_fixed_programs_finish_on_ranks(project):
    scripts = [script for name in PROGRAMS for script in write_and_fix(project, name)]
    done = subprocess.run([sys.executable, RUNNER, *scripts], capture_output=True, text=True, check=True)
    said = [line.partition("train.py: ")[2] for line in done.stdout.splitlines()]
    for (*_, bad, good), before, after in zip(PROGRAMS.values(), said[::2], said[1::2], strict=True):
        assert bad in before
        assert after.startswith("finishes") and good in after
