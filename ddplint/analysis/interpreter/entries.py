"""Runs a function with no caller: its parameters are unknown, and its object is any of its class."""

from __future__ import annotations

import ast

from ddplint.analysis.balance import settle
from ddplint.analysis.conditions import FALSE
from ddplint.analysis.interpreter import calls, decorators, parameters
from ddplint.analysis.interpreter.results import instance_of
from ddplint.analysis.interpreter.state import EVERY_MODE, MODE, Frame, Run, Summary, Unit
from ddplint.analysis.trace import Site
from ddplint.analysis.values import Arguments, Callee, Context, Instance, Mode, Value
from ddplint.project import Class, Function

_MAX_ISOLATION = 6


def isolated(unit: Unit, function: Function, cls: Class | None, for_values: bool = False) -> Summary | None:
    """The function's run as an entry point; None while that is still under way."""
    key = (isolated, function, cls, for_values)
    if key not in unit.known and unit.isolation < _MAX_ISOLATION:
        unit.known[key] = None
        unit.isolation += 1
        try:
            unit.known[key] = _run(unit, Run(function, for_values), cls)
        finally:
            unit.isolation -= 1
    summary: Summary | None = unit.known.get(key)
    return summary


def _run(unit: Unit, run: Run, cls: Class | None) -> Summary:
    function = run.entry
    frame = Frame(unit, run, function)
    receiver: Value | None = None
    if cls and function.receiver:
        receiver = cls if "classmethod" in function.decorator_names else instance_of(frame, cls)
    value = _enter(frame, Callee(function, receiver))
    events = settle(frame.trace, (), unit.unknowns, last=True)
    if run.parts_ranks or run.for_values:  # its closures may be the other half of what it does on some ranks
        run.closures.clear()
    while closure := next(filter(None, run.closures.values()), None):  # hooks that it defined and handed away
        assert type(closure) is Callee
        run.closures[closure.function] = None
        later = Frame(unit, run, function)
        later.writes = dict(frame.writes)
        _enter(later, closure)
        events += settle(later.trace, (), unit.unknowns, last=True)
    for (owner, name), held in frame.writes.items():
        if owner is not receiver and name != MODE and type(owner) is Instance and owner.site:
            unit.background.setdefault((owner, name), held)
    if run.cut_short:
        unit.cut_short.add(function)
    return Summary(
        value, events, {}, frame.writes, set(), {}, FALSE, True, frame.complete, frame.skipped_events, None, 0
    )


def _enter(frame: Frame, callee: Callee) -> Value:
    function = callee.function
    site = Site(function, ast.Pass(lineno=getattr(function.node, "lineno", 1), col_offset=0))
    hook = parameters.hook_for(frame, function, callee.receiver)
    if hook and hook.in_eval:
        frame.writes[EVERY_MODE] = Mode(False, Site(function, function.node))
    if hook and hook.guard:
        return decorators.guarded(frame, hook.guard, Site(function, function.node), callee, Arguments(open=True), site)
    value = calls.apply(frame, callee, Arguments(open=True), site)
    if type(value) is Context and "contextmanager" in function.decorator_names:
        for event in (*value.before, *value.after):
            frame.append(event)
    return value
