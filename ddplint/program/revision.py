"""A program in which a few modules were edited, for an editor that cannot wait for the whole to be linked again.

Questions about the other modules are put to the earlier program. So what an edit changes there is not seen, and the
answers are a draft.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from functools import cache
from typing import Any

from ddplint.ir.nodes import Id, ModuleIR
from ddplint.program.effects import Effects, Sites
from ddplint.program.objects import Object
from ddplint.program.program import Program
from ddplint.program.scopes import Module, Point, Scope, last_name

CLOSURES = ("communicating", "creating", "timing", "exiting", "sending", "seeding", "stepping")
GATHERED = ("handlers", "messages", "frozen", "muting")  # the other answers that take a search of all the code
_INHERITED = {
    "hierarchy": ("subclasses", "relatives", "relatives_mentioning", "overrides", "constructor"),
    "fields": ("writers",),
    "points_to": ("_solve", "_candidates"),
    "absence": ("may_test_rank",),
}


class Revision:
    def __init__(self, earlier: Program, files: Mapping[str, ModuleIR]) -> None:
        self._earlier, names = earlier, earlier.names
        whole = {**{path: module.ir for path, module in names.modules.items()}, **files}
        program = Program(names.layout.root, whole, earlier.catalog, (), earlier.sharding, earlier.settings, names)
        self.program, self._edited = program, {path: program.names.modules[path] for path in files}
        self._twins: dict[Scope, Scope] = {}
        self.changed: set[Scope] = set()  # and, once the closures are known, those that have gained an effect
        for path, module in self._edited.items():
            before = _by_name(names.modules[path])
            for name, scope in _by_name(module).items():
                if name in before:
                    self._twins[before[name]] = scope
                if name not in before or _code(before[name]) != _code(scope):
                    self.changed.add(scope)
        self._rewritten, self._origins = frozenset(self.changed), {new: old for old, new in self._twins.items()}
        self._kinds = cache(_kinds)
        self._inherit()
        self._close()

    def twin(self, scope: Scope) -> Scope | None:
        """What one of the earlier program's scopes has become."""
        return self._twins.get(scope) if scope.module.path in self._edited else scope

    def _inherit(self) -> None:
        program, earlier = self.program, self._earlier
        for part, questions in _INHERITED.items():
            for name in questions:
                own, other = (getattr(getattr(one, part), name) for one in (program, earlier))
                setattr(getattr(program, part), name, self._delegating(own, other))
        for name in GATHERED:
            setattr(program, name, self._carried(getattr(earlier, name)))
        self._added: dict[Scope, list[Point]] = {}
        for call in self._new_nodes():
            for function in program.graph.reached(*call):
                self._added.setdefault(function, []).append(call)
        program.flows.callers, program.spelling = cache(self._callers), cache(self._spelling)

    def _delegating(self, own: Callable[..., Any], earlier: Callable[..., Any]) -> Callable[..., Any]:
        kept = cache(lambda *key: self._carried(earlier(*key)))
        return lambda *key: own(*key) if self._is_edited(key[0]) else kept(*key)

    def _is_edited(self, key: Any) -> bool:
        """Whether a question is about a scope of an edited module, or a member of an object there."""
        subject = key[0] if type(key) is tuple else key
        scope = subject.scope if type(subject) is Object else subject
        return (scope.module.path if scope else subject.name) in self._edited

    def _carried(self, answer: Any) -> Any:
        if type(answer) is dict:
            return {new: value for key, value in answer.items() for new in self._moved(key)}
        if type(answer) in (list, tuple, set, frozenset):
            return type(answer)([new for one in answer for new in self._moved(one)])
        return next(iter(self._moved(answer)), None)

    def _moved(self, one: Any) -> Iterable[Any]:
        """In a function that has changed, a node stands for all those that are spelled like it."""
        scope = one if type(one) is Scope else getattr(one, "scope", None)
        if not scope or (twin := self.twin(scope)) is scope:
            return (one,)
        if not twin or one is scope:
            return (twin,) if twin else ()
        if type(one) is Point and twin in self._rewritten:
            return [Point(twin, at) for at in self._kinds(twin).get(_kind(*one), ())]
        return (one._replace(scope=twin),)

    def _new_nodes(self) -> Iterator[Point]:
        for scope in sorted(self._rewritten):
            before = self._kinds(self._origins[scope]) if scope in self._origins else {}
            for kind, positions in self._kinds(scope).items():
                yield from (Point(scope, at) for at in positions if len(before.get(kind, ())) < len(positions))

    def _callers(self, function: Scope) -> list[Point]:
        origin = self._origins.get(function) if function.module.path in self._edited else function
        kept = self._carried(self._earlier.flows.callers(origin)) if origin else ()
        return sorted({*kept, *self._added.get(function, ())})

    def _spelling(self, text: str) -> list[Scope]:
        sought = text.encode(errors="replace")
        added = (one for one in self._rewritten if sought in one.module.ir.scopes[one.number][5])
        return sorted({*self._carried(self._earlier.spelling(text)), *added})

    def _close(self) -> None:
        """Searches only the functions that have changed, and follows only the effects that are new."""
        program, earlier = self.program, self._earlier
        names = copy(program.names)
        names.narrow(self._edited.values(), self._rewritten)
        effects = program.effects = _Extending(
            names, program.hierarchy, program.points_to, program.graph, program.flows
        )
        effects.added, effects.handing = self._added, self._carried(earlier.effects.handing)
        effects.wrapped = self._carried(earlier.effects.wrapped)
        for name, holders in earlier.effects.changed_fields.items():
            pairs = ((self.twin(holder), self._carried(owner)) for holder, owner in holders)
            effects.changed_fields[name] = [(holder, owner) for holder, owner in pairs if holder and owner]
        for name in CLOSURES:
            sites: Sites = getattr(earlier, name)
            effects.known = {scope: found for scope, found in sites.items() if self.twin(scope) is scope}
            edited = (Point(scope, at) for scope in self._twins for at in sites.get(scope, ()))
            for scope, position in self._carried(list(edited)):
                effects.known.setdefault(scope, set()).add(position)
            grown: Sites = getattr(program, name)
            self.changed.update(scope for scope, found in grown.items() if found != effects.known.get(scope))


