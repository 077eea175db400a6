"""Cheap, generous answers that save evaluating most nodes: may one be None or unbound, and may it test a rank?"""

from __future__ import annotations

from collections.abc import Callable

from ddplint.catalog import Catalog, entries
from ddplint.ir.nodes import NOTHING, OWN, TEXT, Id, operands
from ddplint.program.callgraph import CallGraph
from ddplint.program.fields import Fields
from ddplint.program.names import Names
from ddplint.program.pointsto import PointsTo, argument_for
from ddplint.program.scopes import Point, Scope


class Absence:
    def __init__(self, names: Names, graph: CallGraph, fields: Fields, points_to: PointsTo) -> None:
        self._names, self._graph, self._fields = names, graph, fields
        self._points_to = points_to
        self._rank_names = _rank_names(names.catalog)
        self._known: dict[tuple[object, Scope, Id], bool] = {}

    def _once(self, question: Callable[[Scope, Id], bool], scope: Scope, position: Id) -> bool:
        key = (question.__name__, scope, position)
        if key not in self._known:
            self._known[key] = False
            self._known[key] = question(scope, position)
        return self._known[key]

    def may_be_absent(self, scope: Scope, position: Id) -> bool:
        """Whether some branch may leave a node None or unbound."""
        return scope.nodes[position][0] in ("phi", "call", "attribute", "unpack") and self._once(
            self._absent, scope, position
        )

    def _absent(self, scope: Scope, position: Id) -> bool:
        node = scope.nodes[position]
        if node[0] == "phi":
            is_empty = any(scope.nodes[arm] in (("const", None), ("unbound",)) for arm in node[2:])
            return (
                (is_empty and self.may_test_rank(scope, node[1]))
                or self.may_be_absent(scope, node[2])
                or self.may_be_absent(scope, node[3])
            )
        if node[0] == "attribute":
            owner = scope.owner if node[1] == 0 and scope.has_receiver else None
            writers = self._fields.writers(owner, node[2], False, False) if owner else ()
            return any(self._stores_on_some(method, node[2]) for method in writers if method.name == "__init__")
        if node[0] == "unpack":
            return False
        return any(self._returns_nothing(function) for function in self._graph.reached(scope, position))

    def _stores_on_some(self, method: Scope, name: str) -> bool:
        for position, node in enumerate(method.nodes):
            if node[0] == "store" and node[2] == name:
                around = (one[3] for one in method.body.regions if one[0] == "if" and one[1] <= position < one[2])
                if any(self.may_test_rank(method, test) for test in around) or self.may_be_absent(method, node[3]):
                    return True
        return False

    def _returns_nothing(self, function: Scope) -> bool:
        values = [function.nodes[value] for _, value in function.results]
        tests = (one[3] for one in function.body.regions if one[0] == "if")
        is_mixed = ("const", None) in values and any(self.may_test_rank(function, test) for test in tests)
        return (
            is_mixed
            or bool(function.body.decorators)
            or any(self.may_be_absent(function, v) for _, v in function.results)
        )

    def rank_tests(self) -> list[Point]:
        """The tests in functions that name a rank."""
        names = (prefix + str(name) for name in self._rank_names for prefix in ("", OWN, TEXT))
        scopes = {scope for name in names for scope in self._names.mentioning(name)}
        tests = {
            (scope, one[5][:2]): Point(scope, one[3])
            for scope in scopes
            for one in scope.body.regions
            if one[0] == "if"
        }
        return [one for one in tests.values() if self.may_test_rank(*one)]

    def may_test_rank(self, scope: Scope, position: Id) -> bool:
        return self._once(self._ranked, scope, position)

    def _ranked(self, scope: Scope, position: Id) -> bool:
        node = scope.nodes[position]
        name = node[2] if node[0] == "attribute" else node[1] if node[0] in ("global", "parameter", "const") else ""
        if name in self._rank_names:
            return True
        if node[0] == "call" or node[0] == "attribute":
            getters = self._graph.reached(scope, position)
            if any(self.may_test_rank(one, value) for one in getters for _, value in one.results):
                return True
        if node[0] == "attribute" and node[1] == 0 and scope.owner:
            for method in self._fields.writers(scope.owner, node[2], False, False):
                stored = (one[3] for one in method.nodes if one[0] == "store" and one[2] == node[2])
                if any(self.may_test_rank(method, value) for value in stored):
                    return True
        if node[0] == "parameter" and not (position == 0 and scope.has_receiver):
            calls = ((one.scope, one.node, callee) for one, callee in self._points_to.named_callers(scope))
            given = (
                (caller, argument_for(scope, position, call, callee))
                for caller, call, callee in calls
                if call[0] == "call"
            )
            return any(at != NOTHING and self.may_test_rank(caller, at) for caller, at in given)
        for one in self._names.static(scope, position):
            if one.kind == "variable" and one.scope and one.name in one.scope.body.bindings:
                return self.may_test_rank(one.scope, one.scope.body.bindings[one.name])
        parts = (
            operands(node)
            if node[0] in ("operation", "phi", "item")
            else node[1:2] + node[2][:1]
            if node[0] == "call"
            else ()
        )
        return any(self.may_test_rank(scope, part) for part in parts)


def _rank_names(catalog: Catalog) -> set[object]:
    listed: list[entries.Call | entries.Value | entries.Variable] = [
        *catalog.all(entries.Call),
        *catalog.all(entries.Value),
        *catalog.all(entries.Variable),
    ]
    names = {name.rpartition(".")[2] for one in listed if one.returns in entries.RANK_RESULTS for name in one.names}
    tables = (catalog.parameter_stand_ins, catalog.attribute_stand_ins, catalog.function_stand_ins)
    return {*names, *(name for table in tables for name, result in table.items() if result in entries.RANK_RESULTS)}
