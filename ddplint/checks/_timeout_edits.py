"""The argument that would give a group its timeout, where one is at hand and means the same there."""

from __future__ import annotations

import ast

from ddplint.analysis.matching.timeouts.candidates import Drop
from ddplint.analysis.matching.timeouts.expressions import Expr, rest_of
from ddplint.analysis.matching.timeouts.groups import Creation
from ddplint.analysis.matching.timeouts.settings import parameter
from ddplint.checks import _timeouts as timeouts
from ddplint.checks._code import Code
from ddplint.finding import Fix
from ddplint.program.places import RECEIVER, place

_PURE = ("timedelta", "int", "float", "max", "min", "round", "getattr", "getenv", "get", "total_seconds")


def passing_on(code: Code, drop: Drop, gap: Creation) -> Fix | None:
    if drop.cause == "sibling":
        return drop.sibling and copying(code, drop.sibling, gap)
    if drop.cause == "forwarding-sibling":
        rest = rest_of(gap.call.frame) if "" not in dict(gap.call.items) else None
        return rest and _adding(code, gap, f"**{rest.name}")
    is_variable = drop.cause == "parameter" or (drop.cause == "value" and drop.at.label == drop.name)
    value = _converted(drop, gap.unit) if is_variable and drop.at.precedes(gap.call) else ""
    is_at_hand = value and _means_the_same(code, ast.Name(drop.name), drop.at, gap.call)
    return _adding(code, gap, f"{gap.keyword}={value}") if is_at_hand else None


def copying(code: Code, timed: Creation, untimed: Creation) -> Fix | None:
    """Gives one group the timeout of another, unless computing it again could change something."""
    given = timed.value
    if not given or not timed.unit or timed.unit != untimed.unit or given.scope.module is not untimed.call.scope.module:
        return None
    value = timeouts.written(code, given)
    if not value or not all(map(_is_pure, ast.walk(value))) or _may_change(given, untimed.call):
        return None
    is_same = _means_the_same(code, value, Expr(given.frame, given.user), untimed.call)
    return _adding(code, untimed, f"{untimed.keyword}={ast.unparse(value)}") if is_same else None


def _may_change(value: Expr, target: Expr) -> bool:
    """Whether a mapping from which a value is read is changed in place between there and the target."""
    first, last = sorted((value.user, target.position)) if value.frame is target.frame else (value.user, _ALWAYS)
    for part in value.slice() if not value.label else ():
        holder = part.callee.node
        if holder[0] == "item" or (holder[0] == "attribute" and holder[2] == "get"):
            root, path = place(part.frame.nodes, holder[1])
            own = (one for one in value.scope.writes.get(root, ()) if one.slot == RECEIVER)
            writes = (one for one in own if one.path[: len(path)] == path)
            if any(first < one.position < last and Expr(value.frame, one.position).name != "get" for one in writes):
                return True
    return False


def _converted(drop: Drop, unit: str) -> str:
    """The variable as a call that reads this unit needs it; empty if that is not plain."""
    kind, counts, scope = drop.amount.kind, drop.amount.unit, drop.at.scope
    if unit != "duration":
        return drop.name if kind == "number" and counts == unit != "" else ""
    if kind != "number":
        return drop.name if kind == "duration" else ""
    default = parameter(drop.at).value if drop.cause == "parameter" else None
    for maker in () if default and not default.choices() else ("timedelta", "datetime.timedelta"):
        if any(one.name == "datetime.timedelta" for one in drop.at.frame.program.names.annotated(scope, maker)):
            return f"{maker}({counts or 'seconds'}={drop.name})"
    return ""


def _is_pure(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return ast.unparse(node.func).rpartition(".")[2] in _PURE
    return not isinstance(node, ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom)


def _means_the_same(code: Code, value: ast.expr, origin: Expr, target: Expr) -> bool:
    """Whether every name in the value is bound at the target, and nothing rebinds it between the two."""
    home, body = timeouts.body_of(code, origin), timeouts.body_of(code, target)
    line = timeouts.site_of(target).span[0]
    start = min(line - 1, timeouts.site_of(origin).span[0])
    module = code.tree(timeouts.site_of(target))
    shared = {name for one in ast.walk(module) if isinstance(one, ast.Global | ast.Nonlocal) for name in one.names}
    for text in (
        ast.unparse(one) for one in ast.walk(value) if isinstance(one, ast.Name | ast.Attribute | ast.Subscript)
    ):
        here = _bindings(body, text)
        if home is not body:
            inner = {home, body} - {module}
            is_same = not any(_bindings(one, text) for one in inner) and len(_bindings(module, text)) <= 1
            is_same &= all(one.scope.parent is None or not _is_nested(one) for one in (origin, target))
            is_same &= body is not module or all(at < line for at, _ in here)
        else:
            is_bound = not here or not text.isidentifier() or any(at < line <= end for at, end in here)
            is_same = is_bound and all(at <= start or end == _ALWAYS for at, end in here)
        if text in shared or not is_same:
            return False
    return True


_ALWAYS = 1 << 62


def _is_nested(at: Expr) -> bool:
    outer = at.scope.owner or at.scope
    return bool(outer.parent and outer.parent.parent)


def _bindings(scope: ast.AST, text: str) -> list[tuple[int, int]]:
    """The line of each binding of a name or a place in a scope, and the last line of the block that holds it."""
    found, pending = [], [(scope, _ALWAYS - 1)]
    for node, end in pending:
        if isinstance(node, ast.arg) and node.arg == text:
            found.append((0, _ALWAYS))
        elif isinstance(node, ast.alias) and (node.asname or node.name.partition(".")[0]) == text:
            found.append((node.lineno, end))
        elif isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            found += [(node.lineno, end)] * (ast.unparse(node) == text)
        if node is scope or not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda):
            for _, field in ast.iter_fields(node):
                children = [one for one in (field if isinstance(field, list) else [field]) if isinstance(one, ast.AST)]
                last = children[-1] if children else None
                pending += [(one, last.end_lineno or end if isinstance(last, ast.stmt) else end) for one in children]
    return found


def _adding(code: Code, made: Creation, argument: str) -> Fix | None:
    if not made.keyword or made.value or made.keyword in dict(made.call.items):
        return None
    given = () if made.inner else made.entry.parameters[: len(made.call.arguments)]
    fix = Fix("add-argument", timeouts.locate(code, made.call), argument, f"Pass `{argument}`", safe=False)
    return None if made.keyword in given else fix
