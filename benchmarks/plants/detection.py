"""Asks ddplint about a plant. To be quick it checks the plant's file, and after a miss the nearest that may call it.

A whole run can differ: a farther caller may reveal the bug, and any caller may overrule a finding.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from functools import cache, partial

from corpus import Package

from ddplint.analysis.module import Knowledge
from ddplint.catalog import Catalog
from ddplint.engine.analyse import _merge
from ddplint.engine.job import Job, Outcome
from ddplint.engine.unit import check_file
from ddplint.finding import Finding, Location
from ddplint.project import Project
from ddplint.project.launch import find_sharding
from ddplint.source.files import is_launch_file
from plants.files import Plant
from plants.kinds import FLAG, TIMEOUT, UNWRAP

_MAX_CALLERS = 3  # files
_NOT_ALARMS = ("DDP001", "DDP202")


class Detector:
    def __init__(self, package: Package, catalog: Catalog) -> None:
        self._texts = {str(path): path.read_text(encoding="utf-8") for path in package.files()}
        self._job = Job(str(package.root), tuple(self._texts), frozenset(self._texts), catalog)
        launch_files = sorted(filter(is_launch_file, map(str, package.root.rglob("*.*"))))
        self._sharding = find_sharding(self._project({}), launch_files, None)
        self._unbroken = cache(partial(check_file, Knowledge(self._project({}), self._sharding)))

    def check(self, plant: Plant) -> Outcome:
        """Holds only the findings that are new, and at the plant."""
        broken = Knowledge(self._project({str(plant.path): plant.text()}), self._sharding)
        results = {}
        for path in [str(plant.path), *self._callers(plant)]:
            results[path] = check_file(broken, path)
            outcome = _merge(self._job, results)
            outcome.findings = [f for f in outcome.findings if _is_at(f, plant) and self._is_new(f, plant, results)]
            if outcome.findings:
                break
        return outcome

    def _is_new(self, finding: Finding, plant: Plant, paths: Iterable[str]) -> bool:
        conditions = (step.location for step in finding.steps if step.role == "condition")
        if plant.new.startswith("if ") and any(_holds(plant, place) for place in conditions):
            return True  # it blames the planted guard
        before = _merge(self._job, {path: self._unbroken(path) for path in paths})
        return _key(finding) not in map(_key, before.findings)

    def _callers(self, plant: Plant) -> list[str]:
        name, path = plant.function, str(plant.path)
        call = re.compile(rf"(?<!def )\b{name}\(")
        callers = [other for other, text in self._texts.items() if other != path and name in text and call.search(text)]
        return sorted(callers, key=lambda other: -len(os.path.commonpath([other, path])))[:_MAX_CALLERS]

    def _project(self, unsaved: Mapping[str, str]) -> Project:
        return Project(self._job.root, self._job.files, self._job.catalog, unsaved={**self._texts, **unsaved})


def _is_at(finding: Finding, plant: Plant) -> bool:
    if finding.code in _NOT_ALARMS or finding.code.startswith("DDP3") != (plant.kind == TIMEOUT):
        return False
    # What is dropped is reported where it is missed: at an exit, a forward or a parameter.
    if plant.kind in (FLAG, TIMEOUT, UNWRAP):
        return True
    return _holds(plant, finding.location) or any(_holds(plant, step.location) for step in finding.steps)


def _holds(plant: Plant, place: Location) -> bool:
    return place.path == str(plant.path) and place.line in plant.lines


def _key(finding: Finding) -> tuple[str, int, str]:
    return finding.location.path, finding.location.line, finding.code
