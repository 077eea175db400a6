"""Keeps an editor's projects in memory between checks."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ddplint.analysis.run import Analysis
from ddplint.checks._code import Code
from ddplint.engine.analyse import outcome_of
from ddplint.engine.cache import Cache
from ddplint.engine.findings import checked, merged, report
from ddplint.engine.job import Job, Outcome, Report
from ddplint.engine.linking import Linked, link
from ddplint.engine.lowering import Lowerer, load
from ddplint.engine.projects import Project
from ddplint.engine.run import Options, Result, carry_out, plan
from ddplint.engine.stack import run_deep
from ddplint.finding import CONFIDENCES
from ddplint.ir.statements import lower_module
from ddplint.program.revision import CLOSURES, GATHERED, Revision
from ddplint.program.scopes import Scope
from ddplint.source.sources import Sources

_LARGE = 200_000  # characters; a smaller project is checked in full about as soon as a draft is made
_NO_CODE = lower_module(ast.parse(""))


@dataclass(frozen=True)
class Snapshot:
    """A check of one project's open files, with what a later one can reuse."""

    options: Options
    texts: Mapping[str, str]
    plans: list[tuple[Project, Job]]
    analysed: dict[str, tuple[Linked, Report]] = field(default_factory=dict)  # by root

    def result(self) -> Result:
        return carry_out(self.plans, self.options, self.texts, self._outcome)

    def unfiltered(self) -> Result:
        """With findings of every confidence, and those in the baseline."""
        plans = [(replace(one, settings=replace(one.settings, min_confidence="low")), job) for one, job in self.plans]
        return carry_out(plans, replace(self.options, use_baseline=False), self.texts, self._outcome)

    def _outcome(self, job: Job) -> Outcome:
        return outcome_of(job, self.analysed[job.root][1])

    @property
    def is_large(self) -> bool:
        return any(sum(map(len, linked.texts.values())) > _LARGE for linked, _ in self.analysed.values())

    def prepare(self) -> None:
        """Gathers now what the first draft would have to wait for."""
        for linked, _ in self.analysed.values():
            run_deep(lambda: [getattr(linked.program, name) for name in (*CLOSURES, *GATHERED)])  # noqa: B023


def check(paths: Sequence[str], options: Options, texts: Mapping[str, str], earlier: Snapshot | None) -> Snapshot:
    """Finds what the command line would. Raises `UsageError`."""
    snapshot = Snapshot(options, texts, plan(paths, options, texts))
    for _, job in snapshot.plans:
        sources = Sources(job.unsaved)
        before = earlier.analysed[job.root][0] if earlier and job.root in earlier.analysed else None
        cache = Cache(job.cache_dir, job, sources) if job.cache_dir and not before else None
        linked = link(job, sources, cache, earlier=before)
        found = cache.report() if cache else None
        if found is None:
            found = report(linked, sources, job)
            if cache and not found.crashes:
                cache.save_report(found)
        snapshot.analysed[job.root] = linked, found
    return snapshot


def draft(paths: Sequence[str], texts: Mapping[str, str], earlier: Snapshot) -> Snapshot | None:
    """Asks only about the functions that have changed, and those that had findings. None if that cannot do."""
    if len(earlier.plans) != 1:
        return None
    [(project, job)] = earlier.plans
    before, found = earlier.analysed[job.root]
    reported = frozenset(path for path in paths if not project.exclude.covers(path))
    sources = Sources({path: text for path, text in {**before.texts, **texts}.items() if not path.endswith(".ipynb")})
    now = {path: source.text if (source := sources.get(path)) else None for path in reported}
    edited = [path for path, text in now.items() if text != before.texts.get(path)]
    if not all(path in before.program.names.modules and now[path] is not None for path in edited):
        return None
    job = replace(job, reported=reported, unsaved=sources.unsaved)

    def analyse() -> tuple[Linked, Report]:
        files = {path: load(path, Lowerer(sources.unsaved)(path)) for path in edited}
        revision = Revision(before.program, {path: one.ir or _NO_CODE for path, one in files.items()})
        linked = replace(before, files={**before.files, **files}, program=revision.program)
        program, modules = linked.program, before.program.names.modules
        shown = CONFIDENCES[: CONFIDENCES.index(project.settings.min_confidence) + 1]
        places = ((home, number) for path, sure, home, number in found.askers if path in reported and sure in shown)
        askers = (modules[home].scope(number) for home, number in places if number >= 0)
        asked: set[Scope | None] = {*map(revision.twin, askers)}
        asked.update(one for one in revision.changed if one.module.path in reported)
        asked.update(one for one in program.communicating if one.module.path in reported - found.covered)
        analysis = Analysis(program, linked.shapes)
        analysis.local(one for one in program.communicating if one in asked)
        analysis.distant(asked.__contains__)
        analysis.timeouts(asked.__contains__)
        return linked, merged(linked, [checked(analysis, program, Code(sources))], reported)

    plans = [(replace(project, reported=set(reported)), job)]
    return Snapshot(earlier.options, texts, plans, {job.root: run_deep(analyse)})
