"""All that a model sees of a call."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from ddplint.analysis.domain.events import Branch
from ddplint.analysis.domain.guards import Guard, Guards
from ddplint.analysis.domain.joins import leaves
from ddplint.analysis.domain.values import KIND, MISSING, NONE, Arguments, Made, Operand, Part, Site, Unknown, Value
from ddplint.catalog import Catalog, entries
from ddplint.program import library
from ddplint.program.objects import Object
from ddplint.program.places import Key
from ddplint.program.program import Program
from ddplint.program.scopes import Scope

NO_ENTRY = entries.Call(())


class Surroundings(Protocol):
    """The node that makes the call."""

    @property
    def program(self) -> Program: ...

    @property
    def guards(self) -> Guards: ...

    @property
    def identity(self) -> int: ...

    @property
    def position(self) -> int: ...

    @property
    def site(self) -> Site: ...

    @property
    def subject(self) -> Scope:
        """The function whose analysis has led here."""

    def get(self, *path: Key) -> Value: ...

    def is_muted(self, what: str) -> bool:
        """Whether a context or decorator has turned off "gradients", "gradient-sync" or "uneven-steps" here."""

    def muting(self, what: str) -> Branch | None:
        """The branch that leaves it on, if only some ranks choose a context that turns it off."""

    def is_ruled_out(self, guard: Guard) -> bool:
        """Whether the function raises wherever the guard holds."""

    def seeds(self) -> list[Call]:
        """The calls that seed random numbers before this one, latest first."""

    def steps_before(self, method: str, since: Operand | None) -> int | None:
        """How often a backward, or a method of this name, has run on the way here. A finished loop counts twice.

        None if that is out of sight: the way does not pass `since`, or a loop will come by again.
        """

    def is_raced(self) -> bool:
        """Whether the code that this test guards writes the file that it tests."""


@dataclass(frozen=True, slots=True)
class Call:
    at: Surroundings
    callee: str  # dotted, or a type and a member
    entry: entries.Call
    arguments: Arguments
    receiver: Operand | None = None

    @property
    def name(self) -> str:
        return self.callee.replace(" ", ".").rpartition(".")[2]

    @property
    def catalog(self) -> Catalog:
        return self.at.program.catalog

    @property
    def guards(self) -> Guards:
        return self.at.guards

    @property
    def operands(self) -> list[Operand | None]:
        return [self.receiver, *self.arguments.all()]

    @property
    def first(self) -> Operand | None:
        given = self.arguments.positional
        return given[0] if given else self.argument(self.entry.parameters[0]) if self.entry.parameters else None

    @property
    def subject(self) -> Operand | None:
        if self.entry.subject:
            return self.argument(self.entry.subject)
        return self.receiver if self.entry.on else self.first

    def argument(self, name: str) -> Operand | None:
        """A dotted name goes on into a dictionary, or into the arguments of the call that made an object."""
        if "." not in name:
            found = argument(self.arguments, self.entry.parameters, name) if name else None
            return found or self.arguments.keywords.get(self.entry.aliases.get(name, ""))
        outer, _, inner = name.partition(".")
        whole = self.argument(outer)
        if not whole or whole.get(KIND) == NONE:
            return None
        made = objects(whole)
        return constructor(self.at, made[0]).argument(inner) if made else _item(whole, inner)

    def setting(self, name: str) -> Operand | None:
        """An argument of this call or, for a method, of its object's constructor."""
        found = self.argument(name)
        for made in objects(self.receiver) if not found and name.partition(".")[0] in self.entry.keywords else ():
            found = found or constructor(self.at, made).argument(name)
        return found

    def value(self, name: str) -> Value:
        given = self.argument(name)
        return given.get() if given else NONE

    @property
    def is_open(self) -> bool:
        """Whether there may be arguments out of sight."""
        unseen = (leaf for mapping in self.arguments.mappings for leaf in leaves(mapping.get(("",), KIND)))
        return self.arguments.rest is not None or any(leaf != MISSING for leaf in unseen)

    def made(self, name: str) -> Made:
        at = self.at
        return Made("library", at.identity, None, name, at, self.arguments, self.receiver, self.callee)


def argument(arguments: Arguments, parameters: tuple[str, ...], name: str) -> Operand | None:
    if name in arguments.keywords:
        return arguments.keywords[name]
    if name in parameters[: len(arguments.positional)]:
        return arguments.positional[parameters.index(name)]
    for mapping in arguments.mappings:
        held = leaves(mapping.get((name,), KIND))
        other = leaves(mapping.get(("",), KIND)) if MISSING not in held else held  # under a key that nobody gives
        if other != held and (other == [MISSING] or not all(type(one) is Unknown for one in held)):
            return Part(mapping, ((name,),))
    return None


def _item(whole: Operand, key: str) -> Operand | None:
    return None if whole.get((key,), KIND) == MISSING else Part(whole, ((key,),))


def objects(operand: Operand | None) -> list[Made]:
    return [leaf for leaf in leaves(operand.get(KIND)) if type(leaf) is Made] if operand else []


def constructor(at: Surroundings, made: Made) -> Call:
    """The call that made an object."""
    entry = library.entry_of(
        at.program.catalog, Object("member" if " " in made.callee else "external", name=made.callee)
    )
    return Call(at, made.callee, entry or NO_ENTRY, made.arguments, made.receiver)
