"""Reads and assigns attributes."""

from __future__ import annotations

import ast
from dataclasses import replace

from ddplint.analysis.conditions import TRUE
from ddplint.analysis.interpreter import (
    calls,
    expressions,
    fields,
    following,
    frameworks,
    misuse,
    models,
    modes,
    variables,
)
from ddplint.analysis.interpreter.choices import choose, derived, is_agreed, narrow, options, overwrite, truth, varies
from ddplint.analysis.interpreter.results import instance_of, result
from ddplint.analysis.interpreter.state import MODE, Frame, Slot
from ddplint.analysis.results.one_mode import TRAINING
from ddplint.analysis.trace import Act, Link
from ddplint.analysis.unknowns import Kind, Symbol
from ddplint.analysis.values import (
    MISSING,
    Arguments,
    Callee,
    Choice,
    Const,
    Instance,
    Items,
    Local,
    Many,
    Method,
    Model,
    Partial,
    Super,
    Table,
    Truth,
    Value,
)
from ddplint.catalog import entries
from ddplint.project import Class, External, Function, Module
from ddplint.project.classes import CONSTRUCTORS, Member
from ddplint.project.definitions import Package
from ddplint.project.syntax import dotted


def owner_of(frame: Frame, node: ast.Attribute) -> Value:
    owner = expressions.evaluate(frame, node.value)
    return misuse.used(frame, owner, node.value, "attribute", node.attr) if type(owner) in misuse.FALLIBLE else owner


def get(frame: Frame, owner: Value, name: str, node: ast.AST, called: bool = False) -> Value:
    if type(owner) is Instance:
        value = _of_instance(frame, owner, name, node, called)
    elif type(owner) is Symbol or type(owner) is Local:
        value = _of_unknown(frame, owner, name, node, called)
    elif type(owner) is External:
        return _of_external(frame, owner, name, node, called)
    else:
        value = _of_other(frame, owner, name, node, called)
    return narrow(frame, value) if type(value) is Choice else value


def _of_external(frame: Frame, owner: External, name: str, node: ast.AST, called: bool) -> Value:
    catalog = frame.unit.catalog
    stands_in = not called and catalog.attribute_stand_ins.get(name, "true") != "true"
    if stands_in and owner.name.partition(".")[0] not in catalog.packages:
        return _of_unknown(frame, frame.unknown(owner), name, node, called)
    return variables.defined(frame, External(f"{owner.name}.{name}"), name, node)


def _of_other(frame: Frame, owner: Value, name: str, node: ast.AST, called: bool) -> Value:
    match owner:
        case Choice():
            parts = []
            for condition, option in owner.options:
                with frame.under(condition, node):
                    parts.append((condition, get(frame, option, name, node, called)))
            return choose(frame, parts)
        case Model():
            return models.attribute(frame, owner, name, node, called)
        case Module() | Package():
            return variables.defined(frame, frame.unit.project.member(owner, name), name, node)
        case Class() if name in owner.fields and _is_enumeration(frame, owner):
            return Const(f"{owner.name}.{name}")
        case Class():
            if held := owner.inner.get(name) or frame.read((owner, name)):
                return held
            member = frame.unit.classes.member(owner, name)
            if isinstance(member, Function) and member.name != name:
                return _run_by_framework(frame, owner, member, node)
            return bind(frame, member, owner, name, node) or frame.unknowns.symbol((owner, name), Kind.SETTING, name)
        case Super():
            cls = owner.receiver.cls if type(owner.receiver) is Instance else owner.receiver
            member = frame.unit.classes.member(cls if isinstance(cls, Class) else owner.after, name, owner.after)
            return bind(frame, member, owner.receiver, name, node) or frame.unknown(node)
    return _of_unknown(frame, owner, name, node, called)


def _run_by_framework(frame: Frame, cls: Class, method: Function, node: ast.AST) -> Value:
    """The framework passes a context first, unless another method is there to take it."""
    context = () if frame.unit.classes.member(cls, "setup_context") else (frame.unknown(node),)
    return Partial(Callee(method), Arguments(context))


def _is_enumeration(frame: Frame, cls: Class) -> bool:
    return External("enum.Enum") in frame.unit.classes.ancestry(cls) and len(cls.node.bases) == 1


def bind(frame: Frame, member: Member | None, receiver: Value, name: str, node: ast.AST) -> Value | None:
    match member:
        case None:
            return None
        case Function():
            if "classmethod" in member.decorator_names:
                cls = receiver.cls if type(receiver) is Instance else receiver
                return Callee(member, cls if isinstance(cls, Class) else member.owner)
            if isinstance(receiver, Class) or not member.receiver:
                return Callee(member)
            callee = Callee(member, receiver)
            return _of_property(frame, callee, name, node) if member.is_property else callee
        case entries.Call():
            return Method(member, name, receiver)
        case entries.Value() if not member.control_flag:
            return frameworks.read_value(frame, member, receiver, name, node)
    return None


