"""Turns the catalog's result words into values."""

from __future__ import annotations

from collections.abc import Hashable

from ddplint.analysis.conditions import on_ranks
from ddplint.analysis.interpreter import seeds
from ddplint.analysis.interpreter.choices import per_rank
from ddplint.analysis.interpreter.state import Frame
from ddplint.analysis.trace import Group, Site
from ddplint.analysis.unknowns import Kind
from ddplint.analysis.values import NONE, WORLD, AxisRank, Const, Instance, Local, Many, Model, Truth, Value
from ddplint.catalog.entries import Type
from ddplint.project import Class

DATA = "this rank's own data"
PARTS = "<parts>"  # the name of an unknown list of parts, of which some may be shorter
TIMING = "timing, which differs between ranks"
_NUMBERS = {"rank": (0, 1, 2, 3), "local-rank": (0, 1, 0, 1), "node-rank": (0, 0, 1, 1)}
_TESTS = {"main": (0,), "local-main": (0, 2), "last": (3,)}
_CONSTANTS: dict[str, Value] = {
    "true": Const(True),
    "false": Const(False),
    "none": NONE,
    "world-group": WORLD,
    "world-size": Const(4, sample=True),
    "local-world-size": Const(2, sample=True),
}


def result(frame: Frame, word: str, key: Hashable, site: Site, name: str = "") -> Value:
    """The value of a word that needs no arguments. The same key gives the same value."""
    if word in _CONSTANTS:
        return _CONSTANTS[word]
    if word == "random":
        word = "seeded" if seeds.differs(frame, site) else "uniform"
    known: Value | None = frame.unit.known.get((word, key))
    if known is None:
        known = frame.unit.known[word, key] = _make(frame, word, key, site, name)
    return known


def _make(frame: Frame, word: str, key: Hashable, site: Site, name: str) -> Value:
    if word in _NUMBERS:
        return per_rank(_NUMBERS[word])
    if word in _TESTS:
        return Truth(on_ranks(*_TESTS[word]))
    match word:
        case "axis-rank":
            return AxisRank(key)
        case "axis-test":
            return Truth(frame.unknowns.test(key, Kind.AXIS, key))
        case "agreed":
            return frame.unknown(key, Kind.AGREED)
        case "data":
            return Local(DATA)
        case "batch":
            return Local(DATA, batch=True, whole=True)
        case "loader":
            return Many(result(frame, "batch", key, site))
        case "clock":
            return Local(TIMING, decides=True)
        case "seeded":
            return Local("random numbers seeded with the rank", decides=True)
        case "parts":
            return frame.unknowns.symbol(key, Kind.COMPUTED, PARTS)
        case "group":
            return Group(key)
    kind = frame.unit.catalog.types.get(word)
    if kind and kind.forward:
        return Model(frame.unknown(key), kind, site)
    return instance_of(frame, kind) if kind else frame.unknowns.symbol(key, Kind.SETTING, name)


def instance_of(frame: Frame, cls: Class | Type) -> Instance:
    """The object that stands for every instance whose construction is out of sight."""
    known: Instance = frame.unit.known.setdefault((Instance, cls), Instance(cls))
    return known
