"""A check's findings in the protocol's terms."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from lsprotocol import types
from pygls.workspace import PositionCodec

from ddplint.engine.selection import severity_of
from ddplint.finding import Finding, Location, Severity
from ddplint.fixes import Change, Plan, plan_fixes, plan_ignores
from ddplint.lsp.checker import Check
from ddplint.report.text import printable

_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
    Severity.NOTE: types.DiagnosticSeverity.Information,
}
_TOP = types.Range(types.Position(0, 0), types.Position(0, 0))


class Answers:
    """About one open file. `codec` counts columns in the client's unit, which is UTF-16 unless it offers another."""

    def __init__(self, path: str, check: Check, codec: PositionCodec, uri_of: Callable[[str], str]) -> None:
        self._path = path
        self._check = check
        self._codec = codec
        self._uri_of = uri_of
        self._findings = [finding for finding in check.result.findings if finding.location.path == path]

    def diagnostics(self) -> list[types.Diagnostic]:
        failures = [
            types.Diagnostic(_TOP, printable(failure), types.DiagnosticSeverity.Error, source="ddplint")
            for failure in self._check.failures
        ]
        return [*failures, *map(self._diagnostic, self._findings)]

    async def hover(self, position: types.Position) -> types.Hover | None:
        lines = await self._check.explain(self._path, position.line + 1)
        # As plain text, since it quotes the checked code.
        return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, "\n".join(lines))) if lines else None

    def quick_fixes(self, selection: types.Range) -> Iterator[types.CodeAction]:
        unsaved = self._check.texts
        for finding in self._findings:
            if finding.location.end_line - 1 < selection.start.line or finding.location.line - 1 > selection.end.line:
                continue
            if fix := finding.fix:
                title = fix.title[:1].upper() + fix.title[1:] + ("" if fix.safe else " (changes behaviour)")
                plan = plan_fixes([finding], unsafe=True, unsaved=unsaved)
                yield from self._actions(finding, title, plan, preferred=fix.safe)
            plan = plan_ignores([finding], unsaved=unsaved)
            yield from self._actions(finding, f"Ignore {finding.code} here", plan, preferred=False)

    def _diagnostic(self, finding: Finding) -> types.Diagnostic:
        related = [
            types.DiagnosticRelatedInformation(
                types.Location(self._uri_of(step.location.path), self._range(step.location)), printable(step.message)
            )
            for step in finding.steps
        ]
        assumed = [f"Assumes that {assumption}." for assumption in finding.assumptions]
        confidence = "" if finding.confidence == "high" else f"Confidence: {finding.confidence}."
        return types.Diagnostic(
            self._range(finding.location),
            "\n".join(printable(text) for text in (finding.message, *assumed, confidence, finding.help) if text),
            _SEVERITIES[severity_of(finding)],
            code=finding.code,
            source="ddplint",
            related_information=related,
            data={"confidence": finding.confidence, "assumptions": list(finding.assumptions)},
        )

    def _actions(self, finding: Finding, title: str, plan: Plan, preferred: bool) -> Iterator[types.CodeAction]:
        for change in plan.changes:
            if not any(new.cell for new in change.insertions):
                yield types.CodeAction(
                    printable(title),
                    types.CodeActionKind.QuickFix,
                    diagnostics=[self._diagnostic(finding)],
                    is_preferred=preferred,
                    edit=types.WorkspaceEdit(changes={self._uri_of(change.path): list(self._text_edits(change))}),
                )

    def _text_edits(self, change: Change) -> Iterator[types.TextEdit]:
        line_end = "\r\n" if "\r\n" in change.before else "\n"
        for new in change.insertions:
            position = self._position(change.path, new.line, new.column)
            yield types.TextEdit(types.Range(position, position), new.text.replace("\n", line_end))

    def _range(self, span: Location) -> types.Range:
        if span.cell:  # a place in a cell is none in the notebook's JSON
            return _TOP
        start = self._position(span.path, span.line, span.column)
        return types.Range(start, self._position(span.path, span.end_line, span.end_column))

    def _position(self, path: str, line: int, column: int) -> types.Position:
        # Not the lines of pygls, which also break at form feeds.
        source = self._check.result.sources.get(path)
        text = source.lines[line - 1] if source and line <= len(source.lines) else ""
        return types.Position(line - 1, self._codec.client_num_units(text[: column - 1]))
