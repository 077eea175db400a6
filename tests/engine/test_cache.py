import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from ddplint.engine import cache
from ddplint.engine.run import Options, run

FOUND = ["train.py:7:9: DDP101"]


@pytest.fixture
def checked(project, split_hang):
    """Runs on a project with a full cache, and gives how many files had to be checked."""

    def count(unsaved=None, findings=1):
        totals = [0]
        result = run([str(project.root)], Options(), unsaved, lambda done, total: totals.append(total))
        assert len(result.findings) == findings and not result.crashes
        return totals[-1]

    project.write({**split_hang, "apart.py": "import torch.distributed as dist\ndist.barrier()\n"})
    assert count() == 4
    return count


def stored(project):
    [path] = [path for path in (project.root / ".ddplint_cache").iterdir() if path.name.isalnum()]
    return path


def test_only_what_read_a_change_is_checked_again(project, split_hang, checked):
    assert checked() == 0
    project.write({"train.py": split_hang["train.py"] + "# more\n"})
    assert checked() == 1
    project.write({"helpers.py": "def sync():\n    pass\n"})
    assert checked(findings=0) == 2
    project.write({"new.py": "import torch.distributed as dist\ndist.barrier()\n"})
    assert checked(findings=0) == 1


def test_content_counts_and_times_do_not(project, split_hang, checked):
    path = project.root / "helpers.py"
    os.utime(path, (1, 1))
    assert checked() == 0
    path.write_text(split_hang["helpers.py"].replace("barrier", "barrack"))
    os.utime(path, (1, 1))
    assert checked(findings=0) == 2


def test_a_scan_for_names_outlives_edits_that_keep_them(project, checked):
    setup = "import torch.distributed as dist\ndef {}(timeout):\n    dist.init_process_group(timeout=timeout)\n"
    project.write({"one.py": setup.format("start"), "two.py": setup.format("begin")})
    checked()
    project.write({"one.py": setup.format("start") + "# more\n"})
    assert checked() == 1
    project.write({"one.py": setup.format("launch")})
    assert checked() == 2


def test_unsaved_text_counts(project, checked):
    unsaved = {str(project.root / "helpers.py"): "def sync():\n    pass\n"}
    assert checked(unsaved, findings=0) == 2
    assert checked(unsaved, findings=0) == 0
    assert checked() == 2


def test_other_code_of_the_same_version_starts_afresh(checked, monkeypatch):
    monkeypatch.setattr(cache, "_code_stamp", lambda: "edited")
    assert checked() == 4


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b"DDP101", b"DDP102"),
        lambda data: b"\n" + b"[" * 100_000,
    ],
)
def test_a_damaged_cache_is_rebuilt(project, checked, damage):
    stored(project).write_bytes(damage(stored(project).read_bytes()))
    assert (checked(), checked()) == (4, 0)


def test_a_cache_that_came_with_the_checkout_is_not_believed(project, checked, tmp_path_factory):
    folder, aside = project.root / ".ddplint_cache", tmp_path_factory.mktemp("aside") / "cache"
    shutil.copytree(folder, aside)
    shutil.rmtree(folder)
    aside.rename(folder)
    assert (checked(), checked()) == (4, 0)


def test_a_cache_that_cannot_be_written_leaves_nothing_behind(project, checked):
    path = stored(project)
    path.unlink()
    path.mkdir()
    assert (checked(), checked()) == (4, 4)
    assert len(list(path.parent.iterdir())) == 3


def test_a_file_in_place_of_the_folder(project, split_hang):
    project.write({**split_hang, ".ddplint_cache": "mine"})
    assert project.findings() == FOUND


def test_a_link_in_place_of_the_folder_is_not_written_through(project, split_hang, tmp_path_factory):
    project.write(split_hang)
    (project.root / ".ddplint_cache").symlink_to(elsewhere := tmp_path_factory.mktemp("elsewhere"))
    assert project.findings() == FOUND
    assert not list(elsewhere.iterdir())


def test_runs_at_the_same_time(project, split_hang):
    project.write(split_hang)
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda _: project.findings(), range(4))) == [FOUND] * 4
    assert project.findings() == FOUND


def test_git_ignores_it(project, checked):
    subprocess.run(["git", "init", "-q"], cwd=project.root, check=True)
    status = subprocess.run(["git", "status", "--short"], cwd=project.root, capture_output=True, text=True)
    assert "train.py" in status.stdout and "cache" not in status.stdout


def test_the_flags(project, split_hang):
    project.write({**split_hang, "build/notes.txt": ""})
    assert project.findings("--no-cache") == project.findings("--cache-dir", "build") == FOUND
    assert not (project.root / ".ddplint_cache").exists()
    assert (project.root / "build/CACHEDIR.TAG").exists() and not (project.root / "build/.gitignore").exists()


def test_a_script_is_checked_again_when_sharding_comes_near(project, checked):
    script = "from accelerate import Accelerator\na = Accelerator()\nif __name__ == '__main__' and a.is_main_process:\n"
    launch = "distributed_type: FSDP\n"
    project.write({"one/run.py": script + "    a.save_state('out')\n", "two/run.py": "", "two/job.yaml": launch})
    checked()
    project.write({"one/job.yaml": launch})
    assert checked(findings=2) == 2