class _Extending(Effects):
    known: Sites
    added: dict[Scope, list[Point]]  # the new calls of each function

    def closure(self, direct: Iterable[Point], *options: Any, **named: Any) -> Sites:
        calls = (call for function, calls in self.added.items() if function in self.known for call in calls)
        found = super().closure([*direct, *calls], *options, **{**named, "settled": self.known})
        return self.known | {scope: sites | self.known.get(scope, set()) for scope, sites in found.items()}


def _by_name(module: Module) -> dict[tuple[str, int], Scope]:
    seen: Counter[str] = Counter()
    found = {}
    for scope in map(module.scope, range(len(module.ir.scopes))):
        seen[scope.qualname] += 1
        found[scope.qualname, seen[scope.qualname]] = scope
    return found


def _code(scope: Scope) -> object:
    """Without the places and scope numbers, which an edit further up shifts."""
    nodes = [node[:-1] if type(node[-1]) is tuple or node[0] == "define" else node for node in scope.nodes]
    return nodes, [region[:-1] for region in scope.body.regions], len(scope.body.decorators)


def _kind(scope: Scope, position: Id) -> tuple[str, str]:
    node = scope.nodes[position]
    return node[0], node[2] if node[0] == "store" else last_name(scope.nodes, position)


def _kinds(scope: Scope) -> dict[tuple[str, str], list[Id]]:
    found: dict[tuple[str, str], list[Id]] = {}
    for position in range(len(scope.nodes)):
        found.setdefault(_kind(scope, position), []).append(position)
    return found
