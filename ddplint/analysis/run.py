"""Puts every question to every function in which it can have an answer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.interpret.evaluate import evaluate
from ddplint.analysis.interpret.frames import Frame, Interpreter
from ddplint.analysis.matching import collectives, creations, missing, modes
from ddplint.analysis.matching.candidates import Candidate, Incomplete, ModeDependentResult
from ddplint.analysis.matching.timeouts import questions as timeouts
from ddplint.analysis.matching.timeouts.slow import slow_ranks
from ddplint.analysis.matching.timeouts.variables import Variables
from ddplint.limits import LimitReached
from ddplint.program.program import Program
from ddplint.program.scopes import Scope

Question = Callable[[Frame], Iterable[Candidate]]


@dataclass
class Analysis:
    interpreter: Interpreter
    candidates: list[Candidate] = field(default_factory=list)
    crashes: list[tuple[Scope, Exception]] = field(default_factory=list)

    def ask(self, scope: Scope, question: Question) -> None:
        self.interpreter.renew_limits()
        try:
            self.candidates += question(self.interpreter.root(scope))
        except LimitReached as limit:
            self.candidates.append(Incomplete(scope, str(limit)))
        except RecursionError:
            self.candidates.append(Incomplete(scope, "its values depend on too long a chain of others"))
        except Exception as error:
            self.crashes.append((scope, error))


def analyse(program: Program, shapes: modes.Shapes, wanted: Callable[[Scope], bool] = lambda scope: True) -> Analysis:
    analysis = Analysis(Interpreter(program, evaluate))
    for scope, question in _questions(program, shapes):
        if wanted(scope):
            analysis.ask(scope, question)
    analysis.candidates = collectives.with_halves(analysis.candidates)
    variables = Variables(analysis.interpreter)
    for scope, question in timeouts.questions(program, variables):
        analysis.ask(scope, question)
    analysis.candidates += variables.in_launch_files()
    analysis.candidates += program.settings.unparsed
    for forward, found in shapes.items():
        is_part = program.is_only_a_part(forward)
        analysis.candidates.append(ModeDependentResult(forward, found, (Assumption(Assumed.PART),) * is_part))
    return analysis


def _questions(program: Program, shapes: modes.Shapes) -> Iterator[tuple[Scope, Question]]:
    for scope in sorted(program.communicating):
        yield scope, collectives.divergences
        yield scope, missing.missing_values
        yield scope, missing.unresolved_calls
        yield scope, lambda root: modes.splits(root, shapes)
        yield scope, modes.unused_parameters
        yield scope, slow_ranks
    for forward in sorted(forward for forward, found in shapes.items() if found.certain):
        for scope, position in program.flows.callers(forward):
            yield scope, lambda root, position=position: modes.misuses(root, position, shapes)  # type: ignore[misc]
    for scope in sorted(program.creating):
        yield scope, creations.shadowed_timeouts
