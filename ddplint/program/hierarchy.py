"""Classes: their method order, their subclasses, and what the catalog knows of their bases."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ddplint.catalog.entries import Type
from ddplint.ir.nodes import BASE, NOTHING, OWN, Body, Node
from ddplint.limits import MOST_OBJECTS
from ddplint.program.names import Names
from ddplint.program.objects import Object
from ddplint.program.scopes import Module, Scope, last_name

Base = Scope | str  # or a library's dotted name
INIT = "__init__"
_RECORD_BASES = ("NamedTuple", "BaseModel")


class _Additions(NamedTuple):
    """The classes that a class's subclasses have in their method order, and it has not."""

    heirs: dict[Base, list[Scope]]
    binding: dict[str, list[Base]]  # by the names that they bind
    typed: dict[str, list[Base]]  # by the catalog's type


class Hierarchy:
    def __init__(self, names: Names) -> None:
        self._names, self._catalog = names, names.catalog
        self._orders: dict[Scope, tuple[Base, ...]] = {}
        self.bases, self.ancestors = cache(self._bases), cache(self._ancestors)
        self.subclasses, self.relatives = cache(self._subclasses), cache(self._relatives)
        self.relatives_mentioning = cache(self._relatives_mentioning)
        self.is_used, self.type_of = cache(self._is_used), cache(self._type_of)
        self._heirs, self._additions = cache(self._find_heirs), cache(self._find_additions)
        self.overrides = cache(self._overrides)
        self.types = cache(self._types)
        self.member = cache(self._member)
        self.constructor = cache(self._constructor)

    def _bases(self, cls: Scope) -> list[Base]:
        found = (self._names.static(cls.parent, base)[:1] for base in cls.body.bases if cls.parent)
        return [one.scope or one.name for each in found for one in each if one.kind in ("class", "external")]

    def order(self, cls: Scope) -> tuple[Base, ...]:
        """The method resolution order, by C3."""
        if cls not in self._orders:
            self._orders[cls] = (cls,)  # a class may seem to inherit from itself
            bases = [base for base in self.bases(cls) if base not in (cls, "builtins.object")]
            lines: list[list[Base]] = [[base] if isinstance(base, str) else list(self.order(base)) for base in bases]
            merged = lines[0] if len(lines) == 1 else _merged([*lines, bases])
            self._orders[cls] = tuple(dict.fromkeys((cls, *merged)))
        return self._orders[cls]

    def _ancestors(self, cls: Scope) -> Sequence[Scope]:
        return [base for base in self.order(cls) if isinstance(base, Scope)]

    def _subclasses(self, cls: Scope) -> tuple[Scope, ...]:
        """At any depth."""
        found, pending = {cls: None}, [cls]
        while pending:
            base = pending.pop()
            direct = self._heirs(base.name).get(base, [])
            pending += [one for one in direct if one not in found]
            found.update(dict.fromkeys(direct))
        return tuple(sorted(found.keys() - {cls}, key=Scope.order))

    def _find_heirs(self, name: str) -> dict[Base, list[Scope]]:
        """The direct subclasses of each class of that name."""
        found: dict[Base, list[Scope]] = {}
        modules = dict.fromkeys(one.module for one in self._names.mentioning(name) if not one.parent)
        bound = ((one.scope(), *binding) for one in modules for binding in one.scope().body.bindings.items())
        aliases = {
            alias for top, alias, at in bound if top.nodes[at][0] == "import" and last_name(top.nodes, at) == name
        }
        for heir in (one for written in sorted({name, *aliases}) for one in self._names.mentioning(BASE + written)):
            for base in self.bases(heir):
                found.setdefault(base, []).append(heir)
        return found

    def _relatives(self, cls: Scope) -> dict[Scope, int]:
        """The classes whose methods may run on the same object as this one's, each with its module's turn."""
        turns: dict[Module, int] = {}
        bases = (base for one in (cls, *self.subclasses(cls)) for base in self.ancestors(one))
        return {base: turns.setdefault(base.module, len(turns)) for base in bases}

    def _overrides(self, cls: Scope, name: str) -> set[Object | None]:
        """What the subclasses in use have in place of a member, unless they differ in too many ways."""
        heirs, binding, typed = self._additions(cls)
        listed = (base for kind, bases in typed.items() if self._catalog.has_member(kind, name) for base in bases)
        own, changed = (
            self.member(cls, name),
            {one for base in (*binding.get(name, ()), *listed) for one in heirs[base]},
        )
        found: set[Object | None] = set() if len(changed) == len(self.subclasses(cls)) else {own}
        for one in changed:
            found.add(self.member(one, name))
            if len(found) > MOST_OBJECTS:
                return set()
        return {other for one in changed if (other := self.member(one, name)) != own and self.is_used(one)}

    def _find_additions(self, cls: Scope) -> _Additions:
        found, own = _Additions({}, {}, {}), set(self.order(cls))
        for one in self.subclasses(cls):
            for base in (base for base in self.order(one) if base not in own):
                found.heirs.setdefault(base, []).append(one)
        for base in found.heirs:
            if kind := self.type_of(base):
                found.typed.setdefault(kind.name, []).append(base)
            for name in base.body.bindings if isinstance(base, Scope) else ():
                found.binding.setdefault(name, []).append(base)
        return found

    def _is_used(self, cls: Scope) -> bool:
        """Whether anything may build it: it is decorated, registered by a base, or named other than as a base."""
        if cls.body.decorators or any("__init_subclass__" in one.body.bindings for one in self.ancestors(cls)[1:]):
            return True
        if cls.parent and any(cls.parent.nodes[user][0] != "read" for user in cls.parent.users.get(cls.definition, ())):
            return True
        return any(
            position in scope.users for scope in self._names.mentioning(cls.name) for position in scope.named(cls.name)
        )

    def methods_mentioning(self, classes: Collection[Scope], name: str) -> list[Scope]:
        """The methods of these classes that use an attribute of their own object."""
        modules = dict.fromkeys(cls.module for cls in classes)
        wanted = set(classes)
        return [scope for module in modules for scope in module.mentioning(OWN + name) if scope.owner in wanted]

    def _relatives_mentioning(self, cls: Scope, name: str) -> Sequence[Scope]:
        """The same for a class's relatives, from the index if a base has more of those than the name has modules."""
        relatives = self.relatives(cls)
        if len(relatives) <= len(self._names.modules_mentioning(OWN + name)):
            return self.methods_mentioning(relatives, name)
        found = (method for method in self._names.mentioning(OWN + name) if method.owner in relatives)
        return sorted(found, key=lambda method: relatives[method.owner or cls])

    def _type_of(self, base: Base) -> Type | None:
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
