"""What a function is given from outside: its parameters, its object's fields and the variables around it.

With no call in hand, an input is whatever any caller passes or any method stores. The answer keeps one way in which
it differs between ranks, if there is one. Callers then decide, in `matching/latent.py`, whether that can happen.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.guards import FALSE, TRUE, Guard, all_of
from ddplint.analysis.domain.joins import (
    assuming,
    cause_of,
    choice,
    either,
    is_agreed,
    is_opaque,
    leaves,
    splits_ranks,
    variance_of,
)
from ddplint.analysis.domain.topology import Group
from ddplint.analysis.domain.values import (
    ASPECTS,
    AXIS,
    COUNT,
    FORWARD,
    KIND,
    MISSING,
    MODE,
    NONE,
    ORDER,
    WRAPPER,
    Const,
    Container,
    Made,
    Mode,
    Named,
    Operand,
    Site,
    Unknown,
    Value,
)
from ddplint.analysis.interpret import control, dispatch
from ddplint.analysis.interpret.frames import Frame, bound, surplus
from ddplint.analysis.models import containers, data, guesses, ranks
from ddplint.ir.nodes import NOTHING, Id, Node
from ddplint.limits import CALLER_LEVELS, MOST_CALLERS, MOST_INPUT_STEPS, MOST_KIND_STEPS
from ddplint.program.callgraph import CALLED
from ddplint.program.fields import CONSTRUCTORS
from ddplint.program.hierarchy import is_generated
from ddplint.program.objects import INSTANCES
from ddplint.program.places import EACH, Path, is_item
from ddplint.program.scopes import Point, Scope


def parameter(frame: Frame, position: Id, path: Path) -> Value:
    kind = frame.scope.body.signature[position][1]
    if frame.arguments is not None and kind in ("*", "**"):
        return _variadic(frame, position, kind, path)
    given = _from_outside if frame.arguments is None else _passed
    value = given(frame, position, path)
    if kind == "**" and path[1:] == (WRAPPER,) and (given_by_hook := _hooked(frame, str(path[0][0]))):
        return ranks.plain(frame, given_by_hook, (frame.identity, path[0]), path[1:])
    stand_in = _stand_in(frame, position) if path != (KIND,) or is_opaque(value) else None
    if not stand_in and kind == "positional" and data.asks_for_items(path) and _holds_data(frame, position):
        stand_in = "batch", True
    if not stand_in or variance_of(value).cause or (path == (KIND,) and stand_in[0] != "loader"):
        return value
    whole = given(frame, position, (KIND,) if stand_in[0] == "loader" else ()) if path else value
    if not is_opaque(whole):
        return value
    name, (result, is_guess) = frame.scope.body.signature[position][0], stand_in
    key = (frame.identity, name)
    return ranks.guessed(frame, result, name, key, path) if is_guess else ranks.plain(frame, result, key, path)


def _stand_in(frame: Frame, position: Id) -> tuple[str, bool] | None:
    """What a parameter is if nothing is known of its argument, and whether only its name or annotation says so."""
    scope, catalog = frame.scope, frame.program.catalog
    name, _, default, annotation = scope.body.signature[position]
    if given_by_hook := _hooked(frame, name):
        return given_by_hook, False
    written: Node = scope.parent.nodes[default] if scope.parent and default != NOTHING else ("const", None)
    result = guesses.for_parameter(catalog, name, annotation, written[1] if written[0] == "const" else None)
    if result == "data" and scope.name == CONSTRUCTORS[0] and not is_generated(scope):  # a weight, or a whole dataset
        return None
    is_other = scope.owner and name in catalog.attribute_stand_ins and not catalog.stand_in_of(scope.owner.name, name)
    return (result, True) if result and not is_other else None


def _holds_data(frame: Frame, position: Id) -> bool:
    """What lies inside a forward's arguments is data, and so are the tensors that an iterator is declared to give."""
    scope, program = frame.scope, frame.program
    is_forward = position and scope.owner and scope.name == CALLED[-1]
    is_model = is_forward and scope.owner and any(kind.module for kind in program.hierarchy.types(scope.owner))
    is_drawn = any(scope.nodes[callee] == ("global", "next") for callee in _callees_given(scope, position))
    items = [one.rpartition("]")[2] for one in scope.body.signature[position][3] if is_drawn and "[]" in one]
    return bool(is_model) or guesses.for_parameter(program.catalog, "", tuple(items), None) == "data"


def _callees_given(scope: Scope, position: Id) -> list[Id]:
    return [node[1] for user in scope.users.get(position, ()) if (node := scope.nodes[user])[0] == "call"]


