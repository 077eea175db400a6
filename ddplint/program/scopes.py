"""Modules, and the functions and classes in them."""

from __future__ import annotations

import marshal
import os
from functools import cached_property
from typing import NamedTuple

from ddplint.ir.nodes import NOTHING, Body, Id, ModuleIR, Node, ScopeKind, operands
from ddplint.program.places import EACH, Key, Write, writes_by_root
from ddplint.source.text import Span


class Module:
    def __init__(self, path: str, name: str, ir: ModuleIR, root: str) -> None:
        self.path, self.name, self.ir = path, name, ir
        self._is_among_tests = f"{os.sep}tests{os.sep}" in path[len(root) :]
        self._scopes: dict[int, Scope] = {}

    def scope(self, number: int = 0) -> Scope:
        found = self._scopes.get(number)
        if found is None:
            kind, name, parent, definition, span, _ = self.ir.scopes[number]
            outer = None if parent == NOTHING else self.scope(parent)
            found = self._scopes.setdefault(number, Scope(self, number, kind, name, outer, definition, span))
        return found

    def mentioning(self, name: str) -> list[Scope]:
        return [self.scope(number) for number in self.ir.mentions.get(name, ())]

    @cached_property
    def is_test(self) -> bool:
        """Whether pytest would collect it, or it lies in a folder of tests."""
        name = os.path.basename(self.path)
        is_named_so = name.startswith("test_") or name.endswith("_test.py")
        return (
            self._is_among_tests
            or name == "conftest.py"
            or (is_named_so and any(scope[1].startswith("test_") for scope in self.ir.scopes))
        )


class Scope:
    """A function, a class's body or a module's body."""

    def __init__(
        self, module: Module, number: int, kind: ScopeKind, name: str, parent: Scope | None, definition: Id, span: Span
    ) -> None:
        self.module, self.number, self.kind, self.name = module, number, kind, name
        self.parent, self.definition, self.span = parent, definition, span
        self.owner = parent if parent and parent.kind == "class" and kind != "class" else None

    def __repr__(self) -> str:
        return f"{self.module.name}:{self.qualname}"

    def __lt__(self, other: Scope) -> bool:
        return self.number < other.number if self.module is other.module else self.module.path < other.module.path

    def order(self) -> tuple[str, int]:
        return self.module.path, self.number

    @cached_property
    def body(self) -> Body:
        return Body(*marshal.loads(self.module.ir.scopes[self.number][5]))

    @cached_property
    def nodes(self) -> list[Node]:
        return self.body.nodes

    @cached_property
    def qualname(self) -> str:
        return f"{self.parent.qualname}.{self.name}".lstrip(".") if self.parent else ""

    @cached_property
    def decorator_names(self) -> frozenset[str]:
        """The last name of each decorator. Only Python's own are told by it."""
        nodes = self.parent.nodes if self.parent else []
        return frozenset(last_name(nodes, call) for call in self.body.decorators)

    @cached_property
    def is_property(self) -> bool:
        return any(name.endswith("property") for name in self.decorator_names)

    @cached_property
    def has_receiver(self) -> bool:
        """Whether its first parameter is its object or its class."""
        signature = self.body.signature if self.owner else ()
        return bool(signature) and signature[0][1] == "positional" and "staticmethod" not in self.decorator_names

    @cached_property
    def assigns_outer(self) -> bool:
        return any(node[:2] == ("store", NOTHING) for node in self.nodes)

    @cached_property
    def users(self) -> dict[Id, list[Id]]:
        found: dict[Id, list[Id]] = {}
        for position, node in enumerate(self.nodes):
            for operand in operands(node):
                found.setdefault(operand, []).append(position)
        return found

    @cached_property
    def writes(self) -> dict[Id, list[Write]]:
        return writes_by_root(self.nodes)

    def writes_to(self, root: Id, first: Key = EACH) -> list[Write]:
        """Those that may bear on a path, given its first key."""
        found = self.writes.get(root, [])
        is_attribute = type(first) is str and first[0] != "<"
        return [one for one in found if not one.path or one.path[0] == first] if is_attribute else found

    @cached_property
    def results(self) -> list[tuple[Id, Id]]:
        """Each `return`, or each `yield` of a generator, with its value."""
        if self.kind == "generator":
            return [(position, node[1]) for position, node in enumerate(self.nodes) if node[0] == "yield"]
        return [(at, node[2]) for at, node in enumerate(self.nodes) if node[0] == "exit" and node[1] == "return"]

    def named(self, name: str) -> list[Id]:
        """The nodes that read a variable or an attribute of that name."""
        return self._by_name.get(name, [])

    @cached_property
    def _by_name(self) -> dict[str, list[Id]]:
        found: dict[str, list[Id]] = {}
        for position, node in enumerate(self.nodes):
            if node[0] == "attribute":
                found.setdefault(node[2], []).append(position)
            elif node[0] == "global":
                found.setdefault(node[1], []).append(position)
            elif node[0] == "import":
                found.setdefault(node[2].rpartition(".")[2], []).append(position)
        return found

    def calls_of(self, callee: Id) -> list[Id]:
        return self._calls.get(callee, [])

    @cached_property
    def _calls(self) -> dict[Id, list[Id]]:
        found: dict[Id, list[Id]] = {}
        for position, node in enumerate(self.nodes):
            if node[0] == "call":
                found.setdefault(node[1], []).append(position)
        return found


class Point(NamedTuple):
    """One node of one scope."""

    scope: Scope
    position: Id

    @property
    def node(self) -> Node:
        return self.scope.nodes[self.position]

    @property
    def span(self) -> Span:
        last = self.node[-1]
        return last if isinstance(last, tuple) else self.scope.span


def last_name(nodes: list[Node], position: Id) -> str:
    """The last name in an expression, such as `b` in `a.b(c)[0]`; empty if there is none."""
    node = nodes[position]
    while node[0] == "call" or node[0] == "item" or node[0] == "enter" or node[0] == "leave":
        node = nodes[node[1]]
    if node[0] == "attribute" or node[0] == "import":
        return node[2].rpartition(".")[2]
    return node[1] if node[0] == "global" or node[0] == "parameter" else ""
