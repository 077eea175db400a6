import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from ddplint.engine import cache, findings
from ddplint.engine.run import Options, run

FOUND = ["train.py:7:9: DDP101"]
COLD, WARM = (3, 1), (0, 0)


@pytest.fixture
def checked(project, split_hang, monkeypatch):
    """Runs on a project with a full cache, and gives how many files were lowered and how many analyses ran."""

    def count(unsaved=None, found=1):
        totals = [0]
        analyses.clear()
        result = run([str(project.root)], Options(), unsaved, lambda done, total: totals.append(total))
        assert [finding.code for finding in result.findings] == ["DDP101"] * found and not result.crashes
        return totals[-1], len(analyses)

    analyses, report = [], findings.report
    monkeypatch.setattr(findings, "report", lambda *given: analyses.append(1) or report(*given))
    project.write({**split_hang, "apart.py": "import torch.distributed as dist\ndist.barrier()\n"})
    assert count() == COLD
    return count


def stored(project, suffix):
    """The report has no suffix."""
    [path] = (project.root / ".ddplint_cache").glob("[0-9a-f]" * 16 + suffix)
    return path


def test_only_a_changed_file_is_lowered_again(project, split_hang, checked):
    assert checked() == WARM
    project.write({"train.py": split_hang["train.py"] + "# more\n"})
    assert checked() == (1, 1)
    project.write({"helpers.py": "def sync():\n    pass\n"})
    assert checked(found=0) == (1, 1)
    project.write({"new.py": "import torch.distributed as dist\ndist.barrier()\n"})
    assert checked(found=0) == (1, 1)


def test_a_deleted_file_counts(project, checked):
    (project.root / "helpers.py").unlink()
    assert (checked(found=0), checked(found=0)) == ((0, 1), WARM)


def test_content_counts_and_times_do_not(project, split_hang, checked):
    path = project.root / "helpers.py"
    os.utime(path, (1, 1))
    assert checked() == WARM
    path.write_text(split_hang["helpers.py"].replace("barrier", "barrack"))
    os.utime(path, (1, 1))
    assert checked(found=0) == (1, 1)


def test_unsaved_text_counts(project, checked):
    unsaved = {str(project.root / "helpers.py"): "def sync():\n    pass\n"}
    assert checked(unsaved, found=0) == (1, 1)
    assert checked(unsaved, found=0) == WARM
    assert checked() == (1, 1)


def test_a_setting_renews_the_report_alone(project, checked):
    project.write({"pyproject.toml": "[tool.ddplint]\ncollectives = ['acme.sync']\n"})
    assert (checked(), checked()) == ((0, 1), WARM)


def test_other_code_of_the_same_version_starts_afresh(checked, monkeypatch):
    monkeypatch.setattr(cache, "_code_stamp", lambda: "edited")
    assert checked() == COLD


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b"barrier", b"barrack"),
        lambda data: b"\n" + b"[" * 100_000,
    ],
)
@pytest.mark.parametrize(("suffixes", "work"), [([""], (0, 1)), ([".ir"], WARM), (["", ".ir"], COLD)])
def test_a_damaged_cache_is_rebuilt(project, checked, damage, suffixes, work):
    for path in (stored(project, suffix) for suffix in suffixes):
        path.write_bytes(damage(path.read_bytes()))
    assert (checked(), checked()) == (work, WARM)


def test_one_file_of_the_cache_does_not_pass_for_the_other(project, checked):
    report, lowered = stored(project, ""), stored(project, ".ir")
    contents = report.read_bytes(), lowered.read_bytes()
    lowered.write_bytes(contents[0])
    report.write_bytes(contents[1])
    assert (checked(), checked()) == (COLD, WARM)


def test_a_cache_that_came_with_the_checkout_is_not_believed(project, checked, tmp_path_factory):
    folder, aside = project.root / ".ddplint_cache", tmp_path_factory.mktemp("aside") / "cache"
    shutil.copytree(folder, aside)
    shutil.rmtree(folder)
    aside.rename(folder)
    assert (checked(), checked()) == (COLD, WARM)


def test_a_cache_that_cannot_be_written_leaves_nothing_behind(project, checked):
    for path in (stored(project, ""), stored(project, ".ir")):
        path.unlink()
        path.mkdir()
    assert (checked(), checked()) == (COLD, COLD)
    assert len(list(path.parent.iterdir())) == 4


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
    assert checked(found=2) == (0, 1)
