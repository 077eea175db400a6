"""The interpreter's state: a unit for each file, and a frame for each running function."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ddplint.analysis.balance import suspect_event
from ddplint.analysis.conditions import FALSE, RANKS, TRUE, Condition
from ddplint.analysis.observations import Divergence, Observation
from ddplint.analysis.trace import Act, Event, Link, Site, Split
from ddplint.analysis.unknowns import Kind, Symbol, Unknowns
from ddplint.analysis.values import Choice, Value
from ddplint.project import Function, Module, Project
from ddplint.project.classes import Classes
from ddplint.project.launch import Sharding
from ddplint.project.relevance import Relevance

Slot = tuple[Hashable, str]
"""An attribute of an object or module."""

MODE = "<mode>"
EVERY_MODE: Slot = (None, MODE)  # of the modules that have not been switched themselves
SEEDED: Slot = (None, "<seeded by rank>")
DESTROYED: Slot = (None, "<group destroyed>")


class Knowledge:
    """What all units of one project share."""

    def __init__(self, project: Project, sharding: Sharding) -> None:
        self.project = project
        self.reads = project.reads
        self.memo = project.memo
        self.sharding = sharding
        self.classes = Classes(project)
        self.relevance = Relevance(project, self.classes)


class AtYield(NamedTuple):
    """The state in which a context manager leaves its block to run."""

    modes: dict[Slot, Value]
    mutes: tuple[str, ...]


@dataclass
class Summary:
    """A function's run, as its callers see it."""

    value: Value
    events: tuple[Event, ...]
    reads: dict[Slot, Value | None]
    writes: dict[Slot, Value]
    built: set[Hashable]
    updated: dict[str, Value]  # parameters that it changed in place
    exits: Condition  # where it ends the process cleanly
    returns: bool
    complete: bool
    skipped_events: bool
    at_yield: AtYield | None
    lines: int  # as bits: those of its tests and calls that were reached


class Unit:
    """The analysis of one file. Nothing is shared between units that could make a result depend on their order."""

    def __init__(self, knowledge: Knowledge, module: Module, stores_of: Hashable = None) -> None:
        self.knowledge = knowledge
        self.module = module
        self.stores_of = stores_of  # a function and its owner, if it is only here to tell other units what that stores
        self.project = knowledge.project
        self.catalog = knowledge.project.catalog
        self.classes = knowledge.classes
        self.relevance = knowledge.relevance
        self.unknowns = Unknowns([word for strategy in self.catalog.strategies.values() for word in strategy.words])
        self.summaries: dict[Hashable, list[Summary]] = {}
        self.known: dict[Hashable, Any] = {}  # values that must be the same object each time
        self.fixed_names: dict[tuple[Module, str], Value] = {}  # the functions, classes and modules met so far
        self.background: dict[Slot, Value] = {}  # attributes of objects that constructors and modules made
        self.called: dict[Function, int] = {}  # the lines of each function that some caller led to
        self.counted: dict[str, set[ast.AST]] = {"rank tests": set(), "collectives": set(), "wrapped models": set()}
        self.communicating: dict[Site, Event | Function] = {}  # a function, if the call was not followed
        self.cut_short: set[Function] = set()
        self.runs = Counter[Function]()
        self.isolation = 0
        self.steps = 0
        # Lines of callees that may be run for their values. A test's callees mostly meet mocks.
        self.allowance = 300 if module.is_test else 2_000 + 2 * module.source.text.count("\n")

    def release(self) -> None:
        """Breaks the cycles that closures make, so that it is freed without the collector."""
        self.summaries.clear()
        self.known.clear()


@dataclass
class Run:
    """One entry point's run."""

    entry: Function
    for_values: bool = False  # it is run only to learn what it stores
    steps: int = 0
    detours: int = 0
    parts_ranks: bool = False  # the entry itself sends something on some ranks only
    cut_short: bool = False
    incomplete: dict[Hashable, list[Summary]] = field(default_factory=dict)
    closures: dict[Function, Value | None] = field(default_factory=dict)  # None once called


class Exit(NamedTuple):
    kind: Literal["return", "break", "continue", "exit"]
    condition: Condition
    value: Value | None = None


class Pass(NamedTuple):
    """One pass of a loop, with the lengths of the trace and the exits when it began."""

    loop: ast.For | ast.While
    trace: int
    exits: int