def _hooked(frame: Frame, parameter: str) -> str | None:
    scope, program = frame.scope, frame.program
    kinds = program.hierarchy.types(scope.owner) if scope.owner else ()
    hooks = (program.catalog.hooks.get(kind.name, scope.name) for kind in kinds)
    return next((hook.arguments[parameter] for hook in hooks if hook and parameter in hook.arguments), None)


def _passed(frame: Frame, position: Id, path: Path) -> Value:
    given, arguments, scope = bound(frame, position), frame.arguments, frame.scope
    if given or not arguments:
        return given.get(*path) if given else NONE
    name, kind, default, _ = scope.body.signature[position]
    if arguments.rest and kind == "positional":
        return arguments.rest.get((position - len(arguments.positional),), *path)

    def fallback() -> Value:
        if is_generated(scope) and scope.owner:
            return containers.present(
                dispatch.initial(frame, scope.owner, (name, *path), frame.identity), lambda: Unknown(frame.identity)
            )
        if default == NOTHING or not scope.parent:
            return data.project(Unknown(hash((frame.identity, position))), path)
        return frame.enclosing(scope.parent).value(default, path, scope.definition)

    for mapping in arguments.mappings:
        if mapping.get((name,), KIND) != MISSING:
            return containers.present(mapping.get((name,), *path), fallback)
    return fallback()


def _variadic(frame: Frame, position: Id, kind: str, path: Path) -> Value:
    extra = surplus(frame)
    held: dict[object, Operand] = dict(enumerate(extra.positional) if kind == "*" else extra.keywords.items())
    unseen = ([extra.rest] if extra.rest else []) if kind == "*" else list(extra.mappings)
    if not path or path == (KIND,):
        return Container("tuple" if kind == "*" else "dict")
    if path == (COUNT,) and not unseen:
        return Const(len(held))
    if not is_item(path[0]):
        return data.project(Unknown(hash((frame.identity, position))), path)
    if path[0] == EACH:
        items = [*(one.get(*path[1:]) for one in held.values()), *(one.get(*path) for one in unseen)]
        return either(frame.guards, (frame.identity, position), items)
    found = held.get(path[0][0])
    return found.get(*path[1:]) if found else unseen[0].get(*path) if unseen else data.project(MISSING, path[1:])


def once(frame: Frame, key: Hashable, path: Path, placeholder: Value, work: Callable[[], Value]) -> Value:
    interpreter, budget, key = frame.interpreter, frame.budget, (key, path)
    if key in interpreter.answers or key in interpreter.pending:
        return interpreter.answers.get(key, placeholder)  # type: ignore[return-value]
    shortages = budget.shortages
    interpreter.pending.add(key)
    is_aside = path[-1:] in ((MODE,), (ORDER,)) or (
        path[-1:] == (KIND,) and not (interpreter.asks_for_none and len(path) == 1)
    )
    steps = MOST_KIND_STEPS if is_aside else MOST_INPUT_STEPS
    try:
        found = budget.attempt((key, steps), steps, work)
    finally:
        interpreter.pending.discard(key)
    return budget.keep(interpreter.answers, key, found, shortages) if found else placeholder


def _from_outside(frame: Frame, position: Id, path: Path) -> Value:
    scope = frame.scope
    is_self = position == 0 and scope.has_receiver and scope.owner is not None
    owner = scope.owner if is_self else None
    unknown = data.project(
        Unknown(hash((owner or scope, position)), "input", name=scope.body.signature[position][0]), path
    )
    if path[-1:] == (MODE,) and (mode := _hook_mode(frame)):
        return mode
    if path[-1:] == (FORWARD,) and owner:
        return NONE
    if owner and "classmethod" in scope.decorator_names:
        return unknown if path and path != (KIND,) else Made("class", hash(owner), owner)
    if owner and scope.name == CONSTRUCTORS[0] and path and path != (KIND,):
        return dispatch.initial(frame, owner, path, hash((owner, 0)))
    if owner and path[-1:] != (MODE,):
        if not path or type(path[0]) is not str or path[0][0] == "<":
            return unknown
        value = field(frame, owner, True, path, unknown)
        is_filled = path[1:] == (COUNT,) and frame.program.fields.is_touched(path[0]) and not cause_of(value)
        if is_filled and scope in frame.program.communicating:  # its owner may fill it on some ranks only
            held = once(frame, (scope, 0), path, unknown, lambda: merged(_arguments(frame, 0, path), unknown, path))
            return held if cause_of(held) else value
        return value
    kind = scope.body.signature[position][1]
    if kind == "*" or (kind == "**" and not (path and type(path[0]) is tuple)):
        return unknown
    value = once(
        frame, (scope, position), path, unknown, lambda: merged(_arguments(frame, position, path), unknown, path)
    )
    if path[-1:] == (MODE,) and splits_ranks(value):  # that is the caller's fault
        return unknown
    return field_of(frame, position, path, value) if is_opaque(value) or value == NONE else value


