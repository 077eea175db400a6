"""The builtins and parts of the standard library whose meaning a catalog entry cannot state."""

from __future__ import annotations

from collections.abc import Callable

from ddplint.analysis.domain.guards import FALSE, TRUE, Guard, any_of
from ddplint.analysis.domain.joins import (
    boolean,
    cause_of,
    choice,
    computed,
    each,
    either,
    is_agreed,
    leaves,
    options,
    splits_ranks,
    where,
)
from ddplint.analysis.domain.values import (
    ASPECTS,
    COUNT,
    FORWARD,
    KEYS,
    KIND,
    MISSING,
    NONE,
    ORDER,
    SHAPE,
    SOURCE,
    WRAPPER,
    ZERO,
    Const,
    Container,
    Known,
    Leaf,
    Made,
    Named,
    Operand,
    Unknown,
    Value,
)
from ddplint.analysis.models import containers, data
from ddplint.analysis.models.containers import ITERATOR
from ddplint.analysis.models.context import Call, objects
from ddplint.analysis.models.operators import arithmetic, truth, truth_of
from ddplint.program.places import EACH, Path, is_item

Model = Callable[[Call, tuple[Operand, ...], Path], Value | None]
_RANGE = Named("<range>")


def result(call: Call, path: Path) -> Value | None:
    model = _MODELS.get(call.callee)
    given = call.arguments.positional
    if model in _NUMBERS and path and path[-1] in (KIND, *ASPECTS):
        return data.forward_among(given) if path[-1] == FORWARD else data.project(Unknown(call.at.identity), path)
    if call.callee in _SCALARS and path in ((COUNT,), (SHAPE,)):
        return data.project(ZERO, path)
    return model(call, given, path) if model and (given or model in (_mapping, _collection)) else None


def _len(call: Call, given: tuple[Operand, ...], path: Path) -> Value:
    return data.project(given[0].get(COUNT), path)


def _bool(call: Call, given: tuple[Operand, ...], path: Path) -> Value:
    return data.project(boolean(truth(call.at, given[0])), path)


def _number(call: Call, given: tuple[Operand, ...], path: Path) -> Value:
    def converted(leaf: Leaf) -> Value:
        if type(leaf) is Const and type(leaf.value) is str:
            is_whole = leaf.value.removeprefix("-").isdecimal()
            return Const(int(leaf.value)) if is_whole else Unknown(hash(leaf), "computed")
        return leaf

    return data.project(each(given[0].get(), converted), path)


def _range(call: Call, given: tuple[Operand, ...], path: Path) -> Value:
    if path == (SOURCE,):
        return _RANGE
    bounds = [one.get() for one in given]
    lower, upper = (ZERO, bounds[0]) if len(bounds) == 1 else bounds[:2]
    if not path:
        return ITERATOR
    if path[0] in ("start", "stop"):
        return data.project(lower if path[0] == "start" else upper, path[1:])
    if path == (COUNT,):
        return containers.slice_count(call.at, Known(NONE), lower, upper, bounds[2] if len(bounds) > 2 else None)
    if type(path[0]) is tuple and type(path[0][0]) is int and len(bounds) < 3:
        return data.project(
            arithmetic(call.at, "Add", lower if path[0][0] >= 0 else upper, Const(path[0][0])), path[1:]
        )
    return data.project(Unknown(call.at.identity, "computed"), path[1:])


def _enumerate(call: Call, given: tuple[Operand, ...], path: Path) -> Value:
    if not data.asks_for_items(path):
        return given[0].get(*path) if path else ITERATOR
    index = Unknown(call.at.identity, "computed")
    return containers.pair(path[1:], lambda at: given[0].get(EACH, *path[2:]) if at else data.project(index, path[2:]))


def _zip(call: Call, given: tuple[Operand, ...], path: Path) -> Value:
    if data.asks_for_items(path):
        return containers.pair(path[1:], lambda at: given[at].get(EACH, *path[2:]), len(given))
    if path != (COUNT,):
        return data.project(ITERATOR, path)
    counts = [one.get(COUNT) for one in given]
    steps = (count for one, count in zip(given, counts, strict=True) if one.get(SOURCE) == _RANGE)
    if bound := next((count for count in steps if not cause_of(count)), None):  # so many steps of a longer stream
        return bound
    return next((one for one in counts if is_agreed(one)), next((one for one in counts if cause_of(one)), counts[0]))


def _islice(call: Call, given: tuple[Operand, ...], path: Path) -> Value:
    if path != (COUNT,) or len(given) < 2:
        return given[0].get(*path)
    bounds = [None if (value := one.get()) == NONE else value for one in given[1:]]
    lower, upper, step = (None, bounds[0], None) if len(bounds) == 1 else [*bounds, None][:3]
    return containers.slice_count(call.at, given[0], lower, upper, step)


