"""DDP105: a communicating loop runs a different number of times per rank."""

from __future__ import annotations

from ddplint.analysis.matching.candidates import Candidate
from ddplint.checks._code import Code
from ddplint.checks._divergence import witness
from ddplint.finding import Finding


def check(candidate: Candidate, code: Code) -> Finding | None:
    if not (seen := witness(candidate, code, "loop")):
        return None
    test = code.condition(seen.divergence.branch.test)
    return seen.finding(
        "DDP105",
        f"ranks may go round this loop a different number of times, as {test} depends on "
        f"{seen.origin}, yet each pass runs {seen.operation} "
        f"{seen.there}",
        "agree on the number of passes first, move the collective after the loop, or join uneven inputs",
    )
