"""Tuples, lists, dictionaries and iteration."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Sequence
from dataclasses import replace

from ddplint.analysis.conditions import TRUE, any_of
from ddplint.analysis.interpreter import attributes, builtins, calls, expressions, loops, misuse, variables
from ddplint.analysis.interpreter.choices import (
    choose,
    computed,
    derived,
    each,
    is_agreed,
    is_rank_number,
    local_part,
    narrow,
    varies,
)
from ddplint.analysis.interpreter.results import DATA, PARTS, result
from ddplint.analysis.interpreter.state import Frame
from ddplint.analysis.unknowns import DEALT, Kind, Symbol
from ddplint.analysis.values import (
    NONE,
    Arguments,
    Callee,
    Choice,
    Const,
    Instance,
    Items,
    Local,
    Many,
    Model,
    Partial,
    Table,
    Truth,
    Value,
)
from ddplint.project import Class, Function
from ddplint.project.syntax import dotted, walk

_MAX_ITEMS = 32
_EVERY_KEY = ...  # of a dictionary of models or objects that were all made alike
_GROWING = ("append", "extend", "add", "insert", "appendleft", "update", "setdefault")
_SHRINKING = ("pop", "popitem", "remove", "clear", "discard", "sort", "reverse")


def items(frame: Frame, node: ast.Tuple | ast.List | ast.Set) -> Value:
    values = tuple([expressions.evaluate(frame, element) for element in node.elts])
    if len(values) > _MAX_ITEMS or any(type(element) is ast.Starred for element in node.elts):
        return computed(frame, node, values)
    return Items(values, mutable=type(node) is not ast.Tuple)


def table(frame: Frame, node: ast.Dict) -> Value:
    known: dict[Hashable, Value] = {}
    is_open = False
    for key_node, value_node in zip(node.keys, node.values, strict=True):
        key, value = key_node and expressions.evaluate(frame, key_node), expressions.evaluate(frame, value_node)
        if type(key) is Const:
            known[key.value] = value
        elif key is None and type(value) is Table:
            known.update(value.items)
            is_open |= value.open
        else:
            is_open = True
    return Table(tuple(known.items())[:_MAX_ITEMS], is_open or len(known) > _MAX_ITEMS)


def subscript(frame: Frame, node: ast.Subscript) -> Value:
    owner = expressions.evaluate(frame, node.value)
    if type(node.slice) is ast.Slice:
        return _slice(frame, misuse.used(frame, owner, node.value, "index"), node.slice)
    index = expressions.evaluate(frame, node.slice)
    detail = index.value if type(index) is Const else tuple if type(node.slice) is ast.Tuple else None
    return narrow(frame, item(frame, misuse.used(frame, owner, node.value, "index", detail), index, node))


def item(frame: Frame, owner: Value, index: Value, node: ast.AST) -> Value:
    match owner:
        case Choice():
            return each(frame, owner, lambda option: item(frame, option, index, node))
        case Items() if type(index) is Const and type(index.value) is int and not index.sample:
            if -len(owner.items) <= index.value < len(owner.items):
                return owner.items[index.value]
        case Table(items=[(key, Model() as model)]) if key is _EVERY_KEY:
            return replace(model, inner=frame.unknown((model, index)))
        case Table(items=[(key, Instance() as made)]) if key is _EVERY_KEY:  # it may not be the one last stored to
            known: Instance = frame.unit.known.setdefault((made, node), replace(made))
            return known
        case Table() if type(index) is Const:
            return dict(owner.items).get(index.value) or frame.unknown((owner, index))
        case Table() if not owner.open and (one := _any_callable(frame, owner.values, node)):
            return one
        case Const() | Truth() if index == Const(0) and not isinstance(getattr(owner, "value", 0), str | None):
            return owner  # a tensor of one value
        case Many():
            return owner.element
        case Instance() if not isinstance(owner.cls, Class) and owner.cls.module:
            return owner
        case Local() if owner.emptiness:
            return owner if index == Const(0) else frame.unknown(node)
        case Symbol() if owner.name == PARTS and is_rank_number(index):
            return Many(result(frame, "data", node, frame.site(node)), "" if frame.has_evened() else DEALT)
        case Symbol() if type(index) is Const and type(index.value) is str:
            return attributes.get(frame, owner, index.value, ast.copy_location(ast.Pass(), node))
    if builtins.is_environment(owner):
        return builtins.environment(frame, index, node)
    mask = local_part((index,))
    if mask and mask.mask:
        return derived(frame, (owner, index), local_part((owner,)) or mask, ragged=True)
    if type(owner) is Local:
        return derived(frame, index, owner, batch=owner.batch, decides=owner.decides, ragged=owner.ragged)
    return computed(frame, (owner, index), (owner,) if is_agreed(owner) else (owner, index))


def _slice(frame: Frame, owner: Value, node: ast.Slice) -> Value:
    start, stop, step = (
        expressions.evaluate(frame, part) if part else NONE for part in (node.lower, node.upper, node.step)
    )
    if is_rank_number(start) or is_rank_number(stop):
        strided = stop == NONE and step != NONE and not frame.has_evened(step)
        clipped = step == NONE and _is_clipped(frame, node.upper)
        uneven = strided or clipped
        return Many(result(frame, "data", node, frame.site(node)), DEALT if uneven else "")
    if type(owner) is Local:
        return derived(frame, node, owner, ragged=owner.ragged and stop == NONE)
    return (owner if stop == NONE else Many(owner.element)) if type(owner) is Many else computed(frame, node, (owner,))


def _is_clipped(frame: Frame, stop: ast.expr | None) -> bool:
    """Whether a slice ends at a `min(...)`, which is there to cut the last rank's share short."""
    values = (stop, *frame.function.usage.assigned.get(dotted(stop), ()))
    return any(type(value) is ast.Call and dotted(value.func) == ("min",) for value in values)


