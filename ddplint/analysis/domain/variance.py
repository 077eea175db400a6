"""The ways in which a value can differ between ranks."""

from __future__ import annotations

from typing import NamedTuple

from ddplint.analysis.domain.assumptions import Assumption
from ddplint.analysis.domain.topology import DATA, Axis


class Cause(NamedTuple):
    """Why ranks differ, and along which axis."""

    origin: str  # completes "depends on ..."
    axis: Axis = DATA
    assumptions: tuple[Assumption, ...] = ()
    is_position: bool = False  # the rank's place on the axis, rather than its data
    is_exception: bool = False

    def assuming(self, *assumptions: Assumption) -> Cause:
        return self._replace(assumptions=tuple(dict.fromkeys((*self.assumptions, *assumptions))))


class Variance(NamedTuple):
    """A cause for each facet in which a value differs."""

    contents: Cause | None = None
    length: Cause | None = None  # how many items it has
    size: Cause | None = None  # of its items, or its further dimensions
    keys: Cause | None = None  # which keys it has, or whether it is None
    order: Cause | None = None

    def join(self, other: Variance) -> Variance:
        if other is UNIFORM or self is UNIFORM:
            return self if other is UNIFORM else other
        return Variance(*map(surer, self, other))

    @property
    def cause(self) -> Cause | None:
        return self.contents or self.length or self.size or self.keys or self.order


UNIFORM = Variance()


def surer(one: Cause | None, other: Cause | None) -> Cause | None:
    """The cause that rests on fewer assumptions."""
    if one is None or other is None or one == other:
        return one or other
    return min(one, other, key=_order)


def _order(cause: Cause) -> tuple[int, str, str]:
    """An axis that is no name is a hash, which differs from run to run."""
    named = cause if type(cause.axis) is str else cause._replace(axis=None)
    return len(cause.assumptions), cause.origin, repr(named)
