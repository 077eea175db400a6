"""DDP201: some ranks run a wrapped model's forward or backward."""

from __future__ import annotations

import ast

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
    # Without its wrapper, a model that trains would drift apart from its replicas.
    if wrapping and wrapping.unwrap and not seen.divergence.trains:
        advice += f", or call the model inside the wrapper: `{wrapping.unwrap.format('model')}`"
        fix = _fix(seen, wrapping.unwrap) if wrapping.is_certain else None
    return seen.finding(
        "DDP201",
        f"only {seen.reach('run', 'runs')} {seen.operation} because of {seen.condition}; "
        f"the model{wrapped} {what}, and the rest never join it",
        advice,
        fix,
    )


def _fix(seen: Witness, unwrap: str) -> Fix | None:
    call, *deeper = seen.sent.chain
    node = None if deeper or not unwrap.startswith("{}.") else seen.code.syntax(call.site)
    if not isinstance(node, ast.Call) or not seen.sent.event.wrapping or not seen.sent.event.wrapping.is_callee:
        return None
    attribute, location = unwrap.removeprefix("{}."), seen.code.locate(seen.code.part(call.site, node.func))
    return Fix("add-attribute", location, attribute, f"Call the model through `.{attribute}`", safe=False)
