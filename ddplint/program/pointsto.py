"""Flow-insensitive, inclusion-based points-to analysis over functions, classes, their instances and catalog types.

There is one object a class, and fields are keyed by class and name. A container is no object: a query carries the
path of keys into it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache

from ddplint.ir.nodes import BASE, NOTHING, TOUCHED, Call, Id, Node
from ddplint.limits import MOST_KEYS, MOST_OBJECTS, MOST_SOURCES
from ddplint.program import library
from ddplint.program.configured import Configured
from ddplint.program.fields import Fields, writes_below
from ddplint.program.hierarchy import INIT, Hierarchy, is_generated
from ddplint.program.names import Names
from ddplint.program.namesakes import Namesakes
from ddplint.program.objects import EMPTY, FOREIGN, INSTANCES, MANY, Object, Objects, resolved
from ddplint.program.places import EACH, Path, key_of, may_match
from ddplint.program.scopes import Point, Scope
from ddplint.program.solver import Solver

Query = tuple[Scope, Id, Path] | tuple[Object, str, Path]  # a node, or a member of an object
_PLAIN = frozenset({"const", "unbound", "exit", "caught", "more", "store", "set item", "yield", "leave", "read"})


class PointsTo:
    def __init__(self, names: Names, hierarchy: Hierarchy, fields: Fields, configured: Configured) -> None:
        self.catalog, self.configured = names.catalog, configured
        self._names, self._hierarchy, self._fields = names, hierarchy, fields
        self._solve = Solver(self._equation, MOST_OBJECTS)
        self._is_open = self._solve.is_open
        self._candidates, self._namesakes = cache(self._calls_named), cache(self._find_namesakes)

    def of(self, scope: Scope, position: Id, path: Path = ()) -> Objects:
        if position == NOTHING or len(path) > MOST_KEYS or scope.nodes[position][0] in _PLAIN:
            return EMPTY
        return self._solve((scope, position, path))

    def member(self, of: Object, name: str, path: Path = ()) -> Objects:
        """What reading an attribute gives. Of a property, that is the property itself."""
        return self._solve((of, name, path))

    def named_callers(self, function: Scope) -> Iterator[tuple[Point, Object]]:
        """The calls that spell out a function, or its class, each with what it calls."""
        if function.owner and function.name != INIT:
            yield from self._namesakes(function.name).of(function)
        for point in self._candidates(function):
            yield from ((point, callee) for reached, callee in self._resolve(point)[0] if reached is function)

    def _resolve(self, call: Point) -> tuple[list[tuple[Scope, Object]], bool]:
        written = _call(call)[1]
        callees = (one for one in resolved(self.of(call.scope, written)) if one.scope)
        found = [(function, one) for one in callees if (function := self.function_of(one))]
        return found, not self._is_open((call.scope, written, ()))

    def _find_namesakes(self, name: str) -> Namesakes:
        reads = ((scope, at) for scope in self._names.mentioning(name) for at in scope.named(name))
        return Namesakes([Point(scope, call) for scope, at in reads for call in scope.calls_of(at)], self._resolve)

    def function_of(self, callee: Object) -> Scope | None:
        if callee.kind == "class" and callee.scope:
            return self._hierarchy.constructor(callee.scope)
        return callee.scope if callee.kind in ("function", "method") else None

    def _equation(self, query: Query) -> Objects:
        if isinstance(query[0], Object):
            return self._member(query[0], str(query[1]), query[2])
        scope, position, path = query[0], int(query[1]), query[2]
        node = scope.nodes[position]
        found = self._node(scope, position, node, path)
        if path:
            return found | self._inserted(scope, position, (), path)
        label = node[1] if node[0] == "parameter" or node[0] == "global" else scope.body.labels.get(position, "")
        for name in (label, node[2]) if node[0] == "attribute" else (label,):
            if kind := self.catalog.type_stand_ins.get(name):
                found |= {Object("typed", name=kind.name, guess=name)}
        if (
            node[0] == "attribute"
            and (named := self.configured.under(node[2], scope))
            and not any(map(self._is_known, found))
        ):
            found = found.union(named)
        return found

    def _is_known(self, one: Object) -> bool:
        is_layer = one.kind == "typed" and self.catalog.types[one.name].has_parameters
        return is_layer or one.kind not in ("typed", "foreign", *INSTANCES) or bool(one.scope and not one.name)

    def _node(self, scope: Scope, position: Id, node: Node, path: Path) -> Objects:
        if static := self._names.static(scope, position):
            return self._values(static, path)
        if node[0] == "attribute":
            return self.read(resolved(self.of(scope, node[1])), node[2], path)
        if node[0] == "call":
            return self._result(scope, node, path)
        if node[0] == "parameter":
            return self._parameter(scope, position, path)
        if node[0] == "phi":
            return self.of(scope, node[2], path) | self.of(scope, node[3], path)
        if node[0] == "carried":
            return self.of(scope, node[1], path) | self.of(scope, node[2], path)
        if node[0] == "item":
            whole = () if path else self.of(scope, node[1])
            sliced = {one for one in whole if one.kind == "typed" and self.catalog.types[one.name].has_axes}
            return self.of(scope, node[1], (key_of(scope.nodes, node[2]), *path)) | sliced
        if node[0] == "unpack":
            return self.of(scope, node[1], ((node[2],) if node[2] >= 0 else EACH, *path))
        if node[0] == "each":
            return self.of(scope, node[1], (EACH, *path))
        if node[0] == "enter":
            return self.of(scope, node[1], (EACH, *path)) | self.of(scope, node[1], path)
        return self._items(scope, node, path) if path else EMPTY

    def _items(self, scope: Scope, node: Node, path: Path) -> Objects:
        key, rest = path[0], path[1:]
        parts: Iterable[tuple[Id, Path]] = ()
        if node[0] == "sequence":
            is_fixed = node[1] == "tuple" and all(scope.nodes[item][0] != "star" for item in node[2])
            items = (item for at, item in enumerate(node[2]) if not is_fixed or may_match(key, (at,)))
            parts = ((item, path if scope.nodes[item][0] == "star" else rest) for item in items)
        elif node[0] == "dict":
            pairs = zip(node[1], node[2], strict=True)
            parts = (
                (value, path if at == NOTHING else rest)
                for at, value in pairs
                if at == NOTHING or may_match(key, key_of(scope.nodes, at))
            )
        elif node[0] == "comprehension":
            parts = ((node[3], rest),)
        elif node[0] == "slice" or node[0] == "star":
            parts = ((node[1], (EACH, *rest)),)
        elif node[0] == "operation" and node[1] in ("Add", "BitOr"):
            parts = ((part, (EACH, *rest)) for part in node[2])
        return _union(self.of(scope, part, keys) for part, keys in parts)

    def _inserted(self, scope: Scope, root: Id, prefix: Path, path: Path) -> Objects:
        """What a scope stores in a place, or puts into the container there."""
        found = EMPTY
        for write, keys in writes_below(scope, root, prefix):
            node = scope.nodes[write.position]
            if len(keys) > len(path) or not all(map(may_match, keys, path)):
                continue
            if node[0] == "store" or node[0] == "set item":
                found |= self.of(scope, node[3], path[len(keys) :])
            elif node[0] == "call" and len(keys) < len(path):
                for value, rest in library.inserted(scope.nodes, node, write.slot, path[len(keys) :]):
                    found |= self.of(scope, value, rest)
        return found

    def _values(self, definitions: Iterable[Object], path: Path) -> Objects:
        found = EMPTY
        for one in definitions:
            if one.kind == "variable":
                found |= self.member(one, "", path)
            elif one.kind == "external" and (constant := self.catalog.constants.get(one.name)):
                found |= library.typed(self.catalog, constant.returns)
            elif not path:
                found |= {one}
        return found

    def _variable(self, home: Scope, name: str, path: Path) -> Objects:
        found = self.of(home, home.body.bindings.get(name, NOTHING), path)
        for store in self._names.reassignments(home, name):
            found |= self.of(store.scope, store.node[3], path) if store.node[0] == "store" else EMPTY
        for scope in self._names.mentioning(TOUCHED + name) if path else ():
            for position in scope.named(name):
                if Object("variable", home, name) in self._names.static(scope, position):
                    found |= self._inserted(scope, position, (), path)
        return found

    def read(self, objects: list[Object], name: str, path: Path) -> Objects:
        found = EMPTY
        for of in objects:
            for one in self.member(of, name):
                if one.kind == "property" and one.scope:
                    found |= self.member(one, "", path)
                elif one.kind == "member" and (value := self.catalog.attributes.get(*one.name.split())):
                    found |= library.typed(self.catalog, value.returns, one.guess) if not path else EMPTY
                elif not path:
                    found |= {one}
            if path:
                found |= self.member(of, name, path)
            if not path and of.kind == "typed" and library.unwraps(self.catalog, of, name):
                found |= {other for other in objects if other.kind in INSTANCES}
        return found

    def _member(self, of: Object, name: str, path: Path) -> Objects:
        cls = of.scope
        if cls and of.kind == "variable":
            return self._variable(cls, of.name, path)
        if cls and not name:  # what a function returns
            return self._returned(cls, path)
        if of.kind in ("module", "external"):
            return self._values(self._names.member(of, name), path)
        if of.kind == "typed":
            is_known = not path and self.catalog.has_member(of.name, name)
            return frozenset({Object("member", None, f"{of.name} {name}", of.guess)}) if is_known else FOREIGN
        if cls is None or of.kind not in ("class", "super", *INSTANCES):
            return FOREIGN if of.kind == "foreign" else MANY if of.kind == "many" else EMPTY
        found = self._class_members(of, cls, name, path)
        if of.kind != "super" and not any(one.kind in ("method", "property", "member") for one in found):
            found |= self._field(of, cls, name, path)
        is_inherited = not found and any(isinstance(base, str) for base in self._hierarchy.order(cls))
        return FOREIGN if is_inherited and not self._fields.is_assigned(name) else found

    def _class_members(self, of: Object, cls: Scope, name: str, path: Path) -> Objects:
        hierarchy = self._hierarchy
        if of.kind == "super" and name == INIT:
            bases = (base for base in hierarchy.order(cls)[1:] if isinstance(base, str) or hierarchy.constructor(base))
            base = next(bases, "builtins.object")
            is_own = isinstance(base, Scope)
            made = hierarchy.constructor(base) if isinstance(base, Scope) else None
            return frozenset({Object("method", made) if is_own else Object("external", name=str(base))})
        members = {hierarchy.member(cls, name, cls if of.kind == "super" else None)}
        if of.kind == "super" and members == {None}:  # a mixin hands on to whatever follows it in a subclass
            members.update(hierarchy.member(one, name, cls) for one in hierarchy.subclasses(cls))
        if of.kind == "family":
            members.update(hierarchy.overrides(cls, name))
        return self._values((_bound(one, of) for one in members if one), path)

    def _field(self, of: Object, cls: Scope, name: str, path: Path) -> Objects:
        writers = self._fields.writers(cls, name, of.kind == "family", bool(path))
        if len(writers) > MOST_OBJECTS:  # a base of many classes, each with its own
            writers = self._fields.writers(cls, name, False, bool(path))
        found = _union(self._inserted(method, 0, (name,), path) for method in writers)
        for base in self._hierarchy.ancestors(cls):
            for field in base.body.signature:
                found |= self._declared(base, field[3], path) if field[0] == name else EMPTY
        order = self._hierarchy.order
        for scope, owner, value in self._fields.outside_stores(name):
            classes = (one.scope for one in self.of(scope, owner) if one.scope and one.scope.kind == "class")
            if any(other in order(cls) or (of.kind == "family" and cls in order(other)) for other in classes):
                found |= self.of(scope, value, path)
        return found

    def _declared(self, scope: Scope, annotation: tuple[str, ...], path: Path) -> Objects:
        """An annotation stands for its class and the subclasses that are in use."""
        found = EMPTY
        for dotted in annotation:
            if dotted.count("[]") == len(path):
                for one in self._names.annotated(scope, dotted.lstrip("[]")):
                    if one.kind == "class":
                        found |= {Object("family", one.scope)}
                    elif one.kind == "external":
                        found |= library.declared(self.catalog, one.name)
        return found

    def _parameter(self, function: Scope, position: Id, path: Path) -> Objects:
        name, kind, default, annotation = function.body.signature[position]
        if position == 0 and function.has_receiver and function.owner:
            is_class = "classmethod" in function.decorator_names or function.name == "__new__"
            return EMPTY if path else frozenset({Object("class" if is_class else "family", function.owner)})
        found = self._declared(function, annotation, path)
        for owner in self._hierarchy.types(function.owner) if function.owner and not path else ():
            if hook := self.catalog.hooks.get(owner.name, function.name):
                found |= library.typed(self.catalog, hook.arguments.get(name, ""))
        if kind in ("*", "**") or library.says_all(self.catalog, found):
            return found
        if is_generated(function) and function.owner:
            found |= self._values(filter(None, [self._hierarchy.member(function.owner, name)]), path)
        elif function.parent:
            found |= self.of(function.parent, default, path)
        if len(self._candidates(function)) > MOST_SOURCES and not function.owner:
            return found
        for point, callee in self.named_callers(function):
            found |= self.of(point.scope, argument_for(function, position, _call(point), callee), path)
            if found > MANY or len(found) > MOST_OBJECTS:
                break
        return found

    def _calls_named(self, function: Scope) -> list[Point]:
        """Of a method's, only those that its namesakes lack."""
        names, hierarchy, owner = self._names, self._hierarchy, function.owner
        wanted: list[tuple[Scope, str]] = []
        if function.name == INIT and owner:
            classes = dict.fromkeys([owner, *hierarchy.subclasses(owner)])
            built = [one for one in classes if hierarchy.constructor(one) is function]
            wanted += [(scope, one.name) for one in built for scope in names.mentioning(one.name)]
            heirs = (one for base in built for one in names.mentioning(BASE + base.name) if one in classes)
            wanted += [(made, INIT) for one in heirs if (made := hierarchy.constructor(one)) and made is not function]
            makers = (one.module.scope(node[1]) for one in built for node in one.nodes if node[0] == "define")
            starts = [Point(maker, 0) for maker in makers if "classmethod" in maker.decorator_names]
            starts += [Point(one.parent, one.definition) for one in built if one.parent]
        else:
            is_inner = bool(function.parent and function.parent.parent and not owner)
            if not owner:
                scopes = (function.module if is_inner else names).mentioning(function.name)
                wanted += [(scope, function.name) for scope in scopes]
            else:
                relatives, own = hierarchy.relatives(owner), hierarchy.relatives_mentioning(owner, function.name)
                wanted += [(one, function.name) for one in own if one not in one.module.mentioning(function.name)]
                if function.name == "__post_init__":
                    wanted += [(made, function.name) for made in filter(None, map(hierarchy.constructor, relatives))]
            starts = [Point(function.parent, function.definition)] if function.parent else []
            if is_inner and function.parent:  # a decorator's factory hands it out, to be called at once
                is_method = function.parent.owner and function.parent.name != INIT
                starts += self._namesakes(function.parent.name).calls if is_method else ()
                starts += self._candidates(function.parent)
        starts += [Point(scope, position) for scope, name in dict.fromkeys(wanted) for position in scope.named(name)]
        return [Point(scope, call) for scope, position in dict.fromkeys(starts) for call in scope.calls_of(position)]

    def _returned(self, function: Scope, path: Path) -> Objects:
        found = self._declared(function, function.body.returns, path)
        if library.says_all(self.catalog, found) or (function.kind == "generator" and not path):
            return found
        rest = path[1:] if function.kind == "generator" else path
        return found | _union(self.of(function, value, rest) for _, value in function.results)

    def _result(self, scope: Scope, call: Call, path: Path) -> Objects:
        callees = resolved(self.of(scope, call[1]))
        found = EMPTY
        for callee in callees:
            if callee.kind == "class" and not path:
                found |= {Object("instance", callee.scope)}
            elif callee.kind in ("function", "method", "partial"):
                found |= self.member(Object("function", callee.scope), "", path)
            elif callee.kind in INSTANCES and callee.scope and not self._hierarchy.types(callee.scope):
                operators = (one for one in self.member(callee, "__call__") if one.kind == "method")
                found |= _union(self.member(Object("function", one.scope), "", path) for one in operators)
            elif callee.kind in ("external", "member"):
                found |= library.result(self, scope, call, callee, path)
        if all(callee.kind == "foreign" for callee in callees):
            found |= library.result(self, scope, call, None, path) or (FOREIGN if callees else EMPTY)
        return found


def argument_for(function: Scope, position: Id, call: Call, callee: Object) -> Id:
    """The argument that a call writes out for a parameter."""
    name, kind, *_ = function.body.signature[position]
    if name in call[3]:
        return call[4][call[3].index(name)]
    index = position - (callee.kind in ("method", "class"))
    return call[2][index] if kind == "positional" and 0 <= index < len(call[2]) else NOTHING


def _bound(member: Object, of: Object) -> Object:
    function = member.scope
    if member.kind != "function" or not function or not function.has_receiver:
        return member
    if function.is_property:
        return Object("property", function)
    return (
        member if of.kind == "class" and "classmethod" not in function.decorator_names else Object("method", function)
    )


def _call(point: Point) -> Call:
    node = point.node
    assert node[0] == "call"
    return node


def _union(sets: Iterable[Objects]) -> Objects:
    return EMPTY.union(*sets)
