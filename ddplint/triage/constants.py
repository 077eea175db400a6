"""Whether a test is computed from constants and command-line options alone, and so is the same on every rank."""

from __future__ import annotations

from ddplint.analysis.matching.timeouts import settings
from ddplint.analysis.matching.timeouts.expressions import Expr, callers, helpers, passed
from ddplint.ir.nodes import operands

MOST_PARTS = 200
_COMPUTED = ("operation", "phi", "carried", "read", "more", "each", "unpack", "item")
_COUNTING = (("global", "range"), ("global", "enumerate"), ("global", "len"))


def is_constant(test: Expr) -> bool:
    pending = [Expr(test.frame, test.position)]
    for one in pending:
        parts = _parts(one)
        if parts is None or len(pending) > MOST_PARTS:
            return False
        pending += [part for part in (Expr(part.frame, part.position) for part in parts) if part not in pending]
    return True


def _parts(one: Expr) -> list[Expr] | None:
    """What a value is made of. None if that is out of sight."""
    node = one.node
    if node[0] == "const" or node == ("global", "__name__"):
        return []
    if node[0] in _COMPUTED or node[:2] == ("sequence", "tuple"):  # a list may be changed from anywhere
        return [one.operand(at) for at in operands(node)]
    if node[0] == "call":
        return one.arguments if one.callee.node in _COUNTING else None
    if node[0] == "parameter":
        return _arguments(one)
    found = settings.sources(one) if node[0] in ("attribute", "global") else []
    if len(found) != 1:  # which of several stores ran may differ
        return None
    if found[0].is_settable and found[0].at.scope.kind != "class":  # an option
        return []
    return [found[0].value] if found[0].value and not found[0].is_settable else None


def _arguments(parameter: Expr) -> list[Expr] | None:
    default, calls = settings.parameter(parameter).value, callers(parameter.frame)
    given = [passed(call, parameter.name, names) for call in calls for _, names in helpers(call)]
    values = [default if one == "missing" else one for one in given]
    known = [one for one in values if isinstance(one, Expr)]
    return known if calls and len(calls) <= len(known) == len(values) else None