class Frame:
    def __init__(self, unit: Unit, run: Run, function: Function, caller: Frame | None = None) -> None:
        self.unit = unit
        self.unknowns = unit.unknowns
        self.run = run
        self.function = function
        self.caller = caller
        self.closure: Frame | None = None
        self.depth: int = caller.depth + 1 if caller else 0
        self.curiosity = 0  # how many calls deep it is in code that is not known to matter
        self.in_forward: bool = caller.in_forward if caller else False
        self.no_gradients: bool = caller.no_gradients if caller else False
        self.variables: dict[str, Value] = {}
        self.updated: dict[str, Value] = {}
        self.reads: dict[Slot, Value | None] = {}
        self.writes: dict[Slot, Value] = {}
        self.built: set[Hashable] = set()  # objects that it or its callees made, of which callers know nothing
        self.active = TRUE
        self.gone = FALSE  # where the function has been left
        self.exits: list[Exit] = []
        self.raises: list[Condition] = []
        self.yields: list[tuple[Condition, Value]] = []
        self.mutes: tuple[str, ...] = ()  # of the contexts that it is inside
        self.at_yield: AtYield | None = None
        self.splits: tuple[Split, ...] = ()
        self.tests: list[tuple[Condition, Site]] = []  # every test met so far, kept only inside a forward
        self.trace: list[Event] = []
        self.loops = 0
        self.current_pass: Pass | None = None
        self.unrolled = 0
        self.handlers = 0
        self.handling = 0  # how many `except` blocks it is in
        self.touched_data: int | None = None  # the trace's length when a `try` block first used local data
        self.factors: set[Value] = set()  # what it has multiplied or divided by, or taken a length's remainder by
        self.endless = False  # it has a loop that only an exit ends
        self.watching = False  # ranks may have parted, so every call that communicates must be followed
        self.sent = [0] * len(RANKS)  # for each rank, the collectives that not all ranks reached
        self.skipped_events = False
        self.complete = True
        self.lines = 0

    @property
    def sharding(self) -> frozenset[str]:
        sharding = self.unit.knowledge.sharding
        return sharding.of(self.function.module.path) or sharding.of(self.run.entry.module.path)

    def has_evened(self, step: Value | None = None) -> bool:
        """Whether it may have rounded a length to a multiple of the world size, or of `step`."""
        return step in self.factors or any(getattr(factor, "sample", False) for factor in self.factors)

    def site(self, node: ast.AST) -> Site:
        return Site(self.function, node)

    def unknown(self, key: Hashable, kind: Kind = Kind.COMPUTED) -> Symbol:
        return self.unknowns.symbol(key, kind)

    def emit(self, act: Act, operation: str, link: Link, where: Condition = TRUE, **details: Any) -> None:
        self.append(Event(act, operation, where, (link,), **details))

    def append(self, event: Event, link: Link | None = None) -> None:
        """Adds an event under the present condition; `link` is the call that led to it, if any."""
        condition = event.condition & self.active
        if type(event.detail) is Divergence:  # it takes two ranks to disagree
            pair = event.detail.pair
            condition = event.condition & pair.view(self.active, 0) & pair.view(self.active, 1)
        if condition is not FALSE:
            if event.act is Act.COLLECTIVE and condition.splits_ranks:
                for rank in condition.ranks:
                    self.sent[rank] += 1
                self.run.parts_ranks |= self.function is self.run.entry and not event.staggered
            chain, loops = (link, *event.chain) if link else event.chain, event.loops + self.loops
            provisos = event.condition.height if link else event.provisos
            self.trace.append(
                event._replace(condition=condition, chain=chain, splits=self.splits, loops=loops, provisos=provisos)
            )

    def suspect(self, observation: Observation, node: ast.AST, where: Condition = TRUE) -> None:
        self.reached(node)
        self.append(suspect_event(observation, where, Link(self.site(node), "")))

    def reached(self, node: Any) -> None:
        self.lines |= 1 << line_offset(self.function, node)

    def count(self, what: str, node: ast.AST) -> None:
        if self.function.module is self.unit.module:
            self.unit.counted[what].add(node)

    @contextmanager
    def under(
        self, condition: Condition, node: ast.AST, kind: Literal["guard", "argument"] = "guard"
    ) -> Iterator[None]:
        """Runs part of an expression only where `condition` holds."""
        before, exits = self.active, len(self.exits)
        split = self.enter(condition, node, kind)
        yield
        self.leave(split)
        self.rejoin(before, exits)

    def enter(self, condition: Condition, node: ast.AST, kind: Literal["guard", "argument", "loop"]) -> Split | None:
        self.active &= condition
        if self.in_forward:
            self.tests.append((condition, self.site(node)))
        if not condition.varies and not Kind.FILE.decides(condition):
            return None
        split = Split(kind, self.site(node), self.site(node), condition, self.loops)
        self.splits = (*self.splits, split)
        self.reached(node)
        return split

    def leave(self, split: Split | None) -> None:
        if split:
            self.splits = tuple(other for other in self.splits if other is not split)

    def rejoin(self, before: Condition, exits: int) -> None:
        """Back to `before`, less what has left since. A path that raised counts as going on, to forget its tests."""
        for left in self.exits[exits:]:
            before &= ~left.condition
        self.active = before

    def exit(
        self, kind: Literal["return", "break", "continue", "exit"], node: ast.AST, value: Value | None = None
    ) -> None:
        self.exits.append(Exit(kind, self.active, value))
        if kind in ("return", "exit"):
            self.gone |= self.active
        guard = next((split for split in reversed(self.splits) if not split.is_exit), None)
        if guard:
            self.reached(node)
            self.splits = (*self.splits, Split(kind, self.site(node), guard.test, self.active, guard.loops))
        self.active = FALSE

    def fail(self) -> None:
        self.raises.append(self.active)
        self.active = FALSE

    def read(self, slot: Slot) -> Value | None:
        """What this run has stored there. Each frame on the way notes the answer, which its summary depends on."""
        if slot in self.writes:
            return self.writes[slot]
        if slot[0] in self.built:
            return None
        if slot not in self.reads:
            self.reads[slot] = self.caller.shown(slot) if self.caller else None
        return self.reads[slot]

    def shown(self, slot: Slot) -> Value | None:
        """As a callee sees it, which knows nothing of the tests that led to the call."""
        value = self.read(slot)
        if type(value) is Choice and self.active is not TRUE:
            possible = [option for condition, option in value.options if condition.meets(self.active)]
            return possible[0] if len(possible) == 1 else value
        return value


def line_offset(function: Function, node: Any) -> int:
    return max(0, int(node.lineno) - function.line)