def store(frame: Frame, target: ast.Subscript, value: Value) -> None:
    owner, index = expressions.evaluate(frame, target.value), expressions.evaluate(frame, target.slice)
    owner = misuse.used(frame, owner, target.value, "index")
    position = index.value if type(index) is Const else None
    if type(owner) is Table and type(index) is Symbol and is_agreed(value) and frame.loops:
        variables.update(frame, target.value, value)  # each entry in turn
    elif type(owner) is Table and (uneven := _new_key_differs(frame, owner, index, target)):
        # One table for all paths: what counts from here on is only that the keys differ.
        before, frame.active = frame.active, TRUE
        variables.update(frame, target.value, replace(owner, open=True, uneven=uneven))
        frame.active = before
    elif type(owner) is Table:
        entries = {**dict(owner.items), position: value} if type(index) is Const else dict(owner.items)
        is_open = owner.open or type(index) is not Const
        variables.update(frame, target.value, Table(tuple(entries.items()), is_open, owner.uneven))
    elif type(owner) is Items and type(position) is int and 0 <= position < len(owner.items):
        variables.update(
            frame, target.value, Items((*owner.items[:position], value, *owner.items[position + 1 :]), True)
        )
    elif type(owner) is Symbol and type(position) is str:
        attributes.write(frame, (owner, position), value, target)
    elif type(owner) is Items or (isinstance(owner, Symbol | Const | Truth) and position in (0, ...)):
        variables.update(frame, target.value, frame.unknown(target) if type(owner) is Items else value)


def _new_key_differs(frame: Frame, table: Table, key: Value, target: ast.Subscript) -> str:
    """Why only some ranks get the key: it is a number from their data, or is only stored under a test of that."""
    if table.open:
        return table.uneven
    if type(key) is Local:
        return key.origin if key.decides else ""
    if type(key) is not Const or key.value in dict(table.items):
        return ""
    guards = (split.condition for split in frame.splits if split.kind == "guard")
    origin = next(filter(None, map(frame.unknowns.origin, guards)), "")
    spellings = (node for node in walk(frame.function.statements) if getattr(node, "value", None) == key.value)
    return origin if origin and all(node is target.slice for node in spellings) else ""


