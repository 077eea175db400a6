"""The state of one scope while it is lowered."""

from __future__ import annotations

import ast
import marshal
from collections.abc import Callable

from ddplint.ir.nodes import (
    NOTHING,
    OWN,
    TEXT,
    TOUCHED,
    Body,
    Constant,
    Id,
    Ids,
    ModuleIR,
    Node,
    Region,
    RegionKind,
    ScopeKind,
    Signature,
)
from ddplint.source.text import Span

Variables = dict[str, Id]
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_LONGEST_TEXT = 200


def span(node: ast.expr | ast.stmt | ast.ExceptHandler | ast.pattern) -> Span:
    return node.lineno, node.col_offset, node.end_lineno, node.end_col_offset  # type: ignore[return-value]


class Builder:
    def __init__(
        self, module: ModuleIR, kind: ScopeKind, name: str, define: Callable[[Builder, Definition], Id]
    ) -> None:
        self.module, self.kind, self.name = module, kind, name
        self.define = define
        self.number = len(module.scopes)
        module.scopes.append((kind, name, NOTHING, NOTHING, (1, 0, 1, 0), b""))
        self.nodes: list[Node] = []
        self.regions: list[Region] = []
        self.variables: Variables = {}
        self.labels: dict[Id, str] = {}
        self.statements: list[Id] = []
        self.fields: list[tuple[str, tuple[str, ...]]] = []
        self.mentions: set[str] = set()
        self.outer_names: set[str] = set()  # declared `global` or `nonlocal`
        self.maybe_unbound: set[Id] = set()
        self.loops: list[tuple[Id, list[tuple[Id, Variables]]]] = []  # each `more`, with the state at each jump
        self.receiver = NOTHING
        self.is_live = True  # control can get here
        self._shared: dict[object, Id] = {}

    def add(self, node: Node) -> Id:
        nodes = self.nodes
        nodes.append(node)
        return len(nodes) - 1

    def constant(self, value: Constant) -> Id:
        key = (type(value), value)
        found = self._shared.get(key)
        if found is None:
            if type(value) is str:
                if value.isupper() and value.isidentifier():
                    self.mentions.add(TEXT + value)
                value = value[:_LONGEST_TEXT]
            found = self._shared[key] = self.add(("const", value))
        return found

    def outer(self, name: str) -> Id:
        found = self._shared.get(name)
        if found is None:
            self.mentions.add(name)
            found = self._shared[name] = self.add(("global", name))
        return found

    def unbound(self) -> Id:
        if None not in self._shared:
            self._shared[None] = self.add(("unbound",))
            self.maybe_unbound.add(self._shared[None])
        return self._shared[None]

    def region(self, kind: RegionKind, start: Id, test: Id, outcome: bool, place: Span) -> None:
        if start < len(self.nodes):
            self.regions.append((kind, start, len(self.nodes), test, outcome, place))

    def merge(self, test: Id, chosen: Variables, other: Variables) -> Variables:
        """The variables where two paths meet, the first of which is taken if the test holds."""
        if chosen != other:
            for name in sorted({name for name, _ in chosen.items() ^ other.items()}):
                arms = [arm[name] if name in arm else self.unbound() for arm in (chosen, other)]
                other[name] = self.add(("phi", test, arms[0], arms[1]))
                if not self.maybe_unbound.isdisjoint(arms):
                    self.maybe_unbound.add(other[name])
        return other

    def touch(self, place: Id) -> None:
        """Notes the name under which an object that may be changed in place is held."""
        node = self.nodes[place]
        while node[0] == "item" or node[0] == "each" or node[0] == "unpack":
            node = self.nodes[node[1]]
        if node[0] == "call" and (method := self.nodes[node[1]])[0] == "attribute" and method[2] == "setdefault":
            self.touch(method[1])
        elif node[0] == "attribute":
            self.mentions.add(OWN * (node[1] == self.receiver) + TOUCHED + node[2])
        elif node[0] == "global":
            self.mentions.add(TOUCHED + node[1])

    def finish(
        self,
        parent: int,
        definition: Id,
        place: Span,
        signature: Signature = (),
        returns: tuple[str, ...] = (),
        decorators: Ids = (),
        bases: Ids = (),
    ) -> None:
        is_seen = self.kind in ("module", "class") or len(self.module.scopes) > self.number + 1
        bindings = self.variables if is_seen else {}
        body = Body(
            self.nodes, self.regions, signature, bindings, self.labels, self.statements, returns, decorators, bases
        )
        self.module.scopes[self.number] = (self.kind, self.name, parent, definition, place, marshal.dumps(tuple(body)))
        index, number = self.module.mentions, self.number
        for name in self.mentions:
            if name in index:
                index[name].append(number)
            else:
                index[name] = [number]
