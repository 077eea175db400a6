"""Quick readings of syntax trees, which visit statements and leave expressions alone."""

import ast
from collections.abc import Iterator, Sequence

Def = ast.FunctionDef | ast.AsyncFunctionDef
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")


def statements(body: Sequence[ast.AST], nested: bool = False) -> Iterator[ast.AST]:
    """Yields the statements of one scope, and with `nested` those of the scopes inside it."""
    for node in body:
        yield node
        if (hasattr(node, "body") or type(node) is ast.Match) and (nested or not isinstance(node, Def | ast.ClassDef)):
            yield from statements([inner for block in _BLOCKS for inner in getattr(node, block, ())], nested)


def functions(scope: ast.Module | ast.ClassDef) -> dict[str, Def]:
    return {node.name: node for node in statements(scope.body) if isinstance(node, Def)}


def dotted(node: ast.AST | None) -> str:
    """Spells `a.b.c`. A root that is not a name is left empty."""
    return f"{dotted(node.value)}.{node.attr}" if type(node) is ast.Attribute else getattr(node, "id", "")


def receiver(method: Def) -> str:
    return next((parameter.arg for parameter in (*method.args.posonlyargs, *method.args.args)), "")
