"""DDP301: the process group already exists, with another timeout, when this one is given."""

from __future__ import annotations

from ddplint.analysis.matching.candidates import Candidate, ShadowedTimeout
from ddplint.checks import _wording as wording
from ddplint.checks._code import Code
from ddplint.finding import Finding, Step, Symptom


def check(candidate: Candidate, code: Code) -> Finding | None:
    if not isinstance(candidate, ShadowedTimeout):
        return None
    first, second = candidate.first, candidate.second
    assert first.timeout and second.timeout
    site, maker = second.chain[-1].site, first.chain[0].site
    asked, in_force = second.timeout.seconds, first.timeout.seconds
    kept = "the backend's default (600 s for NCCL)"
    if in_force:
        kept = f"{'a timeout' if first.timeout.is_given else 'the default'} of {wording.duration(in_force)}"
    route = f" (through {code.operation(first.chain[1:])})" if len(first.chain) > 1 else ""
    finding = Finding(
        "DDP301",
        code.locate(site),
        f"the timeout{f' of {wording.duration(asked)}' if asked else ''} given to `{second.chain[-1].name}` has no "
        f"effect: {code.quote(maker)} {code.where(maker, site)}{route} has already made the process group, "
        f"with {kept}",
        (
            Step("condition", code.locate(maker), "this makes the process group"),
            *(Step("call", code.locate(link.site), f"through `{link.name}`") for link in first.chain[1:]),
            Step("operation", code.locate(site), "this finds the group made, and drops its timeout"),
        ),
        "give the timeout to the call that makes the group first, or move this call before it",
        symptom=Symptom(timeout_asked=asked, timeout_in_force=in_force),
    )
    return code.placed(finding, site, candidate.assumptions)