def _endless(call: Call, given: tuple[Operand, ...], path: Path) -> Value:
    return given[0].get(*path) if data.asks_for_items(path) else data.project(ITERATOR, path)


def _next(call: Call, given: tuple[Operand, ...], path: Path) -> Value:
    item = given[0].get(EACH, *path)
    cause = cause_of(given[0].get(COUNT)) if len(given) > 1 else None
    if len(given) < 2:
        return item
    ended = call.guards.atom((call.at.identity, "ended"), cause=cause)
    return choice(((ended, given[1].get(*path)), (~ended, item)))


def _collection(call: Call, given: tuple[Operand, ...], path: Path) -> Value:
    if not path:
        return Container("set" if "set" in call.name else "list")
    if path == (ORDER,) and (call.name == "sorted" or "set" in call.name):
        return NONE if call.name == "sorted" else containers.in_hash_order(_collection(call, given, (EACH,)))
    if not given:
        return ZERO if path == (COUNT,) else MISSING if is_item(path[0]) else data.project(ITERATOR, path)
    if path == (COUNT,) and "set" in call.name and not containers.is_a(given[0], "dict"):  # equal items are merged
        return computed("distinct", data.contents(given[0]))
    is_keys = is_item(path[0]) and containers.is_a(given[0], "dict")
    return given[0].get(KEYS, *path[1:]) if is_keys else given[0].get(*path)


def _mapping(call: Call, given: tuple[Operand, ...], path: Path) -> Value:
    named = call.arguments.keywords
    sources = [*(given[:1] if call.name != "defaultdict" else ()), *call.arguments.mappings]
    if not path:
        return Container("dict")
    if call.name == "Counter" and (path == (SOURCE,) or (path == (COUNT,) and given)):
        return containers.COUNTER if path == (SOURCE,) else computed("distinct", data.contents(given[0]))
    if path == (COUNT,):
        return arithmetic(call.at, "Add", sources[0].get(COUNT) if sources else ZERO, Const(len(named)))
    if not is_item(path[0]):
        return data.project(Unknown(call.at.identity), path)
    if path[0] != EACH and str(path[0][0]) in named:
        return named[str(path[0][0])].get(*path[1:])
    found = [one.get(*path) for one in sources] + [one.get(*path[1:]) for one in named.values() if path[0] == EACH]
    if call.name in ("defaultdict", "Counter"):
        return data.project(Unknown(hash((call.at.identity, path[0]))), path[1:])
    return either(call.guards, call.at.identity, [one for one in found if one != MISSING] or [MISSING])


def _extreme(call: Call, given: tuple[Operand, ...], path: Path) -> Value | None:
    """`min` and `max` of numbers. The least of an agreed number and any other is taken to be the agreed one."""
    if len(given) != 2:
        return None
    left, right = given[0].get(), given[1].get()

    def of(one: Leaf, other: Leaf) -> Value:
        if type(one) is Const and type(other) is Const and type(one.value) is type(other.value) is int:
            return one if (one.value < other.value) == (call.name == "min") else other
        return computed(call.name, one, other)

    return data.project(each(left, lambda one: each(right, lambda other: of(one, other))), path)


def _quantifier(call: Call, given: tuple[Operand, ...], path: Path) -> Value:
    items = given[0].get(EACH)
    if splits_ranks(items):
        return data.project(boolean(truth_of(call.at, items)), path)
    return data.project(computed(call.name, items), path)


def _sum(call: Call, given: tuple[Operand, ...], path: Path) -> Value:
    return data.project(computed(call.name, given[0].get(EACH), given[0].get(COUNT)), path)


def _getattr(call: Call, given: tuple[Operand, ...], path: Path) -> Value | None:
    name = given[1].get() if len(given) > 1 else NONE
    if type(name) is not Const or type(name.value) is not str or not name.value:
        return None
    if name.value in call.catalog.unwrapping and len(given) > 2 and path == (WRAPPER,):
        return given[0].get(name.value, WRAPPER)
    found = given[0].get(name.value, *path)
    if not path and call.catalog.attribute_stand_ins.get(name.value) == "true" and type(found) is not Const:
        return Const(True)
    return containers.present(found, lambda: given[2].get(*path)) if len(given) > 2 else found


def _hasattr(call: Call, given: tuple[Operand, ...], path: Path) -> Value | None:
    name = given[1].get() if len(given) > 1 else NONE
    if type(name) is not Const or type(name.value) is not str or not name.value or path:
        return None
    if name.value in call.catalog.unwrapping and (wrapped := _wrapped(given[0])) is not FALSE:
        return boolean(wrapped | call.guards.atom((call.at.identity, name)))
    held = given[0].get(name.value, KIND)
    unknown = call.guards.atom((given[0].get(KIND), name), "input")
    if any(one.scope and call.at.program.hierarchy.member(one.scope, name.value) for one in objects(given[0])):
        return boolean(unknown | where(given[0].get(KIND), lambda leaf: type(leaf) is Made))
    return boolean(~where(held, lambda leaf: leaf == MISSING) & (TRUE if MISSING in leaves(held) else unknown))


