"""DDP305: a timeout's environment variable is never read, is set too late, or turns enforcement off."""

from __future__ import annotations

from ddplint.analysis.matching.candidates import Candidate
from ddplint.analysis.matching.timeouts.candidates import Ineffective
from ddplint.analysis.matching.timeouts.expressions import Expr
from ddplint.checks import _timeouts as timeouts
from ddplint.checks._code import Code
from ddplint.finding import Finding, Step, Symptom

_PASS_IT = "pass the timeout to whatever makes the process group"
_TEXTS = {
    "unread": (
        "neither the frameworks nor this project read `{name}`, so it changes no timeout: "
        "a group that is given none keeps {default}",
        _PASS_IT,
    ),
    "watchdog": (
        "`{name}` limits only a stuck watchdog thread; no group is given a timeout, so collectives keep {default}",
        _PASS_IT,
    ),
    "enforcement": (
        "`{name}=0` turns the timeout's enforcement off, so a collective that times out is not aborted",
        "leave it unset, or set it to 1",
    ),
    "after-import": (
        "`{name}` is set after `{reader}` was imported ({place}) and read it, so the timeout stays as it was",
        "set it before the import, or in the launch script",
    ),
    "after-creation": (
        "`{name}` is set after `{reader}` ({place}) made the process group and read it, so that group ignores it",
        "set it before the process group is made, or in the launch script",
    ),
}


def check(candidate: Candidate, code: Code) -> Finding | None:
    if not isinstance(candidate, Ineffective):
        return None
    (message, advice), at, name = _TEXTS[candidate.fault], candidate.at, candidate.name
    if isinstance(at, Expr):
        site = timeouts.in_function(timeouts.site_of_key(code, timeouts.site_of(at), name))
        location, scope = code.locate(site), site.scope.qualname
    else:
        location, scope = code.file(at[0]).locate(at[1]), ""
    read_at = candidate.read_at and timeouts.locate(code, candidate.read_at)
    place = timeouts.place(read_at, location) if read_at else ""
    reads = [Step("operation", read_at, "the variable is read here")] if read_at else []
    return Finding(
        "DDP305",
        location,
        message.format(name=name, reader=candidate.reader, place=place, default=timeouts.BACKEND_DEFAULT),
        steps=(Step("condition", location, "the variable is set here"), *reads),
        help=advice,
        symptom=Symptom(timeout_asked=candidate.value if candidate.fault in ("unread", "watchdog") else None),
        scope=scope,
    )
