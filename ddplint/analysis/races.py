"""Tests for a file that the ranks race to pass, since one of them writes it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import cast

from ddplint.analysis.conditions import FALSE
from ddplint.analysis.trace import Act, Event
from ddplint.analysis.unknowns import FileTest, Kind, Unknowns
from ddplint.project.syntax import walk

_NAMES_ITS_PATH = re.compile("dir|touch|unlink|remove|rmtree")
_REMOVES = re.compile("unlink|remove|rmtree|rmdir")


def racing_files(trace: Sequence[Event], unknowns: Unknowns) -> list[int]:
    racing = {*_made(trace, unknowns), *_removed(trace, unknowns)}
    return sorted(level for level in racing if not _is_settled(level, trace, _tested(unknowns, level)))


def _tested(unknowns: Unknowns, level: int) -> FileTest:
    return cast(FileTest, unknowns.tests[level].about)


def _is_settled(level: int, trace: Sequence[Event], tested: FileTest) -> bool:
    """Whether the ranks keep the answer and meet before they act on it."""
    before = takewhile(lambda event: level not in event.condition.tests, trace)
    meetings = (event.chain[0].site for event in before if event.act is Act.COLLECTIVE and not event.condition.varies)
    return any(site.function is tested.function and site.node.lineno > tested.line for site in meetings)


def _made(trace: Sequence[Event], unknowns: Unknowns) -> list[int]:
    """Tests for a file whose absence leads to a write before the ranks next meet: a slow rank sees it there."""
    first: dict[int, Event] = {}
    for event in trace:
        if event.act in (Act.WRITE, Act.COLLECTIVE):
            for level in unknowns.of_kind(event.condition, Kind.FILE):
                if_absent = event.condition.given(level, True) is FALSE and event.condition.on_rank(0) is not FALSE
                meets = event.act is Act.COLLECTIVE and event.condition.given(level, False) is not FALSE
                if meets or (if_absent and _may_write(event, _tested(unknowns, level))):
                    first.setdefault(level, event)
    folders = [event.detail for event in trace if event.act is Act.WRITE and "dir" in event.operation]
    racing = {level: _tested(unknowns, level) for level, e in first.items() if e.act is Act.WRITE}
    return [level for level, tested in racing.items() if not ("file" in tested.how and tested.path in folders)]


def _removed(trace: Sequence[Event], unknowns: Unknowns) -> Iterator[int]:
    """Tests for a file whose presence leads to its removal before the ranks next meet: a slow rank sees it gone."""
    met: set[int] = set()
    for event in trace:
        for level in unknowns.of_kind(event.condition, Kind.FILE) if event.act in (Act.WRITE, Act.COLLECTIVE) else ():
            tested = _tested(unknowns, level)
            removes = event.act is Act.WRITE and _REMOVES.search(event.operation) and event.detail == tested.path
            by_some = event.condition.splits_ranks  # or each may have a file of its own
            if removes and by_some and level not in met and event.condition.given(level, False) is FALSE:
                yield level
            elif event.act is Act.COLLECTIVE:
                met.add(level)


def _may_write(event: Event, tested: FileTest) -> bool:
    """A write that names its path must name this one. Any other must be near, or in a function handed over here."""
    test, path = tested.how, tested.path
    if ("dir" in test and "dir" not in event.operation) or ("file" in test and "dir" in event.operation):
        return False
    if isinstance(event.detail, tuple):  # the arguments of an unknown function
        return path in event.detail[event.operation.count("download") :]  # what is downloaded comes first
    if _NAMES_ITS_PATH.search(event.operation):
        return bool(event.detail == path)
    given = (link.handed_over for link in event.chain[:3] if link.handed_over)
    if any(site.node not in site.function.decorators for site in given):
        return True
    return (event.is_handed_over or len(event.chain) <= 2) and (event.detail == path or _spells(event, tested.name))


def _spells(event: Event, name: str) -> bool:
    """Whether a file's name stands in the call that writes, or in the functions on the way to it."""
    nodes = (event.chain[0].site.node, *(link.site.function.node for link in event.chain[1:]))
    return not name or any(type(part) is ast.Constant and name in str(part.value) for part in walk(nodes))
