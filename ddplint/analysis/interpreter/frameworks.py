"""Carries out what the catalog says about a call or an attribute."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from dataclasses import replace

from ddplint.analysis.conditions import RANKS, TRUE
from ddplint.analysis.interpreter import (
    calls,
    collectives,
    containers,
    creation,
    decorators,
    loaders,
    misuse,
    models,
    modes,
    seeds,
    statements,
    variables,
    wrapping,
)
from ddplint.analysis.interpreter.choices import computed, derived, is_rank_number, local_part, truth, varies
from ddplint.analysis.interpreter.results import result
from ddplint.analysis.interpreter.state import DESTROYED, Frame
from ddplint.analysis.trace import Act, Event, Group, Link, Site
from ddplint.analysis.unknowns import DEALT, FileTest, Kind, Symbol
from ddplint.analysis.values import (
    NONE,
    Arguments,
    AxisRank,
    Callee,
    Const,
    Context,
    Instance,
    Items,
    Local,
    Many,
    Method,
    Table,
    Truth,
    Value,
)
from ddplint.catalog import entries
from ddplint.catalog.entries import Call
from ddplint.project import External
from ddplint.project.relevance import CREATES
from ddplint.project.syntax import walk


def call(frame: Frame, method: Method, arguments: Arguments, site: Site) -> Value:
    entry = method.entry
    arguments = _with_options_of_owner(method, arguments)
    first = first_argument(entry, arguments)
    if entry.guard or entry.caches or (entry.mutes and type(first) is Callee):
        return decorators.decorated(first, entry, site) if type(first) is Callee else method
    if entry.creates in ("world", "mesh"):
        creation.create(frame, method, arguments, site)
    if entry.writes_file:
        frame.emit(Act.WRITE, method.name, Link(site, method.name), detail=method.receiver or first)
    if entry.collective and not entry.wraps:
        collectives.communicate(frame, method, arguments, site)
    if entry.backward:
        on_tensor = "tensor" in entry.on
        models.backward(frame, method.receiver if on_tensor else first, site, certain=bool(entry.on) and not on_tensor)
    for name in entry.agrees:
        buffer = arguments.get(name, entry.parameters)
        if buffer and (node := arguments.node_of(buffer)):
            misuse.used(frame, buffer, node, "pass")
            variables.update(frame, node, _agreed(frame, site))
    if entry.seeds and first and type(first) is not Local:
        seeds.seed(frame, site, varies(first) or arguments.get(entry.seeds_by_rank, entry.parameters) == Const(True))
    if entry.destroys and frame.active is TRUE:
        frame.writes[DESTROYED] = Const(True)
    if entry.sets_mode and method.receiver:
        modes.set_mode(frame, method.receiver, entry.sets_mode == "train", first, site)
    if entry.exits:
        statements.end_process(frame, first or NONE, site.node)
    if entry.calls or entry.spawns:
        _call_argument(frame, entry, arguments, site)
    if entry.wraps:
        return wrapping.wrap(frame, method, arguments, site)
    if entry.first or entry.mutes:
        return _context(frame, method, arguments, site)
    return _returned(frame, method, arguments, site, first)


def first_argument(entry: Call, arguments: Arguments) -> Value | None:
    name = entry.subject or next(iter(entry.parameters), "")
    named = arguments.get(name, entry.parameters)
    return named if named or entry.subject else next(iter(arguments.values), None)


def _with_options_of_owner(method: Method, arguments: Arguments) -> Arguments:
    made_with = method.receiver.arguments if type(method.receiver) is Instance else None
    inherited = (
        [(name, value) for name, value in made_with.keywords if name in method.entry.keywords] if made_with else []
    )
    return replace(arguments, keywords=(*arguments.keywords, *inherited)) if inherited else arguments


def read_value(frame: Frame, entry: entries.Value, owner: Value, name: str, node: ast.AST) -> Value:
    if (as_call := frame.unit.known.get(entry)) is None:
        as_call = frame.unit.known[entry] = Call(
            entry.names, entry.on, returns=entry.returns, collective=entry.collective
        )
    method = Method(as_call, name, owner)
    if entry.collective:
        collectives.communicate(frame, method, Arguments(), frame.site(node))
    return _returned(frame, method, Arguments(), frame.site(node), None)


def construct(
    frame: Frame, kind: entries.Type, arguments: Arguments, site: Site, method: Method | None = None
) -> Value:
    if kind.holds_layers and _holds_only_metrics(frame, given := next(iter(arguments.positional), NONE)):
        return given
    instance: Instance = frame.unit.known.setdefault((kind, site, arguments), Instance(kind, site, arguments, method))
    return instance


def _holds_only_metrics(frame: Frame, container: Value) -> bool:
    """Objects whose methods communicate are put into a module's container only to move with the module."""
    held = container.values if type(container) is Table else container.items if type(container) is Items else ()
    return bool(held) and all(type(v) is Instance and v.cls.name in frame.unit.relevance.active_types for v in held)


def _agreed(frame: Frame, site: Site) -> Symbol:
    return frame.unknown(site.node, Kind.AGREED)


