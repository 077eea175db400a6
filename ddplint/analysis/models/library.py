"""What a call into a library returns, and how it changes its arguments, as the catalog says."""

from __future__ import annotations

from collections.abc import Callable

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.joins import cause_of, computed, each, is_agreed, leaves, splits_ranks
from ddplint.analysis.domain.topology import EVERY, WORLD, Axis
from ddplint.analysis.domain.values import (
    ASPECTS,
    AXIS,
    COUNT,
    FORWARD,
    KIND,
    MISSING,
    MODE,
    NONE,
    SHAPE,
    SOURCE,
    WRAPPER,
    Const,
    Container,
    Named,
    Operand,
    Part,
    Unknown,
    Value,
)
from ddplint.analysis.domain.variance import UNIFORM, Cause, Variance
from ddplint.analysis.models import builtins, containers, data, distributed, guesses, ranks, wrappers
from ddplint.analysis.models.context import NO_ENTRY, Call, objects
from ddplint.program.places import EACH, RECEIVER, Path, Slot, is_item

_ENVIRONMENT = ("os.getenv", "os.environ.get", "os.environ.__getitem__", "os.environ.setdefault")
_COMPUTED = (
    "uniform",
    "content",
    "joined",
    "stacked",
    "padded",
    "filled",
    "filtered",
    "pieces",
    "size",
    "tensor",
    "random",
    "file-test",
    "generator",
)
_FILLED = Named("<filled>")
_RANDOM = Cause("random numbers that are seeded with the rank", EVERY)
_RACED = Cause("a file that the guarded code writes", EVERY, (Assumption(Assumed.FILE),))


def result(call: Call, path: Path) -> Value:
    entry, at = call.entry, call.at
    if path == (KIND,) and not _hands_on(call):
        is_structured = call.callee in builtins.STRUCTURED or entry.returns not in _COMPUTED or entry.returns_tuple
        if (
            not is_structured
            and not call.catalog.classes.get(call.callee)
            and not (call.receiver and call.name in containers.VIEWS)
        ):
            return Unknown(at.identity, "opaque" if entry is NO_ENTRY else "computed")
        path = ()
    if (found := builtins.result(call, path)) is not None:
        return found
    if call.callee in _ENVIRONMENT and call.first:
        return data.project(environment(call, call.first), path)
    is_view = call.receiver and call.name in containers.VIEWS
    if call.receiver and is_view and (path == (COUNT,) or containers.is_a(call.receiver, "dict")):
        return unknown(call, path)
    if entry.wraps:
        return wrappers.wrapped(call, path)
    if entry.shards and not entry.parameters:
        return wrappers.sharded(call, NONE) if path == (WRAPPER,) else unknown(call, path)
    if entry.returns_tuple and distributed.group_of(call) == WORLD:
        results = entry.returns_tuple
        return containers.pair(path, lambda i: ranks.plain(at, results[i], at.identity, path[1:]), len(results))
    if entry.sets_mode and path[-1:] == (MODE,):
        return wrappers.mode(call)
    if model := _RESULTS.get(entry.returns):
        return model(call, path)
    kind = call.catalog.classes.get(call.callee) or call.catalog.types.get(entry.returns)
    if kind:
        return wrappers.built(call, kind, path)
    if entry is NO_ENTRY:
        return unknown(call, path)
    key = at.identity if entry.returns != "uniform" else (call.callee, call.receiver and identity(call.receiver))
    return ranks.plain(at, entry.returns, key, path, entry.axis)


def _hands_on(call: Call) -> bool:
    """Whether a call's result is one of its arguments, or a part of one."""
    is_same = call.entry.returns in ("same", "unwrapped") and call.callee not in builtins.STRUCTURED
    is_lookup = call.callee in builtins.LOOKUPS or (call.receiver is not None and call.name in containers.LOOKUPS)
    return bool(
        is_same or is_lookup or (call.entry.wraps and len(call.arguments.positional) < 2 and not call.entry.first_of)
    )


def identity(operand: Operand) -> object:
    value = operand.get(KIND)
    return value.identity if type(value) is Unknown else value


def environment(call: Call, name: Operand) -> Value:
    def read(leaf: Value) -> Value:
        variable = call.catalog.variables.get(str(leaf.value)) if type(leaf) is Const else None
        if variable and variable.returns != "uniform":
            return ranks.plain(call.at, variable.returns, variable.returns)
        return Unknown(hash(("environment", leaf)), "input", name=str(leaf.value) if type(leaf) is Const else "")

    return each(name.get(), read)


