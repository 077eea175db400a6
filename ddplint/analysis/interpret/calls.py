"""The results of calls."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial

from ddplint.analysis.domain.guards import FALSE, TRUE, Guard
from ddplint.analysis.domain.joins import cause_of, common, computed, either, is_agreed, is_opaque, join, leaves, where
from ddplint.analysis.domain.values import (
    ASPECTS,
    COUNT,
    FORWARD,
    KIND,
    MISSING,
    MODE,
    NONE,
    SHAPE,
    SYNCED,
    WRAPPER,
    Arguments,
    Const,
    Known,
    Made,
    Unknown,
    Value,
)
from ddplint.analysis.domain.variance import UNIFORM, Variance
from ddplint.analysis.interpret import control
from ddplint.analysis.interpret.dispatch import Target, enter, targets
from ddplint.analysis.interpret.frames import Frame, Ref
from ddplint.analysis.interpret.surroundings import At
from ddplint.analysis.models import builtins, containers, data, guesses, library, ranks, wrappers
from ddplint.catalog.entries import RANK_RESULTS
from ddplint.ir.nodes import Id, operands
from ddplint.limits import MOST_CALL_STEPS, MOST_KIND_STEPS
from ddplint.program.callgraph import CALLED
from ddplint.program.objects import INSTANCES
from ddplint.program.places import EACH, Path
from ddplint.program.scopes import Scope


def result(frame: Frame, position: Id, path: Path) -> Value:
    if path in ((WRAPPER,), (SYNCED,)) and not frame.program.may_carry_wrapper(frame.scope, position):
        return NONE
    found = [target for target in targets(frame, position) if not target.is_callback]
    at = At(frame, position)
    for target in found:
        if target.model and (output := _output(at, target, path)) is not None:
            return output
    is_filter = path == (COUNT,) and any(target.callee in builtins.FILTERS for target in found)
    if is_filter and (tests := [one for one in targets(frame, position) if one.frame]):
        return computed(at.identity, found[0].arguments.positional[-1].get(COUNT), _result(at, tests[0], ()))
    value = any_target(at, [(target.guard, _result(at, target, path)) for target in found if not target.model], path)
    is_loader = data.asks_for_items(path) and any(
        e.collates for e in frame.program.graph.entries(frame.scope, position)
    )
    return _collated(at, value, path[1:]) if is_loader else value


def _collated(at: At, usual: Value, path: Path) -> Value:
    """A part of a batch, where the loader's collate function says more: that it is None, or of another size."""
    is_size = path[-1:] in ((COUNT,), (SHAPE,))
    for target in targets(at.frame, at.position) if is_size or path in ((), (KIND,)) else ():
        if target.is_callback and not target.model:
            made = _result(at, target, path if is_size else (KIND,))
            if is_size and cause_of(made) and getattr(made, "name", "") != data.SAMPLE:
                return made
            if not is_size and (absent := where(made, lambda leaf: leaf == NONE)).varies:
                return join(absent, NONE, usual)
    return usual


def any_target(at: Ref, results: list[tuple[Guard, Value]], path: Path) -> Value:
    """Where no target is reached, the call is not made, so the last one's result will do."""
    if not results:
        return data.project(Unknown(at.identity), path)
    value = results[-1][1]
    for guard, other in results[:-1]:
        value = join(guard.granting("assumed"), other, value)
    return value


def _output(at: At, target: Target, path: Path) -> Value | None:
    """What a data-parallel model trains on is this rank's batch."""
    assert target.model
    if path[-1:] and path[-1] in (*ASPECTS, MODE) and path[-1] != FORWARD:
        return None
    if not any(at.program.catalog.types[one.name].forward for _, one in wrappers.wrappers_of(at, target.model)):
        return None
    if path[-1:] == (FORWARD,):
        made = Made("forward", at.identity, origin=at, arguments=target.arguments, receiver=target.model)
        return NONE if at.is_muted("gradients") else made
    if path[-1:] in ((KIND,), (COUNT,), (SHAPE,)):
        return data.sized(at.identity, path[-1:], target.arguments.positional[:1] * (path[-1] == SHAPE), False)
    given = data.until_varying(target.arguments.all())
    if given and all(map(is_agreed, given)):
        return data.agreed(at.identity, path)
    if at.is_muted("gradients"):  # all ranks may be sampling from one prompt
        cause = next(filter(None, map(cause_of, given)), None)
        return data.project(data.own(at.identity, cause) if cause else Unknown(at.identity), path)
    return data.project(data.own(at.identity), path)


