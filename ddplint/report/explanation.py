"""What is known of one line, in words."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator

from ddplint.analysis.domain.assumptions import Assumption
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
from ddplint.ir.nodes import operands
from ddplint.limits import LimitReached
from ddplint.program.scopes import Point, Scope
from ddplint.report.text import printable

_FACETS = ("value", "number of items", "size", "keys", "order")  # as in `Variance`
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
    for frame in sorted(reversed(frames), key=lambda one: one.scope.name == "<lambda>"):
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
        routes = [text for route in (found.own, *found.routes) for text in self._route(route)]
        if found.has_more_routes:
            routes.append("further chains of calls are not shown")
        elif not found.routes and self._frame.scope.kind in ("function", "generator"):
            routes.append(f"no call of {_named(self._frame.scope)} is in sight")
        yield from _section("Reached by", routes)
        values = dict.fromkeys(text for point, one in found.varying.items() for text in self._value(point, one))
        yield from _section("Differs between ranks", values or ["nothing, as far as is known"])
        yield from _section("Calls", (text for call in found.calls for text in self._call(call)))

    def _where(self, site: Site) -> str:
        return self._code.where(site, self._here)

    def _route(self, route: Route) -> Iterator[str]:
        calls = " -> ".join(f"{_named(one.scope)} {self._where(Site(one.scope, one.span))}" for one in route.calls)
        who = "no rank" if route.branches is None else _who(all_of(one.guard for one in route.branches))
        yield f"{who}, {f'when called from {calls}' if calls else f'within {_named(self._frame.scope)}'}"
        # The function's own branches are listed once, unless a caller's arguments make them divide the ranks.
        shown = (one for one in route.branches or () if one.guard.varies or not calls)
        yield from dict.fromkeys(f"  {self._branch(one)}" for one in shown)

    def _branch(self, branch: Branch) -> str:
        cause, test = cause_of_guard(branch.guard), f"{self._code.quote(branch.test)} {self._where(branch.test)}"
        if branch.site != branch.test:
            test += f", which leads to {self._code.quote(branch.site)},"
        return f"{test} {_origin(cause) if cause else 'is not known to differ between ranks'}"

    def _value(self, point: Point, variance: Variance) -> Iterator[str]:
        site = Site(point.scope, point.span)
        is_written_here = site.span != point.scope.span and site.span[0] == self._here.span[0]
        name = self._variable(point, set())
        if is_written_here and point.node[0] not in ("each", "unpack", "enter"):
            name = self._code.quote(site)
        for facet, cause in zip(_FACETS, variance, strict=True):
            if name and cause:
                yield f"{name}: its {facet} {_origin(cause)}".replace("keys depends", "set of keys depends")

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

    def _call(self, call: Resolution) -> Iterator[str]:
        written = self._code.quote(Site(call.call.scope, call.call.span))
        callees = dict.fromkeys(filter(None, map(self._target, call.targets)))
        yield f"{written} {'runs ' + ' or '.join(callees) if callees else 'is unresolved'}"
        operations = list(dict.fromkeys(map(self._operation, call.events)))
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
            name = f"`{member}` of a {owner}" if owner[:1].isalpha() else f"`{member}`"
        else:
            return ""
        return name + _assuming(target.guard.assumptions)

    def _operation(self, event: Event) -> str:
        guard = all_of(one.guard for one in event.branches) & event.guard
        name = f"`{event.operation}`" if event.kind == "collective" else f"a model's {event.operation}"
        what = self._code.operation(event.chain, f"the flag `{event.operation}`" if event.kind == "flag" else name)
        when = " if the job is sharded" * event.is_sharded
        return f"  communicates{when}: {what}, on {_who(guard)}{_assuming(guard.assumptions)}"