def _wrapped(model: Operand) -> Guard:
    return where(model.get(WRAPPER), lambda leaf: type(leaf) is Made)


def _isinstance(call: Call, given: tuple[Operand, ...], path: Path) -> Value | None:
    if len(given) != 2 or path:
        return None
    classes = leaves(given[1].get(EACH) if containers.is_a(given[1], "tuple") else given[1].get())
    kinds = [call.catalog.classes.get(one.name) for one in classes if type(one) is Named]
    unknown = call.guards.atom((call.at.identity, "isinstance"), "computed")
    if any(kind and kind.forward for kind in kinds):
        wrapper = given[0].get(WRAPPER)
        replicates = any(kind and kind.forward == "replicated" for kind in kinds)
        fits = where(
            wrapper, lambda leaf: type(leaf) is Made and (replicates or leaf.name in [k and k.name for k in kinds])
        )
        return boolean(fits | unknown)
    tests = (guard & _is_instance(call, leaf, classes) for guard, leaf in options(given[0].get(KIND)))
    return boolean(
        any_of(tests) if not splits_ranks(given[0].get(KIND)) or NONE in leaves(given[0].get(KIND)) else unknown
    )


def _is_instance(call: Call, leaf: Leaf, classes: list[Leaf]) -> Guard:
    names = [one.name.rpartition(".")[2] for one in classes if type(one) is Named]
    if type(leaf) is Const and len(names) == len(classes):
        return TRUE if type(leaf.value).__name__ in names or (leaf.value in (True, False) and "int" in names) else FALSE
    if type(leaf) is Container and leaf.kind in names:
        return TRUE
    if type(leaf) is Made and leaf.kind == "instance" and leaf.scope and not names:
        order = call.at.program.hierarchy.order(leaf.scope)
        if all(type(one) is Made for one in classes):
            return TRUE if any(type(one) is Made and one.scope in order for one in classes) else FALSE
    identity = leaf.identity if type(leaf) is Unknown else leaf
    return FALSE if leaf == NONE else call.guards.atom((identity, *classes), "computed")


def _partial(call: Call, given: tuple[Operand, ...], path: Path) -> Value:
    return data.project(Made("partial", call.at.identity, origin=call.at, arguments=call.arguments), path)


def _replace(call: Call, given: tuple[Operand, ...], path: Path) -> Value:
    new = call.arguments.keywords.get(str(path[0])) if path else None
    return new.get(*path[1:]) if new else given[0].get(*path)


def _last(call: Call, given: tuple[Operand, ...], path: Path) -> Value:
    return given[-1].get(*path)


def _filter(call: Call, given: tuple[Operand, ...], path: Path) -> Value:
    if path != (COUNT,):
        return given[-1].get(*path)
    return computed(call.at.identity, given[-1].get(COUNT), given[-1].get(EACH))


def _map(call: Call, given: tuple[Operand, ...], path: Path) -> Value:
    if not data.asks_for_items(path):
        return given[-1].get(*path) if path else ITERATOR
    return data.project(computed(call.at.identity, given[-1].get(EACH)), path[1:])


_BUILTINS: dict[str, Model] = {
    **{"len": _len, "bool": _bool, "int": _number, "range": _range, "enumerate": _enumerate, "zip": _zip},
    **{"next": _next, "getattr": _getattr, "hasattr": _hasattr, "isinstance": _isinstance, "dict": _mapping},
    **{"min": _extreme, "max": _extreme, "any": _quantifier, "all": _quantifier, "sum": _sum},
    "map": _map,
    **dict.fromkeys(("list", "tuple", "set", "frozenset", "sorted"), _collection),
}
_SCALARS = ("builtins.int", "builtins.float", "builtins.bool", "builtins.len")
FILTERS = ("builtins.filter", "itertools.filterfalse", "itertools.takewhile", "itertools.dropwhile")
LOOKUPS = ("builtins.getattr", "builtins.next", "typing.cast")
_MODELS: dict[str, Model] = {
    **{f"builtins.{name}": model for name, model in _BUILTINS.items()},
    **dict.fromkeys(("collections.OrderedDict", "collections.defaultdict", "collections.Counter"), _mapping),
    **dict.fromkeys(("itertools.cycle", "itertools.repeat"), _endless),
    **dict.fromkeys(FILTERS, _filter),
    "collections.deque": _collection,
    "dataclasses.replace": _replace,
    "itertools.islice": _islice,
    "functools.partial": _partial,
    "typing.cast": _last,
}
_NUMBERS = (_len, _bool, _number, _extreme, _quantifier, _sum, _hasattr, _isinstance)
STRUCTURED = frozenset(name for name, model in _MODELS.items() if model not in _NUMBERS)
