"""Evaluates lists, tuples, sets and dictionaries that are written out, and comprehensions."""

from __future__ import annotations

from ddplint.analysis.domain.guards import TRUE, all_of
from ddplint.analysis.domain.joins import cause_of_guard, computed, either, splits_ranks
from ddplint.analysis.domain.values import COUNT, KEYS, MISSING, ORDER, Const, Container, Unknown, Value
from ddplint.analysis.domain.variance import Variance
from ddplint.analysis.interpret import control
from ddplint.analysis.interpret.frames import Frame
from ddplint.analysis.models import containers, data, operators, ranks
from ddplint.ir import nodes as ir
from ddplint.ir.nodes import NOTHING, Id
from ddplint.limits import MOST_OPTIONS
from ddplint.program.places import EACH, Path, is_item


def sequence(frame: Frame, position: Id, node: ir.Sequence, path: Path) -> Value:
    items = node[2]
    stars = [inner[1] for at in items if (inner := frame.nodes[at])[0] == "star"]
    if path == (COUNT,):
        count: Value = Const(len(items) - len(stars))
        for star in stars:
            count = operators.arithmetic(frame, "Add", count, frame.value(star, path, position))
        return count
    if path == (ORDER,) and node[1] == "set":
        return containers.in_hash_order(frame.value(position, (EACH,), position))
    if not data.asks_for_items(path):
        return data.project(Container(node[1]), path)  # type: ignore[arg-type]
    index = path[0][0]
    if type(path[0]) is tuple and type(index) is int and not stars:
        return frame.value(items[index], path[1:], position) if -len(items) <= index < len(items) else MISSING
    values = [frame.value(at, path[1:], position) for at in items[:MOST_OPTIONS]]
    return either(frame.guards, (frame.identity, position), values or [MISSING])


def dictionary(frame: Frame, position: Id, node: ir.Dict, path: Path) -> Value:
    pairs = list(zip(node[1], node[2], strict=True))
    if path == (COUNT,):
        count: Value = Const(sum(key != NOTHING for key in node[1]))
        for value in (value for key, value in pairs if key == NOTHING):
            count = operators.arithmetic(frame, "Add", count, frame.value(value, path, position))
        return count
    if not path or not (is_item(path[0]) or path[0] == KEYS):
        return data.project(Container("dict"), path)
    if type(path[0]) is tuple:
        for key, value in reversed(pairs):
            if key == NOTHING and frame.value(value, path[:1], position) != MISSING:
                return frame.value(value, path, position)
            if key != NOTHING and frame.nodes[key] == ("const", path[0][0]):
                return frame.value(value, path[1:], position)
        pairs = [(key, value) for key, value in pairs if key != NOTHING and frame.nodes[key][0] != "const"]
    parts = (
        (value, path) if key == NOTHING else (key if path[0] == KEYS else value, path[1:])
        for key, value in pairs[:MOST_OPTIONS]
    )
    return either(
        frame.guards, (frame.identity, position), [frame.value(*part, position) for part in parts] or [MISSING]
    )


def comprehension(frame: Frame, position: Id, node: ir.Comprehension, path: Path) -> Value:
    if path == (COUNT,):
        counts = [frame.value(one, path, position) for one in node[4]]
        kept = all_of(control.test(frame, one, position) for one in node[5])
        if cause := control.dealt(frame, kept, node[4], position):
            return Unknown(hash((frame.identity, position)), "computed", Variance(cause))
        return counts[0] if len(counts) == 1 and not node[5] else computed((frame.identity, position), *counts)
    if path and path[0] == KEYS and node[2] != NOTHING:
        return frame.value(node[2], path[1:], position)
    if path == (ORDER,):
        is_set = node[1] == "set"
        found = frame.value(node[3], (), position) if is_set else frame.value(node[4][0], path, position)
        return containers.in_hash_order(found) if is_set else found
    if data.asks_for_items(path):
        found = frame.value(node[3], path[1:], position)
        if node[1] == "dict" and path[0] != EACH and splits_ranks(found):  # the rank is under a key of its own
            return data.project(Unknown(hash((frame.identity, position))), path)
        is_plain = len(path) == 1 and type(found) is Unknown and not found.variance.contents
        kept = all_of(frame.truth(one, position) for one in node[5]) if is_plain else TRUE
        return ranks.picked((frame.identity, position), cause_of_guard(kept)) if kept.splits_ranks else found
    return data.project(Container(node[1]), path)  # type: ignore[arg-type]
