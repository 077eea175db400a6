"""Asks ddplint about a plant. To be quick it analyses only the functions of the plant's file, and their callers.

A whole run can differ: a farther caller may reveal the bug.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cache

from corpus import Package

from ddplint.analysis.run import analyse
from ddplint.catalog import Catalog
from ddplint.catalog.rules import all_rules
from ddplint.checks import rules
from ddplint.checks._code import Code
from ddplint.engine.job import Crash, Job, Outcome
from ddplint.engine.linking import link
from ddplint.engine.stack import run_deep
from ddplint.finding import Finding, Location, Severity
from ddplint.source.files import is_launch_file
from ddplint.source.sources import Sources
from ddplint.source.text import Source
from plants.files import Plant
from plants.kinds import FLAG, TIMEOUT, UNWRAP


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
        link(self._job, self._sources, self._kept)
        self._unbroken = cache(lambda path: set(map(_key, self._outcome(path, {}).findings)))

    def check(self, plant: Plant) -> Outcome:
        """Holds only the findings that are new, and at the plant, of any confidence."""
        outcome = self._outcome(str(plant.path), {str(plant.path): plant.text()})
        outcome.findings = [one for one in outcome.findings if _is_at(one, plant) and self._is_new(one, plant)]
        return outcome

    def _is_new(self, finding: Finding, plant: Plant) -> bool:
        conditions = (step.location for step in finding.steps if step.role == "condition")
        if plant.new.startswith("if ") and any(_holds(plant, place) for place in conditions):
            return True  # it blames the planted guard
        return _key(finding) not in self._unbroken(str(plant.path))

    def _outcome(self, path: str, unsaved: dict[str, str]) -> Outcome:
        kept = _Kept({other: data for other, data in self._kept.files.items() if other not in unsaved})
        sources = _Edited(self._sources, unsaved)
        linked = link(replace(self._job, unsaved=unsaved), sources, kept)
        program, code = linked.program, Code(sources)

        def outcome() -> Outcome:
            module = program.names.modules[path]
            own = {module.scope(number) for number in range(len(module.ir.scopes))}
            near = own | {
                call.scope for scope in own & set(program.communicating) for call in program.flows.callers(scope)
            }
            analysis = analyse(program, linked.shapes, near.__contains__)
            findings = [found for one in analysis.candidates for rule in rules() if (found := rule.check(one, code))]
            crashes = [Crash(scope.module.path, scope.qualname, repr(error)) for scope, error in analysis.crashes]
            return Outcome(findings, crashes=crashes)

        return run_deep(outcome)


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
    # What is dropped is reported where it is missed: at an exit, a forward or a parameter.
    if plant.kind in (FLAG, TIMEOUT, UNWRAP):
        return True
    return _holds(plant, finding.location) or any(_holds(plant, step.location) for step in finding.steps)


def _holds(plant: Plant, place: Location) -> bool:
    return place.path == str(plant.path) and place.line in plant.lines


def _key(finding: Finding) -> tuple[str, int, str, bool]:
    return finding.location.path, finding.location.line, finding.code, finding.confidence == "low"
