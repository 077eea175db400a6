"""The sample ranks, the axes along which ranks differ, and the groups that span them."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

RANKS = (0, 1, 2, 3)
"""Two nodes of two processes."""
LOCAL_RANKS = (0, 1, 0, 1)
NODE_RANKS = (0, 0, 1, 1)

Axis = Hashable
"""A mesh dimension's name, one of the catalog's axes, or the identity of a group."""
DATA: Axis = "data"  # batches differ along it
EVERY: Axis = "every"  # a clock or a global rank differs along all axes


class Group(NamedTuple):
    """A process group. It spans its axis, or its members where those are known."""

    axis: Axis
    members: tuple[int, ...] | None = None
    identity: Hashable = None


WORLD = Group(EVERY, RANKS)