def unknown(call: Call, path: Path) -> Value:
    """A call of which nothing is known differs where the data that it is given does."""
    if call.receiver and (found := containers.method(call, call.receiver, path)) is not None:
        return found
    if (found := _of_operands(call, path, [call.receiver])) is not None:
        return found
    given = data.until_varying(call.operands)
    if call.receiver and len(given) > 1 and guesses.may_be_collective(call.catalog, call.name):
        return data.project(Unknown(call.at.identity, "unseen"), path)
    if call.receiver and call.name == "index" and splits_ranks(given[-1]):
        return data.project(ranks.picked(call.at.identity, cause_of(given[-1])), path)
    value = computed(call.callee, *given, name=call.name)
    if (cause := value.variance.contents) and not cause.is_position:  # a rank mostly goes into a name or a device
        return data.project(value._replace(identity=call.at.identity), path)
    value = value._replace(variance=UNIFORM)
    stand_in = call.catalog.function_stand_ins.get(call.name)
    if stand_in and (stand_in in ("main", "local-main") or not call.arguments.all()):  # an argument may be a group
        return ranks.guessed(call.at, stand_in, f"{call.name}()", call.name, path)
    return data.project(value._replace(kind="agreed" if given and is_agreed(given[0]) else "opaque"), path)


def _of_operands(call: Call, path: Path, sized_by: list[Operand | None]) -> Value | None:
    """The parts of a computed result that do not hang on the contents of its operands."""
    if data.is_plain(path):
        return data.project(Unknown(call.at.identity), path)
    if path[-1:] == (FORWARD,):
        return data.forward_among(call.operands)
    return data.sized(call.at.identity, path, sized_by, False) if path[-1:] in ((COUNT,), (SHAPE,)) else None


def _same(call: Call, path: Path) -> Value:
    found = call.subject.get(*path) if call.subject else data.project(Unknown(call.at.identity), path)
    return found._replace(kind="computed") if type(found) is Unknown and found.kind == "tensor" and not path else found


def _tensor(call: Call, path: Path) -> Value:
    subject = call.subject
    if subject and path[-1:] == (FORWARD,):
        return data.DETACHED if call.value("requires_grad") == Const(True) else NONE
    if subject and path == (SHAPE,) and containers.is_a(subject, "list", "tuple"):
        return data.sized(call.at.identity, (COUNT,), [Part(subject, (EACH,))])
    if not subject or path in ((COUNT,), (SHAPE,)) or not containers.is_a(subject, "list", "tuple"):
        return _same(call, path)
    if subject.get(COUNT) == Const(1):
        return subject.get((0,), *path[data.asks_for_items(path) :])
    return subject.get(*path) if data.asks_for_items(path) else data.project(data.contents(subject), path)


def _content(call: Call, path: Path) -> Value:
    if (found := _of_operands(call, path, [])) is not None:
        return found
    given = data.until_varying(call.operands)
    if len(given) == 1 and splits_ranks(given[0]):  # a flag or count that went through a tensor
        return data.project(
            each(given[0], lambda leaf: leaf if type(leaf) is Const else computed(call.name, leaf)), path
        )
    return data.project(computed(call.name, *given), path)


def _joined(call: Call, path: Path) -> Value:
    """Tensors that are stacked or concatenated. A new one among them is padding."""
    if not call.first or path not in ((COUNT,), (SHAPE,)):
        return _content(call, path)
    items, count = Part(call.first, (EACH,)), call.first.get(COUNT)
    if type(count) is Const and any(call.first.get((at,), SOURCE) == _FILLED for at in (0, -1)):
        return data.agreed(call.at.identity)
    if call.entry.returns == "stacked":
        return count if path == (COUNT,) else data.sized(call.at.identity, (COUNT,), [items])
    return data.sized(call.at.identity, path, [items, call.first if path == (COUNT,) else None])


def _padded(call: Call, path: Path) -> Value:
    if not call.first or path not in ((COUNT,), (SHAPE,)):
        return _content(call, path)
    is_across = (path == (SHAPE,)) == (call.value(call.entry.subject) == Const(True))
    return data.sized(call.at.identity, (COUNT,), [Part(call.first, (EACH,)) if is_across else None])


def _resized(call: Call, path: Path) -> Value:
    if path[-1:] == (SHAPE,) and call.entry.returns == "generated":
        return data.own(call.at.identity, data.RAGGED)
    is_even = path[-1:] in ((COUNT,), (SHAPE,)) and call.entry.returns == "evened"
    return data.agreed(call.at.identity) if is_even else ranks.plain(call.at, "data", call.at.identity, path)


def _filled(call: Call, path: Path) -> Value:
    if path == (COUNT,) and call.first and not containers.is_a(call.first, "list", "tuple"):
        return call.first.get()
    if path == (FORWARD,) and call.value("requires_grad") == Const(True):
        return data.DETACHED
    if not path and (filling := call.argument(call.entry.subject)):
        return filling.get()
    return _FILLED if path == (SOURCE,) else data.project(Unknown(call.at.identity), path)


