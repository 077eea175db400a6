"""Turns a call into its targets: frames of the project's functions, and calls into libraries.

The call graph says what a call may reach. Where it names several callees or none, the frame's own values narrow it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.events import Branch
from ddplint.analysis.domain.guards import FALSE, TRUE, Guard, any_of
from ddplint.analysis.domain.joins import leaves, options
from ddplint.analysis.domain.values import (
    COUNT,
    KIND,
    MISSING,
    MODE,
    NONE,
    WRAPPER,
    Arguments,
    Const,
    Known,
    Leaf,
    Made,
    Mode,
    Named,
    Operand,
    Part,
    Site,
    Unknown,
    Value,
)
from ddplint.analysis.interpret.frames import Frame, Ref, surplus
from ddplint.analysis.models import builtins, data, ranks
from ddplint.analysis.models.context import argument
from ddplint.analysis.models.operators import compare, truth_of
from ddplint.catalog import entries
from ddplint.ir import nodes as ir
from ddplint.ir.nodes import Id
from ddplint.limits import DEEPEST_CALL, MOST_UNROLLED, LimitReached
from ddplint.program import library
from ddplint.program.callgraph import FORWARD
from ddplint.program.objects import INSTANCES, Object
from ddplint.program.places import EACH, Key
from ddplint.program.scopes import Scope, last_name


class Target(NamedTuple):
    guard: Guard
    name: str
    arguments: Arguments
    receiver: Operand | None = None
    frame: Frame | None = None  # of a function, or of a class's constructor
    cls: Scope | None = None  # that it builds
    callee: str = ""  # of a library, as `Object.name` has it
    model: Operand | None = None  # that is called, whatever its class does besides
    handed_from: int | None = None
    is_callback: bool = False  # a library calls it, and returns something else


def targets(frame: Frame, position: Id) -> list[Target]:
    return frame.remembered(("targets", position), lambda: list(_Dispatch(frame, position).targets()))


def arguments_of(frame: Frame, position: Id, call: ir.Call) -> Arguments:
    positional: list[Operand] = []
    keywords: dict[str, Operand] = {}
    rest: Operand | None = None
    mappings: list[Operand] = []
    for given in call[2]:
        node = frame.nodes[given]
        if rest:
            break
        if node[0] != "star":
            positional.append(_argument(frame, given, position))
        elif _is_forwarded(frame, node[1], "*"):
            positional += surplus(frame).positional
            rest = surplus(frame).rest
        else:
            whole = Ref(frame, node[1], position)
            count = whole.get(COUNT)
            is_short = type(count) is Const and type(count.value) is int and count.value <= 2 * MOST_UNROLLED
            positional += [Part(whole, ((at,),)) for at in range(count.value)] if is_short else ()  # type: ignore[union-attr, arg-type]
            rest = None if is_short else whole
    for name, given in zip(call[3], call[4], strict=True):
        if name:
            keywords[name] = Ref(frame, given, position)
        elif _is_forwarded(frame, given, "**") and all(one.kind == "star" for one in frame.scope.writes[given]):
            keywords.update(surplus(frame).keywords)
            mappings += surplus(frame).mappings
        else:
            mappings.append(Ref(frame, given, position))
    return Arguments(tuple(positional), keywords, rest, tuple(mappings))


def _is_forwarded(frame: Frame, position: Id, kind: str) -> bool:
    is_parameter = frame.nodes[position][0] == "parameter" and frame.arguments is not None
    return is_parameter and frame.scope.body.signature[position][1] == kind


def _argument(frame: Frame, given: Id, call: Id) -> Operand:
    """A decorator is given the function as the decorators below it left it."""
    inner, applied = frame.nodes[given], 0
    while inner[0] == "call" and len(inner[2]) == 1:
        inner, applied = frame.nodes[inner[2][0]], applied + 1
    if inner[0] == "define" and call in (defined := frame.scope.module.scope(inner[1])).body.decorators:
        if defined.kind != "class":
            return Known(function_value(Ref(frame, defined.definition, call), defined, decorators=applied))
        return Ref(frame, defined.definition, call)
    return Ref(frame, given, call)


def function_value(
    origin: Ref, function: Scope, receiver: Operand | None = None, decorators: int | None = None
) -> Made:
    identity = hash((function, origin.identity if receiver else 0))
    return Made("function", identity, function, origin=origin, receiver=receiver, decorators=decorators)


class Fresh:
    """An object as its constructor finds it."""

    def __init__(self, call: Ref, cls: Scope, arguments: Arguments) -> None:
        self._call, self._cls, self._arguments, self.site = call, cls, arguments, call.site

    def get(self, *path: Key) -> Value:
        call, cls = self._call, self._cls
        if not path or path == (KIND,):
            return Made("instance", hash((call.identity, cls)), cls, origin=call, arguments=self._arguments)
        if path[-1] == MODE and self.site and any(kind.module for kind in call.frame.program.hierarchy.types(cls)):
            return Mode(True, self.site)
        return initial(call.frame, cls, path, call.identity)


def initial(frame: Frame, cls: Scope, path: tuple[Key, ...], identity: int) -> Value:
    """A field that the object has not been given: its class's attribute, if there is one."""
    name = path[0]
    if type(name) is str and name[0] != "<":
        member = frame.program.hierarchy.member(cls, name)
        if member and member.kind == "variable" and member.scope:
            home = frame.interpreter.root(member.scope)
            return home.value(member.scope.body.bindings[member.name], path[1:], home.summary.end)
        if not member and frame.program.fields.writers(cls, name, False, False):
            return data.project(MISSING, path[1:])
    return data.project(Unknown(identity, "input"), path)


