"""ddplint works away from its checkout: from a wheel, from a git URL and as a pre-commit hook."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml

from ddplint.source.files import LAUNCH_SUFFIXES, PYTHON_SUFFIXES

CHECKOUT = Path(__file__).parents[2]
GIT = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
PIP = [sys.executable, "-m", "pip", "--quiet"]

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def commit_all(folder):
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add everything"]):
        subprocess.run([*GIT, *arguments], cwd=folder, check=True)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The work tree as it is now, committed to a repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("ddplint", "rules"):
        shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(CHECKOUT / name, folder)
    commit_all(folder)
    return folder


def test_a_wheel_built_from_a_git_url_installs_and_runs(project, repository, split_hang, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    subprocess.run([*PIP, "wheel", "--no-deps", "-w", folder, f"git+{repository.as_uri()}"], check=True)
    [wheel] = folder.glob("ddplint-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert "ddplint/rules/DDP101.md" in names and all(name.startswith("ddplint") for name in names)

    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    scripts = folder / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
    subprocess.run([scripts / "pip", "install", "--quiet", "--no-compile", wheel], check=True)
    project.command = str(scripts / "ddplint")
    project.write(split_hang)
    assert project.findings() == ["train.py:7:9: DDP101"]
    assert project.run("explain", "DDP101").stdout.startswith("# DDP101")


def test_the_hook_runs_for_every_kind_of_file_that_is_read():
    [hook] = yaml.safe_load((CHECKOUT / ".pre-commit-hooks.yaml").read_text())
    names = ["jobs/Dockerfile.gpu", *(f"run{suffix}" for suffix in (*PYTHON_SUFFIXES, *LAUNCH_SUFFIXES))]
    assert all(re.search(hook["files"], name) for name in names) and not re.search(hook["files"], "README.md")


def test_the_hook_checks_unchanged_callers_and_shows_notes(project, repository, split_hang, note, tmp_path_factory):
    home = str(tmp_path_factory.mktemp("home"))
    env = {**project.env, "PRE_COMMIT_HOME": home, "VIRTUALENV_NO_PERIODIC_UPDATE": "1", "PIP_COMPILE": "0"}

    def pre_commit(*arguments):
        subprocess.run([*GIT, "add", "."], cwd=project.root, check=True)
        command = [sys.executable, "-m", "pre_commit", *arguments]
        return subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True)

    project.write({**split_hang, "helpers.py": "def sync():\n    pass\n"})
    commit_all(project.root)
    project.write({"net.py": note})
    passed = pre_commit("try-repo", repository, "ddplint")
    assert passed.returncode == 0 and " DDP202 " in passed.stdout, passed.stdout

    [documented] = re.findall(r"```yaml\n(.*?)```", (CHECKOUT / "docs/usage.md").read_text("utf-8"), re.DOTALL)
    clone = Path(os.path.relpath(repository, project.root)).as_posix()
    project.write({".pre-commit-config.yaml": documented.replace("../ddplint", clone)})
    pinned = pre_commit("autoupdate", "--repo", clone)
    assert pinned.returncode == 0, pinned.stdout
    project.write({"helpers.py": split_hang["helpers.py"]})
    failed = pre_commit("run")
    assert failed.returncode == 1 and "train.py:7:9: DDP101" in failed.stdout, failed.stdout