def _of_property(frame: Frame, getter: Callee, name: str, node: ast.AST) -> Value:
    is_cached = "cached_property" in getter.function.decorator_names
    if is_cached and (kept := frame.read((getter.receiver, name))):
        return kept
    value = calls.apply(frame, getter, Arguments(), frame.site(node))
    if is_cached and not frame.active.varies:
        frame.writes[getter.receiver, name] = value
    return value


def of_type(frame: Frame, kind: str, receiver: Value, name: str, node: ast.AST) -> Value | None:
    catalog = frame.unit.catalog
    if not catalog.may_be_member(name):
        return None
    return bind(frame, catalog.methods.get(kind, name) or catalog.attributes.get(kind, name), receiver, name, node)


def _of_instance(frame: Frame, owner: Instance, name: str, node: ast.AST, called: bool) -> Value:
    cls = owner.cls
    if name == TRAINING:
        return modes.training(frame, owner)
    if frame.in_forward:
        models.note_use(frame, owner, node)
    if not isinstance(cls, Class):
        value = frame.read((owner, name)) or of_type(frame, cls.name, owner, name, node)
        return value or _unbound(frame, owner, name, node, called)
    if name in cls.inner:
        return cls.inner[name]
    member = frame.unit.classes.member(cls, name)
    if isinstance(member, Function):
        kind = frame.unit.catalog.type_stand_ins.get(_spelling(node)) if member.is_abstract else None
        value = (kind and of_type(frame, kind.name, owner, name, node)) or bind(frame, member, owner, name, node)
        if type(value) is Symbol and frame.unit.classes.member(cls, "world_size"):
            value = _typed(frame, value, owner, cls, name, node)  # a property whose source is out of sight
    else:
        value = fields.of_instance(frame, owner, cls, name)
        if value is None or type(value) is Symbol:
            value = bind(frame, member, owner, name, node) or _typed(frame, value, owner, cls, name, node)
        elif frame.in_forward and type(value) is Instance and not models.is_module(frame, value):
            models.note_use(frame, value, node)
    return value or _unbound(frame, owner, name, node, called)


def _typed(frame: Frame, value: Symbol | None, owner: Instance, cls: Class, name: str, node: ast.AST) -> Value | None:
    """An attribute that holds something unknown may still be declared, or have a name that stands in."""
    if declared := frame.unit.classes.of_attribute(cls, name):
        return instance_of(frame, declared)
    word = frame.unit.catalog.stand_in_of(cls.name, name)
    if not word or not value or is_agreed(value):
        return value
    passed = (parameter.arg for writer in frame.unit.classes.writers(cls, name) for parameter in writer.parameters)
    if name == "rank" and (name in passed or frame.read((owner, name))):
        return value
    return result(frame, word, (cls, name), frame.site(node))


def _of_unknown(frame: Frame, owner: Value, name: str, node: ast.AST, called: bool) -> Value:
    if type(owner) is Symbol:
        if stored := frame.read((owner, name)) or frame.unit.background.get((owner, name)):
            is_placeholder = name in frame.unit.catalog.attribute_stand_ins and following.is_dull(frame, stored)
            if owner.is_private or not is_placeholder:
                return stored
        elif name == TRAINING:
            return modes.training(frame, owner)
        elif value := _by_likely_class(frame, owner, name, node, called):
            return value
    if value := of_type(frame, "tensor", owner, name, node):
        return value
    if type(owner) is Local:
        return derived(frame, name, owner, batch=owner.batch, ragged=owner.ragged and called)
    return _unbound(frame, owner, name, node, called)


def _by_likely_class(frame: Frame, owner: Symbol, name: str, node: ast.AST, called: bool) -> Value | None:
    classes, spelled = frame.unit.classes, _spelling(node) or owner.name
    cls = classes.returned_by(owner.made_by) if owner.made_by else None
    if cls is None and spelled:
        cls = classes.namesake(spelled, name, frame.function.module.path, called)
    if cls is None and called and owner.kind is Kind.COMPUTED:
        cls = classes.delegate(frame.function, name)
    if isinstance(cls, Class):
        return _of_instance(frame, instance_of(frame, cls), name, node, called)
    stand_ins = frame.unit.catalog.type_stand_ins
    kind = cls or stand_ins.get(spelled) or stand_ins.get(owner.name)
    return of_type(frame, kind.name, instance_of(frame, kind), name, node) if kind else None


def _spelling(node: ast.AST) -> str:
    owner = getattr(node, "value", None)
    return getattr(owner, "id", "") or getattr(owner, "attr", "")


