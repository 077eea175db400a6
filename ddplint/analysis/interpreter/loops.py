"""Loops. The body runs once, and again if the first pass changed what it will do."""

from __future__ import annotations

import ast
from collections.abc import Callable

from ddplint.analysis.conditions import FALSE, TRUE, Condition, any_of
from ddplint.analysis.interpreter import containers, expressions, loaders, misuse, statements, variables
from ddplint.analysis.interpreter.choices import is_agreed, options, varies
from ddplint.analysis.interpreter.state import MODE, Frame, Knowledge, Pass, Slot
from ddplint.analysis.results.one_mode import TRAINING
from ddplint.analysis.trace import COMMUNICATING, Act, Split
from ddplint.analysis.unknowns import Kind
from ddplint.analysis.values import Const, Instance, Items, Local, Mode, Value
from ddplint.project import Class, Function
from ddplint.project.reads import tracked
from ddplint.project.syntax import Dotted, usage_of, walk
from ddplint.project.syntax import statements as scope_statements

_MAX_UNROLLED = 4
_MAX_UNROLLED_LINES = 30
_MAX_REPEATED_DEPTH = 3


def for_loop(frame: Frame, node: ast.For) -> None:
    iterable = misuse.used(frame, expressions.evaluate(frame, node.iter), node.iter, "iterate")
    frame.reached(node.iter)
    start = len(frame.trace)
    if type(iterable) is Items and _unrolls(frame, node, iterable):
        _run(frame, node, [_binder(frame, node, item) for item in iterable.items])
    else:
        source = containers.iterate(frame, iterable, node.iter)
        loaders.begin_pass(frame, iterable, node.iter)
        watching, frame.watching = frame.watching, frame.watching or bool(source.uneven)
        broken = _run(frame, node, _binder(frame, node, source.element))
        frame.watching = watching
        if source.uneven and not Kind.AGREED.decides(broken):  # as at the shortest rank's length
            mark_uneven(frame, start, node.iter, source.uneven)
    names = [name for (name, *_) in usage_of([node.target]).stores if name in frame.updated]
    if agreed := [frame.updated[name] for name in sorted(names) if is_agreed(frame.updated[name])]:
        variables.update(frame, node.iter, agreed[0])


def while_loop(frame: Frame, node: ast.While) -> None:
    def begin() -> None:
        holds = expressions.test(frame, node.test)
        if holds.varies:
            with frame.under(~holds, node.test):
                frame.exit("break", node.test)
            frame.splits = tuple(
                s._replace(kind="loop", condition=holds) if s.site.node is node.test else s for s in frame.splits
            )
        elif holds is FALSE:
            frame.exit("break", node.test)

    frame.reached(node.test)
    frame.endless |= type(node.test) is ast.Constant
    _run(frame, node, begin)


def skip_rest(frame: Frame, node: ast.Continue) -> None:
    if frame.current_pass and _is_retry(frame, frame.current_pass, node):
        frame.active = FALSE  # the rank comes round to the same place, having missed nothing
    else:
        frame.exit("continue", node)


def _is_retry(frame: Frame, current: Pass, node: ast.Continue) -> bool:
    """Whether the pass has so far neither communicated nor brought its `while` loop nearer to the end."""
    loop = current.loop
    if not isinstance(loop, ast.While) or frame.skipped_events or not frame.active.tests:
        return False
    if any(left.kind != "continue" for left in frame.exits[current.exits :]):
        return False
    sent = (event for event in frame.trace[current.trace :] if event.act in COMMUNICATING)
    if any(event.condition.meets(frame.active) for event in sent):
        return False
    done = usage_of(part for part, _ in scope_statements(loop.body) if (part.end_lineno or 0) < node.lineno)
    changed, tested = {*done.stores, *(name[:-1] for name in done.calls)}, usage_of([loop.test])
    return not (tested.calls or changed & tested.references or done.counters & _usage(frame.unit.knowledge, loop)[1])


def _binder(frame: Frame, node: ast.For, element: Value) -> Callable[[], None]:
    return lambda: variables.assign(frame, node.target, element)


def _unrolls(frame: Frame, node: ast.For, iterable: Items) -> bool:
    short = (node.end_lineno or 0) - node.lineno <= _MAX_UNROLLED_LINES
    return 0 < len(iterable.items) <= _MAX_UNROLLED and short and frame.unrolled < 2


def _run(frame: Frame, node: ast.For | ast.While, begin: Callable[[], None] | list[Callable[[], None]]) -> Condition:
    """`begin` starts a pass, and a list of them unrolls the loop. Gives the condition under which it breaks."""
    before, exits, splits = frame.active, len(frame.exits), frame.splits
    if isinstance(begin, list):
        frame.unrolled += 1
        for step in begin:
            _iteration(frame, node, step)
        frame.unrolled -= 1
    else:
        _repeat(frame, node, begin)
    broken = any_of(left.condition for left in frame.exits[exits:] if left.kind == "break")
    frame.exits[exits:] = [left for left in frame.exits[exits:] if left.kind != "break"]
    frame.splits = tuple(split for split in frame.splits if split in splits or split.kind in ("return", "exit"))
    frame.rejoin(before, exits)
    if node.orelse:
        statements.branch(frame, ~broken, node.orelse[0], node.orelse, ())
    return broken


