"""Analyses one project: every file on its own, then what their results say together."""

from __future__ import annotations

import gc
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager

from ddplint.engine.cache import Cache
from ddplint.engine.job import Crash, Job, Outcome
from ddplint.engine.results import Checked, FileResult
from ddplint.finding import Finding, Location
from ddplint.project import Project
from ddplint.project.launch import Sharding, find_sharding

_CHARACTERS_A_WORKER = 150_000  # less is checked sooner than a worker has parsed what it imports
_LARGE_FILES_A_WORKER = 4


def analyse(job: Job, progress: Callable[[int, int], None] | None = None) -> Outcome:
    with collector_paused():
        project = Project(job.root, job.files, job.catalog, job.import_roots, job.unsaved)
        cache = Cache(job.cache_dir, job, project.texts) if job.cache_dir else None
        sharding = cache.sharding() if cache else None
        if sharding is None:
            sharding = find_sharding(project, job.launch_files, job.strategy)
        kept = cache.valid(sharding) if cache else {}
        units = [*project.files, *(path for path in job.launch_files if path in job.reported)]
        stale = [path for path in units if path not in kept]
        fresh = _check(project, sharding, stale, job.workers, progress) if stale else {}
        if cache:
            cache.save(sharding, fresh)
        return _merge(job, {path: kept.get(path) or fresh[path].result for path in units})


def _check(
    project: Project,
    sharding: Sharding,
    paths: list[str],
    most_workers: int,
    progress: Callable[[int, int], None] | None,
) -> dict[str, Checked]:
    from ddplint.engine.unit import Checker  # a run that the cache answers never loads the analysis
    from ddplint.engine.workers import results_of

    sizes = Counter({path: len(project.texts.text(path)) for path in paths})
    workers = max(1, min(most_workers, len(paths), sizes.total() // _CHARACTERS_A_WORKER))
    largest = dict(sizes.most_common(_LARGE_FILES_A_WORKER * workers))
    checked: dict[str, Checked] = {}
    with closing(results_of(Checker(project, sharding), paths, workers, largest)) as results:
        for path, answer in results:
            if isinstance(answer, Exception):
                answer = Checked(FileResult(crashes=(Crash(path, "", f"{type(answer).__name__}: {answer}"),)), [])
            checked[path] = answer
            if progress:
                progress(len(checked), len(paths))
    return checked


@contextmanager
def collector_paused() -> Iterator[None]:
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def _merge(job: Job, results: Mapping[str, FileResult]) -> Outcome:
    called: dict[str, int] = {}
    for result in results.values():
        for function, lines in result.called.items():
            called[function] = called.get(function, 0) | lines
    findings: dict[tuple[Location, str], Finding] = {}
    outcome, counts = Outcome(), Counter[str]()
    for path, result in sorted(results.items()):
        for candidate in result.candidates:
            decided_by_caller = candidate.line is not None and called.get(candidate.entry, 0) >> candidate.line & 1
            if not decided_by_caller and candidate.finding.location.path in job.reported:
                findings.setdefault((candidate.finding.location, candidate.finding.code), candidate.finding)
        outcome.crashes += result.crashes
        if path in job.reported:
            outcome.collective_calls += result.collective_calls
            counts.update(result.counts)
    outcome.findings = list(findings.values())
    outcome.rank_tests, outcome.collectives = counts["rank tests"], counts["collectives"]
    outcome.wrapped_models, outcome.cut_short = counts["wrapped models"], counts["cut short"]
    return outcome
