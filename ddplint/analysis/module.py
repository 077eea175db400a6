"""Analyses one file: runs each function that can matter as an entry point, and gathers what was noticed."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from ddplint.analysis import conditions
from ddplint.analysis.interpreter.entries import isolated
from ddplint.analysis.interpreter.handlers import LONE_ERROR
from ddplint.analysis.interpreter.state import Knowledge, Unit, line_offset
from ddplint.analysis.observations import Divergence, Observation
from ddplint.analysis.trace import Act, Event, Site
from ddplint.project import Class, Function, Module
from ddplint.project.classes import annotation_names
from ddplint.project.relevance import COMMUNICATES, EVERYTHING, OBJECT, RANKED, TIMEOUT
from ddplint.project.slices import TESTS
from ddplint.project.syntax import dotted, walk

__all__ = ["Knowledge", "ModuleAnalysis", "Noticed", "analyse_module"]


@dataclass(frozen=True)
class Noticed:
    observation: Observation
    entry: Function
    line: int | None  # the entry's line that leads to it, counted from its `def`: a caller that gets there knows better


@dataclass
class ModuleAnalysis:
    noticed: list[Noticed] = field(default_factory=list)
    called: dict[Function, int] = field(default_factory=dict)  # as bits, the lines that callers led to
    communicating: dict[Site, Event | list[str]] = field(default_factory=dict)  # or just the names on the way to it
    counts: dict[str, int] = field(default_factory=dict)
    crashes: list[tuple[Function, Exception]] = field(default_factory=list)


def analyse_module(knowledge: Knowledge, module: Module) -> ModuleAnalysis:
    conditions.reset()
    unit, analysis = Unit(knowledge, module), ModuleAnalysis()
    counted, cut_short = unit.counted, unit.cut_short
    worth_running = {function: _can_show_a_bug(knowledge, function) for function in module.functions()}
    own = [function for function, worth in worth_running.items() if worth]
    for function, cls in _entry_points(knowledge, module, own):
        try:
            summary = isolated(unit, function, cls)
        except (conditions.TooComplex, RecursionError):
            cut_short.add(function)
            conditions.reset()
            called, unit = unit.called, Unit(knowledge, module)
            unit.called, unit.counted, unit.cut_short = called, counted, cut_short
        except Exception as error:
            analysis.crashes.append((function, error))
        else:
            suspects = (event for event in (summary.events if summary else ()) if event.act is Act.SUSPECT)
            analysis.noticed += [Noticed(event.detail, function, _anchor(event, function, cls)) for event in suspects]
    analysis.noticed = [one for one in analysis.noticed if not any(_pair_up(one, other) for other in analysis.noticed)]
    analysis.called = unit.called
    for function, worth in worth_running.items():
        if not worth and knowledge.relevance.of(function) & COMMUNICATES:
            callees = knowledge.relevance.communicating_calls(function)
            calls = (
                node
                for node in walk(function.statements)
                if isinstance(node, ast.Call) and dotted(node.func) in callees
            )
            unit.communicating.update((Site(function, node), callees[dotted(node.func)]) for node in calls)
    for site, reason in unit.communicating.items():
        if found := knowledge.relevance.route(reason) if isinstance(reason, Function) else reason:
            analysis.communicating[site] = found
    analysis.counts = {what: len(nodes) for what, nodes in counted.items()}
    analysis.counts["cut short"] = sum(function.module is module for function in cut_short)
    unit.release()
    return analysis


def _pair_up(one: Noticed, other: Noticed) -> bool:
    """Whether two short functions are each other's half, for a caller out of sight to call in turn."""
    first, second = one.observation, other.observation
    if not isinstance(first, Divergence) or not isinstance(second, Divergence) or one.entry is other.entry:
        return False
    siblings = one.entry.owner is other.entry.owner and one.entry.is_short and other.entry.is_short
    unit = {one.entry.name, other.entry.name} == {"__enter__", "__exit__"} or first.event.operation == "barrier"
    direct = first.split.site.function is one.entry and second.split.site.function is other.entry
    opposite = sorted(first.ranks + second.ranks) == list(conditions.RANKS) and first.event.pairs_with(second.event)
    return siblings and unit and opposite and (direct or one.entry.name.startswith("__")) and not first.instead


