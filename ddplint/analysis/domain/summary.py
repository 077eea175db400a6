"""What a function does, in terms of its parameters. It is worked out once, and every call applies it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ddplint.ir.nodes import NOTHING, Id, RegionKind, operands
from ddplint.program.places import Path, Write
from ddplint.program.scopes import Scope
from ddplint.source.text import Span


class Control(NamedTuple):
    """A region, or an exit with the range that it skips."""

    start: Id
    end: Id
    kind: RegionKind | str  # or the kind of the exit
    test: Id  # of an exit, the exit itself
    outcome: bool
    span: Span

    @property
    def is_exit(self) -> bool:
        return self.kind in ("return", "break", "continue")


class Change(NamedTuple):
    """A write that bears on a query. Exactly one of the two paths may be non-empty."""

    write: Write
    below: Path  # the query goes on below what is written
    above: Path  # what is written lies below what is asked for
    is_certain: bool  # the keys match for sure


class Summary:
    """Its result and stores are nodes of the body, and its events are sites; the controls give each its guard."""

    def __init__(self, scope: Scope) -> None:
        self.scope, self.nodes = scope, scope.nodes
        self.end = len(self.nodes)
        self.changes: dict[tuple[Id, Path], list[Change]] = {}
        self._controls: dict[Id, tuple[Control, ...]] = {}
        self._around: dict[Id, tuple[Control, ...]] = {}

    @cached_property
    def regions(self) -> list[Control]:
        """Outer ones first."""
        found = [Control(start, end, kind, *rest) for kind, start, end, *rest in reversed(self.scope.body.regions)]  # type: ignore[arg-type]
        return sorted(found, key=lambda region: (region.start, -region.end))

    @cached_property
    def exits(self) -> list[Control]:
        found = []
        for position, node in enumerate(self.nodes):
            if node[0] == "exit":
                loop = self.nodes[node[3]]
                end = loop[4] if node[3] != NOTHING and loop[0] == "more" else self.end
                found.append(Control(position + 1, end, node[1], position, False, node[4]))
        return found

    def around(self, position: Id) -> tuple[Control, ...]:
        """The regions that hold a node."""
        found = self._around.get(position)
        if found is None:
            found = self._around[position] = tuple([one for one in self.regions if one.start <= position < one.end])
        return found

    def controls(self, position: Id) -> tuple[Control, ...]:
        """The regions and earlier exits that decide whether a node runs, in the order of the code.

        A `raise` is not among them: it ends the job, so nobody waits for the rank that took it.
        """
        found = self._controls.get(position)
        if found is None:
            regions = self.around(position)
            exempt = min((one.test for one in regions if one.kind == "finally"), default=self.end)
            exits = [
                one
                for one in self.exits
                if one.start <= position < one.end and one.kind != "raise"
                if not self._is_cleaned_up(one.test, regions, exempt) and not self.are_alternatives(one.test, position)
            ]
            deciding = [one for one in regions if one.kind not in ("with", "finally")]
            found = self._controls[position] = tuple(sorted(deciding + exits, key=lambda one: one.start))
        return found

    def _is_cleaned_up(self, taken: Id, regions: tuple[Control, ...], since: Id) -> bool:
        return taken >= since and any(one.kind == "finally" and one.test <= taken < one.start for one in regions)

    def relative(self, position: Id, later: Id) -> list[Control]:
        """The controls of a node that are not settled by being at another."""
        settled = self.controls(later)
        return [one for one in self.controls(position) if one not in settled]

    def ending_passes(self, position: Id) -> list[Control]:
        """The exits behind a node that keep it from running in further passes of a loop."""
        ends = [one.end for one in self.around(position) if one.kind == "loop"]
        later = (one for one in self.exits if ends and position < one.test < ends[0])
        return [one for one in later if one.kind == "return" or (one.kind == "break" and one.end in ends)]

    def are_alternatives(self, one: Id, other: Id) -> bool:
        theirs = {(region.test, region.span): region for region in self.around(other) if region.kind == "if"}
        arms = ((region, theirs.get((region.test, region.span))) for region in self.around(one))
        return any(twin and twin.outcome != region.outcome for region, twin in arms)

    def ending(self, position: Id) -> Control | None:
        """The exit that surely follows a node."""
        regions = set(self.around(position))
        for one in self.exits:
            if one.test > position:
                if regions.issuperset(self.around(one.test)):
                    return one
                if one.kind != "raise" and not self.are_alternatives(one.test, position):
                    return None
        return None

    def is_doomed(self, position: Id) -> bool:
        """Whether a node lies in an arm that ends by raising."""
        last = self.ending(position)
        return bool(
            last and last.kind == "raise" and any(one.kind in ("if", "handler") for one in self.around(last.test))
        )

    def flows(self, write: Id, read: Id) -> bool:
        """Whether what is written at one node can still be there at a later one."""
        if self.are_alternatives(write, read):
            return False
        last = self.ending(write)
        if not last or last.test >= read or last.kind in ("break", "continue"):
            return True
        is_final = any(one.kind == "finally" and one.test <= write for one in self.around(read))
        return is_final or (read == self.end and last.kind == "return")

    def tested_at(self, test: Id, before: Id) -> Id:
        """Where the latest branch on a test began."""
        return max((start for start in self._tests.get(test, ()) if start <= before), default=before)

    @cached_property
    def _tests(self) -> dict[Id, list[Id]]:
        first: dict[tuple[Id, Span], Id] = {}
        for region in self.regions:
            first.setdefault((region.test, region.span), region.start)
        found: dict[Id, list[Id]] = {}
        for (test, _), start in first.items():
            found.setdefault(test, []).append(start)
        return found

    def slice(self, position: Id) -> Iterator[Id]:
        """The nodes of this body from which one is computed."""
        pending, seen = [position], {position}
        for current in pending:
            yield current
            fresh = [one for one in operands(self.nodes[current]) if one not in seen]
            seen.update(fresh)
            pending += fresh
