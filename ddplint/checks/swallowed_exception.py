"""DDP106: a handler lets one rank go on past a collective."""

from __future__ import annotations

from ddplint.analysis.matching.candidates import Candidate
from ddplint.checks._code import Code
from ddplint.checks._divergence import witness
from ddplint.finding import Finding


def check(candidate: Candidate, code: Code) -> Finding | None:
    if not (seen := witness(candidate, code, "handler")):
        return None
    inside = seen.divergence.branch.kind == "guard"
    return seen.finding(
        "DDP106",
        f"a rank that alone takes {code.quote(seen.divergence.branch.test)} "
        f"{'runs' if inside else 'goes on without'} {seen.operation} "
        f"{seen.there}, so the ranks fall out of step",
        "re-raise, or catch the error before the collective and all-reduce a failure flag",
    )