def _hook_mode(frame: Frame) -> Mode | None:
    scope, program = frame.scope, frame.program
    hooks = (
        (program.catalog.hooks.get(one.name, scope.name) for one in program.hierarchy.types(scope.owner))
        if scope.owner
        else ()
    )
    return Mode(False, Site(scope, scope.span)) if any(hook and hook.in_eval for hook in hooks) else None


def callers(frame: Frame) -> list[Point]:
    """How a test calls the project, among mocks, says little about how a job does."""
    scope = frame.scope
    found = frame.program.flows.callers(scope)
    return [one for one in found if one.scope is not scope and (scope.module.is_test or not one.scope.module.is_test)][
        :MOST_CALLERS
    ]


def called_from(frame: Frame, point: Point) -> Iterator[Frame]:
    """The frames of a function at one of its calls, decorators aside."""
    outer, function = frame.interpreter.root(point.scope), frame.scope
    for target in dispatch.targets(outer, point.position):
        if target.frame and target.frame.scope is function:
            yield target.frame
        elif target.frame and target.name == function.name and function.body.decorators and target.frame.arguments:
            inner = dispatch.enter(outer, point.position, function, target.frame.arguments, applied=0)
            yield from [inner] if inner else ()


def instances(root: Frame, levels: int = 2 * CALLER_LEVELS) -> list[Frame]:
    """A function that hands its `*` arguments on to a collective says little by itself, so each call stands for it."""
    scope, sites = root.scope, root.program.communicating.get(root.scope, ())
    rest = {at for at, one in enumerate(scope.body.signature) if one[1] == "*"}
    stars = (user for at in rest for user in scope.users.get(at, ()) if root.nodes[user][0] == "star")
    if not levels or not any(call in sites for star in stars for call in scope.users.get(star, ())):
        return [root]
    outers = ((outer, at) for one, at in callers(root) for outer in instances(root.interpreter.root(one), levels - 1))
    called = (inner for outer, at in outers for inner in control.frames_of(outer, at) if inner.scope is scope)
    found = [Frame(root.interpreter, scope, one.identity + 1, one.arguments, None, one.closure) for one in called]
    return found[:MOST_CALLERS] or [root]


def _arguments(frame: Frame, position: Id, path: Path) -> Iterator[Value]:
    is_mapping = frame.scope.body.signature[position][1] == "**"
    for inner in (inner for point in callers(frame) for inner in called_from(frame, point)):
        yield _variadic(inner, position, "**", path) if is_mapping else _passed(inner, position, path)


def _is_telling(value: Value, path: Path) -> bool:
    has_aspect = path[-1:] and path[-1] in ASPECTS
    is_set = has_aspect and any(type(leaf) is Made or leaf == Const(True) for leaf in leaves(value))
    cause = variance_of(value).cause
    return bool(is_set or (cause and not cause.is_exception))


def merged(values: Iterable[Value], unknown: Value, path: Path) -> Value:
    """The first value that differs between ranks or is a wrapper. Else one that says what all have in common."""
    seen = []
    for value in values:
        if _is_telling(value, path):
            return value
        seen.append(value)
    found = [leaf for value in seen for leaf in leaves(value) if leaf not in (NONE, MISSING)]
    if not found or type(unknown) is not Unknown or any(map(cause_of, seen)):
        return unknown
    kinds = {type(leaf) for leaf in found}
    if kinds == {Mode}:
        return found[0] if len({leaf.training for leaf in found if type(leaf) is Mode}) == 1 else unknown
    if kinds == {Container} or (
        len(set(found)) == 1 and len(seen) == 1 and (Group in kinds or Made in kinds or path[-1:] == (AXIS,))
    ):
        return found[0] if getattr(found[0], "kind", "") not in ("function", "partial") else unknown
    if len(set(found)) == 1 and type(found[0]) is Const and found[0].is_sample:
        return found[0]
    is_known = all(
        type(leaf) is Named
        or (type(leaf) is Const and leaf.value not in (0, -1))
        or getattr(leaf, "kind", "") in ("computed", "agreed")
        for leaf in found
    )
    is_known &= path[-1:] != (KIND,) or not any(NONE in leaves(value) for value in seen)  # it may still be None
    is_rounded = any(getattr(leaf, "is_rounded", False) for leaf in found)
    kind = "agreed" if all(map(is_agreed, found)) else "computed" if is_known else unknown.kind
    return unknown._replace(kind=kind, is_rounded=is_rounded)


