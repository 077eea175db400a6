"""`with` statements, and what contexts and decorators silence."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from ddplint.analysis.conditions import FALSE, Condition, any_of
from ddplint.analysis.interpreter import attributes, calls, expressions, handlers, statements, variables
from ddplint.analysis.interpreter.choices import options
from ddplint.analysis.interpreter.state import Frame, Summary
from ddplint.analysis.trace import COMMUNICATING, REPLICATED_FORWARD, Act, Event, Link
from ddplint.analysis.values import Arguments, Context, Instance, Many, Value
from ddplint.project import Class, External, Function

_SUPPRESS = External("contextlib.suppress")


def with_block(frame: Frame, node: ast.With, position: int = 0) -> None:
    if position == len(node.items):
        statements.execute(frame, node.body)
        return
    item = node.items[position]
    if frame.unit.project.resolve(frame.function, getattr(item.context_expr, "func", ())) == _SUPPRESS:
        handlers.try_block(frame, _as_try(frame, node, position))
        return
    managers = options(expressions.evaluate(frame, item.context_expr))
    before, exits, splits = frame.active, len(frame.exits), frame.splits
    for condition, manager in managers:
        with frame.under(condition, item.context_expr):
            value = _enter(frame, manager, item.context_expr)
            if item.optional_vars:
                variables.assign(frame, item.optional_vars, value)
    start = len(frame.trace)
    outer = frame.no_gradients
    frame.no_gradients |= any(type(manager) is Context and manager.mutes == "gradients" for _, manager in managers)
    modes = dict(mode for _, manager in managers if type(manager) is Context for mode in manager.modes)
    afterwards = {slot: frame.read(slot) or frame.unknown(slot) for slot in modes}
    frame.writes.update(modes)
    muted, frame.mutes = frame.mutes, (*frame.mutes, *_mutes_of(managers))
    with_block(frame, node, position + 1)
    mutes, frame.mutes = frame.mutes[len(muted) :], muted
    frame.writes.update(afterwards)
    frame.no_gradients = outer
    after, inner = frame.active, frame.splits
    skips_end = any(type(manager) is Context and not manager.cleans_up for _, manager in managers)
    leaving = [left.condition for left in frame.exits[exits:] if not (skips_end and left.kind == "exit")]
    raised = after is FALSE and len(frame.exits) == exits
    frame.active, frame.splits = before if raised else (after | any_of(leaving)) & before, splits
    for what in mutes:
        mute(frame, start, what)
    for condition, manager in managers:
        with frame.under(condition, item.context_expr):
            _leave(frame, manager, item.context_expr)
    frame.active, frame.splits = after, inner


def _mutes_of(managers: Sequence[tuple[Condition, Value]]) -> list[str]:
    """Gradients still sync on some steps if another manager may be chosen."""
    mutes = (manager.mutes for _, manager in managers if type(manager) is Context and manager.mutes)
    return [what for what in mutes if what != "gradient-sync" or len(managers) == 1]


def enter_on_stack(frame: Frame, manager: Value) -> None:
    """`ExitStack.enter_context`: what the manager silences holds for the enclosing `with` block."""
    frame.mutes = (*frame.mutes, *(what for what in _mutes_of(options(manager)) if what != "gradient-sync"))


def _as_try(frame: Frame, node: ast.With, position: int) -> ast.Try:
    call = node.items[position].context_expr
    assert isinstance(call, ast.Call)
    handler = ast.copy_location(ast.ExceptHandler(ast.Tuple(call.args, ast.Load()), None, [ast.Pass()]), call)
    inner = ast.copy_location(ast.With(node.items[position + 1 :], node.body), node)
    known: ast.Try = frame.unit.known.setdefault((_as_try, call), ast.Try([inner], [handler], [], []))
    return known


def _enter(frame: Frame, manager: Value, node: ast.expr) -> Value:
    if type(manager) is Context:
        for event in manager.before:
            frame.append(event)
        return manager.value
    if type(manager) is Many:
        return manager
    return special_method(frame, manager, "__enter__", node) or frame.unknown(node)


def _leave(frame: Frame, manager: Value, node: ast.expr) -> None:
    if type(manager) is Context:
        for event in manager.after:
            frame.append(event)
    else:
        special_method(frame, manager, "__exit__", node)


def special_method(frame: Frame, owner: Value, name: str, node: ast.expr) -> Value | None:
    cls = owner.cls if type(owner) is Instance else None
    if not isinstance(cls, Class) or not isinstance(frame.unit.classes.member(cls, name), Function):
        return None
    return calls.apply(
        frame, attributes.get(frame, owner, name, node, called=True), Arguments(open=True), frame.site(node)
    )


def from_generator(events: Sequence[Event], summary: Summary, link: Link, cleans_up: bool) -> Context:
    """Sorts a generator's events into those before its `yield` and those after."""
    yielded: Condition = FALSE
    before, after = [], []
    for event in events:
        if event.act is Act.YIELD:
            yielded |= event.condition
            continue
        staggered = event.condition.splits_ranks and event.suspect is None
        event = event._replace(chain=(link, *event.chain), staggered=staggered)
        late = yielded if event.act in COMMUNICATING else FALSE
        before.append(event._replace(condition=event.condition & ~late))
        after.append(event._replace(condition=event.condition & late))
    modes, inside = summary.at_yield or ({}, ())
    mutes = next((what for what in ("uneven-steps", "gradient-sync", "gradients") if what in inside), "")
    restored = tuple((slot, mode) for slot, mode in modes.items() if summary.writes.get(slot) != mode)
    return Context(summary.value, tuple(before), tuple(after), mutes, cleans_up, restored)


def mute(frame: Frame, start: int, what: str) -> None:
    """Rewrites the events since `start` for a context or decorator that `mutes`."""
    kept = []
    for event in frame.trace[start:]:
        if what == "gradient-sync" and event.act is Act.BACKWARD:
            continue
        if what == "gradient-sync" and event.act is Act.FORWARD and event.operation == REPLICATED_FORWARD:
            continue
        if what == "uneven-steps" and (event.act in (Act.FORWARD, Act.BACKWARD) or _about_steps(event)):
            continue
        kept.append(event)
    frame.trace[start:] = kept


def _about_steps(event: Event) -> bool:
    return event.act is Act.SUSPECT and getattr(event.detail, "event", event).act in (Act.FORWARD, Act.BACKWARD)
