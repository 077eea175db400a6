"""What a rank does that others could notice, and the branches that decide whether it does."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Literal, NamedTuple

from ddplint.analysis.domain.guards import TRUE, Guard
from ddplint.analysis.domain.topology import WORLD, Group
from ddplint.analysis.domain.values import Site, Value
from ddplint.program.scopes import Scope

BranchKind = Literal["guard", "argument", "turn", "loop", "handler", "return", "break", "continue", "exit"]
EventKind = Literal[
    "collective", "forward", "backward", "flag", "create", "destroy", "yield", "exit", "send", "recv", "background"
]
COMMUNICATING: tuple[EventKind, ...] = ("collective", "forward", "backward", "flag")

UNFOLLOWED = "a call that all ranks make"
REPLICATED_FORWARD = "forward"
SHARDED_FORWARD = "sharded forward"
SYNCED_NORM = "synchronised batch norm"


class Branch(NamedTuple):
    """A place that decides whether later code runs."""

    kind: BranchKind
    guard: Guard  # where that code runs
    site: Site
    test: Site
    identity: Hashable  # the same for both arms
    depth: int = 0  # of the frame that holds it
    loops: int = 0  # around it, counted from the trace's start

    @property
    def is_exit(self) -> bool:
        return self.kind in ("return", "break", "continue", "exit", "handler")


class Link(NamedTuple):
    """One call on the way to an operation. The last link is the operation itself."""

    site: Site
    name: str
    callee: Scope | None = None
    handed_from: int | None = (
        None  # the depth of the frame that named the callee, if another calls it; -1 if it is decorated
    )


class Timeout(NamedTuple):
    is_given: bool | None  # None if that is out of sight
    seconds: float | None


class Wrapping(NamedTuple):
    """The wrapper of a forward."""

    identity: int
    site: Site | None
    unwrap: str  # how to get at a model that is whole inside it, as the catalog writes that
    is_certain: bool  # the model is in it on every path
    is_callee: bool  # the call is written with it as the callee


class Event(NamedTuple):
    kind: EventKind
    operation: str
    chain: tuple[Link, ...]
    guard: Guard = TRUE  # what it needs besides its branches
    branches: tuple[Branch, ...] = ()
    loops: int = 0  # of unknown length around it
    group: Group = WORLD
    root: int | None = None
    reduction: str | None = None
    is_sharded: bool = False  # it communicates only when the job is sharded
    is_first_only: bool = False  # of several in a row, only the first communicates
    is_turn: bool = False  # half of the barrier around a block that some ranks run first
    has_gradients: bool = True
    wrapping: Wrapping | None = None
    timeout: Timeout | None = None
    peer: Value | None = None
    expected: Site | None = None  # a test that only makes sure of its group or its receiver

    def pairs_with(self, other: Event) -> bool:
        return self.operation == other.operation and self.difference(other) is None

    def difference(self, other: Event) -> Literal["root", "reduction"] | None:
        if None not in (self.root, other.root) and self.root != other.root:
            return "root"
        if None not in (self.reduction, other.reduction) and self.reduction != other.reduction:
            return "reduction"
        return None
