"""What an attribute or a global holds before this run stores to it: whatever the code that assigns it leaves there."""

from __future__ import annotations

import ast
from contextlib import suppress

from ddplint.analysis.interpreter import adoption, entries, expressions
from ddplint.analysis.interpreter.choices import is_agreed, is_rank_number, narrow, options, varies
from ddplint.analysis.interpreter.results import instance_of
from ddplint.analysis.interpreter.state import Frame
from ddplint.analysis.unknowns import Kind, Symbol
from ddplint.analysis.values import Callee, Choice, Const, Instance, Items, Local, Missing, Model, Table, Value
from ddplint.project import Class, External, Function, Global, Module, Project
from ddplint.project.classes import CONSTRUCTORS
from ddplint.project.reads import tracked
from ddplint.project.relevance import COMMUNICATES
from ddplint.project.syntax import Dotted, dotted, usage_of, walk

_MAX_REGISTRY = 6


def of_module(frame: Frame, variable: Global) -> Value:
    module, name = variable.module, variable.name
    stored, kind = frame.read((module, name)), _kind(frame, module, name)
    if any(map(_toggles, module.writers.get(name, ()))):
        # A generator's writes do not show which side of its `yield` they are on.
        exact = not stored or not any(writer.usage.yields for writer in module.writers[name])
        value = stored or initial(frame, module, name)
        return value if exact and type(value) is Const else frame.unknowns.symbol((module, name), Kind.LATCH, name)
    value = stored or initial(frame, module, name)
    # A module's switches get flipped from outside; its numbers and names rarely do.
    is_switch = type(value) is Const and (value.value is None or type(value.value) is bool) and not stored
    if value is None or is_switch or (name in module.writers and _is_plain(frame, value)):
        return frame.unknowns.symbol((module, name), kind, name)
    return value


def of_instance(frame: Frame, instance: Instance, cls: Class, name: str) -> Value | None:
    slot, writers = (instance, name), frame.unit.classes.writers(cls, name)
    stored = frame.read(slot) or frame.unit.background.get(slot)
    if stored:
        changes = any(writer.name not in CONSTRUCTORS for writer in writers)
        value = None if changes and slot not in frame.writes and _is_plain(frame, stored) else stored
    elif not writers or any(_is_vital(frame, writer, cls, name) for writer in writers):
        value = initial(frame, cls, name)
        if value is None:
            return None
        value = None if _is_plain(frame, value) else value
    else:  # only a layer or a helper object is worth a look, and only where it may be called by some ranks
        value = initial(frame, cls, name) if frame.in_forward or frame.active.splits_ranks else None
        value = value if isinstance(value, Instance | Callee) else None
    if value is None and len(writers) == 1 and (switch := _copied_switch(writers[0], name)):
        return frame.unknowns.symbol(("parameter", switch), Kind.SETTING, switch)  # so that tests of both agree
    return value or frame.unknowns.symbol(slot, _kind(frame, cls, name), name)


def _copied_switch(writer: Function, name: str) -> str:
    """The constructor's boolean parameter of that name, if the attribute is just its copy."""
    switch = name.lstrip("_")
    is_copy = [*map(dotted, writer.usage.assigned.get((writer.receiver or "", name), ()))] == [(switch,)]
    default = getattr(writer.defaults.get(switch), "value", None)
    is_boolean = type(default) is bool or dotted(writer.annotations.get(switch)) == ("bool",)
    return switch if is_copy and is_boolean and writer.name in CONSTRUCTORS else ""


def is_latch(frame: Frame, owner: Instance, name: str) -> bool:
    return isinstance(owner.cls, Class) and _kind(frame, owner.cls, name) is Kind.LATCH


def _is_vital(frame: Frame, writer: Function, owner: Class | Module, name: str) -> bool:
    """Whether it is worth running the writer to learn the value."""
    target = (writer.receiver or "", name) if isinstance(owner, Class) else (name,)
    return bool(frame.unit.relevance.flowing_into(writer, target))


