"""The values and tests whose outcome the analysis cannot know, each named so that it is recognised again."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from ddplint.analysis.conditions import FALSE, TRUE, VARYING, Condition, new_test, test_at
from ddplint.project import Function

DEALT = "a share of the items dealt out by rank"


class Kind(Enum):
    SETTING = auto()  # a parameter or attribute, the same on all ranks
    COMPUTED = auto()  # worked out from uniform values
    COUNT = auto()  # a test of uniform arithmetic, such as `step % 10 == 0`
    TYPE = auto()  # whether a value is of some class
    AGREED = auto()  # made the same by communicating
    LATCH = auto()  # a cache or toggle that the code flips as it runs
    MODE = auto()  # `self.training`
    BACKEND = auto()  # whether the job is sharded
    FILE = auto()  # whether a file exists
    AXIS = auto()  # a position in some subgroup: splits the world, but perhaps not other groups
    LOCAL = auto()  # may differ with each rank's data

    __hash__ = object.__hash__  # Enum's own is slow

    def __init__(self, number: int) -> None:
        self.mark = VARYING << number

    def decides(self, condition: Condition) -> bool:
        """Whether the condition depends on a test of this kind."""
        return condition.marks & self.mark != 0


_VARYING_KINDS = (Kind.LOCAL, Kind.AXIS)


@dataclass(eq=False, slots=True)
class Symbol:
    """An unknown value that is the same on all ranks."""

    key: Hashable
    kind: Kind
    name: str = ""
    made_by: Function | None = None  # a call that was not followed; its class is looked up only if needed
    optional: bool = False  # a parameter whose default is None
    is_private: bool = False  # one rank's copy of settings, which no code out of sight changes
    stored_to: bool = False  # some attribute of it was assigned


@dataclass(slots=True)
class Test:
    key: Hashable
    kind: Kind
    about: Hashable = (
        None  # LOCAL: where the difference comes from; AXIS: the group; TYPE: the subject; FILE: a `FileTest`
    )
    equates: Symbol | None = None  # with a constant, so that two such tests of it cannot both hold


class FileTest(NamedTuple):
    how: str  # such as `isdir`
    path: Hashable
    name: str  # of the file, as far as the test itself spells it out
    function: Function
    line: int


class Unknowns:
    def __init__(self, sharding_words: Collection[str]) -> None:
        self._sharding_words = sharding_words
        self._symbols: dict[Hashable, Symbol] = {}
        self._conditions: dict[Hashable, Condition] = {}
        self._levels: dict[Kind, set[int]] = {kind: set() for kind in Kind}
        self._backend_names: dict[str, bool] = {}
        self.tests: list[Test] = []

    def symbol(
        self, key: Hashable, kind: Kind = Kind.COMPUTED, name: str = "", made_by: Function | None = None
    ) -> Symbol:
        known = self._symbols.get((key, kind))
        if known is None:
            known = self._symbols[key, kind] = Symbol(key, kind, name, made_by)
        return known

    def test(self, key: Hashable, kind: Kind, about: Hashable = None, equates: Symbol | None = None) -> Condition:
        known = self._conditions.get((key, kind))
        if known is None:
            marks = kind.mark | (VARYING if kind in _VARYING_KINDS else 0)
            known = self._conditions[key, kind] = new_test(len(self.tests), marks)
            self._levels[kind].add(len(self.tests))
            self.tests.append(Test(key, kind, about, equates))
        return known

    def level_of(self, key: Hashable, kind: Kind) -> int | None:
        known = self._conditions.get((key, kind))
        return known.level if known else None

    def names_backend(self, text: str) -> bool:
        if text not in self._backend_names:
            self._backend_names[text] = any(word in text.lower() for word in self._sharding_words)
        return self._backend_names[text]

    def of_kind(self, condition: Condition, *kinds: Kind) -> list[int]:
        levels: list[int] = []
        for kind in kinds:
            if kind.decides(condition):
                levels += condition.tests & self._levels[kind]
        return sorted(levels)

    def origin(self, condition: Condition) -> str:
        """Where the first local test's difference comes from; empty if there is none."""
        levels = self.of_kind(condition, Kind.LOCAL)
        return str(self.tests[levels[0]].about) if levels else ""

    def consistent(self, levels: Collection[int]) -> Condition:
        """Holds where no symbol equals two constants at once."""
        result = TRUE
        equated: dict[Symbol, Condition] = {}
        for level in sorted(levels):
            if symbol := self.tests[level].equates:
                earlier = equated.get(symbol, FALSE)
                result &= ~(earlier & test_at(level))
                equated[symbol] = earlier | test_at(level)
        return result
