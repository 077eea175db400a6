"""Whether a call may change a part of what it is handed."""

from __future__ import annotations

from ddplint.catalog import Catalog
from ddplint.program import library
from ddplint.program.callgraph import CallGraph
from ddplint.program.fields import Fields
from ddplint.program.objects import INSTANCES, Object
from ddplint.program.places import CALLEE, RECEIVER, Key, Path, Slot, Write, is_item
from ddplint.program.scopes import Scope

CONTENTS = "<contents>"
MODE = "training"
WRAPPING = ("<wrapper>", "<synced>")
_CHANGES = (*library.ADDS_ONE, *library.ADDS_ALL, "pop", "clear")


class Mutation:
    def __init__(self, graph: CallGraph, fields: Fields, catalog: Catalog) -> None:
        self._graph, self._fields, self._catalog = graph, fields, catalog
        self._of_parameter: dict[tuple[Scope, int], frozenset[Key]] = {}
        self._of_write: dict[tuple[Scope, Write], frozenset[Key]] = {}

    def may_change(self, scope: Scope, write: Write, path: Path) -> bool:
        names = [key for key in path if type(key) is str and key[0] != "<"]
        if path[-1:] == (MODE,) or (path and path[-1] in WRAPPING):
            return path[-1] in self.changed(scope, write)
        if path == ("<kind>",) or (path[-1:] == ("<forward>",) and len(path) == 1):
            return False
        if not names or is_item(path[0]):
            return not self.changed(scope, write).isdisjoint((CONTENTS, *names[:1]))
        # Most attributes are set once, and then the callee need not be looked at.
        is_touched = path[-2:] != (names[-1], "<kind>") and self._fields.is_touched(names[-1])
        if not is_touched and not any(map(self._fields.is_reassigned, names)):
            return self._is_constructor(scope, write) and names[0] in self.changed(scope, write)
        return names[0] in self.changed(scope, write)

    def _is_constructor(self, scope: Scope, write: Write) -> bool:
        return write.slot == RECEIVER and scope.name in ("__init__", "__post_init__")

    def changed(self, scope: Scope, write: Write) -> frozenset[Key]:
        """The attributes that a call may change in its argument, and its contents, mode or wrapper."""
        found = self._of_write.get((scope, write))
        if found is None:
            found = self._of_write[scope, write] = frozenset(self._find(scope, write))
        return found

    def _find(self, scope: Scope, write: Write) -> set[Key]:
        node, slot = scope.nodes[write.position], write.slot
        found: set[Key] = set()
        written = scope.nodes[node[1]] if node[0] == "call" else node
        if slot == RECEIVER and written[0] == "attribute" and written[2] in _CHANGES:
            found.add(CONTENTS)
        for callee in self._graph.callees(scope, write.position):
            if slot != CALLEE and (entry := library.entry_of(self._catalog, callee)):
                name = entry.parameters[slot] if type(slot) is int and slot < len(entry.parameters) else slot
                is_agreed = name in entry.agrees or (write.kind == "star" and entry.agrees)
                found.update([CONTENTS] * bool(is_agreed or (entry.changes and slot == RECEIVER)))
                found.update([MODE] * bool(entry.sets_mode and slot == RECEIVER))
                found.update(WRAPPING * bool((entry.in_place or entry.shards) and slot != RECEIVER))
            for function in self._graph.functions(callee):
                for position in _parameters(function, callee, write.kind, slot):
                    found |= self._written(function, position)
        return found

    def _written(self, function: Scope, position: int) -> frozenset[Key]:
        found = self._of_parameter.get((function, position))
        if found is None:
            self._of_parameter[function, position] = frozenset()  # a recursive call adds nothing
            keys: set[Key] = set()
            for write in function.writes.get(position, ()):
                inner = frozenset({CONTENTS}) if write.kind == "store" else self.changed(function, write)
                if write.path and inner:
                    is_attribute = type(write.path[0]) is str and write.path[0][0] != "<"
                    keys.update(inner & {MODE, *WRAPPING}, [write.path[0] if is_attribute else CONTENTS])
                else:
                    keys |= inner
            found = self._of_parameter[function, position] = frozenset(keys)
        return found


def _parameters(function: Scope, callee: Object, kind: str, slot: Slot) -> list[int]:
    """The parameters that may receive an argument."""
    signature = function.body.signature
    is_bound = callee.kind in ("method", "class", *INSTANCES)
    if slot == CALLEE:
        return [0] if callee.kind in INSTANCES and signature else []
    if slot == RECEIVER:
        return [0] if callee.kind == "method" and signature else []
    if kind == "star":
        return list(range(is_bound, len(signature)))
    if isinstance(slot, str):
        named = [at for at, one in enumerate(signature) if one[0] == slot]
        return named or [at for at, one in enumerate(signature) if one[1] == "**"]
    at = slot + is_bound
    is_named = at < len(signature) and signature[at][1] == "positional"
    return [at] if is_named else [at for at, one in enumerate(signature) if one[1] == "*"]
