"""Abstract values.

A value holds no other values. What lies inside it is asked for with a path of keys, which may end in an aspect.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from ddplint.analysis.domain.guards import Guard
from ddplint.analysis.domain.topology import Group
from ddplint.analysis.domain.variance import UNIFORM, Variance
from ddplint.ir.nodes import Constant
from ddplint.program.places import Key
from ddplint.program.scopes import Scope
from ddplint.source.text import Span

KIND = "<kind>"  # the value itself, without asking how its contents vary: that is what takes the time
COUNT = "<count>"  # how many items it has or yields
SHAPE = "<shape>"  # the size of its further dimensions
KEYS = "<keys>"  # any key of a mapping
WRAPPER = "<wrapper>"  # what makes a model communicate
SYNCED = "<synced>"  # whether a model's batch norm was converted to a synchronised one
AXIS = "<axis>"  # of a mesh
SOURCE = "<source>"  # the library call that made it
FORWARD = "<forward>"  # the call of a wrapped model from whose result it is computed
ORDER = "<order>"  # whether its items come in the order of their hashes
MODE = "training"
ASPECTS = (ORDER, WRAPPER, SYNCED, SOURCE, FORWARD)  # that most values lack


class Site(NamedTuple):
    scope: Scope
    span: Span


class Const(NamedTuple):
    value: Constant
    is_sample: bool = False  # a rank or a size in the sample world, which stands for others


class Named(NamedTuple):
    """Something that equals only itself, such as a library's constant or an enumeration's member."""

    name: str


class Mode(NamedTuple):
    training: bool
    site: Site  # where it was set


class Container(NamedTuple):
    kind: Literal["list", "tuple", "set", "dict", "loader", "iterator"]
    is_container: Literal[True] = True  # keeps it apart from `Named`, since both are tuples


class Unknown(NamedTuple):
    """Equal identities are equal values."""

    identity: int
    kind: Literal["input", "opaque", "computed", "agreed", "batch", "tensor", "switch", "unseen"] = "opaque"
    variance: Variance = UNIFORM
    name: str = ""  # of the attribute, parameter or function that gave it
    is_rounded: bool = False  # it was brought to a multiple of the number of ranks
    is_field: bool = False  # an attribute of data, just as it is
    terms: tuple[tuple[Unknown, int], ...] = ()  # as a sum of unknowns with their factors


class Operand(Protocol):
    """An expression at one moment, of which any part can be asked for."""

    def get(self, *path: Key) -> Value: ...

    @property
    def site(self) -> Site | None: ...


@dataclass(frozen=True, slots=True)
class Arguments:
    positional: tuple[Operand, ...] = ()
    keywords: Mapping[str, Operand] = field(default_factory=dict)
    rest: Operand | None = None  # a `*` of unknown length, after the positional ones
    mappings: tuple[Operand, ...] = ()  # each `**`

    def all(self) -> list[Operand]:
        return [*self.positional, *self.keywords.values(), *([self.rest] if self.rest else ()), *self.mappings]


@dataclass(frozen=True, slots=True)
class Made:
    """An object whose making is in sight, so that its arguments can be asked for later."""

    kind: Literal["function", "class", "instance", "library", "partial", "forward"]
    identity: int
    scope: Scope | None = None
    name: str = ""  # a catalog type
    origin: Operand | None = field(default=None, compare=False)  # the node that made it
    arguments: Arguments = field(default_factory=Arguments, compare=False)
    receiver: Operand | None = field(default=None, compare=False)
    callee: str = field(default="", compare=False)  # of a library's object, as `Object.name` has it
    decorators: int | None = None  # how many of a function's decorators are applied, if not all


class Choice(NamedTuple):
    """One value under each of several guards, which exclude each other. A rank is a choice of four constants."""

    options: tuple[tuple[Guard, Leaf], ...]


Leaf = Const | Named | Mode | Container | Unknown | Made | Group
Value = Leaf | Choice

NONE, ZERO = Const(None), Const(0)
UNSET = "<unset>"  # the name of a loop's variable that starts as None
MISSING = Named("<missing>")  # an unbound variable, an unset attribute or an absent key


class Known(NamedTuple):
    """An operand whose value is at hand."""

    value: Value
    site: Site | None = None

    def get(self, *path: Key) -> Value:
        return Unknown(hash((self.value, path))) if path and path != (KIND,) else self.value


class Part(NamedTuple):
    """An operand inside another."""

    whole: Operand
    path: tuple[Key, ...]

    def get(self, *path: Key) -> Value:
        return self.whole.get(*self.path, *path)

    @property
    def site(self) -> Site | None:
        return self.whole.site
