"""DDP204: ranks reach a mode-sensitive forward in different modes."""

from __future__ import annotations

from ddplint.analysis.matching.candidates import Candidate, ModeSplit
from ddplint.checks import _wording as wording
from ddplint.checks._code import Code
from ddplint.finding import Finding, Step, Symptom


def check(candidate: Candidate, code: Code) -> Finding | None:
    if not isinstance(candidate, ModeSplit):
        return None
    switch, forward = candidate.mode.site, candidate.forward
    mode = "train" if candidate.mode.training else "eval"
    finding = Finding(
        "DDP204",
        code.locate(switch),
        f"only {wording.who_does(candidate.ranks, 'switch', 'switches')} to {mode} mode here, so ranks reach "
        f"{code.quote(forward)} {code.where(forward, switch)} in different modes, and {candidate.consequence}",
        (
            Step("condition", code.locate(switch), "some ranks switch mode here"),
            Step("operation", code.locate(forward), "all ranks run this forward"),
        ),
        "switch the mode on every rank, or switch it back before the next shared forward",
        symptom=Symptom("forward", candidate.ranks),
    )
    return code.placed(finding, switch, candidate.assumptions)
