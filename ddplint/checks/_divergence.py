"""What the rules about diverging ranks share: which of them speaks, where, and through which steps."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import Literal

from ddplint import policy
from ddplint.analysis.domain.events import SHARDED_FORWARD, SYNCED_NORM, Branch
from ddplint.analysis.domain.values import Site
from ddplint.analysis.matching.candidates import Candidate, Divergence, Operation
from ddplint.checks import _wording as wording
from ddplint.checks._code import Code
from ddplint.finding import Finding, Fix, Lane, Step, Symptom

Nature = Literal["flag", "handler", "loop", "data", "forward", "mismatch", "group", "exit", "guard"]


@dataclass(frozen=True)
class Witness:
    code: Code
    divergence: Divergence
    sent: Operation
    site: Site  # where the finding goes

    @property
    def operation(self) -> str:
        return describe(self.code, self.sent)

    @property
    def there(self) -> str:
        """Where the operation is, for a finding that stands elsewhere."""
        return self.code.where(self.sent.chain[0].site, self.site)

    @property
    def condition(self) -> str:
        test = self.divergence.branch.test
        return f"{self.code.condition(test)} {self.code.where(test, self.site)}"

    @property
    def origin(self) -> str:
        return self.divergence.cause.origin if self.divergence.cause else "the rank"

    @property
    def on_exit(self) -> bool:
        return self.site is self.divergence.branch.site

    def reach(self, plural: str = "reach", singular: str = "reaches") -> str:
        return wording.who_does(self.divergence.ranks, plural, singular)

    def finding(self, rule: str, message: str, advice: str, fix: Fix | None = None) -> Finding:
        code, branch, event = self.code, self.divergence.branch, self.sent.event
        steps = [Step("condition", code.locate(branch.test), "the ranks part here")]
        if branch.is_exit and branch.site != branch.test:
            steps.append(Step("related", code.locate(branch.site), "some of them leave here"))
        steps += code.steps(self.sent.chain, "every rank must get here")
        if instead := self.divergence.instead:
            steps.append(Step("related", code.locate(instead.chain[0].site), "the other ranks are here instead"))
        symptom = Symptom(event.operation.removeprefix("sharded "), self.divergence.ranks)
        made = Finding(rule, code.locate(self.site), message, tuple(steps), advice, fix, symptom, lanes=self._lanes())
        return code.placed(made, self.site, self.sent.assumptions)

    def _lanes(self) -> tuple[Lane, Lane]:
        theirs = self.divergence.instead or self.divergence.later
        sides = ((wording.who(self.divergence.ranks), self.sent), ("the other ranks", theirs))
        first, second = (
            Lane(who, (Step("operation", self.code.locate(one.chain[-1].site), one.event.operation),) if one else ())
            for who, one in sides
        )
        return first, second


def witness(candidate: Candidate, code: Code, nature: Nature) -> Witness | None:
    if not isinstance(candidate, Divergence):
        return None
    first = min(candidate.operations, key=_doubt)
    if _nature(code, candidate, first) != nature:
        return None
    branch = candidate.branch
    is_at_branch = nature in ("handler", "loop", "exit") or (nature == "data" and branch.is_exit)
    # The place follows from the first operation, but the message names the one that is surest to run.
    alike = [one for one in candidate.operations if is_at_branch or one.chain[0].site == first.chain[0].site]
    alike = [one for one in alike if _nature(code, candidate, one) == nature]
    sent = min(alike, key=lambda one: (_doubt(one), one.event.is_first_only, one.conditions))
    return Witness(code, candidate, sent, branch.site if is_at_branch else _call(code, candidate, first))


def _doubt(operation: Operation) -> bool:
    return policy.confidence(operation.assumptions) == "low"


def _call(code: Code, divergence: Divergence, operation: Operation) -> Site:
    """The call, or the function among its arguments that a guard runs."""
    site = operation.chain[0].site
    node = code.syntax(site) if divergence.handed else None
    for part in ast.walk(node) if node and divergence.handed else ():
        name = "<lambda>" if isinstance(part, ast.Lambda) else getattr(part, "attr", getattr(part, "id", ""))
        if divergence.handed and name == divergence.handed.name:
            return code.part(site, part)
    return site


def _ends_a_stream(code: Code, branch: Branch) -> bool:
    """A loop that is left on `StopIteration` is a `for` loop written out."""
    handler = code.syntax(branch.test) if branch.loops and branch.kind in ("break", "return") else None
    return isinstance(handler, ast.ExceptHandler) and getattr(handler.type, "id", "") == StopIteration.__name__


def _nature(code: Code, divergence: Divergence, operation: Operation) -> Nature:
    branch, kind = divergence.branch, operation.event.kind
    if kind == "flag":
        return "flag"
    if branch.kind == "handler" or (divergence.cause and divergence.cause.is_exception):
        return "loop" if _ends_a_stream(code, branch) else "handler"
    if branch.kind == "loop":
        return "loop"
    if divergence.cause and not divergence.cause.is_position:
        return "data"
    call = operation.chain[0].site
    is_elsewhere = branch.site.scope is not call.scope and branch.kind != "exit"
    is_skipped = branch.kind == "return" and (is_elsewhere or branch.site.span < call.span)
    if kind in ("forward", "backward") and (branch.kind == "guard" or is_skipped):
        return "forward"
    if branch.kind == "return" and is_elsewhere:
        return "guard"
    if divergence.instead and not branch.is_exit:
        groups = {one.event.group for one in (operation, divergence.instead) if one.event.group.members}
        return "group" if len(groups) > 1 else "mismatch"
    return "exit" if branch.is_exit else "guard"


def describe(code: Code, operation: Operation) -> str:
    event = operation.event
    name = {"forward": "the forward of a wrapped model", "backward": "a synchronised `backward`"}.get(event.kind, "")
    if event.operation == SHARDED_FORWARD and not event.is_sharded:
        name = "the forward of a sharded model"
    elif event.operation == SYNCED_NORM:
        name = "a train-mode forward with synchronised batch norm"
    return code.operation(operation.chain, name) + ", which communicates when the model is sharded," * event.is_sharded
