"""Finds the code that assigns or changes a field."""

from __future__ import annotations

from functools import cache

from ddplint.ir.nodes import FIELD, OWN, STORED, TOUCHED, Id
from ddplint.program.hierarchy import INIT, Hierarchy, is_generated
from ddplint.program.names import Names
from ddplint.program.places import Path, Write
from ddplint.program.scopes import Scope

CONSTRUCTORS = (INIT, "__post_init__")


class Fields:
    def __init__(self, names: Names, hierarchy: Hierarchy) -> None:
        self._names, self._hierarchy = names, hierarchy
        self.is_reassigned = cache(self._is_reassigned)
        self.writers = cache(self._writers)
        self.outside_stores = cache(self._outside_stores)

    def is_assigned(self, name: str) -> bool:
        return self._names.is_mentioned(OWN + STORED + name) or self._names.is_mentioned(STORED + name)

    def _is_reassigned(self, name: str) -> bool:
        """Whether anything but a constructor assigns an attribute of that name."""
        own = self._names.mentioning(OWN + STORED + name)
        return self._names.is_mentioned(STORED + name) or any(method.name not in CONSTRUCTORS for method in own)

    def may_exist(self, name: str) -> bool:
        """Whether any of the project's classes may have such a field."""
        return self.is_assigned(name) or self._names.is_mentioned(FIELD + name)

    def is_open(self, cls: Scope) -> bool:
        """Whether a class's methods may assign fields that they do not name."""
        classes = self._hierarchy.ancestors(cls)
        setters = (one for base in classes for one in base.module.mentioning("setattr") if one.owner is base)
        return any(setters) or bool(self._hierarchy.methods_mentioning(classes, TOUCHED + "__dict__"))

    def is_touched(self, name: str) -> bool:
        return self._names.is_mentioned(OWN + TOUCHED + name) or self._names.is_mentioned(TOUCHED + name)

    def _writers(self, cls: Scope, name: str, with_subclasses: bool, touching: bool) -> list[Scope]:
        """The methods that assign a field of their own object or, if `touching`, may change what it holds."""
        hierarchy = self._hierarchy
        classes = hierarchy.relatives(cls) if with_subclasses else hierarchy.ancestors(cls)
        found: list[Scope] = []
        for marked in (STORED + name, TOUCHED + name)[: 1 + touching]:
            if with_subclasses:
                found += hierarchy.relatives_mentioning(cls, marked)
            else:
                found += hierarchy.methods_mentioning(classes, marked)
        is_few = len(classes) <= len(self._names.modules_mentioning(FIELD + name))
        declaring = classes if is_few else (one for one in self._names.mentioning(FIELD + name) if one in classes)
        if any(field[0] == name for one in declaring for field in one.body.signature):
            made = map(hierarchy.constructor, (cls, *(hierarchy.subclasses(cls) if with_subclasses else ())))
            found += [one for one in made if one and is_generated(one) and ("parameter", name) in one.nodes]
        return list(dict.fromkeys(found))

    def _outside_stores(self, name: str) -> list[tuple[Scope, Id, Id]]:
        """Each store to an attribute of that name other than through `self`, with its object and its value."""
        return [
            (scope, node[1], node[3])
            for scope in self._names.mentioning(STORED + name)
            for node in scope.nodes
            if node[0] == "store" and node[2] == name and node[1] >= scope.has_receiver
        ]


def writes_below(scope: Scope, root: Id, prefix: Path) -> list[tuple[Write, Path]]:
    """The writes to a place or into it, each with the rest of its path."""
    size = len(prefix)
    return [(write, write.path[size:]) for write in scope.writes.get(root, ()) if write.path[:size] == prefix]
