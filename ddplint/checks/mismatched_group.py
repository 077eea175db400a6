"""DDP110: ranks make a group with different members, or meet on different groups."""

from __future__ import annotations

from ddplint.analysis.matching.candidates import Candidate, MismatchedPayload
from ddplint.checks._code import Code
from ddplint.checks._divergence import witness
from ddplint.finding import Finding, Symptom


def check(candidate: Candidate, code: Code) -> Finding | None:
    if isinstance(candidate, MismatchedPayload) and candidate.facet == "members":
        return _members(candidate, code)
    seen = witness(candidate, code, "group")
    if not seen or not (instead := seen.divergence.instead):
        return None
    return seen.finding(
        "DDP110",
        f"{seen.reach()} {seen.operation} on one group while others are in it on another "
        f"{code.where(instead.chain[0].site, seen.site)}, because of {seen.condition}",
        "pass the same group on every rank: two groups never meet, even if they have the same members",
    )


def _members(candidate: MismatchedPayload, code: Code) -> Finding:
    members = code.quote(candidate.given) if candidate.given else "the list of members"
    finding = Finding(
        "DDP110",
        code.locate(candidate.site),
        f"ranks give {code.operation(candidate.chain)} different members, as {members} depends on "
        f"{candidate.cause.origin}",
        code.steps(candidate.chain, "every rank must make this group alike"),
        "make every group on every rank, in the same order, and keep the one that holds this rank",
        symptom=Symptom(candidate.chain[-1].name, ()),
    )
    return code.placed(finding, candidate.site, candidate.assumptions)
