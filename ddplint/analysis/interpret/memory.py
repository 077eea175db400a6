"""Objects are references: a query sees the stores and calls that have changed its object since the node was made."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from itertools import islice

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.joins import (
    assuming,
    cause_of,
    choice,
    common,
    computed,
    each,
    either,
    is_agreed,
    join,
    leaves,
    on_rank,
    options,
    splits_ranks,
    variance_of,
    where,
    widened,
)
from ddplint.analysis.domain.summary import Change, Control
from ddplint.analysis.domain.topology import RANKS
from ddplint.analysis.domain.values import (
    COUNT,
    KEYS,
    KIND,
    MISSING,
    MODE,
    NONE,
    SHAPE,
    UNSET,
    WRAPPER,
    Choice,
    Const,
    Container,
    Operand,
    Unknown,
    Value,
)
from ddplint.analysis.interpret import calls, control
from ddplint.analysis.interpret.dispatch import Target, targets
from ddplint.analysis.interpret.frames import Frame, Ref, bound, surplus
from ddplint.analysis.interpret.surroundings import At
from ddplint.analysis.models import containers, library
from ddplint.analysis.models.operators import arithmetic
from ddplint.ir import nodes as ir
from ddplint.ir.nodes import Id, operands
from ddplint.program.places import (
    CALLEE,
    EACH,
    PART,
    RECEIVER,
    Path,
    Slot,
    Write,
    is_item,
    listed_from,
    may_match,
    place,
)


def changes(frame: Frame, position: Id, path: Path) -> list[Change]:
    """The writes that may bear on a part of a node. The answer holds for every frame of the function."""
    found = frame.summary.changes[position, path] = list(_changes(frame, position, path))
    found.sort(key=lambda one: one.write.position)
    return found


def _changes(frame: Frame, position: Id, path: Path) -> Iterator[Change]:
    scope, unwrapping = frame.scope, frame.program.catalog.unwrapping
    root, prefix = place(frame.nodes, position)
    born = position if frame.nodes[position][0] not in ("parameter", "global") else -1
    if is_mode := path[-1:] == (MODE,):
        path = tuple(key for key in path if key not in unwrapping)
        writes = [write for one in ([root] if prefix else _same_model(frame, root)) for write in scope.writes_to(one)]
    else:
        writes = scope.writes_to(root, *(prefix or path)[:1])
    is_whole = not path or path[-1] in (COUNT, KEYS)
    for write in writes:
        keys = tuple(key for key in write.path if key not in unwrapping) if is_mode else write.path
        if keys[-1:] == (PART,) and path[-1:] == (WRAPPER,):
            keys = (*keys[:-1], EACH)
        if write.position <= born or len(keys) < len(prefix) or not all(map(may_match, keys, prefix)):
            continue
        keys, is_store = keys[len(prefix) :], write.kind == "store"
        if is_store and is_whole and len(keys) == max(len(path), 1) and is_item(keys[-1]):
            if all(map(may_match, keys[:-1], path)):
                yield Change(write, (), keys[-1:], True)
        elif path[-1:] == (WRAPPER,) and len(keys) >= len(path):  # a part of a model may be sharded
            is_part = not is_store and all(map(may_match, keys, path[:-1]))
            if is_part and frame.program.mutation.may_change(scope, write, path):
                is_model = len(path) > 1 or not frame.program.is_no_model(scope, position)
                yield from [Change(write, (WRAPPER,), (), False)] * is_model
        elif not is_store and path[-1:] == (COUNT,) and keys[len(path) - 1 :] == (EACH,) and _inserts(frame, write):
            yield from [Change(write, (), keys[-1:], True)] * all(map(may_match, keys[:-1], path))
        elif len(keys) <= len(path) and all(map(may_match, keys, path)):
            below = path[len(keys) :]
            if keys if is_store else frame.program.mutation.may_change(scope, write, below):
                pairs = zip(keys, path, strict=False)
                yield Change(write, below, (), all(a == b or (a == EACH and not is_store) for a, b in pairs))


def _inserts(frame: Frame, write: Write) -> bool:
    """Whether a call fills an item, as in `lists[key].append(x)`, which a `defaultdict` makes if it has none."""
    node = frame.nodes[write.position]
    method = frame.nodes[node[1]] if node[0] == "call" and write.slot == RECEIVER else node
    return method[0] == "attribute" and method[2] in containers.CHANGES and frame.nodes[method[1]][0] == "item"


def _same_model(frame: Frame, root: Id) -> list[Id]:
    """A model, its wrappers, and what unwraps them. They share one mode."""
    found = [root]
    for one in found:
        for at in (*frame.scope.users.get(one, ()), one):
            call = frame.nodes[at]
            entries = frame.program.graph.entries(frame.scope, at) if call[0] == "call" else ()
            if call[0] == "call" and any(entry.wraps or entry.returns == "unwrapped" for entry in entries):
                pair = (at, *call[2][:1])
                found += [other for other in pair if one in pair and other not in found]
    return found


def current(frame: Frame, position: Id, path: Path, at: Id, history: list[Change], made: Callable[[], Value]) -> Value:
    """A part of a node at a moment, given its value when it was `made`."""
    summary = frame.summary
    born = position if frame.nodes[position][0] not in ("parameter", "global") else -1
    loops = (one for one in summary.around(at) if one.kind == "loop" and one.test > born)
    loop = next(
        (one for one in reversed(list(loops)) if any(one.test < c.write.position < one.end for c in history)), None
    )
    if loop is None and (header := _header(frame, at, born)) is not None:
        loop = header if any(header.test < change.write.position < header.end for change in history) else None
    since = loop.test if loop else -1
    steps, is_certain = [], False
    for change in reversed(history):
        written = change.write.position
        if since < written < at and summary.flows(written, at):
            steps.append((written, _after(frame, position, path, change, at)))
            if is_certain := not summary.relative(written, at):
                break
    if is_certain:
        value = steps.pop()[1]
    elif loop:
        start, end = loop.test, loop.end
        value = carried(
            frame,
            (position, path, start),
            lambda: frame.value(position, path, start),
            lambda: frame.value(position, path, end),
        )
    else:
        value = made()
    for written, new in reversed(steps):
        same = common(new, value)
        value = join(control.reach(frame, written, at), new, value) if same is None else same
    return value


def _header(frame: Frame, at: Id, born: Id) -> Control | None:
    """The `while` loop in whose test a node lies."""
    return next((one for one in frame.summary.regions if one.kind == "loop" and born < one.test < at < one.start), None)


def _after(frame: Frame, position: Id, path: Path, change: Change, at: Id) -> Value:
    write = change.write
    node = frame.nodes[write.position]
    whole = path[: len(path) - len(change.below)] if not change.above else path[:-1]

    def before(below: Path) -> Value:
        return frame.value(position, whole + below, write.position)

    if node[0] == "set item" and change.above:
        return _with_item(frame, write.position, node, path[-1:], before)
    if change.above:
        is_dict = any(leaf == Container("dict") for leaf in leaves(before((KIND,))))
        item = frame.nodes[operands(frame.nodes[operands(node)[0]])[0]]
        key = widened(frame.value(item[2], (), write.position)) if is_dict and item[0] == "item" else NONE
        return computed(write.position, before(path[-1:]), key) if is_dict else before(path[-1:])
    if node[0] == "store" or node[0] == "set item":
        new = frame.value(node[3], change.below, write.position)
    else:
        call = node[1] if node[0] == "enter" and frame.nodes[node[1]][0] == "call" else write.position
        blocks = (frame.nodes[one.test] for one in frame.summary.around(at) if one.kind == "with")
        is_inside = any(operands(block) == (call,) for block in blocks)
        results = [
            (one.guard, _changed(At(frame, call), one, write, change.below, before, is_inside))
            for one in targets(frame, call)
            if not one.model
        ]
        new = calls.any_target(At(frame, call), results, change.below) if results else before(change.below)
    if change.is_certain or is_agreed(new):
        return new
    if splits_ranks(new) and write.kind == "store" and EACH not in whole:  # the rank goes under a key of its own
        return before(change.below)
    if path[-1:] in ((COUNT,), (SHAPE,)):  # it may be the size of another item
        new = assuming(frame.guards, new, Assumption(Assumed.BATCH_SHAPE))
    return either(
        frame.guards,
        (frame.identity, write.position),
        [one for one in (before(change.below), new) if one != MISSING] or [new],
    )


def _with_item(frame: Frame, position: Id, store: ir.SetItem, aspect: Path, before: Callable[[Path], Value]) -> Value:
    """A container, its keys or its length, once an item has been stored."""
    if not aspect:  # a tensor takes the value in
        whole = before(())
        if type(whole) is not Unknown or whole.variance.contents or is_agreed(whole):
            return whole
        return each(frame.value(store[3], (), position), lambda leaf: computed("stored", whole, leaf))
    if not any(type(leaf) is Container and leaf.kind == "dict" for leaf in leaves(before((KIND,)))):
        return before(aspect)
    if _is_own_key(frame, store):
        return before(aspect)
    key = frame.value(store[2], (), position)
    if aspect == (KEYS,):
        return either(frame.guards, (frame.identity, position), (before(aspect), key))
    if type(key) is not Const:
        return computed("count", before(aspect), widened(key) if not splits_ranks(key) else Const(0))
    is_new = where(before(((key.value,), KIND)), lambda leaf: leaf == MISSING)
    return join(is_new, arithmetic(frame, "Add", before(aspect), Const(1)), before(aspect))


def _is_own_key(frame: Frame, store: ir.SetItem) -> bool:
    """Whether a loop over a dictionary replaces one of its values."""
    key = frame.nodes[store[2]]
    key = frame.nodes[key[1]] if key[0] == "unpack" and not key[2] else key
    return key[0] == "each" and store[1] in (key[1], listed_from(frame.nodes, key[1]))


def _changed(
    at: At, target: Target, write: Write, below: Path, before: Callable[[Path], Value], is_inside: bool
) -> Value:
    """In the block of a context manager, its generator has run only as far as its `yield`."""
    slot, outer = write.slot, below[:0]
    if write.kind == "star":  # the query goes on into one of the unpacked arguments
        key = below[0][0] if below and type(below[0]) is tuple else None
        if key is None or (type(key) is int and key < 0):
            return before(below)
        slot, outer = (slot + key if type(slot) is int and type(key) is int else str(key)), below[:1]
    rest = below[len(outer) :]
    if not target.frame:
        if target.is_callback or target.cls:
            return before(below)
        call = at.frame.nodes[at.position]
        shift = len(target.arguments.positional) - len(call[2]) if call[0] == "call" and write.kind != "star" else 0
        return library.changed(
            at.call(target),
            slot + max(shift, 0) if type(slot) is int else slot,
            rest,
            lambda path: before(outer + path),
        )
    inner = target.frame
    given = _operand(at, target, write, slot)
    pauses = inner.scope.results if is_inside and inner.scope.kind == "generator" else ()
    end = pauses[0][0] if len(pauses) == 1 else inner.summary.end
    for position in range(len(inner.scope.body.signature)):
        if given and _is_same(bound(inner, position), given):
            return calls.bounded(inner, rest, partial(inner.value, position, rest, end), partial(before, below))
    extra = surplus(inner)
    for kind, slots in (("*", enumerate(extra.positional)), ("**", extra.keywords.items())):
        for key, operand in slots:
            for position, parameter in enumerate(inner.scope.body.signature):
                if given and _is_same(operand, given) and parameter[1] == kind:
                    return inner.value(position, ((key,), *rest), end)
    return before(below)


def _operand(at: At, target: Target, write: Write, slot: Slot) -> Operand | None:
    """The argument that a write stands for."""
    frame, node = at.frame, at.frame.nodes[at.position]
    if write.kind == "star" and type(slot) is int and type(write.slot) is int:
        extra = surplus(frame).positional
        return extra[slot - write.slot] if slot - write.slot < len(extra) else None
    if slot in (RECEIVER, CALLEE):
        return (
            target.arguments.positional[0]
            if target.arguments.positional and target.frame and target.frame.scope.name != "__new__" and not target.cls
            else None
        )
    if type(slot) is str:
        return target.arguments.keywords.get(slot)
    return Ref(frame, node[2][slot], at.position) if node[0] == "call" and type(slot) is int else None


def _is_same(one: Operand | None, other: Operand) -> bool:
    if type(one) is Ref and type(other) is Ref:
        return (one.frame, one.position) == (other.frame, other.position)
    return one is other


def carried(frame: Frame, key: Hashable, first: Callable[[], Value], again: Callable[[], Value]) -> Value:
    """A value at the start of any pass of a loop. One pass is evaluated from a placeholder, and then widened."""
    known = frame.carried.get(key)
    if known is not None:
        frame.memo["recurs", key] = True
        return known
    start = first()
    if type(start) is Unknown and start.variance.contents and not start.variance.contents.assumptions:
        return start
    identity = hash((frame.identity, key))
    is_plain = all(type(leaf) in (Const, Unknown) for leaf in leaves(start)) or start == MISSING
    name = UNSET if NONE in leaves(start) else "carried"
    placeholder: Value = Unknown(
        identity, "agreed" if is_agreed(start) else "computed", variance_of(start, with_rank=False), name
    )
    if not is_plain or splits_ranks(start):
        placeholder = start
    size = len(frame.memo)
    frame.carried[key] = placeholder
    value: Value = Unknown(identity)
    try:
        value = _widened(frame, identity, start, placeholder, again())
    finally:
        del frame.carried[key]
        if ("recurs", key) in frame.memo:
            _forget(frame, size, placeholder, value)
    frame.carried[key] = value
    return value


def _forget(frame: Frame, size: int, placeholder: Value, value: Value) -> None:
    """Drops the values since a loop's start that held its placeholder."""
    if value != placeholder:
        has_grown = not frame.depth and cause_of(value) and not cause_of(placeholder)  # other tests will ask again
        for name, held in list(islice(reversed(frame.memo.items()), len(frame.memo) - size)):
            if has_grown or held == placeholder or (type(held) is Choice and placeholder in leaves(held)):
                del frame.memo[name]


