"""DDP101: only some ranks reach a collective."""

from __future__ import annotations

from ddplint.analysis.matching.candidates import Candidate
from ddplint.checks._code import Code
from ddplint.checks._divergence import witness
from ddplint.finding import Finding


def check(candidate: Candidate, code: Code) -> Finding | None:
    if not (seen := witness(candidate, code, "guard")):
        return None
    return seen.finding(
        "DDP101",
        f"only {seen.reach()} {seen.operation} because of {seen.condition}; the rest never join it",
        "make the call on every rank, and keep under the rank test only what is done with its result",
    )
