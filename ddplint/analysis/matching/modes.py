"""Train and eval mode: results that depend on it, ranks that differ in it, and layers that a forward leaves out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.events import Branch
from ddplint.analysis.domain.guards import FALSE, TRUE, Guard, all_of, any_of
from ddplint.analysis.domain.joins import cause_of_guard, options, where
from ddplint.analysis.domain.topology import RANKS
from ddplint.analysis.domain.values import KIND, MODE, Arguments, Mode, Operand, Site, Unknown, Value
from ddplint.analysis.interpret import control, dispatch, inputs, trace
from ddplint.analysis.interpret.dispatch import targets
from ddplint.analysis.interpret.frames import Frame, Ref
from ddplint.analysis.interpret.surroundings import At
from ddplint.analysis.matching.candidates import ModeMisuse, ModeSplit, UnusedParameters
from ddplint.analysis.models import data, layers, wrappers
from ddplint.analysis.models.operators import truth_of
from ddplint.analysis.results.shapes import ModeShapes
from ddplint.analysis.results.uses import Use, failure
from ddplint.ir.nodes import OWN, Id
from ddplint.limits import CALLER_LEVELS
from ddplint.program.objects import INSTANCES
from ddplint.program.places import Key
from ddplint.program.program import Program
from ddplint.program.scopes import Scope, last_name

Shapes = Mapping[Scope, ModeShapes]
_ARITHMETIC = ("Add", "Sub", "Mult", "Div", "MatMult")


def misuses(root: Frame, position: Id, shapes: Shapes) -> Iterator[ModeMisuse]:
    """The uses of a forward's result that suit only the other mode."""
    for inner in control.frames_of(root, position):
        found = shapes.get(inner.scope)
        modes = options(inner.value(0, (MODE,), 0)) if found and found.certain else ()
        mode = next((leaf for guard, leaf in modes if guard.granting("later") is TRUE), None)  # once a loop comes round
        if not found or type(mode) is not Mode or any(one.kind == "try" for one in root.summary.around(position)):
            continue
        actual, other = (found.train, found.eval) if mode.training else (found.eval, found.train)
        for user in root.scope.users.get(position, ()):
            use, detail = _use(root, user, position)
            action = failure(actual, use, detail)
            if action and not failure(other, use, detail) and not root.summary.relative(user, position):
                yield ModeMisuse(
                    root.site(user), root.nodes[user][0], action, root.site(position), inner.scope, found, mode
                )
                break


def _use(root: Frame, user: Id, used: Id) -> tuple[Use, object]:
    node = root.nodes[user]
    if node[0] == "attribute":
        return "attribute", node[2]
    if node[0] == "item" and node[1] == used:
        key = root.nodes[node[2]]
        return "index", key[1] if key[0] == "const" else tuple if key[0] == "sequence" else None
    if node[0] == "unpack" and node[3]:
        return "unpack", node[3]
    return ("compute" if node[0] == "operation" and node[1] in _ARITHMETIC else "pass"), None


class _Seen(NamedTuple):
    """An operand in a mode of the analysis's choosing."""

    operand: Operand
    mode: Value

    def get(self, *path: Key) -> Value:
        return self.mode if path[-1:] == (MODE,) else self.operand.get(*path)

    @property
    def site(self) -> Site | None:
        return self.operand.site


class _Batch(NamedTuple):
    """What a data-parallel model trains on is this rank's batch, even where that is out of sight."""

    operand: Operand

    def get(self, *path: Key) -> Value:
        whole = self.operand.get()
        return (
            data.project(data.own(whole)._replace(kind="tensor"), path)
            if type(whole) is Unknown and whole.kind == "opaque"
            else self.operand.get(*path)
        )

    @property
    def site(self) -> Site | None:
        return self.operand.site


def _in_mode(at: Ref, mode: Value) -> list[Frame]:
    """The frames of a model's forward, with a mode put in."""
    found: list[Frame] = []
    for inner in control.frames_of(at.frame, at.position):
        if inner.arguments and inner.arguments.positional and inner.scope.has_receiver:
            model, *given = inner.arguments.positional
            arguments = Arguments(
                (_Seen(model, mode), *map(_Batch, given)),
                inner.arguments.keywords,
                inner.arguments.rest,
                inner.arguments.mappings,
            )
            found += filter(None, [dispatch.enter(at.frame, at.position, inner.scope, arguments)])
    return found


