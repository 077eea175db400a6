"""Decides which calls are worth following.

What a callee sends matters only where ranks may have parted. Elsewhere a call is followed for its values alone.
"""

from __future__ import annotations

from ddplint.analysis.conditions import RANKS
from ddplint.analysis.interpreter.choices import varies
from ddplint.analysis.interpreter.state import MODE, Frame
from ddplint.analysis.unknowns import Kind, Symbol
from ddplint.analysis.values import (
    Arguments,
    Callee,
    Choice,
    Const,
    Decorated,
    Duration,
    Instance,
    Items,
    Local,
    Many,
    Method,
    Model,
    Partial,
    Table,
    Value,
)
from ddplint.project import Class, Function
from ddplint.project.classes import CONSTRUCTORS
from ddplint.project.relevance import COMMUNICATES, CREATES, EFFECTS, OBJECT, RANKED, TIMEOUT, VALUES, WRAPS
from ddplint.project.slices import RESULT, STORES, TESTS

_MAX_CURIOSITY = 3
_MAX_DETOURS = 100  # calls beyond that, for each entry point
_MAX_RUNS = 3  # of a long function that does not communicate, in one file
_HOLDS = "<holds>"
_DULL, _DATA, _VARYING, _VITAL = range(4)
_HOLDS_VITAL = Const(_VITAL)


def needs_events(frame: Frame) -> bool:
    if frame.run.for_values:
        return False
    at_risk = frame.handlers and frame.touched_data is not None
    out_of_step = frame.sent.count(frame.sent[0]) < len(RANKS)
    return frame.watching or bool(at_risk or out_of_step) or _is_apart(frame)


def _is_apart(frame: Frame) -> bool:
    return frame.active.varies or _may_race(frame)


def _may_race(frame: Frame) -> bool:
    """Whether it is under a test for a file, and near enough to a collective for that to matter."""
    near = Kind.FILE.decides(frame.active) and not frame.curiosity
    return near and (frame.depth <= 1 or bool(frame.unit.relevance.of(frame.function) & COMMUNICATES))


def curiosity(frame: Frame, callee: Callee, arguments: Arguments) -> int | None:
    """None if the call is not worth following; otherwise how many calls it is from code that may communicate."""
    function = callee.function
    if function.is_abstract:
        return None
    carried = max((_interest(frame, value) for value in arguments.values), default=_DULL)
    matters = callee.closure or callee.handed_over or function is frame.run.entry or _matters(frame, function, carried)
    if callee.handed_over and needs_events(frame):
        return 0  # as in `run_on_main(prepare)`: it stands for the guarded block itself
    if matters and (frame.unit.relevance.of(function) & EFFECTS or any(type(v) is Model for v in arguments.values)):
        return 0
    if (
        not (function.is_short or callee.handed_over or function is frame.run.entry)
        and frame.unit.runs[function] >= _MAX_RUNS
    ):
        return None
    if frame.curiosity >= _MAX_CURIOSITY:
        frame.run.detours += bool(matters)
        return _MAX_CURIOSITY if matters and frame.run.detours <= _MAX_DETOURS else None
    return frame.curiosity + 1 if matters or _is_curious(frame, function, carried) else None


def _is_curious(frame: Frame, function: Function, carried: int) -> bool:
    """A function that mentions nothing distributed may still pass a rank on, use a layer, write a file or exit."""
    if frame.run.for_values:
        return carried == _VARYING and function.is_short
    if frame.in_forward or _may_race(frame):
        return True
    if function.is_short and function.makes_closure and not frame.curiosity:
        return True
    if not function.is_short:
        return not frame.curiosity and (carried == _VARYING or (frame.active.splits_ranks and frame.unit.allowance > 0))
    return carried == _VARYING or (frame.curiosity < 2 and (carried == _DATA or frame.active.splits_ranks))


def _matters(frame: Frame, function: Function, carried: int) -> bool:
    relevance = frame.unit.relevance
    traits = relevance.of(function)
    if function.module.writers and function.is_short:
        names = (*function.usage.references, *function.usage.stores)
        if function.usage.declared or (
            needs_events(frame) and any(name[0] in function.module.writers for name in names)
        ):
            return True  # a global that it sets or reads may turn collectives off
    if carried == _VITAL or not traits:
        return carried == _VITAL
    may_send = EFFECTS | OBJECT | WRAPS | (0 if frame.curiosity else RANKED)
    if (traits & may_send and needs_events(frame)) or (traits & COMMUNICATES and (carried or _is_context(function))):
        return True
    if frame.run.for_values:
        return bool(traits & (RANKED | OBJECT)) and _gives_values(frame, function)
    if function.is_short and relevance.is_lopsided(function):
        return True  # it may be half of a pair of barriers
    if traits & (CREATES | TIMEOUT) and relevance.of(frame.run.entry) & TIMEOUT:
        return True
    return bool(traits & (VALUES | OBJECT)) and (_may_mislead(frame, function) or _gives_values(frame, function))


