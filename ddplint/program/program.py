"""The parts of a linked project, put together."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache, cached_property

from ddplint.catalog import Catalog
from ddplint.ir.nodes import METHOD, Id, ModuleIR
from ddplint.program import library
from ddplint.program.absence import Absence
from ddplint.program.callgraph import CallGraph
from ddplint.program.configured import Configured
from ddplint.program.effects import Effects, Sites
from ddplint.program.fields import Fields
from ddplint.program.flows import Flows
from ddplint.program.hierarchy import Hierarchy
from ddplint.program.launch import Sharding
from ddplint.program.mutation import Mutation
from ddplint.program.names import Names
from ddplint.program.objects import INSTANCES
from ddplint.program.pointsto import PointsTo
from ddplint.program.scopes import Point, Scope
from ddplint.program.settings_files import SettingsFiles


class Program:
    def __init__(
        self,
        root: str,
        files: Mapping[str, ModuleIR],
        catalog: Catalog,
        import_roots: Iterable[str] = (),
        sharding: Sharding | None = None,
        settings: SettingsFiles | None = None,
        earlier: Names | None = None,
    ) -> None:
        self.catalog = catalog
        self.sharding = sharding or Sharding(frozenset())
        self.settings = settings or SettingsFiles({})
        self.memo: dict[object, object] = {}
        self.names = Names(root, files, import_roots, catalog, earlier)
        self.hierarchy = Hierarchy(self.names)
        self.fields = Fields(self.names, self.hierarchy)
        self.points_to = PointsTo(self.names, self.hierarchy, self.fields, Configured(root, self.names, self.settings))
        self.graph = CallGraph(self.points_to)
        self.flows = Flows(self.names, self.hierarchy, self.points_to, self.graph)
        self.mutation = Mutation(self.graph, self.fields, catalog)
        self.absence = Absence(self.names, self.graph, self.fields, self.points_to)
        self.holds_object = cache(self.holds_object)  # type: ignore[method-assign]
        self._tests_rank: dict[Scope, bool] = {}
        self.effects = Effects(self.names, self.hierarchy, self.points_to, self.graph, self.flows)
        self.spelling = cache(self._spelling)

    def _spelling(self, text: str) -> list[Scope]:
        """The scopes that may have a text in a name, a keyword or a string. No body is loaded to find them."""
        sought, modules = text.encode(errors="replace"), self.names.modules.values()
        return [one.scope(at) for one in modules for at, scope in enumerate(one.ir.scopes) if sought in scope[5]]

    @cached_property
    def communicating(self) -> Sites:
        return self.effects.communicating(self.sharding.strategies)

    @cached_property
    def creating(self) -> Sites:
        """The nodes that may make or end the default process group."""
        return self.effects.closure(self.effects.calls(lambda entry: entry.creates or entry.destroys), imports=True)

    @cached_property
    def timing(self) -> Sites:
        """Those that may give it a timeout, through their arguments or their object."""
        given = (
            one
            for one in self.effects.calls(lambda entry: entry.creates)
            for entry in self.graph.entries(*one)
            if (node := one.node)[0] != "call"
            or entry.on
            or node[2]
            or {"", entry.timeout, entry.handlers} & {*node[3]}
        )
        return self.effects.closure(given, imports=True)

    @cached_property
    def exiting(self) -> Sites:
        """The nodes that may end the process as if all were well."""
        return self.effects.closure(one for one in self.effects.calls(lambda entry: entry.exits) if _is_clean(one))

    @cached_property
    def handlers(self) -> set[Scope]:
        """The functions that a signal runs."""
        calls = ((one, entry) for one in self.effects.calls(lambda e: e.handles) for entry in self.graph.entries(*one))
        given = ((one.scope, library.argument(one.node, e, e.handles)) for one, e in calls if one.node[0] == "call")
        return {function for at in given for one in self.points_to.of(*at) for function in self.graph.functions(one)}

    @cached_property
    def sending(self) -> Sites:
        """The nodes that may send to one rank, or receive from one."""
        waiting = [one for one in self.messages if all(e.message != "background" for e in self.graph.entries(*one))]
        is_plain = any(one.node[0] == "call" and "group" not in one.node[3] for one in waiting)
        return self.effects.closure(self.messages) if is_plain else {}

    @cached_property
    def messages(self) -> list[Point]:
        return self.effects.calls(lambda entry: entry.message)

    @cached_property
    def seeding(self) -> Sites:
        return self.effects.closure(self.effects.calls(lambda entry: entry.seeds))

    @cached_property
    def stepping(self) -> Sites:
        """The nodes that may run a backward, or start a framework's training loop."""
        starts = {kind.starts_with for kind in self.catalog.types.values() if kind.starts_with}
        return self.effects.closure(
            self.effects.calls(lambda entry: entry.backward or not starts.isdisjoint(entry.names))
        )

    @cached_property
    def frozen(self) -> set[str]:
        return self.effects.frozen()

    @cached_property
    def muting(self) -> set[Scope]:
        return {
            one.scope
            for one in self.effects.calls(
                lambda entry: entry.mutes and (entry.only_if or entry.mutes == "uneven-steps")
            )
        }

    def writes_file(self, scope: Scope, position: Id, seen: set[Scope] | None = None) -> bool:
        seen = seen or set()
        if any(entry.writes_file for entry in self.graph.entries(scope, position)):
            return True
        for function in (one for one in self.graph.reached(scope, position) if one not in seen):
            seen.add(function)
            if any(
                node[0] == "call" and self.writes_file(function, at, seen) for at, node in enumerate(function.nodes)
            ):
                return True
        return False

    def fails(self, scope: Scope, position: Id) -> bool:
        """Whether a node raises, or ends the process with a failure."""
        if scope.nodes[position][0] != "call":
            return scope.nodes[position][:2] == ("exit", "raise")
        return any(entry.exits for entry in self.graph.entries(scope, position)) and not _is_clean(
            Point(scope, position)
        )

    def imported(self, scope: Scope, position: Id) -> list[Scope]:
        node = scope.nodes[position]
        return self.names.modules_run(scope, node) if node[0] == "import" else []

    def may_be_method(self, name: str) -> bool:
        """Whether any of the project's classes, or any of the catalog's types, has a method of that name."""
        return self.names.is_mentioned(METHOD + name) or name in self.catalog.typed_methods

    def holds_object(self, scope: Scope, position: Id) -> bool:
        """Whether a node, or a part that is unpacked from it, may be anything but plain data."""
        parts = (user for user in scope.users.get(position, ()) if scope.nodes[user][0] == "unpack")
        return any(one.kind != "foreign" for at in (position, *parts) for one in self.points_to.of(scope, at))

    def may_hold_half(self, scope: Scope, position: Id) -> bool:
        """Whether a call may communicate on some ranks only, and so make up for an imbalance beside it."""
        return any(map(self._has_rank_test, self.graph.reached(scope, position)))

    def _has_rank_test(self, function: Scope) -> bool:
        if function not in self._tests_rank:
            self._tests_rank[function] = False
            sites = self.communicating.get(function, set()) | self.exiting.get(function, set())
            tests = (one for one in function.body.regions if sites and one[0] == "if" and one[1] <= max(sites))
            exits = [at for at, node in enumerate(function.nodes) if node[0] == "exit" and node[1] != "raise"]
            deciding = (one[3] for one in tests if any(one[1] <= at < one[2] for at in (*sites, *exits)))
            is_own = any(self.absence.may_test_rank(function, test) for test in deciding)
            self._tests_rank[function] = is_own or any(self.may_hold_half(function, at) for at in sorted(sites))
        return self._tests_rank[function]

    def may_be_wrapped(self, scope: Scope, position: Id) -> bool:
        types = self.catalog.types
        return any(one.kind == "typed" and types[one.name].forward for one in self.points_to.of(scope, position))

    def may_carry_wrapper(self, scope: Scope, call: Id) -> bool:
        """False for a call of the project's functions that no wrapped model comes out of."""
        return bool(self.communicating) and (
            (scope, call) in self.effects.wrapped or not self.graph.reached(scope, call)
        )

    def is_no_model(self, scope: Scope, position: Id) -> bool:
        """Whether a node holds only objects of the project's classes that cannot be modules."""
        classes = [one.scope for one in self.points_to.of(scope, position) if one.scope and one.kind in INSTANCES]
        return bool(classes) and not any(kind.module for one in classes for kind in self.hierarchy.types(one))

    def may_be_model(self, scope: Scope, call: Id) -> bool:
        return any(one.kind in ("typed", *INSTANCES) for one in self.graph.callees(scope, call))

    def is_only_a_part(self, forward: Scope) -> bool:
        """Whether a module's class is built, but only ever by other modules."""
        constructor = self.hierarchy.constructor(forward.owner) if forward.owner else None
        builders = [one.scope for one in self.flows.callers(constructor)] if constructor else []
        outside = [
            one
            for one in builders
            if not one.module.is_test and one.owner not in self.hierarchy.subclasses(forward.owner or forward)
        ]
        return bool(outside) and all(
            one.owner and any(kind.module for kind in self.hierarchy.types(one.owner)) for one in outside
        )


def _is_clean(call: Point) -> bool:
    node = call.node
    return node[0] == "call" and all(
        call.scope.nodes[one] in (("const", 0), ("const", None)) for one in node[2] + node[4]
    )
