"""GitHub's workflow annotations and GitLab's code quality report."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Iterator

from ddplint.catalog.rules import all_rules
from ddplint.engine.baseline import Fingerprint, fingerprint
from ddplint.engine.run import Result
from ddplint.engine.selection import severity_of
from ddplint.finding import Finding, Location, Severity
from ddplint.report.data import dumps
from ddplint.report.text import printable, shown_path, shown_place

_GITHUB_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.NOTE: "notice"}
_GITLAB_LEVELS = {Severity.ERROR: "critical", Severity.WARNING: "major", Severity.NOTE: "info"}
_GITHUB_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A", ":": "%3A", ",": "%2C"})


def github(result: Result) -> str:
    return "".join(map(_annotation, result.findings))


def gitlab(result: Result) -> str:
    issues = []
    for finding, identity in zip(result.findings, identities(result), strict=True):
        place, message = in_file(finding.location, finding.message)
        issues.append(
            {
                "check_name": finding.code,
                "description": f"{finding.code} {message}",
                "severity": _GITLAB_LEVELS[severity_of(finding)],
                "fingerprint": identity,
                "location": {"path": checkout_path(place.path), "lines": {"begin": place.line, "end": place.end_line}},
            }
        )
    return dumps(issues)


def checkout_path(path: str) -> str:
    """Forges want paths from the top of the checkout, wherever the job's working folder is."""
    top = os.environ.get("GITHUB_WORKSPACE") or os.environ.get("CI_PROJECT_DIR")
    bases = (top, os.path.realpath(top)) if top else ()  # the working folder comes with its links resolved
    return next((one for base in bases if not os.path.isabs(one := shown_path(path, base))), shown_path(path))


def in_file(location: Location, message: str) -> tuple[Location, str]:
    """Forges know nothing of cells, so a place in a notebook moves into the message."""
    if not location.cell:
        return location, message
    return Location(location.path, 0, 1, 1, 1, 1), f"cell {location.cell}, line {location.line}: {message}"


def identities(result: Result) -> Iterator[str]:
    """A distinct hash for each finding, which stays the same when lines move."""
    seen: Counter[Fingerprint] = Counter()
    for finding in result.findings:
        path = finding.location.path
        key = fingerprint(finding, result.roots[path], result.sources)._replace(path=checkout_path(path))
        seen[key] += 1
        yield hashlib.sha256(ascii((*key, seen[key])).encode()).hexdigest()[:32]


def _annotation(finding: Finding) -> str:
    place, _ = in_file(finding.location, finding.message)
    properties: dict[str, object] = {
        "title": f"ddplint ({finding.code} {all_rules()[finding.code].name})",
        "file": checkout_path(place.path),
        "line": place.line,
        "endLine": place.end_line,
    }
    if place.line == place.end_line:  # GitHub rejects columns otherwise
        properties |= {"col": place.column, "endColumn": place.end_column}
    listed = ",".join(f"{key}={printable(str(value).translate(_GITHUB_ESCAPES))}" for key, value in properties.items())
    # The log shows only the message, so that repeats the place.
    message = f"{shown_place(finding.location)}: {finding.code} {printable(finding.message)}".replace("%", "%25")
    return f"::{_GITHUB_LEVELS[severity_of(finding)]} {listed}::{message}\n"