def _unbound(frame: Frame, owner: Value, name: str, node: ast.AST, called: bool) -> Value:
    catalog = frame.unit.catalog
    word = None if called else catalog.stand_in_of(_spelling(node), name)
    if type(owner) is Symbol and owner.kind is Kind.AGREED:
        return frame.unknowns.symbol((owner, name), Kind.AGREED, name)
    if word and type(owner) in (Symbol, Instance, Callee):
        return result(frame, word, (owner, name), frame.site(node))
    asked = frame.function.first_asks
    cached = asked and not called and (path := dotted(node)) in asked and path in frame.function.usage.stores
    return frame.unknowns.symbol((owner, name), Kind.LATCH if cached else Kind.SETTING, name)


def store(frame: Frame, target: ast.Attribute, value: Value) -> None:
    owner = expressions.evaluate(frame, target.value)
    owner = owner.inner if type(owner) is Model else owner
    _raise_flag(frame, owner, target, value)
    if isinstance(owner, Instance | Symbol | Module | Class):
        write(frame, (owner, target.attr), value, target)
        following.note_held(frame, owner, value)


def write(frame: Frame, slot: Slot, value: Value, node: ast.AST) -> None:
    if _changes_nothing(frame, slot, value):
        return
    if type(slot[0]) is Symbol:
        slot[0].stored_to = True
    by_guarded_call = type(node) is ast.Call and frame.active.varies
    if by_guarded_call and type(slot[0]) is Instance and _is_flag(value) and fields.is_latch(frame, slot[0], slot[1]):
        return  # as by `if not self.ready: set_up()`, which the other ranks have most likely been through
    if frame.active is not TRUE and (old := frame.read(slot) or _before_this_run(frame, slot)):
        if type(node) is ast.Call and slot[1] != MODE and varies(old) and varies(value):
            return  # the ranks differ already; more detail would only keep calls from sharing a summary
        value = overwrite(frame, frame.active, value, old)
        if slot[1] != MODE and _is_choice_of_settings(frame, value):
            value = frame.unknowns.symbol(slot, Kind.SETTING, slot[1])
    frame.writes[slot] = value


def _is_flag(value: Value) -> bool:
    return any(option == Const(True) and not where.varies for where, option in options(value))


def _is_choice_of_settings(frame: Frame, value: Value) -> bool:
    plain = type(value) is Choice and all(type(option) in (Const, Symbol) for _, option in value.options)
    return plain and not varies(value) and not is_agreed(narrow(frame, value))


def _changes_nothing(frame: Frame, slot: Slot, value: Value) -> bool:
    """One unknown in place of another. Leaving it out lets more calls share a summary."""
    if frame.function.name in CONSTRUCTORS or slot[1] == MODE or frame.active.varies:
        return False
    unknown = (type(value) is Symbol and not is_agreed(value)) or isinstance(value, Items | Table | Many)
    return unknown and following.is_dull(frame, value) and frame.read(slot) is None


def _before_this_run(frame: Frame, slot: Slot) -> Value | None:
    owner, name = slot
    if isinstance(owner, Module):
        return fields.initial(frame, owner, name) or frame.unknown(slot)
    if isinstance(owner, Instance) and isinstance(owner.cls, Class) and name.isidentifier():
        if frame.function.name not in CONSTRUCTORS:
            return frame.unit.background.get(slot) or fields.initial(frame, owner.cls, name) or frame.unknown(slot)
        alone = len(frame.unit.classes.writers(owner.cls, name)) == 1 and not frame.unit.classes.member(owner.cls, name)
        return (MISSING if alone else frame.unknown(slot)) if frame.active.splits_ranks else None
    if not frame.active.varies:
        return None
    return frame.unknowns.symbol(slot, Kind.SETTING, name)


def _raise_flag(frame: Frame, owner: Value, target: ast.Attribute, value: Value) -> None:
    """A control flag counts as an operation, since the framework answers it with collectives."""
    catalog, name = frame.unit.catalog, target.attr
    cls = owner.cls if type(owner) is Instance else catalog.type_stand_ins.get(_spelling(target))
    kinds = frame.unit.classes.types(cls) if isinstance(cls, Class) else [cls] if cls else []
    if not any((entry := catalog.attributes.get(kind.name, name)) and entry.control_flag for kind in kinds):
        return
    if type(value) is Local:
        value = replace(value, decides=True)
    if not frame.active.varies and type(value) is Symbol:
        frame.trace = [event for event in frame.trace if (event.act, event.operation) != (Act.FLAG, name)]
    raised = truth(frame, value) if varies(value) or type(value) in (Local, Truth) else TRUE
    with frame.under(raised, target):
        frame.emit(Act.FLAG, name, Link(frame.site(target), name))
