"""Tests drive the command as a user would, each run in a process of its own."""

from __future__ import annotations

import os
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from textwrap import dedent

import pytest
from forking import Server

# Without bytecode on disk, each of hundreds of runs would compile the whole package again.
NOT_INHERITED = ("NO_COLOR", "FORCE_COLOR", "GITHUB_WORKSPACE", "CI_PROJECT_DIR", "PYTHONDONTWRITEBYTECODE")
SCRIPTS = sysconfig.get_path("scripts")
COMMAND = os.path.join(SCRIPTS, "ddplint")


def environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in NOT_INHERITED}
    return {**inherited, "PATH": SCRIPTS + os.pathsep + os.environ["PATH"], "PYTHONIOENCODING": "utf-8"}


class Project:
    """A folder of files, and the command run inside it."""

    def __init__(self, root: Path, server: Server | None) -> None:
        self.root = root
        self.command = COMMAND
        self.env = environment()
        self._server = server

    def write(self, files: Mapping[str, str | bytes]) -> None:
        """Text is dedented and loses a leading line break; bytes are written as they are."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else dedent(content).removeprefix("\n").encode())

    def run(self, *arguments: str, cwd: str = ".", **options) -> subprocess.CompletedProcess[str]:
        """`options` go to `subprocess.run`, such as `input`."""
        command = [self.command, *arguments]
        options = {"cwd": self.root / cwd, "env": self.env, "timeout": 300, **options}
        is_plain = self.command == COMMAND and options.keys() <= {"cwd", "env", "timeout", "input"}
        if is_plain and self._server and self._server.suits(options["env"]):
            return self._server.run(command, **options)
        return subprocess.run(command, **{"capture_output": True, "encoding": "utf-8", **options})

    def customised(self, code: str) -> dict[str, str]:
        """An environment in which Python runs this code as it starts."""
        self.write({".site/sitecustomize.py": code})
        folders = filter(None, [str(self.root / ".site"), self.env.get("PYTHONPATH")])
        return {**self.env, "PYTHONPATH": os.pathsep.join(folders)}

    def findings(self, *arguments: str, **options) -> list[str]:
        """Each finding as `path:line:column: CODE`, from a run that must end normally."""
        done = self.run(*arguments, **options)
        assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
        return [line[: line.index(": DDP") + len(": DDP000")] for line in done.stdout.splitlines()]


@pytest.fixture(scope="session")
def server() -> Iterator[Server | None]:
    """None where a fork is not safe."""
    started = Server(environment()) if sys.platform == "linux" else None
    yield started
    if started:
        started.stop()


@pytest.fixture
def project(tmp_path: Path, server: Server | None) -> Project:
    return Project(tmp_path, server)


@pytest.fixture
def fragile(project: Project) -> dict[str, str]:
    """An environment in which the analysis of any function named `fragile` raises an error."""
    sabotage = """
        from ddplint.analysis.run import Analysis

        def ask(self, scope, question, real=Analysis.ask):
            return real(self, scope, (lambda root: 1 / 0) if scope.qualname == "fragile" else question)

        Analysis.ask = ask
    """
    return project.customised(sabotage)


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