def method(frame: Frame, owner: Items | Table | Many, node: ast.Attribute, arguments: Arguments) -> Value | None:
    """A method of a built-in container; None if it is not one that is modelled."""
    name, first = node.attr, arguments.positional[0] if arguments.positional else NONE
    if type(owner) is Table and name in ("get", "pop", "setdefault"):
        found = dict(owner.items).get(first.value) if type(first) is Const else None
        if name != "get":
            variables.update(frame, node.value, without(owner, first) if name == "pop" else replace(owner, open=True))
        packed = getattr(getattr(frame.function.node, "args", None), "kwarg", None)
        is_absent = packed and dotted(node.value) == (packed.arg,) and type(first) is Const and not owner.open
        return found or ((*arguments.positional, NONE)[1] if is_absent else frame.unknown(node))
    if type(owner) is Table and name == "keys":
        return Many(frame.unknown(node), owner.uneven)
    if type(owner) is Table and name in ("values", "items"):
        element = _any_callable(frame, owner.values, node) or computed(frame, node, (owner,))
        return Many(element if name == "values" else Items((frame.unknown(node), element)), owner.uneven)
    if name in _GROWING + _SHRINKING:
        variables.update(frame, node.value, _changed(frame, owner, node, arguments))
        return computed(frame, node, (owner,))
    return None


def without(owner: Table, key: Value) -> Table:
    if type(key) is not Const:
        return Table((), open=True)
    return Table(tuple(item for item in owner.items if item[0] != key.value), owner.open)


def _changed(frame: Frame, owner: Items | Table | Many, node: ast.Attribute, arguments: Arguments) -> Value:
    if type(owner) is Table:
        first = arguments.positional[0] if arguments.positional else Table(())
        known = (*owner.items, *first.items) if type(first) is Table and node.attr == "update" else ()
        return Table(tuple(dict((*known, *arguments.keywords)).items()), open=True)
    if type(owner) is Items and node.attr == "append" and not frame.loops and not frame.active.varies:
        return Items((*owner.items, *arguments.positional)[:_MAX_ITEMS], mutable=True)
    uneven = frame.unknowns.origin(frame.active) or (owner.uneven if type(owner) is Many else "")
    if node.attr == "extend" and arguments.positional and type(arguments.positional[0]) in (Many, Local):
        uneven = uneven or iterate(frame, arguments.positional[0], node).uneven
    return Many(computed(frame, node, arguments.values), uneven)


def unpack(frame: Frame, target: ast.Tuple | ast.List, value: Value) -> list[Value]:
    count = len(target.elts)
    starred = any(type(element) is ast.Starred for element in target.elts)
    if type(value) is Local and not starred:
        misuse.used(frame, value, target, "unpack", count)
    if type(value) is Choice:
        misuse.used(frame, value, target, "unpack", count)
        parts = [(condition, unpack(frame, target, option)) for condition, option in value.options if option != NONE]
        return [choose(frame, [(condition, part[i]) for condition, part in parts]) for i in range(count)]
    if type(value) is Items and len(value.items) == count and not starred:
        return list(value.items)
    if type(value) is Items and len(value.items) >= count and type(target.elts[-1]) is ast.Starred:
        return [*value.items[: count - 1], Items(value.items[count - 1 :], mutable=True)]
    if type(value) is Many and type(value.element) is Local and value.element.whole:
        return [value] * count  # several loaders, set up in one call
    if type(value) is Local and not value.emptiness:
        return [derived(frame, (unpack, i), value, batch=value.batch) for i in range(count)]
    return [computed(frame, element, (value,) if is_agreed(value) else ()) for element in target.elts]


