"""Follows values forwards, to find the calls that reach a function without naming it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache

from ddplint.ir.nodes import NOTHING, OWN, Call, Id
from ddplint.program import library
from ddplint.program.callgraph import FORWARD, IMPLICIT, CallGraph
from ddplint.program.hierarchy import INIT, Hierarchy
from ddplint.program.names import Names
from ddplint.program.objects import INSTANCES, Object
from ddplint.program.places import container_of
from ddplint.program.pointsto import PointsTo, argument_for
from ddplint.program.scopes import Point, Scope, last_name

_CARRIERS = ("phi", "carried", "sequence", "dict", "comprehension", "item", "each", "unpack", "slice", "star", "enter")
_HAND_ON = ("values", "items", "get", "pop", "copy", FORWARD)  # members that give an object or its container again


class Flows:
    def __init__(self, names: Names, hierarchy: Hierarchy, points_to: PointsTo, graph: CallGraph) -> None:
        self._names, self._hierarchy, self._points_to, self._graph = names, hierarchy, points_to, graph
        self._catalog = names.catalog
        self._followed: dict[bool, set[Point]] = {False: set(), True: set()}
        self._edges: dict[Scope, set[Point]] = {}
        self.callers = cache(self._callers)
        self._references = cache(self._find_references)
        self._readers, self._outside_reads = cache(self._find_readers), cache(self._find_outside_reads)

    def _callers(self, function: Scope) -> list[Point]:
        if function.is_property:
            return self._references(function)
        owner, hierarchy = function.owner, self._hierarchy
        if owner and function.name in (INIT, *IMPLICIT):
            classes = [owner, *hierarchy.subclasses(owner)]
            starts = [point for one in classes if self._runs(one, function) for point in self._references(one)]
            self._record(starts, builds=function.name != INIT)
            for method in (owner.module.scope(node[1]) for node in owner.nodes if node[0] == "define"):
                self._resolve(method, method.calls_of(0) if method.has_receiver else ())
        elif function.parent:
            self._record(self._references(function), builds=False)
        named = (point for point, _ in self._points_to.named_callers(function))
        return sorted(self._edges.get(function, set()).union(named))

    def _runs(self, cls: Scope, method: Scope) -> bool:
        if method.name == INIT:
            return self._hierarchy.constructor(cls) is method
        return self._hierarchy.member(cls, method.name) == Object("function", method)

    def _record(self, starts: list[Point], builds: bool) -> None:
        for scope, position in self.carriers(starts, builds, self._followed[builds]):
            self._resolve(scope, scope.users.get(position, ()))

    def _resolve(self, scope: Scope, positions: Iterable[Id]) -> None:
        for position in positions:
            leaves = (at for at, node in enumerate(scope.nodes) if node[:2] == ("leave", position))
            for user in (position, *leaves) if scope.nodes[position][0] == "enter" else (position,):
                for function in self._graph.reached(scope, user) if scope.nodes[user][0] != "attribute" else ():
                    self._edges.setdefault(function, set()).add(Point(scope, user))

    def handovers(self, function: Scope) -> dict[Point, bool]:
        """The calls that are given a function, and those of the parameters that receive it, which are marked."""
        is_value = function.parent and not function.is_property and function.name != INIT
        named = list(self._references(function)) if is_value else []
        if function.parent and is_value:
            named += [Point(function.parent, at) for at in (function.definition, *function.body.decorators[:-1])]
        holders = dict.fromkeys(named, False)
        found: dict[Point, bool] = {}
        for holder in (pending := list(holders)):
            scope, following = holder.scope, dict.fromkeys(self._readers_of_binding(holder), holders[holder])
            for user in scope.users.get(holder.position, ()):
                node = scope.nodes[user]
                if node[0] == "call":
                    is_decorator = scope is function.parent and user in function.body.decorators
                    if not is_decorator and (node[1] != holder.position or holders[holder]):
                        found.setdefault(Point(scope, user), holders[holder])
                    following.update(dict.fromkeys(self._parameters(holder, user, node), True))
            pending += [point for point in following if point not in holders]
            holders = following | holders
        return found

    def _find_references(self, definition: Scope) -> list[Point]:
        """The nodes that name a function or class, and the parameters that are annotated with it."""
        name, parent = definition.name, definition.parent
        found = [Point(parent, definition.definition)] if parent and not definition.is_property else []
        is_inner = parent and parent.parent and parent.kind != "class"
        scopes = (definition.module if is_inner else self._names).mentioning(name)
        if definition.owner:
            scopes = [*scopes, *self._hierarchy.relatives_mentioning(definition.owner, name)]
        for scope in dict.fromkeys(scopes):
            for position in scope.named(name):
                if definition.is_property:
                    objects: Iterable[Object] = self._graph.callees(scope, position)
                elif definition.kind != "class" and scope.calls_of(position) and scope.nodes[position][0] != "global":
                    continue  # it is only called
                else:
                    objects = self._points_to.of(scope, position)
                found += [Point(scope, position)] * any(one.scope is definition for one in objects)
            for position, parameter in enumerate(scope.body.signature if definition.kind == "class" else ()):
                if scope.kind != "class" and any(one.rpartition(".")[2].lstrip("[]") == name for one in parameter[3]):
                    found.append(Point(scope, position))
        for key in self._points_to.configured.keys_of(definition) if definition.kind == "class" else ():
            readers = (*self._names.mentioning(key), *self._names.mentioning(OWN + key))
            points = (Point(scope, position) for scope in readers for position in scope.named(key))
            found += (point for point in points if any(one.scope is definition for one in self._points_to.of(*point)))
        return found

    def carriers(self, starts: Iterable[Point], builds: bool = False, seen: set[Point] | None = None) -> list[Point]:
        """The nodes that may hold the values of these. If it `builds`, a class is followed on into its instances."""
        seen = set() if seen is None else seen
        found = [point for point in dict.fromkeys(starts) if point not in seen]
        seen.update(found)
        for source in found:
            following = list(self._readers_of_binding(source))
            for user in source.scope.users.get(source.position, ()):
                following += self._next(source, user, builds)
            found += [point for point in dict.fromkeys(following) if point not in seen]
            seen.update(following)
        return found

    def sources(self, scope: Scope, position: Id) -> list[Point]:
        """The nodes that may hold an object that is changed in place here."""
        found = [Point(scope, position)]
        for point in found:
            node = point.node
            if node[0] == "attribute" and point is found[0]:
                found += self._stored(point.scope, node[1], node[2])
            for call, callee in self._points_to.named_callers(point.scope) if node[0] == "parameter" else ():
                given = argument_for(point.scope, point.position, call.node, callee) if call.node[0] == "call" else -1
                found += [Point(call.scope, given)] * (given != NOTHING and (call.scope, given) not in found)
        return found

    def _next(self, source: Point, user: Id, builds: bool) -> Iterator[Point]:
        scope, position = source
        node = scope.nodes[user]
        if node[0] in _CARRIERS or node[:2] == ("operation", "Add"):
            is_operand = position in node[2:4] if node[0] == "phi" else node[0] != "item" or node[1] == position
            if is_operand and not (node[0] == "each" and self._is_wrapper(source)):
                yield Point(scope, user)
        elif node[0] == "attribute":
            entry = self._catalog.methods.get("module", node[2])
            if node[2] == FORWARD or node[2] in self._catalog.unwrapping:
                yield Point(scope, user)
            elif node[2] in _HAND_ON or (entry and entry.returns == "same"):
                yield from (Point(scope, call) for call in scope.calls_of(user))
        elif node[0] == "store" and node[3] == position:
            yield from self._stored(scope, node[1], node[2])
        elif node[0] == "set item" and node[3] == position:
            yield from self._holders(scope, node[1])
        elif node[0] == "yield" or node[:2] == ("exit", "return"):
            named = (point for point, _ in self._points_to.named_callers(scope))
            yield from self._references(scope) if scope.is_property else named
        elif node[0] == "call" and node[1] == position:
            if builds and any(one.kind == "class" for one in self._graph.callees(scope, user)):
                yield Point(scope, user)
        elif node[0] == "call":
            yield from self._parameters(source, user, node)
            callees, written = self._graph.callees(scope, user), scope.nodes[node[1]]
            if any(library.hands_on(self._catalog, callee) for callee in callees):
                yield Point(scope, user)
            elif written[0] == "attribute" and written[2] in (*library.ADDS_ONE, *library.ADDS_ALL):
                yield from () if any(callee.scope for callee in callees) else self._holders(scope, written[1])

    def _parameters(self, argument: Point, position: Id, call: Call) -> Iterator[Point]:
        for callee in self._graph.callees(argument.scope, position) if call[1] != argument.position else ():
            shown = Object("method") if callee.kind in INSTANCES else callee
            for function in self._graph.functions(callee):
                for at in range(len(function.body.signature)):
                    if argument_for(function, at, call, shown) == argument.position:
                        yield Point(function, at)

    def _is_wrapper(self, point: Point) -> bool:
        return any(one.kind == "typed" and self._catalog.types[one.name].forward for one in self._points_to.of(*point))

    def _holders(self, scope: Scope, container: Id) -> Iterator[Point]:
        while (whole := container_of(scope.nodes, container)) != NOTHING:
            container = whole
        node = scope.nodes[container]
        if variables := self._names.static(scope, container):
            yield from (point for one in variables if one.kind == "variable" for point in self._readers(one, one.name))
        elif node[0] == "attribute":
            yield from self._stored(scope, node[1], node[2])
        yield Point(scope, container)

    def _stored(self, scope: Scope, owner: Id, name: str) -> Iterator[Point]:
        """The nodes that may read what is stored under a name."""
        holders = self._names.lookup(scope, name) if owner == NOTHING else self._points_to.of(scope, owner)
        return self.readers(holders, name)

    def readers(self, holders: Iterable[Object], name: str) -> Iterator[Point]:
        for one in sorted(holders, key=Object.order):
            if one.scope and (one.kind == "variable" or one.scope.kind == "class"):
                yield from self._readers(one if one.kind == "variable" else Object("family", one.scope), name)

    def _find_readers(self, holder: Object, name: str) -> list[Point]:
        home = holder.scope
        assert home
        if home.kind != "class":
            scopes = (home.module if holder.kind == "variable" and home.parent else self._names).mentioning(name)
            points = (Point(scope, position) for scope in scopes for position in scope.named(name))
            return [point for point in points if holder in self._names.static(*point)]
        relatives, outside = self._hierarchy.relatives(home), self._outside_reads(name)
        found = sorted(read for cls in outside.keys() & relatives.keys() for read in outside[cls])
        own = self._reads(self._hierarchy.relatives_mentioning(home, name), name)
        return list(dict.fromkeys([*(point for _, point in found), *(point for of, point in own if of in relatives)]))

    def _find_outside_reads(self, name: str) -> dict[Scope, list[tuple[int, Point]]]:
        """By class and numbered, so that a field of many classes is not sought once for each."""
        found: dict[Scope, list[tuple[int, Point]]] = {}
        for number, (of, point) in enumerate(self._reads(self._names.mentioning(name), name)):
            found.setdefault(of, []).append((number, point))
        return found

    def _reads(self, scopes: Iterable[Scope], name: str) -> Iterator[tuple[Scope, Point]]:
        for point in (Point(scope, position) for scope in scopes for position in scope.named(name)):
            if (node := point.node)[0] == "attribute":
                yield from ((of.scope, point) for of in self._points_to.of(point.scope, node[1]) if of.scope)

    def _readers_of_binding(self, source: Point) -> Iterator[Point]:
        scope, position = source
        if scope.body.bindings and source.node[0] != "define" and position in scope.body.bindings.values():
            for name in (name for name, bound in scope.body.bindings.items() if bound == position):
                for meant in self._names.bound(scope, name)[:1]:
                    readers = (scope.module if scope.parent else self._names).mentioning(name)
                    points = (Point(reader, at) for reader in readers for at in reader.named(name))
                    if meant.kind == "variable":
                        yield from self._readers(meant, name)
                    elif last_name(scope.nodes, position) != name:  # an alias; others are found by their own name
                        yield from (point for point in points if meant in self._names.static(*point))
