"""The events of one site that is no call of the project: a library's call, or a store to a control flag."""

from __future__ import annotations

from collections.abc import Iterator

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.events import Branch, Event, Link
from ddplint.analysis.domain.guards import FALSE, TRUE
from ddplint.analysis.domain.joins import is_agreed
from ddplint.analysis.domain.values import NONE, Const, Operand
from ddplint.analysis.interpret import control, narrowing
from ddplint.analysis.interpret.frames import Frame, Ref
from ddplint.analysis.models import distributed, ranks, wrappers
from ddplint.analysis.models.context import Call, objects
from ddplint.analysis.models.operators import truth_of
from ddplint.ir.nodes import Id


def library_events(call: Call, frame: Frame, position: Id) -> list[Event]:
    entry, at = call.entry, call.at
    link = Link(at.site, call.name)
    if frame.nodes[position][0] == "attribute":
        value = call.catalog.attributes.get(*call.callee.split())
        return distributed.read_events(call, value) if value and value.collective else []
    if entry.first:
        first = truth_of(at, ranks.plain(at, entry.first, None))
        halves = (
            Event("collective", "barrier", (link,), branches=(Branch("turn", guard, at.site, at.site, at.identity),))
            for guard in (~first, first)
        )
        return [next(halves), Event("yield", "", (link,)), next(halves)]
    if entry.exits:
        status = call.first.get() if call.first else NONE
        return [Event("exit", call.name, (link,))] if status in (NONE, Const(0)) else []
    if entry.backward:
        return wrappers.backward_events(call)
    if call.callee in ("builtins.iter", "builtins.enumerate") and call.first:
        return wrappers.pass_events(at, call.first)
    if entry.wraps_all and not any(_is_module(call, one) for one in call.arguments.positional):
        return []
    sent = distributed.events(call) if entry.collective and not _is_after_the_end(frame, position) else []
    return narrowing.narrowed(sent, call, frame) if sent else []


def _is_module(call: Call, operand: Operand) -> bool:
    program = call.at.program
    kinds = (
        kind
        for one in objects(operand)
        for kind in (program.hierarchy.types(one.scope) if one.scope else [program.catalog.types.get(one.name)])
    )
    return any(kind and kind.module for kind in kinds)


def _is_after_the_end(frame: Frame, position: Id) -> bool:
    """Whether the process group has surely been destroyed, after which nothing is taken to communicate."""
    for one in frame.stack(position):
        scope = one.frame.scope
        earlier = sorted(at for at in frame.program.creating.get(scope, ()) if at < one.position)
        if earlier and any(entry.destroys for entry in frame.program.graph.entries(scope, earlier[-1])):
            return control.reach(one.frame, earlier[-1], one.position) is TRUE and one.frame.summary.flows(
                earlier[-1], one.position
            )
    return False


def flag_events(frame: Frame, position: Id, name: str, value: Id, owner: Id) -> Iterator[Event]:
    holds, site = frame.truth(value, position), frame.site(position)
    member = frame.program.effects.is_flag(frame.scope, owner, name)
    guard = frame.guards.assumed(Assumption(Assumed.TYPE, member.guess)) if member and member.guess else TRUE
    if holds is not FALSE and not is_agreed(frame.value(owner, (name,), frame.summary.end)):
        shown = Ref(frame, value, position).site or site
        branches = (Branch("argument", holds, shown, shown, (frame.identity, position)),) if holds is not TRUE else ()
        yield Event("flag", name, (Link(site, name),), guard, branches)
