"""Evaluates a node: one handler for each kind."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.guards import FALSE, TRUE
from ddplint.analysis.domain.joins import (
    assuming,
    boolean,
    cause_of,
    choice,
    common,
    computed,
    each,
    either,
    is_opaque,
    join,
    leaves,
    splits_ranks,
    variance_of,
)
from ddplint.analysis.domain.values import (
    ASPECTS,
    COUNT,
    FORWARD,
    KEYS,
    KIND,
    MISSING,
    MODE,
    NONE,
    ORDER,
    SHAPE,
    SOURCE,
    SYNCED,
    WRAPPER,
    Arguments,
    Const,
    Container,
    Leaf,
    Made,
    Named,
    Unknown,
    Value,
)
from ddplint.analysis.domain.variance import Variance
from ddplint.analysis.interpret import calls, control, displays, inputs, memory, variables
from ddplint.analysis.interpret.dispatch import function_value, targets
from ddplint.analysis.interpret.frames import Frame, Ref
from ddplint.analysis.interpret.surroundings import At
from ddplint.analysis.models import containers, data, library, operators, ranks, wrappers
from ddplint.analysis.models.context import NO_ENTRY, Call
from ddplint.catalog import entries
from ddplint.ir import nodes as ir
from ddplint.ir.nodes import NOTHING, Id, operands
from ddplint.limits import (
    LONGEST_PATH,
    MOST_CONTROL_STEPS,
    MOST_GUARD_STEPS,
    MOST_KEYS,
    MOST_QUERY_STEPS,
)
from ddplint.program.library import ANY_VALUE
from ddplint.program.objects import Object
from ddplint.program.places import EACH, Path, is_item
from ddplint.program.scopes import last_name

_COMPARISONS = ("Eq", "NotEq", "Lt", "LtE", "Gt", "GtE", "Is", "IsNot")
_OF_OBJECTS = (KIND, WRAPPER, SYNCED, SOURCE, MODE)
_ENVIRONMENT = Object("external", name="os.environ")


def evaluate(frame: Frame, position: Id, path: Path, at: Id) -> Value:
    node = frame.nodes[position]
    if node[0] == "const":
        return data.project(Const(node[1]), path) if path else Const(node[1])
    is_global = node[0] == "global"
    history = frame.summary.changes.get((position, path)) if is_global or at > position else ()
    if history is None:
        history = memory.changes(frame, position, path)
    key = (position, path, at) if history or is_global else (position, path)
    known = frame.memo.get(key)
    if known is not None:
        return known  # type: ignore[return-value]
    budget = frame.budget
    shortages = budget.shortages
    if not budget.is_asking:
        is_of_object = path[-1:] and path[-1] in _OF_OBJECTS
        tested = node[2] if node[0] == "operation" and node[1] in ("Is", "IsNot") else ()
        frame.interpreter.asks_for_none = not frame.depth and any(frame.nodes[one][0] == "parameter" for one in tested)
        frame.interpreter.guard_steps = MOST_GUARD_STEPS if is_of_object else MOST_CONTROL_STEPS
        found = budget.attempt(None, budget.share_of(MOST_QUERY_STEPS), lambda: evaluate(frame, position, path, at))
        return budget.keep(
            frame.memo, key, found or data.project(Unknown(hash((frame.identity, position)), "unseen"), path), shortages
        )
    budget.step()
    if len(path) > 1 and (short := _shortened(path)) is not path:
        value = _unknown(frame, position, node, path) if short is None else evaluate(frame, position, short, at)
    elif history:
        value = memory.current(frame, position, path, at, history, lambda: _made(frame, position, path, at))
    else:
        value = _made(frame, position, path, at)
    return budget.keep(frame.memo, key, value, shortages)


def _shortened(path: Path) -> Path | None:
    """Deep inside nested containers, only the contents of the nearest that is in reach are asked for."""
    items = [at for at, key in enumerate(path) if key == EACH or type(key) is tuple]
    is_aspect = type(path[-1]) is str and path[-1][0] == "<" and path[-1] != EACH
    if len(path) > LONGEST_PATH or (is_aspect and len(items) > MOST_KEYS and path[-1] not in (COUNT, SHAPE)):
        return None
    return path[: items[MOST_KEYS]] if len(items) > MOST_KEYS and not is_aspect else path


def _made(frame: Frame, position: Id, path: Path, at: Id) -> Value:
    node = frame.nodes[position]
    if node[0] == "global":
        return _global(frame, position, node, path, at)
    is_plain_item = node[0] == "each" and path[-1:] and path[-1] in _OF_OBJECTS
    is_plain_item = is_plain_item and not frame.program.holds_object(frame.scope, position)
    if is_plain_item and (path != (KIND,) or not containers.is_a(Ref(frame, operands(node)[0], position), "loader")):
        return _unknown(frame, position, node, path)
    may_iterate = path and node[0] in ("call", "parameter", "attribute") and (path[0] == COUNT or is_item(path[0]))
    if may_iterate and (found := calls.iterated(Ref(frame, position, position), path)) is not None:
        return found
    return _HANDLERS.get(node[0], _unknown)(frame, position, node, path)


def _unknown(frame: Frame, position: Id, node: ir.Node, path: Path) -> Value:
    return data.project(Unknown(hash((frame.identity, position))), path)


def _definition(frame: Frame, position: Id, one: Object, path: Path, at: Id) -> Value:
    catalog = frame.program.catalog
    if one.kind == "variable" and one.scope:
        return variables.variable(frame, at, one.scope, one.name, path)
    if one.kind == "function" and one.scope:
        return data.project(function_value(Ref(frame, position, position), one.scope), path)
    if one.kind == "class":
        return data.project(Made("class", hash(one.scope), one.scope), path)
    if constant := catalog.constants.get(one.name):
        return ranks.plain(frame, constant.returns, one.name, path)
    return data.project(Named(one.name), path)


def _global(frame: Frame, position: Id, node: ir.Node, path: Path, at: Id) -> Value:
    found = frame.program.names.static(frame.scope, position)
    if not found:
        return data.project(Unknown(hash(node), "input", name=last_name(frame.nodes, position)), path)
    return _definition(frame, position, found[0], path, at)


def _attribute(frame: Frame, position: Id, node: ir.Attribute, path: Path) -> Value:
    program, scope, name = frame.program, frame.scope, node[2]
    if static := program.names.static(scope, position):
        return _definition(frame, position, static[0], path, position)
    owner = Ref(frame, node[1], position)
    for member in program.graph.callees(scope, position):
        if member.kind == "property":
            return calls.result(frame, position, path)
        if (entry := program.graph.value_of(member)) and not entry.control_flag:
            value = _listed(At(frame, position), entry, owner, name, path)
            return assuming(frame.guards, value, Assumption(Assumed.TYPE, member.guess)) if member.guess else value
    may_unwrap = name in program.catalog.unwrapping and path[-1:] and path[-1] in (*ASPECTS, MODE)
    if may_unwrap and (Made in map(type, leaves(owner.get(WRAPPER))) or not program.fields.is_assigned(name)):
        return wrappers.unwrapped(At(frame, position), owner, path)
    if (
        path in ((), (KIND,))
        and (program.may_be_method(name) or frame.nodes[node[1]][0] in ("global", "attribute", "import", "define"))
        and (found := _member(frame, position, owner, name)) is not None
    ):
        return found
    if ((entry := program.catalog.attributes.get(ANY_VALUE, name)) and not program.fields.is_assigned(name)) or (
        entry and not frame.program.points_to.of(scope, node[1])
    ):
        return _listed(At(frame, position), entry, owner, name, path)
    value = owner.get(name, *path)
    is_built_here = any(one.kind == "class" for one in program.graph.callees(scope, node[1]))
    if value == MISSING or (is_opaque(value) and frame.nodes[node[1]][0] != "parameter" and not is_built_here):
        value = inputs.field_of(
            frame,
            node[1],
            (name, *path),
            data.project(Unknown(hash(owner.get(KIND)), "input"), (name, *path)) if value == MISSING else value,
        )
    stand_in = program.catalog.stand_in_of(_label(frame, node[1]), name)
    if stand_in == "true" and not path and type(value) is not Const and not cause_of(value):
        return Const(True)
    if stand_in and is_opaque(
        value
        if not path
        else frame.value(position, (KIND,), position)
        if path != (KIND,) and stand_in != "loader"
        else owner.get(name, KIND)
    ):
        text = f"{_label(frame, node[1])}.{name}".lstrip(".")
        return ranks.guessed(frame, stand_in, text, (owner.get(KIND), name), path)
    return value


def _label(frame: Frame, position: Id) -> str:
    return last_name(frame.nodes, position) or frame.scope.body.labels.get(position, "")


def _member(frame: Frame, position: Id, owner: Ref, name: str) -> Value | None:
    """A bound method, or what a class itself holds."""
    program = frame.program
    for one in sorted(program.points_to.of(frame.scope, position), key=Object.order):
        if one.kind in ("method", "function") and one.scope and one.scope.owner and one.scope.name == name:
            return function_value(Ref(frame, position, position), one.scope, owner if one.kind == "method" else None)
    classes = [one.scope for one in program.names.static(frame.scope, owner.position) if one.kind == "class"]
    for cls in filter(None, classes):
        member = program.hierarchy.member(cls, name)
        if any(isinstance(base, str) and base.startswith("enum.") for base in program.hierarchy.order(cls)):
            return Named(f"{cls.name}.{name}")
        if member and not program.fields.outside_stores(name) and not program.fields.writers(cls, name, True, False):
            return _definition(frame, position, member, (), position)
    return None


def _listed(at: At, entry: entries.Value, owner: Ref, name: str, path: Path) -> Value:
    if entry.returns == "size":
        return library.size(owner, path)
    if entry.returns in ("same", "unwrapped"):
        return owner.get(*path) if entry.returns == "same" else wrappers.unwrapped(at, owner, path)
    if entry.returns == "uniform":
        return data.project(Unknown(hash((library.identity(owner), name)), "input", name=name), path)
    return ranks.plain(at, entry.returns, (library.identity(owner), name), path, entry.axis or name)


def _item(frame: Frame, position: Id, node: ir.Item, path: Path) -> Value:
    whole, index = Ref(frame, node[1], position), Ref(frame, node[2], position)
    if _ENVIRONMENT in frame.program.names.static(frame.scope, node[1]):
        return data.project(library.environment(Call(At(frame, position), "", NO_ENTRY, Arguments()), index), path)

    def at(key: Leaf) -> Value:
        found = whole.get((key.value,) if type(key) is Const else EACH, *path)
        found = containers.present(found, lambda: _unknown(frame, position, node, path))
        return (
            found._replace(identity=hash((found.identity, key)))
            if type(key) is not Const and type(found) is Unknown
            else found
        )

    is_looked_up = frame.nodes[node[2]][0] in ("item", "call") and path[-1:] and path[-1] in _OF_OBJECTS
    kind = Unknown(index.identity) if is_looked_up else index.get(KIND)
    if type(kind) is Const or data.is_plain(path) or path[-1:] == (FORWARD,):
        return each(kind, at) if not splits_ranks(kind) else at(Unknown(0))
    if not containers.is_a(whole, "list", "tuple", "dict") and path in ((), (COUNT,), (SHAPE,)):  # as a tensor is
        if path == (SHAPE,) or (path and type(kind) is Container):
            return data.sized(whole.identity, path, [whole])
        given = data.until_varying([index] if path else [whole, index])
        if cause := variance_of(given[-1], with_rank=False).contents:
            cause = (
                cause if not path or _is_mask_value(frame, node[2]) else cause.assuming(*data.PART_LENGTH.assumptions)
            )
            return data.own((frame.identity, position, path), cause) if not cause.is_position else at(Unknown(0))
    key = index.get()
    cause = key.variance.contents if type(key) is Unknown and path in ((), (COUNT,)) else None
    if cause and not cause.is_position and containers.is_a(whole, "list", "tuple"):  # each rank picks its own items
        return data.own((frame.identity, position, path), cause.assuming(*data.PART_LENGTH.assumptions * len(path)))
    return value if splits_ranks(key) and is_opaque(value := whole.get(EACH, *path)) else each(key, at)


def _is_mask_value(frame: Frame, position: Id) -> bool:
    """Whether an index is computed by a comparison, and so keeps as many rows as it has true ones."""
    node = frame.nodes[position]
    if node[0] == "call":
        entries = frame.program.graph.entries(frame.scope, position)
        written = frame.nodes[node[1]]
        if written[0] == "attribute" and any(entry.returns == "same" for entry in entries):
            return written[2] == "bool" or _is_mask_value(frame, written[1])
        return any(entry.returns in ("content", "filtered") for entry in entries)
    return node[0] == "operation" and node[1] in (*_COMPARISONS, "Invert", "BitAnd", "BitOr")


def _slice(frame: Frame, position: Id, node: ir.Slice, path: Path) -> Value:
    whole = Ref(frame, node[1], position)
    found = NONE if path == (COUNT,) else whole.get(EACH, *path[1:]) if data.asks_for_items(path) else whole.get(*path)
    if path != (COUNT,) and (type(found) is not Unknown or found.variance.contents or path[-1:] not in ((), (EACH,))):
        return found
    values = (None if at == NOTHING else frame.value(at, (), position) for at in node[2:5])
    lower, upper, step = (None if value == NONE else value for value in values)
    if type(found) is not Unknown:
        if step and upper and is_opaque(upper):  # an end that is spelled out is there to even the shares out
            return computed("share", upper, step)
        return containers.slice_count(At(frame, position), whole, lower, upper, step)
    cause = lower is not None and bool(path) and cause_of(lower)
    is_shared = cause and cause.is_position  # by the ranks in one position
    variance = Variance(cause if is_shared else data.OWN_DATA.assuming(*cause.assumptions)) if cause else found.variance
    return found._replace(identity=hash((found.identity, lower, upper, step)), variance=variance)


def _each(frame: Frame, position: Id, node: ir.Each, path: Path) -> Value:
    whole = Ref(frame, node[1], position)
    found = whole.get(KEYS if containers.is_a(whole, "dict") else EACH, *path)
    return containers.present(
        found, lambda: next((leaf for leaf in leaves(found) if leaf != MISSING), _unknown(frame, position, node, path))
    )


def _unpack(frame: Frame, position: Id, node: ir.Unpack, path: Path) -> Value:
    return frame.value(node[1], ((node[2],), *path), position)


def _operation(frame: Frame, position: Id, node: ir.Operation, path: Path) -> Value:
    name, parts = node[1], [Ref(frame, one, position) for one in node[2]]
    if name in ("Add", "Mult", "BitOr") and any(containers.is_a(one, "list", "tuple", "dict") for one in parts):
        return _combined(frame, position, name, parts, path)
    if path == (ORDER,) and name in ("BitOr", "BitAnd", "Sub", "BitXor"):
        is_of_keys = any(last_name(frame.nodes, one) == "keys" for one in node[2])
        return Const(True) if is_of_keys else parts[0].get(ORDER)
    if path == (SOURCE,) and name == "Mult":  # as padding is made from ones
        return next((source for one in parts if (source := one.get(SOURCE)) != NONE), NONE)
    if data.is_plain(path) or name == "format":  # a name that holds the time says nothing of what is under it
        key = [one.get(KIND) for one in parts] if name == "format" and not path else [frame.identity, position]
        return data.project(Unknown(hash(tuple(key)), "computed"), path)
    if path[-1:] == (FORWARD,):
        return data.forward_among(parts)
    if path in ((COUNT,), (SHAPE,)):
        return data.sized((frame.identity, position), path, parts if name != "MatMult" else ())
    return data.project(_operated(frame, position, node, parts), path)


def _operated(frame: Frame, position: Id, node: ir.Operation, parts: list[Ref]) -> Value:
    name = node[1]
    if name == "Not":
        return operators.negated(frame, parts[0])
    if name in ("In", "NotIn"):
        is_set = _ENVIRONMENT in frame.program.names.static(frame.scope, node[2][1]) and _is_launched(frame, parts[0])
        holds = TRUE if is_set else operators.contains(frame, parts[0], parts[1])
        return boolean(holds if name == "In" else ~holds)
    if name in _COMPARISONS and any(frame.nodes[one] == ("const", None) for one in node[2]):
        return boolean(operators.compare(frame, name, *(one.get(*[KIND] * (not _may_be_sample(one))) for one in parts)))
    first = parts[0].get() if parts else NONE
    if (
        name not in _COMPARISONS
        and type(first) is Unknown
        and (cause := first.variance.contents)
        and not cause.is_position
    ):
        return data.own((frame.identity, position), cause)
    values = [one.get() for one in parts]
    if name in _COMPARISONS and not _is_mask(frame, position):
        return boolean(operators.compare(frame, name, *values))
    if name == "USub":
        return operators.arithmetic(frame, "Sub", Const(0), first)
    return (
        operators.arithmetic(frame, name, *values) if len(values) == 2 and name != "other" else computed(name, *values)
    )


def _may_be_sample(tested: Ref) -> bool:
    """Whether a node may be a sample or a declared field of one, which can be None on one rank alone."""
    frame, node = tested.frame, tested.frame.nodes[tested.position]
    if node[0] != "attribute":
        return node[0] == "each" and frame.nodes[node[1]][0] == "parameter" and frame.depth > 0
    is_handed = frame.nodes[node[1]][0] in ("each", "parameter") and node[1] >= frame.scope.has_receiver
    is_declared = is_handed and frame.program.names.is_mentioned(ir.FIELD + node[2])
    return is_declared and getattr(frame.value(node[1], (KIND,), tested.at), "kind", "") == "batch"


def _is_mask(frame: Frame, position: Id) -> bool:
    """Whether a comparison is used as a tensor, not as a test."""
    return any(frame.nodes[user][0] in ("attribute", "item") for user in frame.scope.users.get(position, ()))


def _is_launched(frame: Frame, name: Ref) -> bool:
    """Whether an environment variable is one that launchers set."""
    value = name.get()
    variable = frame.program.catalog.variables.get(str(value.value)) if type(value) is Const else None
    return variable is not None and variable.returns != "uniform"


def _combined(frame: Frame, position: Id, name: str, parts: list[Ref], path: Path) -> Value:
    held = [one for one in parts if name != "Mult" or containers.is_a(one, "list", "tuple")]
    if path == (COUNT,):
        sizes = [one.get(COUNT) if one in held else one.get() for one in parts]
        return operators.arithmetic(frame, "Mult" if name == "Mult" else "Add", *sizes)
    if not data.asks_for_items(path):
        kinds = (leaf for one in held for leaf in leaves(one.get(KIND)) if type(leaf) is Container)
        return data.project(next(kinds, Container("list")), path)
    items = [one.get(path[0] if name == "BitOr" else EACH, *path[1:]) for one in held]
    return either(frame.guards, (frame.identity, position), [one for one in items if one != MISSING] or [MISSING])


def _phi(frame: Frame, position: Id, node: ir.Phi, path: Path) -> Value:
    is_written = frame.nodes[node[1]][0] not in ("exit", "more")
    at = frame.summary.tested_at(node[1], position) if is_written else position
    if node[1] in node[2:] and (guard := control.test(frame, node[1], at)) in (TRUE, FALSE):  # `and` or `or`
        return frame.value(node[2] if guard is TRUE else node[3], path, position)
    chosen, other = frame.value(node[2], path, position), frame.value(node[3], path, position)
    if node[1] in node[2:] and not path:  # its truth must stay that of its operands
        guard = control.test(frame, node[1], at)
        return choice(((guard, chosen), (~guard, other)))
    same = common(chosen, other)
    is_of_items = same is None and (path == (COUNT,) or path[:1] == (EACH,))
    if is_of_items and _may_be_alike(chosen, other) and control.test(frame, node[1], at).splits_ranks:
        return other  # one rank has put a progress bar around them
    if same is None and path[-1:] == (SHAPE,) and _may_be_alike(chosen, other):
        return other
    if same is not None:
        return same
    guard = control.test(frame, node[1], at)
    return data.evened(guard, path, chosen, other) or join(guard, chosen, other)


def _may_be_alike(*values: Value) -> bool:
    found = [leaf for value in values for leaf in leaves(value)]
    is_known = Unknown not in map(type, found) or any(one in (NONE, MISSING, Const(0)) for one in found)
    return not is_known and not any(map(cause_of, values))


def _carried(frame: Frame, position: Id, node: ir.Carried, path: Path) -> Value:
    loop = frame.nodes[node[3]]
    end = loop[4] if loop[0] == "more" else position
    return memory.carried(
        frame, (position, path), lambda: frame.value(node[1], path, node[3]), lambda: frame.value(node[2], path, end)
    )


def _enter(frame: Frame, position: Id, node: ir.Enter, path: Path) -> Value:
    if targets(frame, position):
        return calls.result(frame, position, path)
    is_generator = any(one.kind == "generator" for one in frame.program.graph.reached(frame.scope, node[1]))
    return frame.value(node[1], (EACH, *path) if is_generator else path, position)


_HANDLERS: dict[str, Callable[[Frame, Id, Any, Path], Value]] = {
    "unbound": lambda frame, position, node, path: data.project(MISSING, path),
    "parameter": lambda frame, position, node, path: inputs.parameter(frame, position, path),
    "import": lambda frame, position, node, path: _global(frame, position, node, path, position),
    "define": lambda frame, position, node, path: _global(frame, position, node, path, position),
    "call": lambda frame, position, node, path: calls.result(frame, position, path),
    "star": lambda frame, position, node, path: frame.value(node[1], (EACH, *path), position),
    **{"attribute": _attribute, "item": _item, "slice": _slice, "each": _each, "unpack": _unpack},
    **{"operation": _operation, "phi": _phi, "carried": _carried, "enter": _enter},
    **{"sequence": displays.sequence, "dict": displays.dictionary, "comprehension": displays.comprehension},
}
