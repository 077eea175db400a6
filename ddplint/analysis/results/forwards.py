"""Finds each `forward` of a file whose result depends on the mode, and the test that decides it."""

import ast
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

from ddplint.analysis.results.contrast import contrast
from ddplint.analysis.results.one_mode import TRAINING, mode_names
from ddplint.analysis.results.shapes import ModeShapes
from ddplint.analysis.results.syntax import Def, dotted, functions, receiver, statements


def mode_shapes(tree: ast.Module, text: str) -> list[ModeShapes]:
    """Reads only the methods whose text mentions the mode, and infers only where a test of it may shape the result."""
    lines = list(accumulate((part.count("\n") for part in text.split(f".{TRAINING}")[:-1]), initial=1))[1:]
    found = []
    for name, cls in _classes(tree.body, lines, "") if lines else ():
        methods = functions(cls)
        forward = methods.get("forward")
        if forward and (test := _deciding_test(methods, lines)) and not _only_scales(forward):
            from ddplint.analysis.results.returned import results  # astroid is slow to import

            if shapes := contrast(*results(tree, methods)):
                span = (test.lineno, test.col_offset, test.end_lineno or 0, test.end_col_offset or 0)
                found.append(ModeShapes(forward.lineno, f"{name}.forward", *shapes[:2], span, shapes[2]))
    return found


def _classes(body: list[ast.stmt], lines: list[int], prefix: str) -> Iterator[tuple[str, ast.ClassDef]]:
    for node in statements([statement for statement in body if _holds(statement, lines)]):
        if isinstance(node, ast.ClassDef):
            yield prefix + node.name, node
        if isinstance(node, Def | ast.ClassDef):
            yield from _classes(node.body, lines, f"{prefix}{node.name}.")


def _holds(node: ast.stmt | ast.expr, lines: list[int]) -> bool:
    index = bisect_left(lines, node.lineno)
    return index < len(lines) and lines[index] <= (node.end_lineno or 0)


def _deciding_test(methods: dict[str, Def], lines: list[int]) -> ast.expr | None:
    """Picks a test in `forward` or a method that it calls. Baselines rest on this order."""
    forward = methods["forward"]
    ranked = [
        ((strength == 2, method is not forward, name, strength, -branch.lineno, branch.col_offset), branch.test)
        for name, method in methods.items()
        if _holds(method, lines)
        for strength, branch in _branches(method, methods, lines)
        if method is forward or f"{receiver(forward)}.{name}(" in ast.unparse(forward)
    ]
    return min(ranked, key=lambda entry: entry[0])[1] if ranked else None


def _branches(method: Def, methods: dict[str, Def], lines: list[int]) -> Iterator[tuple[int, ast.If | ast.IfExp]]:
    """Yields the branches on the mode that return (0), that may build a structure (1), or that pick a value (2)."""
    names = mode_names(method)
    nodes = list(statements(method.body, nested=True))
    returned = [arm for node in nodes if type(node) is ast.Return and node.value for arm in _arms(node.value)]
    variables = {node.id for node in returned if type(node) is ast.Name}
    changes = [node for node in nodes if _changed(node) in variables] if variables else []
    values = [arm for node in changes for arm in _assigned(node)]
    branches = [n for n in (*nodes, *returned, *values) if isinstance(n, (ast.If, ast.IfExp))]
    for branch in branches:
        if (len(names) > 1 or _holds(branch.test, lines)) and names & set(map(dotted, ast.walk(branch.test))):
            inside = list(statements([branch], nested=True)) if isinstance(branch, ast.If) else []
            if branch in returned or any(type(node) is ast.Return for node in inside):
                yield 0, branch
            elif branch in values or any(node in changes for node in inside):
                if any(_may_be_structure(value, methods) for value in values):
                    yield 1, branch
                elif values and not isinstance(branch.test, ast.BoolOp):
                    yield 2, branch


def _only_scales(forward: Def) -> bool:
    """Stochastic depth returns its input or a product. It is too common to be worth inferring."""
    nodes = list(statements(forward.body))
    inputs = {parameter.arg for parameter in forward.args.args} - set(map(_changed, nodes))
    others = [node.value for node in nodes if type(node) is ast.Return and dotted(node.value) not in inputs]
    products = [value for value in others if type(value) is ast.BinOp and type(value.op) is ast.Mult]
    repeats = any(isinstance(node, ast.List | ast.Tuple) for product in products for node in ast.walk(product))
    return type(forward.body[-1]) is ast.Return and products == others and not repeats


def _arms(value: ast.expr) -> list[ast.expr]:
    return [value, *_arms(value.body), *_arms(value.orelse)] if isinstance(value, ast.IfExp) else [value]


def _assigned(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Assign(targets=[ast.Name()]) | ast.AnnAssign(target=ast.Name()) if node.value:
            return _arms(node.value)
    return []


def _changed(node: ast.AST) -> str:
    """Names the variable that a statement assigns, stores into, or calls a method of."""
    match node:
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target) | ast.AugAssign(target=target):
            return dotted(target.value if isinstance(target, ast.Subscript) else target)
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner))):
            return dotted(owner)
    return ""


def _may_be_structure(value: ast.expr, methods: dict[str, Def]) -> bool:
    match value:
        case ast.BinOp():
            return _may_be_structure(value.left, methods) or _may_be_structure(value.right, methods)
        case ast.Call(func=ast.Attribute(attr=name)):
            return name[:1].isupper() or name in methods
    return not isinstance(value, ast.Attribute | ast.Subscript | ast.IfExp | ast.UnaryOp)