def _filtered(call: Call, path: Path) -> Value:
    if path != (COUNT,) or not distributed.is_enabled(call):
        return _content(call, path)
    return computed(call.at.identity, *data.until_varying(call.operands))


def size(of: Operand, path: Path, dimension: Value | None = None, is_total: bool = False) -> Value:
    """A shape, one of its dimensions, or the number of elements."""
    if path[-1:] and path[-1] in (KIND, *ASPECTS):
        return data.project(Unknown(hash((identity(of), path, dimension)), "computed"), path[-1:])
    if path[:1] == (COUNT,):
        return Unknown(hash((identity(of), "dimensions")), "computed")
    if data.asks_for_items(path):
        dimension, path = Const(path[0][0]) if path[0] != EACH else None, path[1:]
    count = of.get(COUNT)
    cause = cause_of(count)
    if not is_total and cause and any(one.kind is Assumed.EMPTY_BATCH for one in cause.assumptions):
        count = Unknown(hash(count), "computed")  # every rank's batch has as many rows
    if dimension == Const(0):
        return data.project(count, path)
    further = of.get(SHAPE)
    return data.project(
        computed(
            ("size", repr(dimension) if type(dimension) is Const else dimension),
            further,
            *([] if dimension else [count]),
        ),
        path,
    )


def _size(call: Call, path: Path) -> Value:
    if not call.subject:
        return unknown(call, path)
    given = call.arguments.all() if call.entry.on else []
    return size(call.subject, path, given[0].get() if given else None, is_total=call.name != "size")


def _loader(call: Call, path: Path) -> Value:
    if path == (SOURCE,):
        return call.made("loader")
    dataset = call.first
    given = filter(None, map(call.argument, call.entry.samplers))
    is_in_order = path != (COUNT,) and call.value(call.entry.shuffles) == Const(False)
    samplers = [one for one in given if (is_in_order or path == (COUNT,)) and one.get(KIND) != NONE]
    if path == (COUNT,):
        counts = [one.get(COUNT) for one in samplers or ([dataset] if dataset else [])]
        return computed(call.at.identity, *counts)._replace(variance=_contents(counts))
    is_whole = is_in_order and not samplers and not call.is_open
    if data.asks_for_items(path) and is_whole and dataset and not _is_own(call, dataset):
        return data.agreed(call.at.identity, path[1:])  # every rank reads all of it
    return ranks.plain(call.at, "loader", call.at.identity, path)


def _contents(values: list[Value]) -> Variance:
    cause = next(filter(None, map(data.count_cause, values)), None)
    return Variance(cause) if cause else UNIFORM


def _is_own(call: Call, dataset: Operand) -> bool:
    if cause_of(dataset.get(COUNT)) or _seed_cause(call, ""):
        return True
    given = [dataset, *(one for made in objects(dataset) for one in made.arguments.all())]
    return any(cause_of(one.get()) or cause_of(one.get(EACH)) for one in given)


def _share(call: Call, path: Path) -> Value:
    subject = call.argument(call.entry.subject)
    position = cause_of(subject.get()) if subject else data.SHARE
    whole = call.receiver if call.entry.subject else call.first
    if position is None or (call.entry.subject and not subject):
        return unknown(call, path)
    if path == (COUNT,):
        is_even = not distributed.is_enabled(call) or (whole and containers.is_even(call.at, whole.get(COUNT)))
        share = data.SHARE._replace(axis=position.axis).assuming(*position.assumptions)
        return Unknown(call.at.identity, "computed", UNIFORM if is_even else Variance(share))
    return (
        data.project(data.own(call.at.identity), path[1:])
        if data.asks_for_items(path)
        else data.project(Container("list"), path)
    )


def _parts(call: Call, path: Path) -> Value:
    whole, sections = call.subject, call.argument("indices_or_sections")
    if path == (COUNT,) and sections and not containers.is_a(sections, "list", "tuple"):
        return sections.get()
    if len(path) == 2 and is_item(path[0]) and path[1] == COUNT and whole:
        is_even = containers.is_even(call.at, whole.get(COUNT))
        name = "" if is_even else f"part {path[0]}"
        return Unknown(hash((call.at.identity, name)), "computed", name=name)
    return unknown(call, path)


def _pieces(call: Call, path: Path) -> Value:
    """A tensor that is cut along a dimension into pieces of a given size."""
    if path != (COUNT,) or not call.receiver:
        return unknown(call, path)
    dimension = call.argument("dim")
    whole = size(call.receiver, (), dimension.get() if dimension else Const(0))
    is_usual = (cause := cause_of(whole)) and Assumption(Assumed.BATCH_SHAPE) in cause.assumptions  # of a fixed shape
    return computed(call.at.identity, *[whole] * (not is_usual))


