"""DDP306: one rank uploads, preprocesses or evaluates while the rest wait under a default timeout."""

from __future__ import annotations

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.matching.candidates import Candidate
from ddplint.analysis.matching.timeouts.candidates import SlowRank
from ddplint.checks import _timeouts as timeouts
from ddplint.checks import _wording as wording
from ddplint.checks._code import Code
from ddplint.finding import Finding, Step, Symptom


def check(candidate: Candidate, code: Code) -> Finding | None:
    if not isinstance(candidate, SlowRank):
        return None
    site, wait, group, taker = candidate.work[0].site, candidate.wait, candidate.group, candidate.taker
    in_force = (group and group.entry.default_timeout) or (taker and taker.default_timeout) or None
    default = f"the default timeout of {timeouts.length(in_force)}" if in_force else timeouts.BACKEND_DEFAULT
    made = [Step("related", timeouts.locate(code, group.call), "this makes the process group")] if group else []
    finding = Finding(
        "DDP306",
        code.locate(site),
        f"the other ranks wait in `{wait.name}` {code.where(wait.site, site)} for {wording.who(candidate.ranks)}, "
        f"which {candidate.does} in {code.operation(candidate.work)}; the job fails if that outlasts {default}",
        (
            Step("condition", code.locate(candidate.test), "the ranks part here"),
            *code.steps(candidate.work, "this may take long"),
            Step("operation", code.locate(wait.site), "the other ranks wait here"),
            *made,
        ),
        f"do the work outside the job or share it among the ranks, or raise the timeout: {_raising(candidate)}",
        symptom=Symptom(wait.name, candidate.ranks, timeout_in_force=in_force),
    )
    return code.placed(finding, site, [Assumption(Assumed.SLOW)])


def _raising(slow: SlowRank) -> str:
    if not slow.group or not (taker := slow.taker):
        return "give it to whatever makes the process group first"
    value = "timedelta(hours=...)" if taker.timeout_unit == "duration" else f"<{taker.timeout_unit}>"
    name, maker = taker.names[0].rpartition(".")[2], slow.group.chain[-1]
    if taker is maker.entry or not maker.entry.handlers:
        return f"pass `{taker.timeout}={value}` to `{maker.call.name if taker is maker.entry else name}`"
    handler = f"{name}({taker.timeout}={value})"
    given = f"[{handler}]" if maker.entry.handlers_listed else handler
    return f"pass `{maker.entry.handlers}={given}` to `{maker.call.name}`"
