"""What a name can stand for. Each object knows only its own file."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ddplint.finding import Location
from ddplint.project.syntax import Dotted, FunctionNode, Usage, dotted, presence_tests, span, statements, usage_of
from ddplint.source.text import Source

_SHORT_FUNCTION = 30  # lines
_INNER_CLASS = re.compile(r"class (?<=[ \t]class )\w+[(:]")  # `re` skips ahead only to opening letters
_GLOBAL = re.compile(r"global +\w+ *[,;#\n\\]")


@dataclass(unsafe_hash=True, slots=True)  # a frozen one is slow to make
class External:
    """Something outside the project, or that the catalog describes, by its full dotted name."""

    name: str


@dataclass(unsafe_hash=True, slots=True)
class Import:
    """A name bound by an import, not yet followed."""

    level: int
    path: Dotted


@dataclass(eq=False)
class Global:
    module: Module
    name: str
    values: list[ast.expr | None] = field(default_factory=list)  # None where it is unpacked or a loop's variable


@dataclass(eq=False)
class Function:
    """A function, a lambda, or a module's own statements."""

    module: Module
    node: FunctionNode | ast.Lambda | ast.Module
    qualname: str
    owner: Class | None = None
    _nested: dict[ast.AST, Function] = field(default_factory=dict)

    def nested(self, node: FunctionNode | ast.Lambda, qualname: str) -> Function:
        if node not in self._nested:
            self._nested[node] = Function(self.module, node, qualname)
        return self._nested[node]

    @cached_property
    def name(self) -> str:
        return self.qualname.rpartition(".")[2]

    @cached_property
    def parameters(self) -> tuple[ast.arg, ...]:
        if isinstance(self.node, ast.Module):
            return ()
        return (*self.node.args.posonlyargs, *self.node.args.args, *self.node.args.kwonlyargs)

    @cached_property
    def annotations(self) -> dict[str, ast.expr]:
        return {parameter.arg: parameter.annotation for parameter in self.parameters if parameter.annotation}

    @cached_property
    def defaults(self) -> dict[str, ast.expr]:
        if isinstance(self.node, ast.Module):
            return {}
        signature = self.node.args
        ordered = zip(reversed([*signature.posonlyargs, *signature.args]), reversed(signature.defaults), strict=False)
        named = zip(signature.kwonlyargs, signature.kw_defaults, strict=True)
        return {parameter.arg: default for parameter, default in (*ordered, *named) if default}

    @cached_property
    def line(self) -> int:
        """That of its `def`; 0 for a module."""
        return getattr(self.node, "lineno", 0)

    @cached_property
    def decorators(self) -> list[ast.expr]:
        return getattr(self.node, "decorator_list", [])

    @cached_property
    def decorator_names(self) -> set[str]:
        callees = (node.func if isinstance(node, ast.Call) else node for node in self.decorators)
        return {name for callee in callees for name in dotted(callee)[-1:]}

    @cached_property
    def is_property(self) -> bool:
        return any(name.endswith("property") for name in self.decorator_names)

    @cached_property
    def length(self) -> int:
        """In lines, without the first statement, which is mostly a docstring."""
        body = self.node.body
        return (body[-1].end_lineno or 0) - (body[0].end_lineno or 0) if isinstance(body, list) and body else 0

    @cached_property
    def is_short(self) -> bool:
        return self.length <= _SHORT_FUNCTION

    @cached_property
    def is_abstract(self) -> bool:
        body = self.node.body
        kinds = [type(node) for node in body] if isinstance(body, list) else []
        only_raises = kinds in ([ast.Raise], [ast.Expr, ast.Raise])
        return bool(self.owner) and (only_raises or ("abstractmethod" in self.decorator_names and not self.usage.calls))

    @cached_property
    def receiver(self) -> str | None:
        """The name of `self` or `cls`."""
        bound = self.owner and self.parameters and "staticmethod" not in self.decorator_names
        return self.parameters[0].arg if bound else None

    @property
    def statements(self) -> Sequence[ast.AST]:
        if isinstance(self.node, ast.Module):
            return [node for node in self.node.body if not isinstance(node, FunctionNode | ast.ClassDef)]
        return [self.node.body] if isinstance(self.node, ast.Lambda) else self.node.body

    @cached_property
    def usage(self) -> Usage:
        return usage_of([*self.statements, *self.decorators])

    @cached_property
    def makes_closure(self) -> bool:
        inner = {node.name for node in self.statements if isinstance(node, FunctionNode)}
        return any(type(value) is ast.Lambda or getattr(value, "id", "") in inner for value in self.usage.returns)

    @cached_property
    def tested_attributes(self) -> set[str]:
        """Those of `self`."""
        tested = usage_of(self.usage.tests).references
        return {name[1] for name in tested if len(name) > 1 and name[0] == self.receiver}

    @cached_property
    def own_calls(self) -> set[str]:
        """The members of `self` that it calls."""
        return {name[1] for name in self.usage.calls if len(name) == 2 and name[0] == self.receiver}

    @cached_property
    def imports(self) -> dict[str, Import]:
        outer = self.owner.scope.imports if self.owner and self.owner.scope.qualname else {}
        return outer | {name: target for statement in self.usage.imports for name, target in imported_names(statement)}

    @cached_property
    def first_asks(self) -> set[Dotted]:
        """The names whose presence its outermost `if` statements test."""
        body = self.node.body if isinstance(self.node.body, list) else []
        return {name for node in body if isinstance(node, ast.If) for name in presence_tests(node.test)}

    @cached_property
    def locals(self) -> set[str]:
        if isinstance(self.node, ast.Module):
            return set()
        stored = {name[0] for name in self.usage.stores if len(name) == 1}
        stored -= self.usage.temporaries & self.module.names.keys()
        packed = {argument.arg for argument in (self.node.args.vararg, self.node.args.kwarg) if argument}
        outer = self.owner.scope.locals if self.owner else set()  # of the function that defines its class
        return (stored | packed | outer | {parameter.arg for parameter in self.parameters}) - self.usage.declared


