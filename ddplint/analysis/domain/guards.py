"""Guards: binary decision diagrams over two rank bits and the atoms met on the way."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Literal, NamedTuple

from ddplint.analysis.domain.assumptions import Assumption
from ddplint.analysis.domain.topology import RANKS
from ddplint.analysis.domain.variance import Cause
from ddplint.limits import MOST_GUARDS, LimitReached

_HIGH_BIT, _LOW_BIT = 1 << 30, (1 << 30) - 1  # above every atom, so that picking a rank is two steps

AtomKind = Literal["input", "computed", "later", "agreed", "sharding", "switch", "unseen", "assumed", "divergent"]


class Atom(NamedTuple):
    """A test whose outcome is unknown. All ranks get the same outcome, unless it is divergent."""

    level: int
    kind: AtomKind
    cause: Cause | None = None
    assumption: Assumption | None = None
    subject: Hashable = None  # what it equates with a constant, so that two such atoms cannot both hold


class Guard:
    """Equal guards are the same object. Newer atoms sit nearer the root, which keeps `a & newest` cheap."""

    __slots__ = ("_atoms", "_negation", "high", "level", "low", "space", "splits_ranks", "varies")
    varies: bool  # ranks can disagree on it

    def __init__(self, space: Guards, level: int, low: Guard, high: Guard) -> None:
        self.space, self.level, self.low, self.high = space, level, low, high
        self.splits_ranks = level >= _LOW_BIT
        self.varies = self.splits_ranks or low.varies or high.varies or space.atoms[level].cause is not None
        self._negation: Guard | None = None
        self._atoms: frozenset[int] | None = None

    def __and__(self, other: Guard) -> Guard:
        if self is TRUE or other is FALSE or self is other:
            return other
        if other is TRUE or self is FALSE:
            return self
        if self.level < other.level:
            self, other = other, self
        space = self.space
        known = space.conjunctions.get((self, other))
        if known is None:
            # By name, since an operator would go through C on each step down.
            if self.level == other.level:
                low, high = self.low.__and__(other.low), self.high.__and__(other.high)
            else:
                low, high = self.low.__and__(other), self.high.__and__(other)
            known = space.conjunctions[self, other] = space.node(self.level, low, high)
        return known

    def __invert__(self) -> Guard:
        if self._negation is None:
            self._negation = self.space.node(self.level, self.low.__invert__(), self.high.__invert__())
            self._negation._negation = self
        return self._negation

    def __or__(self, other: Guard) -> Guard:
        if self is FALSE or other is FALSE:
            return other if self is FALSE else self
        return ~(~self & ~other)

    def meets(self, other: Guard) -> bool:
        return self & other is not FALSE

    @property
    def levels(self) -> frozenset[int]:
        if self._atoms is None:
            self._atoms = self.low.levels | self.high.levels | (frozenset() if self.splits_ranks else {self.level})
        return self._atoms

    def atoms(self, *kinds: AtomKind) -> list[Atom]:
        """Those that it depends on, oldest first."""
        return [atom for level in sorted(self.levels) if (atom := self.space.atoms[level]).kind in kinds or not kinds]

    @property
    def assumptions(self) -> list[Assumption]:
        return [atom.assumption for atom in self.atoms("assumed") if atom.assumption]

    @property
    def ranks(self) -> tuple[int, ...]:
        """The ranks on which it can hold."""
        return tuple(rank for rank in RANKS if self.on_rank(rank) is not FALSE)

    def on_rank(self, rank: int) -> Guard:
        node = (self.high if rank & 2 else self.low) if self.level == _HIGH_BIT else self
        return (node.high if rank & 1 else node.low) if node.level == _LOW_BIT else node

    def given(self, level: int, outcome: bool) -> Guard:
        if level not in self.levels:
            return self
        if self.level == level:
            return self.high if outcome else self.low
        space = self.space
        known = space.cofactors.get((self, level, outcome))
        if known is None:
            known = space.node(self.level, self.low.given(level, outcome), self.high.given(level, outcome))
            space.cofactors[self, level, outcome] = known
        return known

    def witness(self) -> Guard:
        """One conjunction of outcomes under which it holds."""
        if self.level < 0:
            return self
        is_high = self.high is not FALSE
        rest = (self.high if is_high else self.low).witness()
        return self.space.node(self.level, *((FALSE, rest) if is_high else (rest, FALSE)))

    def granting(self, *kinds: AtomKind, outcome: bool = True) -> Guard:
        """What is left of it once all atoms of some kinds have an outcome."""
        result = self
        for atom in self.atoms(*kinds):
            result = result.given(atom.level, outcome)
        return result


def _leaf() -> Guard:
    leaf = Guard.__new__(Guard)
    leaf.level, leaf.low, leaf.high, leaf._atoms, leaf.splits_ranks, leaf.varies = (
        -1,
        leaf,
        leaf,
        frozenset(),
        False,
        False,
    )
    return leaf


FALSE, TRUE = _leaf(), _leaf()
FALSE._negation, TRUE._negation = TRUE, FALSE


class Guards:
    """Makes the guards of one run."""

    def __init__(self) -> None:
        self.atoms: list[Atom] = []
        self.conjunctions: dict[tuple[Guard, Guard], Guard] = {}
        self.cofactors: dict[tuple[Guard, int, bool], Guard] = {}
        self._nodes: dict[tuple[int, Guard, Guard], Guard] = {}
        self._by_key: dict[Hashable, Guard] = {}
        self._ceiling = MOST_GUARDS
        self.each_rank = tuple(self.on_ranks(rank) for rank in RANKS)

    def renew_limit(self) -> None:
        self._ceiling = len(self._nodes) + MOST_GUARDS

    def node(self, level: int, low: Guard, high: Guard) -> Guard:
        if low is high:
            return low
        known = self._nodes.get((level, low, high))
        if known is None:
            if len(self._nodes) > self._ceiling:
                raise LimitReached("its conditions combine in too many ways")
            known = self._nodes[level, low, high] = Guard(self, level, low, high)
        return known

    def on_ranks(self, *ranks: int) -> Guard:
        leaves = [TRUE if rank in ranks else FALSE for rank in RANKS]
        return self.node(_HIGH_BIT, self.node(_LOW_BIT, *leaves[:2]), self.node(_LOW_BIT, *leaves[2:]))

    def atom(
        self, key: Hashable, kind: AtomKind = "computed", cause: Cause | None = None, subject: Hashable = None
    ) -> Guard:
        return self._named(
            (key, cause), lambda level: Atom(level, "divergent" if cause else kind, cause, None, subject)
        )

    def assumed(self, assumption: Assumption) -> Guard:
        return self._named(assumption, lambda level: Atom(level, "assumed", assumption=assumption))

    def _named(self, key: Hashable, make: Callable[[int], Atom]) -> Guard:
        known = self._by_key.get(key)
        if known is None:
            self.atoms.append(make(len(self.atoms)))
            known = self._by_key[key] = self.node(len(self.atoms) - 1, FALSE, TRUE)
        return known

    def consistent(self, levels: Iterable[int]) -> Guard:
        """Holds where no value equals two constants at once."""
        result = TRUE
        equated: dict[Hashable, Guard] = {}
        for level in sorted(levels):
            if (subject := self.atoms[level].subject) is not None:
                earlier, holds = equated.get(subject, FALSE), self.node(level, FALSE, TRUE)
                result &= ~(earlier & holds)
                equated[subject] = earlier | holds
        return result


def any_of(guards: Iterable[Guard]) -> Guard:
    result = FALSE
    for guard in guards:
        result |= guard
    return result


def all_of(guards: Iterable[Guard]) -> Guard:
    result = TRUE
    for guard in guards:
        result &= guard
    return result