def field_of(frame: Frame, owner: Id, path: Path, unknown: Value) -> Value:
    """A field of an object of which only the class is known."""
    if not path or type(path[0]) is not str or path[0][0] == "<" or not frame.program.fields.may_exist(path[0]):
        return unknown
    objects = sorted(
        (one for one in frame.program.points_to.of(frame.scope, owner) if one.kind in INSTANCES),
        key=lambda one: one.order(),
    )
    values = [field(frame, one.scope, one.kind == "family", path, unknown) for one in objects if one.scope]
    return values[0] if len(values) == 1 else merged(values, unknown, path)


def field(frame: Frame, cls: Scope, is_family: bool, path: Path, unknown: Value) -> Value:
    placeholder = data.project(Unknown(hash(cls), "input"), path)
    value = once(frame, (cls, is_family), path, placeholder, lambda: _field(frame, cls, is_family, path, placeholder))
    return unknown if value == placeholder else value


def _field(frame: Frame, cls: Scope, is_family: bool, path: Path, unknown: Value) -> Value:
    program, interpreter, name = frame.program, frame.interpreter, str(path[0])
    writers = program.fields.writers(cls, name, is_family, path[1:] != (KIND,))
    classes = [cls, *(one for one in program.hierarchy.subclasses(cls) if is_family)]
    binding = {one for one in classes[1:] if name in one.body.bindings}
    setters = {one.owner for one in writers if one.name in CONSTRUCTORS}
    made = [one for one in classes if one is cls or one in setters or one in binding][:MOST_CALLERS]
    starts = []
    for one in made:
        constructor = program.hierarchy.constructor(one)
        if constructor and (setters or writers):
            root = interpreter.root(constructor)
            root = root if constructor.owner is one else dispatch.inherited(root, one)
            starts.append(root.value(0, path, root.summary.end))
        else:
            starts.append(dispatch.initial(frame, one, path, hash(cls)))
    starts = [one for one in starts if one != MISSING]
    later = [
        one
        for method in writers[:MOST_CALLERS]
        if method.name not in CONSTRUCTORS
        for one in _stored_by(frame, method, path, unknown)
        if one not in starts
    ]
    for holder, owner in program.effects.changed_fields.get(name, ())[:MOST_CALLERS] if path[-1] == WRAPPER else ():
        if holder in program.hierarchy.relatives(cls) and (owner.position or not owner.scope.has_receiver):
            root = interpreter.root(owner.scope)  # it may shard the field from outside
            holds = frame.guards.assumed(Assumption(Assumed.FIELD, owner.scope.qualname or "<module>"))
            later.append(choice(((holds, root.value(owner.position, path, root.summary.end)), (~holds, NONE))))
    if any(is_agreed(leaf) for value in later for leaf in leaves(value)):
        return unknown._replace(kind="agreed") if type(unknown) is Unknown else unknown
    is_fixed = len(set(starts)) == 1 and not later and not program.fields.outside_stores(name)
    is_fixed = is_fixed and not (type(starts[0]) is Const and program.fields.is_open(cls))
    return starts[0] if is_fixed else merged([*starts, *later], unknown, path)


def _stored_by(frame: Frame, method: Scope, path: Path, before: Value) -> Iterator[Value]:
    """What a field may hold once a method has run. The frame is a fresh one, since it sees only a placeholder."""
    writer = frame.interpreter.fresh(method, is_earlier=True)
    writer.is_in_step = method in frame.program.communicating  # or that is a finding of its own
    value = writer.value(0, path, writer.summary.end)
    if value != writer.value(0, path, 0) or _is_telling(value, path):  # the base class's field may have it already
        if not splits_ranks(value) and path[-1] not in ASPECTS and Made in map(type, leaves(value)):
            value = next(one for one in leaves(value) if type(one) is Made)  # one object is as good as another
        callers = called_where(writer) if path[-1] not in ASPECTS else TRUE
        value = value if callers is TRUE else choice(((callers, value), (~callers, before)))
        yield assuming(frame.guards, value, Assumption(Assumed.FIELD, method.qualname))


def called_where(frame: Frame, levels: int = CALLER_LEVELS) -> Guard:
    """A guard that keeps some ranks from calling a function, if all its callers have one."""
    if frame.scope in frame.program.handlers:
        return frame.guards.atom(frame.scope, cause=data.SIGNAL)
    found = TRUE
    for point in callers(frame) if levels else ():
        outer = frame.interpreter.root(point.scope)
        controls = (one for one in outer.summary.controls(point.position) if one.kind != "loop")
        guard = all_of(control.passes(outer, one, point.position) for one in controls)
        found = guard if guard.splits_ranks or guard is FALSE else called_where(outer, levels - 1)
        if not found.splits_ranks:
            return TRUE
    return found
