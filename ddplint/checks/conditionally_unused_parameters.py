"""DDP205: mode or data skips a submodule before a backward, and the wrapper does not look for unused parameters."""

from __future__ import annotations

from ddplint.analysis.matching.candidates import Candidate, UnusedParameters
from ddplint.checks._code import Code
from ddplint.finding import Finding, Step, Symptom


def check(candidate: Candidate, code: Code) -> Finding | None:
    if not isinstance(candidate, UnusedParameters):
        return None
    test, layer = candidate.test, code.text(candidate.use).partition("(")[0]
    if candidate.mode and not candidate.cause:
        mode = "train" if candidate.mode.training else "eval"
        cause = f"skips `{layer}` in {mode} mode (set {code.where(candidate.mode.site, test)})"
    else:
        cause = f"can skip `{layer}`, depending on {candidate.cause.origin if candidate.cause else 'the mode'}"
    finding = Finding(
        "DDP205",
        code.locate(test),
        f"{code.condition(test)} {cause}, so the backward {code.where(candidate.backward, test)} gives it no "
        f"gradient, and the wrapper made {code.where(candidate.wrapped_at, test)} waits for one",
        (
            Step("condition", code.locate(test), "this decides whether the layer runs"),
            Step("related", code.locate(candidate.use), "the layer runs only here"),
            Step("related", code.locate(candidate.wrapped_at), "wrapped without `find_unused_parameters`"),
            Step("operation", code.locate(candidate.backward), "this must reach every parameter on every rank"),
        ),
        "use the layer on every path, or pass `find_unused_parameters=True`",
        symptom=Symptom("backward"),
    )
    return code.placed(finding, test, candidate.assumptions)
