"""What a collective is given, where that must agree: a tensor's size, a dictionary's keys, a new group's members."""

from __future__ import annotations

from collections.abc import Iterator

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.events import COMMUNICATING, Link
from ddplint.analysis.domain.guards import FALSE
from ddplint.analysis.domain.joins import cause_of
from ddplint.analysis.domain.values import COUNT, ORDER, SHAPE, Const, Operand, Site
from ddplint.analysis.domain.variance import Cause
from ddplint.analysis.interpret import control, inputs, trace
from ddplint.analysis.interpret.frames import Frame, Ref
from ddplint.analysis.interpret.surroundings import At
from ddplint.analysis.matching import groups
from ddplint.analysis.matching.candidates import Facet, MismatchedPayload
from ddplint.analysis.models import containers, data, distributed
from ddplint.analysis.models.context import Call
from ddplint.ir.nodes import Id
from ddplint.program.places import EACH
from ddplint.program.scopes import last_name

_USUAL = (Assumed.BATCH_SHAPE, Assumed.EMPTY_BATCH)  # a test hints at these; a collective rather at the opposite
_MEASURES = ("len", "shape", "size", "numel")


def payloads(root: Frame) -> Iterator[MismatchedPayload]:
    program, scope = root.program, root.scope
    for position in sorted(program.communicating[scope]):
        is_sized = any(entry.payload or entry.members for entry in program.graph.entries(scope, position))
        for frame in inputs.instances(root) if is_sized else ():
            for call in At(frame, position).calls():
                if (found := _mismatch(frame, call)) and control.reach(frame, position) is not FALSE:
                    yield found
    yield from _orders(root)


def _mismatch(root: Frame, call: Call) -> MismatchedPayload | None:
    given = call.argument(call.entry.payload or call.entry.members)
    if not given:
        return None
    facet, cause = _members(given) if call.entry.members else _size(given)
    sent = distributed.events(call) if cause else []
    spanning = groups.spans(call.catalog, sent[0].group, cause) if cause and sent else None
    if not cause or spanning is None:
        return None
    needs = [*cause.assumptions, *spanning, *sent[0].guard.assumptions]
    needs += [Assumption(Assumed.LENGTHS)] * (cause.origin == data.OWN_DATA.origin)
    is_reduced = call.entry.reduction and any(one.kind in (Assumed.TENSOR, Assumed.UNEVEN) for one in needs)
    needs += [Assumption(Assumed.RAGGED)] * bool(
        is_reduced or cause == data.CLOCK or any(one.kind in _USUAL for one in needs)
    )
    needs += [Assumption(Assumed.UNPADDED)] * (isinstance(given, Ref) and _was_measured(given.frame, given))
    return MismatchedPayload(call.at.site, given.site, sent[0].chain, facet, cause, tuple(needs))


def _members(listed: Operand) -> tuple[Facet, Cause | None]:
    count = listed.get(COUNT)
    is_alone = count == Const(1)  # a group of one waits for nobody
    return "members", None if is_alone else cause_of(listed.get(EACH)) or cause_of(listed.get((0,))) or cause_of(count)


def _size(payload: Operand) -> tuple[Facet, Cause | None]:
    is_listed = isinstance(payload, Ref) and last_name(payload.frame.nodes, payload.position) == "tolist"
    if is_listed or containers.is_a(payload, "list", "tuple"):  # may be gathered as an object
        return "size", None
    if containers.is_a(payload, "dict"):
        return "keys", data.size_cause(payload.get(COUNT))
    causes = filter(None, (data.size_cause(payload.get(aspect)) for aspect in (COUNT, SHAPE)))
    return "size", min(causes, key=lambda one: any(need.kind in _USUAL for need in one.assumptions), default=None)


def _was_measured(root: Frame, payload: Ref) -> bool:
    """Whether an earlier collective carries the size of something that the payload is made from."""
    summary, nodes = root.summary, root.nodes
    sources = {at for at in summary.slice(payload.position) if nodes[at][0] not in ("global", "const", "import")}
    earlier = (at for at in root.program.communicating.get(root.scope, ()) if at < payload.at)
    measures = (at for site in earlier for at in summary.slice(site) if last_name(nodes, at) in _MEASURES)
    return any(not sources.isdisjoint(summary.slice(at)) for at in measures)


def _orders(root: Frame) -> Iterator[MismatchedPayload]:
    """Loops that communicate in the order of a set."""
    sites = root.program.communicating[root.scope]
    for loop in (one for one in root.summary.regions if one.kind == "loop"):
        node, inside = root.nodes[loop.test], sorted(at for at in sites if loop.start <= at < loop.end)
        if not inside or node[0] != "more" or node[2] or root.value(node[1], (ORDER,), loop.test) != Const(True):
            continue
        if chain := _first_operation(root, inside, loop.start):
            site, cause = Site(root.scope, loop.span), Cause("each process's own hashes")
            yield MismatchedPayload(site, site, chain, "order", cause, (Assumption(Assumed.HASHED),))


def _first_operation(root: Frame, sites: list[Id], item: Id) -> tuple[Link, ...]:
    """Of those that are given something that depends on the loop's item."""
    places = {root.site(at) for at in sites if item in root.summary.slice(at)}
    events = trace.Tracer().trace(root, is_parted=True) if places else []
    sure = (one for one in events if one.kind in COMMUNICATING and not one.guard.assumptions)
    return next((one.chain for one in sure if one.chain[0].site in places and one.operation != "barrier"), ())
