"""Runs a writer once for the whole project, and translates what it stored into the unknowns of each unit that asks."""

from __future__ import annotations

from dataclasses import fields, replace
from typing import Any, NamedTuple

from ddplint.analysis import conditions
from ddplint.analysis.conditions import FALSE, TRUE, Condition
from ddplint.analysis.interpreter import entries
from ddplint.analysis.interpreter.state import Frame, Knowledge, Slot, Unit
from ddplint.analysis.trace import Group
from ddplint.analysis.unknowns import FileTest, Symbol, Test
from ddplint.analysis.values import (
    Arguments,
    AxisRank,
    Callee,
    Choice,
    Context,
    Decorated,
    Graph,
    Instance,
    Items,
    Local,
    Many,
    Method,
    Model,
    Partial,
    Super,
    Table,
    Truth,
    Value,
)
from ddplint.project import Class, Function, Module
from ddplint.project.reads import tracked

_COMPOUND = (Arguments, AxisRank, Callee, Choice, Decorated, Graph, Group, Items, Local, Many, Method, Model)
_PARTS = {kind: [part.name for part in fields(kind)] for kind in (*_COMPOUND, Partial, Super, Table, Truth)}


class TiedToItsRun(Exception):
    """A closure or a context, which means nothing outside the unit that made it."""


class _Stores(NamedTuple):
    """What a finished run leaves, in the unknowns of its own unit."""

    own: dict[str, Value]  # attributes of its object, or globals of its module
    others: dict[Slot, Value]  # attributes of the objects that it made
    tests: list[Test]
    spent: int  # of its allowance


def stored_by(unit: Unit, writer: Function, owner: Class | Module, name: str) -> tuple[Value | None, bool]:
    """The value, and whether it is final: not while the writer is still running. Raises `TiedToItsRun`."""
    plainest = unit.classes.enough_for(owner, writer) if isinstance(owner, Class) else owner
    stores = None if unit.stores_of == (writer, plainest) else _stores(unit.knowledge, writer, plainest)
    if stores is None:
        return None, False
    key = (_Translation, writer, owner)
    if key not in unit.known:
        unit.known[key] = _Translation(unit, stores, {plainest: owner})
        unit.allowance -= 0 if unit.stores_of else stores.spent
    value: Value | None = unit.known[key].of(stores.own.get(name))
    return value, True


@tracked()
def _stores(knowledge: Knowledge, writer: Function, owner: Class | Module) -> _Stores | None:
    cls = owner if isinstance(owner, Class) else writer.owner
    with conditions.apart():
        unit = Unit(knowledge, writer.module, (writer, owner))
        allowance = unit.allowance
        try:
            summary = entries.isolated(unit, writer, cls, for_values=True)
        except conditions.TooComplex:
            summary = None
    holder = unit.known.get((Instance, owner), owner)
    own = {name: value for (held_by, name), value in summary.writes.items() if held_by is holder} if summary else {}
    unit.release()
    return _Stores(own, unit.background, unit.unknowns.tests, allowance - unit.allowance)


class _Translation:
    def __init__(self, unit: Unit, stores: _Stores, owners: dict[Any, Any]) -> None:
        self._owners = owners
        self._unit = unit
        self._stores = stores
        self._done: dict[int, Any] = {}

    def of(self, thing: Any) -> Any:
        if id(thing) not in self._done:
            self._done[id(thing)] = self._translated(thing)
        return self._done[id(thing)]

    def _translated(self, thing: Any) -> Any:
        kind = type(thing)
        if kind is Symbol:
            symbol = self._unit.unknowns.symbol(self._key(thing.key), thing.kind, thing.name, thing.made_by)
            symbol.optional |= thing.optional
            symbol.stored_to |= thing.stored_to
            return symbol
        if kind is Condition:
            return self._condition(thing)
        if kind is Instance:
            return self._instance(thing)
        if kind in (tuple, frozenset):
            return kind(map(self.of, thing))
        if kind is FileTest:
            return thing._replace(path=self._key(thing.path))
        if kind in _PARTS:
            return kind(*[self.of(getattr(thing, part)) for part in _PARTS[kind]])
        if kind in (Frame, Context):
            raise TiedToItsRun
        return thing

    def _key(self, key: Any) -> Any:
        """What names an unknown. One that cannot be translated still tells it from all others."""
        try:
            return self.of(key)
        except TiedToItsRun:
            return key

    def _condition(self, condition: Condition) -> Condition:
        if condition in (TRUE, FALSE):
            return condition
        if condition.splits_ranks:
            holds = conditions.test_at(condition.level)
        else:
            test = self._stores.tests[condition.level]
            holds = self._unit.unknowns.test(
                self._key(test.key), test.kind, self._key(test.about), self.of(test.equates)
            )
        translated: Condition = (holds & self.of(condition.high)) | (~holds & self.of(condition.low))
        return translated

    def _instance(self, instance: Instance) -> Instance:
        if instance.site is None:
            cls = self._owners.get(instance.cls, instance.cls)
            known: Instance = self._unit.known.setdefault((Instance, cls), Instance(cls))
            return known
        copy = self._done[id(instance)] = replace(instance)  # its attributes may lead back to it
        try:
            copy.arguments, copy.constructor = self.of(instance.arguments), self.of(instance.constructor)
            held = [(name, value) for (owner, name), value in self._stores.others.items() if owner is instance]
            self._unit.background.update([((copy, name), self.of(value)) for name, value in held])
        except TiedToItsRun:
            del self._done[id(instance)]
            raise
        return copy
