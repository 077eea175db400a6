"""Reads and assigns variables."""

from __future__ import annotations

import ast

from ddplint.analysis.conditions import TRUE
from ddplint.analysis.interpreter import attributes, containers, expressions, fields, misuse, parameters
from ddplint.analysis.interpreter.choices import is_agreed, narrow, overwrite
from ddplint.analysis.interpreter.results import result
from ddplint.analysis.interpreter.state import Frame
from ddplint.analysis.unknowns import Kind, Symbol
from ddplint.analysis.values import MISSING, NONE, Callee, Choice, Const, Value
from ddplint.catalog.entries import DATA_RESULTS
from ddplint.project import Definition, External, Function, Global
from ddplint.project.syntax import dotted


def load(frame: Frame, node: ast.Name) -> Value:
    value = frame.variables.get(node.id)
    if value is None or type(value) is Const:
        value = lookup(frame, node.id, node)
        if type(value) is Const and frame.closure and _keeps_count(frame.function, node.id):
            return frame.unknown((frame.function, node.id))
    return misuse.used(frame, narrow(frame, value), node, "read") if type(value) is Choice else value


def _keeps_count(closure: Function, name: str) -> bool:
    """Whether it counts in a `nonlocal` variable, which earlier calls will have advanced."""
    return name in closure.usage.declared and (name,) in closure.usage.counters and name not in closure.module.names


def lookup(frame: Frame, name: str, node: ast.AST) -> Value:
    scope: Frame | None = frame
    while scope:
        value = scope.variables.get(name)
        if name in scope.function.imports and scope.function.qualname and value in (None, NONE):
            return defined(frame, frame.unit.project.resolve(scope.function, (name,)), name, node)
        if value is not None:
            return value
        if name in scope.function.locals:
            return frame.unknowns.symbol(("parameter", name), Kind.SETTING, name)
        scope = scope.closure
    module = frame.function.module
    if name == "__name__":
        return Const("__main__" if module is frame.unit.module and not frame.unit.stores_of else module.name)
    if known := frame.unit.fixed_names.get((module, name)):
        return known
    definition = frame.unit.project.resolve(module.body, (name,))
    stored = frame.read((module, name)) if definition is None else None
    value = stored or defined(frame, definition, name, node)
    if type(definition) is Function or (value is definition and not _is_constant(frame, definition)):
        frame.unit.fixed_names[module, name] = value
    return value


def _is_constant(frame: Frame, definition: Definition | None) -> bool:
    return type(definition) is External and frame.unit.catalog.constants.get(definition.name) is not None


def defined(frame: Frame, definition: Definition | None, name: str, node: ast.AST) -> Value:
    match definition:
        case External():
            catalog = frame.unit.catalog
            entry = catalog.constants.get(definition.name)
            if not entry or (catalog.functions.get(definition.name) and dotted(node) in frame.function.usage.calls):
                return definition
            return result(frame, entry.returns, entry, frame.site(node), name)
        case Function():
            return Callee(definition)
        case Global():
            return fields.of_module(frame, definition)
        case None:
            return frame.unknowns.symbol(("parameter", name), Kind.SETTING, name)
    return definition


def assign(frame: Frame, target: ast.expr, value: Value) -> None:
    match target:
        case ast.Name():
            word = frame.unit.catalog.parameter_stand_ins.get(target.id)
            if word in DATA_RESULTS and type(value) is Symbol and value.kind is not Kind.AGREED:
                is_count = parameters.is_count(frame.function, target.id)
                value = value if is_count else result(frame, word, target, frame.site(target))
            frame.updated.pop(target.id, None)
            store(frame, target.id, value)
        case ast.Attribute():
            attributes.store(frame, target, value)
        case ast.Subscript():
            containers.store(frame, target, value)
        case ast.Tuple() | ast.List():
            for element, part in zip(target.elts, containers.unpack(frame, target, value), strict=True):
                assign(frame, element.value if isinstance(element, ast.Starred) else element, part)


def store(frame: Frame, name: str, value: Value) -> None:
    function, scope = frame.function, frame
    if not function.qualname or name in function.usage.declared:
        while scope.closure and name not in scope.function.locals and name not in scope.variables:
            scope = scope.closure
        if name not in scope.function.locals and name not in scope.variables:
            _store_global(frame, name, value)
            return
    old = scope.variables.get(name)
    if frame.active.splits_ranks:
        value = overwrite(frame, frame.active, value, old or MISSING)
    elif old is not None and frame.active is not TRUE:
        value = overwrite(frame, frame.active | frame.gone, value, old)
    scope.variables[name] = value


def _store_global(frame: Frame, name: str, value: Value) -> None:
    module = frame.function.module
    old = frame.read((module, name))
    if old is None and frame.function.qualname:
        old = fields.initial(frame, module, name)
    if old is not None or frame.active.splits_ranks:
        value = overwrite(frame, frame.active, value, old or MISSING)
    frame.writes[module, name] = value


def update(frame: Frame, node: ast.expr | None, value: Value) -> None:
    """Changes in place the object that `node` names, and notes that for the caller if it is a parameter."""
    match node:
        case ast.Name():
            if _is_variable(frame, node.id):
                store(frame, node.id, value)
            else:
                _update_outer(frame, node, value)
            frame.updated[node.id] = value
        case ast.Attribute() if node.attr not in ("data", "grad"):
            attributes.store(frame, node, value)
        case ast.Tuple() | ast.List() if is_agreed(value):
            for element in node.elts:
                update(frame, element, value)
        case ast.Attribute() | ast.Subscript() | ast.Starred():
            update(frame, node.value, value)
        case ast.Call(func=ast.Attribute() as method) if method.attr not in ("clone", "copy"):
            update(frame, method.value, value)
        case ast.Call(args=[first, *_]) if type(node.func) is ast.Name:
            update(frame, first, value)


def _is_variable(frame: Frame, name: str) -> bool:
    return name in frame.variables or name in frame.function.locals or not frame.function.qualname


def _update_outer(frame: Frame, node: ast.Name, value: Value) -> None:
    scope = frame.closure
    while scope and node.id not in scope.variables:
        scope = scope.closure
    if scope:
        scope.variables[node.id] = overwrite(frame, frame.active, value, scope.variables[node.id])
    elif isinstance(frame.function.module.names.get(node.id), Global):
        frame.writes[frame.function.module, node.id] = overwrite(
            frame, frame.active, value, expressions.evaluate(frame, node)
        )
