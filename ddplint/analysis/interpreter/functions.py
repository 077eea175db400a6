"""Follows calls into the project's own functions, memoised on their arguments and within a budget."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterator
from dataclasses import replace

from ddplint.analysis.balance import settle
from ddplint.analysis.conditions import FALSE, TRUE, any_of
from ddplint.analysis.interpreter import (
    attributes,
    budgets,
    calls,
    collectives,
    contexts,
    expressions,
    following,
    frameworks,
    likeness,
    loops,
    modes,
    parameters,
    statements,
    variables,
)
from ddplint.analysis.interpreter.choices import choose, is_agreed, varies
from ddplint.analysis.interpreter.results import instance_of, result
from ddplint.analysis.interpreter.state import Frame, Summary
from ddplint.analysis.observations import Divergence, MissingValue
from ddplint.analysis.trace import COMMUNICATING, Act, Event, Link, Site
from ddplint.analysis.unknowns import DEALT, Kind, Symbol
from ddplint.analysis.values import (
    NONE,
    Arguments,
    Callee,
    Const,
    Instance,
    Items,
    Local,
    Many,
    Method,
    Model,
    Value,
)
from ddplint.catalog.entries import Call
from ddplint.project import Class, Function
from ddplint.project.classes import CONSTRUCTORS
from ddplint.project.relevance import COMMUNICATES, TIMEOUT
from ddplint.project.syntax import dotted

_MAX_VARIANTS = 4


def call(frame: Frame, callee: Callee, arguments: Arguments, site: Site) -> Value:
    function = callee.function
    if callee.receiver is not None:
        arguments = arguments.after(callee.receiver)
    curiosity = following.curiosity(frame, callee, arguments)
    if curiosity is not None and budgets.is_over_budget(frame, function, arguments):
        frame.complete, curiosity = False, None
    if curiosity is None or budgets.is_recursive(frame, callee):
        return _skipped(frame, function, arguments, site)
    given = parameters.match(function, arguments)
    if following.is_one_process(frame, given) or parameters.lacks_some(function, given, arguments):
        return _skipped(frame, function, arguments, site)
    bound, summary = parameters.bind(frame, callee, given, arguments), None
    steps = frame.run.steps
    if following.shares_summary(frame, function):
        summary = _summary(frame, callee, parameters.generalised(frame, function, bound), curiosity, loosely=True)
    if summary is None or any(map(_is_near_suspect, summary.events)):
        frame.run.steps = steps  # a second look that ran out of steps would lose what the first one saw
        summary = _summary(frame, callee, bound, curiosity)
    summary = _with_arguments_present(frame, summary, arguments)
    for name, value in summary.updated.items():
        passed = given.get(name)
        for one in passed.items if type(passed) is Items and not arguments.node_of(passed) else (passed,):  # as `*args`
            variables.update(frame, arguments.node_of(one), value)
    model = next((node for value, node in arguments.nodes if type(value) is Model and value.wrapper), None)
    value = _absorb(frame, function, summary, arguments, Link(site, calls.spelled(site), callee.handed_over, model))
    if "broadcast" in function.name and varies(value):  # by whatever means, it leaves all ranks with the same
        return frame.unknown(site.node, Kind.AGREED)
    return _named_result(frame, function, site) or value if type(value) is Symbol and not is_agreed(value) else value


def _named_result(frame: Frame, function: Function, site: Site) -> Value | None:
    """What an accessor's name or text says that it gives, where its source is out of sight."""
    if len(function.parameters) > bool(function.receiver):
        return None
    if word := frame.unit.catalog.function_stand_ins.get(function.name):
        return result(frame, word, None, site)
    cls = frame.unit.classes.returned_by(function)
    return instance_of(frame, cls) if isinstance(cls, Class) else None


def _is_near_suspect(event: Event) -> bool:
    """Whether it is close enough for the exact arguments to rule it out."""
    return bool(event.act is Act.SUSPECT or event.suspect) and len(event.chain) <= 3


def _with_arguments_present(frame: Frame, summary: Summary, arguments: Arguments) -> Summary:
    """What a caller took the trouble to compute and pass is taken not to be None."""
    events = summary.events
    for value, node in arguments.nodes if events else ():
        if type(value) is Symbol and (type(node) is ast.Call or _holds_a_result(frame, node)):
            level = frame.unknowns.level_of((value, NONE), value.kind)
            if level is not None and level not in frame.active.tests:
                events = tuple(event._replace(condition=event.condition.given(level, False)) for event in events)
    return summary if events is summary.events else replace(summary, events=events)


