"""Conditions as binary decision diagrams over two rank bits and the tests met on the way."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

RANKS = (0, 1, 2, 3)
_HIGH_BIT, _LOW_BIT = 1 << 30, (1 << 30) - 1  # above every test, so that picking a rank is two steps
VARYING = 1  # the mark of a test on which ranks can disagree
_MAX_NODES = 400_000
_MAX_LEVELS = 8_000_000  # in all the nodes' sets of tests, which take far more room than the nodes


class TooComplex(Exception):
    """The diagrams have outgrown their budget."""


class Condition:
    """Equal conditions are the same object. Newer tests sit nearer the root, which keeps `a & newest` cheap."""

    __slots__ = ("_negation", "_tests", "height", "high", "level", "low", "marks", "splits_ranks", "varies")
    marks: int  # as bits, those of all the tests that it depends on
    height: int  # the most tests on one path

    def __init__(self, level: int, low: Condition, high: Condition) -> None:
        self.level = level
        self.low = low
        self.high = high
        self.splits_ranks = splits = level >= _LOW_BIT
        self.marks = marks = low.marks | high.marks | (VARYING if splits else _marks[level])
        self.varies = marks & VARYING != 0  # ranks can disagree on it
        self.height = (low.height if low.height > high.height else high.height) + (not splits)
        self._negation: Condition | None = None
        self._tests: frozenset[int] | None = None

    def __and__(self, other: Condition) -> Condition:
        if self is TRUE or other is FALSE or self is other:
            return other
        if other is TRUE or self is FALSE:
            return self
        if self.level < other.level:
            self, other = other, self
        known = _conjunctions.get(pair := (self, other))
        if known is None:
            # By name, since an operator would go through C on each step down.
            if self.level == other.level:
                low, high = self.low.__and__(other.low), self.high.__and__(other.high)
            else:
                low, high = self.low.__and__(other), self.high.__and__(other)
            known = _conjunctions[pair] = _node(self.level, low, high)
        return known

    def __invert__(self) -> Condition:
        if self._negation is None:
            self._negation = _node(self.level, ~self.low, ~self.high)
            self._negation._negation = self
        return self._negation

    def __or__(self, other: Condition) -> Condition:
        if self is FALSE or other is FALSE:
            return other if self is FALSE else self
        return ~(~self & ~other)

    def meets(self, other: Condition) -> bool:
        """Whether both can hold. Where the way to a witness is plain, the conjunction need not be built."""
        while True:
            if self is FALSE or other is FALSE:
                return False
            if self is TRUE or other is TRUE or self is other:
                return True
            if self.level < other.level:
                self, other = other, self
            if self.level > other.level and (self.low is TRUE or self.high is FALSE):
                self = self.low
            elif self.level > other.level and (self.high is TRUE or self.low is FALSE):
                self = self.high
            else:
                return self.__and__(other) is not FALSE

    def has_more_tests_than(self, count: int) -> bool:
        return self.height > count or (2**self.height > count + 1 and len(self.tests) > count)

    @property
    def tests(self) -> frozenset[int]:
        """The levels of the tests that it depends on."""
        if self._tests is None:
            self._tests = self.low.tests | self.high.tests | (frozenset() if self.splits_ranks else {self.level})
            _spent["levels"] += len(self._tests)
            if _spent["levels"] > _MAX_LEVELS:
                raise TooComplex
        return self._tests

    @property
    def ranks(self) -> tuple[int, ...]:
        """The ranks on which it can hold."""
        return tuple(rank for rank in RANKS if self.on_rank(rank) is not FALSE)

    def on_rank(self, rank: int) -> Condition:
        node = (self.high if rank & 2 else self.low) if self.level == _HIGH_BIT else self
        return (node.high if rank & 1 else node.low) if node.level == _LOW_BIT else node

    def given(self, level: int, outcome: bool) -> Condition:
        if level not in self.tests:
            return self
        if self.level == level:
            return self.high if outcome else self.low
        known = _cofactors.get((self, level, outcome))
        if known is None:
            known = _node(self.level, self.low.given(level, outcome), self.high.given(level, outcome))
            _cofactors[self, level, outcome] = known
        return known

    def forgetting(self, levels: Iterable[int]) -> Condition:
        """Holds where some outcome of those tests makes it hold."""
        result = self
        for level in levels:
            result = result.given(level, True) | result.given(level, False)
        return result


def _leaf() -> Condition:
    leaf = Condition.__new__(Condition)
    leaf.level, leaf.low, leaf.high, leaf._tests = -1, leaf, leaf, frozenset()
    leaf.marks, leaf.height, leaf.splits_ranks, leaf.varies = 0, 0, False, False
    return leaf


FALSE, TRUE = _leaf(), _leaf()
FALSE._negation, TRUE._negation = TRUE, FALSE
_spent = Counter[str]()
_marks: dict[int, int] = {}  # of the test at each level
_nodes: dict[tuple[int, Condition, Condition], Condition] = {}
_conjunctions: dict[tuple[Condition, Condition], Condition] = {}
_cofactors: dict[tuple[Condition, int, bool], Condition] = {}


def _node(level: int, low: Condition, high: Condition) -> Condition:
    if low is high:
        return low
    known = _nodes.get(key := (level, low, high))
    if known is None:
        if len(_nodes) > _MAX_NODES:
            raise TooComplex
        known = _nodes[key] = Condition(level, low, high)
    return known


def new_test(level: int, marks: int) -> Condition:
    _marks[level] = marks
    return test_at(level)


def test_at(level: int) -> Condition:
    return _node(level, FALSE, TRUE)


def on_ranks(*ranks: int) -> Condition:
    leaves = [TRUE if rank in ranks else FALSE for rank in RANKS]
    return _node(_HIGH_BIT, _node(_LOW_BIT, *leaves[:2]), _node(_LOW_BIT, *leaves[2:]))


def any_of(conditions: Iterable[Condition]) -> Condition:
    result = FALSE
    for condition in conditions:
        result |= condition
    return result


def reset() -> None:
    """Frees every diagram. Conditions made before must not be used again."""
    for node in _nodes.values():
        node._negation = None  # the only cycles, so the collector is not needed
    for table in (_spent, _marks, _nodes, _conjunctions, _cofactors):
        table.clear()


@contextmanager
def apart() -> Iterator[None]:
    """Sets the present diagrams aside. Those made meanwhile can be read afterwards, but not combined."""
    global _spent, _marks, _nodes, _conjunctions, _cofactors
    outer = _spent, _marks, _nodes, _conjunctions, _cofactors
    _spent, _marks, _nodes, _conjunctions, _cofactors = Counter(), {}, {}, {}, {}
    try:
        yield
    finally:
        reset()
        _spent, _marks, _nodes, _conjunctions, _cofactors = outer
