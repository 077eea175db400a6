"""What an editor is told at once of an edit is what a full check then finds."""

import pytest

from ddplint.engine import resident
from ddplint.engine.run import Options, run

HELPERS = """\
import torch.distributed as dist
def sync():
    dist.barrier()
def quiet():
    pass
class Base:
    def gather(self, x):
        dist.all_reduce(x)
    def hook(self):
        pass
    def run(self):
        self.hook()
"""
TRAIN = """\
import torch.distributed as dist
from datetime import timedelta
from torch.nn.parallel import DistributedDataParallel
from helpers import Base, quiet, sync
def start():
    dist.init_process_group("nccl", timeout=timedelta(hours=1))
class Trainer(Base):
    def __init__(self, net):
        self.model = DistributedDataParallel(net)
    def hook(self):
        print("hook")
    def step(self, x):
        self.model(x).sum().backward()
    def log(self, x):
        if dist.get_rank() == 0:
            quiet()
            self.run()
    def save(self):
        if dist.get_rank() == 0:
            sync()  # the one hang
Trainer(load())
"""
GUARD = "        if dist.get_rank() == 0:\n    "
STEP = "        self.model(x).sum().backward()\n"
EDITS = {
    "a guarded barrier": ("train.py", STEP, STEP + GUARD + "        dist.barrier()\n", 2),
    "a guarded helper": ("train.py", "quiet()", "self.gather(x)", 2),
    "a guarded forward": ("train.py", STEP, GUARD + STEP, 2),
    "a hang mended": ("train.py", "sync()  #", "quiet()  #", 0),
    "a suppression": ("train.py", "# the one hang", "# ddplint: ignore[DDP101]", 0),
    "lines further up": ("train.py", "def start():", "def new():\n    pass\n\n\ndef start():", 1),
    "a new method": ("train.py", "    def hook(", "    def new(self):\n" + GUARD + "        sync()\n    def hook(", 2),
    "a method gone": ("train.py", TRAIN[TRAIN.index("    def save") :], "", 0),
    "an override that communicates": ("train.py", 'print("hook")', "dist.barrier()", 2),
    "a wrong unit": ("train.py", "hours=1", "1800", 2),
    "a syntax error": ("train.py", "def save(self)", "def save(", 1),
    "a helper that communicates": ("helpers.py", "def quiet():\n    pass", "def quiet():\n    sync()", 2),
    "a helper that stops": ("helpers.py", "dist.barrier()", "pass", 0),
    "a helper that moves": ("helpers.py", "def sync", "\n\ndef sync", 1),
}
OPTIONS = Options(cache=False)


@pytest.fixture
def opened(project):
    project.write({"pyproject.toml": "", "helpers.py": HELPERS, "train.py": TRAIN})
    return {str(project.root / "helpers.py"): HELPERS, str(project.root / "train.py"): TRAIN}


@pytest.mark.parametrize(("name", "old", "new", "count"), EDITS.values(), ids=EDITS)
def test_an_edit(project, opened, name, old, new, count):
    paths, path = list(opened), str(project.root / name)
    earlier = resident.check(paths, OPTIONS, opened, None)
    before, texts = earlier.result().findings, {**opened, path: opened[path].replace(old, new)}
    expected = run(paths, OPTIONS, texts).findings
    assert len(before) == 1 and len(expected) == count
    for snapshot in (resident.draft(paths, texts, earlier), resident.check(paths, OPTIONS, texts, earlier)):
        assert snapshot.result().findings == expected and not snapshot.result().crashes
    assert resident.draft(paths, opened, earlier).result().findings == before


def test_a_file_that_is_opened_later(opened):
    helpers, train = opened
    earlier = resident.check([helpers], OPTIONS, {helpers: HELPERS}, None)
    assert [one.location.path for one in resident.draft([helpers, train], opened, earlier).result().findings] == [train]


@pytest.mark.parametrize("name", ["new.py", "job.sh"])
def test_other_changes_wait_for_the_full_check(project, opened, name):
    earlier = resident.check(list(opened), OPTIONS, opened, None)
    texts = {**opened, str(project.root / name): "x=1\n"}
    assert resident.draft(list(texts), texts, earlier) is None
