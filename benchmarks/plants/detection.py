"""Asks ddplint about a plant. To be quick it analyses the planted function, and only after a miss those near it.

A whole run can differ: a farther caller may reveal the bug.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from corpus import Package

from ddplint.analysis.run import Analysis
from ddplint.catalog import Catalog
from ddplint.catalog.rules import all_rules
from ddplint.checks import rules
from ddplint.checks._code import Code
from ddplint.engine.job import Crash, Job, Outcome
from ddplint.engine.linking import Linked, link
from ddplint.engine.stack import run_deep
from ddplint.finding import Finding, Location, Severity
from ddplint.program.program import Program
from ddplint.program.scopes import Scope
from ddplint.source.files import is_launch_file
from ddplint.source.sources import Sources
from ddplint.source.text import Source
from plants.files import Plant
from plants.kinds import FLAG, TIMEOUT, UNWRAP

Place = tuple[str, str]  # a function's file and name, which an edit leaves as they are
# What is dropped is reported where it is missed: at an exit, a forward or a parameter.
_DROPPED = (FLAG, TIMEOUT, UNWRAP)


class _Kept:
    """Stands in for the cache on disk, and has the IR of the files as released."""

    def __init__(self, files: dict[str, bytes]) -> None:
        self.files = files

    def lowered(self) -> dict[str, bytes]:
        return dict(self.files)

    def save_lowered(self, files: dict[str, bytes]) -> None:
        self.files = files


class Detector:
    def __init__(self, package: Package, catalog: Catalog) -> None:
        files = tuple(map(str, package.files()))
        launch_files = tuple(sorted(filter(is_launch_file, map(str, package.root.rglob("*.*")))))
        self._job = Job(str(package.root), files, frozenset(files), catalog, launch_files)
        self._sources, self._kept = Sources(), _Kept({})
        self._unbroken = link(self._job, self._sources, self._kept)

    def check(self, plant: Plant) -> Outcome:
        """Holds only the findings that are new, and at the plant, of any confidence."""
        unsaved = {str(plant.path): plant.text()}
        kept = _Kept({path: data for path, data in self._kept.files.items() if path not in unsaved})
        sources = _Edited(self._sources, unsaved)
        broken = link(replace(self._job, unsaved=unsaved), sources, kept)
        return run_deep(lambda: self._search(plant, broken, sources))

    def _search(self, plant: Plant, broken: Linked, sources: Sources) -> Outcome:
        outcome = Outcome()
        for places in _nearest_first(broken.program, plant):
            found = _outcome(broken, sources, places, plant)
            near = [finding for finding in found.findings if _is_at(finding, plant)]
            is_doubtful = not all(_blames_guard(finding, plant) for finding in near)
            before = set(
                map(_key, _outcome(self._unbroken, self._sources, places, plant).findings if is_doubtful else ())
            )
            outcome.findings += [one for one in near if _blames_guard(one, plant) or _key(one) not in before]
            outcome.crashes += found.crashes
            if any(finding.confidence != "low" for finding in outcome.findings):
                break
        return outcome


def _nearest_first(program: Program, plant: Plant) -> Iterator[set[Place]]:
    module = program.names.modules[str(plant.path)]
    scopes = [module.scope(number) for number in range(len(module.ir.scopes))]
    planted = [one for one in scopes if one.name == plant.function and one.span[0] <= plant.lines[0]][-1:]
    yield set(map(_place, planted))
    yield {_place(call.scope) for scope in planted for call in program.flows.callers(scope)}
    if plant.kind in _DROPPED:
        yield set(map(_place, scopes)) - set(map(_place, planted))


def _place(scope: Scope) -> Place:
    return scope.module.path, scope.qualname


def _outcome(linked: Linked, sources: Sources, places: set[Place], plant: Plant) -> Outcome:
    analysis, code = Analysis(linked.program, linked.shapes), Code(sources)
    analysis.local(scope for scope in linked.program.communicating if _place(scope) in places)
    analysis.distant(lambda scope: _place(scope) in places)
    if plant.kind == TIMEOUT:
        analysis.timeouts()
    findings = [found for one in analysis.candidates for rule in rules() if (found := rule.check(one, code))]
    return Outcome(findings, crashes=[Crash(*_place(scope), repr(error)) for scope, error in analysis.crashes])


def _blames_guard(finding: Finding, plant: Plant) -> bool:
    conditions = (step.location for step in finding.steps if step.role == "condition")
    return plant.new.startswith("if ") and any(_holds(plant, place) for place in conditions)


class _Edited(Sources):
    """Reads no file again but the changed one."""

    def __init__(self, released: Sources, unsaved: dict[str, str]) -> None:
        super().__init__(unsaved)
        self._released = released

    def get(self, path: str) -> Source | None:
        return super().get(path) if path in self.unsaved else self._released.get(path)


def _is_at(finding: Finding, plant: Plant) -> bool:
    is_alarm = all_rules()[finding.code].severity is not Severity.NOTE and not finding.code.startswith("DDP0")
    if not is_alarm or finding.code.startswith("DDP3") != (plant.kind == TIMEOUT):
        return False
    if plant.kind in _DROPPED:
        return True
    return _holds(plant, finding.location) or any(_holds(plant, step.location) for step in finding.steps)


def _holds(plant: Plant, place: Location) -> bool:
    return place.path == str(plant.path) and place.line in plant.lines


def _key(finding: Finding) -> tuple[str, int, str, bool]:
    return finding.location.path, finding.location.line, finding.code, finding.confidence == "low"
