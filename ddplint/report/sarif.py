"""SARIF 2.1.0, for code scanning."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import quote

from ddplint import __version__
from ddplint.catalog.rules import Rule, all_rules
from ddplint.engine.run import Result
from ddplint.engine.selection import severity_of
from ddplint.finding import Finding, Location
from ddplint.report.data import dumps
from ddplint.report.forges import checkout_path, identities, in_file
from ddplint.report.summary import crash_line
from ddplint.report.text import printable

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def sarif(result: Result) -> str:
    crashes = [{"level": "error", "message": _message(crash_line(crash))} for crash in result.crashes]
    run = {
        "tool": {
            "driver": {"name": "ddplint", "version": __version__, "rules": list(map(_rule, all_rules().values()))}
        },
        "invocations": [{"executionSuccessful": not crashes, "toolExecutionNotifications": crashes}],
        "columnKind": "unicodeCodePoints",
        "results": list(map(_result, result.findings, identities(result))),
    }
    return dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: Rule) -> dict[str, object]:
    return {
        "id": rule.code,
        "name": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.summary},
        "help": {"text": rule.page, "markdown": rule.page},
        "defaultConfiguration": {"level": rule.severity.value},
    }


def _result(finding: Finding, identity: str) -> dict[str, object]:
    place, message = in_file(finding.location, finding.message)
    result: dict[str, object] = {
        "ruleId": finding.code,
        "ruleIndex": list(all_rules()).index(finding.code),
        "level": severity_of(finding).value,
        "message": _message(message),
        "locations": [{"physicalLocation": _physical(place)}],
        "partialFingerprints": {"ddplint/v1": identity},
        "properties": {"confidence": finding.confidence, "assumptions": finding.assumptions},
    }
    if finding.steps:
        steps = [in_file(step.location, step.message) for step in finding.steps]
        flow = [{"location": {"physicalLocation": _physical(at), "message": _message(text)}} for at, text in steps]
        result["codeFlows"] = [{"threadFlows": [{"locations": flow}]}]
    return result


def _physical(location: Location) -> dict[str, object]:
    path = checkout_path(location.path)
    return {
        "artifactLocation": {"uri": Path(path).as_uri() if os.path.isabs(path) else quote(os.fsencode(path))},
        "region": {
            "startLine": location.line,
            "startColumn": location.column,
            "endLine": location.end_line,
            "endColumn": location.end_column,
        },
    }


def _message(text: str) -> dict[str, str]:
    """Viewers turn `[text](target)` into a link and `{0}` into an argument, so source that looks so is escaped."""
    text = printable(text)
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return {"text": re.sub(r"\{\d+\}", r"{\g<0>}", text)}
