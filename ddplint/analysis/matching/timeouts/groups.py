"""The process groups that a function makes, itself or through helpers, and whether each gets a timeout."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from ddplint.analysis.domain.joins import leaves
from ddplint.analysis.domain.values import COUNT, Const, Made, Unknown
from ddplint.analysis.interpret.frames import Frame, Ref
from ddplint.analysis.interpret.surroundings import At
from ddplint.analysis.matching.timeouts import guesses
from ddplint.analysis.matching.timeouts.amounts import amount, duration_parts, is_type_tested
from ddplint.analysis.matching.timeouts.expressions import (
    Absent,
    Expr,
    entry_of,
    helpers,
    nodes_of,
    once,
    once_a_project,
    passed,
    positional_of,
)
from ddplint.analysis.matching.timeouts.settings import parameter
from ddplint.analysis.matching.timeouts.uses import is_carrier
from ddplint.analysis.models import containers, creation
from ddplint.catalog import entries
from ddplint.program.hierarchy import INIT
from ddplint.program.places import EACH, place

Timing = Literal["given", "defaulted", "earlier"] | Absent
"""A timeout is passed; a helper uses its own default; a method uses whatever its object was built with."""


class Creation(NamedTuple):
    call: Expr
    entry: entries.Call  # what makes the group in the end
    timing: Timing
    value: Expr | None = None  # the timeout, if this call gives it
    keyword: str = ""  # by which this call takes a timeout, if it can
    unit: str = "duration"  # in which it reads that; empty if that is not plain
    inner: Creation | None = None  # within the helper that is called

    @property
    def is_world(self) -> bool:
        return self.entry.creates in ("world", "")

    @property
    def is_timed(self) -> bool:
        return self.timing in ("given", "defaulted")

    @property
    def is_fixed(self) -> bool:
        return (
            amount(self.value).is_fixed
            if self.value
            else bool(self.timing == "given" and self.inner and self.inner.is_fixed)
        )

    @property
    def chain(self) -> list[Creation]:
        return [self, *self.inner.chain] if self.inner else [self]

    @property
    def seconds(self) -> float | None:
        """The timeout that the group gets, if that is plain; of a setting, the default."""
        if self.timing == "missing":
            return self.entry.default_timeout or None
        if not self.value:
            return self.inner and self.inner.seconds
        return amount(self.value).seconds(self.unit) if self.unit or amount(self.value).kind == "duration" else None

    @property
    def gap(self) -> Creation:
        """The call to mend: the first that could take a timeout, as far as helpers stay in this file."""
        inner = self.inner
        return inner.gap if inner and inner.call.scope.module is self.call.scope.module and not self.keyword else self


@once(list[Creation]())
def creations(frame: Frame) -> list[Creation]:
    found = [made for call in nodes_of(frame, "call") for made in _made_by(call)]
    timed = [one for one in found if one.timing not in ("missing", "earlier")]
    return [one for one in found if one.timing != "missing" or not any(_is_fallback(one, other) for other in timed)]


def worlds(*frames: Frame) -> list[Creation]:
    """The calls that settle the world group's timeout."""
    return [one for frame in frames for one in creations(frame) if one.is_world and one.timing != "earlier"]


def worlds_in_file(frame: Frame) -> list[Creation]:
    module, root = frame.scope.module, frame.interpreter.root
    scopes = map(module.scope, range(len(module.ir.scopes)))
    return root(module.scope()).remembered(worlds_in_file, lambda: worlds(*map(root, scopes)))


@once_a_project
def worlds_in_project(frame: Frame) -> list[Creation]:
    return worlds(*map(frame.interpreter.root, sorted(frame.program.creating)))


def outermost(found: list[Creation]) -> list[Creation]:
    """Those that no other one reaches through a helper, and so know all that is passed."""
    called = {one.inner.call.frame for one in found if one.inner}
    return [one for one in found if one.call.frame not in called]


def untimed(found: Iterable[Creation]) -> Creation | None:
    """The first group whose timeout nothing can change, unless one of its kind may be given any."""
    listed = [one for one in found if one.timing != "earlier"]
    kind = [one for one in listed if one.is_world] or listed
    return kind[0] if kind and all(one.timing in ("missing", "defaulted") or one.is_fixed for one in kind) else None


def are_alternatives(one: Creation, other: Creation) -> bool:
    return one.call != other.call and not one.call.precedes(other.call) and not other.call.precedes(one.call)


def direct(call: Expr, entry: entries.Call) -> Creation:
    made = _given(Creation(call, entry, "missing", None, entry.timeout, entry.timeout_unit), entry.parameters)
    static = call.frame.program.names.static(call.scope, call.callee.position)
    may_be_partial = call.name != INIT and not entry.on and all(one.kind == "variable" for one in static)
    is_hidden = may_be_partial or any(name in entry.timeout_options for name, _ in call.items)
    return made._replace(timing="unknown") if is_hidden and not made.value else made


def _given(made: Creation, positional: Iterable[str]) -> Creation:
    value = passed(made.call, made.keyword, list(positional))
    if (entry := entry_of(made.call)).spawns:  # the worker gets a tuple, so no keyword of this call can reach it
        args = passed(made.call, "args", entry.parameters)
        if isinstance(args, Expr):
            value = passed(args, made.keyword, list(positional)) if args.node[0] == "sequence" else "unknown"
        else:
            value = "missing" if args == "missing" else "unknown"
        made = made._replace(keyword="")
    if isinstance(value, str):
        return made._replace(timing=value)
    return made._replace(timing="given", value=value) if value.choices() else made