def splits(root: Frame, shapes: Shapes) -> Iterator[ModeSplit]:
    for position in sorted(root.program.communicating[root.scope]):
        if root.nodes[position][0] != "call" or not root.program.may_be_model(root.scope, position):
            continue
        for model in (target.model for target in targets(root, position) if target.model):
            mode = model.get(MODE)
            in_eval = where(mode, lambda leaf: type(leaf) is Mode and not leaf.training)
            if not in_eval.splits_ranks or (reach := control.reach(root, position)).splits_ranks:
                continue
            # A mode that was saved and put back hangs on the unknown that the other ranks are still in.
            unknown = [leaf for _, leaf in options(mode) if type(leaf) is Unknown]
            for leaf in unknown:
                for atom in truth_of(root, leaf).atoms():
                    in_eval = in_eval.given(atom.level, True)
            is_trained_back = [(g, leaf) for g, leaf in options(mode) if type(leaf) is Mode and g.ranks != RANKS]
            switches = sorted(is_trained_back, key=lambda one: one[1].training)
            ranks = (in_eval & reach).granting("assumed").ranks
            if (
                switches
                and ranks
                and in_eval.granting("assumed").splits_ranks
                and (why := _consequence(At(root, position), model, shapes))
            ):
                guard, switch = switches[0]
                yield ModeSplit(
                    switch, guard.granting("assumed").ranks, root.site(position), why, tuple(in_eval.assumptions)
                )


def _consequence(at: At, model: Operand, shapes: Shapes) -> str | None:
    either = Unknown(hash((at.identity, MODE)), "input")
    levels = truth_of(at, either).levels
    frames = _in_mode(at, either)
    events = (event for frame in frames for event in trace.Tracer().trace(frame, is_parted=True))
    if wrappers.is_synced(at, model) or any(one.guard.levels & levels for event in events for one in event.branches):
        return "it communicates in only one of them"
    for frame in frames:
        returns = (control.reach(frame, position) for position, _ in frame.scope.results)
        if frame.scope in shapes or any(guard.levels & levels for guard in returns):
            return "it returns something else in each"
    is_strict = any(not wrappers.allows_unused(at, one) for _, one in wrappers.wrappers_of(at, model))
    uses = (use for frame in frames for use in _layer_uses(frame, ()))
    return (
        "it uses different parameters in each" if is_strict and any(use.guard.levels & levels for use in uses) else None
    )


class _LayerUse(NamedTuple):
    layer: tuple[object, ...]
    site: Site | None  # None if the layer is only named, which may keep it in the graph
    branches: tuple[Branch, ...]
    name: str

    @property
    def guard(self) -> Guard:
        return all_of(one.guard for one in self.branches)


def _layer_uses(frame: Frame, outer: tuple[Branch, ...]) -> Iterator[_LayerUse]:
    """Where a forward, and what it calls, use the layers that have parameters."""
    program, scope = frame.program, frame.scope
    frame.is_in_focus = True
    for position, node in enumerate(frame.nodes):
        if node[0] != "call":
            continue
        callee = frame.nodes[node[1]]
        is_layer = _has_parameters(program, scope, node[1])
        is_named = (
            callee[0] == "attribute" and callee[1] and not is_layer and _has_parameters(program, scope, callee[1])
        )
        reached = program.graph.reached(scope, position) if frame.depth < 2 * CALLER_LEVELS else ()
        is_followed = any(_runs_layers(program, one, only_some=is_layer) for one in reached)
        if not (is_layer or is_named or is_followed) or (branches := control.branches(frame, position)) is None:
            continue
        if is_layer or is_named:
            layer = frame.value(callee[1] if is_named and callee[0] == "attribute" else node[1], (KIND,), position)
            identities = tuple(getattr(leaf, "identity", None) for _, leaf in options(layer))
            yield _LayerUse(
                identities,
                frame.site(position) if is_layer else None,
                (*outer, *branches),
                last_name(frame.nodes, position),
            )
        for inner in control.frames_of(frame, position) if is_followed else ():
            yield from _layer_uses(inner, (*outer, *branches))


