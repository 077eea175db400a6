"""What a model is made of, read from its constructors."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ddplint.analysis.unknowns import Symbol
from ddplint.analysis.values import Instance, Items, Many, Model, Value
from ddplint.catalog.entries import Type
from ddplint.project import Class, External, Function, Project
from ddplint.project.classes import Classes

_FACTORY = re.compile(r"\.(build\w*|create\w*|from_pretrained|from_config|(hub|jit)\.load)$")


def parts(project: Project, classes: Classes, model: Value) -> Iterator[Type | None]:
    """The catalog types of a model's layers and buffers, with None for each part that cannot be seen."""
    if type(model) is Model:
        yield from parts(project, classes, model.inner)
    elif type(model) is Many:
        yield from parts(project, classes, model.element)
    elif type(model) is Items:
        for item in model.items:
            yield from parts(project, classes, item)
    elif type(model) is Symbol and model.made_by and _builds_own_classes(project, model.made_by):
        yield from _of_function(project, classes, model.made_by, set())
    elif type(model) is not Instance:
        yield None
        if type(model) is Symbol and model.made_by:  # what else the factory builds may be only one of its choices
            built = _of_function(project, classes, model.made_by, set()) if model.made_by.is_short else ()
            yield from (part for part in built if part and not part.sync_in_training)
    elif isinstance(model.cls, Class):
        yield from _of_class(project, classes, model.cls, set())
    elif model.cls.has_parameters or model.cls.has_buffers or not model.cls.holds_layers:
        yield model.cls if model.arguments else None
    elif model.arguments is None:
        yield None
    else:
        for argument in model.arguments.values:
            yield from parts(project, classes, argument)


def _builds_own_classes(project: Project, factory: Function) -> bool:
    """Whether all that a factory returns is a call of one of the project's classes."""
    made = [project.resolve(factory, getattr(value, "func", ())) for value in factory.usage.returns]
    return bool(made) and all(isinstance(cls, Class) for cls in made)


def _of_class(project: Project, classes: Classes, cls: Class, seen: set[object]) -> Iterator[Type | None]:
    for base in classes.ancestry(cls):
        if isinstance(base, External):
            kind = project.catalog.classes.get(base.name)
            yield kind if kind and not kind.inherits else None
        elif base not in seen:
            seen.add(base)
            called = {call[1] for method in base.methods.values() for call in method.usage.calls if len(call) == 2}
            if constructor := base.methods.get("__init__"):
                yield from _of_function(project, classes, constructor, seen)
                for name, values in constructor.usage.assigned.items():
                    if name and name[-1] in called and not isinstance(values[0], ast.Call):
                        yield None  # a layer that was handed in


def _of_function(project: Project, classes: Classes, function: Function, seen: set[object]) -> Iterator[Type | None]:
    catalog, usage = project.catalog, function.usage
    for name in sorted(usage.references):
        callee: object = project.resolve(function, name)
        if function.owner and len(name) == 2 and name[0] == function.receiver:
            callee = classes.member(function.owner, name[1])
        if isinstance(callee, Class) and len(name) == 1:  # also when it is chosen first, and called by another name
            yield from _of_class(project, classes, callee, seen)
        elif isinstance(callee, External) and (kind := catalog.classes.get(callee.name)):
            yield kind
        elif name not in usage.calls:
            continue
        elif isinstance(callee, External):
            yield from () if _makes_no_layer(project, callee) else (None,)
        elif isinstance(callee, Class):
            yield from _of_class(project, classes, callee, seen)
        elif isinstance(callee, Function) and callee not in seen:
            seen.add(callee)
            yield from _of_function(project, classes, callee, seen)
        elif kind := catalog.types.get(getattr(callee, "returns", "")):
            yield kind
        elif callee is None and len(name) == 1 and name != ("super",) and not _is_chosen_here(function, name):
            yield None


def _makes_no_layer(project: Project, callee: External) -> bool:
    """A framework's plain functions do not, its factories aside, and nor does one that works in place."""
    package, last = callee.name.partition(".")[0], callee.name.rpartition(".")[2]
    is_plain = not last[0].isupper() and not _FACTORY.search(callee.name)
    return last.endswith("_") or (package in project.catalog.packages and is_plain)


def _is_chosen_here(function: Function, name: tuple[str, ...]) -> bool:
    """Whether a variable is assigned in the function, and not from a parameter or a call."""
    given = any(parameter.arg == name[0] for parameter in function.parameters)
    return name in function.usage.stores and not given and name not in function.usage.assigned
