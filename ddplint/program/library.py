"""How objects flow through Python's containers and through the calls that the catalog lists."""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Protocol

from ddplint.catalog import Catalog, entries
from ddplint.ir.nodes import NOTHING, Call, Id, Ids, Node
from ddplint.program.objects import EMPTY, FOREIGN, Object, Objects, resolved
from ddplint.program.places import EACH, RECEIVER, Path, Slot, key_of, may_match
from ddplint.program.scopes import Scope

ANY_VALUE = "tensor"  # the catalog's type for a value of no known type
ADDS_ONE = ("append", "appendleft", "add", "insert", "setdefault", "put")
ADDS_ALL = ("extend", "update")
_SAME_ITEMS = ("builtins.set", "builtins.frozenset", "builtins.dict", "collections.OrderedDict", "collections.deque")
_HAND_ON = ("functools.partial", "typing.cast", "builtins.getattr", "builtins.zip", "builtins.enumerate")
_OPEN_TYPES = ("typing.", "collections.", "builtins.object", "builtins.type")  # annotations that rule nothing out


class Flow(Protocol):
    catalog: Catalog

    def of(self, scope: Scope, position: Id, path: Path = ()) -> Objects: ...

    def read(self, objects: list[Object], name: str, path: Path) -> Objects: ...


def typed(catalog: Catalog, result: str, guess: str = "") -> Objects:
    result = catalog.result_types.get(result, result)
    return frozenset({Object("typed", name=result, guess=guess)}) if result in catalog.types else EMPTY


def declared(catalog: Catalog, dotted: str) -> Objects:
    if kind := catalog.classes.get(dotted):
        return typed(catalog, kind.name)
    return EMPTY if dotted.startswith(_OPEN_TYPES) else FOREIGN


def says_all(catalog: Catalog, annotated: Objects) -> bool:
    """Whether an annotation makes it needless to look at the values. Any module may be inside a wrapper."""
    return bool(annotated) and not any(one.kind == "typed" and catalog.types[one.name].module for one in annotated)


def unwraps(catalog: Catalog, wrapper: Object, name: str) -> bool:
    value = catalog.attributes.get(wrapper.name, name)
    return value is not None and value.returns == "unwrapped"


def hands_on(catalog: Catalog, callee: Object) -> bool:
    """Whether a library's call may give its argument back, wrapped or in a container."""
    entry, kind = entry_of(catalog, callee), catalog.classes.get(callee.name)
    is_same = entry is not None and bool(entry.wraps or entry.returns in ("same", "unwrapped"))
    return is_same or callee.name in (*_SAME_ITEMS, *_HAND_ON) or bool(kind and kind.holds_layers)


def entry_of(catalog: Catalog, callee: Object) -> entries.Call | None:
    if callee.kind == "member":
        return catalog.methods.get(*callee.name.split(" "))
    return catalog.functions.get(callee.name) if callee.kind == "external" else None


def argument(call: Call, entry: entries.Call, parameter: str) -> Id:
    """The argument that a call writes out for one of an entry's parameters."""
    if parameter in call[3]:
        return call[4][call[3].index(parameter)]
    index = entry.parameters.index(parameter) if parameter in entry.parameters else len(call[2])
    return call[2][index] if index < len(call[2]) else NOTHING


def inserted(nodes: list[Node], call: Call, slot: Slot, path: Path) -> Iterator[tuple[Id, Path]]:
    """Where the items come from that a method puts into its container."""
    method = nodes[call[1]]
    if slot == RECEIVER and method[0] == "attribute" and call[2]:
        if method[2] in ADDS_ONE:
            yield call[2][-1], path[1:]
        elif method[2] in ADDS_ALL:
            yield call[2][0], (EACH, *path[1:])


def result(flow: Flow, scope: Scope, call: Call, callee: Object | None, path: Path) -> Objects:
    """Without a callee, the call may be of a container's or a tensor's method."""
    catalog, written = flow.catalog, scope.nodes[call[1]]
    receiver = written[1] if written[0] == "attribute" else NOTHING
    if callee is None:
        if written[0] != "attribute":
            return EMPTY
        entry = catalog.methods.get(ANY_VALUE, written[2])
        if entry and entry.returns == "same":
            return flow.of(scope, receiver, path)
        return _container_method(flow, scope, call, receiver, written[2], path)
    if callee.kind == "external" and (found := _builtin(flow, scope, call, callee.name, path)) is not None:
        return found
    entry = entry_of(catalog, callee)
    kind = catalog.classes.get(callee.name) if callee.kind == "external" else None
    first = call[2][0] if call[2] else argument(call, entry, entry.parameters[0]) if entry and entry.parameters else -1
    if entry and entry.subject:
        first = argument(call, entry, entry.subject)
    if entry and entry.wraps:
        return _wrapped(flow, scope, call, entry, first, path)
    if kind and path:
        return flow.of(scope, first, path) if kind.holds_layers else EMPTY
    if entry and entry.returns in ("same", "tensor", "unwrapped"):
        found = flow.of(scope, receiver if entry.on and not entry.subject else first, path)
        return found - _wrappers(catalog, found) if entry.returns == "unwrapped" and not entry.on else found
    return EMPTY if path else typed(catalog, kind.name if kind else entry.returns if entry else "") or FOREIGN


