"""DDP202: `forward` returns something different in train mode and in eval mode."""

from __future__ import annotations

from ddplint.analysis.domain.values import Site
from ddplint.analysis.matching.candidates import Candidate, ModeDependentResult
from ddplint.checks._code import Code
from ddplint.finding import Finding, Step


def check(candidate: Candidate, code: Code) -> Finding | None:
    if not isinstance(candidate, ModeDependentResult):
        return None
    shapes = candidate.shapes
    site = Site(candidate.forward, shapes.test)
    finding = Finding(
        "DDP202",
        code.locate(site),
        f"`{shapes.scope}` {'returns' if shapes.certain else 'can return'} {shapes.train.describe()} "
        f"in train mode but {shapes.eval.describe()} in eval mode; "
        "code that is written for one result may not suit the other",
        steps=(Step("condition", code.locate(site), "the mode decides the result here"),),
        help="switch modes on all ranks together, or return the same structure in both modes",
    )
    return code.placed(finding, site, candidate.assumptions)
