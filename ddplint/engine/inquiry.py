"""Keeps a check's projects at hand, for questions that go beyond its findings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property

from ddplint.analysis.interpret.evaluate import evaluate
from ddplint.analysis.interpret.frames import Frame, Interpreter
from ddplint.engine.cache import Cache
from ddplint.engine.linking import link
from ddplint.engine.resident import Snapshot
from ddplint.engine.run import Options, Progress, Result, run
from ddplint.program.lines import scopes_around


class Inquiry:
    """Nothing is computed before the first question. Frames recurse deeply, so they are for use in `run_deep`."""

    def __init__(
        self,
        paths: Sequence[str],
        options: Options,
        unsaved: Mapping[str, str] | None = None,
        progress: Progress | None = None,
        snapshot: Snapshot | None = None,
    ) -> None:
        self._paths, self._options, self._unsaved, self._progress = paths, options, unsaved, progress
        self._snapshot = snapshot
        self._interpreter = cache(self._linked)

    @cached_property
    def result(self) -> Result:
        """With findings of every confidence, and those in the baseline, which can still hang a job."""
        if self._snapshot:
            return self._snapshot.unfiltered()
        options = replace(self._options, use_baseline=False, min_confidence="low")
        return run(self._paths, options, self._unsaved, self._progress)

    def frames(self, path: str, line: int) -> list[Frame]:
        """Of the module and the definitions around a line, outermost first. Empty if the file was not analysed."""
        root = self.result.roots.get(path)
        if root is None:
            return []
        interpreter = self._interpreter(root)
        module = interpreter.program.names.modules.get(path)
        return [interpreter.root(scope) for scope in scopes_around(module, line)] if module else []

    def _linked(self, root: str) -> Interpreter:
        if self._snapshot:
            return Interpreter(self._snapshot.analysed[root][0].program, evaluate)
        job, sources = self.result.jobs[root], self.result.sources
        linked = link(job, sources, Cache(job.cache_dir, job, sources) if job.cache_dir else None)
        return Interpreter(linked.program, evaluate)
