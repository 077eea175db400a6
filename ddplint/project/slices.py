"""Which names a function's results, stores and tests depend on, whatever the order of its statements."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ddplint.project.syntax import Dotted, FunctionNode, Usage, usage_of

RESULT: Dotted = ("<result>",)
TESTS: Dotted = ("<tests>",)
STORES: Dotted = ("<stores>",)
TEXT = "<text>"  # begins the name that stands for a string, which may name an environment variable


class Slices:
    def __init__(self, body: Sequence[Any] | ast.expr, outer_names: Iterable[str]) -> None:
        self._sources: dict[Dotted, set[Dotted]] = {}
        self._outer_names = set(outer_names)
        self._add([ast.Return(body)] if isinstance(body, ast.expr) else body, set())

    def sources(self, target: Dotted) -> set[Dotted]:
        found: set[Dotted] = set()
        waiting = list(self._sources.get(target, ()))
        while waiting:
            name = waiting.pop()
            if name not in found:
                found.add(name)
                waiting += self._sources.get(name, ())
                waiting += self._sources.get(name[:1], ()) if len(name) > 1 and name[:1] not in found else ()
        return found

    def _add(self, block: Sequence[ast.stmt], tests: set[Dotted]) -> None:
        for node in block:
            if type(node) is ast.Assign:  # by far the commonest
                self._add_flows(usage_of([*node.targets, node.value]), tests)
            elif type(node) is ast.Expr:
                if isinstance(node.value, ast.Yield | ast.YieldFrom):
                    self._add_flows(usage_of([node.value]), tests)
            elif isinstance(node, FunctionNode):
                self._flow([(node.name,)], _inputs(usage_of([node])))
            elif isinstance(node, ast.If | ast.While):
                own = _inputs(usage_of([node.test]))
                self._flow([TESTS], own)
                self._add(node.body + node.orelse, tests | own)
                tests = tests | own if isinstance(node.body[-1], ast.Return | ast.Continue | ast.Break) else tests
            elif not isinstance(node, ast.ClassDef):
                header = (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr | ast.withitem))
                self._add_flows(usage_of(header), tests, returns=type(node) is ast.Return)
                self._add(list(_nested_blocks(node)), tests)

    def _add_flows(self, usage: Usage, tests: set[Dotted], returns: bool = False) -> None:
        targets = [*usage.stores, *([RESULT] if returns or usage.yields else [])]
        if any(len(name) > 1 or name[0] in self._outer_names for name in usage.stores):
            targets.append(STORES)
        self._flow(targets, _inputs(usage) | tests)

    def _flow(self, targets: Iterable[Dotted], sources: set[Dotted]) -> None:
        for target in targets:
            self._sources.setdefault(target, set()).update(sources)


def _inputs(usage: Usage) -> set[Dotted]:
    return usage.references.union([(TEXT, text) for text in usage.strings]) if usage.strings else usage.references


def _nested_blocks(node: ast.stmt) -> Iterator[ast.stmt]:
    for name in ("body", "orelse", "finalbody"):
        yield from getattr(node, name, ())
    for clause in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
        yield from clause.body
