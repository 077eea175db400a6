"""Shares out the analysis of a linked project, and has the checks turn its candidates into findings."""

from __future__ import annotations

import gc
import threading
from collections import Counter
from collections.abc import Iterable
from contextlib import closing

from ddplint import policy
from ddplint.analysis.run import Analysis, modules_to_ask
from ddplint.checks import rules
from ddplint.checks._code import Code
from ddplint.engine.job import Crash, Job, Report
from ddplint.engine.linking import Linked
from ddplint.engine.stack import run_deep
from ddplint.engine.workers import results_of
from ddplint.finding import Finding, Location
from ddplint.program.program import Program
from ddplint.program.settings_files import SUFFIXES
from ddplint.source.sources import Sources

_TIMEOUTS, _DISTANT = "<timeouts>", "<distant>"  # the other parts are modules, by their paths
_FUNCTIONS_A_WORKER = 30  # fewer are analysed sooner than a worker has copied the program's pages


def report(linked: Linked, sources: Sources, job: Job) -> Report:
    """The parts are the same for any number of workers and any reported files, and so are their findings."""
    # Whichever question reads a settings file first finds out that it does not parse.
    covered = job.reported.union(job.files if any(path.lower().endswith(SUFFIXES) for path in job.reported) else ())
    parts = run_deep(lambda: _Parts(linked, sources, covered))
    sizes = Counter({path: sum(len(one.nodes) for one in scopes) for path, scopes in parts.scopes.items()})
    names = [_TIMEOUTS, *parts.scopes, _DISTANT]
    workers = max(1, min(job.workers, len(names), len(linked.program.communicating) // _FUNCTIONS_A_WORKER))
    slowest = {_TIMEOUTS, _DISTANT, *dict(sizes.most_common(4 * workers))}
    gc.freeze()  # so that the collection after each part passes over that part alone
    try:
        with closing(results_of(parts, names, workers, slowest, is_portable=False)) as results:
            answers = dict(results)
    finally:
        gc.unfreeze()
    return merged(linked, (_whole(job, name, answers[name]) for name in names), covered)


def checked(analysis: Analysis, program: Program, code: Code) -> Report:
    candidates = (*analysis.candidates, *program.settings.unparsed)
    found = [[finding for rule in rules() if (finding := rule.check(one, code))] for one in candidates]
    pairs = zip(analysis.askers, found, strict=False)
    askers = {
        (one.location.path, one.confidence, scope.module.path, scope.number) for scope, own in pairs for one in own
    }
    crashes = [
        Crash(scope.module.path, scope.qualname or "<module>", f"{type(error).__name__}: {error}")
        for scope, error in analysis.crashes
    ]
    return Report([one for own in found for one in own], crashes, askers=askers)


def merged(linked: Linked, parts: Iterable[Report], covered: frozenset[str]) -> Report:
    whole = Report([*linked.problems], [*linked.crashes])
    for part in parts:
        whole.findings.extend(part.findings)
        whole.crashes.extend(part.crashes)
        whole.counts.update(part.counts)
        whole.askers.update(part.askers)
    surest: dict[tuple[Location, str], Finding] = {}
    for finding in sorted(whole.findings, key=lambda one: policy.SUREST_FIRST.index(one.confidence)):
        surest.setdefault((finding.location, finding.code), finding)
    commented = frozenset(path for path in covered if "ddplint" in (text := linked.texts[path]) or "DDP" in text)
    crashes = list(dict.fromkeys(whole.crashes))
    return Report(list(surest.values()), crashes, whole.counts, covered, commented, whole.askers)


class _Parts:
    def __init__(self, linked: Linked, sources: Sources, covered: frozenset[str]) -> None:
        self._linked, self._code, self._lock = linked, Code(sources), threading.Lock()
        self.scopes = {module.path: scopes for module, scopes in modules_to_ask(linked.program, covered).items()}
        _ = rules(), linked.program.creating  # or every worker would make its own

    def __call__(self, name: str) -> Report:
        program = self._linked.program
        with self._lock:  # where no worker can be forked, threads stand in for them
            analysis = Analysis(program, self._linked.shapes)
            if name == _TIMEOUTS:
                analysis.timeouts()
            elif name == _DISTANT:
                analysis.distant()
            else:
                analysis.local(self.scopes[name])
            found = checked(analysis, program, self._code)
            found.counts.update(_counts(program) if name == _DISTANT else ())
            del analysis
            gc.collect(0)  # its frames refer to each other
            return found


def _whole(job: Job, name: str, answer: Report | Exception) -> Report:
    if isinstance(answer, Report):
        return answer
    path = job.root if name in (_TIMEOUTS, _DISTANT) else name
    return Report([], [Crash(path, "", f"{type(answer).__name__}: {answer}")])


def _counts(program: Program) -> dict[str, tuple[int, ...]]:
    kinds = (
        program.absence.rank_tests(),
        program.effects.calls(lambda entry: entry.collective),
        program.effects.calls(lambda entry: entry.wraps),
    )
    counts = [Counter(point.scope.module.path for point in points) for points in kinds]
    return {path: tuple(one[path] for one in counts) for path in sum(counts, Counter())}
