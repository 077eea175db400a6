"""What each call reaches."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from ddplint.catalog import entries
from ddplint.catalog.entries import Value
from ddplint.ir.nodes import NOTHING, Id
from ddplint.program import library
from ddplint.program.objects import INSTANCES, Object, resolved
from ddplint.program.pointsto import PointsTo
from ddplint.program.scopes import Scope

FORWARD = "forward"
CALLED = ("__call__", FORWARD)
_PROTOCOLS = {
    "enter": ("__enter__",),
    "leave": ("__exit__",),
    "more": ("__next__", "__iter__"),
    "item": ("__getitem__",),
    "operation": ("__format__", "__str__", "__repr__"),
}
IMPLICIT = {*CALLED, *(name for names in _PROTOCOLS.values() for name in names)}


class CallGraph:
    def __init__(self, points_to: PointsTo) -> None:
        self._points_to, self._catalog = points_to, points_to.catalog
        self.callees = cache(self._callees)

    def _callees(self, scope: Scope, position: Id) -> list[Object]:
        """What a node may run. Besides calls, that covers properties and the methods behind Python's syntax."""
        node, points_to = scope.nodes[position], self._points_to
        if node[0] == "call":
            found = resolved(points_to.of(scope, node[1]))
            written = scope.nodes[node[1]]
            if written[0] == "attribute" and all(one.kind == "foreign" for one in found):
                is_listed = self._catalog.methods.get(library.ANY_VALUE, written[2])
                return [Object("member", name=f"{library.ANY_VALUE} {written[2]}")] if is_listed else found
            return [one for one in found if one.kind != "foreign"] or found
        if node[0] == "attribute":
            members = [one for of in resolved(points_to.of(scope, node[1])) for one in points_to.member(of, node[2])]
            return resolved(frozenset(one for one in members if one.kind == "property" or self.value_of(one)))
        subjects: Iterable[Id] = ()
        if node[0] == "enter" or node[0] == "item" or (node[0] == "more" and not node[2]):
            subjects = (node[1],)
        elif node[0] == "leave":
            entered = scope.nodes[node[1]]
            subjects = (entered[1],) if entered[0] == "enter" else ()
        elif node[0] == "operation" and node[1] == "format":
            subjects = node[2]
        objects = (one for subject in subjects for one in resolved(points_to.of(scope, subject)))
        return [method for one in objects for method in self.operator(one, _PROTOCOLS[node[0]])]

    def operator(self, of: Object, names: tuple[str, ...] = CALLED) -> list[Object]:
        """The first of these methods that an instance has."""
        for name in names if of.kind in (*INSTANCES, "typed") else ():
            if found := [one for one in resolved(self._points_to.member(of, name)) if one.kind in ("method", "member")]:
                return found
        return []

    def functions(self, callee: Object) -> list[Scope]:
        """The project's functions that run when an object is called."""
        if callee.kind in INSTANCES:
            return [one.scope for one in self.operator(callee) if one.scope]
        found = callee.scope if callee.kind in ("property", "partial") else self._points_to.function_of(callee)
        return [found] if found else []

    def reached(self, scope: Scope, position: Id) -> list[Scope]:
        found = [function for callee in self.callees(scope, position) for function in self.functions(callee)]
        node = scope.nodes[position]
        for entry in self.entries(scope, position) if node[0] == "call" else ():
            for callee in self._points_to.of(scope, self.callback(scope, position, entry)):
                targets = self._points_to.member(callee, entry.runs) if entry.runs else (callee,)
                found += sorted(function for target in targets for function in self.functions(target))
        return found

    def callback(self, scope: Scope, position: Id, entry: entries.Call) -> Id:
        """The argument that a framework's call runs, or the class whose method it runs."""
        node = scope.nodes[position]
        if node[0] != "call":
            return NOTHING
        written = scope.nodes[node[1]]
        if entry.runs and written[0] == "attribute":
            return written[1]
        return library.argument(node, entry, entry.calls or entry.spawns) if entry.calls or entry.spawns else NOTHING

    def entries(self, scope: Scope, position: Id) -> list[entries.Call]:
        callees = self.callees(scope, position)
        return [entry for callee in callees if (entry := library.entry_of(self._catalog, callee))]

    def value_of(self, member: Object) -> Value | None:
        return self._catalog.attributes.get(*member.name.split()) if member.kind == "member" else None
