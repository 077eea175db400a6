"""Modules and their wrappers: wrapping, unwrapping, train and eval mode, and what a forward sends."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.events import (
    REPLICATED_FORWARD,
    SHARDED_FORWARD,
    SYNCED_NORM,
    Branch,
    Event,
    Link,
    Wrapping,
)
from ddplint.analysis.domain.guards import FALSE, TRUE, Guard
from ddplint.analysis.domain.joins import cause_of, choice, each, leaves, options, where
from ddplint.analysis.domain.topology import WORLD, Group
from ddplint.analysis.domain.values import (
    AXIS,
    COUNT,
    FORWARD,
    KEYS,
    KIND,
    MODE,
    NONE,
    SHAPE,
    SOURCE,
    SYNCED,
    WRAPPER,
    Const,
    Container,
    Made,
    Mode,
    Named,
    Operand,
    Unknown,
    Value,
)
from ddplint.analysis.models import containers, data, distributed, layers, ranks
from ddplint.analysis.models.context import Call, Surroundings, constructor, objects
from ddplint.analysis.models.operators import truth
from ddplint.catalog.entries import Type
from ddplint.program.places import EACH, Path

MODEL = "<model>"  # the keyword under which a wrapper keeps what it wraps
UNWRAPPED = Named("<unwrapped>")


def built(call: Call, kind: Type, path: Path) -> Value:
    """An object of one of the catalog's types."""
    path = path[:-1] if path[-1:] == (KIND,) and (len(path) == 1 or kind.has_axes) else path
    if not path:
        return call.made(kind.name)
    if kind.module and path[-1] == MODE:
        return Mode(True, call.at.site)
    if kind.has_axes and path[-1] == AXIS:
        names = call.argument("mesh_dim_names")
        return Const(path[-2][0]) if len(path) > 1 else names.get((0,)) if names else Unknown(call.at.identity)
    if kind.has_axes and len(path) == 1 and data.asks_for_items(path):
        return call.made(kind.name)
    if path[-1] == FORWARD:
        return NONE
    is_of_layers = kind.holds_layers and (data.asks_for_items(path) or path == (COUNT,))
    if is_of_layers and call.first and containers.is_a(call.first, "list", "dict"):
        return call.first.get(*path)
    return ranks.plain(call.at, kind.name, call.at.identity, path)


def wrapped(call: Call, path: Path) -> Value:
    entry = call.entry
    first = call.argument(entry.subject) or call.first
    given = call.arguments.positional if entry.wraps_all else (first,) if first else ()
    if not given or (entry.wraps_all and call.is_open):
        return data.project(Unknown(call.at.identity), path)
    if not entry.first_of and len(given) == 1:
        return _wrapped(call, given[0], 0, path)
    return containers.pair(
        path,
        lambda at: (
            _wrapped(call, given[at], at, path[1:])
            if at < len(given)
            else data.project(Unknown(hash((call.at.identity, at))), path[1:])
        ),
        entry.first_of or len(given),
    )


def _wrapped(call: Call, model: Operand, index: int, path: Path) -> Value:
    kind = call.catalog.types[call.entry.wraps]
    is_unwrapping = path and path[0] in call.catalog.unwrapping and not call.entry.in_place and kind.forward
    if is_unwrapping and call.catalog.attributes.get(kind.name, str(path[0])):
        return unwrapped(call.at, _Wrapped(call, model, index), path[1:])
    if path == (SYNCED,) and kind.sync_in_training:
        return Const(True)
    if (
        path[-1:] == (WRAPPER,)
        and kind.name in call.catalog.wrappers
        and (not path[1:] or _is_planned(call, path[:-1]))
    ):
        if call.entry.on and not call.entry.wraps_all and not distributed.is_enabled(call):
            return model.get(WRAPPER)
        made = call.made(kind.name)
        arguments = replace(made.arguments, keywords={**made.arguments.keywords, MODEL: model})
        wrapper = replace(made, identity=hash((made.identity, index)), arguments=arguments)
        return (
            each(model.get(KIND), lambda leaf: NONE if type(leaf) is Const else wrapper)
            if call.entry.wraps_all
            else wrapper
        )
    if kind.forward and data.asks_for_items(path) and containers.is_a(model, "loader"):  # it is dealt out
        collated = model.get(*path)
        is_known = path[-1] in (COUNT, SHAPE) or NONE in leaves(collated)
        return collated if is_known and cause_of(collated) else ranks.plain(call.at, "loader", call.at.identity, path)
    found = model.get(*path)
    if not path:  # whatever its name suggested, it is no data
        return each(found, lambda leaf: Unknown(leaf.identity) if type(leaf) is Unknown else leaf)
    return found


