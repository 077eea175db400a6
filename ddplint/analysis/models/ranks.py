"""The catalog's results that need no arguments: ranks, sizes, constants and kinds of data."""

from __future__ import annotations

from collections.abc import Hashable

from ddplint.analysis.domain.guards import Guards
from ddplint.analysis.domain.joins import assuming, boolean, choice
from ddplint.analysis.domain.topology import LOCAL_RANKS, NODE_RANKS, RANKS, WORLD, Axis, Group
from ddplint.analysis.domain.values import COUNT, KIND, NONE, WRAPPER, Const, Container, Made, Unknown, Value
from ddplint.analysis.domain.variance import Cause, Variance
from ddplint.analysis.models import data, guesses
from ddplint.analysis.models.operators import Setting
from ddplint.program.places import Path

_NUMBERS = {"rank": RANKS, "local-rank": LOCAL_RANKS, "node-rank": NODE_RANKS}
_TESTS = {"main": (0,), "local-main": (0, 2), "last": (RANKS[-1],)}
_CONSTANTS: dict[str, Value] = {
    "world-size": Const(len(RANKS), True),
    "local-world-size": Const(len(set(LOCAL_RANKS)), True),
    "true": Const(True),
    "false": Const(False),
    "none": NONE,
    "world-group": WORLD,
}


def numbered(guards: Guards, numbers: tuple[int, ...]) -> Value:
    return choice((guard, Const(number, True)) for guard, number in zip(guards.each_rank, numbers, strict=True))


def position_on(axis: Axis, key: Hashable = None) -> Unknown:
    cause = Cause("this rank's position in a subgroup", axis, is_position=True)
    return Unknown(hash((axis, key)), "computed", Variance(cause))


def plain(at: Setting, result: str, key: Hashable, path: Path = (), axis: Axis = None) -> Value:
    """`key` tells this value from others of its kind."""
    if path == (WRAPPER,) and result in at.program.catalog.wrappers:
        return Made("library", hash(key), name=result)
    if result == "loader":
        path = () if path == (KIND,) else path
        if data.asks_for_items(path):
            return data.project(data.batch(key), path[1:])
        return (
            data.project(Unknown(hash(key), "computed" if path == (COUNT,) else "opaque"), path)
            if path
            else Container("loader")
        )
    return data.project(_whole(at.guards, result, key, axis or key), path)


def _whole(guards: Guards, result: str, key: Hashable, axis: Axis) -> Value:
    if result in _NUMBERS:
        return numbered(guards, _NUMBERS[result])
    if result in _TESTS:
        return boolean(guards.on_ranks(*_TESTS[result]))
    match result:
        case "axis-rank":
            return position_on(axis)
        case "axis-test":
            return position_on(axis, key)
        case "group":
            return Group(axis, None, key)
        case "agreed":
            return data.agreed(key)
        case "data":
            return data.own(key)._replace(kind="tensor")
        case "batch":
            return data.batch(key)
        case "clock":
            return data.own(key, data.CLOCK)
    return _CONSTANTS.get(result) or Unknown(hash(key), "computed" if result == "duration" else "opaque")


def guessed(at: Setting, result: str, name: str, key: Hashable, path: Path) -> Value:
    """The value of a stand-in."""
    value = plain(at, result, key, path)
    assumption = guesses.assumption(at.program.catalog, result, name)
    if assumption and result == "data":
        return data.project(assuming(at.guards, plain(at, result, key), assumption), path)
    return assuming(at.guards, value, assumption) if assumption else value


def picked(key: Hashable, by: Cause | None) -> Unknown:
    """Something that is looked up by the rank. Several ranks may share it."""
    cause = Cause("the rank", hash(key), by.assumptions if by else (), is_position=True)
    return Unknown(hash(key), "computed", Variance(cause))
