"""Lowers a project's files, or takes them from the cache, and links them into a program."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property

from ddplint.analysis.results.shapes import ModeShapes
from ddplint.engine.cache import Cache
from ddplint.engine.job import Crash, Job
from ddplint.engine.lowering import Lowered, Lowerer, load
from ddplint.engine.workers import results_of
from ddplint.finding import Finding
from ddplint.program.launch import Project, find_sharding
from ddplint.program.program import Program
from ddplint.program.scopes import Scope
from ddplint.program.settings_files import SettingsFiles
from ddplint.source.sources import Sources

Progress = Callable[[int, int], None]
_CHARACTERS_A_WORKER = 150_000  # less is lowered sooner than a worker has started
_LARGE_FILES_A_WORKER = 4


@dataclass(frozen=True)
class Linked:
    job: Job
    texts: Mapping[str, str]  # of the code and the launch files
    files: Mapping[str, Lowered]
    program: Program
    crashes: list[Crash]

    @cached_property
    def shapes(self) -> dict[Scope, ModeShapes]:
        return {
            self.program.names.modules[path].scope(number): found
            for path, one in self.files.items()
            for found in one.shapes
            for number, scope in enumerate(one.ir.scopes if one.ir else ())
            if scope[4][0] == found.line and scope[0] == "function" and found.scope.endswith(scope[1])
        }

    @property
    def problems(self) -> list[Finding]:
        return [problem for one in self.files.values() for problem in one.problems]


def link(
    job: Job, sources: Sources, cache: Cache | None, progress: Progress | None = None, earlier: Linked | None = None
) -> Linked:
    texts = {path: source.text if (source := sources.get(path)) else "" for path in (*job.files, *job.launch_files)}
    data, crashes = cache.lowered() if cache else {}, []
    kept = _unchanged(earlier, texts) if earlier else {}
    stale = Counter({path: len(texts[path]) for path in job.files if path not in data and path not in kept})
    workers = max(1, min(job.workers, len(stale), stale.total() // _CHARACTERS_A_WORKER))
    largest = dict(stale.most_common(_LARGE_FILES_A_WORKER * workers))
    with closing(results_of(Lowerer(job.unsaved), list(stale), workers, largest)) as results:
        for done, (path, answer) in enumerate(results, 1):
            if isinstance(answer, Exception):
                crashes.append(Crash(path, "", f"{type(answer).__name__}: {answer}"))
            else:
                data[path] = answer
            if progress:
                progress(done, len(stale))
    if cache and stale:
        cache.save_lowered(data)
    files = {path: kept.get(path) or load(path, data[path]) for path in job.files if path in data or path in kept}
    settings = SettingsFiles({path: texts[path] for path in job.launch_files})
    sharding = find_sharding(Project(job.root, job.files, texts, job.catalog, settings), job.launch_files, job.strategy)
    modules = {path: one.ir for path, one in files.items() if one.ir}
    is_alike = earlier and (earlier.job.import_roots, earlier.job.catalog.digest) == (
        job.import_roots,
        job.catalog.digest,
    )
    names = (
        earlier.program.names
        if earlier and is_alike and earlier.program.names.modules.keys() == modules.keys()
        else None
    )
    program = Program(job.root, modules, job.catalog, job.import_roots, sharding, settings, names)
    return Linked(job, texts, files, program, crashes)


def _unchanged(earlier: Linked, texts: Mapping[str, str]) -> dict[str, Lowered]:
    """The text does not tell all of a file that cannot be read, or of a notebook, which may be cut into other cells."""
    same = (path for path in earlier.files if earlier.texts[path] == texts.get(path))
    return {path: earlier.files[path] for path in same if texts[path] and not path.endswith(".ipynb")}
