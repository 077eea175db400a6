"""DDP004: only some ranks make a call whose receiver is unknown."""

from __future__ import annotations

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.matching.candidates import Candidate, UnresolvedCall
from ddplint.checks import _wording as wording
from ddplint.checks._code import Code
from ddplint.finding import Finding, Step, Symptom


def check(candidate: Candidate, code: Code) -> Finding | None:
    if not isinstance(candidate, UnresolvedCall):
        return None
    call, test = candidate.call, candidate.test
    finding = Finding(
        "DDP004",
        code.locate(call),
        f"only {wording.who_does(candidate.ranks, 'call', 'calls')} `{code.text(call).partition('(')[0]}` because of "
        f"{code.condition(test)} {code.where(test, call)}, and what that runs is unknown",
        (
            Step("condition", code.locate(test), "the ranks part here"),
            Step("operation", code.locate(call), "if this communicates, the rest never join it"),
        ),
        "annotate the receiver with its class, or name the call in the `collectives` setting if it communicates",
        symptom=Symptom(ranks=candidate.ranks),
    )
    return code.placed(finding, call, [Assumption(Assumed.COMMUNICATES)])