def _is_planned(call: Call, part: Path) -> bool:
    """Whether a plan shards something inside a part of the model."""
    plan = call.argument(call.entry.plan)
    keys = (str(leaf.value).split(".") for leaf in leaves(plan.get(KEYS)) if type(leaf) is Const) if plan else ()
    names = [key if type(key) is str else str(key[0]) for key in part]
    return any(
        len(key) > len(names)
        and all(one == other or "*" in one or other == EACH for one, other in zip(key, names, strict=False))
        for key in keys
    )


def changed(call: Call, path: Path, before: Callable[[Path], Value]) -> Value:
    """A part of a model that is wrapped in place."""
    return wrapped(call, path) if path[-1:] in ((SYNCED,), (WRAPPER,)) else before(path)


def sharded(call: Call, before: Value) -> Value:
    """The wrapper of a model that a framework shards without handing back another object."""
    kind = call.catalog.types[call.entry.shards]
    is_on = distributed.shards(call, kind.sharded) if kind.sharded else distributed.is_enabled(call)
    other = call.catalog.next_case.get(call.entry)
    return call.made(kind.name) if is_on else sharded(replace(call, entry=other), before) if other else before


class _Wrapped:
    def __init__(self, call: Call, model: Operand, index: int) -> None:
        self._parts, self.site = (call, model, index), model.site

    def get(self, *path: str | tuple[bool | int | float | str | None]) -> Value:
        return _wrapped(*self._parts, path)


def unwrapped(at: Surroundings, model: Operand | None, path: Path) -> Value:
    if not model:
        return data.project(Unknown(at.identity), path)
    if path != (WRAPPER,):
        return model.get(*path)

    def inside(leaf: Value) -> Value:
        if type(leaf) is not Made:
            return UNWRAPPED
        kind = at.program.catalog.types[leaf.name]
        if not kind.forward or constructor(at, leaf).entry.in_place:
            return leaf
        left = replace(leaf, name=kind.unwraps_to) if kind.unwraps_to else UNWRAPPED
        return each(_inner(leaf), lambda inner: inner if _is_sharding(at, inner) else left)

    return each(model.get(WRAPPER), inside)


def _inner(wrapper: Made) -> Value:
    model = wrapper.arguments.keywords.get(MODEL)
    return model.get(WRAPPER) if model else NONE


def _is_sharding(at: Surroundings, wrapper: Value) -> bool:
    return type(wrapper) is Made and at.program.catalog.types[wrapper.name].forward != "replicated"


def mode(call: Call) -> Value:
    given = call.arguments.all()
    holds = truth(call.at, given[0]) if given else TRUE if call.entry.sets_mode == "train" else FALSE
    return choice(((holds, Mode(True, call.at.site)), (~holds, Mode(False, call.at.site))))


def wrappers_of(at: Surroundings, model: Operand) -> list[tuple[Guard, Made]]:
    """Each wrapper that a model may be in. If an unrelated setting may have unwrapped it, that is an assumption."""
    value = model.get(WRAPPER)
    found = [(guard, leaf) for guard, leaf in options(value) if type(leaf) is Made]
    bare = at.program.catalog.unwrapped_types
    if UNWRAPPED in leaves(value) or any(leaf.name in bare for _, leaf in found):
        unsure = Assumption(Assumed.WRAPPED)
        return [(guard if leaf.name in bare else guard & at.guards.assumed(unsure), leaf) for guard, leaf in found]
    return found


def forward_events(call: Call, model: Operand) -> list[Event]:
    link = Link(call.at.site, call.name)
    has_norm = is_synced(call.at, model)
    training = where(model.get(MODE), lambda leaf: type(leaf) is Mode and leaf.training) if has_norm else FALSE
    found = [
        event._replace(wrapping=_wrapping(call, one, guard, has_norm, training is not FALSE))
        for guard, one in wrappers_of(call.at, model)
        for event in _sent(replace(call, receiver=model), one, guard, link)
    ]
    return found + [Event("forward", SYNCED_NORM, (link,), training)] * (training is not FALSE and not training.varies)


