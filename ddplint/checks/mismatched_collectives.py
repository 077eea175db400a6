"""DDP103: ranks differ in operation, order, root or reduction."""

from __future__ import annotations

from ddplint.analysis.matching.candidates import Candidate, Staggered
from ddplint.checks._code import Code
from ddplint.checks._divergence import describe, witness
from ddplint.finding import Finding, Step, Symptom


def check(candidate: Candidate, code: Code) -> Finding | None:
    if isinstance(candidate, Staggered):
        return _staggered(candidate, code)
    seen = witness(candidate, code, "mismatch")
    if not seen or not (instead := seen.divergence.instead):
        return None
    event, other = seen.sent.event, instead.event
    if difference := event.difference(other) if event.operation == other.operation else None:
        mine, theirs = getattr(event, difference), getattr(other, difference)
        clash = f"{seen.operation} with {difference} {mine} while others give {theirs}"
    else:
        place = code.where(instead.chain[0].site, seen.site)
        clash = f"{seen.operation} while others are in {describe(code, instead)} {place}"
    return seen.finding(
        "DDP103",
        f"{seen.reach()} {clash}, because of {seen.condition}",
        "issue the same collectives in the same order, with the same root and reduction, on every rank",
    )


def _staggered(candidate: Staggered, code: Code) -> Finding:
    sent, block = candidate.operation, candidate.barrier
    site = sent.chain[0].site
    finding = Finding(
        "DDP103",
        code.locate(site),
        f"the ranks that go first reach {describe(code, sent)} while the others still wait to enter "
        f"`{block.name}` {code.where(block.site, site)}",
        (
            Step("condition", code.locate(block.site), "some ranks wait here until the others have run the block"),
            *code.steps(sent.chain, "every rank must get here together"),
        ),
        "move the call out of the block",
        symptom=Symptom(sent.event.operation, (0,)),
    )
    return code.placed(finding, site, sent.assumptions)