class _Dispatch:
    def __init__(self, frame: Frame, position: Id) -> None:
        self._frame, self._position, self._program = frame, position, frame.program
        self._here = Ref(frame, position, position)
        self._name = last_name(frame.nodes, position)
        self._unpacked: set[Made] = set()

    def targets(self) -> Iterator[Target]:
        frame, position, program = self._frame, self._position, self._program
        node, callees = frame.nodes[position], program.graph.callees(frame.scope, position)
        if node[0] != "call":
            yield from self._implicit(node, callees)
            return
        arguments, written = arguments_of(frame, position, node), frame.nodes[node[1]]
        static = program.names.static(frame.scope, node[1])
        if static and static[0].kind != "variable":
            yield from self._any_of(list(static), arguments, None)
        elif written[0] == "attribute":
            inner = frame.nodes[written[1]]
            is_super = inner[0] == "call" and frame.nodes[inner[1]] == ("global", "super") and frame.scope.has_receiver
            receiver = Ref(frame, 0 if is_super else written[1], position)
            called = Ref(frame, node[1], position)
            yield from (
                self._any_of(callees, arguments, receiver)
                if is_super
                else self._method(receiver, written[2], callees, arguments, called)
            )
        else:
            is_given = written[0] == "parameter" or (
                written[0] == "global" and bool(frame.scope.parent and frame.scope.parent.parent)
            )
            known = [one for one in callees if not (is_given and one.kind in ("function", "method", "partial"))]
            yield from self.call(Ref(frame, node[1], position), arguments, known)

    def _implicit(self, node: ir.Node, callees: list[Object]) -> Iterator[Target]:
        subjects = ir.operands(self._frame.nodes[node[1]] if node[0] == "leave" else node)
        for callee in callees:
            owners = (
                at
                for at in subjects
                if any(one.kind in INSTANCES for one in self._program.points_to.of(self._frame.scope, at))
            )
            subject = next(owners, subjects[0]) if node[0] == "operation" else subjects[0]
            if len(callees) == 1 or node[0] == "operation":
                yield from self._any_of([callee], Arguments(), Ref(self._frame, subject, self._position))
            else:
                name = callee.scope.name if callee.scope else callee.name.rpartition(" ")[2]
                yield from self._method(Ref(self._frame, subject, self._position), name, callees, Arguments(), None)
                return

    def _method(
        self, receiver: Ref, name: str, callees: list[Object], arguments: Arguments, called: Ref | None
    ) -> Iterator[Target]:
        catalog, rest = self._program.catalog, TRUE
        if name == FORWARD and called:
            yield Target(TRUE, name, arguments, model=receiver)
        if name in catalog.wrapper_methods:  # points-to does not know whether the model is still in its wrapper
            for guard, leaf in options(receiver.get(WRAPPER)):
                if type(leaf) is Made and catalog.methods.get(leaf.name, name):
                    yield Target(guard, name, arguments, receiver, callee=f"{leaf.name} {name}")
                    rest &= ~guard
            callees = [one for one in callees if not self._is_of_wrapper(one)]
        if receiver.position == 0 and len(callees) > 1:
            callees = [one for one in callees if not self._is_elsewhere(one)] or callees
        if len({library.entry_of(catalog, one) or one for one in callees if one.kind != "foreign"}) == 1:
            callees = [one for one in callees if one.kind != "foreign"][-1:]
        is_heir = receiver.position == 0 and self._frame.stack(0)[-1].frame.arguments is not None
        if len(callees) == 1 and _is_plain(callees[0]) and not is_heir:
            yield from _under(rest, self._any_of(callees, arguments, receiver))
            return
        for guard, leaf in (
            options(receiver.get(KIND)) if rest is not FALSE and self._program.may_be_method(name) else ()
        ):
            if member := self._member(leaf, name):
                yield from _under(rest & guard, self._any_of([member], arguments, receiver))
            if member or leaf in (NONE, MISSING):
                rest &= ~guard
        if rest is FALSE:
            return
        methods = [one for one in callees if one.kind in ("method", "property", "member", "external")]
        is_field = not methods and called and (callees or self._program.fields.is_assigned(name))
        is_selected = not methods and self._position in self._program.communicating.get(self._frame.scope, ())
        if called and (is_selected or (is_field and not any(one.kind == "foreign" for one in callees))):
            yield from _under(rest, self.call(called, arguments, callees, receiver))
        elif methods:
            yield from _under(rest, self._any_of(methods, arguments, receiver))
        else:
            yield Target(rest, name, arguments, receiver, callee=f". {name}")

    def _is_elsewhere(self, callee: Object) -> bool:
        """Whether a method's class has replaced the one that led here, and so never runs it."""
        hierarchy, cls = self._program.hierarchy, callee.scope and callee.scope.owner
        methods = (one.frame.scope for one in reversed(self._frame.stack(0)) if one.frame.scope.owner)
        start = next(methods, self._frame.scope)
        own = hierarchy.member(cls, start.name) if cls and start.owner in hierarchy.ancestors(cls) else None
        if not own or not own.scope or own.scope is start:
            return False
        return all(own.scope.nodes[at][0] != "attribute" for at in own.scope.named(start.name))  # as after `super()`

    def _is_of_wrapper(self, callee: Object) -> bool:
        kind = self._program.catalog.types.get(callee.name.partition(" ")[0]) if callee.kind == "member" else None
        return bool(kind and kind.forward and not callee.guess)

    def _member(self, leaf: Leaf, name: str) -> Object | None:
        if type(leaf) is not Made:
            return None
        if leaf.scope and leaf.kind in ("instance", "class"):
            found = self._program.hierarchy.member(leaf.scope, name)
            if found and found.kind == "function" and found.scope and found.scope.has_receiver:
                is_bound = leaf.kind == "instance" or "classmethod" in found.scope.decorator_names
                return Object("method" if is_bound else "function", found.scope)
            return found if found and found.kind != "variable" else None
        is_listed = leaf.kind == "library" and self._program.catalog.methods.get(leaf.name, name)
        return Object("member", name=f"{leaf.name} {name}") if is_listed else None

    def call(
        self, callee: Operand, arguments: Arguments, known: list[Object], owner: Operand | None = None
    ) -> Iterator[Target]:
        """A call of a value. `known` is what the call graph has for it."""
        value = callee.get(KIND)
        if not all(type(leaf) is Made and leaf.kind in ("function", "class", "partial") for leaf in leaves(value)):
            yield Target(TRUE, self._name, arguments, model=callee)
        unknown = []
        for guard, leaf in options(value):
            if type(leaf) is Made:
                yield from _under(guard, self._made(leaf, callee, arguments))
            elif type(leaf) is Named and leaf != MISSING:
                yield from _under(guard, self._any_of([Object("external", name=leaf.name)], arguments, None))
            elif type(leaf) is Unknown:
                unknown.append(guard)
        usable = [one for one in known if one.kind in ("function", "method", "class", "external", "typed", *INSTANCES)]
        if unknown and usable:
            yield from _under(any_of(unknown), self._any_of(usable, arguments, callee))
        elif unknown:
            yield Target(any_of(unknown), self._name, arguments, owner, callee=f". {self._name}")

    def _made(self, made: Made, callee: Operand, arguments: Arguments) -> Iterator[Target]:
        if made.kind == "function" and made.scope:
            origin = made.origin.frame if isinstance(made.origin, Ref) else self._frame
            given = _after(made.receiver, arguments) if made.receiver else arguments
            is_kept = isinstance(callee, Ref) and callee.frame.nodes[callee.position][0] in (
                "attribute",
                "each",
                "item",
            )
            is_handed = not is_kept and any(one.frame is origin for one in self._frame.stack(0)[1:])
            for target in self.enter(made.scope, given, origin, made.decorators):
                yield target._replace(
                    handed_from=-1 if made.decorators is not None else origin.depth if is_handed else None
                )
        elif made.kind == "partial" and made not in self._unpacked:  # in a loop, one may hold itself
            self._unpacked.add(made)
            first, *held = made.arguments.positional
            keywords = {**made.arguments.keywords, **arguments.keywords}
            mappings = made.arguments.mappings + arguments.mappings
            yield from self.call(
                first, Arguments((*held, *arguments.positional), keywords, arguments.rest, mappings), []
            )
        elif made.kind != "partial":
            kind = {"class": "class", "instance": "instance"}.get(made.kind, "typed")
            yield from self._any_of([Object(kind, made.scope, made.name)], arguments, callee)  # type: ignore[arg-type]

    def _any_of(self, callees: list[Object], arguments: Arguments, receiver: Operand | None) -> Iterator[Target]:
        """One of several callees, the same on all ranks."""
        guards, rest = self._frame.guards, TRUE
        if any(one.kind in INSTANCES for one in callees):  # a wrapper runs its model's forward too
            callees = [one for one in callees if one.kind != "typed" or self._program.graph.operator(one)]
        own = [one for one in callees if one.scope and "abstractmethod" not in one.scope.decorator_names]
        reached = (function for one in own for function in self._program.graph.functions(one))
        is_sure = len(own) > 1 and all(one in self._program.communicating for one in reached)  # whichever it is
        key = receiver.get(KIND) if receiver and len(callees) > 1 else self._here.identity
        for number, callee in enumerate(callees, 1):
            guard = (
                rest & guards.atom((key, callee.scope and (callee.scope.owner or callee.scope), callee.name))
                if number < len(callees)
                else rest
            )
            rest &= ~guard
            if len(own) > 1 and callee.scope and not is_sure:
                guard &= guards.assumed(Assumption(Assumed.OVERRIDE, callee.scope.qualname))
            if callee.kind == "instance" and callee.name:
                guard &= guards.assumed(Assumption(Assumed.SETTINGS, callee.name))
            if callee.guess:
                guard &= guards.assumed(Assumption(Assumed.TYPE, callee.guess))
            yield from _under(guard, self._object(callee, arguments, receiver))

    def _object(self, callee: Object, arguments: Arguments, receiver: Operand | None) -> Iterator[Target]:
        scope, program = callee.scope, self._program
        if callee.kind in ("typed", *INSTANCES):
            operators = program.graph.operator(callee)
            if not operators:
                yield Target(TRUE, self._name, arguments, callee=f". {self._name}")
            yield from self._any_of(operators, arguments, receiver) if operators else ()
        elif callee.kind == "class" and scope:
            made, constructor = Fresh(self._here, scope, arguments), program.hierarchy.constructor(scope)
            entered = list(self.enter(constructor, _after(made, arguments), self._frame)) if constructor else []
            yield Target(TRUE, scope.name, arguments, made, entered[0].frame if entered else None, scope)
            bases = (base for base in program.hierarchy.order(scope) if isinstance(base, str))
            listed = next((base for base in bases if program.catalog.functions.get(base)), None)
            if listed and (not constructor or constructor.number < 0):
                yield Target(TRUE, scope.name, arguments, callee=listed, is_callback=True)
        elif scope and callee.kind in ("function", "method", "property"):
            is_bound = callee.kind != "function"
            given = _after(receiver or Known(Unknown(self._here.identity)), arguments) if is_bound else arguments
            if (entry := program.effects.wrapping(scope)) and scope.owner:
                kind = next(
                    one
                    for one in program.hierarchy.types(scope.owner)
                    if program.catalog.methods.get(one.name, scope.name) is entry
                )
                yield Target(TRUE, scope.name, arguments, receiver, callee=f"{kind.name} {scope.name}")
            yield from (one._replace(is_callback=bool(entry)) for one in self.enter(scope, given, self._frame))
        elif callee.kind in ("external", "member"):
            name = callee.name.replace(" ", ".").rpartition(".")[2]
            yield Target(TRUE, name, arguments, receiver if callee.kind == "member" else None, callee=callee.name)
            yield from (one._replace(is_callback=True) for one in self._callbacks(callee, arguments, receiver))
        else:
            yield Target(TRUE, self._name, arguments, receiver, callee=f". {self._name}")

    def _callbacks(self, callee: Object, arguments: Arguments, receiver: Operand | None) -> Iterator[Target]:
        """What a library's call runs of the project."""
        entry, unknown = library.entry_of(self._program.catalog, callee), Known(Unknown(self._here.identity))
        if callee.name in ("builtins.map", *builtins.FILTERS) and len(arguments.positional) > 1:
            function, *iterables = arguments.positional
            yield from self.call(function, Arguments(tuple(Part(one, (EACH,)) for one in iterables)), [])
        elif entry and entry.collates and (collate := argument(arguments, entry.parameters, entry.collates)):
            yield from self.call(collate, Arguments((data.Samples(self._here.identity),)), [])
        elif entry and entry.runs and receiver:
            for leaf in leaves(receiver.get()):
                if (member := self._member(leaf, entry.runs)) and member.scope:
                    has_context = len(member.scope.body.signature) > len(arguments.positional)
                    yield from self.enter(
                        member.scope, _after(unknown, arguments) if has_context else arguments, self._frame
                    )
        elif entry and (run := argument(arguments, entry.parameters, entry.calls or entry.spawns)):
            extra = argument(arguments, entry.parameters, "args")
            if entry.spawns:
                given = Arguments((Known(ranks.plain(self._frame, "rank", None)),), rest=extra)
            else:
                given = Arguments(arguments.positional[1:], rest=unknown)
            yield from self.call(run, given, [])

    def enter(
        self, function: Scope, arguments: Arguments, named_in: Frame, applied: int | None = None
    ) -> Iterator[Target]:
        """A call of a function through its first so many decorators, or all."""
        frame, entry = self._frame, list[Branch]()
        outer = named_in.enclosing(function.parent) if function.parent else named_in
        decorators = function.body.decorators[:applied]
        for decorator in reversed(decorators):
            entry += decorator_guards(outer, decorator)
            wrapper = _wrapper(outer, decorator)
            if wrapper and wrapper.scope and wrapper.scope is not function and isinstance(wrapper.origin, Ref):
                for target in self.enter(wrapper.scope, arguments, wrapper.origin.frame):
                    if target.frame:
                        target.frame.entry += tuple(one._replace(depth=target.frame.depth) for one in entry)
                    yield target._replace(name=function.name)
                return
        active = [
            one.frame for one in frame.stack(0) if one.frame.scope is function and one.frame.closure in (outer, None)
        ]
        if frame.depth >= DEEPEST_CALL:
            raise LimitReached("its calls nest too deeply")
        if active:  # a recursive call is widened to an unknown one
            yield Target(TRUE, function.name, arguments, callee=f". {function.name}")
            return
        inner = Frame(frame.interpreter, function, hash((self._here.identity, function)), arguments, self._here, outer)
        inner.entry = tuple(one._replace(depth=inner.depth) for one in entry)
        yield Target(
            TRUE,
            self._name if function.name.startswith(("<", "__call", FORWARD)) and self._name else function.name,
            arguments,
            frame=inner,
        )