def _entry_points(knowledge: Knowledge, module: Module, own: list[Function]) -> Iterator[tuple[Function, Class | None]]:
    yield from ((function, function.owner) for function in own)
    for cls in module.definitions.values():
        if isinstance(cls, Class):
            inherited = (*_inherited_callers(knowledge, cls), *_mixed_in_guards(knowledge, cls))
            yield from ((method, cls) for method in dict.fromkeys(inherited))


def _can_show_a_bug(knowledge: Knowledge, function: Function) -> bool:
    """False for a function that passes collectives along with nothing in it that could part the ranks."""
    relevance, catalog = knowledge.relevance, knowledge.project.catalog
    traits = relevance.of(function)
    hooks = (
        [catalog.hooks.get(kind.name, function.name) for kind in knowledge.classes.types(function.owner)]
        if function.owner
        else []
    )
    if traits & TIMEOUT or any(hook and hook.in_eval for hook in hooks):
        return True
    if not traits & (COMMUNICATES | RANKED):
        return False
    own = relevance.flowing_into(function, EVERYTHING)
    if not traits & COMMUNICATES:
        return bool(own & RANKED)
    declared = (name[-1] for parameter in function.parameters for name in annotation_names(parameter.annotation))
    takes_data = any(name in catalog.annotation_stand_ins for name in declared)
    may_fail_alone = any(name[-1] == LONE_ERROR for name in function.usage.references)
    if own or any(hooks) or may_fail_alone:
        return True
    return (takes_data or relevance.is_close(function)) and relevance.is_near_collective(function)


def _inherited_callers(knowledge: Knowledge, cls: Class) -> Iterator[Function]:
    """Methods of base classes that test ranks and use what this class makes communicate."""
    relevance, classes = knowledge.relevance, knowledge.classes
    active = [method for method in cls.methods.values() if relevance.of(method) & COMMUNICATES]
    names = {method.name for method in active} | {n for n, writers in cls.writers.items() if set(writers) & set(active)}
    for base in classes.ancestry(cls) if active else ():
        for method in base.methods.values() if isinstance(base, Class) and base is not cls else ():
            uses = not names.isdisjoint(method.own_calls)
            if uses and classes.member(cls, method.name) is method and relevance.flowing_into(method, TESTS) & RANKED:
                yield method


def _mixed_in_guards(knowledge: Knowledge, cls: Class) -> Iterator[Function]:
    """Methods of mixins that test an attribute which only this class assigns, and which may tell the rank."""
    relevance, classes = knowledge.relevance, knowledge.classes
    mixins = (base for base in classes.ancestry(cls) if isinstance(base, Class) and "__init__" not in base.methods)
    for mixin in (base for base in mixins if base is not cls):
        for method in mixin.methods.values():
            foreign = (
                name for name in method.tested_attributes & cls.writers.keys() if not classes.writers(mixin, name)
            )
            flows = (relevance.flowing_into(w, (w.receiver or "", name)) for name in foreign for w in cls.writers[name])
            if any(traits & (RANKED | OBJECT) for traits in flows) and classes.member(cls, method.name) is method:
                yield method


def _anchor(suspect: Event, entry: Function, cls: Class | None) -> int | None:
    operation = getattr(suspect.detail, "event", suspect)
    if cls is not entry.owner and any(link.site.function.owner is cls for link in (*suspect.chain, *operation.chain)):
        return None
    sites = [link.site for link in suspect.chain[1:] if link.site.function is entry]
    if not sites:
        return None
    tests = _inner_tests(suspect.detail) if isinstance(suspect.detail, Divergence) and len(suspect.chain) == 2 else []
    return max(line_offset(entry, node) for node in (sites[0].node, *tests))


def _inner_tests(divergence: Divergence) -> list[ast.expr]:
    """The tests around an exit. A caller whose arguments keep it from the last of them has not seen the bug."""
    function, leaving = divergence.split.site
    branches = (node for node in walk(function.statements) if isinstance(node, ast.If) and divergence.split.is_exit)
    return [node.test for node in branches if node.lineno < leaving.lineno <= (node.end_lineno or 0)]
