"""`try` statements. An exception is the same on all ranks unless the block works on local data."""

from __future__ import annotations

import ast
import re

from ddplint.analysis.conditions import FALSE, Condition, any_of
from ddplint.analysis.interpreter import statements
from ddplint.analysis.interpreter.state import Frame
from ddplint.analysis.trace import COMMUNICATING, Split
from ddplint.analysis.unknowns import Kind
from ddplint.project.syntax import dotted

LONE_ERROR = "OutOfMemoryError"  # strikes one rank at a time, whatever the block is seen to work on
# These come from the installation, the arguments or the user, which all ranks share.
_SHARED_CAUSES = {
    "ImportError",
    "ModuleNotFoundError",
    "NotImplementedError",
    "AttributeError",
    "TypeError",
    "NameError",
}
_SIGNAL = re.compile("Stop|Interrupt|Exit|^Empty$")  # raised to steer a loop, on all ranks or with a retry


def try_block(frame: Frame, node: ast.Try) -> None:
    before, exits, splits = frame.active, len(frame.exits), frame.splits
    swallowing = [handler for handler in node.handlers if not isinstance(handler.body[-1], ast.Raise)]
    if swallowing:
        _with_handlers(frame, node, swallowing)
    else:
        statements.execute(frame, [*node.body, *node.orelse])
    if node.finalbody:
        after, left, inner = frame.active, frame.exits[exits:], frame.splits
        gone, frame.gone = frame.gone, FALSE
        raised = after is FALSE and not left
        frame.active = before if raised else (after | any_of(exit.condition for exit in left)) & before
        frame.splits, exits = splits, len(frame.exits)
        statements.execute(frame, node.finalbody)
        frame.gone |= gone
        frame.splits = (*inner, *frame.splits[len(splits) :])
        frame.rejoin(after, exits)


def _with_handlers(frame: Frame, node: ast.Try, handlers: list[ast.ExceptHandler]) -> None:
    before, exits, raises, gone = frame.active, len(frame.exits), len(frame.raises), frame.gone
    by_memory = any(dotted(handler.type)[-1:] == (LONE_ERROR,) for handler in handlers)
    outer_touch, frame.touched_data = frame.touched_data, len(frame.trace) if by_memory else None
    frame.handlers += 1
    statements.execute(frame, node.body)
    frame.handlers -= 1
    touched, frame.touched_data = frame.touched_data, outer_touch
    raised = any_of(frame.raises[raises:])
    del frame.raises[raises:]
    frame.active &= ~raised
    middle = len(frame.trace)
    statements.execute(frame, node.orelse)
    caught = shared = FALSE
    conditions = []
    for handler in handlers:
        local = touched is not None and not _is_no_lone_failure(handler)
        fails = frame.unknowns.test(handler, Kind.LOCAL if local else Kind.COMPUTED, "an exception on one rank")
        conditions.append((fails | raised) & ~caught)
        _skip(frame, touched if local and touched is not None else middle, handler, fails & ~shared)
        caught |= fails | raised
        shared |= FALSE if local else fails
    frame.exits[exits:] = [left._replace(condition=left.condition & ~caught) for left in frame.exits[exits:]]
    frame.gone = gone | (frame.gone & ~caught)
    going_on = frame.active is not FALSE
    for handler, condition in zip(handlers, conditions, strict=True):
        frame.active = before
        split = frame.enter(condition, handler, "guard")
        if handler.name:
            frame.variables[handler.name] = frame.unknown(handler)
        frame.handling += 1
        statements.execute(frame, handler.body)
        frame.handling -= 1
        frame.leave(split)
        going_on |= frame.active is not FALSE
    frame.rejoin(before if going_on else FALSE, exits)


def _skip(frame: Frame, start: int, handler: ast.ExceptHandler, fails: Condition) -> None:
    """The events since `start` do not happen on a rank that takes the handler."""
    site = frame.site(handler)
    split = Split("handler", site, site, fails, frame.loops)
    frame.reached(handler)
    frame.trace[start:] = [
        event._replace(condition=event.condition & ~fails, splits=(*event.splits, split))
        if event.act in COMMUNICATING
        else event
        for event in frame.trace[start:]
    ]


def _is_no_lone_failure(handler: ast.ExceptHandler) -> bool:
    kinds = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    names = ("".join(dotted(kind)[-1:]) for kind in kinds)
    return all(name in _SHARED_CAUSES or _SIGNAL.search(name) for name in names)
