"""From findings to the changes that fix or suppress them."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from ddplint.finding import Finding, Fix, Location
from ddplint.fixes.change import Change, Plan, Refusal
from ddplint.fixes.document import Document
from ddplint.fixes.edit import CannotEdit, Edit, insertions
from ddplint.fixes.ignores import WHOLE_FILE, Comments, check_ignorable
from ddplint.source.files import is_launch_file
from ddplint.source.text import Source, Unreadable, read_source

_Editor = Callable[[Source, list[Finding], Plan], tuple[list[Edit], list[Finding]]]
"""Gives a file's edits and the findings that they settle, and adds its refusals to the plan."""


def plan_fixes(findings: Iterable[Finding], *, unsafe: bool = False, unsaved: Mapping[str, str] | None = None) -> Plan:
    """Applies each finding's safe fix, and with `unsafe` the others too. `unsaved` text stands in for a file's."""
    fixable = [(each.fix.location.path, each) for each in findings if each.fix and (unsafe or each.fix.safe)]
    return _plan(Plan(), fixable, _fix, unsaved or {})


def plan_ignores(findings: Iterable[Finding], *, unsaved: Mapping[str, str] | None = None) -> Plan:
    """Adds `# ddplint: ignore[CODE]` for each finding."""
    plan, ignorable = Plan(), []
    for finding in findings:
        with _refusing(plan, [finding]):
            check_ignorable(finding)
            ignorable.append((finding.location.path, finding))
    return _plan(plan, ignorable, _ignore, unsaved or {})


def _plan(plan: Plan, located: list[tuple[str, Finding]], editor: _Editor, unsaved: Mapping[str, str]) -> Plan:
    by_file: dict[str, list[Finding]] = defaultdict(list)
    names: dict[str, str] = {}  # a file and the links to it are edited once
    for path, finding in located:
        by_file[names.setdefault(os.path.realpath(path), path)].append(finding)
    for path, findings in by_file.items():
        settled: list[Finding] = []
        with _refusing(plan, findings):
            document = Document(path, unsaved[path]) if path in unsaved else Document.read(path)
            edits, settled = editor(read_source(path, document.text), findings, plan)
        if settled:
            with _refusing(plan, settled):
                plan.changes.append(_change(document, edits, settled))
    return plan


def _fix(source: Source, findings: list[Finding], plan: Plan) -> tuple[list[Edit], list[Finding]]:
    from ddplint.fixes.actions import edits_for
    from ddplint.fixes.tree import Tree

    tree = Tree(source)
    edits, settled = [], []
    applied: dict[Location, Fix] = {}
    for finding, fix in ((finding, finding.fix) for finding in findings if finding.fix):
        location = replace(fix.location, path=source.path)
        with _refusing(plan, [finding]):
            if location not in applied:
                edits += edits_for(replace(fix, location=location), tree)
                applied[location] = fix
            elif (applied[location].action, applied[location].text) != (fix.action, fix.text):
                raise CannotEdit("another fix edits the same expression; run the command again")
            settled.append(finding)
    return edits, settled


def _ignore(source: Source, findings: list[Finding], plan: Plan) -> tuple[list[Edit], list[Finding]]:
    comments = Comments(source)
    codes: dict[int, set[str]] = defaultdict(set)
    settled = []
    for finding in findings:
        with _refusing(plan, [finding]):
            codes[comments.line_for(finding)].add(finding.code)
            settled.append(finding)
    everywhere = codes.get(WHOLE_FILE, set())  # a second comment for these would be reported as unused
    needed = {line: codes[line] if line == WHOLE_FILE else codes[line] - everywhere for line in codes}
    return [comments.edit(line, listed) for line, listed in needed.items() if listed], settled


def _change(document: Document, edits: list[Edit], findings: list[Finding]) -> Change:
    added = insertions(edits)
    after = document.with_insertions(added)
    try:
        after.encode(document.encoding)
        if not is_launch_file(document.path):
            _check_syntax(read_source(document.path, document.text), read_source(document.path, after))
    except (Unreadable, UnicodeEncodeError) as error:
        raise CannotEdit(f"the edit would break the file: {error.reason}") from None
    return Change(document.path, document.text, after, document.encoding, added, tuple(findings))


def _check_syntax(before: Source, after: Source) -> None:
    after.parse()
    broken = {cell.location.cell for cell in before.skipped_cells}
    for cell in after.skipped_cells:
        if cell.location.cell not in broken:
            raise Unreadable(cell.reason, cell.location)


@contextmanager
def _refusing(plan: Plan, findings: list[Finding]) -> Iterator[None]:
    try:
        yield
    except (CannotEdit, Unreadable) as error:
        plan.refusals += [Refusal(finding, error.args[0]) for finding in findings]
