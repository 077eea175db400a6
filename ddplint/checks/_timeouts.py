"""The places, phrases and steps that the timeout rules share."""

from __future__ import annotations

import ast
import os

from ddplint.analysis.domain.values import Site
from ddplint.analysis.matching.timeouts.expressions import Expr
from ddplint.analysis.matching.timeouts.groups import Creation
from ddplint.catalog.entries import Call
from ddplint.checks._code import Code
from ddplint.finding import Location, Step
from ddplint.ir.nodes import NOTHING

BACKEND_DEFAULT = "the backend's default timeout (10 or 30 minutes)"


def site_of(at: Expr) -> Site:
    return at.frame.site(at.position)


def written(code: Code, value: Expr) -> ast.expr | None:
    """A value as its user spells it, which may be as a variable."""
    user = Expr(value.frame, value.user)
    node, syntax = user.node, code.syntax(site_of(user))
    if node[0] == "call" and isinstance(syntax, ast.Call):
        # Equal constants are one node, and a timeout is seldom the first of them.
        pairs = zip((*node[2], *node[4]), (*syntax.args, *(one.value for one in syntax.keywords)), strict=True)
        return dict(pairs).get(value.position)
    if node[0] == "dict" and isinstance(syntax, ast.Dict):
        return dict(zip(node[2], syntax.values, strict=True)).get(value.position)
    statements = (one for one in ast.walk(body_of(code, value)) if isinstance(one, ast.Assign))
    return next((one.value for one in statements if syntax in one.targets), None)


def site_written(code: Code, value: Expr) -> Site:
    if value.user == NOTHING:
        return site_of(value)
    return code.part(value.frame.site(value.user), written(code, value))


def site_of_key(code: Code, holder: Site, name: str) -> Site:
    """Where a call, a dict or an item spells a key."""
    for one in ast.walk(code.syntax(holder) or ast.Pass()):
        if (isinstance(one, ast.keyword) and one.arg == name) or (isinstance(one, ast.Constant) and one.value == name):
            return Site(
                holder.scope, (one.lineno, one.col_offset, one.end_lineno or one.lineno, one.end_col_offset or 0)
            )
    return holder


def body_of(code: Code, at: Expr) -> ast.AST:
    """The syntax of the scope that holds a node."""
    site = Site(at.scope, at.scope.span)
    return (at.scope.parent and code.syntax(site)) or code.tree(site)


def in_function(site: Site) -> Site:
    """The fields of a class, and lambdas, belong to the function or module around them."""
    scope = site.scope
    while scope.parent and (scope.kind == "class" or scope.name == "<lambda>"):
        scope = scope.parent
    return Site(scope, site.span)


def locate(code: Code, at: Expr) -> Location:
    return code.locate(site_of(at))


def length(seconds: float) -> str:
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= size and (seconds % size == 0 or seconds >= 10 * 86400):
            count = round(seconds / size)
            return f"{count:,} {unit}{'s' * (count != 1)}"
    return f"{seconds:g} second{'s' * (seconds != 1)}"


def default_of(entry: Call) -> str:
    return f"the default timeout of {length(entry.default_timeout)}" if entry.default_timeout else BACKEND_DEFAULT


def place(location: Location, seen_from: Location) -> str:
    if location.path == seen_from.path:
        return f"line {location.line}"
    return f"{os.path.basename(location.path)}:{location.line}"


def maker(code: Code, made: Creation) -> str:
    """The call, and the framework's call that it leads to."""
    last = made.chain[-1].call
    through = f" (through `{last.name}`, {place(locate(code, last), locate(code, made.call))})"
    return f"`{made.call.name}`{through if made.inner else ''}"


def outcome(made: Creation) -> str:
    actions = {"world": "makes the process group", "subgroup": "makes a subgroup", "mesh": "makes the mesh's groups"}
    own = f"a timeout of {length(made.seconds) if made.seconds else 'its own'}"
    action = actions.get(made.entry.creates, "leaves the process group")
    return f"{action} with {default_of(made.entry) if made.timing == 'missing' else own}"


def steps_to(code: Code, made: Creation) -> tuple[Step, ...]:
    *calls, last = (link.call for link in made.chain)
    steps = (Step("call", locate(code, call), f"calls `{call.name}`") for call in calls)
    return (*steps, Step("operation", locate(code, last), outcome(made)))
