"""Calls deep in a trace share one frame if they pass the same constants. Callables and objects get their own."""

from __future__ import annotations

from collections.abc import Hashable

from ddplint.analysis.domain.events import Event
from ddplint.analysis.domain.values import (
    KIND,
    MODE,
    Arguments,
    Const,
    Container,
    Known,
    Named,
    Operand,
    Unknown,
    Value,
)
from ddplint.analysis.interpret.frames import Frame, Ref, bound
from ddplint.analysis.interpret.surroundings import At
from ddplint.analysis.interpret.variables import managing
from ddplint.limits import EXACT_DEPTH

_MUTED = ("gradients", "gradient-sync")
_ANY = Unknown(0)


def shared(call: At, inner: Frame) -> Frame | None:
    """The frame that can stand for a callee's own. Its other parameters are whatever any caller passes."""
    scope, interpreter, given = inner.scope, inner.interpreter, inner.arguments
    is_closed = scope.parent is not None and inner.closure is interpreter.root(scope.parent)
    if inner.entry or not is_closed or not given or given.rest or given.mappings:
        return None
    passed = {at: _abstract(one) for at in range(len(scope.body.signature)) if (one := bound(inner, at))}
    is_apart = call.subject.module.path in inner.program.sharding.apart
    if is_apart or scope.named(MODE) or _is_switched(call) or None in passed.values() or len(passed) < len(given.all()):
        return None
    muted = tuple(filter(call.is_muted, _MUTED))
    key: Hashable = (scope, *passed.items(), muted)
    if key not in interpreter.shared:
        root, names = interpreter.root(scope), [one[0] for one in scope.body.signature]
        keywords: dict[str, Operand] = {
            names[at]: Known(value) if value and value is not _ANY else Ref(root, at, 0) for at, value in passed.items()
        }
        frame = interpreter.shared[key] = Frame(
            interpreter, scope, hash(key), Arguments((), keywords), None, inner.closure
        )
        frame.depth, frame.muted = EXACT_DEPTH + 1, muted
    return interpreter.shared[key]


def _is_switched(call: At) -> bool:
    """Whether a function or a context on the way to a call assigns a global variable, which the callee may test."""
    for one in call.frame.stack(call.position):
        blocks = (region.test for region in one.frame.summary.around(one.position) if region.kind == "with")
        active = [one.frame.scope, *(function for at in blocks for function in managing(one.frame, at))]
        if any(function.assigns_outer for function in active):
            return True
    return False


def _abstract(operand: Operand) -> Value | None:
    if isinstance(operand, Ref) and operand.frame.nodes[operand.position][0] not in ("const", "parameter", "global"):
        scope, position, program = operand.frame.scope, operand.position, operand.frame.program
        is_made = operand.frame.nodes[position][0] != "attribute" and program.holds_object(scope, position)
        return None if is_made or program.absence.may_test_rank(scope, position) else _ANY
    value = operand.get(KIND)
    return value if type(value) in (Const, Named) else _ANY if type(value) in (Unknown, Container) else None


def moved(event: Event, deeper: int) -> Event:
    """An event of a shared frame, as it is at a call so many levels further down."""
    if not deeper:
        return event
    branches = tuple([one._replace(depth=one.depth + deeper) for one in event.branches])
    chain = (
        one._replace(handed_from=one.handed_from + deeper) if one.handed_from and one.handed_from > 0 else one
        for one in event.chain
    )
    return event._replace(branches=branches, chain=tuple(chain))
