"""Adds a catalog collective to the trace, with its group, root and reduction."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ddplint.analysis.conditions import FALSE, TRUE, Condition
from ddplint.analysis.interpreter.choices import options, truth
from ddplint.analysis.interpreter.operators import compare
from ddplint.analysis.interpreter.state import DESTROYED, Frame
from ddplint.analysis.trace import SHARDED_FORWARD, Act, Event, Group, Link, Site
from ddplint.analysis.unknowns import Symbol
from ddplint.analysis.values import NONE, WORLD, Arguments, Choice, Const, Instance, Method, Model, Value
from ddplint.catalog.entries import Call, Type
from ddplint.project import External
from ddplint.project.syntax import dotted

# Only ever a reason to stay silent: such a group joins one rank to inference servers, which are no part of the job.
_LEAVES_THE_JOB = re.compile("update|weight|vllm|rollout")


def communicate(frame: Frame, method: Method, arguments: Arguments, site: Site) -> None:
    entry = method.entry
    if _works_alone(method.receiver):
        return
    given = entry.unless_given and arguments.get(entry.unless_given, entry.parameters) not in (None, NONE)
    sharded = bool(entry.sharded) and (bool(given) or arguments.open or not entry.unless_given)
    if (given and not sharded) or (sharded and frame.sharding.isdisjoint(entry.sharded)) or is_destroyed(frame):
        return
    operation = method.name if entry.collective == "*" else entry.collective
    act, operation = (Act.FORWARD, SHARDED_FORWARD) if operation == "forward" else (Act.COLLECTIVE, operation)
    root = arguments.get(entry.root, entry.parameters) if entry.root else None
    if frame.depth == 1 and any(p.arg == getattr(arguments.node_of(root), "id", "") for p in frame.function.parameters):
        root = None  # with no caller to say so, a parameter called `rank` may be the source's
    group = group_of(entry, arguments, method.receiver)
    reduction = arguments.get(entry.reduction, entry.parameters) if entry.reduction else NONE
    start = len(frame.trace)
    with frame.under(enabled(frame, entry, arguments), site.node, "argument"):
        for number in _per_rank(frame, None if group else root, arguments, site):
            for how in _per_rank(frame, reduction, arguments, site):
                known, name = _known_rank(number), _reduction_name(how, arguments)
                link = Link(site, method.name)
                frame.emit(act, operation, link, group=group, root=known, reduction=name, sharded=sharded)
    frame.count("collectives", site.node)
    if len(frame.trace) > start:
        note_communication(frame, frame.trace[start])


def _works_alone(owner: Value | None) -> bool:
    if type(owner) is not Instance or type(owner.cls) is not Type or not owner.arguments:
        return False
    return any(owner.arguments.get(name) == Const(value) for name, value in owner.cls.alone_if.items())


def _known_rank(value: Value | None) -> int | None:
    return value.value if type(value) is Const and type(value.value) is int and not value.sample else None


def _reduction_name(value: Value | None, arguments: Arguments) -> str | None:
    if type(value) is External:
        return value.name.rpartition(".")[2]
    return None if value or arguments.open else "SUM"


def note_communication(frame: Frame, event: Event) -> None:
    if frame.function.module is frame.unit.module:
        frame.unit.communicating[event.chain[0].site] = event


def enabled(frame: Frame, entry: Call, arguments: Arguments) -> Condition:
    """Where the arguments make it communicate. An argument that cannot be read is taken to turn it off."""
    holds = TRUE
    for wanted, table in ((True, entry.only_if), (False, entry.unless)):
        for name, expected in table.items():
            value = arguments.get(name, entry.parameters)
            if value is None or type(value) is Symbol:
                holds &= FALSE if wanted or value else TRUE
            else:
                equal = truth(frame, compare(frame, ast.Eq, value, Const(expected)))
                holds &= equal if wanted else ~equal
    return holds


def group_of(entry: Call, arguments: Arguments, receiver: Value | None = None) -> Group | None:
    value = arguments.get(entry.group, entry.parameters) if entry.group else None
    if entry.subgroup or (entry.group and value is None and arguments.open):
        return Group(receiver)
    if value is None:
        return receiver.group if type(receiver) is Model else None
    groups = [option for _, option in options(value) if option not in (NONE, WORLD)]
    if len(groups) == 1 and type(groups[0]) is Group:
        return groups[0]
    if groups and _LEAVES_THE_JOB.search("".join(dotted(arguments.node_of(value))[-1:])):
        return Group(value, members=())
    return Group(value, optional=type(value) is Symbol and value.optional) if groups else None


def _per_rank(frame: Frame, value: Value | None, arguments: Arguments, site: Site) -> Iterator[Value | None]:
    """Yields each value that an argument has on some rank, with only those ranks active."""
    if type(value) is not Choice or not any(condition.splits_ranks for condition, _ in value.options):
        yield value
        return
    for condition, option in value.options:
        with frame.under(condition, arguments.node_of(value) or site.node, "argument"):
            yield option


def is_destroyed(frame: Frame) -> bool:
    return frame.read(DESTROYED) == Const(True)
