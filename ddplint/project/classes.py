"""Inheritance, and the class of a thing whose construction is out of sight."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator
from functools import cached_property

from ddplint.catalog.entries import Call, Type, Value
from ddplint.project.definitions import Class, External, Function, Module
from ddplint.project.project import Project
from ddplint.project.reads import tracked
from ddplint.project.syntax import dotted

Member = Function | Call | Value | Class
"""A method, a catalog entry, or the class in whose body the name is assigned."""

CONSTRUCTORS = ("__init__", "__post_init__")
_WRAPPER_LINES = 10
_SMALL_CLASS = 8  # methods


class Classes:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._catalog = project.catalog
        self.reads = project.reads
        self.memo = project.memo

    @cached_property
    def _operations(self) -> re.Pattern[str]:
        """Matches the names of collectives that are unlikely to mean anything else."""
        names: set[str] = set()
        for call in self._catalog.all(Call):
            if call.collective and (call.agrees or "barrier" in call.names[0] + call.collective):
                bare = (name.rpartition(".")[2] for name in call.names)
                names.update(name for name in bare if "_" in name or call.collective == "*")
        return re.compile("|".join(sorted(names)) or "$^")

    @tracked(())
    def ancestry(self, cls: Class) -> tuple[Class | External, ...]:
        """The class and its bases, in the order that members are looked up."""
        order: list[Class | External] = [cls]
        if self._catalog.classes.get(name := f"{cls.module.name}.{cls.name}"):
            order.insert(0, External(name))
        for node in cls.node.bases:
            base = self._project.resolve(cls.scope, node.value if isinstance(node, ast.Subscript) else node)
            if isinstance(base, External):
                order.append(base)
            elif isinstance(base, Class) and base is not cls:
                order += self.ancestry(base)
        return tuple(reversed(dict.fromkeys(reversed(order))))

    @tracked(())
    def types(self, cls: Class) -> tuple[Type, ...]:
        """The catalog types that the class derives from."""
        bases = (self._catalog.classes.get(base.name) for base in self.ancestry(cls) if isinstance(base, External))
        return tuple(kind for kind in bases if kind)

    @tracked()
    def member(self, cls: Class, name: str, after: Class | None = None, /) -> Member | None:
        ancestry = self.ancestry(cls)
        for base in ancestry[ancestry.index(after) + 1 :] if after in ancestry else ancestry:
            if isinstance(base, Class):
                if name in base.methods or name in base.fields:
                    return (None if after else self._around_override(base, name)) or base.methods.get(name, base)
            elif name in CONSTRUCTORS:
                if constructor := self._catalog.functions.get(base.name):
                    return constructor
            elif (kind := self._catalog.classes.get(base.name)) and (
                entry := self._catalog.methods.get(kind.name, name) or self._catalog.attributes.get(kind.name, name)
            ):
                return self.member(cls, entry.runs) if isinstance(entry, Call) and entry.runs else entry
        return None

    def _around_override(self, cls: Class, name: str) -> Call | None:
        entries = (self._catalog.methods.get(kind.name, name) for kind in self.types(cls))
        entry = next((entry for entry in entries if entry and entry.around_overrides), None)
        return entry if entry and not any(option in cls.module.source.text for option in entry.unless) else None

    @tracked(())
    def writers(self, cls: Class, attribute: str) -> tuple[Function, ...]:
        bases = [base for base in reversed(self.ancestry(cls)) if isinstance(base, Class)]
        return tuple(writer for base in bases for writer in base.writers.get(attribute, ()))

    @tracked()
    def enough_for(self, cls: Class, method: Function) -> Class:
        """The plainest of the class and its bases in which the method finds all the same members of `self`."""
        needed, waiting, seen = set[object]([method.owner]), [method], set[str]()
        visited = {method}
        while waiting:
            user = waiting.pop()
            inherited = [other for other in self._overridden_by(user) if other not in visited]
            visited.update(inherited)
            waiting += inherited
            for name in {
                name[1] for name in user.usage.references if len(name) > 1 and name[0] == user.receiver
            } - seen:
                seen.add(name)
                member = self.member(cls, name)
                waiting += [member] if isinstance(member, Function) else []
                givers = [member, *(writer for writer in self.writers(cls, name) if writer.name in CONSTRUCTORS)]
                needed.update(giver.owner if isinstance(giver, Function) else giver for giver in givers)
        own = {base for base in needed if isinstance(base, Class)}
        bases = (base for base in reversed(self.ancestry(cls)) if isinstance(base, Class))
        return next((b for b in bases if own.issubset(self.ancestry(b)) and self.types(b) == self.types(cls)), cls)

    def _overridden_by(self, method: Function) -> Iterator[Function]:
        """What it may reach through `super()` or a base's name."""
        names = {name[1] for name in method.usage.calls if len(name) == 2 and name[0] == "super"} | {method.name}
        bases = [base for base in self.ancestry(method.owner) if isinstance(base, Class)] if method.owner else []
        return (base.methods[name] for base in bases[1:] for name in sorted(names & base.methods.keys()))

    @tracked(False)
    def speaks(self, cls: Class) -> bool:
        """A quick guess at whether a method communicates, from the names that its code and its short helpers call."""
        return any(self._calls_operation(base) for base in self.ancestry(cls) if isinstance(base, Class))

    @tracked()
    def _calls_operation(self, cls: Class) -> bool:
        calls = {name for method in cls.methods.values() for name in method.usage.calls if name}
        helpers = sorted(calls) if len(cls.methods) <= _SMALL_CLASS else []  # each may take a module to be parsed
        callees = (self._project.resolve(cls.scope, name) for name in helpers if name[0] in cls.module.names)
        wrappers = (callee for callee in callees if isinstance(callee, Function) and callee.length <= _WRAPPER_LINES)
        called = {name[-1] for name in calls.union(*(wrapper.usage.calls for wrapper in wrappers)) if name}
        return bool(self._operations.search(" ".join(called)))

    def annotated(self, scope: Function, annotation: ast.expr | None) -> Class | Type | None:
        for name in annotation_names(annotation):
            found = self._project.resolve(scope.module.body, name)
            if isinstance(found, External) and (kind := self._catalog.classes.get(found.name)):
                return kind
            if isinstance(found, Class):
                return found
        return None

    @tracked()
    def returned_by(self, function: Function) -> Class | Type | None:
        """The one class that a function is declared or plainly seen to return; of several, the one that speaks."""
        if declared := self.annotated(function, getattr(function.node, "returns", None)):
            return declared
        arms = (
            arm for v in function.usage.returns for arm in ((v.body, v.orelse) if isinstance(v, ast.IfExp) else (v,))
        )
        made = {self.constructed(function, value) for value in arms} - {None}
        made = {cls for cls in made if isinstance(cls, Class) and self.speaks(cls)} if len(made) > 1 else made
        return made.pop() if len(made) == 1 else None

    def constructed(self, scope: Function, value: ast.expr) -> Class | Type | None:
        """The class of an expression that is a call, or a variable or parameter that plainly holds one."""
        if isinstance(value, ast.Name):
            return self.of_variable(scope, value.id)
        if not isinstance(value, ast.Call):
            kept = scope.usage.assigned.get(dotted(value), [None])[-1] if type(value) is ast.Attribute else None
            return self.constructed(scope, kept) if type(kept) is ast.Call else None
        if dotted(value.func) == (scope.receiver,) and "classmethod" in scope.decorator_names:
            return scope.owner
        callee, rest = self._project.resolve_prefix(scope, dotted(value.func))
        if len(rest) == 2 and rest[0] == scope.receiver:
            callee, rest = scope.owner, rest[1:]
        if rest:
            factory = self.member(callee, rest[0]) if isinstance(callee, Class) and len(rest) == 1 else None
            made = self.returned_by(factory) if isinstance(factory, Function) else None
            return callee if isinstance(callee, Class) and made in self.ancestry(callee) else made
        if isinstance(callee, External):
            return self._catalog.classes.get(callee.name)
        return self.returned_by(callee) if isinstance(callee, Function) else callee if type(callee) is Class else None

    def of_variable(self, scope: Function, name: str) -> Class | Type | None:
        assigned = scope.usage.assigned.get((name,), [None])[-1]
        made = self.constructed(scope, assigned) if type(assigned) is ast.Call else None
        if made is None and assigned is None and name not in scope.locals:
            made = self._of_global(scope.module, name)
        return made or (self.annotated(scope, scope.annotations[name]) if name in scope.annotations else None)

    @tracked()
    def _of_global(self, module: Module, name: str) -> Class | Type | None:
        makers = (maker for maker in (*module.writers.get(name, ()), module.body) if (name,) in maker.usage.assigned)
        return next(filter(None, (self.of_variable(maker, name) for maker in makers)), None)

    @tracked()
    def of_attribute(self, cls: Class, attribute: str) -> Class | Type | None:
        for writer in self.writers(cls, attribute):
            for value in writer.usage.assigned.get((writer.receiver or "", attribute), ()):
                if made := self.constructed(writer, value):
                    return made
        holder = self.member(cls, attribute)
        field = holder.fields[attribute] if isinstance(holder, Class) else None
        if isinstance(holder, Class) and isinstance(field, ast.AnnAssign):
            return self.annotated(holder.module.body, field.annotation)
        return None

    def namesake(self, variable: str, method: str, near: str, called: bool) -> Class | None:
        """The project's class that `variable` spells in snake case, if it has the member and no rival is as near."""
        found = self._project.classes_named(variable.title().replace("_", ""))
        cls = self._nearest_with(found, method, near) if found else None
        return cls if cls and (called or getattr(self.member(cls, method), "is_property", False)) else None

    def delegate(self, scope: Function, method: str) -> Class | None:
        """Where a method calls its namesake on something, the one class that its constructor names and that has it."""
        return self._delegate(scope.owner, method) if scope.owner and method == scope.name else None

    @tracked()
    def _delegate(self, cls: Class, method: str) -> Class | None:
        constructor = cls.methods.get("__init__")
        names = (name[0] for name in constructor.usage.references if len(name) == 1) if constructor else ()
        own = {held for name in names if isinstance(held := cls.module.names.get(name), Class)}
        found = [held for held in own if method in held.methods and held not in self.ancestry(cls)]
        return found[0] if len(found) == 1 and not self.types(found[0]) else None

    @tracked()
    def _nearest_with(self, classes: tuple[Class, ...], method: str, near: str) -> Class | None:
        ranked = sorted(classes, key=lambda cls: _shared_depth(cls, near), reverse=True)
        if len(ranked) > 1 and _shared_depth(ranked[0], near) == _shared_depth(ranked[1], near):
            return None
        usual = (self._catalog.methods.get(kind.name, method) for kind in self.types(ranked[0]) if kind.module)
        if any(entry and entry.sets_mode for entry in usual):
            return None  # any `model` has `train`, whatever a class called `Model` makes of it
        member = self.member(ranked[0], method)
        return ranked[0] if member and not (isinstance(member, Function) and member.is_abstract) else None


def annotation_names(node: ast.expr | None) -> Iterator[tuple[str, ...]]:
    """The classes that an annotation allows, without looking into containers."""
    match node:
        case ast.Constant(value=str(text)) if text.replace(".", "_").isidentifier():
            yield tuple(text.split("."))
        case ast.BinOp():
            yield from annotation_names(node.left)
            yield from annotation_names(node.right)
        case ast.Subscript() if dotted(node.value)[-1:] in (("Optional",), ("Union",)):
            for option in node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]:
                yield from annotation_names(option)
        case ast.Name() | ast.Attribute():
            yield dotted(node)


def _shared_depth(cls: Class, path: str) -> int:
    return len(os.path.commonpath([cls.module.path, path]))