def _result(at: At, target: Target, path: Path) -> Value:
    inner = target.frame
    if target.cls and target.receiver:
        is_set_up = path and path != (KIND,) and inner and inner.scope.has_receiver
        held = inner.value(0, path, inner.summary.end) if inner and is_set_up else target.receiver.get(*path)
        is_default = is_set_up and type(held) is Const and not held.is_sample and at.program.fields.is_open(target.cls)
        return data.project(Unknown(at.identity, "input"), path) if is_default else held
    if not inner:
        return library.result(at.call(target), path)
    value = inner.remembered(("returned", path), lambda: _of_layer(inner, path) or _returned(inner, path))
    for branch in inner.entry:
        value = join(branch.guard, value, data.project(NONE, path))
    stand_in = at.program.catalog.function_stand_ins.get(target.name) or (
        at.program.catalog.attribute_stand_ins.get(target.name) if inner.scope.is_property else None
    )
    if stand_in in RANK_RESULTS and not path and is_opaque(value) and _is_about_processes(inner):
        return ranks.guessed(at, str(stand_in), target.name, target.name, path)
    return value


def _returned(inner: Frame, path: Path) -> Value:
    return bounded(inner, path, lambda: returned(inner, path))


def _of_layer(inner: Frame, path: Path) -> Value | None:
    """What a layer computes from this rank's data is data too, with no need to see how."""
    if inner.scope.name != CALLED[-1] or data.is_plain(path) or path[-1:] in ((COUNT,), (SHAPE,), (FORWARD,)):
        return None
    value = _widened(inner, path)
    kinds = leaves(_returned(inner, (*path, KIND))) if cause_of(value) else []
    return value if kinds and all(type(one) is Unknown or one == MISSING for one in kinds) else None


def _may_agree(function: Scope, sites: Collection[Id]) -> bool:
    """Whether a function returns what a collective has given or changed, perhaps scaled or in a tuple."""
    sent = {one for at in sites for one in (at, *operands(function.nodes[at])[1:])}
    for position in (pending := [value for _, value in function.results]):
        node = function.nodes[position]
        parts = operands(node)
        is_method = node[0] == "call" and function.nodes[node[1]][0] == "attribute"
        pending += parts if node[0] in ("phi", "sequence", "dict") else parts[:1] * (node[0] != "call" or is_method)
        if position in sent or len(pending) > MOST_CALL_STEPS:
            return True
    return False


def bounded(inner: Frame, path: Path, work: Callable[[], Value], instead: Callable[[], Value] | None = None) -> Value:
    """Something that a call gives back. Once an answer has taken too long, the function is not asked the like again."""
    kind = path[-1] if path and path[-1] in (COUNT, KIND, MODE, *ASPECTS) else ""
    key = (inner.scope, kind, path[:1] if instead else ())
    found = inner.budget.attempt(key, MOST_KIND_STEPS if kind == KIND else MOST_CALL_STEPS, work)
    return found or (instead() if instead else _widened(inner, path))


def _widened(inner: Frame, path: Path) -> Value:
    """As for a library's call, unless the function may make the ranks agree. A layer is taken not to."""
    given = inner.arguments.all()[inner.scope.has_receiver :] if inner.arguments else []
    if path[-1:] == (FORWARD,):
        return data.forward_among(given)
    if (
        data.asks_for_items(path)
        and guesses.for_parameter(inner.program.catalog, "", inner.scope.body.returns, None) == "loader"
    ):
        return ranks.plain(inner, "loader", inner.identity, path)
    sites = inner.program.communicating.get(inner.scope)
    may_agree = sites and (inner.scope.name not in CALLED or _may_agree(inner.scope, sites))
    is_contents = not data.is_plain(path) and path[-1:] not in ((COUNT,), (SHAPE,))
    cause = is_contents and not may_agree and next(filter(None, map(cause_of, data.until_varying(given))), None)
    is_data = cause and cause.origin == data.OWN_DATA.origin
    return data.project(
        data.own(inner.identity, cause) if cause and is_data else Unknown(inner.identity, "unseen"), path
    )


