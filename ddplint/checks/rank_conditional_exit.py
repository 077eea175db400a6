"""DDP102: some ranks leave, skipping a later collective or later iterations."""

from __future__ import annotations

from ddplint.analysis.domain.topology import RANKS
from ddplint.analysis.matching.candidates import Candidate
from ddplint.checks import _wording as wording
from ddplint.checks._code import Code
from ddplint.checks._divergence import witness
from ddplint.finding import Finding


def check(candidate: Candidate, code: Code) -> Finding | None:
    if not (seen := witness(candidate, code, "exit")):
        return None
    staying = seen.divergence.ranks
    leaving = [rank for rank in RANKS if rank not in staying] if staying else []
    return seen.finding(
        "DDP102",
        f"{wording.who_does(leaving, 'leave', 'leaves')} here because of {seen.condition}, "
        f"while the others go on to {seen.operation} {seen.there} and wait there",
        "leave after the last collective, or broadcast the decision so that all ranks leave together",
    )
