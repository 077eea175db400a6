"""What is known of one line, in words."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.events import Branch, Event
from ddplint.analysis.domain.guards import FALSE, Guard, all_of
from ddplint.analysis.domain.joins import cause_of_guard
from ddplint.analysis.domain.topology import RANKS
from ddplint.analysis.domain.values import Site
from ddplint.analysis.domain.variance import Cause, Variance
from ddplint.analysis.facts import Facts, Resolution, Route, facts
from ddplint.analysis.interpret.dispatch import Target
from ddplint.analysis.interpret.frames import Frame
from ddplint.checks import _wording as wording
from ddplint.checks._code import Code
from ddplint.engine.inquiry import Inquiry
from ddplint.engine.stack import run_deep
from ddplint.finding import Finding
from ddplint.ir.nodes import Id, operands
from ddplint.limits import LimitReached
from ddplint.program.scopes import Point, Scope
from ddplint.report.text import printable

_FACETS = ("value", "number of items", "size", "set of keys", "order")  # as in `Variance`
_MOST_OPERATIONS = 6


def explanation(inquiry: Inquiry, path: str, line: int) -> list[str]:
    """Printable lines; none if nothing is known. `line` counts through all of a notebook's cells."""
    source = inquiry.result.sources.get(path)
    on_line = (
        one
        for one in inquiry.result.findings
        if source and one.location.path == path and source.line_number(one.location) == line
    )
    known = run_deep(lambda: _known(inquiry, path, line))
    return [printable(text) for text in (*known, *_section("Findings", (t for one in on_line for t in _finding(one))))]


def _known(inquiry: Inquiry, path: str, line: int) -> list[str]:
    frames = inquiry.frames(path, line)
    # A lambda's line is first of all that of the statement which holds it.
    for frame in sorted(frames, key=lambda one: (one.scope.name == "<lambda>", -one.scope.number)):
        frame.interpreter.renew_limits()
        try:
            if found := facts(frame, line):
                return list(_Words(Code(inquiry.result.sources), frame, line).sections(found))
        except LimitReached as limit:
            return [f"The analysis of {_named(frame.scope)} stopped, because {limit}."]
        except RecursionError:
            return [f"The analysis of {_named(frame.scope)} stopped, because its values depend on too many others."]
    return []


def _section(title: str, lines: Iterable[str]) -> list[str]:
    body = [f"  {line}" for line in lines]
    return [f"{title}:", *body] if body else []


def _finding(finding: Finding) -> Iterator[str]:
    yield f"{finding.code} ({finding.confidence} confidence) {finding.message}"
    yield from (f"  assumes that {one}" for one in finding.assumptions)


def _named(scope: Scope) -> str:
    return f"`{scope.qualname}`" if scope.parent else f"the top level of {os.path.basename(scope.module.path)}"


def _assuming(assumptions: Iterable[Assumption]) -> str:
    texts = dict.fromkeys(map(str, assumptions))
    return f" (assumes that {', and that '.join(texts)})" if texts else ""


def _origin(cause: Cause) -> str:
    return f"depends on {cause.origin}{_assuming(cause.assumptions)}"


def _reach(route: Route) -> Guard:
    return FALSE if route.branches is None else all_of(one.guard for one in route.branches)


def _who(guard: Guard) -> str:
    guard = guard.granting("assumed")
    if guard is FALSE:
        return "no rank"
    if guard.ranks != RANKS:
        return f"only {wording.who(guard.ranks)}"
    return "perhaps only some ranks" if guard.varies else "every rank"