def enter(
    caller: Frame, position: Id, function: Scope, arguments: Arguments, applied: int | None = None
) -> Frame | None:
    found = next(_Dispatch(caller, position).enter(function, arguments, caller, applied), None)
    return found.frame if found else None


def outermost(root: Frame, arguments: Arguments) -> Frame:
    """The frame in which a call of a function from nowhere begins."""
    nowhere = Frame(root.interpreter, root.scope.module.scope(), root.identity + 1)
    nowhere.depth = -1
    frame = enter(nowhere, 0, root.scope, arguments) or root
    frame.caller = None
    return frame


def _wrapper(outer: Frame, decorator: Id) -> Made | None:
    """The function that one of the project's decorators puts in the place of its argument."""
    node = outer.nodes[decorator]
    if node[0] != "call" or not outer.program.graph.reached(outer.scope, decorator):
        return None
    made = (leaf for leaf in leaves(outer.value(decorator, (), decorator)) if type(leaf) is Made)
    return next((one for one in made if one.kind == "function" and one.decorators is None), None)


def decorator_entries(outer: Frame, decorator: Id) -> list[entries.Call]:
    """The catalog's entries for a decorator, whether or not it is called first."""
    node, graph = outer.nodes[decorator], outer.program.graph
    is_called = node[0] == "call" and outer.nodes[node[1]][0] == "call"
    return graph.entries(outer.scope, node[1] if node[0] == "call" and is_called else decorator)


