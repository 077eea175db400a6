"""Classes: their method order, their subclasses, and what the catalog knows of their bases."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from ddplint.catalog.entries import Type
from ddplint.ir.nodes import BASE, NOTHING, OWN, Body, Node
from ddplint.program.names import Names
from ddplint.program.objects import Object
from ddplint.program.scopes import Scope

Base = Scope | str  # or a library's dotted name
INIT = "__init__"
_RECORD_BASES = ("NamedTuple", "BaseModel")


class Hierarchy:
    def __init__(self, names: Names) -> None:
        self._names, self._catalog = names, names.catalog
        self._orders: dict[Scope, tuple[Base, ...]] = {}
        self.subclasses = cache(self._subclasses)
        self.types = cache(self._types)
        self.member = cache(self._member)
        self.constructor = cache(self._constructor)

    def bases(self, cls: Scope) -> list[Base]:
        found = (self._names.static(cls.parent, base)[:1] for base in cls.body.bases if cls.parent)
        return [one.scope or one.name for each in found for one in each if one.kind in ("class", "external")]

    def order(self, cls: Scope) -> tuple[Base, ...]:
        """The method resolution order, by C3."""
        if cls not in self._orders:
            self._orders[cls] = (cls,)  # a class may seem to inherit from itself
            bases = [base for base in self.bases(cls) if base not in (cls, "builtins.object")]
            lines: list[list[Base]] = [[base] if isinstance(base, str) else list(self.order(base)) for base in bases]
            self._orders[cls] = tuple(dict.fromkeys((cls, *_merged([*lines, bases]))))
        return self._orders[cls]

    def ancestors(self, cls: Scope) -> list[Scope]:
        return [base for base in self.order(cls) if isinstance(base, Scope)]

    def _subclasses(self, cls: Scope) -> tuple[Scope, ...]:
        """At any depth."""
        found, pending = {cls: None}, [cls]
        while pending:
            base = pending.pop()
            direct = [one for one in self._names.mentioning(BASE + base.name) if base in self.bases(one)]
            pending += [one for one in direct if one not in found]
            found.update(dict.fromkeys(direct))
        return tuple(sorted(found.keys() - {cls}))

    def relatives(self, cls: Scope) -> list[Scope]:
        """The classes whose methods may run on the same object as this one's."""
        return list(dict.fromkeys(base for one in (cls, *self.subclasses(cls)) for base in self.ancestors(one)))

    def is_used(self, cls: Scope) -> bool:
        """Whether anything may build it: it is decorated, or named other than as a base."""
        if cls.body.decorators:
            return True
        if cls.parent and any(cls.parent.nodes[user][0] != "read" for user in cls.parent.users.get(cls.definition, ())):
            return True
        return any(
            position in scope.users for scope in self._names.mentioning(cls.name) for position in scope.named(cls.name)
        )

    def methods_mentioning(self, classes: list[Scope], name: str) -> list[Scope]:
        """The methods of these classes that use an attribute of their own object."""
        modules = dict.fromkeys(cls.module for cls in classes)
        wanted = set(classes)
        return [scope for module in modules for scope in module.mentioning(OWN + name) if scope.owner in wanted]

    def type_of(self, base: Base) -> Type | None:
        return self._catalog.classes.get(base if isinstance(base, str) else self._names.dotted(base))

    def _types(self, cls: Scope) -> tuple[Type, ...]:
        return tuple(dict.fromkeys(kind for base in self.order(cls) if (kind := self.type_of(base))))

    def _member(self, cls: Scope, name: str, after: Scope | None = None) -> Object | None:
        """A method or class attribute. `after` is the class that calls `super()`."""
        order = self.order(cls)
        for base in order[order.index(after) + 1 :] if after in order else order:
            if (kind := self.type_of(base)) and self._catalog.has_member(kind.name, name):
                return Object("member", name=f"{kind.name} {name}")
            if isinstance(base, Scope) and name in base.body.bindings:
                return self._names.bound(base, name)[0]
        return None

    def _constructor(self, cls: Scope) -> Scope | None:
        """Its `__init__`, which a dataclass gets written for it."""
        for base in self.ancestors(cls):
            if INIT in base.body.bindings:
                found = self._names.bound(base, INIT)[0]
                return found.scope if found.kind == "function" else None
            is_record = any(isinstance(one, str) and one.endswith(_RECORD_BASES) for one in self.order(base))
            if is_record or "dataclass" in base.decorator_names:
                return self._generated(cls) if base is cls else self.constructor(base)
        return None

    def _generated(self, cls: Scope) -> Scope:
        fields = {field[0]: field for base in reversed(self.ancestors(cls)) for field in base.body.signature}
        nodes: list[Node] = [("parameter", name) for name in ("self", *fields)]
        nodes += [("store", 0, name, position, cls.span) for position, name in enumerate(fields, 1)]
        nodes += [("attribute", 0, "__post_init__", cls.span), ("call", len(nodes), (), (), (), cls.span)]
        scope = Scope(cls.module, -cls.number, "function", INIT, cls, NOTHING, cls.span)
        signature = (("self", "positional", NOTHING, ()), *fields.values())
        scope.body = Body(nodes, [], signature, {}, {}, [len(nodes) - 1], (), (), ())
        return scope


def is_generated(function: Scope) -> bool:
    return function.number < 0


def _merged(lines: list[list[Base]]) -> Iterator[Base]:
    while lines := [line for line in lines if line]:
        heads = (line[0] for line in lines if not any(line[0] in other[1:] for other in lines))
        yield (head := next(heads, lines[0][0]))
        lines = [[base for base in line if base != head] for line in lines]
