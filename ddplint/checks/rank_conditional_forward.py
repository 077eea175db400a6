"""DDP201: some ranks run a wrapped model's forward or backward."""

from __future__ import annotations

import ast

from ddplint.analysis.domain.events import REPLICATED_FORWARD
from ddplint.analysis.matching.candidates import Candidate
from ddplint.checks._code import Code
from ddplint.checks._divergence import Witness, witness
from ddplint.finding import Finding, Fix


def check(candidate: Candidate, code: Code) -> Finding | None:
    if not (seen := witness(candidate, code, "forward")):
        return None
    event = seen.sent.event
    wrapping = event.wrapping
    wrapped = f" (wrapped {code.where(wrapping.site, seen.site)})" if wrapping and wrapping.site else ""
    what = "communicates" if event.has_gradients else "broadcasts any buffers that it has"
    advice, fix = "run it on every rank", None
    if wrapping and _is_cured_by_unwrapping(seen):
        # A backward that bypasses the wrapper lets the replicas drift apart, and a caller may run one.
        how = "or, if nothing is learnt from it, turn gradients off and" if event.has_gradients else "or"
        advice += f", {how} call the model inside the wrapper: `{wrapping.unwrap.format('model')}`"
        is_wrapped = seen.divergence.is_always_wrapped and seen.sent is seen.divergence.operations[0]
        fix = _fix(seen, wrapping.unwrap) if is_wrapped and wrapping.is_certain and not event.has_gradients else None
    return seen.finding(
        "DDP201",
        f"only {seen.reach('run', 'runs')} {seen.operation} because of {seen.condition}; "
        f"the model{wrapped} {what}, and the rest never join it",
        advice,
        fix,
    )


def _is_cured_by_unwrapping(seen: Witness) -> bool:
    """Not if the call may gather shards, or if the model communicates by itself."""
    sent = (one.event for one in seen.divergence.operations if one.chain[0].site == seen.sent.chain[0].site)
    is_whole = all(one.operation == REPLICATED_FORWARD and one.wrapping and one.wrapping.unwrap for one in sent)
    return is_whole and not seen.divergence.trains


def _fix(seen: Witness, unwrap: str) -> Fix | None:
    call, *deeper = seen.sent.chain
    node = None if deeper or not unwrap.startswith("{}.") else seen.code.syntax(call.site)
    if not isinstance(node, ast.Call) or not seen.sent.event.wrapping or not seen.sent.event.wrapping.is_callee:
        return None
    attribute, location = unwrap.removeprefix("{}."), seen.code.locate(seen.code.part(call.site, node.func))
    return Fix("add-attribute", location, attribute, f"Call the model through `.{attribute}`", safe=False)
