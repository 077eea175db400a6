"""Whether a value reaches anything. Being logged, tested or stored where nothing reads it does not count."""

from __future__ import annotations

from collections.abc import Hashable

from ddplint.analysis.interpret.frames import Frame
from ddplint.analysis.matching.timeouts import guesses
from ddplint.analysis.matching.timeouts.expressions import (
    Expr,
    callers,
    entry_of,
    frames_spelling,
    helpers,
    nodes_of,
    once_a_project,
    rest_of,
)
from ddplint.catalog import entries
from ddplint.ir.nodes import NOTHING, Id
from ddplint.program.hierarchy import INIT
from ddplint.program.library import ADDS_ALL, ADDS_ONE
from ddplint.program.places import EACH

_CONVERSIONS = ("int", "float", "str", "dict", "list", "tuple", "max", "min", "round", "format")
_READ_ALL_VARIABLES = ("locals", "vars", "globals", "save_hyperparameters", "currentframe")
_ABOUT_GROUPS = (*entries.RANK_RESULTS, "world-size")
_COMPARISONS = ("Eq", "NotEq", "Lt", "LtE", "Gt", "GtE", "Is", "IsNot", "In", "NotIn", "Not")


def is_carrier(entry: entries.Call) -> bool:
    """Whether it builds an object that holds a timeout for whatever makes the group."""
    return bool(entry.timeout) and not entry.creates and entry.returns != "uniform"


def reaches(value: Expr, key: str = EACH, after: Id = NOTHING) -> bool:
    """False only if every way that the value, or its item of that key, takes is seen to end in nothing."""
    frame, question = value.frame, (reaches, value.position, key, after)
    if question in frame.memo:
        return bool(frame.memo[question])
    # Going round a loop is no use of a value. So a way that leads back counts as none, until the search has ended.
    visited = _visited(frame)
    if (frame, question) in visited:
        return False
    is_first = not visited
    visited.add((frame, question))
    try:
        found = _reaches(value, key, after)
        if found or is_first:
            for holder, asked in [(frame, question)] if found else visited:
                holder.memo.setdefault(asked, found)
        return found
    finally:
        if is_first:
            visited.clear()


@once_a_project
def _visited(_: Frame) -> set[tuple[Frame, Hashable]]:
    return set()


def _reaches(value: Expr, key: str, after: Id) -> bool:
    frame, scope = value.frame, value.scope
    users = (Expr(frame, at) for at in scope.users.get(value.position, ()) if at > after)
    names = (name for name, bound in scope.body.bindings.items() if bound == value.position)
    # A parameter's default is judged with that parameter.
    defined = (scope.module.scope(node[1]) for node in frame.nodes if node[0] == "define")
    return (
        any(_is_used(user, user.operand(value.position), key) for user in users)
        or any(value.position == part[2] for one in defined if one.kind != "class" for part in one.body.signature)
        or any(is_read(frame, name, key, is_variable=scope.kind != "class") for name in names)
        or any(one.name in _READ_ALL_VARIABLES and not one.arguments for one in nodes_of(frame, "call"))
    )


def is_read(home: Frame, name: str, key: str = EACH, is_variable: bool = False, but: Expr | None = None) -> bool:
    """Whether anything of this name is read to some purpose, or is spelled in a string, other than by one call."""
    for frame in frames_spelling(home, name):
        if is_variable and home.scope.parent and frame.scope.module is not home.scope.module:
            continue
        texts = (one for one in nodes_of(frame, "const") if one.text == name and not is_variable)
        if any(Expr(frame, user) != but for one in texts for user in frame.scope.users.get(one.position, ())):
            return True
        if any(reaches(one, key) for at in frame.scope.named(name) if not _is_plain_import(one := Expr(frame, at))):
            return True
    return False


def _is_plain_import(one: Expr) -> bool:
    """Other scopes read it under the same name, and are asked themselves."""
    return one.node[0] == "import" and one.label == one.name and one.position not in one.scope.users