def _wrapping(call: Call, wrapper: Made, guard: Guard, has_norm: bool, is_norm_on: bool) -> Wrapping:
    kind = call.catalog.types[wrapper.name]
    is_whole = kind.forward == "replicated" and not distributed.shards(call, kind.sharded)
    is_whole &= not is_norm_on and not any(_is_sharding(call.at, one) for one in leaves(_inner(wrapper)))
    site = wrapper.origin.site if wrapper.origin else None
    is_certain = guard is TRUE and not has_norm
    return Wrapping(
        wrapper.identity,
        site,
        kind.unwrap * is_whole,
        is_certain,
        call.name != "forward" and not call.at.program.graph.entries(call.at.site.scope, call.at.position),
    )


def is_synced(at: Surroundings, model: Operand) -> bool:
    if Const(True) in leaves(model.get(SYNCED)):
        return True
    return any(part and part.sync_in_training for part in layers.parts(at, model))


def _sent(call: Call, wrapper: Made, guard: Guard, link: Link) -> list[Event]:
    """A sharded model gathers in every forward. A replicated one broadcasts its buffers, or else only rebuilds its
    gradient buckets, once. Of several forwards without gradients, only the first broadcasts."""
    at, kind = call.at, call.catalog.types[wrapper.name]
    if kind.sharded and len(guard.granting("assumed").ranks) == 1:  # what one rank alone has made is whole
        return []
    if own := call.catalog.methods.get(kind.name, "__call__"):
        sent = distributed.events(replace(call, callee=f"{kind.name} forward", entry=own))
        return [one._replace(guard=one.guard & guard, chain=(link,)) for one in sent]
    if not kind.forward or is_loader(wrapper) or distributed.works_alone(at, kind, wrapper):
        return []
    event = Event("forward", SHARDED_FORWARD, (link,), guard, group=group_of(at, wrapper))
    if kind.forward == "sharded":
        return [event]
    for holds, inner in options(_inner(wrapper)):
        if type(inner) is Made and _is_sharding(at, inner) and (sent := _sent(call, inner, guard & holds, link)):
            return sent
    has_gradients, may_shard = not at.is_muted("gradients"), distributed.shards(call, kind.sharded)
    chosen = [one for one in settings(at, wrapper, (kind.buffer_override,)) if one != NONE]
    is_on = all(one in (Const(True), NONE) for one in chosen or settings(at, wrapper, kind.buffer_options))
    if is_on and kind.buffer_switch and call.receiver and at.program.fields.is_assigned(kind.buffer_switch):
        is_on = Const(False) not in leaves(call.receiver.get(kind.buffer_switch))
    parts = layers.parts(at, wrapper.arguments.keywords.get(MODEL)) if is_on else set()
    has_buffers, may_have = any(part and part.has_buffers for part in parts), None in parts
    if may_shard and not has_buffers:
        guard &= at.guards.assumed(Assumption(Assumed.SHARDED))
        if not (has_gradients or may_have):
            return [event._replace(guard=guard, is_sharded=True)]
    elif not has_buffers and (may_have or (has_gradients and _may_rebuild(at, wrapper))):
        guard &= at.guards.assumed(Assumption(Assumed.BUFFERS if may_have else Assumed.REBUILD))
    elif not has_buffers:
        return []
    is_first_only = not has_gradients or not (has_buffers or may_have)
    return [
        event._replace(
            operation=REPLICATED_FORWARD,
            guard=guard,
            is_first_only=is_first_only,
            has_gradients=has_gradients or may_shard,
        )
    ]


def _may_rebuild(at: Surroundings, wrapper: Made) -> bool:
    """The buckets are rebuilt in the forward that follows the first backward, if all parameters are in use."""
    return not allows_unused(at, wrapper) and at.steps_before("", wrapper.origin) in (None, 1)


def is_loader(wrapper: Made) -> bool:
    model = wrapper.arguments.keywords.get(MODEL)
    return bool(model and containers.is_a(model, "loader"))


def group_of(at: Surroundings, wrapper: Made) -> Group:
    built = constructor(at, wrapper)
    given = built.argument(built.entry.group)
    if built.entry.subgroup:
        return distributed.group_of(built)
    makers = (constructor(at, one) for one in objects(given))
    shapes = (shape for one in makers if one.entry.creates == "mesh" for shape in one.arguments.all()[1:2])
    is_flat = any(shape.get(COUNT) == Const(1) for shape in shapes)  # a mesh of one dimension is the world
    return distributed.as_group(built, given) if given and not is_flat else WORLD


def _configuring(at: Surroundings, wrapper: Made) -> list[Call | None]:
    """The wrapping call, and those that made its owner's handlers. None stands for one that is out of sight."""
    built = constructor(at, wrapper)
    if not wrapper.callee:
        return [None]
    owners = [constructor(at, one) for one in objects(wrapper.receiver) if one.kind == "library"]
    if wrapper.receiver and not owners:
        return [built, None]
    return [built, *owners, *(one for owner in owners for one in handlers_of(owner))]


