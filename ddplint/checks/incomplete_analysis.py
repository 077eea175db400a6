"""DDP003: a limit stopped the analysis of a function, or a settings file does not parse."""

from __future__ import annotations

from ddplint.analysis.domain.values import Site
from ddplint.analysis.matching.candidates import Candidate, Incomplete
from ddplint.checks._code import Code
from ddplint.finding import Finding, Location
from ddplint.program.settings_files import Unparsed


def check(candidate: Candidate, code: Code) -> Finding | None:
    if isinstance(candidate, Unparsed):
        path, line, reason = candidate
        message = f"its settings were not read: {reason}"
        advice = "correct the file, or `exclude` it if it is a template"
        return Finding("DDP003", Location(path, 0, line, 1, line, 1), message, help=advice)
    if not isinstance(candidate, Incomplete):
        return None
    function = candidate.function
    line, column = function.span[:2]
    site = Site(function, (line, column, line, column + len(f"def {function.name}") * bool(function.parent)))
    name = f"`{function.qualname}`" if function.parent else "this module's top level"
    message = f"{name} was not checked to the end, because {candidate.reason}"
    return code.placed(Finding("DDP003", code.locate(site), message, help="split it into smaller functions"), site)
