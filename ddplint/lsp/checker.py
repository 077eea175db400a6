"""Checks the open files in the background, once the typing pauses."""

from __future__ import annotations

import asyncio
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from ddplint.engine.analyse import collector_paused
from ddplint.engine.inquiry import Inquiry
from ddplint.engine.run import Options, Result, UsageError, run
from ddplint.report.explanation import explanation
from ddplint.report.summary import crash_line
from ddplint.report.text import printable
from ddplint.source.roots import Roots

T = TypeVar("T")

_PAUSE = 0.25  # seconds
_STACK_BYTES = 64 * 2**20  # the analysis recurses deeply, and on some systems a thread's stack is small


@dataclass(frozen=True)
class Check:
    """What is known of one project's open files, as their text was then."""

    texts: Mapping[str, str]
    result: Result
    failures: tuple[str, ...]  # why the result may be incomplete
    inquiry: Inquiry | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)  # an inquiry answers one question at a time

    async def explain(self, path: str, line: int) -> list[str]:
        """The first question links the project again, so the server does not wait for it."""
        return await asyncio.wrap_future(_start(partial(self._explain, path, line)))

    def _explain(self, path: str, line: int) -> list[str]:
        with self._lock:
            try:
                return explanation(self.inquiry, path, line) if self.inquiry else []
            except Exception as error:
                return [printable(f"internal error: {type(error).__name__}: {error}")]


class Checker:
    def __init__(
        self,
        open_texts: Callable[[], Mapping[str, str]],
        working_folders: Callable[[], tuple[str, ...]],
        on_checked: Callable[[str, Check], None],
    ) -> None:
        self._working_folders = working_folders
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
            # One job, since a worker would have to start afresh, which costs what it saves on an edit.
            options = Options(jobs=1, working_folders=self._working_folders())
            for root, paths in _affected_projects(texts, changed, Roots(options.working_folders)):
                with collector_paused():  # the editor gets its answer before the trees are collected
                    await self._check_project(partial(_check, root, paths, options, texts), paths)

    async def _check_project(self, work: Callable[[], Check], paths: list[str]) -> None:
        check = await asyncio.wrap_future(_start(work))
        for path in paths:
            self._checks[path] = check
            if self.current(path):
                self._on_checked(path, check)


def _affected_projects(texts: Mapping[str, str], changed: set[str], roots: Roots) -> Iterator[tuple[str, list[str]]]:
    """The open files of each project apart, so that one's bad settings do not stop the others."""
    projects: dict[str, list[str]] = defaultdict(list)
    for path in texts:
        projects[roots.of(os.path.dirname(path), os.path.dirname(path))].append(path)
    for root, paths in projects.items():
        # Settings and framework files may lie outside the project that uses them.
        if any(path.endswith(".toml") or Path(path).is_relative_to(root) for path in changed):
            yield root, paths


def _start(work: Callable[[], T]) -> Future[T]:
    """Not in an executor, whose threads would keep the server alive after its editor has gone."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    threading.stack_size(_STACK_BYTES)
    threading.Thread(target=lambda: future.set_result(work()), daemon=True).start()
    return future


def _check(root: str, paths: list[str], options: Options, texts: Mapping[str, str]) -> Check:
    try:
        result = run(paths, options, texts)
    except (UsageError, OSError) as error:
        return Check(texts, Result(), (str(error),))
    except Exception as error:
        return Check(texts, Result(), (f"internal error: {type(error).__name__}: {error}",))
    failures = tuple(crash_line(crash, root) for crash in result.crashes)
    return Check(texts, result, failures, Inquiry(paths, options, texts))