def _widened(frame: Frame, identity: int, start: Value, placeholder: Value, end: Value) -> Value:
    if end in (placeholder, start) or set(leaves(end)) == {placeholder, start}:
        return start
    guards = frame.guards
    if (
        start != MISSING
        and all(leaf == placeholder or type(leaf) is not Unknown for leaf in leaves(end))
        and not variance_of(end, with_rank=False).contents
    ):
        later = each(end, lambda leaf: start if leaf == placeholder else leaf) if placeholder is not start else end
        return join(guards.atom((identity, "later"), "later"), later, start)
    if not splits_ranks(end):
        merged = computed("carried", start, end)
        variance = variance_of(start).join(variance_of(end))
        return merged._replace(
            identity=identity, variance=variance, kind="batch" if getattr(end, "kind", "") == "batch" else merged.kind
        )
    granted = choice((guard.granting("assumed"), leaf) for guard, leaf in options(end))
    per_rank = [(on_rank(start, rank), on_rank(placeholder, rank), on_rank(granted, rank)) for rank in RANKS]
    value = choice(
        (guard, first if last == held else computed(identity, last))
        for guard, (first, held, last) in zip(guards.each_rank, per_rank, strict=True)
    )
    for assumption in dict.fromkeys(one for guard, _ in options(end) for one in guard.assumptions):
        value = assuming(guards, value, assumption)
    return value
