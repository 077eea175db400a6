"""Tests drive the installed command, as a user would."""

from __future__ import annotations

import os
import subprocess
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from textwrap import dedent

import pytest

# Without bytecode on disk, each of hundreds of runs would compile the whole package again.
NOT_INHERITED = ("NO_COLOR", "FORCE_COLOR", "GITHUB_WORKSPACE", "CI_PROJECT_DIR", "PYTHONDONTWRITEBYTECODE")


class Project:
    """A folder of files, and the command run inside it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        scripts = sysconfig.get_path("scripts")
        self.command = os.path.join(scripts, "ddplint")
        inherited = {name: value for name, value in os.environ.items() if name not in NOT_INHERITED}
        self.env = {**inherited, "PATH": scripts + os.pathsep + os.environ["PATH"], "PYTHONIOENCODING": "utf-8"}

    def write(self, files: Mapping[str, str | bytes]) -> None:
        """Text is dedented and loses a leading line break; bytes are written as they are."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else dedent(content).removeprefix("\n").encode())

    def run(self, *arguments: str, cwd: str = ".", **options) -> subprocess.CompletedProcess[str]:
        """`options` go to `subprocess.run`, such as `input`."""
        options = {"capture_output": True, "encoding": "utf-8", "env": self.env, "timeout": 300, **options}
        return subprocess.run([self.command, *arguments], cwd=self.root / cwd, **options)

    def findings(self, *arguments: str, **options) -> list[str]:
        """Each finding as `path:line:column: CODE`, from a run that must end normally."""
        done = self.run(*arguments, **options)
        assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
        return [line[: line.index(": DDP") + len(": DDP000")] for line in done.stdout.splitlines()]


@pytest.fixture
def project(tmp_path: Path) -> Project:
    return Project(tmp_path)


@pytest.fixture
def fragile(project: Project) -> dict[str, str]:
    """An environment in which the analysis of any function named `fragile` raises an error."""
    sabotage = """
        from ddplint.analysis.run import Analysis

        def ask(self, scope, question, real=Analysis.ask):
            return real(self, scope, (lambda root: 1 / 0) if scope.qualname == "fragile" else question)

        Analysis.ask = ask
    """
    project.write({".sabotage/sitecustomize.py": sabotage})
    return {**project.env, "PYTHONPATH": str(project.root / ".sabotage")}


@pytest.fixture
def hang() -> str:
    """A program with one finding: DDP101 at 6:9."""
    return "import torch.distributed as dist\n\n\ndef save():\n    if dist.get_rank() == 0:\n        dist.barrier()\n"


@pytest.fixture
def split_hang() -> dict[str, str]:
    """A project with one finding, which takes two files to see: DDP101 at train.py:7:9."""
    return {
        "pyproject.toml": "",
        "helpers.py": "import torch.distributed as dist\n\n\ndef sync():\n    dist.barrier()\n",
        "train.py": (
            "import torch.distributed as dist\nfrom helpers import sync\n\n\n"
            "def save():\n    if dist.get_rank() == 0:\n        sync()\n"
        ),
    }


@pytest.fixture
def note() -> str:
    """A program whose only finding is the note DDP202."""
    return dedent("""\
        from torch import nn


        class Net(nn.Module):
            def forward(self, x):
                if self.training:
                    return {"loss": x.sum()}
                return x, x
        """)
