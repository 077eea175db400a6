"""What a function does that other ranks could notice: one list of events, each with its condition."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Literal, NamedTuple

from ddplint.analysis.conditions import Condition
from ddplint.finding import Location
from ddplint.project import Function


class Site(NamedTuple):
    function: Function
    node: Any

    @property
    def location(self) -> Location:
        return self.function.module.locate(self.node)

    @property
    def text(self) -> str:
        return ast.unparse(self.node)


class Link(NamedTuple):
    """One call on the way to an operation; the last link is the operation itself."""

    site: Site
    name: str
    handed_over: Site | None = None  # where the callee was passed as an argument, or decorated
    model: ast.expr | None = None  # the part of the call that is a wrapped model


class Split(NamedTuple):
    """A place where ranks may part. `condition` is where the guarded code runs, or where the exit is taken."""

    kind: Literal["guard", "argument", "loop", "handler", "return", "break", "continue", "exit"]
    site: Site
    test: Site
    condition: Condition
    loops: int

    @property
    def is_exit(self) -> bool:
        return self.kind in ("return", "break", "continue", "exit", "handler")


@dataclass(frozen=True, slots=True)
class Group:
    """A process group. An event on the world has none."""

    key: Hashable
    members: tuple[int, ...] | None = None
    optional: bool = False  # a parameter that is the world unless a caller says otherwise


class Act(Enum):
    COLLECTIVE = auto()
    FORWARD = auto()
    BACKWARD = auto()
    FLAG = auto()  # a control flag is raised
    CREATE = auto()  # the default process group is made, unless it exists
    WRITE = auto()  # a file is written
    USE = auto()  # a layer takes part in a forward
    YIELD = auto()
    SUSPECT = auto()  # something is wrong, unless a caller rules the condition out

    __hash__ = object.__hash__  # Enum's own is slow


COMMUNICATING = (Act.COLLECTIVE, Act.FORWARD, Act.BACKWARD, Act.FLAG)

# The operations of an `Act.FORWARD`.
REPLICATED_FORWARD = "forward"
SHARDED_FORWARD = "sharded forward"
SYNCED_NORM = "synchronised batch norm"


class Event(NamedTuple):
    act: Act
    operation: str
    condition: Condition
    chain: tuple[Link, ...]
    splits: tuple[Split, ...] = ()
    loops: int = 0
    detail: Any = None
    group: Group | None = None
    root: int | None = None
    reduction: str | None = None
    sharded: bool = False  # communicates only when the job is sharded
    first_only: bool = False  # of several in a row, only the first communicates
    no_gradients: bool = False  # and nothing in the project suggests that the wrapper shards
    guessed: bool = False  # such a forward, of a model that is only assumed to have buffers
    staggered: bool = False  # half of a barrier around a `with` block
    suspect: Any = None  # the imbalance that it causes in the callee, unless this function makes up for it
    provisos: int = 0  # how many tests it hangs on inside the call that leads to it
    age: int = 0  # how many callers have had the chance to

    @property
    def is_handed_over(self) -> bool:
        """Whether it is in a function that was passed to a helper close by."""
        return any(link.handed_over for link in self.chain[:3])

    def pairs_with(self, other: Event) -> bool:
        return self.operation == other.operation and self.difference(other) is None

    def difference(self, other: Event) -> Literal["root", "reduction"] | None:
        if None not in (self.root, other.root) and self.root != other.root:
            return "root"
        if None not in (self.reduction, other.reduction) and self.reduction != other.reduction:
            return "reduction"
        return None
