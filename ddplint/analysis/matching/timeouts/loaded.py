"""Timeouts in the settings files that the code loads."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from ddplint.analysis.interpret.frames import Frame
from ddplint.analysis.matching.timeouts import guesses
from ddplint.analysis.matching.timeouts.expressions import Expr, activity_of, frames_spelling, nodes_of
from ddplint.analysis.matching.timeouts.settings import origins, stores
from ddplint.catalog.entries import Activity
from ddplint.program.settings_files import SUFFIXES, Entry

_LOADS = "loads-settings"


def values_of(read: Expr) -> list[Entry]:
    """What the files give for a timeout that is read from loaded settings, if no code replaces it."""
    frame, key = read.frame, _lookup(read)[1]
    paths = set(_paths(read, set())) if guesses.is_timeout(key) and frame.program.settings.holding(key) else ()
    for other in frames_spelling(frame, key) if paths else ():
        if any(stores(other, key)) or any(key in dict(one.items) for one in nodes_of(other, "set item", "dict")):
            return []
    return [one for one in frame.program.settings.values(key) if one.keys in paths] if paths else []


def named_files(frame: Frame) -> list[str]:
    """The settings files that the code, a script or another such file names, in a project that loads such files."""
    listed = (name for one in frame.program.catalog.all(Activity) if one.does == _LOADS for name in one.names)
    frames = {one for name in listed for one in frames_spelling(frame, name.rpartition(".")[2])}
    loads = [call for one in frames for call in nodes_of(one, "call") if activity_of(call) == _LOADS]
    texts = [one.text for suffix in SUFFIXES for at in frames_spelling(frame, suffix) for one in nodes_of(at, "const")]
    texts += frame.program.settings.texts.values()
    names = {*re.findall(r"[\w.-]+", "\n".join(texts))}
    names |= {one.text + suffix for call in loads for _, one in call.items for suffix in SUFFIXES}
    return [path for path in frame.program.settings.texts if loads and os.path.basename(path) in names]


def _lookup(read: Expr) -> tuple[Expr, str]:
    node, callee = read.node, read.callee.node
    if node[0] == "call" and callee[0] == "attribute" and callee[2] == "get" and read.arguments:
        return read.operand(callee[1]), read.arguments[0].text
    if node[0] == "item":
        return read.operand(node[1]), read.operand(node[2]).text
    return (read.operand(node[1]), node[2]) if node[0] == "attribute" else (read, "")


def _paths(value: Expr, seen: set[Expr]) -> Iterator[tuple[str, ...]]:
    """The keys that lead from a loaded file to a value."""
    for one in (one for one in value.choices() if one not in seen):
        seen.add(one)
        (holder, key), scope = _lookup(one), one.scope
        outer = one.frame.interpreter.root(scope.parent or scope)
        is_first = one.node[0] == "parameter" and not one.position
        calls = [Expr(outer, at).callee for at in scope.body.decorators] if is_first else [one]
        if _LOADS in map(activity_of, calls):
            yield ()
        elif not key or (holder.position == 0 and scope.has_receiver):
            yield from (path for origin in origins(one) if origin for path in _paths(origin, seen))
        else:
            yield from ((*path, key) for path in _paths(holder, seen))
