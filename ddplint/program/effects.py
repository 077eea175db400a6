"""Which nodes may communicate, make the process group or end the process, directly or through calls.

The answer only selects code. Whether a call does so with its arguments is for the analysis to say.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator
from functools import cached_property

from ddplint.catalog import entries
from ddplint.ir.nodes import IMPORTED, NOTHING, OWN, STORED, Id
from ddplint.program import library
from ddplint.program.callgraph import CallGraph
from ddplint.program.flows import Flows
from ddplint.program.hierarchy import Hierarchy
from ddplint.program.names import Names
from ddplint.program.objects import INSTANCES, Object, resolved
from ddplint.program.places import listed_from
from ddplint.program.pointsto import PointsTo
from ddplint.program.scopes import Point, Scope

Sites = dict[Scope, set[Id]]
Wanted = Callable[[entries.Call], object]


class Effects:
    def __init__(self, names: Names, hierarchy: Hierarchy, points_to: PointsTo, graph: CallGraph, flows: Flows) -> None:
        self._names, self._hierarchy, self._points_to, self._graph = names, hierarchy, points_to, graph
        self._flows, self._catalog = flows, names.catalog
        self.handing: dict[Point, bool] = {}  # the calls that hand on a communicating function, or a borrowed one
        self.wrapped: set[Point] = set()  # the nodes that may hold a model that communicates
        self.changed_fields: dict[str, list[tuple[Scope, Point]]] = {}  # each class, and an object that may be sharded

    def communicating(self, strategies: frozenset[str]) -> Sites:
        direct = self.calls(lambda entry: entry.collective or entry.backward or entry.first)
        direct += [*self._properties(), *self._flags(), *self._forwards(strategies), *self._overrides()]
        return self.closure(direct, handing=self.handing)

    def calls(self, wanted: Wanted) -> list[Point]:
        """The calls of the catalog's entries of some kind."""
        listed = [entry for entry in self._catalog.all(entries.Call) if wanted(entry)]
        found: list[Point] = []
        for name in sorted(self._spellings(name for entry in listed for name in entry.names)):
            references = [point for point in self._reading(name) if self._may_be_listed(point, wanted)]
            for reference in references:
                is_called = reference.scope.calls_of(reference.position) and reference.node[0] == "attribute"
                for scope, position in [reference] if is_called else self._flows.carriers([reference]):
                    found += (Point(scope, call) for call in scope.calls_of(position))
        return [point for point in dict.fromkeys(found) if any(map(wanted, self._graph.entries(*point)))]

    def closure(
        self,
        direct: Iterable[Point],
        imports: bool = False,
        handing: dict[Point, bool] | None = None,
        settled: Container[Scope] = (),
    ) -> Sites:
        """Those nodes, and every node that may run them or hands on a function that does.

        A function that only runs what it is handed has the effect at that call alone, not for its other callers.
        """
        sites: Sites = {}
        followed: set[tuple[Scope, bool, bool]] = set()
        pending = [(point, False) for point in direct]
        while pending:
            (scope, position), is_borrowed = pending.pop()
            sites.setdefault(scope, set()).add(position)
            outer = scope.parent if scope.parent and scope.parent.parent and not scope.owner else None
            way = scope, is_borrowed, scope.kind == "module" and scope.nodes[position][0] == "import"
            if way in followed or scope in settled or scope.kind == "class" or (is_borrowed and not outer):
                continue  # naming a class does not run its body
            followed.add(way)
            handovers = self._flows.handovers(scope)
            if handing is not None:
                handing.update({one: borrows or handing.get(one, False) for one, borrows in handovers.items()})
            # By the time a function imports a module, what that module imports has mostly been run.
            importers = (one for one in self._importers(scope, imports) if not (way[2] and one.scope.parent))
            running = (*self._runners.get(scope, ()), *self._flows.callers(scope), *importers)
            found = [*handovers.items(), *((one, handovers.get(one, False)) for one in running)]
            pending += (
                [(one, True) for one, _ in found if outer in (one.scope, one.scope.parent)] if is_borrowed else found
            )
        return sites

    @cached_property
    def _runners(self) -> dict[Scope, list[Point]]:
        """The calls of a framework's methods that run each static method of a subclass."""
        found: dict[Scope, list[Point]] = {}
        for point in self.calls(lambda entry: entry.runs):
            for function in self._graph.reached(*point):
                found.setdefault(function, []).append(point)
        return found

    def _importers(self, scope: Scope, is_wanted: bool) -> Iterator[Point]:
        """The imports that run a module's body."""
        name = IMPORTED + scope.module.name.rpartition(".")[2]
        for importer in self._names.mentioning(name) if is_wanted and scope.kind == "module" else ():
            yield from (Point(importer, position) for position in self._names.imports(importer).get(scope, ()))

    def _may_be_listed(self, reference: Point, wanted: Wanted) -> bool:
        objects = resolved(self._points_to.of(*reference))
        found = (self._catalog.functions.get(one.name) for one in objects if one.kind == "external")
        called = (
            e
            for call in reference.scope.calls_of(reference.position)
            for e in self._graph.entries(reference.scope, call)
        )
        members = (self._catalog.methods.get(*one.name.split()) for one in objects if one.kind == "member")
        return any(entry and wanted(entry) for source in (found, members, called) for entry in source)

    def _spellings(self, dotted: Iterable[str]) -> set[str]:
        """The last names under which entries can occur in the project."""
        names = {name.rpartition(".")[2] for name in dotted}
        prefixes = tuple(name.partition("*")[0] for name in names if "*" in name)
        matching = (name for name in self._names.mentions() if name.startswith(prefixes)) if prefixes else ()
        return names.union(matching)

    def _reading(self, name: str) -> Iterator[Point]:
        own = (scope for scope in self._names.mentioning(OWN + name) if scope.owner)
        for scope in dict.fromkeys([*self._names.mentioning(name), *own]):
            yield from (Point(scope, position) for position in scope.named(name))

    def _values(self, wanted: Callable[[entries.Value], object]) -> Iterator[Point]:
        listed = [value for value in self._catalog.all(entries.Value) if wanted(value)]
        for name in sorted(self._spellings(name for value in listed for name in value.names)):
            for point in self._reading(name):
                if any(self._graph.value_of(member) in listed for member in self._graph.callees(*point)):
                    yield point

    def _properties(self) -> Iterator[Point]:
        yield from self._values(lambda value: value.collective and not value.deferred)
        for value in self._catalog.all(entries.Value):
            yield from self._completions(value) if value.deferred else ()

    def _completions(self, value: entries.Value) -> Iterator[Point]:
        """Each hook's first read of a value that completes earlier calls, if the project makes such calls."""
        reads = [one for one in self._values(lambda other: other is value) if one.scope.name in value.in_hooks]
        begun = self.calls(lambda entry: entry.collective and {*entry.names} & {*value.deferred}) if reads else ()
        for scope, call in begun:
            options = (name for entry in self._graph.entries(scope, call) for name in entry.only_if)
            node = scope.nodes[call]
            given = dict(zip(node[3], node[4], strict=True)) if node[0] == "call" else {}
            if any(name in given and scope.nodes[given[name]] != ("const", False) for name in options):
                yield from {one.scope: one for one in sorted(reads, reverse=True)}.values()
                return

    def _stores(self, name: str) -> Iterator[tuple[Point, Id, Id]]:
        """Each store to an attribute of that name, with its object and its value."""
        for scope in dict.fromkeys(
            one for mark in (STORED, OWN + STORED) for one in self._names.mentioning(mark + name)
        ):
            for position, node in enumerate(scope.nodes):
                if node[0] == "store" and node[2] == name:
                    yield Point(scope, position), node[1], node[3]

    def frozen(self) -> set[str]:
        """The names of the attributes whose parameters may be taken out of training, or that select such ones."""
        changes = [
            (point.scope, owner, value)
            for entry in self._catalog.all(entries.Value)
            for name in (entry.names if entry.freezes else ())
            for point, owner, value in self._stores(name)
        ]
        for scope, position in self.calls(lambda entry: entry.freezes):
            node, [entry, *_] = scope.nodes[position], self._graph.entries(scope, position)
            assert node[0] == "call"
            if entry.on and (method := scope.nodes[node[1]])[0] == "attribute":
                changes += [(scope, method[1], value) for value in (*node[2], *node[4])]
            elif (given := library.argument(node, entry, entry.subject)) != NOTHING:  # a layer is given a new parameter
                stores = (scope.nodes[user] for user in scope.users.get(position, ()))
                changes += [(scope, store[1], given) for store in stores if store[0] == "store"]
        starts = [Point(scope, owner) for scope, owner, value in changes if scope.nodes[value] != ("const", True)]
        wholes = self._wholes(starts)
        names = {part for one in starts for text in _texts(one.scope) for part in text.split(".")}
        return names | {node[2] for one in wholes if (node := one.node)[0] == "attribute"}

    def _wholes(self, parts: list[Point]) -> list[Point]:
        """The nodes that may hold these objects, or one of which they are parts."""
        found = [one for one in parts if one.position != NOTHING]
        for scope, position in found:
            node = scope.nodes[position]
            is_part = node[0] == "attribute" or node[0] == "item" or node[0] == "each"
            whole = Point(scope, node[1] if is_part else listed_from(scope.nodes, position))  # type: ignore[arg-type, misc]
            given = self._flows.sources(scope, position) if node[0] == "parameter" else []
            given += [Point(scope, item) for item in node[2]] if node[0] == "sequence" else ()
            found += [one for one in dict.fromkeys([whole, *given]) if one.position != NOTHING and one not in found]
        return found

    def _flags(self) -> Iterator[Point]:
        listed = [value for value in self._catalog.all(entries.Value) if value.control_flag]
        for name in sorted({name for value in listed for name in value.names}):
            yield from (point for point, owner, _ in self._stores(name) if self.is_flag(point.scope, owner, name))

    def is_flag(self, scope: Scope, owner: Id, name: str) -> Object | None:
        members = (one for of in resolved(self._points_to.of(scope, owner)) for one in self._points_to.member(of, name))
        return next((one for one in members if (value := self._graph.value_of(one)) and value.control_flag), None)

    def _overrides(self) -> Iterator[Point]:
        """Calls of methods that a framework wraps in communication."""
        for entry in self._catalog.all(entries.Call):
            for name in entry.names if entry.around_overrides else ():
                for scope, position in self._reading(name):
                    for call in scope.calls_of(position):
                        if any(self.wrapping(function) for function in self._graph.reached(scope, call)):
                            yield Point(scope, call)

    def wrapping(self, method: Scope) -> entries.Call | None:
        kinds = self._hierarchy.types(method.owner) if method.owner else ()
        listed = (self._catalog.methods.get(kind.name, method.name) for kind in kinds)
        entry = next((entry for entry in listed if entry and entry.around_overrides), None)
        options = [name.encode() for name in entry.unless] if entry else ()
        return None if any(name in one[5] for name in options for one in method.module.ir.scopes) else entry

    def _wrapping(self, hot: set[str]) -> Iterator[Point]:
        """The nodes that may hold what a call wraps or shards, or a model of which that is a part."""
        changed: list[Point] = []
        parts: list[tuple[Point, str]] = []
        for point in self.calls(lambda entry: entry.wraps or entry.shards in hot):
            scope, node = point.scope, point.node
            assert node[0] == "call"
            for entry in self._graph.entries(*point):
                if entry.wraps or (not entry.parameters and not {*entry.keywords}.isdisjoint(node[3])):
                    yield point
                given = node[2] if entry.wraps_all else node[2][:1] * (not entry.parameters)
                given += tuple(library.argument(node, entry, entry.subject or name) for name in entry.parameters[:1])
                for model in (Point(scope, at) for at in given if entry.in_place or entry.shards in hot):
                    changed.append(model)
                    planned = (text for text in _texts(scope) if "." in text) if entry.plan else ()
                    parts += [(model, text.partition(".")[0]) for text in planned]
        yield from (wholes := self._wholes(changed))
        parts += [(Point(one.scope, node[1]), node[2]) for one in wholes if (node := one.node)[0] == "attribute"]
        for owner, name in dict.fromkeys(parts):
            yield from (Point(owner.scope, at) for at in owner.scope.named(name))
            for holder in self._owners(owner, name):
                self.changed_fields.setdefault(name, []).append((holder, owner))
                yield from self._flows.readers([Object("family", holder)], name)

    def _owners(self, owner: Point, name: str) -> list[Scope]:
        """An object's classes. Where they are out of sight, the only class that has such a field."""
        known = sorted(one.scope for one in self._points_to.of(*owner) if one.scope and one.kind in INSTANCES)
        having = {one.owner for one in self._names.mentioning(OWN + STORED + name) if one.owner}
        return known or [one for one in having if len(having) == 1]

    def _forwards(self, strategies: frozenset[str]) -> Iterator[Point]:
        """Where a wrapped model, or a layer that communicates, may be called."""
        catalog = self._catalog
        hot = {
            name
            for name, kind in catalog.types.items()
            if kind.forward
            or kind.sync_in_training
            or ((own := catalog.methods.get(name, "__call__")) and _may_send(own, strategies))
        }
        starts = [*self._values(lambda value: value.returns in hot), *self._wrapping(hot)]
        for name in self._spellings(name for kind in hot for name in catalog.types[kind].classes if "*" not in name):
            for scope, position in self._reading(name):
                starts += [Point(scope, call) for call in scope.calls_of(position)]
        for name in (name for name, kind in catalog.type_stand_ins.items() if kind.name in hot):
            starts += self._reading(name)
        for hook in catalog.all(entries.Hook):
            given = {name for name, result in hook.arguments.items() if result in hot}
            for scope in self._names.functions_named(hook.names) if given else ():
                signature = enumerate(scope.body.signature)
                starts += [Point(scope, at) for at, one in signature if one[0] in given or one[1] == "**"]
        seen = self.wrapped
        carriers = self._flows.carriers(sorted(starts), seen=seen)
        for scope in dict.fromkeys(one.scope for one in carriers):  # its callers need not name a function
            if any(Point(scope, value) in seen for _, value in scope.results):
                carriers += self._flows.carriers(self._flows.callers(scope), seen=seen)
        for scope, position in carriers:
            for user in scope.users.get(position, ()):
                node = scope.nodes[user]
                if node[0] == "attribute" and node[2] in catalog.wrapper_methods:
                    yield from (Point(scope, call) for call in scope.calls_of(user))
                elif node[0] == "call" and (
                    node[1] == position or any(entry.calls for entry in self._graph.entries(scope, user))
                ):
                    yield Point(scope, user)


def _may_send(entry: entries.Call, strategies: frozenset[str]) -> bool:
    return entry.backward or bool(entry.collective and not (entry.sharded and strategies.isdisjoint(entry.sharded)))


def _texts(scope: Scope) -> list[str]:
    return [node[1] for node in scope.nodes if node[0] == "const" and isinstance(node[1], str)]
