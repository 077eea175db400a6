"""Evaluates a call: works out its arguments and what is being called."""

from __future__ import annotations

import ast
import re

from ddplint.analysis.interpreter import (
    attributes,
    builtins,
    containers,
    contexts,
    decorators,
    expressions,
    frameworks,
    functions,
    misuse,
    models,
    modes,
    variables,
)
from ddplint.analysis.interpreter.choices import choose, derived, is_agreed, local_part, narrow, varies
from ddplint.analysis.interpreter.results import result
from ddplint.analysis.interpreter.state import Frame
from ddplint.analysis.trace import Act, Event, Group, Link, Site
from ddplint.analysis.unknowns import Kind, Symbol
from ddplint.analysis.values import (
    Arguments,
    Callee,
    Choice,
    Const,
    Decorated,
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
from ddplint.project import Class, External, Function
from ddplint.project.relevance import COMMUNICATES

# Only ever a reason to stay silent: what an unknown function of such a name touches is taken as agreed.
_MAY_AGREE = re.compile(r"broadcast|bcast|reduce|gather|sync", re.IGNORECASE)
_CONTAINERS = (Items, Table, Many)
_MAY_WRITE = re.compile(r"download|save|write|dump|export|extract|^to_(csv|json|parquet)")


def call(frame: Frame, node: ast.Call) -> Value:
    site = Site(frame.function, node)
    if type(node.func) is not ast.Attribute:
        callee = expressions.evaluate(frame, node.func)
        arguments = _arguments(frame, node)
    else:
        owner = attributes.owner_of(frame, node.func)
        arguments = _arguments(frame, node)
        if isinstance(owner, _CONTAINERS) and (value := containers.method(frame, owner, node.func, arguments)):
            return value
        if node.func.attr in ("fill_", "add_", "copy_") and isinstance(owner, Symbol | Const) and arguments.positional:
            variables.update(frame, node.func.value, arguments.positional[0])
            return owner
        if node.func.attr == "enter_context" and arguments.positional:
            contexts.enter_on_stack(frame, arguments.positional[0])
        callee = attributes.get(frame, owner, node.func.attr, node.func, called=True)
    sent = len(frame.trace)
    value = apply(frame, misuse.used(frame, callee, node.func, "pass"), arguments, site)
    if frame.handlers and frame.touched_data is None and _may_fail_alone(frame, callee, arguments, frame.trace[sent:]):
        frame.touched_data = sent
    return narrow(frame, value)


def _may_fail_alone(frame: Frame, callee: Value, arguments: Arguments, events: list[Event]) -> bool:
    """A call that communicates is not blamed for its own failure, unless it is a model at work."""
    if type(callee) is Model:
        return True
    writes_alone = any(event.act is Act.WRITE and event.condition.splits_ranks for event in events)
    is_routine = not frame.current_pass and _is_of_a_framework(frame, callee)  # as in packing tensors for a gather
    at_risk = writes_alone or (local_part(arguments.values) is not None and not is_routine)
    return at_risk and all(event.act is not Act.COLLECTIVE for event in events)


def _is_of_a_framework(frame: Frame, callee: Value) -> bool:
    return type(callee) is External and callee.name.partition(".")[0] in frame.unit.catalog.packages


def _arguments(frame: Frame, node: ast.Call) -> Arguments:
    positional: list[Value] = []
    keywords: list[tuple[str, Value]] = []
    nodes: list[tuple[Value, ast.expr]] = []
    is_open = lost_position = False
    for argument in node.args:
        starred = type(argument) is ast.Starred
        value = expressions.evaluate(frame, argument.value if type(argument) is ast.Starred else argument)
        if starred and type(value) is Items and not lost_position:
            positional += value.items
        elif starred or lost_position:
            is_open = lost_position = True
            keywords.append(("*", value))
        else:
            positional.append(value)
            nodes.append((value, argument))
    for keyword in node.keywords:
        value = expressions.evaluate(frame, keyword.value)
        if keyword.arg:
            keywords.append((keyword.arg, value))
            nodes.append((value, keyword.value))
        elif type(value) is Table:
            keywords += [(key, item) for key, item in value.items if isinstance(key, str)]
            is_open |= value.open
        else:
            is_open = True
            keywords.append(("**", value))
    return Arguments(tuple(positional), tuple(keywords), is_open, tuple(nodes))


def apply(frame: Frame, callee: Value, arguments: Arguments, site: Site) -> Value:
    if type(callee) is External:
        return _external(frame, callee, arguments, site)
    if type(callee) is Symbol or type(callee) is Local:
        return _unknown(frame, callee, arguments, site)
    match callee:
        case Method():
            return frameworks.call(frame, callee, arguments, site)
        case Callee():
            return decorators.call(frame, callee, arguments, site)
        case Class():
            return functions.construct(frame, callee, arguments, site)
        case Model() | Instance():
            return models.call(frame, callee, arguments, site)
        case Decorated():
            return decorators.call_decorated(frame, callee, arguments, site)
        case Partial():
            given = callee.arguments
            joined = (given.positional + arguments.positional, arguments.keywords + given.keywords)
            return apply(frame, callee.callee, Arguments(*joined, given.open or arguments.open, arguments.nodes), site)
        case Choice():
            parts = []
            for condition, option in callee.options:
                with frame.under(condition, getattr(site.node, "func", site.node)):
                    parts.append((condition, apply(frame, option, arguments, site)))
            return choose(frame, parts)
    return _unknown(frame, callee, arguments, site)


def _external(frame: Frame, callee: External, arguments: Arguments, site: Site) -> Value:
    catalog = frame.unit.catalog
    if (handler := builtins.HANDLERS.get(callee.name)) and (value := handler(frame, arguments, site)):
        return value
    kind = catalog.classes.get(callee.name)
    if entry := catalog.functions.get(callee.name):
        value = frameworks.call(frame, Method(entry, callee.name.rpartition(".")[2], None), arguments, site)
        if not kind or type(value) is not Symbol:
            return value
    if kind:
        return frameworks.construct(frame, kind, arguments, site)
    return _unknown(frame, callee, arguments, site)


def _unknown(frame: Frame, callee: Value, arguments: Arguments, site: Site) -> Value:
    """An unresolved callee does not communicate."""
    name = spelled(site)
    word = frame.unit.catalog.function_stand_ins.get(name)
    if word and type(callee) is not Local and not any(type(value) is Const for value in arguments.positional):
        # With an argument it may be asking about one group.
        return result(frame, "axis-rank" if word == "rank" and arguments.values else word, callee, site)
    if _MAY_AGREE.search(name) and name != "synchronize" and (type(callee) is not Local or name != "gather"):
        agreed = frame.unknown(site.node, Kind.AGREED)
        for value, node in arguments.nodes:
            if isinstance(value, Local | Items) or varies(value):
                variables.update(frame, node, agreed)
        return agreed
    if frame.active.splits_ranks and _MAY_WRITE.search(name):
        frame.emit(Act.WRITE, name, Link(site, name), detail=arguments.values)
    kinds = set(map(type, arguments.values))
    if Callee in kinds and any(
        type(value) is Callee and frame.unit.relevance.of(value.function) & COMMUNICATES for value in arguments.values
    ):
        # It may call back any number of times. With no members, this is only ever an answer to another rank's events.
        frame.emit(Act.COLLECTIVE, "callback", Link(site, name), group=Group(site.node, ()), loops=1)
    has_modes = Model in kinds or Instance in kinds
    if has_modes and not _is_of_a_framework(frame, callee):
        modes.forget_modes(frame, arguments)
    return opaque(frame, callee, arguments, name)


def opaque(frame: Frame, callee: Value, arguments: Arguments, name: str, made_by: Function | None = None) -> Value:
    """The result of a call that is not followed. Equal calls give the same unknown, so that their tests agree."""
    key = (callee, arguments.positional, arguments.keywords)
    operands = (callee, *arguments.values)
    if data := local_part(operands):
        return derived(frame, key, data, ragged=type(callee) is Local and callee.ragged)
    if any(map(is_agreed, operands)):
        return frame.unknown(key, Kind.AGREED)
    return frame.unknown(key) if arguments.values else frame.unknowns.symbol(key, Kind.SETTING, name, made_by)


def spelled(site: Site) -> str:
    callee = site.node.func if type(site.node) is ast.Call else site.node
    return callee.attr if type(callee) is ast.Attribute else callee.id if type(callee) is ast.Name else "the call"
