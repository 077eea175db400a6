"""DDP203: a caller in a known mode uses the other mode's result."""

from __future__ import annotations

from ddplint.analysis.domain.values import Site
from ddplint.analysis.matching.candidates import Candidate, ModeMisuse
from ddplint.checks._code import Code
from ddplint.finding import Finding, Step


def check(candidate: Candidate, code: Code) -> Finding | None:
    if not isinstance(candidate, ModeMisuse):
        return None
    shapes, training, node = candidate.shapes, candidate.mode.training, code.syntax(candidate.use)
    use = code.part(candidate.use, getattr(node, "value", getattr(node, "left", None)))
    mode, other = ("train", "eval") if training else ("eval", "train")
    actual, expected = (shapes.train, shapes.eval) if training else (shapes.eval, shapes.train)
    test = Site(candidate.forward, shapes.test)
    finding = Finding(
        "DDP203",
        code.locate(use),
        f"`{shapes.scope}` returns {actual.describe()} in {mode} mode (set "
        f"{code.where(candidate.mode.site, use)}), but this {candidate.action}, "
        f"which suits {expected.describe()}, its result in {other} mode",
        (
            Step("condition", code.locate(candidate.mode.site), f"the model is in {mode} mode from here"),
            Step("call", code.locate(candidate.call), f"this returns {actual.describe()}"),
            Step("related", code.locate(test), "the mode decides the structure here"),
            Step("operation", code.locate(use), "this fails on it"),
        ),
        f"call `.{other}()` on every rank before this forward, or use the result of {mode} mode",
    )
    return code.placed(finding, use)
