"""The flags of `ddplint check`, and which of them go together."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click

from ddplint.config import UsageError, codes_of
from ddplint.engine.run import Options
from ddplint.finding import CONFIDENCES, Confidence, Severity
from ddplint.report.formats import FORMATS


def _rules(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    selectors = tuple(selector for value in values for selector in value.replace(",", " ").split())
    try:
        if values and not selectors:
            raise UsageError("no rule is named")
        for selector in selectors:
            codes_of(selector)
    except UsageError as error:
        raise click.BadParameter(str(error)) from None
    return selectors


_RULES: dict[str, Any] = {"metavar": "RULES", "multiple": True, "callback": _rules}
_FLAGS = (
    click.argument("paths", nargs=-1, metavar="[PATH]..."),
    click.option("--select", **_RULES, help="Report only these: codes, prefixes or names, with commas between."),
    click.option("--ignore", **_RULES, help="Do not report these."),
    click.option(
        "--fail-on",
        type=click.Choice([severity.value for severity in Severity]),
        help="The least severity that fails the run.  [default: warning]",
    ),
    click.option(
        "--min-confidence", type=click.Choice(CONFIDENCES), help="The least confidence to report.  [default: medium]"
    ),
    click.option("--config", metavar="FILE", help="Read the settings from FILE."),
    click.option("--isolated", is_flag=True, help="Read no settings."),
    click.option("--baseline", metavar="FILE", help="Report only the findings that FILE does not hold."),
    click.option("--write-baseline", metavar="FILE", help="Accept the present findings by writing them to FILE."),
    click.option("--fix", is_flag=True, help="Apply the fixes that keep behaviour."),
    click.option("--unsafe-fixes", is_flag=True, help="With --fix or --diff, also those that change it."),
    click.option("--add-ignore", is_flag=True, help="Add a suppression comment for each finding."),
    click.option("--diff", is_flag=True, help="Show the edits of --fix or --add-ignore, and write nothing."),
    click.option(
        "--format", type=click.Choice(FORMATS), help="How to report.  [default: full on a terminal, else concise]"
    ),
    click.option("-o", "--output-file", metavar="FILE", help="Write the report to FILE."),
    click.option("--statistics", is_flag=True, help="Report a count for each rule."),
    click.option("--exit-zero", is_flag=True, help="Exit with 0 even if there are findings."),
    click.option("-q", "--quiet", is_flag=True, help="Print no summary and no progress."),
    click.option("--stdin-filename", metavar="PATH", help="The file that standard input stands in for."),
    click.option("--cache-dir", metavar="FOLDER", help="Keep the cache there.  [default: .ddplint_cache]"),
    click.option("--no-cache", is_flag=True, help="Neither read nor write the cache."),
    click.option(
        "-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="Worker processes.  [default: one for each core]"
    ),
)
_CLASHES = (
    ("config", "isolated"),
    ("fix", "add_ignore"),
    *(("write_baseline", other) for other in ("fix", "add_ignore", "diff", "statistics", "output_file", "format")),
    *(("diff", other) for other in ("statistics", "output_file", "format")),
)


def flags(function: Callable[..., None]) -> Callable[..., None]:
    for flag in reversed(_FLAGS):
        function = flag(function)
    return function


@dataclass(frozen=True)
class Flags:
    paths: tuple[str, ...]
    select: tuple[str, ...]
    ignore: tuple[str, ...]
    fail_on: str | None
    min_confidence: Confidence | None
    config: str | None
    isolated: bool
    baseline: str | None
    write_baseline: str | None
    fix: bool
    unsafe_fixes: bool
    add_ignore: bool
    diff: bool
    format: str | None
    output_file: str | None
    statistics: bool
    exit_zero: bool
    quiet: bool
    stdin_filename: str | None
    cache_dir: str | None
    no_cache: bool
    jobs: int | None

    def __post_init__(self) -> None:
        for first, second in _CLASHES:
            if getattr(self, first) and getattr(self, second):
                raise click.UsageError(f"--{first} and --{second} cannot be used together".replace("_", "-"))
        if self.unsafe_fixes and (self.add_ignore or not (self.fix or self.diff)):
            raise click.UsageError("--unsafe-fixes goes with --fix, or with --diff alone")
        if self.statistics and self.format not in (None, "concise", "full"):
            raise click.UsageError(f"--statistics has no {self.format} form")
        for target in filter(None, (self.write_baseline, self.output_file)):
            if target.endswith((".py", ".ipynb")) and os.path.isfile(target):
                raise click.UsageError(f"{target}: this would write over a source file; name a file for the output")
        if self.reads_stdin and self.paths not in ((), ("-",)):
            raise click.UsageError("standard input cannot be checked together with paths")
        if self.reads_stdin and (self.fix or self.add_ignore) and not self.diff:
            raise click.UsageError("standard input cannot be edited; add --diff to see the edits")

    @property
    def reads_stdin(self) -> bool:
        return "-" in self.paths or self.stdin_filename is not None

    def options(self) -> Options:
        return Options(
            config=self.config,
            isolated=self.isolated,
            select=self.select or None,
            ignore=self.ignore,
            fail_on=Severity(self.fail_on) if self.fail_on else None,
            min_confidence=self.min_confidence,
            baseline=self.baseline,
            use_baseline=not self.write_baseline,
            cache=not self.no_cache,
            cache_dir=self.cache_dir,
            jobs=self.jobs or _cores(),
        )


def _cores() -> int:
    # A cluster's login node has far more cores than one user may use.
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
