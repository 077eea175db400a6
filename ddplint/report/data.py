"""ddplint's own JSON."""

from __future__ import annotations

import json

from ddplint.catalog.rules import all_rules
from ddplint.engine.run import Result
from ddplint.finding import Finding, Location
from ddplint.report.text import shown_path


def dumps(document: object) -> str:
    return json.dumps(document, indent=2) + "\n"


def findings(result: Result) -> str:
    return dumps([as_object(finding) for finding in result.findings])


def as_object(finding: Finding) -> dict[str, object]:
    rule = all_rules()[finding.code]
    return {
        "code": rule.code,
        "name": rule.name,
        "severity": rule.severity.value,
        "confidence": finding.confidence,
        "assumptions": finding.assumptions,
        "message": finding.message,
        **_place(finding.location),
        "function": finding.scope or None,
        "help": finding.help or None,
        "fix": finding.fix and {"title": finding.fix.title, "safe": finding.fix.safe},
        "steps": [{"role": step.role, "message": step.message, **_place(step.location)} for step in finding.steps],
    }


def _place(location: Location) -> dict[str, object]:
    return {
        "path": shown_path(location.path),
        "cell": location.cell or None,
        "line": location.line,
        "column": location.column,
        "end_line": location.end_line,
        "end_column": location.end_column,
    }