def _toggles(writer: Function) -> bool:
    """Whether it flips the value around a block, and puts it back."""
    if writer.usage.yields or writer.name in ("__enter__", "__exit__"):
        return True
    return writer.usage.undoes and not writer.usage.loops


def _is_plain(frame: Frame, value: Value) -> bool:
    """Whether it is a start value that code out of sight may have changed since."""
    if type(value) is Symbol:
        return value.kind is not Kind.AGREED and value.made_by is None
    if type(value) is Const:
        return not value.sample
    if type(value) is Choice and not varies(value):
        return all(type(option) in (Const, Symbol) for _, option in value.options)
    return (type(value) is Items and value.mutable and not value.items) or (type(value) is Table and not value.items)


def _writers(frame: Frame, owner: Class | Module, name: str) -> list[Function]:
    if isinstance(owner, Module):
        return owner.writers.get(name, [])
    return [writer for writer in frame.unit.classes.writers(owner, name) if writer.name not in CONSTRUCTORS]


def _kind(frame: Frame, owner: Class | Module, name: str) -> Kind:
    key = (Kind, owner, name)
    if key not in frame.unit.known:
        writers = _writers(frame, owner, name)
        latched = any(_toggles(writer) or _fills(writer, owner, name) for writer in writers)
        frame.unit.known[key] = Kind.LATCH if latched else Kind.SETTING
    kind: Kind = frame.unit.known[key]
    return kind


def _fills(writer: Function, owner: Class | Module, name: str) -> bool:
    """Whether it fills a cache: it, or a method that calls it, first asks whether the value is there."""
    if isinstance(owner, Module):
        return (name,) in writer.first_asks
    if _catches_up(writer, (writer.receiver or "", name)):
        return True
    methods = writer.owner.methods.values() if writer.owner else ()
    askers = (method for method in methods if method is writer or writer.name in method.own_calls)
    return any((method.receiver, name) in method.first_asks for method in askers)


def _catches_up(writer: Function, mark: Dotted) -> bool:
    """As in `if step != self.last: refresh(); self.last = step`, which does its work once for each step."""
    is_compared = any(mark in _unequal_sides(test) for test in writer.usage.tests)
    for node in walk(writer.statements) if is_compared else ():
        if type(node) is ast.If and mark in (sides := _unequal_sides(node.test)):
            copies = ({dotted(s.targets[0]), dotted(s.value)} for s in node.body if isinstance(s, ast.Assign))
            if sides in copies:
                return True
    return False


def _unequal_sides(test: ast.expr) -> set[Dotted]:
    if type(test) is ast.Compare and len(test.ops) == 1 and type(test.ops[0]) is ast.NotEq:
        return {dotted(test.left), dotted(test.comparators[0])}
    return set()


def initial(frame: Frame, owner: Class | Module, name: str) -> Value | None:
    known, key = frame.unit.known, (initial, owner, name)
    if key not in known:
        start, final = _start(frame, owner, name)
        if not final:
            return start
        if frame.run.for_values:  # one writer's run does not set off the others'
            return start
        known[key] = start
        varying = any(_is_vital(frame, writer, owner, name) for writer in _writers(frame, owner, name))
        for writer in _writers(frame, owner, name):
            is_only_source = writer.name == "__enter__" and start is None
            if (_toggles(writer) and not is_only_source) or (
                writer.module is not frame.unit.module and frame.unit.allowance < 0
            ):
                continue
            if _is_vital(frame, writer, owner, name) or (varying and frame.unit.relevance.of(writer) & COMMUNICATES):
                written = _left_by(frame, writer, owner, name)[0]
                if written and len(_writers(frame, owner, name)) > 1 and _is_passing_state(written):
                    continue
                if written and (known[key] is None or _weight(frame, written) > _weight(frame, known[key])):
                    known[key] = written
    value: Value | None = known[key]
    return value