def handlers_of(owner: Call) -> list[Call | None]:
    given = owner.argument(owner.entry.handlers)
    if not given:
        return []
    value = given.get(EACH) if containers.is_a(given, "list", "tuple") else given.get()
    known = (leaf for leaf in leaves(value) if type(leaf) not in (Const, Named, Container))
    return [constructor(owner.at, leaf) if type(leaf) is Made and leaf.kind == "library" else None for leaf in known]


def settings(at: Surroundings, wrapper: Made, names: tuple[str, ...]) -> list[Value]:
    return [Const(False) if file else value for value, file in settings_and_files(at, wrapper, names)]


def settings_and_files(at: Surroundings, wrapper: Made, names: tuple[str, ...]) -> list[tuple[Value, str]]:
    """Each option that is given, with the settings file that turns it off where the code leaves it open."""
    calls, found = filter(None, _configuring(at, wrapper)), []
    for name, value in ((name, given.get()) for call in calls for name in names if (given := call.argument(name))):
        unsure = [leaf for leaf in leaves(value) if leaf != Const(False)]
        is_read = all(leaf == NONE or (type(leaf) is Unknown and leaf.kind != "computed") for leaf in unsure)
        keys = (getattr(leaf, "name", "") or name for leaf in unsure if is_read)
        files = [at.program.settings.turning_off(key, at.site.scope.module.path) for key in keys]
        found.append((value, min(files, default="")))
    return found


def allows_unused(at: Surroundings, wrapper: Made) -> bool:
    """Whether a parameter may be left out of a backward, or the options that say so are out of sight."""
    kind = at.program.catalog.types[wrapper.name]
    is_hidden = any(call is None or call.is_open for call in _configuring(at, wrapper))
    return (
        is_hidden
        or not kind.unused_options
        or any(v != Const(False) for v in settings(at, wrapper, kind.unused_options))
        or any(
            type(value) is not Made and distributed.matches(at, value, expected) is not FALSE
            for name, expected in kind.unused_if.items()
            for value in settings(at, wrapper, (name,))
        )
    )


def backward_events(call: Call) -> list[Event]:
    """A framework's own backward is only ever used on a wrapped model."""
    forward = forward_of(call.subject)
    is_certain = bool(call.entry.subject)
    syncing = call.at.muting("gradient-sync") if forward or is_certain else None
    if not (forward or is_certain) or (not syncing and call.at.is_muted("gradient-sync")):
        return []
    wrappers = [one for _, one in wrappers_of(call.at, forward.receiver)] if forward and forward.receiver else []
    group = group_of(call.at, wrappers[0]) if wrappers else WORLD
    site, connected = call.at.site, ~where(data.forward_among([call.subject]), lambda leaf: leaf == data.DETACHED)
    test = (call.subject and call.subject.site) or site
    branches = (Branch("argument", connected, test, test, call.at.identity),) * connected.varies
    branches += (syncing,) if syncing else ()
    return [Event("backward", "backward", (Link(site, "backward"),), branches=branches, group=group)]


def forward_of(loss: Operand | None) -> Made | None:
    return next((leaf for leaf in leaves(data.forward_among([loss])) if type(leaf) is Made), None)


def pass_events(at: Surroundings, iterable: Operand) -> list[Event]:
    """A prepared loader that shuffles shares its seed at each pass, and one that is dispatched sends each batch."""
    sources = [
        constructor(at, one) for one in leaves(iterable.get(SOURCE)) if type(one) is Made and one.name == "loader"
    ]
    shuffles = any(source.value(source.entry.shuffles) == Const(True) for source in sources)
    classes = (one.scope for source in sources for one in objects(source.first) if one.scope)
    is_stream = any(kind.stream for cls in classes for kind in at.program.hierarchy.types(cls))
    found = []
    for guard, wrapper in wrappers_of(at, iterable) if sources else ():
        kind = at.program.catalog.types[wrapper.name]
        names = kind.dispatch_options
        chosen = [one == Const(True) for one in settings(at, wrapper, names) if one != NONE]
        is_dispatched = all(chosen) if chosen else is_stream and bool(names)
        if kind.forward and (is_dispatched or shuffles):
            link = Link(at.site, "the loader's dispatch" if is_dispatched else "the loader's shuffle")
            found.append(Event("collective", "broadcast", (link,), guard, is_first_only=not is_dispatched))
    return found
