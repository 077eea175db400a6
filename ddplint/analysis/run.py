"""Puts every question to every function in which it can have an answer."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.interpret.evaluate import evaluate
from ddplint.analysis.interpret.frames import Frame, Interpreter
from ddplint.analysis.matching import collectives, creations, messages, missing, modes, payloads
from ddplint.analysis.matching.candidates import Candidate, Incomplete, ModeDependentResult
from ddplint.analysis.matching.timeouts import questions as timeouts
from ddplint.analysis.matching.timeouts.slow import slow_ranks
from ddplint.analysis.matching.timeouts.variables import Variables
from ddplint.limits import LimitReached
from ddplint.program.program import Program
from ddplint.program.scopes import Module, Scope

Question = Callable[[Frame], Iterable[Candidate]]
Wanted = Callable[[Scope], bool]
_LOCAL = (collectives.divergences, payloads.payloads, missing.missing_values, missing.unresolved_calls, slow_ranks)


class Analysis:
    """Questions that share one interpreter. Its budgets make an answer depend on those before it, but on no others."""

    def __init__(self, program: Program, shapes: modes.Shapes) -> None:
        self._program, self._shapes = program, shapes
        self._interpreter = Interpreter(program, evaluate)
        self.candidates: list[Candidate] = []
        self.crashes: list[tuple[Scope, Exception]] = []
        self.askers: list[Scope] = []  # whose question gave each candidate; those of launch files come last

    def local(self, scopes: Iterable[Scope]) -> None:
        """The questions whose findings stand in the function itself, but for `modules_to_ask`."""
        self._ask_each((scope, question) for scope in sorted(scopes) for question in _LOCAL)
        self.candidates = collectives.with_halves(self.candidates)

    def distant(self, wanted: Wanted = bool) -> None:
        """The questions about modes and messages, whose findings may stand in any file."""
        self._ask_each(_distant(self._program, self._shapes), wanted)
        for forward in filter(wanted, self._shapes):
            needs = (Assumption(Assumed.PART),) * self._program.is_only_a_part(forward)
            self.candidates.append(ModeDependentResult(forward, self._shapes[forward], needs))
            self.askers.append(forward)

    def timeouts(self, wanted: Wanted = bool) -> None:
        program, variables = self._program, Variables(self._interpreter)
        late = (scope for scope, sites in program.timing.items() if max(sites) > min(program.creating[scope]))
        self._ask_each(((scope, creations.shadowed_timeouts) for scope in sorted(late)), wanted)
        self._ask_each(timeouts.questions(program, variables), wanted)
        self.candidates += variables.in_launch_files()

    def _ask_each(self, questions: Iterable[tuple[Scope, Question]], wanted: Wanted = bool) -> None:
        for scope, question in questions:
            if wanted(scope) and (found := self.ask(scope, question)):
                self.candidates += found
                self.askers += [scope] * len(found)

    def ask(self, scope: Scope, question: Question) -> list[Candidate]:
        self._interpreter.renew_limits()
        found: list[Candidate] = []
        try:
            found += question(self._interpreter.root(scope))
        except LimitReached as limit:
            found.append(Incomplete(scope, str(limit)))
        except RecursionError:
            found.append(Incomplete(scope, "its values depend on too long a chain of others"))
        except Exception as error:
            self.crashes.append((scope, error))
        return found


def modules_to_ask(program: Program, reported: Collection[str]) -> dict[Module, list[Scope]]:
    """The communicating functions of each module whose local questions can give a finding in the reported files.

    A function's finding stands elsewhere only at an exit that it calls, or in code that runs what it hands over.
    """
    found: dict[Module, list[Scope]] = {}
    for scope in sorted(program.communicating):
        found.setdefault(scope.module, []).append(scope)
    handing = program.effects.handing
    asked = {module for module in found if module.path in reported}
    if any(scope.module.path in reported for scope in program.exiting):
        asked.update(scope.module for scope in program.exiting)
    if any(is_borrowed and one.scope.module.path in reported for one, is_borrowed in handing.items()):
        asked.update(one.scope.module for one in handing)
        asked.update(scope.module for scope in program.communicating if scope.body.decorators)
    return {module: scopes for module, scopes in found.items() if module in asked}


def _distant(program: Program, shapes: modes.Shapes) -> Iterator[tuple[Scope, Question]]:
    for scope in sorted(program.communicating):
        yield scope, lambda root: modes.splits(root, shapes)
        yield scope, modes.unused_parameters
    for forward in sorted(forward for forward, found in shapes.items() if found.certain):
        for scope, position in program.flows.callers(forward):
            yield scope, lambda root, position=position: modes.misuses(root, position, shapes)  # type: ignore[misc]
    for scope in sorted(program.sending):
        yield scope, messages.unmatched_messages
