"""Hides the findings that comments suppress, and reports the comments that hide nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator

from ddplint.config import UsageError, codes_of
from ddplint.engine.job import Outcome
from ddplint.engine.selection import INCOMPLETE
from ddplint.finding import Finding
from ddplint.source.comments import Suppression, may_name_ddplint, suppressions
from ddplint.source.sources import Sources
from ddplint.source.text import Source

_FORMS = "`# ddplint: ignore[CODE]` or `# ddplint: ignore-file[CODE]`"


def suppress(outcome: Outcome, reported: Collection[str], sources: Sources) -> tuple[list[Finding], list[Finding]]:
    """The findings that remain, DDP002 among them, and those that were hidden."""
    by_file: dict[str, list[Finding]] = defaultdict(list)
    for finding in outcome.findings:
        by_file[finding.location.path].append(finding)
    commented = {path for path in reported if path in sources.unsaved or path in outcome.commented}
    kept: list[Finding] = []
    hidden: list[Finding] = []
    for path in commented.union(by_file):
        findings = by_file[path]
        if not (source := sources.get(path)):
            kept += findings
            continue
        if not findings and not may_name_ddplint(source):
            continue  # a bare `noqa` is never reported, and finding the comments is slow
        comments = _Comments(source)
        for finding in findings:
            (hidden if comments.hide(finding) else kept).append(finding)
        # A file that was not analysed to the end may well need its comments.
        if not outcome.crashes and not any(finding.code in INCOMPLETE for finding in findings):
            kept += [finding for finding in list(comments.unused()) if not comments.hide(finding)]
    return kept, hidden


class _Comments:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._comments = list(suppressions(source))
        self._used: set[tuple[Suppression, str]] = set()

    def hide(self, finding: Finding) -> bool:
        line = self._source.line_number(finding.location)
        hiding = {
            (comment, selector)
            for comment in self._comments
            if line in comment.lines
            for selector in comment.selectors or ("",)
            if _covers(selector, finding.code)
        }
        self._used |= hiding
        return bool(hiding)

    def unused(self) -> Iterator[Finding]:
        for comment in self._comments:
            if comment.ours and (message := self._fault(comment)):
                yield Finding("DDP002", comment.location, message, help="Remove the suppression, or correct it.")

    def _fault(self, comment: Suppression) -> str | None:
        if not comment.lines:
            return f"this comment suppresses nothing; write {_FORMS}"
        if not comment.selectors:
            return None if (comment, "") in self._used else "this suppression hides nothing"
        try:
            unused = [name for name in comment.selectors if codes_of(name) and (comment, name) not in self._used]
        except UsageError as error:
            return f"this suppression names an {error}"
        unused = [name for name in unused if not _covers(name, "DDP002")]
        return f"this suppression of {', '.join(unused)} hides nothing" if unused else None


def _covers(selector: str, code: str) -> bool:
    try:
        codes = codes_of(selector or "ALL")
    except UsageError:
        return False
    # Otherwise a blanket comment would hide the news that it is unused.
    return codes == {code} if code == "DDP002" else code in codes
