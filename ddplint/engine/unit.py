"""Checks one file at a time. A result does not depend on which files were checked before it."""

from __future__ import annotations

import gc
from collections import Counter
from itertools import accumulate

from ddplint.analysis.module import Knowledge, ModuleAnalysis, analyse_module
from ddplint.analysis.trace import Event
from ddplint.checks import rules_with
from ddplint.checks._divergence import describe
from ddplint.engine.job import CollectiveCall, Crash
from ddplint.engine.results import Candidate, Checked, FileResult
from ddplint.finding import Finding
from ddplint.project import Function, Module, Project
from ddplint.project.launch import Sharding
from ddplint.source.files import is_launch_file

_MAX_OBJECTS = 3_400_000  # about 550 MB of trees
_CHARACTERS_KEPT = 7_000_000  # past that limit, of the modules that the most files have read


class Checker:
    def __init__(self, project: Project, sharding: Sharding) -> None:
        self._project = project
        self._sharding = sharding
        self._knowledge: Knowledge | None = None
        self._readers = Counter[str]()

    def __call__(self, path: str) -> Checked:
        gc.disable()  # it would walk the trees again and again, and free nothing
        self._project.reads.restart()
        if gc.get_count()[0] > _MAX_OBJECTS:
            self._make_room()
        self._knowledge = self._knowledge or Knowledge(self._project, self._sharding)
        result = (check_launch_file if is_launch_file(path) else check_file)(self._knowledge, path)
        reads = self._project.reads.listed()
        self._readers.update([read.what for read in reads if read.kind == "file"])
        return Checked(result, reads)

    def _make_room(self) -> None:
        by_readers = [path for path, _ in self._readers.most_common()]
        sizes = accumulate(len(self._project.texts.text(path)) for path in by_readers)
        kept = {path for path, size in zip(by_readers, sizes, strict=True) if size <= _CHARACTERS_KEPT}
        if self._knowledge:
            vars(self._knowledge.relevance).clear()  # its cycles would hold on to the trees
        self._knowledge = None
        self._project.forget(but=kept)
        if gc.get_count()[0] > _MAX_OBJECTS * 0.6:  # most is freed by now, as a rule
            gc.collect(0)


def check_file(knowledge: Knowledge, path: str) -> FileResult:
    project, result = knowledge.project, FileResult()
    if module := project.module(path):
        _add_analysis(result, analyse_module(knowledge, module))
        if module.is_test:  # how a test calls the project, among mocks, says little about how a job does
            result.called = {key: lines for key, lines in result.called.items() if key.startswith(f"{path}:")}
            result.candidates = tuple(found for found in result.candidates if found.finding.location.path == path)
        _add_module_rules(result, knowledge, module)
    elif problem := project.unreadable.get(path):
        result.candidates = (Candidate(Finding("DDP001", problem.location, f"not checked: {problem.reason}")),)
    if path.endswith(".ipynb") and (source := project.source(path)):
        result.candidates += tuple(Candidate(cell.finding()) for cell in source.skipped_cells)
    return result


def check_launch_file(knowledge: Knowledge, path: str) -> FileResult:
    source = knowledge.project.source(path)
    rules = rules_with("check_launch_file") if source else ()
    return FileResult(
        tuple(Candidate(found) for rule in rules for found in rule.check_launch_file(source, knowledge.project))
    )


def _add_analysis(result: FileResult, analysis: ModuleAnalysis) -> None:
    for noticed in analysis.noticed:
        for rule in rules_with("check_observation"):
            if finding := rule.check_observation(noticed.observation):
                result.candidates += (Candidate(finding, _key(noticed.entry), noticed.line),)
    result.called = {_key(function): lines for function, lines in analysis.called.items() if lines}
    result.counts = analysis.counts
    result.crashes += tuple(_crash(function, error) for function, error in analysis.crashes)
    for site, reason in analysis.communicating.items():
        if getattr(site.node, "end_lineno", None):
            result.collective_calls += (CollectiveCall(site.location, _explained(reason)),)


def _explained(reason: Event | list[str]) -> str:
    if isinstance(reason, list):
        return f"`{reason[0]}` must run on every rank: it can reach `{reason[-1]}` ({' -> '.join(reason[:-1])})"
    whom = "every member of its group" if reason.group else "every rank"
    verb = "leads to" if len(reason.chain) > 1 else "is"
    return f"`{reason.chain[0].name}` must run on {whom}: it {verb} {describe(reason, reason.chain).rstrip(',')}"


def _add_module_rules(result: FileResult, knowledge: Knowledge, module: Module) -> None:
    for rule in rules_with("check_module"):
        try:
            result.candidates += tuple(map(Candidate, rule.check_module(module, knowledge.project)))
        except Exception as error:
            result.crashes += (_crash(module.body, error),)


def _key(function: Function) -> str:
    return f"{function.module.path}:{getattr(function.node, 'lineno', 0)}"


def _crash(function: Function, error: Exception) -> Crash:
    return Crash(function.module.path, function.qualname or "<module>", f"{type(error).__name__}: {error}")
