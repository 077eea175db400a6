"""DDP303: a subgroup or mesh misses the timeout that its siblings or the world got."""

from __future__ import annotations

from ddplint.analysis.matching.candidates import Candidate
from ddplint.analysis.matching.timeouts.candidates import Miss
from ddplint.checks import _timeouts as timeouts
from ddplint.checks._code import Code
from ddplint.checks._timeout_edits import copying
from ddplint.finding import Finding, Step, Symptom


def check(candidate: Candidate, code: Code) -> Finding | None:
    if not isinstance(candidate, Miss):
        return None
    (first, *others), timed = candidate.groups, candidate.timed
    location, given_at = timeouts.locate(code, first.call), timeouts.locate(code, timed.call)
    size = f" of {timeouts.length(timed.seconds)}" if timed.seconds and timed.is_fixed else ""
    holder = "the world group" if timed.is_world else "its sibling"
    more = f"; {len(others)} more in this function miss{'es' * (len(others) == 1)} it too" if others else ""
    finding = Finding(
        "DDP303",
        location,
        f"{timeouts.maker(code, first)} {timeouts.outcome(first)}, not the timeout{size} that {holder} gets "
        f"from `{timed.call.name}` ({timeouts.place(given_at, location)}){more}",
        steps=(
            Step("condition", given_at, f"{holder} gets its timeout here"),
            *timeouts.steps_to(code, first),
            *(Step("related", timeouts.locate(code, other.call), "this one misses it too") for other in others),
        ),
        help=_help(candidate),
        fix=copying(code, timed, first) if candidate.is_sound else None,
        symptom=Symptom(timeout_asked=timed.seconds, timeout_in_force=first.seconds),
    )
    return code.placed(finding, timeouts.site_of(first.call), candidate.assumptions)


def _help(miss: Miss) -> str:
    first = miss.groups[0]
    if first.keyword:
        return f"subgroups do not inherit a timeout: pass `{first.keyword}=` to each"
    options = "".join(f"set it through `{name}=`, or " for name in first.entry.timeout_options[:1])
    return f"a mesh's groups do not inherit a timeout: {options}make the groups yourself and build the mesh from them"
