"""A method's source as it runs in one mode: the arms of the other mode, and what follows an exit, are cut."""

import ast

from ddplint.analysis.results.syntax import Def, dotted, receiver, statements

TRAINING = "training"  # the attribute that holds a module's mode


def mode_names(method: Def) -> set[str]:
    """Finds `self.training`, and the variables that only ever copy it."""
    flag = f"{receiver(method)}.{TRAINING}"
    assignments = (node for node in statements(method.body, nested=True) if type(node) is ast.Assign)
    copies = [dotted(node.targets[0]) for node in assignments if dotted(node.value) == flag]
    nodes = ast.walk(method) if copies else ()
    stores = [getattr(n, "arg", dotted(n)) for n in nodes if type(getattr(n, "ctx", n)) in (ast.Store, ast.arg)]
    return {flag, *(name for name in copies if name.isidentifier() and stores.count(name) == 1)}


def source_in_mode(function: Def, training: bool) -> str:
    (copy,) = ast.parse(ast.unparse(function)).body  # several times quicker than `deepcopy`
    assert isinstance(copy, Def)
    copy.body = _OneMode(mode_names(function), training).block([*copy.body, ast.Return(None)])
    return ast.unparse(copy)


class _OneMode(ast.NodeTransformer):
    def __init__(self, names: set[str], training: bool) -> None:
        self._names = names
        self._training = training

    def block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        kept: list[ast.stmt] = []
        for statement in body:
            visited = self.visit(statement)
            kept += visited if isinstance(visited, list) else [visited]
            if _leaves(kept):
                break
        return kept

    def visit_If(self, node: ast.If) -> list[ast.stmt]:
        truth = self._truth(node.test)
        if truth is None:
            return [ast.If(node.test, self.block(node.body), self.block(node.orelse))]
        return self.block(node.body if truth else node.orelse) or [ast.Pass()]

    def visit_With(self, node: ast.With) -> list[ast.stmt]:
        return self.block(node.body)

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        truth = self._truth(node.test)
        chosen: ast.AST = self.generic_visit(node) if truth is None else self.visit(node.body if truth else node.orelse)
        return chosen

    def _truth(self, test: ast.expr) -> bool | None:
        match test:
            case ast.UnaryOp(op=ast.Not()):
                truth = self._truth(test.operand)
                return None if truth is None else not truth
            case ast.BoolOp():
                decisive, truths = isinstance(test.op, ast.Or), [self._truth(value) for value in test.values]
                return decisive if decisive in truths else None if None in truths else not decisive
            case ast.Compare(ops=[operator], comparators=[ast.Constant(value=bool(expected))]):
                truth = self._truth(test.left)
                return None if truth is None else (truth == expected) == isinstance(operator, ast.Is | ast.Eq)
        return self._training if dotted(test) in self._names else None


def _leaves(body: list[ast.stmt]) -> bool:
    match body[-1:]:
        case [ast.If() as branch]:
            return _leaves(branch.body) and _leaves(branch.orelse)
        case [ast.Try() as attempt]:
            return _leaves(attempt.body + attempt.orelse) and all(_leaves(arm.body) for arm in attempt.handlers)
        case [ast.Return() | ast.Raise() | ast.While(test=ast.Constant(value=True))]:
            return True
    return False
