"""Keeps each file's IR for as long as its content stays, and the project's report for as long as all files' does."""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

import ddplint
from ddplint.engine.job import Job, Report
from ddplint.engine.store import Store
from ddplint.finding import Finding, Fix, Lane, Location, Step, Symptom
from ddplint.source.sources import Sources
from ddplint.source.text import read_bytes

_KINDS = {kind.__name__: kind for kind in (Finding, Fix, Lane, Location, Step, Symptom)}


class Cache:
    def __init__(self, folder: str, job: Job, sources: Sources) -> None:
        code = (ddplint.__version__, _code_stamp(), sys.version)
        self._reported = job.reported
        self._digests = {path: _digest(path, sources) for path in (*job.files, *job.launch_files)}
        self._lowered = Store(folder, job.root, repr(code), ".ir")
        self._report = Store(
            folder, job.root, repr((code, job.catalog.digest, job.import_roots, job.strategy, self._digests))
        )

    def report(self) -> Report | None:
        kept = self._report.load()
        is_whole = kept and self._reported <= kept[2] and None not in self._digests.values()
        return Report(list(map(_restored, kept[0])), [], *kept[1:]) if is_whole else None

    def save_report(self, report: Report) -> None:
        self._report.save(
            (list(map(_plain, report.findings)), report.counts, report.covered, report.commented, report.askers)
        )

    def lowered(self) -> dict[str, bytes]:
        kept = self._lowered.load() or {}
        return {path: data for path, (digest, data) in kept.items() if digest and self._digests.get(path) == digest}

    def save_lowered(self, files: Mapping[str, bytes]) -> None:
        self._lowered.save({path: (self._digests[path], data) for path, data in files.items()})


def _digest(path: str, sources: Sources) -> str | None:
    """None for a file that cannot be read, of which nothing is kept."""
    try:
        # A notebook's outputs do not count, but the same code may be cut into other cells.
        if path.endswith(".ipynb") and (source := sources.get(path)):
            places = [source.place(line, 1, line, 1) for line in range(1, len(source.lines) + 1)]
            content = ascii((source.text, places)).encode()
        elif path in sources.unsaved:  # it is decoded already, whatever encoding it declares
            content = ascii(sources.unsaved[path]).encode()
        else:
            return hashlib.sha256(read_bytes(path)).hexdigest()[:32]
    except (OSError, ValueError):
        return None
    return f"text {hashlib.sha256(content).hexdigest()[:32]}"


def _plain(value: object) -> object:
    """A dataclass becomes a list that starts with its kind."""
    if is_dataclass(value):
        return [type(value).__name__, *(_plain(getattr(value, part.name)) for part in fields(value))]
    return tuple(map(_plain, value)) if isinstance(value, tuple) else value


def _restored(value: Any) -> Any:
    if type(value) is list:
        return _KINDS[value[0]](*map(_restored, value[1:]))
    return tuple(map(_restored, value)) if type(value) is tuple else value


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