def _call_argument(frame: Frame, entry: Call, arguments: Arguments, site: Site) -> None:
    callee = arguments.get(entry.calls or entry.spawns, entry.parameters)
    passed = Arguments(open=True)
    if entry.spawns:
        rest = arguments.get("args", entry.parameters) or Items(())
        rank = result(frame, "rank", None, site)
        passed = Arguments((rank, *rest.items)) if type(rest) is Items else Arguments((rank,), open=True)
    if callee:
        calls.apply(frame, callee, passed, site)


def _context(frame: Frame, method: Method, arguments: Arguments, site: Site) -> Context:
    entry = method.entry
    if not entry.first:
        switched = entry.mutes == "gradient-sync" and len(arguments.values) > 1  # as by `enabled=`: some steps do sync
        mutes = entry.mutes if not switched and collectives.enabled(frame, entry, arguments) is TRUE else ""
        return Context(frame.unknown(site.node), mutes=mutes, is_switch=bool(entry.only_if))
    leads = truth(frame, result(frame, entry.first, None, site))
    barrier = Event(Act.COLLECTIVE, "barrier", ~leads, (Link(site, method.name),), staggered=True)
    frame.count("collectives", site.node)
    collectives.note_communication(frame, barrier)
    return Context(NONE, (barrier,), (barrier._replace(condition=leads),))


def _returned(frame: Frame, method: Method, arguments: Arguments, site: Site, first: Value | None) -> Value:
    entry, word = method.entry, method.entry.returns
    subject = method.receiver if method.receiver and not entry.subject else first
    operands = (*filter(None, [method.receiver]), *arguments.values)
    key: Hashable = (method.name, operands)
    if entry.returns_tuple and not collectives.group_of(entry, arguments):
        return Items(tuple(result(frame, part, key, site) for part in entry.returns_tuple))
    match word:
        case "same" if method.name == "bool" and type(subject) is Local:
            return derived(frame, bool, subject, decides=True, mask=True)
        case "tensor" if type(subject) is Items and len(subject.items) == 1:
            return subject.items[0]
        case "generator":
            return result(frame, "seeded" if first and varies(first) else "uniform", key, site)
        case "share" if entry.subject and (frame.has_evened() or not (first and is_rank_number(first))):
            return frame.unknown(key)
        case "share":
            uneven = collectives.enabled(frame, entry, arguments) is TRUE
            return Many(result(frame, "data", key, site), DEALT if uneven else "")
        case "same" | "tensor":
            return subject if subject and type(subject) is not External else frame.unknown(key)
        case "content" | "filtered":
            data = local_part(operands)
            if not data and len(operands) == 1 and varies(operands[0]) and not is_rank_number(operands[0]):
                return operands[0]
            masks = method.name.startswith(("is", "logical")) or len(method.name) == 2
            return computed(frame, key, operands, decides=True, mask=masks, ragged=word == "filtered")
        case "file-test":
            tested = FileTest(method.name, subject, _file_name(site.node), site.function, site.node.lineno)
            return Truth(frame.unknowns.test(key, Kind.FILE, tested))
        case "size":
            return containers.size(frame, subject or NONE, site.node)
        case "unwrapped":
            return wrapping.unwrap(frame, subject or NONE)
        case "duration":
            return creation.duration(entry, arguments)
        case "loader":
            return loaders.loader(frame, entry, arguments, first, site)
        case "group" | "axis-rank" if not entry.members and not entry.on:
            # `get_x_rank()` is the place in `get_x_group()`.
            axis = (method.name.removesuffix("_group").removesuffix("_rank"), operands if word == "group" else ())
            return result(frame, word, axis, site)
        case "group" if entry.members:
            return Group(site.node, _members(arguments.get(entry.members, entry.parameters)))
        case "rank" | "world-size" if entry.group and (group := collectives.group_of(entry, arguments)):
            return AxisRank(group.key) if word == "rank" else frame.unknown(key, Kind.SETTING)
        case "true" if not entry.on and (
            collectives.is_destroyed(frame) or frame.unit.relevance.of(frame.function) & CREATES
        ):
            # Code that makes the group, or runs after its end, asks in earnest.
            return frame.unknown(method.name, Kind.SETTING)
        case "agreed" | "data" | "clock" | "random":
            data = local_part(operands) if word == "data" else None
            return Local(data.origin, graph=data.graph) if data else result(frame, word, site.node, site)
    kind = frame.unit.catalog.types.get(word)
    if kind and not entry.on:
        return construct(frame, kind, arguments, site, method)
    return result(frame, word, key, site, method.name)


def _file_name(test: ast.AST) -> str:
    texts = (node.value for node in walk([test]) if type(node) is ast.Constant and type(node.value) is str)
    return max((text.rpartition("/")[2] for text in texts), key=len, default="")


def _members(ranks: Value | None) -> tuple[int, ...] | None:
    if type(ranks) is Items and all(type(item) is Const for item in ranks.items):
        return tuple(item.value for item in ranks.items if type(item) is Const)
    return RANKS if ranks in (None, NONE) else None
