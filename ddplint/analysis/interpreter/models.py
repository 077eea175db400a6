"""Models at work: forwards, backwards, and the layers that a forward uses."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace

from ddplint.analysis import layers
from ddplint.analysis.conditions import TRUE, any_of
from ddplint.analysis.interpreter import attributes, calls, collectives, frameworks, modes
from ddplint.analysis.interpreter.choices import is_agreed, local_part
from ddplint.analysis.interpreter.results import DATA, result
from ddplint.analysis.interpreter.state import Frame
from ddplint.analysis.observations import SkippedLayer, UnusedParameters
from ddplint.analysis.trace import REPLICATED_FORWARD, SHARDED_FORWARD, SYNCED_NORM, Act, Event, Link, Site
from ddplint.analysis.unknowns import Kind, Symbol
from ddplint.analysis.values import Arguments, Choice, Graph, Instance, Local, Method, Mode, Model, ModeResult, Value
from ddplint.catalog.entries import Type
from ddplint.project import Class, Function


def attribute(frame: Frame, model: Model, name: str, node: ast.AST, called: bool) -> Value:
    if name in ("forward", "__call__"):
        return model
    kind = model.wrapper.name if model.wrapper else model.remains or "module"
    return attributes.of_type(frame, kind, model, name, node) or attributes.get(frame, model.inner, name, node, called)


def is_module(frame: Frame, value: Value) -> bool:
    return type(value) is Model or any(kind.module for kind in _types(frame, value))


def is_stream(frame: Frame, value: Value) -> bool:
    return any(kind.stream for kind in _types(frame, value))


def _types(frame: Frame, value: Value) -> Sequence[Type]:
    if type(value) is not Instance:
        return ()
    return frame.unit.classes.types(value.cls) if isinstance(value.cls, Class) else (value.cls,)


def parts_of(frame: Frame, value: Value) -> set[Type | None]:
    key = (parts_of, value)
    if key not in frame.unit.known:
        frame.unit.known[key] = set(layers.parts(frame.unit.project, frame.unit.classes, value))
    found: set[Type | None] = frame.unit.known[key]
    return found


def call(frame: Frame, callee: Model | Instance, arguments: Arguments, site: Site) -> Value:
    if type(callee) is not Model:
        if not modes.ranks_differ(modes.mode_of(frame, callee)):
            return _run_module(frame, callee, arguments, site)
        callee = Model(callee, None, site, finds_unused=True)
    link = Link(site, calls.spelled(site), model=getattr(site.node, "func", None))
    if callee.wrapper and (own := frame.unit.catalog.methods.get(callee.wrapper.name, "__call__")):
        collectives.communicate(frame, Method(own, "forward", callee), arguments, site)
    elif callee.wrapper:
        _communicate(frame, callee, link)
    mode = modes.mode_of(frame, callee)
    syncs = callee.syncs_in_training or any(part and part.sync_in_training for part in parts_of(frame, callee))
    if syncs and type(mode) is Mode and mode.training:
        frame.emit(Act.FORWARD, SYNCED_NORM, link._replace(model=None), detail=callee)
    if callee.wrapper and not frame.no_gradients:  # what a data-parallel model trains on is this rank's batch
        data = result(frame, "batch", site.node, site)
        given = [
            replace(data, whole=False) if _is_unknown(v) and type(data) is Local else v for v in arguments.positional
        ]
        arguments = replace(arguments, positional=tuple(given))
    start, was_inside = len(frame.trace), frame.in_forward
    frame.in_forward = bool(callee.wrapper and not callee.finds_unused) or was_inside or modes.ranks_differ(mode)
    value = _run_module(frame, callee.inner, arguments, site)
    frame.in_forward = was_inside
    uses = [event for event in frame.trace[start:] if event.act is Act.USE]
    frame.trace[start:] = [event for event in frame.trace[start:] if event.act is not Act.USE]
    if type(mode) is Choice and modes.ranks_differ(mode):
        modes.note_mode_split(frame, callee, mode, syncs, uses, start, site)
    if arguments.values and all(map(is_agreed, arguments.values)):
        return frame.unknown(site.node, Kind.AGREED)
    if frame.no_gradients and not local_part(arguments.values) and not (type(value) is Local and value.result):
        return frame.unknown(site.node)  # all ranks may be sampling from one prompt
    skipped = () if callee.finds_unused else tuple(_skipped_layers(frame, uses, mode))
    graph = Graph(callee, skipped) if callee.wrapper else None
    return Local(DATA, graph=graph, result=value.result if type(value) is Local else None)


def _is_unknown(value: Value) -> bool:
    return type(value) is Symbol and value.kind is Kind.COMPUTED


def _communicate(frame: Frame, model: Model, link: Link) -> None:
    """A sharded model gathers in every forward. A replicated one broadcasts its buffers, or else only rebuilds its
    gradient buckets, once; and of several forwards without gradients only the first broadcasts."""
    sharded = bool(model.wrapper and model.wrapper.forward == "sharded")
    buffers = model.syncs_buffers and any(part is None or part.has_buffers for part in parts_of(frame, model))
    if collectives.is_destroyed(frame):
        return
    may_shard = bool(model.wrapper and not frame.sharding.isdisjoint(model.wrapper.sharded))
    if frame.no_gradients and not (sharded or buffers):
        if may_shard:
            frame.emit(Act.FORWARD, SHARDED_FORWARD, link, detail=model, group=model.group, sharded=True)
        return
    first_only = not sharded and (frame.no_gradients or not buffers)
    operation = SHARDED_FORWARD if sharded else REPLICATED_FORWARD
    frame.emit(
        Act.FORWARD,
        operation,
        link,
        detail=model,
        group=model.group,
        first_only=first_only,
        no_gradients=frame.no_gradients and not (sharded or may_shard),
        guessed=frame.no_gradients and not (sharded or may_shard or _shows_buffers(frame, model)),
    )
    collectives.note_communication(frame, Event(Act.FORWARD, REPLICATED_FORWARD, TRUE, (link,)))


def _shows_buffers(frame: Frame, model: Model) -> bool:
    return any(part and part.has_buffers for part in parts_of(frame, model))


def _run_module(frame: Frame, module: Value, arguments: Arguments, site: Site) -> Value:
    if type(module) is not Instance:
        return calls.opaque(frame, module, arguments, "")
    if frame.in_forward:
        note_use(frame, module, site.node)
    classes, cls = frame.unit.classes, module.cls
    if not isinstance(cls, Class):
        if entry := frame.unit.catalog.methods.get(cls.name, "__call__"):
            return frameworks.call(frame, Method(entry, "forward", module), arguments, site)
        return calls.opaque(frame, module, arguments, "")
    member = classes.member(cls, "__call__") or classes.member(cls, "forward")
    target = attributes.bind(frame, member, module, "forward", site.node)
    if target is None:
        return calls.opaque(frame, module, arguments, "")
    mode = modes.mode_of(frame, module)
    value = calls.apply(frame, target, arguments, site)
    if (
        isinstance(member, Function)
        and type(mode) is Mode
        and (shapes := modes.shapes_of(frame, member))
        and shapes.certain
    ):
        return Local(DATA, result=ModeResult(shapes, mode, site, member))
    return value


def backward(frame: Frame, loss: Value | None, site: Site, certain: bool) -> None:
    """`certain` is for a framework's own backward, which is only ever used on a wrapped model."""
    data = local_part([loss]) if loss else None
    graph = data.graph if data else None
    if graph or certain:
        link = Link(site, "backward")
        frame.emit(Act.BACKWARD, "backward", link, group=graph.model.group if graph else None)
        collectives.note_communication(frame, Event(Act.BACKWARD, "backward", TRUE, (link,)))
    if graph:
        for skipped in graph.skipped:
            frame.suspect(UnusedParameters(skipped, graph.model.site, site), site.node)