def _is_passing_state(value: Value) -> bool:
    """A number that some ranks reset, which another method may set again for all. Flags and ranks stay as they are."""
    flag = any(type(option) is Const and type(option.value) is bool for _, option in options(value))
    return type(value) is Choice and not flag and not is_rank_number(value)


def _start(frame: Frame, owner: Class | Module, name: str) -> tuple[Value | None, bool]:
    """The value after construction or import, and whether that is final: not while it is still running."""
    if isinstance(owner, Module):
        bound = owner.names.get(name)
        values = bound.values if isinstance(bound, Global) else []
        if len(values) == 1 and values[0] and _is_simple(frame.unit.project, owner, values[0]):
            return _in_module(frame, owner, values[0], name), True
        if values and _is_vital(frame, owner.body, owner, name):
            return _left_by(frame, owner.body, owner, name)
        if len(values) == 1 and values[0] and frame.unit.classes.constructed(owner.body, values[0]):
            return _in_module(frame, owner, values[0], name), True
        return None, True
    for writer in reversed(frame.unit.classes.writers(owner, name)):
        if writer.name in CONSTRUCTORS:
            return _left_by(frame, writer, owner, name)
    holder = frame.unit.classes.member(owner, name)
    default = holder.fields[name].value if isinstance(holder, Class) else None
    factory = next((k.value for k in getattr(default, "keywords", ()) if k.arg == "default_factory"), None)
    default = factory.body if isinstance(factory, ast.Lambda) else default
    if isinstance(holder, Class) and default and _is_simple(frame.unit.project, holder.module, default):
        return _in_module(frame, holder.module, default, name), True
    return None, True


@tracked(False)
def _is_simple(project: Project, module: Module, value: ast.expr) -> bool:
    """Whether it calls none of the project's code, so that it can be evaluated on its own."""
    callees = (project.resolve(module.body, name) for name in usage_of([value]).calls)
    if isinstance(value, ast.Dict):  # other tables are settings, which code out of sight may change
        held = [project.resolve(module.body, item) for item in value.values[: _MAX_REGISTRY + 1]]
        return 0 < len(held) <= _MAX_REGISTRY and all(isinstance(item, Class | Function) for item in held)
    return all(isinstance(callee, External) for callee in callees)


def _in_module(frame: Frame, module: Module, node: ast.expr, name: str) -> Value | None:
    key = (_in_module, node)
    if key in frame.unit.known:
        return None
    frame.unit.known[key] = name
    try:
        return expressions.evaluate(Frame(frame.unit, frame.run, module.body), node)
    finally:
        del frame.unit.known[key]


def _left_by(frame: Frame, writer: Function, owner: Class | Module, name: str) -> tuple[Value | None, bool]:
    value, final = _stored_by(frame, writer, owner, name)
    if type(value) is Choice:
        value = narrow(Frame(frame.unit, frame.run, writer), value)
        if any(Kind.AXIS.decides(condition) for condition, _ in options(value)):
            return None, True  # as in `if rank in ranks: group = ...`, which a loop runs for everyone
    return value, final


def _stored_by(frame: Frame, writer: Function, owner: Class | Module, name: str) -> tuple[Value | None, bool]:
    foreign = writer.module is not frame.unit.module or bool(frame.unit.stores_of)
    if foreign:
        with suppress(adoption.TiedToItsRun):
            return adoption.stored_by(frame.unit, writer, owner, name)
    summary = entries.isolated(frame.unit, writer, owner if isinstance(owner, Class) else writer.owner, foreign)
    if summary is None:
        return None, False
    return summary.writes.get((instance_of(frame, owner) if isinstance(owner, Class) else owner, name)), True


def _weight(frame: Frame, value: Value) -> int:
    """Which of several writers to believe: an agreed value beats a wrapped model, which beats a local one."""
    if is_agreed(value):
        return 5
    if type(value) is Model:
        return 4 if value.wrapper else 2
    if varies(value) or type(value) is Local:
        return 3
    return 0 if _is_plain(frame, value) or type(value) is Missing else 1