def _made_by(call: Expr) -> Iterator[Creation]:
    entry, program = entry_of(call), call.frame.program
    if entry.creates_from:
        is_made = any(map(creation.events, At(call.frame, call.position).calls()))
        yield from [Creation(call, entry, "unknown")] * is_made
    elif entry.creates and entry.on and not entry.timeout:
        yield Creation(call, entry, "earlier")
    elif entry.handlers and (
        entry.creates or any(entry.returns in one.on for one in program.catalog.all(entries.Call) if one.creates)
    ):
        yield _from_handlers(call, entry)
    elif entry.creates:
        yield from [] if _is_timeless(call, entry) else [direct(call, entry)]
    elif call.position in program.creating.get(call.scope, ()):
        workers = program.graph.reached(call.scope, call.position) if entry.spawns else []
        run = [(call.frame.interpreter.root(one), positional_of(one)[1:]) for one in workers] or helpers(call)
        found = (_through(call, names, inner) for frame, names in run for inner in creations(frame))
        yield from {(one.entry, one.timing, one.keyword or one.chain[-1].call): one for one in found}.values()


def _is_timeless(call: Expr, entry: entries.Call) -> bool:
    """A lone rank waits for nobody, a dimension as large as the world is the world, and some backends never wait."""
    given = [*call.arguments, *dict(call.items).values()]
    if any(one.text.partition(":")[0] in entry.timeless_backends for one in given):
        return True
    if entry.creates == "world":
        return dict(call.items).get("world_size", call).node == ("const", 1)
    for one in given if entry.creates == "mesh" else [passed(call, entry.members, entry.parameters)]:
        if isinstance(one, Expr) and one.node[0] != "const":
            sizes = node[2] if (node := one.node)[0] == "sequence" and entry.creates == "mesh" else ()
            ones = sum(one.frame.nodes[size] == ("const", 1) for size in sizes)
            counts = leaves(Ref(*one).get(COUNT))
            if all(count in (Const(0), Const(1), Const(ones + 1)) for count in counts) and set(counts) != {Const(0)}:
                return True
    return False


def _from_handlers(call: Expr, entry: entries.Call) -> Creation:
    given = passed(call, entry.handlers, entry.parameters)
    if isinstance(given, str):
        return Creation(call, entry, "missing" if given == "missing" else "unknown")
    handlers, timing = Ref(*given), list[Timing]()
    for leaf in leaves(handlers.get(EACH) if containers.is_a(handlers, "list", "tuple") else handlers.get()):
        if type(leaf) is Made and leaf.kind == "library" and isinstance(leaf.origin, Ref):
            built = Expr(call.frame.interpreter.root(leaf.origin.frame.scope), leaf.origin.position)
            if is_carrier(entry_of(built)) and (carried := direct(built, entry_of(built))).timing != "missing":
                return carried._replace(call=call, entry=entry, keyword="")
        elif type(leaf) in (Made, Unknown):
            timing.append("unknown")
    return Creation(call, entry, timing[0] if timing else "missing")


def _through(call: Expr, positional: list[str], inner: Creation) -> Creation:
    parts = inner.value.slice() if inner.value and inner.value.frame is inner.call.frame else []
    units = set(_units(inner.value, inner.unit)) if inner.value else {inner.unit}
    unit = units.pop() if len(units) == 1 else ""
    inputs = [one for one in parts if one.node[0] == "parameter"]
    # The parameter that is the timeout, and not a configuration that holds it.
    taker = next(
        (one for one in inputs if guesses.is_timeout(one.name)), inputs[0] if len(inputs) == 1 and unit else None
    )
    keyword = taker.name if taker else inner.keyword if inner.timing == "forwarded" else ""
    if not keyword:
        return Creation(call, inner.entry, "unknown" if inner.timing == "forwarded" else inner.timing, inner=inner)
    made = _given(Creation(call, inner.entry, "missing", None, keyword, unit, inner), positional)
    if made.timing == "missing" and taker:
        default, arms = parameter(taker).value, (arm for one in parts if one.node[0] == "phi" for arm in one.choices())
        if (default and default.choices()) or any(taker not in arm.slice() for arm in arms):
            return made._replace(timing="defaulted")
    return made


def _units(value: Expr, unit: str) -> Iterator[str]:
    """The units in which a parameter is read, where a value made of it is read in `unit`."""
    for one in (one for one in value.choices() if not amount(one).is_fixed):
        parts = duration_parts(one) or (
            {unit: one.arguments[0]} if one.name in ("int", "float") and one.arguments else {}
        )
        if len(parts) == 1:
            yield from (found for name, part in parts.items() for found in _units(part, name))
        else:
            yield unit if one.node[0] == "parameter" and not is_type_tested(one) else ""


def _is_fallback(made: Creation, timed: Creation) -> bool:
    """Whether it runs only where there is no timeout to give, as under `if timeout is None`."""
    frame, (first, last) = made.call.frame, sorted((made.call.position, timed.call.position))
    if made.is_world != timed.is_world or not are_alternatives(made, timed):
        return False
    tests = [one.test for one in frame.summary.around(first) if one.kind == "if" and one.end <= last][:1]
    parts = [one for test in tests for one in Expr(frame, test).slice()]
    holders = {node[1] for one in parts if (node := one.node)[0] in ("attribute", "item", "call")}
    tested = {
        place(frame.nodes, one.position) for one in parts if one.node[0] != "const" and one.position not in holders
    }
    given = {place(one.frame.nodes, one.position) for one in timed.value.slice()} if timed.value else set()
    return bool(tested & given) or any(guesses.is_timeout(one.name + one.text + one.label) for one in parts)
