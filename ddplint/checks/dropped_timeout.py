"""DDP302: a timeout is accepted or built but never reaches the process group."""

from __future__ import annotations

import ast
import os
from dataclasses import replace

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.values import Site
from ddplint.analysis.matching.candidates import Candidate
from ddplint.analysis.matching.timeouts.candidates import Drop, Ignored, Unread
from ddplint.analysis.matching.timeouts.groups import Creation
from ddplint.checks import _timeouts as timeouts
from ddplint.checks._code import Code
from ddplint.checks._timeout_edits import passing_on
from ddplint.finding import Finding, Step, Symptom
from ddplint.ir.builder import span
from ddplint.ir.nodes import NOTHING

_DROPPED = {
    "sibling": "`{name}` on {place} gets a timeout, but this call does not",
    "forwarding-sibling": "`{name}` on {place} gets the `**kwargs` that may hold a timeout, but this call does not",
    "parameter": "the parameter `{name}` ({place}) is never passed on",
    "swallowed": "`{name}` ({place}) is taken by `**kwargs` and never passed on",
    "carrier": "the `{name}` on {place} is never handed over as a handler or strategy",
    "value": "the timeout `{name}` ({place}) is never passed on",
    "setting": "nothing reads the setting `{name}` ({place})",
    "key": "nothing reads the setting `{name}` ({place})",
    "held": "the object's `{name}` ({place}) is not passed here",
}
_IGNORED = {
    "assigned-late": (
        "`{name}` is assigned after {maker} has made the process group, which keeps {default}",
        "give `{name}` to the constructor, or on the command line that the parser reads",
    ),
    "switched-off": (
        "with `{name}=True`, {maker} ignores this timeout and makes the process group with {default}",
        "make the process group yourself first, with the timeout",
    ),
    "in-options": (
        "`{name}` is overwritten by {maker}, which makes the group with {default}",
        "pass the timeout as that call's own `timeout=`",
    ),
}


def check(candidate: Candidate, code: Code) -> Finding | None:
    if isinstance(candidate, Drop):
        return _dropped(candidate, code)
    if isinstance(candidate, Unread):
        return _unread(candidate, code)
    return _ignored(candidate, code) if isinstance(candidate, Ignored) else None


def _dropped(drop: Drop, code: Code) -> Finding:
    source, gap = _origin(drop, code), drop.group and drop.group.gap
    home = drop.group.call.scope if drop.group and drop.cause == "held" else drop.at.scope
    is_near = gap is not None and gap.call.scope.module is home.module
    site = timeouts.site_of(gap.call) if gap and is_near else source
    location, origin = code.locate(site), code.locate(source)
    cause = _DROPPED[drop.cause].format(name=drop.name, place=timeouts.place(origin, location))
    effect = f"the process group keeps {timeouts.BACKEND_DEFAULT}"
    if gap:
        where = "" if is_near else f" at {timeouts.place(timeouts.locate(code, gap.call), location)}"
        effect = f"{timeouts.maker(code, gap)}{where} {timeouts.outcome(gap)}"
    way = timeouts.steps_to(code, drop.group) if drop.group else ()
    finding = Finding(
        "DDP302",
        location,
        f"{effect}: {cause}",
        steps=(Step("condition", origin, "the timeout is here"), *way),
        help=_help(drop.group),
        fix=passing_on(code, drop, gap) if gap and is_near else None,
        symptom=Symptom(timeout_asked=drop.amount.seconds(), timeout_in_force=gap.seconds if gap else None),
    )
    return code.placed(finding, timeouts.in_function(site), drop.assumptions)


def _origin(drop: Drop, code: Code) -> Site:
    at, body = drop.at, timeouts.body_of(code, drop.at)
    if drop.cause == "parameter":
        one = next(one for one in ast.walk(body) if isinstance(one, ast.arg) and one.arg == drop.name)
        return Site(at.scope, (one.lineno, one.col_offset, one.end_lineno or one.lineno, one.end_col_offset or 0))
    if drop.cause == "key":
        return timeouts.site_of_key(code, at.frame.site(at.user), drop.name)
    if at.position != NOTHING:
        return timeouts.site_written(code, at)
    statements = (one for one in ast.walk(body) if isinstance(one, ast.Assign | ast.AnnAssign))
    binding = (one for one in statements if any(getattr(name, "id", "") == drop.name for name in ast.walk(one)))
    return Site(at.scope, next(map(span, binding), at.scope.span))


def _unread(unread: Unread, code: Code) -> Finding:
    (path, (*_, key), _), line, group = unread
    source, gap = code.file(path), group.gap
    location = source.locate((line, 0, line, len(source.lines[line - 1].encode(errors="replace"))))
    finding = Finding(
        "DDP302",
        location,
        f"{timeouts.maker(code, gap)} at {timeouts.place(timeouts.locate(code, gap.call), location)} "
        f"{timeouts.outcome(gap)}: nothing reads the setting `{key}`",
        steps=(Step("condition", location, "the timeout is here"), *timeouts.steps_to(code, group)),
        help=_help(group),
        symptom=Symptom(timeout_in_force=gap.seconds),
    )
    assumed = Assumption(Assumed.TIMEOUT, key), Assumption(Assumed.SETTINGS, os.path.basename(path))
    return replace(code.placed(finding, timeouts.site_of(gap.call), assumed), scope="")


def _help(group: Creation | None) -> str:
    last = group.chain[-1] if group else None
    if last and last.entry.handlers:
        return f"give `{last.call.name}` the object that holds the timeout, in `{last.entry.handlers}=`"
    if last and last.entry.timeout:
        return f"pass the timeout all the way to `{last.call.name}`, as `{last.entry.timeout}=`"
    return "give the timeout to whatever makes the process group first"


def _ignored(ignored: Ignored, code: Code) -> Finding:
    site, maker = timeouts.site_written(code, ignored.at), ignored.maker
    location, made_at = code.locate(site), maker and timeouts.locate(code, maker)
    call = code.syntax(timeouts.site_of(maker)) if maker else None
    callee = ast.unparse(call.func) if isinstance(call, ast.Call) else ""
    names = {"assigned-late": ignored.entry.timeout, "switched-off": ignored.entry.ignores_timeout_if}
    parts = {
        "name": names.get(ignored.cause) or code.text(site),
        "maker": f"`{callee}` ({timeouts.place(made_at, location)})" if made_at else "the object's constructor",
        "default": timeouts.default_of(ignored.entry),
    }
    message, advice = (template.format(**parts) for template in _IGNORED[ignored.cause])
    making = [Step("operation", made_at, "makes the group")] if made_at else []
    finding = Finding(
        "DDP302",
        location,
        message,
        steps=(Step("condition", location, "the timeout is here"), *making),
        help=advice,
        symptom=Symptom(timeout_asked=ignored.amount.seconds(), timeout_in_force=ignored.entry.default_timeout or None),
    )
    return code.placed(finding, site)
