"""Loads modules on demand and follows names between them."""

from __future__ import annotations

import ast
import builtins
import os
from collections.abc import Container, Hashable, Iterable, Mapping
from typing import Any

from ddplint.catalog import Catalog
from ddplint.project.definitions import Class, Definition, External, Function, Global, Import, Module, Package
from ddplint.project.layout import Layout
from ddplint.project.reads import Reads, tracked
from ddplint.project.syntax import Dotted, dotted
from ddplint.project.texts import Search, Texts
from ddplint.source.text import Source, Unreadable


class Project:
    def __init__(
        self,
        root: str,
        files: Iterable[str],
        catalog: Catalog,
        import_roots: Iterable[str] = (),
        unsaved: Mapping[str, str] | None = None,
    ) -> None:
        self.root = root
        self.files = tuple(sorted(files))
        self.catalog = catalog
        self.reads = Reads()
        self.memo: dict[Hashable, tuple[Any, int]] = {}
        self.texts = Texts(self.files, unsaved or {})  # what is read through this is not recorded
        self.unreadable = self.texts.unreadable
        self._modules: dict[str, Module | None] = {}
        self._layout = Layout(root, self.files, import_roots, catalog.packages, self.reads)

    def source(self, path: str) -> Source | None:
        """The text of any file, launch files too; None if it cannot be read."""
        self.reads.note("file", path)
        return self.texts.source(path)

    def module(self, path: str) -> Module | None:
        source = self.source(path)
        if path not in self._modules:
            try:
                self._modules[path] = Module(source, source.parse(), self._layout.module_name(path)) if source else None
            except Unreadable as problem:
                self._modules[path], self.unreadable[path] = None, problem
        return self._modules[path]

    def forget(self, but: Container[str]) -> None:
        """Drops all but the texts and some modules. No other definition that was handed out may be used again."""
        for known, _ in self.memo.values():
            getattr(known, "memo", {}).clear()  # results with memos of their own are full of cycles
        self.memo.clear()
        self.reads.forget()
        for path in [path for path in self._modules if path not in but]:
            self._release(path)

    def files_containing(self, text: str) -> tuple[str, ...]:
        return self._search("text", text)

    def words(self, path: str, pattern: str) -> tuple[str, ...]:
        """What a pattern with at most one group finds in a file. Unlike `source`, this survives other edits."""
        found = self.texts.words(path, pattern)
        self.reads.note("words", f"{path}\0{pattern}", found)
        return found

    @tracked()
    def classes_named(self, name: str) -> tuple[Class, ...]:
        modules = [self.module(path) for path in self._search("definition", name)]
        return tuple(found for module in modules if module and isinstance(found := module.names.get(name), Class))

    def resolve(self, scope: Function, name: ast.AST | Dotted) -> Definition | None:
        """What a dotted name means inside a function; None for variables and whatever cannot be followed."""
        path = name if isinstance(name, tuple) else dotted(name)
        definition, rest = self.resolve_prefix(scope, path)
        return None if rest else definition

    def resolve_prefix(self, scope: Function, path: Dotted) -> tuple[Definition | None, Dotted]:
        """The longest prefix of `path` that can be followed, and the rest."""
        if not path or not path[0]:
            return None, path
        if scope.qualname and path[0] in scope.imports:
            return self._descend(self.follow(scope.module, scope.imports[path[0]]), path[1:])
        if path[0] in scope.locals:
            return None, path
        return self._resolve_global(scope.module, path)

    @tracked()
    def lookup(self, module: Module, name: str) -> Definition | None:
        """A module-level name, through imports and plain aliases."""
        bound = module.names.get(name)
        if isinstance(bound, Import):
            return self.follow(module, bound)
        if isinstance(bound, Global) and len(bound.values) == 1 and name not in module.writers:
            alias = self.resolve(module.body, bound.values[0] or ())
            return alias or bound
        if isinstance(bound, Function) and self.catalog.functions.get(f"{module.name}.{name}"):
            return External(f"{module.name}.{name}")
        if bound is None and name in module.writers:
            return Global(module, name)
        return bound or self._from_star_imports(module, name)

    @tracked()
    def follow(self, importer: Module, target: Import) -> Definition | None:
        found, path = self._layout.start(os.path.dirname(importer.path), target.level, target.path)
        start: Definition | None = self._load(found) if found else External(target.path[0])
        for part in path[:-1]:
            start = self._submodule(start, part) or self.member(start, part)
        if path and start is importer:
            return self._submodule(start, path[-1])
        result = self.member(start, path[-1]) if path else start
        return result or (None if target.level else External(".".join(target.path)))

    def member(self, parent: Definition | None, name: str) -> Definition | None:
        match parent:
            case External():
                return External(f"{parent.name}.{name}")
            case Module():
                return self.lookup(parent, name) or self._submodule(parent, name)
            case Class():
                return parent.inner.get(name)
            case Package():
                return self._submodule(parent, name) or External(f"{parent.name}.{name}")
        return None

    def _release(self, path: str) -> None:
        """Frees a tree at once, which is far quicker than the collector, whatever cycles and memos lead to it."""
        if module := self._modules.pop(path):
            vars(module.source).pop("lines", None)
            for holder in (*module.functions(), *module.definitions.values(), module):
                vars(holder).clear()

    @tracked((None, ()))
    def _resolve_global(self, module: Module, path: Dotted) -> tuple[Definition | None, Dotted]:
        root = self.lookup(module, path[0])
        if root is None and (hasattr(builtins, path[0]) or path[0] in ("exit", "quit")):
            root = External(f"builtins.{path[0]}")
        return self._descend(root, path[1:]) if root else (None, path)

    def _descend(self, definition: Definition | None, path: Dotted) -> tuple[Definition | None, Dotted]:
        while path and (member := self.member(definition, path[0])):
            definition, path = member, path[1:]
        return definition, path

    def _from_star_imports(self, module: Module, name: str) -> Definition | None:
        """A package may star-import a whole library, so the way to a `def` or `class` of that name is tried first."""
        if not module.star_imports:
            return None
        defining = self._search("definition", name)
        if not defining and self._submodule_path(module, name):
            return None
        ways = {part for path in defining for part in path.removeprefix(self.root).removesuffix(".py").split(os.sep)}
        folder = os.path.dirname(module.path)
        latest_first = module.star_imports[::-1]
        for target in sorted(latest_first, key=lambda target: ways.isdisjoint(target.path[-1:])):
            path = self._layout.file_of(folder, target.level, target.path)
            if path and self.source(path) and not self.texts.may_export(path, name):
                continue
            origin = self.follow(module, target)
            if isinstance(origin, Module) and (found := self.lookup(origin, name)):
                return found
        return None

    def _submodule(self, parent: Definition | None, name: str) -> Module | Package | None:
        return self._load(self._submodule_path(parent, name))

    def _submodule_path(self, parent: Definition | None, name: str) -> str | None:
        if isinstance(parent, Module) and parent.path.endswith(os.sep + "__init__.py"):
            return self._layout.child(os.path.dirname(parent.path), name)
        return self._layout.child(parent.folder, name) if isinstance(parent, Package) else None

    def _load(self, path: str | None) -> Module | Package | None:
        if path is None:
            return None
        return self.module(path) if path.endswith(".py") else Package(path, self._layout.module_name(path + ".py"))

    def _search(self, kind: Search, what: str) -> tuple[str, ...]:
        found = self.texts.search(kind, what)
        self.reads.note(kind, what, found)
        return found