def _is_used(user: Expr, value: Expr, key: str) -> bool:
    node, frame, owner = user.node, user.frame, user.scope.owner
    if node[0] == "operation" and node[1] in _COMPARISONS:
        return any(one != value.position and frame.nodes[one][0] != "const" for one in node[2])
    if node[0] == "phi":
        return value.position in node[2:] and reaches(user, key)
    if node[0] == "item" and node[1] == value.position:
        return _may_match(key, user.operand(node[2])) and reaches(user)
    if node[0] == "attribute" and node[2] in ("get", "pop", "total_seconds"):
        calls = map(user.operand, user.scope.calls_of(user.position))
        return any(all(_may_match(key, one) for one in call.arguments[:1]) and reaches(call) for call in calls)
    if node[0] == "attribute":
        return node[2] not in (*ADDS_ONE, *ADDS_ALL)
    if node[0] == "store":
        bases = frame.program.hierarchy.order(owner) if owner and node[1] == 0 else ()
        is_ours = node[1] == NOTHING or (bases and not any(isinstance(base, str) for base in bases))
        holders = frame.program.names.static(user.scope, node[1]) if node[1] != NOTHING else ()
        is_ours = is_ours or any(one.kind == "module" for one in holders)
        return node[3] == value.position and (not is_ours or is_read(frame, node[2], key))
    if node[0] == "set item":
        return node[3] == value.position and _is_kept(user, user.operand(node[1]), user.items[0][0])
    if node[0] == "exit":
        calls_of_it = callers(frame) if node[1] == "return" and not owner else []
        return node[1] == "return" and (not calls_of_it or any(reaches(call, key) for call in calls_of_it))
    if node[0] == "call":
        return node[1] == value.position or _is_taken(user, value, key)
    if node[0] == "dict":
        return any(reaches(user, name or key) for name, one in user.items if one == value)
    return node[0] not in ("operation", "sequence", "star", "carried") or reaches(user)


def _may_match(key: str, index: Expr) -> bool:
    return key == EACH or index.text in ("", key)


def _is_kept(write: Expr, container: Expr, key: str) -> bool:
    if guesses.sets_environment(container.name) and _only_tunes(write, key):
        return False
    is_own = container.node[0] in ("dict", "sequence") or container.name in ("dict", "list")
    return not is_own or reaches(container, key, write.position)


def _only_tunes(write: Expr, variable: str) -> bool:
    """An environment variable of the backend, from which nothing is known to take a group's timeout."""
    is_unknown = guesses.is_about_groups(variable) and variable not in write.frame.program.catalog.variables
    return is_unknown and not is_read(write.frame, variable, but=Expr(write.frame, write.position))


def _is_taken(call: Expr, value: Expr, key: str) -> bool:
    entry, given, node = entry_of(call), call.arguments, call.node
    keyword = next((name for name, one in call.items if one == value), None)
    callee = call.operand(node[1]).node if node[0] == "call" else node
    if guesses.only_looks(call.name, value.node[:2] == ("operation", "format")):
        return False
    if given[1:] == [value] and guesses.sets_environment(call.name) and _only_tunes(call, given[0].text):
        return False
    if entry.group and not (entry.collective or entry.timeout or entry.wraps) and entry.returns in _ABOUT_GROUPS:
        return False
    if call.name in _CONVERSIONS or entry.returns == "duration":
        return reaches(call, keyword or key if call.name == "dict" else EACH)
    if callee[0] == "attribute" and call.name in (*ADDS_ONE, *ADDS_ALL):
        return _is_kept(call, call.operand(callee[1]), keyword or key)
    if entry.timeout or entry.handlers:
        name = next((name for name, one in zip(entry.parameters, given, strict=False) if one == value), keyword)
        if name == entry.timeout and is_carrier(entry) and call.name != INIT:
            return reaches(call)
        return keyword is not None or name in (None, entry.timeout, entry.handlers)
    found = helpers(call)
    if len(found) != 1 or (scope := found[0][0].scope).body.decorators or (scope.owner and scope.name != INIT):
        return True
    inner, positional = found[0]
    name = next((name for name, one in zip(positional, given, strict=False) if one == value), keyword)
    name, key = (key, EACH) if name == "" else (name, key)
    taker = next((one for one in nodes_of(inner, "parameter") if one.name == name), None)
    if taker:  # one that is named as a timeout is judged where it is accepted
        return guesses.is_group_timeout(taker.name) or reaches(taker, key)
    rest = rest_of(inner)
    return not rest or name in (None, EACH) or reaches(rest, name or EACH)
