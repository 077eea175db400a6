"""Train and eval mode: switching it, reading it, and ranks that differ in it."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from ddplint.analysis.conditions import FALSE, RANKS, TRUE, Condition, any_of, on_ranks
from ddplint.analysis.interpreter.choices import choose, narrow, options, truth
from ddplint.analysis.interpreter.state import EVERY_MODE, MODE, Frame
from ddplint.analysis.observations import ModeSplit
from ddplint.analysis.results.forwards import mode_shapes
from ddplint.analysis.results.one_mode import TRAINING
from ddplint.analysis.results.shapes import ModeShapes
from ddplint.analysis.trace import COMMUNICATING, Act, Event, Site
from ddplint.analysis.unknowns import Kind, Symbol
from ddplint.analysis.values import Arguments, Choice, Const, Instance, Mode, Model, Truth, Value
from ddplint.project import Class, Function
from ddplint.project.syntax import usage_of, walk


def shapes_of(frame: Frame, forward: Function) -> ModeShapes | None:
    key = (ModeShapes, forward.module)
    if key not in frame.unit.known:
        frame.unit.known[key] = mode_shapes(forward.module.tree, forward.module.source.text)
    found: list[ModeShapes] = frame.unit.known[key]
    return next((shapes for shapes in found if shapes.line == forward.line), None)


def note_mode_split(
    frame: Frame, model: Model, mode: Choice, syncs: bool, uses: list[Event], start: int, site: Site
) -> None:
    level = training_test(frame).level
    cls = model.inner.cls if type(model.inner) is Instance else None
    forward = frame.unit.classes.member(cls, "forward") if isinstance(cls, Class) else None
    if syncs or any(level in e.condition.tests for e in frame.trace[start:] if e.act in COMMUNICATING):
        consequence = "it communicates in only one of them"
    elif isinstance(forward, Function) and (shapes_of(frame, forward) or _returns_by_mode(forward)):
        consequence = "it returns something else in each"
    elif not model.finds_unused and any(level in event.condition.tests for event in uses):
        consequence = "it uses different parameters in each"
    else:
        return
    switches = [(where, option) for where, option in mode.options if type(option) is Mode and where.ranks != RANKS]
    construction = getattr(getattr(model.inner, "site", None), "node", None)  # sets a mode, but is the last to blame
    switches.sort(key=lambda switch: (switch[1].site.node is construction, switch[1].training))
    decided = [level for where, _ in mode.options for level in where.tests - frame.active.tests]
    if (
        any(frame.unknowns.tests[level].kind is Kind.SETTING for level in decided)
        and switches
        and switches[0][1].training
    ):
        return  # which ranks left train mode depends on a setting
    for where, switch in switches[:1]:
        if any(rank not in where.ranks for rank in frame.active.ranks) and where.meets(frame.active):
            frame.suspect(ModeSplit(switch, where.ranks, site, consequence), site.node, ~on_ranks(*where.ranks))


def _returns_by_mode(forward: Function) -> bool:
    branches = (node for node in walk([forward.node]) if isinstance(node, ast.If))
    return any(
        isinstance(node.body[-1], ast.Return) and (forward.receiver, TRAINING) in usage_of([node.test]).references
        for node in branches
    )


def ranks_differ(mode: Value | None) -> bool:
    """Whether ranks are in different modes, rather than in the same mode for different reasons."""
    if type(mode) is not Choice:
        return False
    in_eval = any_of(where for where, option in mode.options if type(option) is Mode and not option.training)
    return in_eval.splits_ranks


def training_test(frame: Frame) -> Condition:
    return frame.unknowns.test(MODE, Kind.MODE)


def mode_of(frame: Frame, model: Value) -> Value | None:
    stored = frame.read((model.inner if type(model) is Model else model, MODE))
    stored = stored or (frame.read(EVERY_MODE) if type(model) is Instance else None)
    mode = narrow(frame, stored) if stored else None
    if type(mode) is Choice and len({getattr(option, "training", None) for _, option in mode.options}) == 1:
        return mode.options[0][1]
    return mode


def training(frame: Frame, owner: Value) -> Value:
    """Inside a module it is one test, so that a forward is summarised once for both modes."""
    mode = mode_of(frame, owner)
    inside = frame.variables.get(frame.function.receiver or "") is owner
    return Const(mode.training) if type(mode) is Mode and not inside else Truth(training_test(frame))


def in_known_mode(frame: Frame, events: Sequence[Event], arguments: Arguments) -> Sequence[Event]:
    level = training_test(frame).level
    if arguments.positional and any(level in event.condition.tests for event in events):
        mode = mode_of(frame, arguments.positional[0])
        if type(mode) is Mode:
            given = ((event, event.condition.given(level, mode.training)) for event in events)
            return [event if event.act is Act.USE else event._replace(condition=where) for event, where in given]
    return events


def set_mode(frame: Frame, model: Value, training: bool, argument: Value | None, site: Site) -> None:
    holds = (TRUE if training else FALSE) if argument is None else truth(frame, argument)
    value = choose(frame, ((holds, Mode(True, site)), (~holds, Mode(False, site))))
    for _, option in options(model):
        target = option.inner if type(option) is Model else option
        if isinstance(target, Instance | Symbol):
            unsure = bool(holds.tests)
            old = frame.read((target, MODE)) or frame.unknown(MODE)
            new = frame.unknown(site.node) if unsure else value
            frame.writes[target, MODE] = (
                new if frame.active is TRUE else choose(frame, ((frame.active, new), (~frame.active, old)))
            )


def forget_modes(frame: Frame, arguments: Arguments) -> None:
    """Code that is not followed may switch the mode of a model that it is given."""
    for value in arguments.values:
        if type(value) in (Model, Instance) and mode_of(frame, value):
            frame.writes[value.inner if type(value) is Model else value, MODE] = frame.unknown(MODE)