def _random(call: Call, path: Path) -> Value:
    source = call.argument(call.entry.subject)  # a generator of its own
    cause = cause_of(source.get()) if source else _seed_cause(call, call.callee.partition(".")[0])
    return data.project(data.own(call.at.identity, cause) if cause else Unknown(call.at.identity, "computed"), path)


def _seed_cause(call: Call, package: str) -> Cause | None:
    """Each library has a seed of its own, and a framework's call sets them all."""
    for seed in call.at.seeds():
        origin = seed.callee.partition(".")[0]
        if package in ("", origin) or origin not in call.catalog.random_packages:
            cause = cause_of(seed.first.get()) if seed.first else None
            by_rank = seed.value(seed.entry.seeds_by_rank) == Const(True)
            return _RANDOM.assuming(*(cause.assumptions if cause else ())) if cause or by_rank else None
    return None


def _generator(call: Call, path: Path) -> Value:
    seed = call.argument(call.entry.subject) or call.first
    cause = cause_of(data.contents(seed)) if seed else None
    own = data.own(call.at.identity, _RANDOM.assuming(*cause.assumptions)) if cause else Unknown(call.at.identity)
    return data.project(own, path)


def _file_test(call: Call, path: Path) -> Value:
    tested = computed(call.name, call.subject.get() if call.subject else NONE)
    return data.project(tested._replace(variance=Variance(_RACED) if call.at.is_raced() else UNIFORM), path)


def _duration(call: Call, path: Path) -> Value:
    if path == (SOURCE,):
        return call.made("duration")
    return data.project(computed("duration", *(one.get() for one in call.arguments.all())), path)


def _axis(call: Call) -> Axis:
    """The axis that a call names, or that its mesh has."""
    if call.entry.axis or not call.receiver:
        return call.entry.axis
    given = call.arguments.all()
    name = given[0].get() if given else call.receiver.get(AXIS)
    return guesses.axis_named(call.catalog, name.value) if type(name) is Const and type(name.value) is str else name


def _on_axis(call: Call, path: Path) -> Value:
    axis = _axis(call) or call.name
    return ranks.plain(
        call.at, call.entry.returns, (axis, call.name if call.entry.returns == "axis-test" else ""), path, axis
    )


def _group(call: Call, path: Path) -> Value:
    if call.entry.creates or call.entry.members:
        return data.project(distributed.made_group(call), path)
    return _on_axis(call, path)


def _in_group(call: Call, path: Path) -> Value:
    return data.project(distributed.measured(call), path)


_RESULTS: dict[str, Callable[[Call, Path], Value]] = {
    **{"same": _same, "tensor": _tensor, "content": _content, "joined": _joined, "filtered": _filtered},
    **{"size": _size, "loader": _loader, "share": _share, "parts": _parts, "pieces": _pieces, "random": _random},
    **{"generator": _generator, "file-test": _file_test, "duration": _duration, "group": _group},
    **{"axis-rank": _on_axis, "axis-test": _on_axis, "rank": _in_group, "world-size": _in_group},
    **{"stacked": _joined, "padded": _padded, "generated": _resized, "evened": _resized, "filled": _filled},
    "unwrapped": lambda call, path: wrappers.unwrapped(call.at, call.subject, path),
}


def changed(call: Call, slot: Slot, path: Path, before: Callable[[Path], Value]) -> Value:
    """A part of an argument, or of the receiver, after the call."""
    entry = call.entry
    name = entry.parameters[slot] if type(slot) is int and slot < len(entry.parameters) else slot
    if name in entry.agrees:
        return distributed.after_agreeing(call, path, before)
    if entry.in_place and (slot == 0 or name in entry.parameters[:1]):
        return wrappers.changed(call, path, before)
    if entry.shards and path == (WRAPPER,) and (name == entry.subject or entry.wraps_all):
        return wrappers.sharded(call, before(path))
    if slot != RECEIVER:
        return before(path)
    if entry.sets_mode:
        return wrappers.mode(call) if path[-1:] == (MODE,) else before(path)
    if entry.changes and call.first and not (path and not is_item(path[0])):
        new = data.contents(call.first)
        return new if entry.changes == "replaces" else each(new, lambda leaf: computed(call.name, before(()), leaf))
    is_container = any(type(leaf) is Container or leaf == MISSING for leaf in leaves(before((KIND,))))
    if (
        entry is NO_ENTRY
        and call.name in containers.CHANGES
        and path
        and (is_container or call.name in ("append", "extend"))
    ):
        return containers.changed(call, path, before)
    return before(path)
