"""The one way in for the command line, the editors and flake8."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from ddplint.catalog import Catalog
from ddplint.catalog.load import CatalogError, load_catalog
from ddplint.config import Settings, UsageError, find_settings, read_settings, unknown
from ddplint.engine.analyse import analyse
from ddplint.engine.baseline import Baseline
from ddplint.engine.job import Crash, Job, Outcome
from ddplint.engine.projects import Project, find_projects
from ddplint.engine.selection import Selection
from ddplint.engine.suppression import suppress
from ddplint.engine.unmatched import unmatched_names
from ddplint.finding import Confidence, Finding, Location, Severity
from ddplint.source.files import is_launch_file
from ddplint.source.roots import Roots, is_shared
from ddplint.source.sources import Sources

__all__ = ["Options", "Result", "UsageError", "run"]

Progress = Callable[[int, int], None]
"""Called with the work done so far and the total, for one project after another."""


@dataclass(frozen=True)
class Options:
    """What the command line adds to each project's settings. The defaults leave those as they are."""

    config: str | None = None
    isolated: bool = False
    select: tuple[str, ...] | None = None  # replaces the settings' `select` and `ignore`
    ignore: tuple[str, ...] = ()
    fail_on: Severity | None = None
    min_confidence: Confidence | None = None
    baseline: str | None = None
    use_baseline: bool = True
    cache: bool = True
    cache_dir: str | None = None
    jobs: int = 1
    working_folders: tuple[str, ...] | None = None  # an editor's, in place of the process's own


@dataclass
class Result(Outcome):
    """The findings to show, sorted, with absolute paths."""

    sources: Sources = field(default_factory=Sources)  # the text that the findings point into
    roots: dict[str, str] = field(default_factory=dict)  # of each file that was checked
    jobs: dict[str, Job] = field(default_factory=dict)  # of each root
    files: int = 0  # the Python files and notebooks among those
    suppressed: int = 0
    baselined: int = 0
    less_sure: int = 0  # how many more findings the lowest `min-confidence` would show
    warnings: list[str] = field(default_factory=list)  # about the settings
    failed: bool = False  # a finding is as severe as `fail-on`


def run(
    paths: Sequence[str],
    options: Options | None = None,
    unsaved: Mapping[str, str] | None = None,
    progress: Progress | None = None,
) -> Result:
    """Analyses the projects that hold `paths` and reports on those paths. Raises `UsageError`.

    `unsaved` gives text that stands in for a file, which need not exist.
    """
    options = options or Options()
    unsaved = {os.path.abspath(path): text for path, text in (unsaved or {}).items()}
    return carry_out(plan(paths, options, unsaved), options, unsaved, lambda job: analyse(job, progress))


def plan(paths: Sequence[str], options: Options, unsaved: Mapping[str, str]) -> list[tuple[Project, Job]]:
    load = cache(load_catalog)  # subprojects mostly share one
    projects = find_projects(paths, unsaved, lambda root: _settings(root, options), Roots(options.working_folders))
    return [(project, _job(project, _catalog(project.settings, load), options, unsaved)) for project in projects]


def carry_out(
    plans: Sequence[tuple[Project, Job]], options: Options, unsaved: Mapping[str, str], work: Callable[[Job], Outcome]
) -> Result:
    result = Result(sources=Sources(unsaved))
    for project, job in plans:
        settings = project.settings
        selection = Selection(settings, options.select, options.ignore)
        baseline = Baseline.read(settings.baseline) if settings.baseline and options.use_baseline else None
        result.jobs[project.root] = job
        outcome = _analyse(project, job, work)
        kept, hidden = suppress(outcome, project.reported, result.sources)
        wanted = sorted(filter(selection.wants, kept), key=_order)
        # Those that a baseline was likely written without come last, or they would use up another's entry.
        wanted.sort(key=lambda finding: (not selection.is_sure_enough(finding), finding.confidence == "low"))
        new = baseline.new(wanted, project.root, result.sources) if baseline else wanted
        findings = list(filter(selection.is_sure_enough, new))
        result.less_sure += len(new) - len(findings)
        result.baselined += sum(map(selection.is_sure_enough, wanted)) - len(findings)
        result.suppressed += sum(map(selection.is_sure_enough, filter(selection.wants, hidden)))
        result.failed |= any(map(selection.fails, findings))
        _add(result, project, replace(outcome, findings=findings))
    result.findings.sort(key=_order)
    result.warnings += unmatched_names([project for project, _ in plans], result.sources)
    return result


def _settings(root: str, options: Options) -> Settings:
    if options.config:
        settings = read_settings(options.config)
    else:
        settings = Settings(root) if options.isolated else find_settings(root)
    baseline = os.path.abspath(options.baseline) if options.baseline else settings.baseline
    return replace(
        settings,
        fail_on=options.fail_on or settings.fail_on,
        min_confidence=options.min_confidence or settings.min_confidence,
        baseline=baseline,
    )


def _catalog(settings: Settings, load: Callable[..., Catalog]) -> Catalog:
    try:
        catalog = load(settings.frameworks, settings.collectives, settings.ranks)
    except CatalogError as error:
        raise UsageError(f"{settings.file}: {error}" if settings.file else str(error)) from None
    strategies = ["ddp", *catalog.strategies]
    if settings.strategy and settings.strategy not in strategies:
        raise UsageError(f"{settings.file}: {unknown('strategy', settings.strategy, strategies)}")
    return catalog


def _job(project: Project, catalog: Catalog, options: Options, unsaved: Mapping[str, str]) -> Job:
    files = sorted(project.files - {project.settings.baseline})  # its words are no evidence of a strategy
    return Job(
        root=project.root,
        files=tuple(path for path in files if not is_launch_file(path)),
        reported=frozenset(project.reported.intersection(files)),
        catalog=catalog,
        launch_files=tuple(filter(is_launch_file, files)),
        import_roots=project.settings.src,
        strategy=project.settings.strategy,
        unsaved={path: text for path, text in unsaved.items() if path in project.files},
        cache_dir=_cache_dir(project.root, options) if options.cache else None,
        workers=options.jobs,
    )


def _analyse(project: Project, job: Job, work: Callable[[Job], Outcome]) -> Outcome:
    try:
        outcome = work(job)
    except Exception as error:  # the other projects are still worth reporting
        outcome = Outcome(crashes=[Crash(project.root, "", f"{type(error).__name__}: {error}")])
    for folder, reason in project.unreadable_folders.items():
        outcome.findings.append(Finding("DDP001", Location(folder, 0, 1, 1, 1, 1), f"cannot list folder: {reason}"))
    return outcome


def _cache_dir(root: str, options: Options) -> str | None:
    if options.cache_dir:
        return os.path.abspath(options.cache_dir)
    return None if is_shared(root) else os.path.join(root, ".ddplint_cache")


def _add(result: Result, project: Project, outcome: Outcome) -> None:
    result.roots.update(dict.fromkeys([*project.reported, *project.unreadable_folders], project.root))
    result.files += sum(not is_launch_file(path) for path in project.reported)
    result.findings += outcome.findings
    result.crashes += outcome.crashes
    result.rank_tests += outcome.rank_tests
    result.collectives += outcome.collectives
    result.wrapped_models += outcome.wrapped_models


def _order(finding: Finding) -> tuple[str, int, int, int, str, str]:
    place = finding.location
    return place.path, place.cell, place.line, place.column, finding.code, finding.message