@dataclass(eq=False)
class Class:
    module: Module
    node: ast.ClassDef
    qualname: str
    scope: Function  # where it is defined

    @property
    def name(self) -> str:
        return self.node.name

    @cached_property
    def methods(self) -> dict[str, Function]:
        methods = {}
        for node, _ in statements(self.node.body):
            if isinstance(node, FunctionNode):
                method = Function(self.module, node, f"{self.qualname}.{node.name}", self)
                if not method.decorator_names & {"setter", "deleter"}:
                    methods[node.name] = method
        return methods

    @cached_property
    def inner(self) -> dict[str, Class]:
        defined = (self.module.definitions.get(node) for node in self.node.body)
        return {cls.name: cls for cls in defined if isinstance(cls, Class)}

    @cached_property
    def fields(self) -> dict[str, ast.Assign | ast.AnnAssign]:
        """Class-level assignments and annotations, in order."""
        return {
            target.id: node
            for node in self.node.body
            if isinstance(node, ast.Assign | ast.AnnAssign)
            for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
            if isinstance(target, ast.Name)
        }

    @cached_property
    def writers(self) -> dict[str, list[Function]]:
        """The methods that assign each attribute of `self`."""
        writers: dict[str, list[Function]] = {}
        for method in self.methods.values():
            for target in method.usage.stores:
                if len(target) == 2 and target[0] == method.receiver:
                    writers.setdefault(target[1], []).append(method)
        return writers


class Module:
    def __init__(self, source: Source, tree: ast.Module, name: str) -> None:
        self.source = source
        self.path = source.path
        self.tree = tree
        self.name = name
        self.body = Function(self, tree, "")
        self.names: dict[str, Function | Class | Global | Import] = {}
        self.star_imports: list[Import] = []
        self.definitions: dict[ast.AST, Function | Class] = {}
        for statement, nested in statements(tree.body):
            self._bind(statement, nested)
        if _INNER_CLASS.search(source.text):
            self._add_inner_classes()

    @cached_property
    def is_named_like_a_test(self) -> bool:
        name = os.path.basename(self.path)
        return name.startswith("test_") or name.endswith("_test.py") or name == "conftest.py"

    @cached_property
    def is_test(self) -> bool:
        return self.is_named_like_a_test and any(
            word in self.source.text for word in ("def test_", "pytest", "unittest")
        )

    def locate(self, node: ast.AST) -> Location:
        return self.source.locate(span(node))

    def functions(self) -> Iterator[Function]:
        """The module's body, its functions and the methods of its classes."""
        yield self.body
        for definition in self.definitions.values():
            yield from definition.methods.values() if isinstance(definition, Class) else [definition]

    @cached_property
    def writers(self) -> dict[str, list[Function]]:
        """The functions that assign each global."""
        writers: dict[str, list[Function]] = {}
        for function in self.functions() if _GLOBAL.search(self.source.text) else ():
            for name in sorted(function.usage.declared):
                if (name,) in function.usage.stores and name not in function.locals:
                    writers.setdefault(name, []).append(function)
        return writers

    def _add_inner_classes(self) -> None:
        holders: list[Class | Function] = [cls for cls in self.definitions.values() if isinstance(cls, Class)]
        for outer in holders + list(self.functions())[1:]:
            for node, _ in statements(outer.node.body if isinstance(outer.node.body, list) else ()):
                if isinstance(node, ast.ClassDef):
                    scope = outer if isinstance(outer, Function) else self.body
                    self.definitions[node] = Class(self, node, f"{outer.qualname}.{node.name}", scope)

    def _bind(self, node: ast.stmt, nested: bool) -> None:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self.definitions[node] = Function(self, node, node.name)
                self._define(node.name, self.definitions[node], nested)
            case ast.ClassDef():
                self.definitions[node] = Class(self, node, node.name, self.body)
                self._define(node.name, self.definitions[node], nested)
            case ast.Import() | ast.ImportFrom():
                for name, target in imported_names(node):
                    if name == "*":
                        self.star_imports.append(Import(target.level, target.path[:-1]))
                    else:
                        self._define(name, target, nested)
            case ast.Assign():
                for assigned in node.targets:
                    self._assign(assigned, node.value)
            case ast.AnnAssign(value=ast.expr()):
                self._assign(node.target, node.value)
            case ast.AugAssign() | ast.For():
                self._assign(node.target, None)

    def _define(self, name: str, definition: Function | Class | Import, nested: bool) -> None:
        """The first of several conditional definitions stands: the later ones are fallbacks."""
        if not nested or not isinstance(self.names.get(name), Function | Class | Import):
            self.names[name] = definition

    def _assign(self, target: ast.expr, value: ast.expr | None) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            for element in target.elts:
                self._assign(element, None)
        elif isinstance(target, ast.Name):
            bound = self.names.setdefault(target.id, Global(self, target.id))
            if isinstance(bound, Global):
                bound.values.append(value)


@dataclass(frozen=True)
class Package:
    """A folder of the project that has no `__init__.py`."""

    folder: str
    name: str


Definition = Function | Class | Global | Module | Package | External


def imported_names(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, Import]]:
    for alias in node.names:
        path = tuple(alias.name.split("."))
        if isinstance(node, ast.ImportFrom):
            parent = tuple(node.module.split(".")) if node.module else ()
            yield alias.asname or alias.name, Import(node.level, parent + path)
        elif alias.asname:
            yield alias.asname, Import(0, path)
        else:
            yield path[0], Import(0, path[:1])
