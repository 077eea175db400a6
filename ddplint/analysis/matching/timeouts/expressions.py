"""Nodes as the timeout questions see them, and what a call passes for a parameter."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeVar

from ddplint.analysis.interpret.frames import Frame
from ddplint.analysis.models.context import NO_ENTRY
from ddplint.catalog import entries
from ddplint.ir.nodes import NOTHING, Id, Node
from ddplint.program import library
from ddplint.program.hierarchy import INIT, is_generated
from ddplint.program.places import EACH
from ddplint.program.scopes import Scope, last_name

T = TypeVar("T")
Absent = Literal["unknown", "forwarded", "missing"]  # it cannot be told; the function's own `**` may hold it; it is not


class Expr(NamedTuple):
    """A node of a function's own frame. Variables and constants have no place but the one in their `user`."""

    frame: Frame
    position: Id
    user: Id = NOTHING

    @property
    def scope(self) -> Scope:
        return self.frame.scope

    @property
    def node(self) -> Node:
        return self.frame.nodes[self.position]

    @property
    def name(self) -> str:
        callee = self.frame.nodes[self.node[1]] if self.node[0] == "call" else self.node
        own = self.scope.module.scope(callee[1]).name if callee[0] == "define" else ""
        return own or last_name(self.frame.nodes, self.position)

    @property
    def label(self) -> str:
        return self.scope.body.labels.get(self.position, "")

    @property
    def text(self) -> str:
        return node[1] if (node := self.node)[0] == "const" and isinstance(node[1], str) else ""

    @property
    def callee(self) -> Expr:
        return self.operand(node[1]) if (node := self.node)[0] == "call" else self

    @property
    def arguments(self) -> list[Expr]:
        return [self.operand(one) for one in node[2]] if (node := self.node)[0] == "call" else []

    @property
    def elements(self) -> list[Expr]:
        return [self.operand(one) for one in node[2]] if (node := self.node)[0] == "sequence" else []

    @property
    def items(self) -> list[tuple[str, Expr]]:
        """The keywords of a call, or what a node puts under keys. The key of a `**` is empty."""
        node = self.node
        if node[0] == "call" and self.name in ("setdefault", "putenv") and len(node[2]) == 2:
            return [(self.arguments[0].text or EACH, self.arguments[1])]
        if node[0] == "call":
            return [(key, self.operand(value)) for key, value in zip(node[3], node[4], strict=True)]
        pairs = (
            zip(node[1], node[2], strict=True) if node[0] == "dict" else [node[2:4]] if node[0] == "set item" else ()
        )
        return [("" if key == NOTHING else self.operand(key).text or EACH, self.operand(value)) for key, value in pairs]

    def operand(self, position: Id) -> Expr:
        return Expr(self.frame, position, self.position)

    def slice(self) -> list[Expr]:
        return [Expr(self.frame, one) for one in self.frame.summary.slice(self.position)]

    def choices(self) -> list[Expr]:
        """The values that meet here, but for None."""
        found = [self]
        for one in found:
            arms = node[2:] if (node := one.node)[0] == "phi" else ()
            found += [arm for arm in (self._replace(position=at) for at in arms) if arm not in found]
        return [one for one in found if one.node[0] not in ("phi", "unbound") and one.node != ("const", None)]

    def precedes(self, later: Expr) -> bool:
        is_before = self.frame is later.frame and self.position < later.position
        return is_before and self.frame.summary.flows(self.position, later.position)


def once(placeholder: T) -> Callable[[Callable[[Frame], T]], Callable[[Frame], T]]:
    """Keeps a function's answer for each frame. A question that leads to itself gets the placeholder."""

    def ask(question: Callable[[Frame], T], frame: Frame) -> T:
        if question not in frame.memo:
            frame.memo[question] = placeholder
            frame.memo[question] = question(frame)
        return frame.remembered(question, lambda: placeholder)

    return lambda question: lambda frame: ask(question, frame)


def nodes_of(frame: Frame, *kinds: str) -> list[Expr]:
    return [Expr(frame, at) for at, node in enumerate(frame.nodes) if node[0] in kinds]


def once_a_project(question: Callable[[Frame], T]) -> Callable[[Frame], T]:
    def ask(frame: Frame) -> T:
        first = frame.interpreter.root(next(iter(frame.program.names.modules.values())).scope())
        return first.remembered(question, lambda: question(first))

    return ask


def frames_spelling(frame: Frame, text: str) -> Iterator[Frame]:
    return map(frame.interpreter.root, frame.program.spelling(text))


def callers(frame: Frame) -> list[Expr]:
    """A function that the catalog lists is called as its entry, also where the project defines it."""
    program, scope = frame.program, frame.scope
    listed = scope.parent and not scope.owner and program.catalog.functions.get(program.names.dotted(scope))
    points = program.effects.calls(lambda entry: entry is listed) if listed else program.flows.callers(scope)
    return [
        Expr(frame.interpreter.root(one), at) for one, at in points if scope.module.is_test or not one.module.is_test
    ]


