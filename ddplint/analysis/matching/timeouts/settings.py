"""Where a value that is not computed in its function gets its default: a parameter, option, field or variable."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ddplint.analysis.interpret.frames import Frame
from ddplint.analysis.matching.timeouts.expressions import (
    Expr,
    callers,
    frames_spelling,
    helpers,
    nodes_of,
    once,
    once_a_project,
    passed,
)
from ddplint.ir.nodes import FIELD, NOTHING, OWN, STORED
from ddplint.limits import MOST_OPTIONS
from ddplint.program.scopes import Module, Scope


class Setting(NamedTuple):
    name: str
    at: Expr  # with no position, a name that the body of a class or a module binds
    value: Expr | None = None
    is_settable: bool = False
    annotation: tuple[str, ...] = ()
    description: str = ""


def parameter(at: Expr) -> Setting:
    (name, _, default, annotation), outer = at.scope.body.signature[at.position], at.scope.parent
    value = Expr(at.frame.interpreter.root(outer), default) if outer and default != NOTHING else None
    return Setting(name, Expr(at.frame, at.position), value, True, annotation)


@once(list[Setting]())
def declared(frame: Frame) -> list[Setting]:
    """The command-line options that a scope adds, and the fields of a class or the variables of a module."""
    found, body, calls = [], frame.scope.body, nodes_of(frame, "call")
    for call in (one for one in calls if one.name == "add_argument" and "action" not in dict(one.items)):
        given = dict(call.items)
        flags = sorted((one.text for one in call.arguments), key=lambda flag: not flag.startswith("--"))
        name = given.get("dest", call).text or "".join(flags[:1]).lstrip("-").replace("-", "_")
        annotation = (given["type"].name,) if "type" in given else ()
        found.append(Setting(name, call, given.get("default"), True, annotation, given.get("help", call).text))
    is_class = frame.scope.kind == "class"
    annotations = {name: names for name, _, _, names in body.signature}
    fields = {call.label: call for call in calls if is_class and call.name.lower() == "field"}
    for name in {**annotations, **body.bindings} if is_class or not frame.scope.parent else ():
        value = Expr(frame, body.bindings[name]) if name in body.bindings else None
        text = " ".join(one.text for one in fields[name].slice()).strip() if name in fields else ""
        if not value or value.node[0] not in ("define", "import"):
            found.append(Setting(name, Expr(frame, NOTHING), value, is_class, annotations.get(name, ()), text))
    return found


def stores(frame: Frame, name: str = "") -> Iterator[Setting]:
    for store in nodes_of(frame, "store"):
        if (node := store.node)[0] == "store" and name in ("", node[2]):
            yield Setting(node[2], store, store.operand(node[3]))


def sources(use: Expr) -> list[Setting]:
    """What may have given a value; nothing if that is out of sight."""
    frame, node, root = use.frame, use.node, use.frame.interpreter.root
    if node[0] == "parameter":
        return [parameter(use)]
    if node[0] == "call":
        results = (Expr(inner, value, at) for inner, _ in helpers(use) for at, value in inner.scope.results)
        return [Setting("", one, one) for one in results]
    for one in frame.program.names.static(use.scope, use.position):
        if one.kind != "variable" or not one.scope or frame.program.names.reassignments(one.scope, one.name):
            return []
        value = Expr(root(one.scope), one.scope.body.bindings[one.name])
        return [Setting(one.name, value, value)]
    return _attribute(use.operand(node[1]), node[2]) if node[0] == "attribute" else []


def origins(use: Expr) -> list[Expr | None]:
    """As `sources`, but of a parameter what its callers pass. None stands for a value out of sight."""
    if use.node[0] != "parameter":
        return [one.value for one in sources(use)]
    given = (passed(call, use.name, names) for call in callers(use.frame) for _, names in helpers(call))
    return use.frame.remembered(
        (origins, use.position), lambda: [None if isinstance(one, str) else one for one in given]
    )


def _attribute(owner: Expr, name: str) -> list[Setting]:
    """Of an object of no known class, every option, field and store of that name."""
    program, root = owner.frame.program, owner.frame.interpreter.root
    objects = program.points_to.of(owner.scope, owner.position)
    family = {
        cls
        for one in objects
        if one.scope and one.scope.kind == "class"
        for cls in program.hierarchy.relatives(one.scope)
    }
    own = (scope for mark in (FIELD, OWN + STORED) for scope in program.names.mentioning(mark + name))
    scopes = [
        *(one for one in own if not family or (one.owner or one) in family),
        *program.names.mentioning(STORED + name),
    ]
    if len(scopes) > MOST_OPTIONS:
        return []
    found = [one for at in map(root, dict.fromkeys(scopes)) for one in (*declared(at), *stores(at, name))]
    options, module = {} if family else _options(owner.frame).get(name, {}), _program(owner.scope)
    found += [one for key in ((module, None) if module else options) for one in options.get(key, ())]
    return [one for one in found if one.name == name and (one.is_settable or one.at.position != NOTHING)]


@once_a_project
def _options(frame: Frame) -> dict[str, dict[Module | None, list[Setting]]]:
    found: dict[str, dict[Module | None, list[Setting]]] = {}
    for one in (one for parser in frames_spelling(frame, "add_argument") for one in declared(parser)):
        found.setdefault(one.name, {}).setdefault(_program(one.at.scope), []).append(one)
    return found


def _program(scope: Scope) -> Module | None:
    """A file that builds a parser is a program of its own, and shares no options with another."""
    return scope.module if "ArgumentParser" in scope.module.ir.mentions else None
