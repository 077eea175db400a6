"""Resolves names through scopes and imports."""

from __future__ import annotations

import builtins
import os
from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from operator import attrgetter

from ddplint.catalog import Catalog
from ddplint.ir.nodes import NOTHING, STORED, Id, Import, ModuleIR
from ddplint.program.layout import Layout
from ddplint.program.objects import Object
from ddplint.program.scopes import Module, Point, Scope, last_name

Definitions = tuple[Object, ...]
_INIT = os.sep + "__init__.py"


class Names:
    def __init__(
        self,
        root: str,
        files: Mapping[str, ModuleIR],
        import_roots: Iterable[str],
        catalog: Catalog,
        earlier: Names | None = None,
    ) -> None:
        """`earlier` has the same paths and settings, and lends the modules whose IR is the very same."""
        self.catalog = catalog
        self.layout: Layout = earlier.layout if earlier else Layout(root, files, import_roots, catalog.packages)
        self.modules: dict[str, Module] = dict(earlier.modules) if earlier else {}
        self._index: dict[str, list[Module]] = dict(earlier._index) if earlier else {}
        for path in sorted(files):
            if (old := self.modules.get(path)) is None or old.ir is not files[path]:
                self._put(Module(path, self.layout.module_name(path), files[path], root), old)
        self._bound: dict[tuple[Scope, str], Definitions] = {}
        self._static: dict[tuple[Scope, Id], Definitions] = {}
        self.modules_run = cache(self._modules_run)
        self.mentioning, self.imports = cache(self._mentioning), cache(self._imports)

    def _put(self, module: Module, old: Module | None) -> None:
        self.modules[module.path], index = module, self._index
        if old is None:
            for name in module.ir.mentions:
                index.setdefault(name, []).append(module)
            return
        for name in old.ir.mentions.keys() | module.ir.mentions.keys():
            holders = index[name] = list(index.get(name, ()))  # the earlier names keep their own
            at = bisect_left(holders, module.path, key=attrgetter("path"))
            holders[at : at + (name in old.ir.mentions)] = [module] * (name in module.ir.mentions)
            if not holders:
                del index[name]

    def narrow(self, modules: Iterable[Module], scopes: Collection[Scope]) -> None:
        """From now on, a search finds only these scopes of these modules."""
        self.modules = {module.path: module for module in modules}
        self._index = {name: list(self.modules.values()) for one in self.modules.values() for name in one.ir.mentions}
        self.mentioning = cache(lambda name: [one for one in self._mentioning(name) if one in scopes])

    def is_mentioned(self, name: str) -> bool:
        return name in self._index

    def mentions(self) -> Iterable[str]:
        return self._index.keys()

    def modules_mentioning(self, name: str) -> Sequence[Module]:
        return self._index.get(name, ())

    def _mentioning(self, name: str) -> Sequence[Scope]:
        return [scope for module in self.modules_mentioning(name) for scope in module.mentioning(name)]

    def functions_named(self, names: Collection[str]) -> list[Scope]:
        prefixes = tuple(name[:-1] for name in names if name.endswith("*"))
        return [
            module.scope(number)
            for module in self.modules.values()
            for number, scope in enumerate(module.ir.scopes)
            if scope[1] in names or scope[1].startswith(prefixes)
        ]

    def static(self, scope: Scope, position: Id) -> Definitions:
        """What a node names, if imports and definitions alone say so."""
        found = self._static.get((scope, position))
        if found is None:
            found = self._static[scope, position] = self._evaluate(scope, position)
        return found

    def _evaluate(self, scope: Scope, position: Id) -> Definitions:
        node = scope.nodes[position]
        if node[0] == "attribute":
            return tuple([found for of in self.static(scope, node[1]) for found in self.member(of, node[2])])
        if node[0] == "global":
            return self.lookup(scope, node[1])
        if node[0] == "import":
            return self.imported(scope.module, node[1], node[2])
        if node[0] == "define":
            return (self._defined(scope.module.scope(node[1])),)
        if node[0] == "phi":  # as in an import with a fallback
            arms = [arm for arm in node[2:] if scope.nodes[arm][0] != "unbound" and scope.nodes[arm] != ("const", None)]
            found = [self.static(scope, arm) for arm in arms]
            is_plain = all(arm and arm[0].kind != "variable" for arm in found)
            is_plain &= all(scope.nodes[arm][0] in ("import", "define", "phi") for arm in arms)
            return tuple(dict.fromkeys(one for arm in found for one in arm)) if is_plain else ()
        return ()

    def _defined(self, scope: Scope) -> Object:
        if scope.kind == "class":
            return Object("class", scope)
        # When a framework itself is checked, its catalog still says best what its functions do.
        dotted = self.dotted(scope)
        is_listed = not scope.owner and self.catalog.functions.get(dotted)
        return Object("external", name=dotted) if is_listed else Object("function", scope)

    def dotted(self, scope: Scope) -> str:
        return f"{scope.module.name}.{scope.qualname}"

    def lookup(self, scope: Scope, name: str) -> Definitions:
        """A name that is not local to the scope."""
        outer = scope.parent
        while outer and outer.parent:
            if outer.kind != "class" and name in outer.body.bindings:
                return self.bound(outer, name)
            outer = outer.parent
        found = self.bound(outer, name) if outer else self._starred(scope.module, name)
        return found or ((Object("external", name=f"builtins.{name}"),) if hasattr(builtins, name) else ())

    def annotated(self, scope: Scope, dotted: str) -> Definitions:
        first, *rest = dotted.split(".")
        found = self.lookup(scope, first)
        for name in rest:
            found = tuple(one for of in found for one in self.member(of, name))
        return found

    def bound(self, scope: Scope, name: str) -> Definitions:
        """What a scope binds a name to, as other scopes see it."""
        found = self._bound.get((scope, name))
        if found is None:
            self._bound[scope, name] = ()  # imports may go round in a circle
            position = scope.body.bindings.get(name)
            is_reassigned = STORED + name in scope.module.ir.mentions and bool(self.reassignments(scope, name))
            if position is not None or is_reassigned:
                found = () if position is None or is_reassigned else self.static(scope, position)
                found = found or (Object("variable", scope, name),)
            else:
                found = () if scope.parent else self._starred(scope.module, name)
            self._bound[scope, name] = found
        return found

    def reassignments(self, home: Scope, name: str) -> list[Point]:
        """Where inner scopes assign a variable through `global` or `nonlocal`."""
        return [
            Point(scope, position)
            for scope in home.module.mentioning(STORED + name)
            for position, node in enumerate(scope.nodes)
            if node[:3] == ("store", NOTHING, name) and _home(scope, name) is home
        ]

    def member(self, of: Object, name: str) -> Definitions:
        if of.kind == "external":
            is_object = (value := self.catalog.constants.get(of.name)) and value.returns in self.catalog.result_types
            return () if is_object else (Object("external", name=f"{of.name}.{name}"),)
        if of.kind == "class" and of.scope and name in of.scope.body.bindings:
            return tuple(one for one in self.bound(of.scope, name) if one.kind == "class")
        if of.kind != "module":
            return ()
        module = self.modules.get(of.name)
        found = self.bound(module.scope(), name) if module else ()
        is_package = not module or of.name.endswith(_INIT)
        child = self.layout.child(of.name.removesuffix(_INIT), name) if is_package else None
        is_open = not found or found[0].kind in ("variable", "external")
        if child and is_open:
            return (Object("module", name=child),)
        return found or ((Object("external", name=f"{module.name}.{name}"),) if module else ())

    def imported(self, importer: Module, level: int, dotted: str) -> Definitions:
        path = tuple(dotted.split(".")) if dotted else ()
        start, rest = self.layout.start(os.path.dirname(importer.path), level, path)
        if start is None:
            return (Object("external", name=dotted),)
        found: Definitions = (Object("module", name=start),)
        for count, name in enumerate(rest, 1):
            # All but the last name are modules, even where the package binds that name to something else.
            child = count < len(rest) and found and self.layout.child(found[0].name.removesuffix(_INIT), name)
            found = (
                (Object("module", name=child),) if child else tuple(o for of in found for o in self.member(of, name))
            )
        return found or (() if level else (Object("external", name=dotted),))

    def _modules_run(self, importer: Scope, node: Import) -> list[Scope]:
        """The bodies of the modules that an import names."""
        folder, path = os.path.dirname(importer.module.path), tuple(node[2].split("."))
        files = (self.layout.file_of(folder, node[1], part) for part in (path[:-1], path) if part)
        return [self.modules[file].scope() for file in files if file in self.modules]

    def _imports(self, importer: Scope) -> dict[Scope, list[Id]]:
        """The nodes that run each module's body."""
        found: dict[Scope, list[Id]] = {}
        arms = (one for one in importer.body.regions if one[0] == "if" and one[4])
        unrun = {at for one in arms if last_name(importer.nodes, one[3]) == "TYPE_CHECKING" for at in range(*one[1:3])}
        for position, node in enumerate(importer.nodes):
            for body in self.modules_run(importer, node) if node[0] == "import" and position not in unrun else ():
                found.setdefault(body, []).append(position)
        return found

    def _starred(self, module: Module, name: str) -> Definitions:
        for level, dotted in reversed(module.ir.stars):
            path = self.layout.file_of(os.path.dirname(module.path), level, tuple(filter(None, dotted.split("."))))
            if path in self.modules:
                origin = self.modules[path].scope()
                if _exports(origin, name) and (found := self.bound(origin, name)):
                    return found
            elif not level and self.catalog.knows(f"{dotted}.{name}"):
                return (Object("external", name=f"{dotted}.{name}"),)
        return ()


def _home(scope: Scope, name: str) -> Scope:
    outer = scope.parent or scope
    while outer.parent and (outer.kind == "class" or name not in outer.body.bindings):
        outer = outer.parent
    return outer


def _exports(module: Scope, name: str) -> bool:
    listed = module.nodes[module.body.bindings["__all__"]] if "__all__" in module.body.bindings else None
    if listed and listed[0] == "sequence" and len(module.users.get(module.body.bindings["__all__"], ())) == 0:
        return any(module.nodes[item] == ("const", name) for item in listed[2])
    return not name.startswith("_")