def _holds_a_result(frame: Frame, node: ast.expr) -> bool:
    return any(type(value) is ast.Call for value in frame.function.usage.assigned.get(dotted(node), ()))


def _skipped(frame: Frame, function: Function, arguments: Arguments, site: Site) -> Value:
    modes.forget_modes(frame, arguments)
    if frame.unit.catalog.function_stand_ins.get(function.name) == "world-size" and not arguments.values:
        return result(frame, "world-size", None, site)
    if not frame.unit.relevance.of(function) & COMMUNICATES:
        if "broadcast" in function.name:
            return frame.unknown(site.node, Kind.AGREED)
        return calls.opaque(frame, Callee(function), arguments, function.name, made_by=function)
    frame.skipped_events = True
    for value, node in arguments.nodes:  # it may well make these agree
        if type(value) is Local or (type(value) is Items and not following.is_dull(frame, value)):
            variables.update(frame, node, frame.unknown(site.node, Kind.AGREED))
    if frame.function.module is frame.unit.module:
        frame.unit.communicating.setdefault(site, function)
    return frame.unknowns.symbol(site.node, Kind.COMPUTED, function.name, made_by=function)


def construct(frame: Frame, cls: Class, arguments: Arguments, site: Site) -> Value:
    switches = tuple(value for value in arguments.values if type(value) is Const)
    instance: Instance = frame.unit.known.setdefault((Instance, cls, site, switches), Instance(cls, site))
    instance.arguments = arguments
    frame.built.add(instance)
    classes = frame.unit.classes
    steps = [classes.member(cls, name) for name in CONSTRUCTORS]
    if not isinstance(steps[0], Function):  # a dataclass, whose fields are its parameters
        names = [name for base in reversed(classes.ancestry(cls)) if isinstance(base, Class) for name in base.fields]
        given = zip(names, arguments.positional, strict=False) if steps[0] is None else ()
        defaults = _constant_fields(frame, cls) if steps[0] is None and not arguments.open else ()
        for name, value in (*defaults, *given, *arguments.keywords):
            frame.writes[instance, name] = value
            following.note_held(frame, instance, value)
    if isinstance(steps[0], Call):
        frameworks.call(frame, Method(steps[0], cls.name, instance), arguments, site)
    for step, passed in zip(steps, (arguments, Arguments()), strict=True):
        if isinstance(step, Function):
            calls.apply(frame, Callee(step, instance), passed, site)
    return instance


def _constant_fields(frame: Frame, cls: Class) -> Iterator[tuple[str, Value]]:
    """The switches that a dataclass declares with a default."""
    for base in reversed(frame.unit.classes.ancestry(cls)):
        for name, field in base.fields.items() if isinstance(base, Class) else ():
            if type(field) is ast.AnnAssign and type(field.value) is ast.Constant and type(field.value.value) is bool:
                yield name, Const(field.value.value)


def _summary(frame: Frame, callee: Callee, bound: dict[str, Value], curiosity: int, loosely: bool = False) -> Summary:
    watching, timed = following.needs_events(frame), frame.unit.relevance.of(frame.run.entry) & TIMEOUT
    key: Hashable = (
        callee.function,
        frozenset(bound.items()),
        curiosity,
        frame.in_forward,
        frame.no_gradients,
        frame.run.for_values,
        watching,
        timed,
    )
    if callee.closure is None:  # a closure also depends on the variables around it
        same = likeness.is_alike if loosely and not watching else likeness.is_same
        for summary in frame.unit.summaries.get(key, []) + frame.run.incomplete.get(key, []):
            if all(same(slot, frame.shown(slot), value) for slot, value in summary.reads.items()):
                return summary
    inner = Frame(frame.unit, frame.run, callee.function, frame)
    inner.variables, inner.closure, inner.curiosity = dict(bound), callee.closure, curiosity
    inner.watching = watching
    frame.unit.runs[callee.function] += 1
    if (frame.depth or frame.run.for_values) and (curiosity or not watching):
        frame.unit.allowance -= callee.function.length
    if callee.function in frame.run.closures:
        frame.run.closures[callee.function] = None
    summary = _run(inner, bound)
    if callee.closure is None:
        kept = (frame.unit.summaries if summary.complete else frame.run.incomplete).setdefault(key, [])
        kept[:] = [summary, *kept[: _MAX_VARIANTS - 1]]
    return summary