def iterate(frame: Frame, value: Value, node: ast.expr) -> Many:
    match value:
        case Many():
            return value
        case Choice():
            parts = [iterate(frame, option, node) for _, option in value.options]
            elements = [(where, part.element) for (where, _), part in zip(value.options, parts, strict=True)]
            return Many(choose(frame, elements), uneven_in_all(parts))
        case Items() if value.items:
            models = [item for item in value.items if type(item) is Model or varies(item)]
            if one := _any_callable(frame, value.items, node):
                return Many(one)
            return Many(models[0] if len(models) == len(value.items) else computed(frame, node, value.items))
        case Table() if value.uneven:
            return Many(frame.unknown(node), value.uneven)
        case Local():
            each_one = derived(frame, iterate, value, batch=value.batch, decides=value.decides)
            return Many(each_one, value.origin if value.ragged else "")
        case Model():  # a prepared loader gives every rank as many batches
            return Many(result(frame, "batch", node, frame.site(node)))
        case Instance(cls=Class() as cls) if isinstance(frame.unit.classes.member(cls, "__iter__"), Function):
            made = calls.apply(
                frame, attributes.get(frame, value, "__iter__", node, True), Arguments(), frame.site(node)
            )
            return made if type(made) is Many else Many(frame.unknown(node))
        case Instance() if not isinstance(value.cls, Class) and value.cls.module:
            return Many(value)
    return Many(computed(frame, (iterate, node), (value,) if is_agreed(value) else ()))


def _any_callable(frame: Frame, held: Sequence[Value], node: ast.AST) -> Value | None:
    """One of the objects, functions or classes that a container holds, if it holds nothing else."""
    if not held or not all(isinstance(one, Instance | Callee | Partial | Class) for one in held):
        return None
    turns = [frame.unknowns.test((node, position), Kind.COMPUTED) for position in range(len(held))]
    return choose(frame, [(turn & ~any_of(turns[:i]), held[i]) for i, turn in enumerate(turns)])


def uneven_in_all(parts: list[Many]) -> str:
    return parts[0].uneven if all(part.uneven for part in parts) else ""


def size(frame: Frame, value: Value, node: ast.AST) -> Value:
    if type(value) is Choice:
        return each(frame, value, lambda option: size(frame, option, node))
    if type(value) is Many and value.uneven:
        return derived(
            frame, size, frame.unit.known.setdefault((size, value), Local(value.uneven)), decides=True, ragged=True
        )
    if type(value) is Local and value.ragged:
        return derived(frame, size, value, decides=True, ragged=True)
    if type(value) is Local and value.batch:
        return derived(frame, size, value, emptiness=value)
    if type(value) is Items and not value.mutable:
        return Const(len(value.items))
    return frame.unknown((size, value), Kind.AGREED if is_agreed(value) else Kind.COMPUTED)


def comprehension(frame: Frame, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> Value:
    saved, before, splits, start = dict(frame.variables), frame.active, frame.splits, len(frame.trace)
    uneven = ""
    for generator in node.generators:
        source = iterate(frame, expressions.evaluate(frame, generator.iter), generator.iter)
        frame.loops += 1
        for name in ast.walk(generator.target):
            frame.variables.pop(getattr(name, "id", ""), None)
        outer, frame.active = frame.active, TRUE
        variables.assign(frame, generator.target, source.element)
        frame.active = outer
        uneven = uneven or source.uneven
        for test in generator.ifs:
            holds = expressions.test(frame, test)
            frame.enter(holds, test, "guard")
            if holds.varies:
                uneven = DATA if Kind.LOCAL.decides(holds) else uneven if frame.has_evened() else DEALT
    element = expressions.evaluate(frame, node.value if isinstance(node, ast.DictComp) else node.elt)
    frame.loops -= len(node.generators)
    frame.variables, frame.active, frame.splits = saved, before, splits
    if uneven and not any(generator.ifs for generator in node.generators):
        loops.mark_uneven(frame, start, node.generators[0].iter, uneven)
    if isinstance(node, ast.DictComp):
        is_alike = type(element) in (Model, Instance) and not any(generator.ifs for generator in node.generators)
        return Table(((_EVERY_KEY, element),), open=True) if is_alike else computed(frame, node, (element,))
    return Many(element, uneven)
