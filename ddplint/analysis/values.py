"""What an expression can evaluate to. Values are shared, so treat them as frozen."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ddplint.analysis.conditions import Condition
from ddplint.analysis.trace import Event, Group, Site
from ddplint.analysis.unknowns import Symbol
from ddplint.catalog.entries import Call, Type
from ddplint.project import Class, External, Function, Module
from ddplint.project.definitions import Package

if TYPE_CHECKING:
    from ddplint.analysis.interpreter.state import Frame
    from ddplint.analysis.observations import SkippedLayer
    from ddplint.analysis.results.shapes import ModeShapes


@dataclass(unsafe_hash=True, slots=True)
class Const:
    value: Any
    sample: bool = False  # true of the four sample ranks only, like the world size


@dataclass(unsafe_hash=True, slots=True)
class Missing:
    """A variable or attribute that was never assigned."""


@dataclass(unsafe_hash=True, slots=True)
class Truth:
    condition: Condition


@dataclass(unsafe_hash=True, slots=True)
class Choice:
    """One of several values. A rank is a choice of four constants."""

    options: tuple[tuple[Condition, Value], ...]


@dataclass(unsafe_hash=True, slots=True)
class AxisRank:
    group: Hashable


@dataclass(unsafe_hash=True, slots=True)
class Graph:
    """The wrapped forward that a tensor was computed from."""

    model: Model
    skipped: tuple[SkippedLayer, ...] = ()


@dataclass(unsafe_hash=True, slots=True)
class ModeResult:
    """The result of a forward whose structure depends on the mode, in a known mode."""

    shapes: ModeShapes
    mode: Mode
    call: Site
    forward: Function


@dataclass(eq=False, slots=True)
class Local:
    """A value whose contents may differ between ranks. Its structure does not, unless a flag says so."""

    origin: str
    decides: bool = False  # its truth depends on its contents, as a number's does and a dictionary's does not
    mask: bool = False
    ragged: bool = False  # its size differs too
    batch: bool = False  # it may be empty on some ranks
    whole: bool = False  # a batch straight from the loader, which may be None
    emptiness: Local | None = None  # it is the size of that batch: only whether it is zero differs
    graph: Graph | None = None
    result: ModeResult | None = None


@dataclass(unsafe_hash=True, slots=True)
class Items:
    """A tuple, list or set that was written out."""

    items: tuple[Value, ...]
    mutable: bool = False


@dataclass(unsafe_hash=True, slots=True)
class Table:
    """A dictionary, as far as its keys are known."""

    items: tuple[tuple[Hashable, Value], ...]
    open: bool = False
    uneven: str = ""  # why its keys differ between ranks

    @property
    def values(self) -> tuple[Value, ...]:
        return tuple([value for _, value in self.items])


@dataclass(unsafe_hash=True, slots=True)
class Many:
    """Any other iterable."""

    element: Value
    uneven: str = ""  # why its length differs between ranks
    shuffled: bool = False


@dataclass(eq=False, slots=True)
class Instance:
    """An object of a project class or catalog type. Its attributes live in the frames' heap."""

    cls: Class | Type
    site: Site | None = None
    arguments: Arguments | None = None  # what it was constructed with
    constructor: Method | None = None  # if the catalog describes it


@dataclass(unsafe_hash=True, slots=True)
class Model:
    """A model inside a wrapper, or one that was taken out of it."""

    inner: Value
    wrapper: Type | None
    site: Site
    group: Group | None = None
    syncs_buffers: bool = True
    finds_unused: bool = False
    syncs_in_training: bool = False
    remains: str = ""  # the type that it has without the wrapper


@dataclass(unsafe_hash=True, slots=True)
class Mode:
    training: bool
    site: Site


@dataclass(unsafe_hash=True, slots=True)
class Duration:
    seconds: float | None


@dataclass(unsafe_hash=True, slots=True)
class Callee:
    """A project function, with what it is bound to."""

    function: Function
    receiver: Value | None = None
    closure: Frame | None = None
    handed_over: Site | None = None
    bare: bool = False  # its decorators have been applied


@dataclass(unsafe_hash=True, slots=True)
class Method:
    """A catalog method, bound to its object."""

    entry: Call
    name: str
    receiver: Value | None


@dataclass(unsafe_hash=True, slots=True)
class Partial:
    callee: Value
    arguments: Arguments


@dataclass(unsafe_hash=True, slots=True)
class Decorated:
    """A callable under a catalog decorator."""

    callee: Value
    entry: Call
    site: Site


@dataclass(unsafe_hash=True, slots=True)
class Super:
    receiver: Value
    after: Class


@dataclass(eq=False, slots=True)
class Context:
    """A context manager: the events on either side of the block, and what it silences."""

    value: Value
    before: tuple[Event, ...] = ()
    after: tuple[Event, ...] = ()
    mutes: str = ""
    cleans_up: bool = True  # `after` also runs when the block ends the process
    modes: tuple[tuple[Any, Value], ...] = ()  # of models, by their slots, while the block runs
    is_switch: bool = False  # it also works as a plain call, until the next such call


@dataclass(unsafe_hash=True, slots=True)
class Arguments:
    positional: tuple[Value, ...] = ()
    keywords: tuple[tuple[str, Value], ...] = ()
    open: bool = False  # there may be more, behind `*` or `**`
    nodes: tuple[tuple[Value, ast.expr], ...] = field(default=(), compare=False)

    def get(self, name: str, parameters: tuple[str, ...] = ()) -> Value | None:
        if name in parameters and parameters.index(name) < len(self.positional):
            return self.positional[parameters.index(name)]
        return next((value for key, value in self.keywords if key == name), None)

    def after(self, first: Value) -> Arguments:
        return Arguments((first, *self.positional), self.keywords, self.open, self.nodes)

    def node_of(self, value: Value | None) -> ast.expr | None:
        return next((node for passed, node in self.nodes if passed is value), None)

    @property
    def values(self) -> tuple[Value, ...]:
        return (*self.positional, *[value for _, value in self.keywords]) if self.keywords else self.positional


Value = (
    Const | Missing | Truth | Choice | Symbol | AxisRank | Local | Items | Table | Many | Instance | Model | Mode
    | Group | Duration | Callee | Method | Partial | Decorated | Super | Context | Class | Module | Package | External
)  # fmt: skip

NONE = Const(None)
MISSING = Missing()
WORLD = Group("world")