def _runs_layers(program: Program, function: Scope, only_some: bool) -> bool:
    """Whether a function may call a layer that has parameters or, with `only_some`, may skip one."""
    key = (_runs_layers, function, only_some)
    if key not in program.memo:
        program.memo[key] = False
        tested = min((one[1] for one in function.body.regions if one[0] == "if"), default=len(function.nodes))
        program.memo[key] = any(
            (is_counted and _has_parameters(program, function, node[1]))
            or any(_runs_layers(program, one, not is_counted) for one in program.graph.reached(function, at))
            for at, node in enumerate(function.nodes)
            if node[0] == "call"
            for is_counted in [not only_some or at >= tested]
        )
    return bool(program.memo[key])


def _has_parameters(program: Program, scope: Scope, position: Id) -> bool:
    for one in program.points_to.of(scope, position):
        if one.kind == "typed" and (
            program.catalog.types[one.name].has_parameters or program.catalog.types[one.name].holds_layers
        ):
            return True
        if (
            one.kind in INSTANCES
            and one.scope
            and any(part and part.has_parameters for part in layers.of_class(program, one.scope))
        ):
            return True
    return False


def unused_parameters(root: Frame) -> Iterator[UnusedParameters]:
    program = root.program
    for position in sorted(program.communicating[root.scope]):
        if root.nodes[position][0] != "call" or not any(
            entry.backward for entry in program.graph.entries(root.scope, position)
        ):
            continue
        found = list(_of_backward(At(root, position)))
        if not found and program.names.is_mentioned(OWN + MODE):  # its callers may differ in the mode that they set
            frames = (frame for point in inputs.callers(root) for frame in inputs.called_from(root, point))
            found = [one for frame in frames for one in _of_backward(At(frame, position), only_in_eval=True)][:1]
        yield from found


def _of_backward(at: At, only_in_eval: bool = False) -> Iterator[UnusedParameters]:
    for call in at.calls():
        forward = wrappers.forward_of(call.subject) if call.entry.backward else None
        if forward and forward.receiver and isinstance(forward.origin, At):
            is_wanted = not only_in_eval or (type(mode := forward.receiver.get(MODE)) is Mode and not mode.training)
            if is_wanted:
                yield from _skipped(forward.origin, forward.receiver, at.site)


def _skipped(at: At, model: Operand, backward: Site) -> Iterator[UnusedParameters]:
    strict = [one for _, one in wrappers.wrappers_of(at, model) if not wrappers.allows_unused(at, one)]
    if not strict or not strict[0].origin or not (wrapped_at := strict[0].origin.site):
        return
    given = wrappers.settings_and_files(at, strict[0], at.program.catalog.types[strict[0].name].unused_options)
    loaded = tuple(Assumption(Assumed.SETTINGS, file) for _, file in given if file)
    mode, either = model.get(MODE), Unknown(hash((at.identity, MODE)), "input")
    [level] = truth_of(at, either).levels
    frames = _in_mode(at, either)
    uses = [use for frame in frames for use in _layer_uses(frame, ())]
    for layer in dict.fromkeys(use.layer for use in uses):
        own = [use for use in uses if use.layer == layer]
        runs = any_of(use.guard for use in own)
        in_mode = runs.given(level, mode.training if type(mode) is Mode else True)
        by_mode = type(mode) is Mode and in_mode is FALSE and runs is not FALSE
        cause = None if by_mode or not in_mode.atoms("divergent") else cause_of_guard(in_mode)
        deciding = (
            one
            for use in own
            for one in use.branches
            if (level in one.guard.levels if by_mode else one.guard.atoms("divergent"))
        )
        test = next(deciding, None)
        if (by_mode or cause) and test and own[0].site and all(use.site for use in own):
            needs = (*cause.assumptions, Assumption(Assumed.OUTCOME)) if cause else ()
            needs += (Assumption(Assumed.OVERRIDE, own[0].site.scope.qualname),) * (
                len({one.scope for one in frames}) > 1
            )
            if own[0].name in at.program.frozen:
                needs += (Assumption(Assumed.FROZEN, own[0].name),)
            yield UnusedParameters(
                test.test,
                own[0].site,
                cause,
                mode if type(mode) is Mode else None,
                wrapped_at,
                backward,
                needs + loaded,
            )
