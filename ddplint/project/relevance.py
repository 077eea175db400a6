"""Which functions can matter: fixpoints over resolved names, worked out only as far as they are asked about.

`of` is quick and coarse: what a function mentions, through any number of calls. `flowing_into` is asked only where
that found a rank or the like, and tells whether it can reach a result, a store or a test.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable
from itertools import islice

from ddplint.catalog.entries import DATA_RESULTS, RANK_RESULTS, Call, Type, Value
from ddplint.project import mentions
from ddplint.project.classes import CONSTRUCTORS, Classes
from ddplint.project.definitions import Function, Global
from ddplint.project.fixpoint import Fixpoint
from ddplint.project.mentions import Field, Target
from ddplint.project.project import Project
from ddplint.project.reads import tracked
from ddplint.project.slices import RESULT, TESTS, TEXT, Slices
from ddplint.project.syntax import Dotted, dotted, usage_of

COMMUNICATES = 1  # may communicate, or set a control flag
CREATES = 2  # may make the default process group
TIMEOUT = 4  # may give it a timeout
RANKED = 8  # a rank, a rank test or a wrapped model
LOCAL = 16  # a clock, a loader or a seed
OBJECT = 32  # an object of a framework, or a function that communicates
WRAPS = 64  # among what is ranked is a wrapped model
EFFECTS = COMMUNICATES | CREATES | TIMEOUT
VALUES = RANKED | LOCAL | WRAPS
EVERYTHING: Dotted = ()
_RESULT_TRAITS = {
    **dict.fromkeys(RANK_RESULTS, RANKED),
    **dict.fromkeys(("clock", "loader", "batch", "share", "generator"), LOCAL),
    **dict.fromkeys(("world-group", "group", mentions.SPEAKER), OBJECT),
}

_MAX_ROUTES = 12

Output = tuple[Function, Dotted]


class Relevance:
    def __init__(self, project: Project, classes: Classes) -> None:
        self._project = project
        self.reads = project.reads
        self.memo = project.memo
        self._classes = classes
        self._catalog = project.catalog
        self._coarse = Fixpoint(project.reads, self._mentioned)
        self._fine = Fixpoint(project.reads, self._flowing)
        self._slices: dict[Function, Slices] = {}
        self._targets: dict[Function | Global, tuple[dict[Dotted, list[Target]], int]] = {}
        calls, values = self._catalog.all(Call), self._catalog.all(Value)
        self.active_types = {on for call in calls if call.collective or call.backward for on in call.on}
        self._data_names = {name for name, word in self._catalog.parameter_stand_ins.items() if word in DATA_RESULTS}
        self._flags = {name for value in values if value.control_flag for name in value.names}
        self._rank_attributes = {name for v in values if v.returns in RANK_RESULTS for name in v.names} - {"rank"}

    def of(self, node: Function | Global) -> int:
        return self._coarse.of(node)

    def flowing_into(self, function: Function, target: Dotted) -> int:
        return self._fine.of((function, target))

    def is_close(self, function: Function) -> bool:
        """Whether it makes a collective or file test itself, or calls something that tests a rank and communicates."""
        for target in (target for targets in self._targets_of(function).values() for target in targets):
            if isinstance(target, Function):
                if self.is_lopsided(target):
                    return True
            elif self._traits(function, target) & COMMUNICATES or getattr(target, "returns", "") == "file-test":
                return True
        names = (*(name[-1] for name in function.usage.stores), *(parameter.arg for parameter in function.parameters))
        return any(name in self._flags or name in self._data_names for name in names)

    def is_near_collective(self, function: Function) -> bool:
        """False if only a table of functions leads to one, as from every model's forward to some losses."""
        waiting, seen = [function], {function}
        for step in islice(waiting, _MAX_ROUTES):
            if any(name[-1] in self._flags for name in step.usage.stores):
                return True
            for target in (target for targets in self._targets_of(step).values() for target in targets):
                if isinstance(target, Function) and target not in seen and self.of(target) & COMMUNICATES:
                    seen.add(target)
                    waiting.append(target)
                elif self._traits(step, target) & COMMUNICATES or self._is_alias_of_one(target):
                    return True
        return len(waiting) > _MAX_ROUTES

    def _is_alias_of_one(self, target: Target) -> bool:
        is_table = isinstance(target, Global) and any(type(value) is ast.Dict for value in target.values)
        return isinstance(target, Global) and not is_table and bool(self.of(target) & COMMUNICATES)

    def is_lopsided(self, function: Function, depth: int = 2) -> bool:
        """Whether it, or a function that it calls, both tests a rank and communicates."""
        if not self.of(function) & COMMUNICATES:
            return False
        callees = self.communicating_calls(function).values() if depth > 1 and function.is_short else ()
        return bool(self.flowing_into(function, TESTS) & RANKED) or any(self.is_lopsided(c, depth - 1) for c in callees)

    def wraps_in_place(self, function: Function) -> bool:
        targets = (target for targets in self._targets_of(function).values() for target in targets)
        return bool(self.of(function) & WRAPS) and any(isinstance(one, Call) and one.in_place for one in targets)

    def communicating_calls(self, function: Function) -> dict[Dotted, Function]:
        called = self._targets_of(function).items()
        return {n: t for n, targets in called for t in targets if isinstance(t, Function) and self.of(t) & COMMUNICATES}

    def route(self, function: Function) -> list[str]:
        """The shortest chain of names from a function that communicates to a collective, if one is near."""
        routes, seen = [([function.name], function)], {function}
        for route, step in islice(routes, _MAX_ROUTES):
            for name, targets in sorted(self._targets_of(step).items()):
                for target in targets:
                    if isinstance(target, Call | Value) and self._traits(step, target) & COMMUNICATES:
                        return [*route, name[-1]]
                    if isinstance(target, Function) and target not in seen and self.of(target) & COMMUNICATES:
                        seen.add(target)
                        routes.append(([*route, name[-1]], target))
        return []

    def _targets_of(self, node: Function | Global) -> dict[Dotted, list[Target]]:
        reads = self._project.reads
        if node not in self._targets:
            outer, reads.mask = reads.mask, 0
            reads.note("file", node.module.path)
            scope = node if isinstance(node, Function) else node.module.body
            usage = node.usage if isinstance(node, Function) else usage_of(filter(None, node.values))
            found: dict[Dotted, list[Target]] = {}
            idle = scope.locals.difference(scope.imports, self._catalog.parameter_stand_ins, self._rank_attributes)
            for name in usage.references:
                if len(name) == 1 and name[0] in idle and name not in usage.calls:
                    continue
                is_own = (
                    name[0] in scope.locals or name[0] in scope.imports or name[0] in ("", "super", *usage.declared)
                )
                lookup = self._named if is_own else self._named_in_module
                if targets := lookup(scope if is_own else scope.module.body, name, name in usage.calls):
                    found[name] = targets
            variables = self._catalog.variables.keys() & usage.strings
            if variables and any(name[-1] in ("environ", "getenv", "get") for name in usage.references):
                found.update(((TEXT, text), [self._catalog.variables[text].returns]) for text in variables)
            reads.keep(self._targets, node, (found, reads.mask))
            reads.mask = outer
        reads.mask |= self._targets[node][1]
        return self._targets[node][0]

    def _named(self, scope: Function, name: Dotted, called: bool) -> list[Target]:
        targets: list[Target] = [*filter(None, mentions.targets(self._project, self._classes, scope, name, called))]
        return [*targets, "rank"] if name[-1] in self._rank_attributes else targets

    @tracked()
    def _named_in_module(self, body: Function, name: Dotted, called: bool) -> list[Target]:
        return self._named(body, name, called)

    def _mentioned(self, node: Function | Global) -> tuple[int, Iterable[tuple[Function | Global, int]]]:
        edges: set[tuple[Function | Global, int]] = set()
        scope, traits = node if isinstance(node, Function) else node.module.body, 0
        if isinstance(node, Global):
            edges |= {(writer, VALUES | OBJECT) for writer in _writers(node)}
        elif any(len(name) > 1 and name[-1] in self._flags for name in node.usage.stores):
            traits = COMMUNICATES
        for targets in self._targets_of(node).values():
            for target in targets:
                if isinstance(target, Function | Global):
                    built_at_import = isinstance(node, Global) and target.name in CONSTRUCTORS
                    edges.add(
                        (target, (0 if built_at_import else EFFECTS) | (VALUES | OBJECT if _gives(target) else 0))
                    )
                elif isinstance(target, Field):
                    edges.add((target.writer, VALUES))
                else:
                    traits |= self._traits(scope, target)
        return traits, edges

    def _flowing(self, output: Output) -> tuple[int, Iterable[tuple[Output, int]]]:
        function, wanted = output
        if not self.of(function) & (VALUES | OBJECT | COMMUNICATES):
            return 0, ()
        found = self._targets_of(function)
        names = found.keys() if wanted == EVERYTHING else found.keys() & self._slices_of(function).sources(wanted)
        edges: set[tuple[Output, int]] = set()
        traits = 0
        for name in names:
            called = name in function.usage.calls
            for target in found[name]:
                if isinstance(target, Function):
                    if self.of(target) & (VALUES | OBJECT):
                        edges.add(((target, RESULT), VALUES | (OBJECT if wanted != EVERYTHING else 0)))
                    traits |= OBJECT if not called and not target.is_property and self.of(target) & COMMUNICATES else 0
                elif isinstance(target, Field):
                    edges.add(((target.writer, (target.writer.receiver or "", target.name)), VALUES))
                elif isinstance(target, Global):
                    if self.of(target) & VALUES:
                        edges |= {
                            ((writer, (target.name,)), VALUES) for writer in {target.module.body, *_writers(target)}
                        }
                elif not (target is mentions.SPEAKER and wanted == EVERYTHING and _is_only_kept(function, name)):
                    own = self._traits(function, target)
                    traits |= own & (VALUES | OBJECT) | (OBJECT if own & COMMUNICATES and not called else 0)
        return traits, edges

    def _slices_of(self, function: Function) -> Slices:
        if function not in self._slices:
            body = function.node.body if function.qualname else function.statements  # a module's functions stand alone
            self._slices[function] = Slices(body, function.usage.declared)
        return self._slices[function]

    def _traits(self, scope: Function, target: Target) -> int:
        if isinstance(target, str):
            return _RESULT_TRAITS.get(target, 0)
        if isinstance(target, Type):
            return OBJECT if target.name in self.active_types else 0
        if not isinstance(target, Call | Value):
            return 0
        traits = _RESULT_TRAITS.get(target.returns, 0) | (COMMUNICATES if target.collective else 0)
        if isinstance(target, Call):
            traits |= 0 if RANK_RESULTS.isdisjoint(target.returns_tuple) else RANKED
            traits |= COMMUNICATES if target.first or target.backward else 0
            traits |= (RANKED if target.guard or target.spawns else 0) | (RANKED | WRAPS if target.wraps else 0)
            traits |= (CREATES if target.creates in ("world", "mesh") else 0) | (LOCAL if target.seeds else 0)
            traits |= OBJECT if target.timeout or target.handlers else 0
            traits |= TIMEOUT if target.timeout and target.timeout in scope.module.source.text else 0
        return traits


def _writers(variable: Global) -> list[Function]:
    """The functions that assign it, with the module's body if one expression does not tell its value."""
    plain = len(variable.values) == 1 and variable.values[0]
    return [*variable.module.writers.get(variable.name, ()), *([] if plain else [variable.module.body])]


def _is_only_kept(function: Function, maker: Dotted) -> bool:
    """Whether a constructor just stores the object that it builds, for other methods to use."""
    usage = function.usage
    holders = [
        name for name, values in usage.assigned.items() if maker in (dotted(getattr(v, "func", v)) for v in values)
    ]
    kept = holders and all(len(name) == 2 and name[0] == function.receiver for name in holders)
    used = any(name[:2] in holders and (len(name) == 2 or name in usage.calls) for name in usage.references)
    return function.name in CONSTRUCTORS and bool(kept) and not used


def _gives(node: Function | Global) -> bool:
    """Whether a caller can get anything from it: one that only logs on rank 0 passes no rank on."""
    if isinstance(node, Global):
        return True
    usage = node.usage
    return bool(usage.returns or usage.yields or usage.declared or any(len(name) > 1 for name in usage.stores))
