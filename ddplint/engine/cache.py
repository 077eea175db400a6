"""Keeps each file's result for as long as nothing that it read has changed."""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from itertools import count
from typing import Any

import ddplint
from ddplint.engine.job import Job
from ddplint.engine.results import Checked, FileResult, from_json, to_json
from ddplint.engine.store import Store
from ddplint.project.launch import Sharding
from ddplint.project.layout import names_affected
from ddplint.project.reads import Read
from ddplint.project.texts import Texts

_GAP = Read("file", "")
_NOTHING: dict[str, Any] = {"digests": {}, "sharding": [[], []], "reads": [], "units": {}}


class Cache:
    def __init__(self, folder: str, job: Job, texts: Texts) -> None:
        key = (ddplint.__version__, _code_stamp(), sys.version, job.catalog.digest, job.import_roots, job.strategy)
        self._store = Store(folder, job.root, repr(key))
        self._texts = texts
        self._digests = {path: texts.digest(path) for path in (*job.files, *job.launch_files)}
        self._old = self._store.load() or _NOTHING
        self._changed: set[str] = {path for path, _ in self._digests.items() ^ self._old["digests"].items()}
        self._reads = [Read(kind, what, tuple(found)) for kind, what, found in self._old["reads"]]
        self._sharding = Sharding(*map(frozenset, self._old["sharding"]))
        self._kept: dict[str, FileResult] = {}

    def sharding(self) -> Sharding | None:
        """How the project shards, unless any file has changed."""
        return None if self._changed else self._sharding

    def valid(self, sharding: Sharding) -> dict[str, FileResult]:
        """The results that checking the files again would give."""
        names = names_affected(self._old["digests"], self._digests)
        if names is None or sharding.strategies != self._sharding.strategies:
            return {}
        self._changed |= sharding.apart ^ self._sharding.apart
        stale = {number for number, read in enumerate(self._reads) if self._is_stale(read, names)}
        for read in self._reads if self._changed else ():
            if read.kind == "text":
                self._texts.recall(read.what, read.found, self._changed)
        self._kept = {
            path: from_json(result)
            for path, (result, numbers) in self._old["units"].items()
            if path not in self._changed and stale.isdisjoint(numbers)
        }
        return self._kept

    def save(self, sharding: Sharding, fresh: Mapping[str, Checked]) -> None:
        if not fresh and not self._changed:
            return
        units = {path: self._old["units"][path] for path in self._kept}
        # The kept reads keep their numbers, and new ones fill the gaps between them.
        used = set[int]().union(*(numbers for _, numbers in units.values()))
        numbers = {self._reads[number]: number for number in used}
        free = (number for number in count() if number not in used)
        for path, (result, reads) in fresh.items():
            if not result.crashes:  # it may have been for want of memory
                numbers.update(zip([read for read in reads if read not in numbers], free, strict=False))
                units[path] = to_json(result), [numbers[read] for read in reads]
        by_number = {number: read for read, number in numbers.items()}
        listed = [by_number.get(number, _GAP) for number in range(max(by_number, default=-1) + 1)]
        self._store.save(
            {"digests": self._digests, "sharding": [*map(sorted, sharding)], "reads": listed, "units": units}
        )

    def _is_stale(self, read: Read, names: Collection[str]) -> bool:
        if read.kind == "file":
            return read.what in self._changed
        if read.kind == "name":
            return read.what in names
        if read.kind == "words":
            path, _, pattern = read.what.partition("\0")
            return path in self._changed and self._texts.words(path, pattern) != read.found
        found = set(read.found)
        return any(self._texts.matches(read.kind, read.what, path) != (path in found) for path in self._changed)


@cache
def _code_stamp() -> str:
    """Tells apart two states of ddplint's own code that have the same version."""
    digest = hashlib.sha256()
    for path in sorted(_modules(os.path.dirname(ddplint.__file__))):
        with open(path, "rb") as file:
            digest.update(file.read())
    return digest.hexdigest()


def _modules(package: str) -> Iterator[str]:
    for folder, below, names in os.walk(package):
        below[:] = set(below) - {"__pycache__"}
        yield from (os.path.join(folder, name) for name in names if name.endswith(".py"))
