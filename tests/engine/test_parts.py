"""A run on a few files, or in several workers, finds in them what a whole run in one process does."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from ddplint.analysis.run import Analysis
from ddplint.engine import findings
from ddplint.engine.run import Options, run

DIST = "import torch.distributed as dist\n"
# The first three hold code that only a question about another file can find at fault.
FILES = {
    "leaving.py": DIST + "import sys\ndef leave():\n    if dist.get_rank():\n        sys.exit(0)\n",
    "sharing.py": DIST + "def shards(work):\n    for _ in range(dist.get_rank()):\n        work()\n",
    "setup_group.py": DIST + "def start():\n    dist.init_process_group('nccl')\n",
    "stop.py": DIST + "from leaving import leave\ndef main():\n    leave()\n    dist.barrier()\n",
    "load.py": DIST + "from sharing import shards\ndef sync():\n    dist.barrier()\ndef main():\n    shards(sync)\n",
    "late.py": DIST
    + "from datetime import timedelta\nfrom setup_group import start\ndef main():\n    start()\n"
    + "    if not dist.is_initialized():\n        dist.init_process_group('nccl', timeout=timedelta(hours=2))\n",
    "save.py": DIST + "def save():\n    if dist.get_rank() == 0:\n        dist.barrier()\n",
    "pyproject.toml": "",
}


def found(path, **options):
    result = run([str(path)], Options(min_confidence="low", **{"cache": False, **options}))
    assert not result.crashes
    return result.findings


@pytest.fixture
def whole(project):
    project.write(FILES)
    return found(project.root)


@pytest.fixture
def asked(monkeypatch):
    """The files whose functions were asked their local questions."""
    names, local = [], Analysis.local

    def spy(self, scopes):
        names.append(os.path.basename(scopes[0].module.path))
        local(self, scopes)

    monkeypatch.setattr(Analysis, "local", spy)
    return names


@pytest.mark.parametrize("cache", [False, True])
def test_each_file_alone(project, whole, cache):
    assert {"sharing.py", "save.py"} <= {os.path.basename(one.location.path) for one in whole}
    for path in (project.root / name for name in FILES):
        assert found(path, cache=cache) == [one for one in whole if one.location.path == str(path)]
    assert found(project.root, cache=cache) == whole


def test_other_files_are_not_asked(project, whole, asked):
    assert found(project.root / "save.py") and asked == ["save.py"]


def test_a_whole_run_answers_for_its_files(project, whole, asked):
    found(project.root, cache=True)
    asked.clear()
    assert found(project.root / "save.py", cache=True) and not asked


def test_workers_and_the_threads_that_stand_in_for_them(project, whole, monkeypatch):
    monkeypatch.setattr(findings, "_FUNCTIONS_A_WORKER", 1)
    assert found(project.root, jobs=3) == whole
    with ThreadPoolExecutor() as pool:
        assert pool.submit(found, project.root, jobs=3).result() == whole
