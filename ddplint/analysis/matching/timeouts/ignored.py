"""Timeouts that are put where the framework does not look."""

from __future__ import annotations

from collections.abc import Iterator

from ddplint.analysis.interpret.frames import Frame
from ddplint.analysis.matching.timeouts import groups, settings
from ddplint.analysis.matching.timeouts.amounts import amount
from ddplint.analysis.matching.timeouts.candidates import Ignored
from ddplint.analysis.matching.timeouts.expressions import Expr, base_entry
from ddplint.catalog import entries
from ddplint.program.places import place


def ignored(frame: Frame) -> Iterator[Ignored]:
    made = groups.creations(frame)
    takers = {one.timeout: one for one in frame.program.catalog.all(entries.Call) if one.creates == "world"}
    for name, store, value, *_ in settings.stores(frame):
        if not value or (node := store.node)[0] != "store" or node[1] < 0:
            continue
        owner = store.operand(node[1])
        if name in takers and name != "timeout":
            yield from _assigned_late(store, owner, value, takers[name])
        # The call's own timeout, or its default, overwrites the one in a backend's options.
        for one in made if name.strip("_") == "timeout" else ():
            given = (place(frame.nodes, option.position) for _, option in one.call.items)
            if one.timing == "missing" and one.keyword and not one.inner and place(frame.nodes, node[1]) in given:
                yield Ignored("in-options", store, amount(value), one.entry, one.call)
    for one in made:
        switch = dict(one.call.items).get(one.entry.ignores_timeout_if or "-")
        if not (one.value and not one.inner and switch and switch.node == ("const", True)):
            continue
        if all(other.timing == "missing" or other.chain[-1] == one for other in groups.worlds_in_project(frame)):
            yield Ignored("switched-off", one.value, amount(one.value), one.entry, one.call)


def _assigned_late(store: Expr, owner: Expr, value: Expr, entry: entries.Call) -> Iterator[Ignored]:
    """An object whose constructor makes the group has read its timeout by the time that anyone can set it."""
    frame, made = store.frame, groups.creations(store.frame)
    reads = (node for at in frame.scope.named(entry.timeout) if at > store.position and (node := frame.nodes[at]))
    if any(
        node[0] == "attribute" and place(frame.nodes, node[1]) == place(frame.nodes, owner.position) for node in reads
    ):
        return
    is_own = frame.scope.has_receiver and owner.position == 0
    objects = () if is_own else frame.program.points_to.of(frame.scope, owner.position)
    is_built = any(
        base_entry(frame, one.scope) is entry
        if one.scope and one.scope.kind == "class"
        else one.name == entry.returns and not one.guess
        for one in objects
    )
    origin = node[1] if (node := owner.node)[0] in ("unpack", "item") else owner.position
    earlier = (one.call for one in made if one.is_world and one.call.precedes(store))
    makers = [
        call
        for call in earlier
        if (any(one.name == "super" for one in call.slice()) if is_own else call.position == origin)
    ]
    # A parser's plain result may yet be made into such an object.
    is_rebuilt = any(one.entry.timeout and one.timing != "missing" and store.precedes(one.call) for one in made)
    if is_built or (makers and not is_rebuilt):
        yield Ignored("assigned-late", store, amount(value), entry, makers[0] if makers else None)
