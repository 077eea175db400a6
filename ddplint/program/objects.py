"""What an expression can point to."""

from __future__ import annotations

from typing import Literal, NamedTuple

from ddplint.program.scopes import Scope

Kind = Literal[
    "module",  # `name` is its file or folder
    "variable",  # `name` in `scope`, whose value is not plain to see
    "function",
    "method",  # a function that is bound to its object
    "property",
    "class",
    "instance",  # of the class `scope`
    "family",  # an instance of that class, or of a subclass that the project uses
    "super",
    "partial",  # of the function `scope`
    "external",  # `name` is dotted
    "typed",  # an object of the catalog's type `name`
    "member",  # `name` is such a type, a space, and the name of its method or attribute
    "foreign",  # whatever else a library hands back
    "many",  # too many to tell apart
]


class Object(NamedTuple):
    kind: Kind
    scope: Scope | None = None
    name: str = ""
    guess: str = ""  # the stand-in from which its type was guessed

    def order(self) -> tuple[str, str, int, str, str]:
        path, number = (self.scope.module.path, self.scope.number) if self.scope else ("", 0)
        return self.kind, path, number, self.name, self.guess


Objects = frozenset[Object]
EMPTY: Objects = frozenset()
FOREIGN: Objects = frozenset({Object("foreign")})
MANY: Objects = frozenset({Object("many")})
INSTANCES = ("instance", "family")


def resolved(objects: Objects) -> list[Object]:
    """In a fixed order. A guess counts only where nothing else is known."""
    if len(objects) < 2:
        return list(objects)
    known = [one for one in objects if not one.guess and one.kind != "foreign"]
    return sorted(known or [one for one in objects if one.guess] or objects, key=Object.order)
