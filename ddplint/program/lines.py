"""Finds the nodes of a line of source."""

from __future__ import annotations

from ddplint.ir.nodes import Id
from ddplint.program.scopes import Module, Point, Scope


def scopes_around(module: Module, line: int) -> list[Scope]:
    """Outermost first."""
    scopes = map(module.scope, range(len(module.ir.scopes)))
    return [scope for scope in scopes if not scope.parent or scope.span[0] <= line <= scope.span[2]]


def nodes_on(scope: Scope, line: int) -> list[Id]:
    """Those that begin on a line, or else the innermost one that spans it."""
    spans = {at: Point(scope, at).span for at, node in enumerate(scope.nodes) if node[0] not in ("leave", "const")}
    around = [at for at, span in spans.items() if span != scope.span and span[0] <= line <= span[2]]
    return [at for at in around if spans[at][0] == line] or [at for at in around if scope.nodes[at][0] != "caught"][:1]
