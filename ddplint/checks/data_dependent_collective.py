"""DDP104: a local value decides whether a collective or backward runs."""

from __future__ import annotations

from ddplint.analysis.matching.candidates import Candidate
from ddplint.checks._code import Code
from ddplint.checks._divergence import witness
from ddplint.finding import Finding


def check(candidate: Candidate, code: Code) -> Finding | None:
    if not (seen := witness(candidate, code, "data")):
        return None
    outcome = "a rank can leave here and skip" if seen.on_exit else "only some ranks may reach"
    later = f" {seen.there}" if seen.on_exit else ""
    what = f"{seen.operation}{later}".rstrip(",")
    return seen.finding(
        "DDP104",
        f"{outcome} {what}, because {seen.condition} depends on {seen.origin}",
        "all-reduce or broadcast the value before testing it, so that every rank decides alike",
    )
