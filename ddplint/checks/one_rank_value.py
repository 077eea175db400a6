"""DDP108: a value that only some ranks hold is used by all in a way that fails."""

from __future__ import annotations

from ddplint.analysis.matching.candidates import Candidate, MissingValue
from ddplint.checks import _wording as wording
from ddplint.checks._code import Code
from ddplint.finding import Finding, Step


def check(candidate: Candidate, code: Code) -> Finding | None:
    if not isinstance(candidate, MissingValue):
        return None
    node = code.syntax(candidate.use)
    side = candidate.role if candidate.role in ("left", "right") else "value"
    operands = getattr(node, "args", [None]) if candidate.role == "argument" else [getattr(node, side, None)]
    use = code.part(candidate.use, operands[0]) if operands and candidate.role != "each" else candidate.use
    subject = f"what is unpacked into {code.quote(use)}" if candidate.role == "unpack" else code.quote(use)
    finding = Finding(
        "DDP108",
        code.locate(use),
        f"{subject} has a value only on {wording.who(candidate.holders)}; on the others it is "
        f"{'never assigned' if candidate.is_unbound else 'None'}, so they fail here while their peers wait",
        (Step("operation", code.locate(use), "every rank uses it here"),),
        "broadcast the value, or put this use under the same rank test",
    )
    return code.placed(finding, use, candidate.assumptions)
