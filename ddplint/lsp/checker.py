"""Checks the open files in the background, once the typing pauses.

In a large project a draft comes first, and the full check follows when the typing rests.
"""

from __future__ import annotations

import asyncio
import gc
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from ddplint.engine import resident
from ddplint.engine.analyse import collector_paused
from ddplint.engine.inquiry import Inquiry
from ddplint.engine.resident import Snapshot
from ddplint.engine.run import Options, Result, UsageError
from ddplint.report.explanation import explanation
from ddplint.report.summary import crash_line
from ddplint.report.text import printable
from ddplint.source.roots import Roots

T = TypeVar("T")

_PAUSE, _REST = 0.05, 2.0  # seconds
_RESIDENT = threading.Lock()  # a program in memory answers one question at a time
_STACK_BYTES = 64 * 2**20  # the analysis recurses deeply, and on some systems a thread's stack is small


@dataclass(frozen=True)
class Check:
    """What is known of one project's open files, as their text was then."""

    texts: Mapping[str, str]
    result: Result
    failures: tuple[str, ...]  # why the result may be incomplete
    inquiry: Inquiry | None = None
    snapshot: Snapshot | None = None

    async def explain(self, path: str, line: int) -> list[str]:
        return await _in_thread(partial(self._explain, path, line))

    def _explain(self, path: str, line: int) -> list[str]:
        with _RESIDENT:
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
        self._snapshots: dict[str, Snapshot] = {}  # of each project's last full check
        self._drafted: list[str] = []  # the roots that are owed a full check
        self._settling: asyncio.Task[None] | None = None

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
            projects = self._projects(texts)
            self._snapshots = {root: one for root, one in self._snapshots.items() if root in projects or not texts}
            for root, paths in projects.items():
                # Settings and framework files may lie outside the project that uses them.
                if any(path.endswith(".toml") or Path(path).is_relative_to(root) for path in changed):
                    earlier = self._snapshots.get(root)
                    await (self._draft if earlier and earlier.is_large else self._check)(root, paths, texts)

    async def _draft(self, root: str, paths: list[str], texts: Mapping[str, str]) -> None:
        with collector_paused():
            if check := await _in_thread(partial(_draft, root, paths, texts, self._snapshots[root])):
                self._publish(paths, check)
        self._drafted.append(root)
        if self._settling is None or self._settling.done():
            self._settling = asyncio.create_task(self._settle())

    async def _settle(self) -> None:
        while seen := len(self._drafted):
            await asyncio.sleep(_REST)
            if len(self._drafted) == seen:
                roots, self._drafted, texts = set(self._drafted), [], self._open_texts()
                for root, paths in self._projects(texts).items():
                    if root in roots:
                        await self._check(root, paths, texts)

    async def _check(self, root: str, paths: list[str], texts: Mapping[str, str]) -> None:
        # One job, since a process that has threads cannot fork.
        options = Options(jobs=1, working_folders=self._working_folders())
        with collector_paused():  # the editor gets its answer before anything is collected
            check = await _in_thread(partial(_check, root, paths, options, texts, self._snapshots.get(root)))
            if root not in self._drafted:  # or a draft has since told of newer text
                self._publish(paths, check)
            if not check.snapshot:
                self._snapshots.pop(root, None)
                return
            self._snapshots[root] = check.snapshot
            if check.snapshot.is_large:
                await _in_thread(partial(_keep, check.snapshot))

    def _publish(self, paths: list[str], check: Check) -> None:
        for path in paths:
            self._checks[path] = check
            if self.current(path):
                self._on_checked(path, check)

    def _projects(self, texts: Mapping[str, str]) -> dict[str, list[str]]:
        """The open files of each project apart, so that one's bad settings do not stop the others."""
        roots, projects = Roots(self._working_folders()), defaultdict(list)
        for path in texts:
            projects[roots.of(os.path.dirname(path), os.path.dirname(path))].append(path)
        return projects


def _in_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    """Not in an executor, whose threads would keep the server alive after its editor has gone."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    threading.stack_size(_STACK_BYTES)
    threading.Thread(target=lambda: future.set_result(work()), daemon=True).start()
    return asyncio.wrap_future(future)


def _check(root: str, paths: list[str], options: Options, texts: Mapping[str, str], earlier: Snapshot | None) -> Check:
    try:
        return _of(root, paths, resident.check(paths, options, texts, earlier))
    except (UsageError, OSError) as error:
        return Check(texts, Result(), (str(error),))
    except Exception as error:
        return Check(texts, Result(), (f"internal error: {type(error).__name__}: {error}",))


def _draft(root: str, paths: list[str], texts: Mapping[str, str], earlier: Snapshot) -> Check | None:
    """None if anything goes wrong, which is for the full check to report."""
    with _RESIDENT, suppress(Exception):
        snapshot = resident.draft(paths, texts, earlier)
        if snapshot and not (check := _of(root, paths, snapshot)).failures:
            return check
    return None


def _of(root: str, paths: list[str], snapshot: Snapshot) -> Check:
    result, texts = snapshot.result(), snapshot.texts
    failures = tuple(crash_line(crash, root) for crash in result.crashes)
    return Check(texts, result, failures, Inquiry(paths, snapshot.options, texts, snapshot=snapshot), snapshot)


def _keep(snapshot: Snapshot) -> None:
    """Frees the program before it, and spares this one the collector, whose every pass would take a second."""
    with _RESIDENT, suppress(Exception):
        snapshot.prepare()
    gc.unfreeze()
    gc.collect()
    gc.freeze()
