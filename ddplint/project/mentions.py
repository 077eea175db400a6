"""What one dotted name in a function leads to: catalog entries, and other parts of the project."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from ddplint.catalog.entries import Call, Type, Value
from ddplint.project.classes import Classes
from ddplint.project.definitions import Class, External, Function, Global
from ddplint.project.project import Project
from ddplint.project.syntax import Dotted

SPEAKER = "an object whose methods communicate"


class Field(NamedTuple):
    """An attribute of `self`, as one method assigns it."""

    writer: Function
    name: str


Target = Function | Global | Field | Call | Value | Type | Class | str | None
"""A string is the result word of a stand-in."""


def targets(project: Project, classes: Classes, scope: Function, name: Dotted, called: bool) -> Iterator[Target]:
    catalog = project.catalog
    head, rest = project.resolve_prefix(scope, name)
    if isinstance(head, External):
        entry = catalog.functions.get(head.name) or catalog.constants.get(head.name)
        yield entry or (catalog.function_stand_ins if called else catalog.attribute_stand_ins).get(name[-1])
        yield catalog.classes.get(head.name)
        return
    if called and name == (scope.receiver,) and "classmethod" in scope.decorator_names:
        head, rest = scope.owner, ()
    elif scope.owner and name[0] == scope.receiver and name[1:2] and name[1] in scope.owner.inner:
        head, rest = scope.owner.inner[name[1]], name[2:]
    if isinstance(head, Class):
        members = rest[:1] or (("__init__", "__post_init__", "__enter__", "__exit__") if called else ())
        yield from (classes.member(head, member) for member in members)
        yield SPEAKER if (called or not scope.qualname) and not rest and classes.speaks(head) else None
        return
    if isinstance(head, Global) and len(head.values) == 1 and isinstance(text := head.values[0], ast.Constant):
        variable = catalog.variables.get(str(text.value))  # the name of an environment variable
        yield variable.returns if variable else None
    if isinstance(head, Function | Global):
        yield head
        if isinstance(head, Function) and not rest:
            return
    if len(name) == 1:
        if called and isinstance(held := classes.of_variable(scope, name[0]), Class):
            yield classes.member(held, "__call__") or classes.member(held, "forward")
        yield catalog.parameter_stand_ins.get(name[0]) if any(p.arg == name[0] for p in scope.parameters) else None
        return
    if scope.owner and name[0] in (scope.receiver, "super"):
        member = classes.member(scope.owner, name[1], scope.owner if name[0] == "super" else None)
        yield member
        if len(name) == 2 and member and not isinstance(member, Class):
            return
        yield from (Field(writer, name[1]) for writer in classes.writers(scope.owner, name[1]))
    yield from _of_attribute(project, classes, scope, name, called, head)


def _of_attribute(
    project: Project, classes: Classes, scope: Function, name: Dotted, called: bool, head: object
) -> Iterator[Target]:
    catalog, (owner, last) = project.catalog, name[-2:]
    yield (catalog.function_stand_ins if called else catalog.attribute_stand_ins).get(last)
    holder: Class | Type | None = None
    if len(name) == 3 and scope.owner and name[0] == scope.receiver:
        holder = classes.of_attribute(scope.owner, owner)
    elif isinstance(head, Global) and head.name == owner and head.values and head.values[-1]:
        holder = classes.constructed(head.module.body, head.values[-1])
    elif len(name) == 2 and owner:
        holder = classes.of_variable(scope, owner)
    elif len(name) == 2 and name in scope.usage.roots:
        holder = classes.constructed(scope, scope.usage.roots[name])
    elif len(name) == 3 and isinstance(outer := classes.of_variable(scope, name[0]), Class):
        holder = classes.of_attribute(outer, owner)
    if len(name) == 2 and called and scope.owner and owner == scope.receiver:
        held = classes.of_attribute(scope.owner, last)
        if isinstance(held, Class):
            yield classes.member(held, "__call__") or classes.member(held, "forward")
    if holder is None and owner:
        holder = classes.namesake(owner, last, scope.module.path, called)
    if holder is None and called and name[0] not in (scope.receiver, "super"):
        holder = classes.delegate(scope, last)
    if isinstance(holder, Class):
        yield classes.member(holder, last)
        yield from (Field(writer, last) for writer in classes.writers(holder, last))
    if not catalog.may_be_member(last):
        return
    kind = holder if isinstance(holder, Type) else catalog.type_stand_ins.get(owner)
    for on in (kind.name if kind else "", "tensor"):
        yield catalog.methods.get(on, last) or catalog.attributes.get(on, last)
