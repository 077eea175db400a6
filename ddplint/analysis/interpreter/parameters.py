"""Binds arguments to parameters, with stand-ins for what is unknown."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from dataclasses import replace

from ddplint.analysis.interpreter import expressions, following
from ddplint.analysis.interpreter.choices import derived, is_agreed, local_part
from ddplint.analysis.interpreter.results import instance_of, result
from ddplint.analysis.interpreter.state import Frame
from ddplint.analysis.trace import Site
from ddplint.analysis.unknowns import Kind, Symbol
from ddplint.analysis.values import (
    NONE,
    Arguments,
    Callee,
    Choice,
    Const,
    Instance,
    Items,
    Local,
    Many,
    Table,
    Truth,
    Value,
)
from ddplint.catalog.entries import DATA_RESULTS, Hook
from ddplint.project import Class, Function
from ddplint.project.classes import annotation_names

_RANKS = ("rank", "local-rank")


def match(function: Function, arguments: Arguments) -> dict[str, Value]:
    """The parameters that the call gives a value."""
    if isinstance(function.node, ast.Module):
        return {}
    signature = function.node.args
    names = [parameter.arg for parameter in function.parameters]
    ordered = len(signature.posonlyargs) + len(signature.args)
    given = dict(zip(names[:ordered], arguments.positional, strict=False))
    given.update((name, value) for name, value in reversed(arguments.keywords) if name in names)
    if signature.vararg:
        given[signature.vararg.arg] = Items(arguments.positional[ordered:])
    if signature.kwarg:
        rest: list[tuple[Hashable, Value]] = [
            (k, v) for k, v in arguments.keywords if k not in names and k.isidentifier()
        ]
        given[signature.kwarg.arg] = Table(tuple(rest), arguments.open)
    elif signature.vararg and arguments.open:
        del given[signature.vararg.arg]
    return given


def lacks_some(function: Function, given: dict[str, Value], arguments: Arguments) -> bool:
    """Whether the call would raise, and so was written for another function of that name."""
    required = (parameter.arg for parameter in function.parameters if parameter.arg not in function.defaults)
    return not (arguments.open or function.decorators) and any(name not in given for name in required)


def bind(frame: Frame, callee: Callee, given: dict[str, Value], arguments: Arguments) -> dict[str, Value]:
    function = callee.function
    bound = dict(given)
    defaults = function.defaults
    hook = hook_for(frame, function, given.get(function.receiver or ""))
    for parameter in function.parameters:
        name = parameter.arg
        value = given.get(name)
        if value is None and name in defaults and not arguments.open:
            scope = Frame(frame.unit, frame.run, function.module.body)
            scope.closure = callee.closure
            value = expressions.evaluate(scope, defaults[name])
        elif value is None or type(value) is Symbol:
            value = _stand_in(frame, function, parameter, value, hook)
        elif type(value) is Local and not (value.decides or value.result or value.emptiness):
            value = _shared(frame, name, value)
        elif type(value) is Callee and not value.handed_over and (node := arguments.node_of(value)):
            value = replace(value, handed_over=frame.site(node))
        bound[name] = value or NONE
    return bound


def generalised(frame: Frame, function: Function, bound: dict[str, Value]) -> dict[str, Value]:
    """Forgets all that is the same on every rank, so that a long function's calls share one summary."""
    return {name: value if name == function.receiver else _general(frame, name, value) for name, value in bound.items()}


def _general(frame: Frame, name: str, value: Value) -> Value:
    if isinstance(value, Symbol | Const | Truth | Items | Table | Many | Choice | Local):
        if following.is_data(frame, value) and (data := local_part([value])):
            plain = value if type(value) is Local else Local(data.origin, graph=data.graph)
            return _shared(frame, name, plain)
        kept = (type(value) is Symbol and (value.stored_to or value.made_by)) or getattr(value, "sample", False)
        if not kept and following.is_dull(frame, value):
            return frame.unknowns.symbol(("parameter", name), Kind.AGREED if is_agreed(value) else Kind.SETTING, name)
    return value


def _shared(frame: Frame, name: str, data: Local) -> Local:
    """One object for all data of its sort, so that calls with other data share a summary."""
    flags = (name, data.origin, data.decides, data.mask, data.ragged, data.batch, data.whole, data.graph, data.result)
    known: Local = frame.unit.known.setdefault(flags, data)
    return known


def is_count(function: Function, name: str) -> bool:
    """As in `batch: int`."""
    return ("int",) in annotation_names(function.annotations.get(name))


def _is_declared_data(frame: Frame, parameter: ast.arg) -> bool:
    stand_ins = frame.unit.catalog.annotation_stand_ins
    return any(stand_ins.get(name[-1]) == "data" for name in annotation_names(parameter.annotation))


def shows_less(frame: Frame, function: Function, bound: dict[str, Value]) -> bool:
    """Whether the function's own run tells more: the call passes a fixed rank, or a tensor of unknown origin."""
    ranks = (
        bound[p.arg] for p in function.parameters[:2] if frame.unit.catalog.parameter_stand_ins.get(p.arg) in _RANKS
    )
    if not function.is_short and any(rank in (Const(0), Const(-1)) for rank in ranks):
        return True
    unknown = (p for p in function.parameters if type(bound[p.arg]) is Symbol and not is_agreed(bound[p.arg]))
    return any(_is_declared_data(frame, parameter) for parameter in unknown)


def hook_for(frame: Frame, function: Function, receiver: Value | None) -> Hook | None:
    cls = receiver.cls if type(receiver) is Instance else function.owner
    kinds = frame.unit.classes.types(cls) if isinstance(cls, Class) else ()
    return next((hook for kind in kinds if (hook := frame.unit.catalog.hooks.get(kind.name, function.name))), None)


def _stand_in(frame: Frame, function: Function, parameter: ast.arg, passed: Symbol | None, hook: Hook | None) -> Value:
    catalog, name, site = frame.unit.catalog, parameter.arg, Site(function, parameter)
    if passed and (passed.kind is Kind.AGREED or _is_declared_data(frame, parameter)):
        return passed
    word = hook.arguments.get(name) if hook and not passed else None
    is_guess = not word
    word = word or catalog.parameter_stand_ins.get(name)
    default = function.defaults.get(name)
    if name == "rank" and isinstance(default, ast.Constant) and default.value not in (None, -1, 0):
        word = None  # as in a low-rank adapter
    if word in DATA_RESULTS and is_count(function, name):
        word = None
    if word and (passed is None or word in DATA_RESULTS or name != "rank"):
        value = result(frame, word, ("parameter", name), site)
        # A helper that merely checks its `batch` for None says nothing about any loader.
        return derived(frame, name, value, batch=True) if is_guess and type(value) is Local and value.whole else value
    for annotation in annotation_names(parameter.annotation):
        if word := catalog.annotation_stand_ins.get(annotation[-1]):
            return result(frame, word, ("parameter", name), site)
    declared = frame.unit.classes.annotated(function, parameter.annotation)
    if isinstance(declared, Class):
        return instance_of(frame, declared)
    if declared and (declared.forward or not declared.module):
        return result(frame, declared.name, name, site)
    if passed:
        return passed
    optional = isinstance(default, ast.Constant) and default.value is None and "group" in name
    symbol = frame.unknowns.symbol(
        ("parameter", name, "optional") if optional else ("parameter", name), Kind.SETTING, name
    )
    symbol.optional = optional
    return symbol
