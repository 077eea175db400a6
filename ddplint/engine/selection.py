"""Which findings the user wants, and which of them fail the run."""

from __future__ import annotations

from collections.abc import Sequence

from ddplint.catalog.rules import all_rules
from ddplint.config import Settings, codes_of
from ddplint.finding import CONFIDENCES, Finding, Severity
from ddplint.source.patterns import Patterns

INCOMPLETE = frozenset({"DDP001", "DDP003"})  # the rules that say that some code was not checked
_MOST_SEVERE_FIRST = (Severity.ERROR, Severity.WARNING, Severity.NOTE)


def severity_of(finding: Finding) -> Severity:
    return all_rules()[finding.code].severity


class Selection:
    def __init__(self, settings: Settings, select: Sequence[str] | None, ignore: Sequence[str]) -> None:
        codes = _enabled(settings.select, settings.ignore) if select is None else _enabled(select, ignore)
        self._codes = codes.difference(*map(codes_of, ignore)) if select is None else codes
        self._per_file = [(Patterns(settings.folder, [pattern]), codes) for pattern, codes in settings.per_file_ignores]
        self._failing = _MOST_SEVERE_FIRST[: _MOST_SEVERE_FIRST.index(settings.fail_on) + 1]
        self._shown = CONFIDENCES[: CONFIDENCES.index(settings.min_confidence) + 1]

    def wants(self, finding: Finding) -> bool:
        return finding.code in self._codes and not any(
            finding.code in codes and pattern.covers(finding.location.path) for pattern, codes in self._per_file
        )

    def is_sure_enough(self, finding: Finding) -> bool:
        return finding.confidence in self._shown

    def fails(self, finding: Finding) -> bool:
        return severity_of(finding) in self._failing


def _enabled(select: Sequence[str], ignore: Sequence[str]) -> set[str]:
    """As in ruff, the narrower selector wins, and `ignore` wins a tie."""
    changes = [(codes_of(selector), True) for selector in select] + [(codes_of(selector), False) for selector in ignore]
    enabled = set(INCOMPLETE)  # code that was not checked has passed no rule, whichever are selected
    for codes, selected in sorted(changes, key=lambda change: -len(change[0])):
        enabled = enabled | codes if selected else enabled - codes
    return enabled
