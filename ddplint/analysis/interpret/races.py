"""Tests for a file that the ranks race to pass, since one of them writes it before they next meet."""

from __future__ import annotations

from ddplint.analysis.domain.summary import Control
from ddplint.analysis.interpret import control
from ddplint.analysis.interpret.frames import Frame
from ddplint.analysis.models import guesses
from ddplint.ir import nodes as ir
from ddplint.ir.nodes import Id
from ddplint.program.scopes import Scope, last_name


def is_raced(frame: Frame, position: Id) -> bool:
    call, summary = frame.nodes[position], frame.summary
    sites = sorted(at for at in frame.program.communicating.get(frame.scope, ()) if at > position)
    if call[0] != "call" or not sites:
        return False
    dependent = {one for one in (*summary.regions, *summary.exits) if _depends(frame, one, position)}
    guarded = [
        at
        for at in range(position + 1, summary.end)
        if frame.nodes[at][0] == "call" and dependent.intersection(summary.controls(at))
    ]
    meeting = next((at for at in sites if at in guarded), None)
    if meeting is None or any(at < guarded[0] and not summary.relative(at, position) for at in sites):
        return False  # the ranks keep the answer, and meet before they act on it
    test = last_name(frame.nodes, position)
    writers = [
        last_name(frame.nodes, at)
        for at in guarded
        if at <= meeting and _writes(frame, at, _path(frame, call), "exists")
    ]
    if "file" in test and any(map(guesses.tests_for_folder, writers)):  # it is made a folder, and never a file
        return False
    return any(_writes(frame, at, _path(frame, call), test) for at in guarded if at <= meeting)


def _depends(frame: Frame, one: Control, test: Id) -> bool:
    summary = frame.summary
    tests = [region.test for region in summary.around(one.test)] if one.is_exit else [one.test] * (one.kind == "if")
    is_plain = not one.is_exit or all(test in summary.slice(at) or at < test for at in tests)
    return one.start > test and is_plain and any(test in summary.slice(at) for at in tests)


def _path(frame: Frame, call: ir.Call) -> Id:
    written = frame.nodes[call[1]]
    return call[2][0] if call[2] else written[1] if written[0] == "attribute" else call[1]


def _writes(frame: Frame, position: Id, path: Id, test: str) -> bool:
    call, program, scope = frame.nodes[position], frame.program, frame.scope
    if call[0] != "call":
        return False
    name, written = last_name(frame.nodes, position), frame.nodes[call[1]]
    given = [*([written[1]] if written[0] == "attribute" else ()), *call[2], *call[4]]
    handed = [one for at in (*given, call[1])[: None if written[0] == "call" else -1] for one in _functions(frame, at)]
    is_meeting = position in program.communicating[scope]  # some ranks run the project's own code, and then all meet
    if any(is_meeting or program.writes_file(one, at) for one in handed for at in one.body.statements):
        return True
    is_write = name == "open" or program.writes_file(scope, position)
    if not is_write and (program.graph.reached(scope, position) or not guesses.may_write_file(name)):
        return False
    if (
        guesses.tests_for_folder(name) != guesses.tests_for_folder(test)
        and "exists" not in test
        and not guesses.removes(name)
    ):
        return False
    if "download" in name and not is_write:
        given = given[2:] if written[0] == "attribute" else given[1:]  # what is downloaded comes first
    texts = (str(node[1]) for at in given if (node := frame.nodes[at])[0] == "const")
    if name == "open" and not any(text.strip("bt+") in ("w", "a", "x") for text in texts):
        return False
    wanted = frame.value(path, (), position)
    by_some = any(
        control.passes(frame, one, position).splits_ranks
        for one in frame.summary.controls(position)
        if one.test > path and one.kind == "if" and not _tests_file(frame, one)
    )
    is_named = any(
        frame.value(one, (), position) == wanted
        for at in given
        for one in frame.summary.slice(at)
        if one == at or frame.nodes[one][0] == "sequence"
    )
    return is_named and (by_some or not guesses.removes(name))


def _tests_file(frame: Frame, one: Control) -> bool:
    calls = (at for at in frame.summary.slice(one.test) if frame.nodes[at][0] == "call")
    return any(entry.returns == "file-test" for at in calls for entry in frame.program.graph.entries(frame.scope, at))


def _functions(frame: Frame, position: Id) -> list[Scope]:
    """The project's functions that an expression holds as values."""
    scope, points_to = frame.scope, frame.program.points_to
    named = (at for at in frame.summary.slice(position) if frame.nodes[at][0] in ("define", "global", "attribute"))
    objects = (one for at in named if not scope.calls_of(at) for one in points_to.of(scope, at))
    return [one.scope for one in objects if one.scope and one.kind in ("function", "method")]
