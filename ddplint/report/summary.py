"""What a run found and what it understood, so that a clean run differs from a blind one."""

from __future__ import annotations

from collections import Counter

from ddplint.engine.job import Crash
from ddplint.engine.run import Result
from ddplint.engine.selection import severity_of
from ddplint.finding import Severity
from ddplint.report.text import counted, printable, shown_path


def summary(result: Result) -> str:
    severities = Counter(map(severity_of, result.findings))
    found = _listed([counted(severities[level], level.value) for level in Severity if severities[level]])
    hidden = {"suppressed": result.suppressed, "in the baseline": result.baselined}
    aside = ", ".join(f"{number:,} {how}" for how, number in hidden.items() if number)
    seen = {"rank test": result.rank_tests, "collective": result.collectives, "wrapped model": result.wrapped_models}
    lines = [
        f"{f'Found {found}' if found else 'No findings'} in {counted(result.files, 'file')}{aside and f' ({aside})'}.",
        f"Recognised {_listed([counted(number, noun) for noun, number in seen.items()])}.",
    ]
    if result.less_sure:
        lines.append(f"--min-confidence low would show {counted(result.less_sure, 'more finding')}.")
    if result.crashes:
        lines.append(f"The result is incomplete because of {counted(len(result.crashes), 'internal error')}.")
    fixes = Counter(finding.fix.safe for finding in result.findings if finding.fix)
    for safe, flags in ((True, "--fix"), (False, "--fix --unsafe-fixes")):
        if fixes[safe]:
            lines.append(f"{counted(fixes[safe], 'finding')} can be fixed with {flags}.")
    return "\n".join(lines)


def crash_line(crash: Crash, base: str | None = None) -> str:
    path = shown_path(crash.path, base)
    where = f"`{crash.function}` in {path}" if crash.function else path
    return printable(f"internal error while analysing {where}: {crash.error}")


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