def note_use(frame: Frame, layer: Instance, node: ast.AST) -> None:
    if (
        layer.site
        and layer.site.function.name == "__init__"
        and any(p and p.has_parameters for p in parts_of(frame, layer))
    ):
        frame.emit(Act.USE, "", Link(frame.site(node), ""), detail=(layer, tuple(frame.tests)))


def _skipped_layers(frame: Frame, uses: list[Event], mode: Value | None) -> list[SkippedLayer]:
    """The layers that this rank's data, or the known mode, leaves out of the forward."""
    found = []
    in_training = modes.training_test(frame).level
    for layer in dict.fromkeys(event.detail[0] for event in uses):
        own = [event for event in uses if event.detail[0] is layer]
        where = any_of(event.condition for event in own) | ~frame.active
        levels = [level for level in frame.unknowns.of_kind(where, Kind.LOCAL) if level not in frame.active.tests]
        by_mode = type(mode) is Mode and not where.given(in_training, mode.training).meets(frame.active)
        levels = [in_training] if by_mode else levels
        tests = [site for event in own for condition, site in event.detail[1] if condition.tests & set(levels)]
        if tests:
            use = own[0].chain[-1].site
            origin = "" if by_mode else str(frame.unknowns.tests[levels[0]].about)
            name = ast.unparse(getattr(use.node, "func", use.node))
            found.append(SkippedLayer(tests[0], use, name, origin, mode if type(mode) is Mode else None))
    return found
