"""Whatever is edited, the cache and the workers change nothing but the time."""

import random
from functools import cache

import pytest

from ddplint.catalog.load import load_catalog
from ddplint.engine import linking
from ddplint.engine.run import Options, run

DIST = "import torch.distributed as dist\n"
GUARD = "def save(runner):\n    if {}:\n        {}\n"
SETUP = DIST + "from datetime import timedelta\ndef setup():\n    dist.init_process_group('nccl'{})\n"
CALLEES = [
    DIST + "def work():\n    dist.barrier()\ndef first():\n    return dist.get_rank() == 0\n",
    DIST + "def work():\n    pass\ndef first():\n    return dist.get_rank() == 0\n",
    DIST + "def work():\n    dist.barrier()\ndef first():\n    return True\n",
    DIST + "def work():\n    if first():\n        dist.barrier()\ndef first():\n    return dist.get_rank() == 0\n",
    "from tools import *\n",
    "from pkg.inner import work, first\n",
    "from helpers import *\nfrom pkg import *\n",
    "from pkg import *\nfrom tools import first\n",
    "def work(:\n",
]
CALLERS = [
    "from helpers import first, work\n" + GUARD.format("first()", "work()"),
    "from tools import first, work\n" + GUARD.format("first()", "work()"),
    "import pkg\n" + GUARD.format("pkg.first()", "pkg.work()"),
    "from pkg import inner\n" + GUARD.format("inner.first()", "inner.work()"),
    DIST + GUARD.format("dist.get_rank() == 0", "runner.go()"),
    DIST + "from helpers import work\ndef save():\n    work()\n    if dist.get_rank():\n        dist.barrier()\n",
    DIST + "def save(accelerator, model):\n    if dist.get_rank() == 0:\n        accelerator.get_state_dict(model)\n",
    "import os\nos.environ['NCCL_TIMEOUT'] = '7200'\n",
    DIST + "def split():\n    return dist.new_group([0, 1])\n",
]
OTHERS = [
    "",
    DIST + "class Runner:\n    def go(self):\n        dist.barrier()\n",
    DIST + "class RunnerBase:\n    def go(self):\n        dist.barrier()\n",
    "import os\nlimit = int(os.environ['NCCL_TIMEOUT'])\n",
    "from torch.distributed.fsdp import FullyShardedDataParallel\nmodel = FullyShardedDataParallel(model)\n",
    SETUP.format(""),
    SETUP.format(", timeout=timedelta(1800)"),
]
SETTINGS = ["", "strategy = 'fsdp'", "src = ['lib']", "collectives = ['helpers.work']", "exclude = ['tools.py']"]
CHOICES = {
    **dict.fromkeys(["helpers.py", "tools.py", "lib/tools.py", "pkg/__init__.py", "pkg/inner.py"], CALLEES),
    **dict.fromkeys(["a.py", "pkg/b.py", "train.py", "zoo/c.py"], CALLERS),
    **dict.fromkeys(["misc.py", "zoo/other.py"], OTHERS),
    "launch.sh": ["", "export NCCL_TIMEOUT=7200\n", "accelerate launch --use_fsdp train.py\n"],
}


def edit(project, unsaved, dice):
    name, other = dice.sample(sorted(CHOICES), 2)
    path = project.root / name
    action = dice.choice(["write"] * 6 + ["delete", "rename", "type", "discard", "settings"])
    if action == "settings":
        project.write({"pyproject.toml": f"[tool.ddplint]\n{dice.choice(SETTINGS)}\n"})
    elif action == "type":
        unsaved[str(path)] = dice.choice(CHOICES[name])
    elif action == "discard":
        unsaved.clear()
    elif action == "write" or not path.exists():
        project.write({name: "#\n" * dice.randrange(2) + dice.choice(CHOICES[name])})
    elif action == "delete":
        path.unlink()
    else:
        path.replace(project.root / other)


def outcome(project, unsaved, **options):
    result = run([str(project.root)], Options(**options), unsaved)
    assert not result.crashes
    return result.findings, result.rank_tests, result.collectives


@pytest.mark.parametrize("seed", range(6))
def test_warm_equals_cold(project, monkeypatch, seed):
    monkeypatch.setattr(linking, "_CHARACTERS_A_WORKER", 1)
    monkeypatch.setattr("ddplint.engine.run.load_catalog", cache(load_catalog))
    dice, unsaved, seen = random.Random(seed), {}, set()
    project.write({"pyproject.toml": "", **{name: dice.choice(texts) for name, texts in CHOICES.items()}})
    for _ in range(30):
        edit(project, unsaved, dice)
        cold = outcome(project, unsaved, cache=False)
        assert outcome(project, unsaved, jobs=dice.choice([1, 1, 3])) == cold
        seen.add(tuple(cold[0]))
    assert len(seen) > 3


def test_hash_seeds_change_nothing(project):
    dice = random.Random(1)
    for copy in range(8):
        project.write({f"copy{copy}/{name}": dice.choice(texts) for name, texts in CHOICES.items()})
    runs = [project.run("--no-cache", "--format=json", env={**project.env, "PYTHONHASHSEED": seed}) for seed in "123"]
    assert "DDP101" in runs[0].stdout
    assert len({done.stdout for done in runs}) == 1