class _Words:
    def __init__(self, code: Code, frame: Frame, line: int) -> None:
        self._code, self._frame = code, frame
        self._here = Site(frame.scope, (line, 0, line, 0))
        self._words = set(re.findall(r"\w+", code.source(self._here).lines[line - 1]))

    def sections(self, found: Facts) -> Iterator[str]:
        # A branch is listed for a caller only if it divides the ranks there in a way that has not been said.
        routes = [self._route(found.own), *dict.fromkeys(map(self._branch, found.own.branches or ()))]
        said = set(routes)
        for route in found.routes:
            dividing = dict.fromkeys(self._branch(one) for one in route.branches or () if one.guard.varies)
            routes += (self._route(route), *(text for text in dividing if text not in said))
        if found.has_more_routes:
            routes.append("further chains of calls are not shown")
        elif not found.routes and self._frame.scope.kind in ("function", "generator"):
            routes.append(f"no call of {_named(self._frame.scope)} is in sight")
        yield from _section("Reached by", routes)
        yield from _section("Differs between ranks", self._values(found.varying) or ["nothing, as far as is known"])
        yield from _section("Calls", (text for call in found.calls for text in self._call(call, found.own)))

    def _where(self, site: Site) -> str:
        return self._code.where(site, self._here)

    def _route(self, route: Route) -> str:
        calls = " -> ".join(f"{_named(one.scope)} {self._where(Site(one.scope, one.span))}" for one in route.calls)
        start = f"when called from {calls}" if calls else f"within {_named(self._frame.scope)}"
        return f"{_who(_reach(route))}, {start}"

    def _branch(self, branch: Branch) -> str:
        cause, test = cause_of_guard(branch.guard), f"{self._code.condition(branch.test)} {self._where(branch.test)}"
        if branch.site != branch.test:
            test += f", which leads to {self._code.quote(branch.site)},"
        return f"  {test} {_origin(cause) if cause else 'is not known to differ between ranks'}"

    def _values(self, varying: Mapping[Point, Variance]) -> list[str]:
        """An expression is left out where it only hands on what is said of its parts."""
        texts, said = list[str](), dict[Id, set[Cause]]()
        for point, variance in varying.items():
            of_parts = {cause for part in operands(point.node) for cause in said.get(part, ())}
            if name := self._name(point):
                said[point.position] = of_parts.union(filter(None, variance))
                facets = zip(_FACETS, variance, strict=True)
                texts += (f"{name}: its {facet} {_origin(one)}" for facet, one in facets if one and one not in of_parts)
        return list(dict.fromkeys(texts))

    def _name(self, point: Point) -> str:
        is_written_here = point.span != point.scope.span and point.span[0] == self._here.span[0]
        if is_written_here and point.node[0] not in ("each", "unpack", "enter"):
            return self._code.quote(Site(point.scope, point.span))
        return self._variable(point, set())

    def _variable(self, point: Point, seen: set[int]) -> str:
        """Local variables are gone from the IR, but what was assigned to one is labelled with it."""
        node = point.node
        name = node[1] if node[0] == "parameter" or node[0] == "global" else point.scope.body.labels.get(point.position)
        if name in self._words:
            return f"`{name}`"
        seen.add(point.position)
        merged = operands(node)[-2:] if node[0] in ("phi", "carried") else ()
        names = (self._variable(Point(point.scope, at), seen) for at in merged if at not in seen)
        return next(filter(None, names), "")

    def _call(self, call: Resolution, route: Route) -> Iterator[str]:
        written = self._code.quote(Site(call.call.scope, call.call.span))
        callees = dict.fromkeys(filter(None, map(self._target, call.targets)))
        unnamed = "calls a model" if any(event.wrapping for event in call.events) else "is unresolved"
        yield f"{written} {'runs ' + ' or '.join(callees) if callees else unnamed}"
        # A loop's events come again for its next pass.
        firsts = {(event.chain, event.operation): event for event in reversed(call.events)}
        events = (event for event in call.events if firsts[event.chain, event.operation] is event)
        operations = list(dict.fromkeys(self._operation(event, route) for event in events))
        yield from operations[:_MOST_OPERATIONS]
        if operations[_MOST_OPERATIONS:]:
            yield "  and more"
        elif not operations and not callees:
            yield "  whether it communicates is unknown"
        elif not operations and call.call.position in self._frame.program.communicating.get(call.call.scope, ()):
            yield "  could communicate, but is not known to here"
        elif not operations:
            yield "  is not known to communicate"

    def _target(self, target: Target) -> str:
        scope = target.cls or (target.frame and target.frame.scope)
        if scope:
            name = f"{_named(scope)} {self._where(Site(scope, scope.span))}"
        elif target.callee and not target.callee.startswith(". "):
            owner, _, member = target.callee.rpartition(" ")
            name = f"`{member}` of the type `{owner}`" if owner[:1].isalpha() else f"`{member}`"
        else:
            return ""
        return name + _assuming(one for one in target.guard.assumptions if one.kind is not Assumed.OVERRIDE)

    def _operation(self, event: Event, route: Route) -> str:
        guard = all_of(one.guard for one in event.branches) & event.guard
        name = f"`{event.operation}`" if event.kind == "collective" else f"a model's {event.operation}"
        what = self._code.operation(event.chain, f"the flag `{event.operation}`" if event.kind == "flag" else name)
        when = " if the job is sharded" * event.is_sharded
        who = f", on {_who(guard)}" if _who(guard) not in ("every rank", _who(_reach(route))) else ""
        return f"  communicates{when}: {what}{who}{_assuming(guard.assumptions)}"
