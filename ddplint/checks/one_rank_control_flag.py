"""DDP107: a flag that the framework answers with collectives is set on some ranks."""

from __future__ import annotations

from ddplint.analysis.matching.candidates import Candidate
from ddplint.checks._code import Code
from ddplint.checks._divergence import witness
from ddplint.finding import Finding


def check(candidate: Candidate, code: Code) -> Finding | None:
    if not (seen := witness(candidate, code, "flag")):
        return None
    origin = seen.origin
    cause = f", which depends on {origin}" if seen.divergence.cause else ""
    return seen.finding(
        "DDP107",
        f"only {seen.reach('set', 'sets')} {seen.operation} because of {seen.condition}{cause}; "
        "the trainer acts on it with collectives that the other ranks never join",
        "set the flag on every rank, from a value that they all share",
    )
