"""What the tests around a library's call say about its receiver and its group."""

from __future__ import annotations

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.events import Event
from ddplint.analysis.domain.values import Operand, Site
from ddplint.analysis.interpret.frames import Frame, Ref
from ddplint.analysis.models.context import Call
from ddplint.ir.nodes import Id
from ddplint.program.library import ANY_VALUE


def narrowed(events: list[Event], call: Call, frame: Frame) -> list[Event]:
    """A test that only makes sure of an operand is expected to pass. One for another class casts doubt on the call."""
    group, receiver = _node(frame, call.argument(call.entry.group)), _node(frame, call.receiver)
    for arm in (one for one in frame.summary.around(call.at.position) if one.kind == "if" and one.outcome):
        test = frame.nodes[arm.test]
        is_of_group = group == (test[2][0] if test[0] == "operation" and test[1] == "IsNot" else arm.test)
        classes = _classes(frame, arm.test, receiver)
        if is_of_group or (classes and call.callee.startswith(ANY_VALUE)):
            events = [one._replace(expected=Site(frame.scope, arm.span)) for one in events]
        elif classes and not any(map(call.catalog.classes.get, classes)):
            unsure = frame.guards.assumed(Assumption(Assumed.COMMUNICATES))
            events = [one._replace(guard=one.guard & unsure) for one in events]
    return events


def _node(frame: Frame, operand: Operand | None) -> Id | None:
    return operand.position if isinstance(operand, Ref) and operand.frame is frame else None


def _classes(frame: Frame, test: Id, subject: Id | None) -> list[str]:
    """The libraries' classes that an `isinstance` of a node names."""
    node = frame.nodes[test]
    if node[0] != "call" or frame.nodes[node[1]] != ("global", "isinstance") or node[2][:1] != (subject,):
        return []
    return [one.name for one in frame.program.names.static(frame.scope, node[2][-1]) if one.kind == "external"]