def _wrappers(catalog: Catalog, objects: Objects) -> Objects:
    return frozenset(one for one in objects if one.kind == "typed" and catalog.types[one.name].forward == "replicated")


def _wrapped(flow: Flow, scope: Scope, call: Call, entry: entries.Call, first: Id, path: Path) -> Objects:
    """A wrapper stands beside its model, whose members it mostly hands on."""
    given: Ids = call[2] if entry.wraps_all else (first,)
    if entry.first_of or len(given) > 1:
        given, path = tuple(one for at, one in enumerate(given) if path and may_match(path[0], (at,))), path[1:]
    wrapper = typed(flow.catalog, entry.wraps) if given and not path else EMPTY
    return wrapper.union(*(flow.of(scope, one, path) for one in given))


def _container_method(flow: Flow, scope: Scope, call: Call, receiver: Id, name: str, path: Path) -> Objects:
    if name in ("get", "pop", "setdefault"):
        key = key_of(scope.nodes, call[2][0]) if call[2] else EACH
        return flow.of(scope, receiver, (key, *path)).union(*(flow.of(scope, one, path) for one in call[2][1:]))
    if name == "values" and path:
        return flow.of(scope, receiver, (EACH, *path[1:]))
    return flow.of(scope, receiver, (EACH, *path[2:])) if name == "items" and path[1:2] == ((1,),) else EMPTY


def _by_pattern(flow: Flow, scope: Scope, owner: Id, name: Id, path: Path) -> Objects:
    """The members of the scope's own module, as `sys.modules[__name__]`, that a formatted name may spell."""
    nodes, module = scope.nodes, scope.module
    of, text = nodes[owner], nodes[name]
    if of[0] != "item" or nodes[of[2]] != ("global", "__name__") or text[0] != "operation" or text[1] != "format":
        return EMPTY
    pattern = "".join(str(part[1]) if (part := nodes[at])[0] == "const" else "*" for at in text[2])
    spelled = (one for one in module.scope().body.bindings if pattern.strip("*") and fnmatchcase(one, pattern))
    return EMPTY.union(*(flow.read([Object("module", name=module.path)], one, path) for one in spelled))


def _builtin(flow: Flow, scope: Scope, call: Call, name: str, path: Path) -> Objects | None:
    given = call[2]
    first = given[0] if given else NOTHING
    match name:
        case "builtins.super":
            return frozenset({Object("super", scope.owner)}) if scope.owner and not path else EMPTY
        case "builtins.next":
            return flow.of(scope, first, (EACH, *path))
        case "builtins.enumerate":
            return flow.of(scope, first, (EACH, *path[2:])) if path[1:2] == ((1,),) else EMPTY
        case "builtins.zip":
            parts = (one for at, one in enumerate(given) if path[1:2] == ((at,),))
            return EMPTY.union(*(flow.of(scope, one, (EACH, *path[2:])) for one in parts))
        case "builtins.getattr":
            key = key_of(scope.nodes, given[1]) if len(given) > 1 else EACH
            found = flow.read(resolved(flow.of(scope, first)), str(key[0]), path) if isinstance(key, tuple) else EMPTY
            if key == EACH and len(given) > 1:
                found = _by_pattern(flow, scope, first, given[1], path)
            return found.union(*(flow.of(scope, one, path) for one in given[2:]))
        case "functools.partial":
            found = flow.of(scope, first, path)
            return frozenset(
                Object("partial", one.scope) if one.kind in ("function", "method") else one for one in found
            )
        case "typing.cast":
            return flow.of(scope, given[-1] if given else NOTHING, path)
        case "collections.defaultdict" if len(path) == 1:
            return frozenset(Object("instance", one.scope) for one in flow.of(scope, first) if one.kind == "class")
        case _ if name in _SAME_ITEMS and path:
            named = (value for key, value in zip(call[3], call[4], strict=True) if may_match(path[0], (key,)))
            return flow.of(scope, first, path).union(*(flow.of(scope, one, path[1:]) for one in named))
    return None
