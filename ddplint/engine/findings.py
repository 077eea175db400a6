"""Runs the analysis of a linked project, and has the checks turn its candidates into findings."""

from __future__ import annotations

from collections import Counter

from ddplint import policy
from ddplint.analysis.run import analyse
from ddplint.checks import rules
from ddplint.checks._code import Code
from ddplint.engine.job import Crash, Report
from ddplint.engine.linking import Linked
from ddplint.finding import Finding, Location
from ddplint.program.program import Program
from ddplint.source.sources import Sources


def report(linked: Linked, sources: Sources) -> Report:
    analysis, code = analyse(linked.program, linked.shapes), Code(sources)
    found = [finding for one in analysis.candidates for rule in rules() if (finding := rule.check(one, code))]
    surest: dict[tuple[Location, str], Finding] = {}
    for finding in sorted((*linked.problems, *found), key=lambda one: policy.SUREST_FIRST.index(one.confidence)):
        surest.setdefault((finding.location, finding.code), finding)
    failures = (
        Crash(scope.module.path, scope.qualname or "<module>", f"{type(error).__name__}: {error}")
        for scope, error in analysis.crashes
    )
    return Report(list(surest.values()), _counts(linked.program), list(dict.fromkeys([*linked.crashes, *failures])))


def _counts(program: Program) -> dict[str, tuple[int, ...]]:
    kinds = (
        program.absence.rank_tests(),
        program.effects.calls(lambda entry: entry.collective),
        program.effects.calls(lambda entry: entry.wraps),
    )
    counts = [Counter(point.scope.module.path for point in points) for points in kinds]
    return {path: tuple(one[path] for one in counts) for path in sum(counts, Counter())}
