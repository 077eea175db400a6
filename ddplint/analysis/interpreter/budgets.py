"""Limits on how far calls are followed, which keep the time for one file bounded."""

from __future__ import annotations

from ddplint.analysis.interpreter.following import needs_events
from ddplint.analysis.interpreter.state import Frame
from ddplint.analysis.values import Arguments, Callee, Model
from ddplint.project import Function

MAX_DEPTH = 24
MAX_STEPS = 10_000
_MAX_STEPS_IN_FILE = 40_000
_LAST_STEPS = 12  # for each entry point after that: enough to reach a helper
_STEPS_FOR_VALUES = 150
_STEPS_INHERITED = 400
_OVERDRAFT = 8_000  # lines


def is_over_budget(frame: Frame, function: Function, arguments: Arguments) -> bool:
    """Once a file has used its allowance, long callees are followed only with a model or where ranks have parted."""
    unit, run = frame.unit, frame.run
    if run.for_values:
        near = function.is_short and frame.depth < 4
        return not near and frame.depth > 0 and (run.steps > _STEPS_FOR_VALUES or unit.allowance < 0)
    optional = frame.depth > 0 and not function.is_short and not needs_events(frame)
    if run.entry.module is not unit.module:  # an inherited method, which its own file analyses in full
        return optional or run.steps > _STEPS_INHERITED + run.entry.length
    overdraft = _OVERDRAFT if any(type(value) is Model for value in arguments.values) else 0
    steps = MAX_STEPS if unit.steps < _MAX_STEPS_IN_FILE else _LAST_STEPS + run.entry.length
    over = (optional and unit.allowance < -overdraft) or frame.depth >= MAX_DEPTH or run.steps > steps
    run.cut_short |= over
    return over


def is_recursive(frame: Frame, callee: Callee) -> bool:
    caller = frame
    while caller.caller:
        if caller.function is callee.function and caller.closure is callee.closure:
            return True
        caller = caller.caller
    return False