def base_entry(frame: Frame, cls: Scope) -> entries.Call:
    bases = (base for base in frame.program.hierarchy.order(cls) if isinstance(base, str))
    return next(filter(None, map(frame.program.catalog.functions.get, bases)), NO_ENTRY)


def entry_of(call: Expr) -> entries.Call:
    program, scope, node = call.frame.program, call.scope, call.node
    if node[0] != "call":
        return NO_ENTRY
    if call.name == INIT and scope.owner and not any(one.scope for one in program.graph.callees(scope, call.position)):
        return base_entry(call.frame, scope.owner)
    static = [one for one in program.names.static(scope, node[1]) if one.kind != "variable"]
    is_selected = call.position in program.creating.get(scope, ())
    for one in static or (program.graph.callees(scope, call.position) if is_selected else ()):
        if one.kind == "class" and one.scope:
            own = program.hierarchy.constructor(one.scope)
            return NO_ENTRY if own and not is_generated(own) else base_entry(call.frame, one.scope)
        if entry := library.entry_of(program.catalog, one):
            return entry
    return NO_ENTRY


def activity_of(call: Expr) -> str:
    program, callee = call.frame.program, call.callee
    static = program.names.static(call.scope, callee.position) if callee != call else ()
    if external := [one.name for one in static if one.kind == "external"]:
        return program.catalog.activities.get(external[0]) or ""
    listed = program.catalog.method_activities.get(call.name, "") if callee.node[0] == "attribute" else ""
    return listed if listed and callee != call and not helpers(call) else ""


def helpers(call: Expr) -> list[tuple[Frame, list[str]]]:
    """The project's functions that a call runs, each with the parameters that its positional arguments fill."""
    graph = call.frame.program.graph
    callees = (one for one in graph.callees(call.scope, call.position) if one.kind != "partial")
    found = [(one, callee) for callee in callees for one in graph.functions(callee)]
    return [
        (call.frame.interpreter.root(one), positional_of(one)[callee.kind != "function" :]) for one, callee in found
    ]


def positional_of(function: Scope) -> list[str]:
    return [name for name, kind, *_ in function.body.signature if kind == "positional"]


def rest_of(frame: Frame) -> Expr | None:
    return next((Expr(frame, at) for at, one in enumerate(frame.scope.body.signature) if one[1] == "**"), None)


def passed(call: Expr, name: str, positional: Sequence[str] = ()) -> Expr | Absent:
    """What a call or a tuple of arguments gives for a parameter, or what a node puts under a key."""
    listed = call.arguments or call.elements
    if any(one.node[0] == "star" for one in listed[: positional.index(name) + 1 if name in positional else 0]):
        return "unknown"
    given = dict([*zip(positional, listed, strict=False), *call.items])
    inside = [_item(value, name) if not key else "unknown" for key, value in call.items if key in ("", EACH)]
    return _surest([given.get(name, "missing"), *inside]) if name else "missing"


def _item(mapping: Expr, key: str) -> Expr | Absent:
    node, found = mapping.node, list[Expr | Absent]()
    for write in reversed(mapping.scope.writes.get(mapping.position, ())):
        writer = Expr(mapping.frame, write.position)
        if write.kind == "star" or not writer.precedes(Expr(mapping.frame, mapping.user)):
            continue
        is_popped = writer.name == "pop" and [one.text for one in writer.arguments[:1]] == [key]
        if is_popped and not mapping.frame.summary.relative(write.position, mapping.user):
            return _surest(found)
        if write.kind == "store" or writer.name in ("update", "setdefault"):
            found += [passed(writer, key), *(_item(one, key) for one in writer.arguments if writer.name == "update")]
        elif not write.path and writer.name not in ("get", "pop", "items", "keys", "print"):
            found.append("unknown")
    if node[0] == "phi":
        return _surest([*found, *(_item(one, key) for one in mapping.choices())])
    if node[0] == "dict" or (node[0] == "call" and mapping.name == "dict" and not node[2]):
        return _surest([*found, passed(mapping, key)])
    is_own = rest_of(mapping.frame) == Expr(mapping.frame, mapping.position)
    is_taken = ("parameter", key) in mapping.frame.nodes[: mapping.position] if is_own else False
    return _surest([*found, "missing" if is_taken else "forwarded" if is_own else "unknown"])


def _surest(found: list[Expr | Absent]) -> Expr | Absent:
    absent: Absent = "unknown" if "unknown" in found else "forwarded" if "forwarded" in found else "missing"
    return next((one for one in found if isinstance(one, Expr)), absent)