def decorator_guards(outer: Frame, decorator: Id) -> list[Branch]:
    site = outer.site(decorator)
    found = []
    for entry in (entry for entry in decorator_entries(outer, decorator) if entry.guard):
        made = outer.nodes[node[1]] if (node := outer.nodes[decorator])[0] == "call" else node
        rank = library.argument(made, entry, entry.subject) if entry.subject and made[0] == "call" else ir.NOTHING
        found.append(
            guard_branch(outer, entry.guard, site, None if rank == ir.NOTHING else outer.value(rank, (), decorator))
        )
    return found


def guard_branch(frame: Frame, result: str, site: Site, equal_to: Value | None = None) -> Branch:
    value = ranks.plain(frame, result, None)
    holds = truth_of(frame, value) if equal_to is None else compare(frame, "Eq", value, equal_to)
    return Branch("guard", holds, site, site, site)


def _after(first: Operand, arguments: Arguments) -> Arguments:
    return replace(arguments, positional=(first, *arguments.positional))


def _under(guard: Guard, found: Iterator[Target]) -> Iterator[Target]:
    return (target._replace(guard=both) for target in found if (both := guard & target.guard) is not FALSE)


def _is_plain(callee: Object) -> bool:
    """Whether a method is known without a look at its receiver."""
    is_static = callee.kind == "function" and callee.scope is not None and callee.scope.owner is not None
    is_member = callee.kind in ("method", "property", "member") and not callee.name.startswith(library.ANY_VALUE)
    return not callee.guess and (is_static or is_member)


def own_arguments(root: Frame) -> Arguments:
    """A function's parameters, as the arguments of another call of it."""
    given = [(name, kind, Ref(root, at, 0)) for at, (name, kind, *_) in enumerate(root.scope.body.signature)]
    return Arguments(
        tuple(one for _, kind, one in given if kind == "positional"),
        {name: one for name, kind, one in given if kind == "keyword"},
        next((one for _, kind, one in given if kind == "*"), None),
        tuple(one for _, kind, one in given if kind == "**"),
    )


def inherited(constructor: Frame, cls: Scope) -> Frame:
    """A constructor at work on a subclass, whose overrides it then calls."""
    given = own_arguments(constructor)
    given = replace(given, positional=(Fresh(Ref(constructor, 0, 0), cls, Arguments()), *given.positional[1:]))
    identity = hash((constructor.identity, cls))
    return constructor.remembered(cls, lambda: Frame(constructor.interpreter, constructor.scope, identity, given))