def _repeat(frame: Frame, node: ast.For | ast.While, begin: Callable[[], None]) -> None:
    counters, tested = _usage(frame.unit.knowledge, node)
    for name, *rest in counters:
        if not rest and type(variables.lookup(frame, name, node)) is Const:
            variables.store(frame, name, frame.unknown((node, name)))
    variables_before, writes_before = dict(frame.variables), dict(frame.writes)
    frame.loops += 1
    start, splits = len(frame.trace), frame.splits
    skipped, frame.skipped_events = frame.skipped_events, False
    _iteration(frame, node, begin)
    repeats = frame.loops <= _MAX_REPEATED_DEPTH and not (frame.curiosity or frame.run.for_values)
    if frame.skipped_events and frame.splits != splits:
        _iteration(frame, node, begin)  # now that ranks have parted, the calls that were skipped are followed
    elif repeats and _changes_course(frame, set().union(*tested), variables_before, writes_before):
        start, splits, frame.skipped_events = len(frame.trace), frame.splits, False
        _iteration(frame, node, begin)
        if frame.skipped_events and frame.splits != splits:
            _iteration(frame, node, begin)
    frame.skipped_events |= skipped
    frame.loops -= 1
    if frame.splits != splits:  # some ranks have left; the others go round again
        left = tuple(split for split in frame.splits if split not in splits)
        for event in frame.trace[start:]:
            if event.act in COMMUNICATING and (condition := event.condition & frame.active) is not FALSE:
                frame.trace.append(event._replace(condition=condition, splits=(*event.splits, *left)))


def _iteration(frame: Frame, node: ast.For | ast.While, begin: Callable[[], None]) -> None:
    if frame.active is FALSE:
        return
    before, exits, splits = frame.active, len(frame.exits), frame.splits
    outer, frame.current_pass = frame.current_pass, Pass(node, len(frame.trace), exits)
    begin()
    statements.execute(frame, node.body)
    frame.current_pass = outer
    frame.exits[exits:] = [left for left in frame.exits[exits:] if left.kind != "continue"]
    frame.splits = tuple(
        split for split in frame.splits if split in splits or split.kind not in ("continue", "handler")
    )
    frame.rejoin(before, exits)


@tracked()
def _usage(knowledge: Knowledge, node: ast.For | ast.While) -> tuple[set[Dotted], set[Dotted]]:
    """What the loop counts, and what it tests."""
    usage = usage_of([node])
    return usage.counters, usage_of(usage.tests).references


def _changes_course(frame: Frame, tested: set[str], names: dict[str, Value], slots: dict[Slot, Value]) -> bool:
    """Whether a tested variable has stopped being constant or uniform, or a model has changed mode."""
    changes = [(names.get(name), frame.variables.get(name)) for name in tested]
    for slot, new in frame.writes.items():
        old = slots.get(slot) or frame.reads.get(slot)
        if slot[1] == MODE and new is not old and _mode_matters(frame, slot[0], old, new):
            return True
        if slot[1] in tested:
            changes.append((old or frame.unknown(None), new))
    changed = [(old, value) for old, value in changes if old and value and value != old]
    return any(
        type(old) is Const or (_parts_ranks(frame, value) and not _parts_ranks(frame, old)) for old, value in changed
    )


def _mode_matters(frame: Frame, model: object, old: Value | None, new: Value) -> bool:
    flags = [{getattr(option, "training", None) for _, option in options(value)} for value in (old or new, new)]
    reads_mode = (
        isinstance(model, Instance) and isinstance(model.cls, Class) and TRAINING in model.cls.module.source.text
    )
    return varies(new) or (reads_mode and type(new) is Mode and flags[0] != flags[1])


def _parts_ranks(frame: Frame, value: Value) -> bool:
    return varies(value) or any(type(option) is Local for _, option in options(value))


def is_trimmed(generator: Function) -> bool:
    """Whether its class's constructor rounds something down to a multiple, as in `n // ranks * ranks`."""
    constructor = generator.owner.methods.get("__init__") if generator.owner else None
    for node in walk(constructor.statements if constructor else ()):
        match node:
            case ast.BinOp(ast.BinOp(op=ast.FloorDiv(), right=divisor), ast.Mult(), factor):
                if ast.dump(divisor) == ast.dump(factor):
                    return True
    return False


def mark_uneven(frame: Frame, start: int, header: ast.expr, why: str) -> None:
    """The events since `start` belong to a pass that some rank may not make."""
    goes_round = frame.unknowns.test(header, Kind.LOCAL, why)
    split = Split("loop", frame.site(header), frame.site(header), goes_round, frame.loops + 1)
    frame.reached(header)
    frame.trace[start:] = [
        event._replace(
            condition=event.condition & (goes_round if event.act in (*COMMUNICATING, Act.YIELD) else TRUE),
            splits=(split, *event.splits),
        )
        for event in frame.trace[start:]
    ]
