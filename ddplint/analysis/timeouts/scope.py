"""One function's syntax, nested functions included: parents, order and arms."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any, TypeVar

from ddplint.finding import Location
from ddplint.project import Function, Module, Project
from ddplint.project.reads import tracked
from ddplint.project.syntax import FunctionNode, span, walk

N = TypeVar("N", bound=ast.AST)


class Scope:
    def __init__(self, project: Project, function: Function) -> None:
        self.project = project
        self.function = function
        self.module = function.module
        self.reads = project.reads
        self.memo: dict[Hashable, tuple[Any, int]] = {}

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """A module's own nodes include the fields of its classes."""
        node = self.function.node
        if not isinstance(node, ast.Module):
            return list(walk([node]))
        own = [statement for statement in node.body if not isinstance(statement, FunctionNode | ast.ClassDef)]
        classes = (statement for statement in node.body if isinstance(statement, ast.ClassDef))
        fields = [field for cls in classes for field in cls.body if isinstance(field, ast.Assign | ast.AnnAssign)]
        defined = self.module.definitions.keys() - set(node.body)
        return [node, *(set(walk(own + fields)) - set(walk(defined)))]

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}

    @cached_property
    def calls(self) -> list[ast.Call]:
        return self.all(ast.Call)

    @cached_property
    def names(self) -> dict[str, list[ast.Name]]:
        names: dict[str, list[ast.Name]] = {}
        for node in self.all(ast.Name):
            names.setdefault(node.id, []).append(node)
        return names

    @cached_property
    def packed(self) -> ast.arg | None:
        """The `**kwargs` parameter."""
        return None if isinstance(self.function.node, ast.Module) else self.function.node.args.kwarg

    def all(self, kind: type[N]) -> list[N]:
        return sorted(self._by_kind.get(kind, ()), key=span)

    @cached_property
    def _by_kind(self) -> dict[type, list[Any]]:
        found: dict[type, list[Any]] = {}
        for node in self.nodes:
            found.setdefault(type(node), []).append(node)
        return found

    def locate(self, node: ast.AST) -> Location:
        return self.module.locate(node)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """The node and all that holds it, from the inside out."""
        yield node
        while node in self.parents:
            node = self.parents[node]
            yield node

    def statement(self, node: ast.AST) -> ast.AST:
        return next((outer for outer in self.ancestors(node) if isinstance(outer, ast.stmt)), node)

    def may_follow(self, first: ast.AST, second: ast.AST) -> bool:
        """Whether `second` can run after `first`, as in the next turn of a loop or in a closure."""
        around = list(self.ancestors(second))[:-1]
        loops = {node for node in around if isinstance(node, ast.For | ast.While)}
        is_closure = any(isinstance(node, FunctionNode | ast.Lambda) for node in around)
        return is_closure or not loops.isdisjoint(self.ancestors(first)) or self.precedes(first, second)

    def precedes(self, first: ast.AST, second: ast.AST) -> bool:
        return span(first)[2:] <= span(second)[:2] and not self.split(first, second)

    def always_precedes(self, first: ast.AST, second: ast.AST) -> bool:
        statement = self.statement(first)
        return self.precedes(statement, second) and not set(self._block(statement)).isdisjoint(self.ancestors(second))

    def split(self, one: ast.AST, other: ast.AST) -> ast.expr | None:
        """The test that lets only one of the two run."""
        first, second = sorted((one, other), key=span)
        around_second = set(self.ancestors(second))
        for inner in self.ancestors(first):
            outer = self.parents.get(inner)
            if inner in around_second:
                break
            if isinstance(outer, ast.If) and inner is not outer.test:
                arm = self._block(inner)
                leaves = isinstance(arm[-1], ast.Return | ast.Raise)
                if around_second.isdisjoint(arm) and (leaves or outer in around_second):
                    return outer.test
            elif isinstance(outer, ast.IfExp) and inner is not outer.test and outer in around_second:
                return outer.test
            elif isinstance(outer, ast.Match) and inner is not outer.subject and outer in around_second:
                return outer.subject
        return None

    def _block(self, statement: ast.AST) -> list[ast.AST]:
        blocks = (getattr(self.parents.get(statement), field, None) for field in ("body", "orelse", "finalbody"))
        return next((block for block in blocks if isinstance(block, list) and statement in block), [statement])


@tracked()
def scope_of(project: Project, function: Function) -> Scope:
    return Scope(project, function)


def scopes_in(project: Project, module: Module, *texts: str) -> Iterator[Scope]:
    """The module's own statements, and each function whose source holds one of the texts, if any are given."""
    present = [text for text in texts if text in module.source.text]
    lines = {number for text in present for number in module.source.lines_with(text)}
    for function in module.functions() if present or not texts else ():
        node = function.node
        if isinstance(node, ast.Module) or not texts or not lines.isdisjoint(range(node.lineno, span(node)[2] + 1)):
            yield scope_of(project, function)


def scopes_mentioning(project: Project, text: str, near: Module, limit: int | None = None) -> Iterator[Scope]:
    """Those of the near module first. Past `limit` files, only those that speak of timeouts count, or else none."""
    yield from scopes_in(project, near, text)
    paths = project.files_containing(text)
    if limit and len(paths) > limit:
        paths = tuple(path for path in paths if path in project.files_containing("timeout"))
    for path in () if limit and len(paths) > limit else paths:
        if path != near.path and (module := project.module(path)):
            yield from scopes_in(project, module, text)
