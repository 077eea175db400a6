"""DDP109: the size, keys or order of what a collective carries can differ."""

from __future__ import annotations

from ddplint.analysis.matching.candidates import Candidate, MismatchedPayload
from ddplint.checks._code import Code
from ddplint.finding import Finding, Step, Symptom

_WORDS = {
    "size": ("the size of {} can differ", "pad it to one size on all ranks first, or gather it as an object"),
    "keys": ("the keys of {} can differ", "give every rank the same keys, with a neutral value where it has none"),
    "order": ("the order of the set {} can differ", "loop over `sorted(...)` of the set"),
}


def check(candidate: Candidate, code: Code) -> Finding | None:
    if not isinstance(candidate, MismatchedPayload) or candidate.facet not in _WORDS:
        return None
    (what, advice), site, given = _WORDS[candidate.facet], candidate.site, candidate.given
    finding = Finding(
        "DDP109",
        code.locate(site),
        f"{what.format(code.quote(given) if given else 'its argument')} between ranks, as it depends on "
        f"{candidate.cause.origin}, yet {code.operation(candidate.chain)} needs the same from all",
        (
            Step("condition", code.locate(given or site), "this differs"),
            *code.steps(candidate.chain, "it is sent here"),
        ),
        advice,
        symptom=Symptom(candidate.chain[-1].name, ()),
    )
    return code.placed(finding, site, candidate.assumptions)
