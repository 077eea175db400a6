"""Answers questions about the loaded entries."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Any, Generic, TypeVar

from ddplint.catalog.entries import Activity, Axis, Call, Hook, StandIn, Strategy, Type, Value, Variable

Entry = Call | Value | Type | Hook | Variable | StandIn | Strategy | Axis | Activity
T = TypeVar("T")


class DottedNames(Generic[T]):
    """Finds the entry with the same last part and the longest prefix. Later entries replace earlier ones."""

    def __init__(self, entries: Iterable[tuple[str, T]]) -> None:
        self._exact = dict(entries)
        self._patterns = [(name, entry) for name, entry in self._exact.items() if "*" in name]
        self._found: dict[str, T | None] = {}

    def get(self, dotted: str) -> T | None:
        if dotted not in self._found:
            self._found[dotted] = self._search(dotted)
        return self._found[dotted]

    def _search(self, dotted: str) -> T | None:
        *path, last = dotted.split(".")
        for length in range(len(path), 0, -1):
            if entry := self._exact.get(".".join([*path[:length], last])):
                return entry
        return next((entry for pattern, entry in self._patterns if fnmatchcase(dotted, pattern)), None)


class Members(Generic[T]):
    """Finds an entry by type and bare name, through `inherits`."""

    def __init__(self, types: dict[str, Type], entries: Iterable[tuple[str, str, T]]) -> None:
        self._types = types
        self._exact = {(owner, name): entry for owner, name, entry in entries}
        self._prefixes = [(owner, name[:-1], entry) for (owner, name), entry in self._exact.items() if name[-1] == "*"]
        self._found: dict[tuple[str, str], T | None] = {}

    def get(self, owner: str, name: str) -> T | None:
        if (owner, name) not in self._found:
            self._found[owner, name] = next(self._search(owner, name), None)
        return self._found[owner, name]

    def _search(self, owner: str, name: str) -> Iterator[T]:
        while owner:
            if (owner, name) in self._exact:
                yield self._exact[owner, name]
            yield from (entry for on, prefix, entry in self._prefixes if on == owner and name.startswith(prefix))
            owner = self._types[owner].inherits if owner in self._types else ""


class Catalog:
    def __init__(self, entries: Iterable[Entry], digest: str = "") -> None:
        self.entries = tuple(entries)
        self._by_kind: dict[type, list[Any]] = {}
        for entry in self.entries:
            self._by_kind.setdefault(type(entry), []).append(entry)
        self.digest = digest  # changes whenever the entries do
        calls, values, stand_ins = self.all(Call), self.all(Value), self.all(StandIn)
        self.next_case = {first: second for first, second in pairwise(calls) if second.otherwise}
        calls = [call for call in calls if not call.otherwise]
        self.types = {kind.name: kind for kind in self.all(Type)}
        self.classes = DottedNames((name, kind) for kind in self.all(Type) for name in kind.classes)
        self.functions = DottedNames((name, call) for call in calls if not call.on for name in call.names)
        self.constants = DottedNames((name, value) for value in values if not value.on for name in value.names)
        self.methods = Members(self.types, ((on, n, call) for call in calls for on in call.on for n in call.names))
        self.attributes = Members(self.types, ((on, n, v) for v in values for on in v.on for n in v.names))
        self.unwrapping = {name for value in values if value.returns == "unwrapped" for name in value.names}
        self.axes = {name: axis.name for axis in self.all(Axis) for name in (axis.name, *axis.dimensions)}
        self.result_types = {result: kind.name for kind in self.types.values() for result in kind.results}
        self.unwrapped_types = {kind.unwraps_to for kind in self.types.values() if kind.unwraps_to}
        wrappers = {call.shards for call in calls if call.shards}
        wrappers |= {call.wraps for call in calls if call.wraps and self.methods.get(call.wraps, "__call__")}
        wrappers |= self.unwrapped_types | {name for name, kind in self.types.items() if kind.forward}
        self.wrappers = wrappers
        self.wrapper_methods = {n for call in calls if call.collective and wrappers & {*call.on} for n in call.names}
        agreed = ((name, one) for one in calls if one.on and one.returns == "agreed" for name in one.names)
        self.agreeing = {name for name, one in agreed if one.payload or one.collective == f"all_{name}"}
        self.typed_methods = {name for call in calls if set(call.on) - {"tensor"} for name in call.names}
        self.hooks = Members(self.types, ((on, n, h) for h in self.all(Hook) for on in h.on for n in h.names))
        self.packages = {name.partition(".")[0] for call in calls if not call.on for name in call.names}
        self.random_packages = {n.partition(".")[0] for call in calls if call.returns == "random" for n in call.names}
        self.variables = {name: variable for variable in self.all(Variable) for name in variable.names}
        self.strategies = {strategy.name: strategy for strategy in self.all(Strategy)}
        self.activities = DottedNames((name, one.does) for one in self.all(Activity) for name in one.names)
        self.method_activities = {name: one.does for one in self.all(Activity) for name in one.methods}
        self.type_stand_ins = {name: kind for kind in self.types.values() for name in kind.stand_ins}
        self.parameter_stand_ins = {name: entry.returns for entry in stand_ins for name in entry.parameters}
        self.attribute_stand_ins = {name: entry.returns for entry in stand_ins for name in entry.attributes}
        self._other_meanings = {name: entry.unless_of for entry in stand_ins for name in entry.attributes}
        self.function_stand_ins = {name: entry.returns for entry in stand_ins for name in entry.functions}
        self.annotation_stand_ins = {name: entry.returns for entry in stand_ins for name in entry.annotations}

    def all(self, kind: type[T]) -> list[T]:
        return self._by_kind.get(kind, [])

    def stand_in_of(self, owner: str, attribute: str) -> str | None:
        """The result that an attribute stands in for, given what its object is called."""
        if (
            attribute not in self.attribute_stand_ins
            and self.attribute_stand_ins.get(attribute.lstrip("_")) == "loader"
        ):
            return "loader"
        word = self.attribute_stand_ins.get(attribute)
        return None if word and any(part in owner.lower() for part in self._other_meanings[attribute]) else word

    def knows(self, dotted: str) -> bool:
        return bool(self.functions.get(dotted) or self.classes.get(dotted) or self.constants.get(dotted))

    def has_member(self, owner: str, name: str) -> bool:
        return bool(self.methods.get(owner, name) or self.attributes.get(owner, name))
