"""Where a scope may change an object in place: its stores, and the calls that it hands the object to."""

from __future__ import annotations

from typing import Literal, NamedTuple

from ddplint.ir.nodes import NOTHING, Constant, Id, Node

Key = str | tuple[Constant]
"""An attribute, one of the aspects in angle brackets, or an item's constant key."""
Path = tuple[Key, ...]
Slot = int | str  # an argument's position or keyword

EACH = "<each>"  # any item
PART = "<part>"  # anything that a call lists, such as a model's layers
RECEIVER: Slot = "<receiver>"
CALLEE: Slot = "<callee>"  # an object that is called


class Write(NamedTuple):
    position: Id
    path: Path  # from the root to what is stored to, or handed over
    kind: Literal["store", "argument", "star"]
    slot: Slot = RECEIVER


def key_of(nodes: list[Node], position: Id) -> Key:
    node = nodes[position]
    return (node[1],) if node[0] == "const" else EACH


def place(nodes: list[Node], position: Id) -> tuple[Id, Path]:
    """A node as a root and the keys that lead from it."""
    path: Path = ()
    while True:
        node = nodes[position]
        if node[0] == "attribute":
            path = (node[2], *path)
        elif node[0] == "item":
            path = (key_of(nodes, node[2]), *path)
        elif node[0] == "each":
            path = (EACH, *path)
        elif node[0] == "call" and node[2] and (whole := container_of(nodes, position)) != NOTHING:
            path, position = (key_of(nodes, node[2][0]), *path), whole
            continue
        else:
            return position, path
        position = node[1]


def container_of(nodes: list[Node], position: Id) -> Id:
    """What a node is an item of."""
    node = nodes[position]
    if node[0] == "call" and (method := nodes[node[1]])[0] == "attribute" and method[2] == "setdefault":
        return method[1]
    return node[1] if node[0] == "item" or node[0] == "each" else NOTHING


def listed_from(nodes: list[Node], position: Id) -> Id:
    """The object whose parts a loop runs over, as `model` in `for _, layer in enumerate(model.children())`."""
    node = nodes[position]
    if node[0] == "unpack":
        return node[1]
    if node[0] != "call":
        return NOTHING
    callee = nodes[node[1]]
    if callee[0] == "attribute":
        return NOTHING if node[2] else callee[1]
    return node[2][0] if callee[0] == "global" and len(node[2]) == 1 else NOTHING


def writes_by_root(nodes: list[Node]) -> dict[Id, list[Write]]:
    found: dict[Id, list[Write]] = {}

    def add(of: Id, at: Id, last: Path, kind: Literal["store", "argument", "star"], slot: Slot = RECEIVER) -> None:
        root, path = place(nodes, of)
        node = nodes[root]
        if node[0] != "const":
            found.setdefault(root, []).append(Write(at, path + last, kind, slot))
        is_listed = kind == "argument" and (node[0] == "unpack" or path[:1] == (EACH,) or last == (PART,))
        if is_listed and slot not in (RECEIVER, CALLEE) and (whole := listed_from(nodes, root)) != NOTHING:
            add(whole, at, (PART,), kind, slot)
        if node[0] == "sequence" and path[:1] == (EACH,):  # as in `for tensor in (total, count)`
            for item in node[2]:
                add(item, at, path[1:] + last, kind, slot)

    for position, node in enumerate(nodes):
        if node[0] == "call":
            callee = nodes[node[1]]
            if callee[0] == "attribute":
                add(0 if _is_super(nodes, callee[1]) else callee[1], position, (), "argument")
            add(node[1], position, (), "argument", CALLEE)
            slots: list[tuple[Slot, Id]] = [*enumerate(node[2]), *zip(node[3], node[4], strict=True)]
            for slot, argument in slots:
                given = nodes[argument]
                if given[0] == "star" or slot == "":
                    add(given[1] if given[0] == "star" else argument, position, (), "star", slot)
                else:
                    add(argument, position, (), "argument", slot)
        elif node[0] == "store" and node[1] != NOTHING:
            add(node[1], position, (node[2],), "store")
        elif node[0] == "set item":
            add(node[1], position, (key_of(nodes, node[2]),), "store")
        elif node[0] == "enter":
            add(node[1], position, (), "argument")
    return found


def _is_super(nodes: list[Node], position: Id) -> bool:
    node = nodes[position]
    return node[0] == "call" and nodes[node[1]] == ("global", "super")


def is_item(key: Key) -> bool:
    return key == EACH or type(key) is tuple


def may_match(one: Key, other: Key) -> bool:
    return one == other or (EACH in (one, other) and is_item(one) and is_item(other))
