"""Notices uses that fail: of a value that only some ranks hold, or of the other mode's result."""

from __future__ import annotations

import ast

from ddplint.analysis.conditions import FALSE, RANKS, any_of
from ddplint.analysis.interpreter.choices import choose
from ddplint.analysis.interpreter.operators import is_absent
from ddplint.analysis.interpreter.state import Frame
from ddplint.analysis.observations import MissingValue, ModeMisuse
from ddplint.analysis.results.uses import Use, failure
from ddplint.analysis.values import Choice, Local, Missing, ModeResult, Value
from ddplint.project.relevance import COMMUNICATES
from ddplint.project.syntax import dotted

FALLIBLE = (Choice, Local)


def used(frame: Frame, value: Value, node: ast.expr, use: Use, detail: object = None) -> Value:
    """The value as it is where the use succeeds."""
    if type(value) is Choice:
        return _present(frame, value, node, use)
    if type(value) is Local and value.result and not frame.handlers:
        _check_shape(frame, value.result, node, use, detail)
    return value


def _present(frame: Frame, value: Choice, node: ast.expr, use: Use) -> Value:
    fails = _is_missing if use == "read" else is_absent
    absent = any_of([condition for condition, option in value.options if fails(option)])
    if absent is FALSE:
        return value
    held = [(condition, option) for condition, option in value.options if not fails(option)]
    holders = any_of(condition for condition, _ in held)
    lacking = [rank for rank in RANKS if rank not in holders.ranks and rank in frame.active.ranks]
    if lacking and holders.meets(frame.active) and not frame.handlers and _made_in_this_run(frame, node):
        unbound = any(type(option) is Missing for _, option in value.options)
        missing = MissingValue(frame.site(node), unbound, holders.ranks, holders.tests)
        frame.suspect(missing, node, absent & ~holders.forgetting(sorted(holders.tests)))
    return choose(frame, held)


def _is_missing(value: Value) -> bool:
    return type(value) is Missing


def _made_in_this_run(frame: Frame, node: ast.expr) -> bool:
    """A method that uses what its constructor set on one rank may be for that rank alone, unless it communicates."""
    name = dotted(node)
    if frame.function.module.is_test:  # mostly run in one process
        return False
    if (len(name) == 1 and not frame.function.qualname) or frame.unit.relevance.of(frame.run.entry) & COMMUNICATES:
        return True
    scope: Frame | None = frame
    while scope:
        if (len(name) == 1 and name[0] in scope.variables) or any(slot[1:] == name[-1:] for slot in scope.writes):
            return True
        scope = scope.caller
    return False


def _check_shape(frame: Frame, result: ModeResult, node: ast.expr, use: Use, detail: object) -> None:
    shapes = result.shapes
    actual, other = (shapes.train, shapes.eval) if result.mode.training else (shapes.eval, shapes.train)
    action = failure(actual, use, detail)
    if action and not failure(other, use, detail):
        frame.suspect(ModeMisuse(frame.site(node), action, result), node)
