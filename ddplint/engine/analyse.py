"""Analyses one project, unless the cache has its report."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ddplint.engine.cache import Cache
from ddplint.engine.job import Job, Outcome, Report
from ddplint.source.sources import Sources


def analyse(job: Job, progress: Callable[[int, int], None] | None = None) -> Outcome:
    is_collecting = gc.isenabled()
    with collector_paused():
        sources = Sources(job.unsaved)
        cache = Cache(job.cache_dir, job, sources) if job.cache_dir else None
        found = cache.report() if cache else None
        if found is None:
            from ddplint.engine.findings import report  # a run that the cache answers never loads the analysis
            from ddplint.engine.linking import link

            if not is_collecting:
                gc.collect()  # an earlier project's program
            linked = link(job, sources, cache, progress)
            found = report(linked, sources, job)
            if cache and not found.crashes:  # one may have been for want of memory
                cache.save_report(found)
        return outcome_of(job, found)


@contextmanager
def collector_paused() -> Iterator[None]:
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def outcome_of(job: Job, report: Report) -> Outcome:
    counts = [numbers for path, numbers in report.counts.items() if path in job.reported]
    rank_tests, collectives, wrapped_models = map(sum, zip((0, 0, 0), *counts, strict=True))
    findings = [finding for finding in report.findings if finding.location.path in job.reported]
    return Outcome(findings, list(report.crashes), rank_tests, collectives, wrapped_models, report.commented)
