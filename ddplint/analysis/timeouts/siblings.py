"""One way of making the world group lacks the timeout that another way gets."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ddplint.analysis.timeouts.amounts import Amount, duration_parts
from ddplint.analysis.timeouts.bindings import text_of
from ddplint.analysis.timeouts.drop import Cause, Drop, untimed
from ddplint.analysis.timeouts.groups import Creation, worlds, worlds_in
from ddplint.analysis.timeouts.scope import Scope
from ddplint.catalog.entries import Call
from ddplint.project.syntax import dotted


def drops_among_siblings(scope: Scope) -> Iterator[Drop]:
    made = worlds(scope)
    timed = [c for c in made if c.is_timed or (c.timing == "forwarded" and c.unit == "duration")]
    for group in filter(_lacks_one, made):
        call = group.site.call
        others = [other for other in timed if scope.split(call, other.site.call) or _replaces(call, other)]
        earlier = (other for other in made if other.timing != "missing" and other not in others)
        if any(scope.precedes(other.site.call, call) for other in earlier):
            continue
        # One literal, in one branch, may be meant for that branch's backend alone.
        shared = (other for other in others if not _is_literal(other) or _differs_in_launch(group, other))
        meant = others if len(others) > 1 else [*shared] or [other for other in others if _replaces(call, other)]
        if meant:
            yield _drop(scope, group, min(meant, key=lambda other: abs(other.site.call.lineno - call.lineno)))
    if scope.packed and scope.packed.arg not in scope.names and (deaf := untimed(made)):
        twins = (twin for twin in worlds_in(scope.project, scope.module) if twin.timing == "forwarded")
        if twin := next((twin for twin in twins if twin.entry is deaf.entry), None):
            yield _drop(scope, deaf, twin)


def _differs_in_launch(untimed: Creation, timed: Creation) -> bool:
    """Both may be for NCCL, and the untimed call has arguments of its own, as for another launcher."""
    own, other = untimed.site.arguments.named, timed.site.arguments.named
    backends = (text_of(own.get("backend")), text_of(other.get("backend")))
    return backends in (("nccl", "nccl"), ("", "nccl")) and not own.keys() <= other.keys()


def _drop(scope: Scope, group: Creation, sibling: Creation) -> Drop:
    cause: Cause = "forwarding-sibling" if sibling.timing == "forwarded" else "sibling"
    value = Amount("duration", sibling.seconds)
    return Drop(cause, scope, sibling.site.call, sibling.site.name, value, group)


def _lacks_one(creation: Creation) -> bool:
    """A trainer that is given no strategy may be the branch for one device."""
    entry, named = creation.entry, creation.chain[-1].site.arguments.named
    return creation.timing == "missing" and (bool(entry.creates) or entry.handlers in named)


def _is_literal(creation: Creation) -> bool:
    parts = duration_parts(creation.site.scope, creation.value) if creation.value else None
    return creation.is_fixed and not any(map(dotted, parts.values() if parts else [creation.value]))


def _replaces(call: ast.Call, first: Creation) -> bool:
    """Whether the call makes the group anew, after the first attempt failed or its group was destroyed."""
    scope = first.site.scope
    for handler in scope.ancestors(call):
        if isinstance(handler, ast.ExceptHandler) and dotted(handler.type) != ("TypeError",):
            tried = getattr(scope.parents[handler], "body", [])
            return not set(tried).isdisjoint(scope.ancestors(first.site.call))
    enders = {
        name.rpartition(".")[2] for entry in scope.project.catalog.all(Call) if entry.destroys for name in entry.names
    }
    ends = (end for end in scope.calls if enders.intersection(dotted(end.func)[-1:]) and not end.args)
    return any(scope.precedes(first.site.call, end) and scope.precedes(end, call) for end in ends)