def _run(frame: Frame, bound: dict[str, Value]) -> Summary:
    node = frame.function.node
    if isinstance(node, ast.Lambda):
        frame.exit("return", node, expressions.evaluate(frame, node.body))
    else:
        statements.execute(frame, node.body)
    results = [(left.condition, left.value) for left in frame.exits if left.value is not None]
    results += [(frame.active & ~any_of(frame.raises) if results else frame.active, NONE)]
    results = [(condition, value) for condition, value in results if condition is not FALSE]
    if results:  # the last result also stands for the paths that raise
        results[-1] = (~any_of(condition for condition, _ in results[:-1]), results[-1][1])
    value = _yielded(frame) if frame.function.usage.yields and frame.yields else choose(frame, results)
    rebound = {name for name, *rest in frame.function.usage.stores if not rest}
    updated = {
        name: new
        for name, new in frame.updated.items()
        if name in bound and (is_agreed(new) or (type(new) is Model and name not in rebound))
    }
    events = settle([e for e in frame.trace if _still_suspect(frame, e)], frame.raises, frame.unknowns, last=False)
    exits = any_of(left.condition for left in frame.exits if left.kind == "exit")
    returns = bool(results) or exits is not FALSE
    if exits.varies and any(map(_blames_an_exit, events)):
        exits = FALSE  # or each caller would report it again
    lines = 0 if parameters.shows_less(frame, frame.function, bound) else frame.lines
    return Summary(
        value,
        events,
        frame.reads,
        frame.writes,
        frame.built,
        updated,
        exits,
        returns,
        frame.complete,
        frame.skipped_events,
        frame.at_yield,
        lines,
    )


def _blames_an_exit(event: Event) -> bool:
    return type(event.detail) is Divergence and event.detail.split.kind == "exit"


def _still_suspect(frame: Frame, event: Event) -> bool:
    """A test that the analysis cannot read may be just the guard that a one-rank value needs."""
    if event.act is not Act.SUSPECT or type(event.detail) is not MissingValue:
        return True
    return all(
        frame.unknowns.tests[level].kind is Kind.COUNT for level in event.condition.tests - event.detail.known_tests
    )


def _yielded(frame: Frame) -> Value:
    if "contextmanager" in frame.function.decorator_names:
        return choose(frame, frame.yields)
    where = any_of(event.condition for event in frame.trace if event.act is Act.YIELD)
    uneven = frame.unknowns.origin(where) or (DEALT if where.varies else "")
    return Many(
        frame.yields[-1][1], "" if frame.has_evened() or frame.endless or loops.is_trimmed(frame.function) else uneven
    )


def _absorb(frame: Frame, function: Function, summary: Summary, arguments: Arguments, link: Link) -> Value:
    """Makes a callee's events, writes and exits the caller's own."""
    frame.complete &= summary.complete
    frame.skipped_events |= summary.skipped_events
    if summary.complete and function is not frame.run.entry and not frame.run.for_values:
        frame.unit.called[function] = frame.unit.called.get(function, 0) | summary.lines
    built = arguments.positional[0] if function.name in CONSTRUCTORS and arguments.positional else None
    frame.built |= summary.built
    for slot, value in summary.writes.items():
        if slot[0] is built or frame.active is TRUE:
            frame.writes[slot] = value
        elif frame.read(slot) != value:
            attributes.write(frame, slot, value, link.site.node)
    events = modes.in_known_mode(frame, summary.events, arguments) if function.receiver else summary.events
    if events:
        frame.reached(link.site.node)
    if first := next((event for event in events if event.act in COMMUNICATING), None):
        collectives.note_communication(frame, first._replace(chain=(link, *first.chain)))
    if "contextmanager" in function.decorator_names:
        return contexts.from_generator(events, summary, link, function.usage.undoes)
    for event in events:
        if event.act is Act.USE:
            event = event._replace(detail=(event.detail[0], (*frame.tests, *event.detail[1])))
        if event.act is not Act.YIELD:
            frame.append(event, link)
    if not summary.returns:
        frame.fail()
    elif summary.exits.meets(frame.active):
        with frame.under(summary.exits, link.site.node):
            frame.exit("exit", link.site.node)
    return summary.value
