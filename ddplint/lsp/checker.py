"""Checks the open files in the background, once the typing pauses."""

from __future__ import annotations

import asyncio
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from ddplint.engine.analyse import collector_paused
from ddplint.engine.run import Options, Result, UsageError, run
from ddplint.report.summary import crash_line
from ddplint.source.roots import Roots

_PAUSE = 0.25  # seconds
_STACK_BYTES = 64 * 2**20  # the analysis recurses deeply, and on some systems a thread's stack is small
_OPTIONS = Options(jobs=1)  # a worker would have to start afresh, which costs what it saves on an edit


@dataclass(frozen=True)
class Check:
    """What is known of one project's open files, as their text was then."""

    texts: Mapping[str, str]
    result: Result
    failures: tuple[str, ...]  # why the result may be incomplete


class Checker:
    def __init__(self, open_texts: Callable[[], Mapping[str, str]], on_checked: Callable[[str, Check], None]) -> None:
        self._open_texts = open_texts
        self._on_checked = on_checked
        self._checks: dict[str, Check] = {}
        self._changed: list[str] = []
        self._task: asyncio.Task[None] | None = None

    def note_change(self, path: str) -> None:
        self._changed.append(path)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._check_changes())

    def current(self, path: str) -> Check | None:
        """The last check of a file, unless the file has changed since."""
        check = self._checks.get(path)
        return check if check and check.texts[path] == self._open_texts().get(path) else None

    async def _check_changes(self) -> None:
        while seen := len(self._changed):
            await asyncio.sleep(_PAUSE)
            if len(self._changed) > seen:
                continue
            changed, self._changed = set(self._changed), []
            texts = self._open_texts()
            self._checks = {path: check for path, check in self._checks.items() if path in texts}
            for paths in _affected_projects(texts, changed):
                with collector_paused():  # the editor gets its answer before the trees are collected
                    await self._check_project(paths, texts)

    async def _check_project(self, paths: list[str], texts: Mapping[str, str]) -> None:
        check = await asyncio.wrap_future(_start_check(paths, texts))
        for path in paths:
            self._checks[path] = check
            if self.current(path):
                self._on_checked(path, check)


def _affected_projects(texts: Mapping[str, str], changed: set[str]) -> Iterator[list[str]]:
    """The open files of each project apart, so that one's bad settings do not stop the others."""
    roots = Roots()
    projects: dict[str, list[str]] = defaultdict(list)
    for path in texts:
        projects[roots.of(os.path.dirname(path), os.path.dirname(path))].append(path)
    for root, paths in projects.items():
        # Settings and framework files may lie outside the project that uses them.
        if any(path.endswith(".toml") or Path(path).is_relative_to(root) for path in changed):
            yield paths


def _start_check(paths: list[str], texts: Mapping[str, str]) -> Future[Check]:
    """Not in an executor, whose threads would keep the server alive after its editor has gone."""
    future: Future[Check] = Future()
    future.set_running_or_notify_cancel()
    threading.stack_size(_STACK_BYTES)
    threading.Thread(target=lambda: future.set_result(_check(paths, texts)), daemon=True).start()
    return future


def _check(paths: list[str], texts: Mapping[str, str]) -> Check:
    try:
        result = run(paths, _OPTIONS, texts)
    except (UsageError, OSError) as error:
        return Check(texts, Result(), (str(error),))
    except Exception as error:
        return Check(texts, Result(), (f"internal error: {type(error).__name__}: {error}",))
    return Check(texts, result, tuple(map(crash_line, result.crashes)))
