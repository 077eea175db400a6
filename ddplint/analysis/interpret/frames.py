"""A frame is a function's summary under the arguments of one call. Its nodes are evaluated when they are asked for."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeVar, cast

from ddplint.analysis.domain.events import Branch
from ddplint.analysis.domain.guards import Guard, Guards
from ddplint.analysis.domain.summary import Summary
from ddplint.analysis.domain.values import Arguments, Operand, Site, Value
from ddplint.analysis.interpret.budget import Budget, Memo
from ddplint.analysis.models.operators import truth
from ddplint.ir.nodes import Id
from ddplint.limits import MOST_STEPS
from ddplint.program.places import Key, Path
from ddplint.program.program import Program
from ddplint.program.scopes import Point, Scope

T = TypeVar("T")
Evaluate = Callable[["Frame", Id, Path, Id], Value]


class Interpreter:
    """What the frames of one run share."""

    def __init__(self, program: Program, evaluate: Evaluate) -> None:
        self.program, self.evaluate = program, evaluate
        self.guards = Guards()
        self.summary = cast(Callable[[Scope], Summary], program.memo.setdefault(Summary, cache(Summary)))
        self.root = cache(self.fresh)
        self.budget = Budget()
        self.asks_for_none = False  # the query is whether a parameter is None, which may take many callers to say
        self.guard_steps = 0  # for each test on the way to the value that is asked for
        self.pending: set[Hashable] = set()  # questions that are being answered, and may lead to themselves
        self.shared: dict[Hashable, Frame] = {}
        self.answers: Memo = {}

    def fresh(self, scope: Scope, is_earlier: bool = False) -> Frame:
        """A frame for any call: its parameters are whatever the callers may pass. An earlier call has other values."""
        return Frame(self, scope, hash((scope.module.path, scope.number, is_earlier)))

    def renew_limits(self) -> None:
        self.budget.left = MOST_STEPS
        self.guards.renew_limit()


class Frame:
    def __init__(
        self,
        interpreter: Interpreter,
        scope: Scope,
        identity: int,
        arguments: Arguments | None = None,
        caller: Ref | None = None,
        closure: Frame | None = None,
    ) -> None:
        self.interpreter, self.program, self.guards = interpreter, interpreter.program, interpreter.guards
        self.scope, self.nodes, self.summary = scope, scope.nodes, interpreter.summary(scope)
        self.identity, self.arguments, self.caller, self.closure = identity, arguments, caller, closure
        self.depth: int = caller.frame.depth + 1 if caller else 0
        self.budget = interpreter.budget
        self.entry: tuple[Branch, ...] = ()  # the guards of its decorators
        self.is_in_focus = False  # it is traced in full, though it has a caller
        self.is_in_step = False  # all ranks are taken to go round its loops alike
        self.muted: tuple[str, ...] = ()  # by the callers that share it
        self.memo: dict[Hashable, object] = {}
        self.carried: dict[Hashable, Value] = {}  # of loops, which outlive the part of `memo` that led to them

    def value(self, position: Id, path: Path, at: Id) -> Value:
        """A part of a node's value, as it is when control has got to `at`."""
        return self.interpreter.evaluate(self, position, path, at)

    def truth(self, position: Id, at: Id) -> Guard:
        return truth(self, Ref(self, position, at))

    def remembered(self, key: Hashable, work: Callable[[], T]) -> T:
        if key not in self.memo:
            shortages = self.budget.shortages
            return self.budget.keep(self.memo, key, work(), shortages)
        return self.memo[key]  # type: ignore[return-value]

    @contextmanager
    def meanwhile(self, key: Hashable, placeholder: object) -> Iterator[None]:
        """Answers a question that leads to itself. The answer must not outlive a question that is cut short."""
        self.memo[key] = placeholder
        try:
            yield
        finally:
            self.memo.pop(key, None)

    def enclosing(self, scope: Scope) -> Frame:
        """The frame that holds the variables of a scope around this one."""
        frame: Frame | None = self
        while frame and frame.scope is not scope:
            frame = frame.closure
        return frame or self.interpreter.root(scope)

    def stack(self, position: Id) -> list[Ref]:
        """A node, and the calls that led to it."""
        found = [Ref(self, position, position)]
        while caller := found[-1].frame.caller:
            found.append(caller)
        return found

    def site(self, position: Id) -> Site:
        return Site(self.scope, Point(self.scope, position).span)


class Ref:
    """A node of a frame at one moment."""

    __slots__ = ("at", "frame", "position")

    def __init__(self, frame: Frame, position: Id, at: Id) -> None:
        self.frame, self.position, self.at = frame, position, at

    def get(self, *path: Key) -> Value:
        return self.frame.interpreter.evaluate(self.frame, self.position, path, self.at)

    @property
    def site(self) -> Site | None:
        is_placed = isinstance(self.frame.nodes[self.position][-1], tuple)
        return self.frame.site(self.position) if is_placed else None

    @property
    def identity(self) -> int:
        return hash((self.frame.identity, self.position))


def bound(frame: Frame, position: Id) -> Operand | None:
    """The argument that a frame's call writes out for a parameter."""
    arguments = frame.arguments
    name, kind, *_ = frame.scope.body.signature[position]
    if arguments is None or kind in ("*", "**"):
        return None
    if kind == "positional" and position < len(arguments.positional):
        return arguments.positional[position]
    return arguments.keywords.get(name)


def surplus(frame: Frame) -> Arguments:
    """The arguments that a frame's `*` and `**` parameters take."""
    given, signature = frame.arguments or Arguments(), frame.scope.body.signature
    count = sum(kind == "positional" for _, kind, *_ in signature)
    names = {name for name, kind, *_ in signature if kind not in ("*", "**")}
    keywords = {name: one for name, one in given.keywords.items() if name not in names}
    return Arguments(given.positional[count:], keywords, given.rest, given.mappings)
