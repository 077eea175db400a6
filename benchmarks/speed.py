"""Wall time beside other linters, on the same files in the same run. Exits with 1 if a target is missed.

Usage: python benchmarks/speed.py [ROW]... [--repeat N] [--others] [--only REGEX]

Rows: cold, warm, edit, commit, editor, small, copies, memory. Needs pyflakes, flake8 and, for `--others`, ruff.
"""

from __future__ import annotations

import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import corpus

COLD = ("ms-swift", "trl", "ultralytics", "megatron-core", "transformers")
LARGE, EDITED, COPIED = "transformers", "transformers/trainer.py", "trl"
METHOD, HANG = "def save_model(", "        if dist.get_rank() == 0:\n            dist.barrier()\n"
SMALL = Path(__file__).parent.parent / "examples" / "epoch_left_early" / "main.py"
CORES = 2


class Cost(NamedTuple):
    wall: float
    cpu: float = 0
    mebibytes: float = 0  # of the largest process


class Row(NamedTuple):
    name: str
    figure: float
    target: float | None
    detail: str


def installed(tool: str) -> str:
    return os.path.join(sysconfig.get_path("scripts"), tool)


def measure(folder: Path, tool: str, *arguments: str) -> Cost:
    start = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen([installed(tool), *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1):
            errors.seek(0)
            sys.exit(f"{tool} failed in {folder}:\n{errors.read().decode()}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def warm_up(scratch: Path) -> None:
    """Gives every tool the bytecode that an installation has and a checkout may lack."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")
    shutil.copy(SMALL, scratch)
    for command in (("ddplint", "--no-cache"), ("flake8", "--extend-ignore=DDP"), ("pyflakes",)):
        measure(scratch, *command, SMALL.name)


def ratio(name: str, cost: Cost, other: str, base: Cost, target: float | None) -> Row:
    cpu = f"; CPU {cost.cpu:.2f} s to {base.cpu:.2f} s" if cost.cpu else ""
    return Row(name, cost.wall / base.wall, target, f"times {other}: {cost.wall:.2f} s to {base.wall:.2f} s{cpu}")


class Editor:
    """The least of a language client."""

    def __init__(self, root: Path) -> None:
        command = [installed("ddplint"), "lsp"]
        self.server = subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.send("initialize", {"processId": None, "rootUri": root.as_uri(), "capabilities": {}}, id=1)
        self.receive()
        self.send("initialized", {})

    def send(self, method: str, parameters: dict[str, Any], **more: int) -> None:
        assert self.server.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": parameters, **more}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.server.stdin.flush()

    def receive(self) -> Any:
        assert self.server.stdout
        lines = iter(self.server.stdout.readline, b"\r\n")
        headers = {name.lower(): value for name, value in (line.split(b":", 1) for line in lines)}
        return json.loads(self.server.stdout.read(int(headers[b"content-length"])))

    def diagnostics(self, method: str, parameters: dict[str, Any]) -> list[Any]:
        self.send(method, parameters)
        while True:
            published = self.receive().get("params", {})
            if "diagnostics" in published and published["version"] == parameters["textDocument"]["version"]:
                return published["diagnostics"]


class Benchmark:
    def __init__(self, scratch: Path, cache: Path, only: str, repeat: int, others: bool) -> None:
        self._scratch, self._cache, self._only, self._repeat, self._others = scratch, cache, only, repeat, others
        self._costs: dict[tuple[str, ...], Cost] = {}
        self._edits = 0

    def cold(self) -> Iterator[Row]:
        figures = []
        for name in [p.name for p in corpus.packages(self._only, self._cache)] if self._only else COLD:
            base = self._cost(name, "pyflakes")
            yield (row := ratio(f"cold, {name}", self._cost(name, "ddplint", "--no-cache"), "pyflakes", base, 1.2))
            figures.append(row.figure)
            for tool in (("flake8", "--isolated"), ("ruff", "check", "--isolated", "--no-cache")) * self._others:
                yield ratio(f"  {tool[0]}", self._cost(name, *tool), "pyflakes", base, None)
        yield Row("cold, geometric mean", statistics.geometric_mean(figures), 0.8, "times pyflakes")

    def warm(self) -> Iterator[Row]:
        cost = self._best(lambda: measure(self._cached, "ddplint"))
        yield ratio("nothing changed", cost, "pyflakes", self._cost(LARGE, "pyflakes"), 0.02)

    def edit(self) -> Iterator[Row]:
        def once() -> Cost:
            (self._cached / EDITED).write_text(self._edited(), encoding="utf-8")
            return measure(self._cached, "ddplint")

        yield ratio("after an edit", self._best(once), "pyflakes", self._cost(LARGE, "pyflakes"), 0.06)

    def commit(self) -> Iterator[Row]:
        def once() -> Cost:
            (self._cached / EDITED).write_text(self._edited(), encoding="utf-8")
            return measure(self._cached, "ddplint", EDITED)

        yield ratio("the edited file alone", self._best(once), "pyflakes", self._cost(LARGE, "pyflakes"), None)

    def editor(self) -> Iterator[Row]:
        def once() -> Cost:
            text, start = self._edited(), time.perf_counter()
            change = {"textDocument": {"uri": uri, "version": self._edits}, "contentChanges": [{"text": text}]}
            lines = [one["range"]["start"]["line"] for one in editor.diagnostics("textDocument/didChange", change)]
            assert text.count("\n", 0, text.index(HANG) + len(HANG) - 1) in lines, "the hang was not reported"
            return Cost(time.perf_counter() - start)

        uri, editor = (self._cached / EDITED).as_uri(), Editor(self._cached)
        try:
            document = {"uri": uri, "languageId": "python", "version": 0, "text": self._released}
            editor.diagnostics("textDocument/didOpen", {"textDocument": document})
            once()  # it waits until the server has the whole program in memory
            cost = self._best(once)
        finally:
            editor.server.kill()
            editor.server.wait()
        yield ratio("after an edit, in an editor", cost, "pyflakes", self._cost(LARGE, "pyflakes"), 0.015)

    def small(self) -> Iterator[Row]:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        shutil.copy(SMALL, folder)
        # Unless its rules are off, flake8 runs ddplint's plugin.
        commands = (("ddplint", "--no-cache"), ("flake8", "--isolated", "--extend-ignore=DDP"))
        rounds = [[measure(folder, *command, SMALL.name) for command in commands] for _ in range(10 * self._repeat)]
        ours, flake8 = map(min, zip(*rounds, strict=True))
        yield ratio("one small file", ours, "flake8", flake8, 1.5)

    def copies(self) -> Iterator[Row]:
        tree = self._scratch / "copies"
        for number in range(10):
            shutil.copytree(self._root(COPIED), tree / f"copy{number}")
        cost = self._best(lambda: measure(tree, "ddplint", "--no-cache"))
        yield ratio(f"ten copies of {COPIED}", cost, "one", self._cost(COPIED, "ddplint", "--no-cache"), 11)

    def memory(self) -> Iterator[Row]:
        peak = self._cost(LARGE, "ddplint", "--no-cache").mebibytes
        yield Row("peak memory", peak / 1024, 1, "GiB in the largest process")

    @cached_property
    def _cached(self) -> Path:
        """A copy of the large package, with a full cache."""
        root = Path(shutil.copytree(self._root(LARGE), self._scratch / "large"))
        (root / "pyproject.toml").touch()
        measure(root, "ddplint")
        return root

    @cached_property
    def _released(self) -> str:
        return (self._root(LARGE) / EDITED).read_text(encoding="utf-8")

    def _edited(self) -> str:
        """With a hang in one method, a line further down each time."""
        self._edits += 1
        start = self._released.index('"""\n', self._released.index(METHOD))
        start = self._released.index('"""\n', start + 1) + len('"""\n')  # past the docstring
        return self._released[:start] + "\n" * self._edits + HANG + self._released[start:]

    def _root(self, name: str) -> Path:
        return corpus.packages(f"^{name}==", self._cache)[0].root

    def _cost(self, package: str, *command: str) -> Cost:
        key = (package, *command)
        if key not in self._costs:
            plain = ("--extend-ignore=DDP",) if command[0] == "flake8" else ()
            self._costs[key] = self._best(lambda: measure(self._root(package), *command, *plain, "."))
        return self._costs[key]

    def _best(self, once: Callable[[], Cost]) -> Cost:
        return min(once() for _ in range(self._repeat))


def main() -> None:
    rows = ("cold", "warm", "edit", "commit", "editor", "small", "copies", "memory")
    parser = corpus.argument_parser(__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="all, unless some are named")
    parser.add_argument("--repeat", type=int, default=1, metavar="N", help="take the best of N runs")
    parser.add_argument("--others", action="store_true", help="time flake8 and ruff too, in the cold row")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(rows):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    print(f"Python {platform.python_version()}, {platform.machine()}, load {os.getloadavg()[0]:.1f}")
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        warm_up(Path(scratch))
        benchmark = Benchmark(Path(scratch), options.cache, options.only, options.repeat, options.others)
        for row in (row for name in options.rows or rows for row in getattr(benchmark, name)()):
            verdict = "" if row.target is None else f"{'meets' if row.figure <= row.target else 'MISSES'} {row.target}"
            missed |= verdict.startswith("MISSES")
            print(f"{row.name:28}{verdict:12}{row.figure:7.3f} {row.detail}", flush=True)
    sys.exit(missed)


if __name__ == "__main__":
    main()
