"""DDP304: a timeout has the wrong type or unit."""

from __future__ import annotations

import os

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.matching.candidates import Candidate
from ddplint.analysis.matching.timeouts.candidates import Misfit
from ddplint.checks import _timeouts as timeouts
from ddplint.checks._code import Code
from ddplint.finding import Finding, Fix, Location, Step, Symptom

_KINDS = {"number": "a number", "duration": "a `timedelta`", "text": "a string", "unknown": "a value"}


def check(candidate: Candidate, code: Code) -> Finding | None:
    if not isinstance(candidate, Misfit):
        return None
    call, source = candidate.call, timeouts.site_written(code, candidate.at)
    is_near = source.scope.module is call.scope.module
    site = source if is_near else timeouts.site_written(code, candidate.use)
    location, faulty, text = code.locate(site), code.locate(source), code.text(source)
    value = f"`{text if len(text) <= 48 else text[:45] + '...'}`"
    message, advice = _explained(candidate, value if is_near else f"{value} ({timeouts.place(faulty, location)})")
    in_force = candidate.amount.seconds(candidate.read_as) if candidate.fault in ("days", "unit") else None
    finding = Finding(
        "DDP304",
        location,
        message + (f": the timeout is {timeouts.length(in_force)}" if in_force else ""),
        steps=(
            Step("condition", faulty, "the value is given here"),
            Step("operation", timeouts.locate(code, call), f"`{call.name}` takes it"),
        ),
        help=advice,
        fix=_fix(candidate, faulty) if is_near and timeouts.written(code, candidate.at) else None,
        symptom=Symptom(timeout_asked=candidate.amount.seconds(), timeout_in_force=in_force),
    )
    meant = Assumption(Assumed.UNIT, f"`{text}` counts {candidate.amount.unit or 'seconds'}")
    loaded = Assumption(Assumed.SETTINGS, os.path.basename(candidate.amount.file))
    assumed = [meant] * (candidate.fault == "unit") + [loaded] * bool(candidate.amount.file)
    return code.placed(finding, timeouts.in_function(site), assumed)


def _explained(misfit: Misfit, value: str) -> tuple[str, str]:
    taker, read_as, meant = f"`{misfit.call.name}`", misfit.read_as, misfit.amount.unit or "seconds"
    match misfit.fault:
        case "days":
            return f"{value} is `timedelta`'s first argument, so {taker} gets that many days", f"write `{meant}=`"
        case "unit":
            counts = f"counts {meant}" if misfit.amount.unit else "looks like seconds"
            return f"{value} {counts}, but {taker} gets it as {read_as}", f"convert it, or pass it as {meant}"
        case "position":
            return f"the timeout {value} lands in `{read_as}` of {taker}, which fails", "pass it by name"
        case "unlisted":
            return f"{taker} needs a list in `{read_as}`, so {value} raises TypeError", "put it in a list"
    needed = _KINDS["duration"] if read_as == "duration" else f"a number of {read_as}"
    advice = {"number": f"write `timedelta({meant}=...)`", "duration": f"pass a number of {read_as}"}
    return (
        f"{value} is {_KINDS[misfit.amount.kind]}, but the timeout of {taker} needs {needed}, so it raises TypeError",
        advice.get(misfit.amount.kind, "convert it with `int`" + " and `timedelta`" * (read_as == "duration")),
    )


def _fix(misfit: Misfit, location: Location) -> Fix | None:
    unit = misfit.amount.unit or "seconds"
    if misfit.fault == "days":
        return Fix("name-argument", location, unit, f"Read it as {unit}", safe=False)
    if misfit.fault == "position" and misfit.at == misfit.call.arguments[-1]:
        return Fix("name-argument", location, misfit.keyword, f"Pass it as `{misfit.keyword}=`", safe=True)
    if misfit.fault == "type" and misfit.amount.kind == "number":
        # A setting or a parameter might hold a `timedelta` after all.
        return Fix("wrap-in-duration", location, unit, f"Wrap it in `timedelta({unit}=...)`", misfit.amount.is_fixed)
    return None