def _is_about_processes(getter: Frame) -> bool:
    """Whether a function that is named like a rank takes no group, and has a sibling for the world's size."""
    scope, catalog = getter.scope, getter.program.catalog
    names = (scope.parent or scope).body.bindings
    sizes = (
        name
        for table in (catalog.attribute_stand_ins, catalog.function_stand_ins)
        for name, result in table.items()
        if result == "world-size"
    )
    given = len(getter.arguments.all()) - scope.has_receiver if getter.arguments else 0
    return not given and any(name in names for name in sizes)


def returned(frame: Frame, path: Path) -> Value:
    results = frame.scope.results
    if frame.scope.kind == "generator":
        if path == (COUNT,):
            return _counted(frame)
        if not data.asks_for_items(path):
            return data.project(containers.ITERATOR, path)
        return either(frame.guards, frame.identity, [frame.value(value, path[1:], at) for at, value in results])
    found: Value | None = None
    for position, value in reversed(results):
        earlier = frame.value(value, path, position)
        same = earlier if found is None else common(earlier, found)
        found = _either_result(frame, position, path, earlier, found) if same is None and found is not None else same
    return data.project(Unknown(frame.identity), path) if found is None else found


def _either_result(frame: Frame, position: Id, path: Path, earlier: Value, later: Value) -> Value:
    guard = _returns_at(frame, position)
    if padded := data.evened(guard, path, earlier, later):
        return padded
    sites = frame.program.communicating.get(frame.scope)
    is_alone = sites and position < min(sites) and guard is not TRUE and not guard.varies  # as in a job of one process
    if is_alone and cause_of(earlier) and not cause_of(later):
        return later._replace(kind="agreed") if type(later) is Unknown else later
    return join(guard, earlier, later)


def _returns_at(frame: Frame, position: Id) -> Guard:
    """Earlier returns are tried first, so only the regions around this one matter."""
    guard = TRUE
    for one in frame.summary.controls(position):
        if one.kind != "return" and guard is not FALSE:
            guard &= (
                ~control.test(frame, one.test, position) if one.kind == "try" else control.passes(frame, one, position)
            )
    return control.in_step(frame, position, guard)


def _counted(frame: Frame) -> Value:
    cause = control.yields_unevenly(frame)
    return Unknown(hash((frame.identity, COUNT)), "computed", Variance(cause) if cause else UNIFORM)


def iterated(instance: Ref, path: Path) -> Value | None:
    """The items of an object of the project's, or their number, by its own methods."""
    frame = instance.frame
    value = instance.get(KIND)
    classes = [leaf.scope for leaf in leaves(value) if type(leaf) is Made and leaf.kind == "instance" and leaf.scope]
    if not classes and is_opaque(value) and frame.nodes[instance.position][0] != "call":
        objects = frame.program.points_to.of(frame.scope, instance.position)
        classes = sorted(one.scope for one in objects if one.scope and one.kind in INSTANCES)
    wanted = ("__next__", "__iter__", "__len__" if path == (COUNT,) else "__getitem__")
    for name in () if not classes else wanted if path[0] in (COUNT, EACH) else wanted[2:]:
        members = (frame.program.hierarchy.member(cls, name) for cls in classes)
        for method in dict.fromkeys(one.scope for one in members if one and one.scope and one.kind == "function"):
            index = (Known(Unknown(instance.identity, "computed")),) * (name == "__getitem__")
            key = (instance.position, method)
            inner = frame.remembered(
                key, partial(enter, frame, instance.position, method, Arguments((instance, *index)))
            )
            if not inner:
                continue
            if name == "__next__" and path == (COUNT,):
                found = _counted(inner)  # the loop's body may change the fields that end it
                found = found if cause_of(found) else _counted(frame.interpreter.root(method))
            else:
                found = bounded(inner, path, partial(returned, inner, path if name == "__iter__" else path[1:]))
            if path != (COUNT,) or name == "__len__" or cause_of(found):
                return found
    functions = frame.program.catalog.functions
    bases = (functions.get(base) for cls in classes for base in frame.program.hierarchy.order(cls) if type(base) is str)
    is_loader = path[0] != COUNT and any(entry and entry.returns == "loader" for entry in bases)
    return ranks.plain(frame, "loader", instance.identity, path) if is_loader else None
