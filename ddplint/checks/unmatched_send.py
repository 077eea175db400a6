"""DDP111: a send or receive has no partner, or ranks wait for each other in a cycle."""

from __future__ import annotations

from ddplint.analysis.matching.candidates import Candidate, UnmatchedMessage
from ddplint.checks import _wording as wording
from ddplint.checks._code import Code
from ddplint.finding import Finding, Step, Symptom


def check(candidate: Candidate, code: Code) -> Finding | None:
    if not isinstance(candidate, UnmatchedMessage):
        return None
    event, other, ranks = candidate.event, candidate.awaited, candidate.ranks
    site, name = event.chain[-1].site, code.operation(event.chain[-1:])
    steps = code.steps(event.chain, "the rank waits here")
    if other:
        theirs = other.chain[-1].site
        message = (
            f"rank {ranks[0]} waits in {name} for rank {ranks[1]}, which itself waits in "
            f"{code.operation(other.chain[-1:])} {code.where(theirs, site)}; the waits form a cycle"
        )
        advice = "let one side send first and the other receive first, or use `batch_isend_irecv`"
        steps += (Step("related", code.locate(theirs), "its peer waits here"),)
    else:
        partner = "receives it" if event.kind == "send" else "sends anything to it"
        message = f"{wording.who_does(ranks, 'wait', 'waits')} in {name}, but its peer never {partner}"
        advice = "add the matching call on the peer, or correct the peer's rank"
    finding = Finding("DDP111", code.locate(site), message, steps, advice, symptom=Symptom(event.operation, ranks))
    return code.placed(finding, site, candidate.assumptions)