def _may_mislead(frame: Frame, function: Function) -> bool:
    """Whether what is passed may show that a parameter named like a rank is something else."""
    words = (frame.unit.catalog.parameter_stand_ins.get(parameter.arg) for parameter in function.parameters)
    return "rank" in words and (function.name in CONSTRUCTORS or function.is_short)


def is_one_process(frame: Frame, given: dict[str, Value]) -> bool:
    """As in `worker(rank=0, world_size=1)`, where nobody is left to wait."""
    words = frame.unit.catalog.parameter_stand_ins
    passed = [(words[name], value) for name, value in given.items() if name in words]
    return ("world-size", Const(1)) in passed and any((word, Const(0)) in passed for word in ("rank", "local-rank"))


def shares_summary(frame: Frame, function: Function) -> bool:
    """Whether the exact arguments can wait until a run without them finds something."""
    timed = frame.unit.relevance.of(function) & frame.unit.relevance.of(frame.run.entry) & TIMEOUT
    exact_events = frame.unit.relevance.of(function) & COMMUNICATES and needs_events(frame)
    return not (function.is_short or timed or function.name in CONSTRUCTORS or exact_events)


def is_data(frame: Frame, value: Value) -> bool:
    return _interest(frame, value) == _DATA


def is_dull(frame: Frame, value: Value) -> bool:
    return _interest(frame, value) == _DULL


def _gives_values(frame: Frame, function: Function) -> bool:
    relevance = frame.unit.relevance
    if function.name in CONSTRUCTORS:  # its attributes are worked out when they are read
        return (
            frame.function.name in CONSTRUCTORS and frame.depth <= 2 and bool(relevance.flowing_into(function, STORES))
        )
    if relevance.flowing_into(function, RESULT) or relevance.flowing_into(function, STORES) & RANKED:
        return True
    if relevance.wraps_in_place(function):
        return True
    # An exit for some ranks, and a seed, show only in the caller.
    exits = any("exit" in name[-1:] for name in function.usage.calls)
    seeds = any("seed" in part for name in function.usage.calls for part in name[-1:])
    return seeds or bool(function.is_short and exits and relevance.flowing_into(function, TESTS) & RANKED)


def _is_context(function: Function) -> bool:
    return "contextmanager" in function.decorator_names or function.name in ("__enter__", "__exit__")


def _interest(frame: Frame, value: Value) -> int:
    if type(value) is Symbol or type(value) is Const:
        return _DULL
    if type(value) is Local:
        return _DATA
    match value:
        case Model() | Partial() | Decorated() | Duration() | Method():
            return _VITAL
        case Callee():
            return (
                _VITAL if value.closure or frame.unit.relevance.of(value.function) & (COMMUNICATES | RANKED) else _DULL
            )
        case Items():
            return max((_interest(frame, item) for item in value.items), default=_DULL)
        case Table():
            return max((_interest(frame, item) for item in value.values), default=_DULL)
        case Choice():
            return max(_VARYING * varies(value), *(_interest(frame, option) for _, option in value.options))
        case Many():
            return _VARYING if value.uneven else _interest(frame, value.element)
        case Instance(cls=Class() as cls):
            speaks = value.site and (frame.unit.classes.speaks(cls) or _knows_its_rank(frame, cls))
            held = frame.read((value, _HOLDS)) or frame.unit.background.get((value, _HOLDS))
            return (
                _VITAL if held == _HOLDS_VITAL or frame.read((value, MODE)) else _VARYING if held or speaks else _DULL
            )
        case Instance():
            return _VITAL if value.cls.name in frame.unit.relevance.active_types and value.site else _DULL
    return _VARYING if varies(value) else _DULL


def _knows_its_rank(frame: Frame, cls: Class) -> bool:
    constructors = (frame.unit.classes.member(cls, name) for name in CONSTRUCTORS)
    short = (method for method in constructors if isinstance(method, Function) and method.is_short)
    return any(frame.unit.relevance.flowing_into(method, STORES) & RANKED for method in short)


def note_held(frame: Frame, owner: Value, value: Value) -> None:
    """Marks an object that was handed something of note, so that calls which receive it are followed."""
    if type(owner) is Instance and owner.site and (interest := _interest(frame, value)) >= _VARYING:
        frame.writes[owner, _HOLDS] = (
            _HOLDS_VITAL if interest == _VITAL else frame.read((owner, _HOLDS)) or Const(interest)
        )
