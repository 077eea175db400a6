"""Variables of a module, a class or a function around a frame, which other code may assign."""

from __future__ import annotations

from ddplint.analysis.domain.guards import TRUE
from ddplint.analysis.domain.joins import cause_of, join, leaves
from ddplint.analysis.domain.topology import Group
from ddplint.analysis.domain.values import COUNT, MISSING, NONE, Const, Unknown, Value
from ddplint.analysis.interpret import control
from ddplint.analysis.interpret.frames import Frame
from ddplint.analysis.interpret.inputs import called_where, merged, once
from ddplint.analysis.models import containers, data
from ddplint.ir.nodes import Id
from ddplint.limits import MOST_CALLERS
from ddplint.program.places import Path
from ddplint.program.scopes import Point, Scope


def variable(frame: Frame, position: Id, home: Scope, name: str, path: Path) -> Value:
    """A variable of a module, a class or a function around the frame."""
    holder = frame.enclosing(home)
    binding = home.body.bindings.get(name)
    is_running = holder.scope.parent is not None and [one for one in frame.stack(position) if one.frame is holder]
    at = is_running[0].position if is_running else holder.summary.end
    first = holder.value(binding, path, at) if binding is not None else MISSING
    unknown = data.project(Unknown(hash((home, name)), "input", name=name), path)
    first = containers.present(first, lambda: next((leaf for leaf in leaves(first) if leaf != MISSING), unknown))
    stores = frame.program.names.reassignments(home, name)
    if not stores:
        fields, key = frame.program.fields, path[0] if path else ""
        may_grow = path[-1:] == (COUNT,) and fields.is_touched(name) and not cause_of(first)
        may_be_set = type(first) is Const and not first.is_sample and type(key) is str and fields.is_reassigned(key)
        return unknown if may_grow or (may_be_set and not is_running) else first
    return _reassigned(frame, position, stores, path, first, unknown)


def _reassigned(frame: Frame, position: Id, stores: list[Point], path: Path, first: Value, unknown: Value) -> Value:
    for caller in frame.stack(position):
        managers = (one.test for one in caller.frame.summary.around(caller.position) if one.kind == "with")
        active = {function for at in managers for function in managing(caller.frame, at)}
        earlier = [one for one in stores if one.scope is caller.frame.scope and one.position < caller.at]
        if any(one.scope in active for one in stores):
            return Unknown(hash(unknown), "switch") if not path else unknown
        if earlier and (last := earlier[-1]).node[0] == "store":
            guard = control.reach(caller.frame, last.position, caller.at)
            if guard is TRUE:
                return caller.frame.value(last.node[3], path, last.position)
    if _is_put_back(stores):
        return first

    def work() -> Value:
        values = [first]
        for store in stores[:MOST_CALLERS]:
            writer = (
                frame.enclosing(store.scope)
                if store.scope is frame.scope and frame.arguments
                else frame.interpreter.fresh(store.scope, is_earlier=True)
            )
            value = writer.value(store.node[3], path, store.position)  # type: ignore[misc, arg-type]
            guard = control.reach(writer, store.position)
            guard &= called_where(writer) if store.scope in frame.program.handlers else TRUE
            is_group = any(type(leaf) is Group for leaf in leaves(value))  # each rank keeps the one that it is in
            values.append(value if is_group or not guard.varies else join(guard, value, unknown))
        return merged(values[1:] if values[0] == NONE else values, unknown, path)

    return once(frame, unknown, path, unknown, work)


def managing(frame: Frame, enter: Id) -> list[Scope]:
    node, graph = frame.nodes[enter], frame.program.graph
    return [*graph.reached(frame.scope, enter), *(graph.reached(frame.scope, node[1]) if node[0] == "enter" else ())]


def _is_put_back(stores: list[Point]) -> bool:
    """Whether a variable only counts how deep some context is: what is added to it is taken away again."""
    steps = [one.scope.nodes[node[3]][:2] for one in stores if (node := one.node)[0] == "store"]
    return steps.count(("operation", "Add")) == steps.count(("operation", "Sub")) == len(steps) / 2
