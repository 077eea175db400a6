"""`ddplint [PATH]...`, the default command."""

from __future__ import annotations

import difflib
import gc
import os
import sys
from pathlib import Path
from typing import Any

import click

from ddplint import __version__
from ddplint.cli import SUBCOMMANDS
from ddplint.cli.flags import Flags, flags
from ddplint.cli.terminal import complain, progress_bar, terminal_width, wants_colour
from ddplint.engine.baseline import Baseline
from ddplint.engine.run import Result, UsageError, run
from ddplint.report.formats import render
from ddplint.report.lines import statistics
from ddplint.report.summary import crash_line, summary
from ddplint.report.text import counted, printable
from ddplint.source.limits import MAX_NOTEBOOK_BYTES
from ddplint.source.text import Unreadable, decode
from ddplint.source.writing import is_stream, write_atomically

_CLEAN, _FINDINGS, _TROUBLE = 0, 1, 2
_EPILOG = """\b
Other commands:
  ddplint explain [RULE]      Print a rule's page, or list the rules.
  ddplint explain PATH:LINE   Say what is known of a line.
  ddplint triage LOG...       Explain the log of a job that hung.
  ddplint lsp                 Run the language server.

\b
Exit status: 0 clean or only notes, 1 findings, 2 bad usage or an internal error.
"""


@click.command(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}, epilog=_EPILOG)
@flags
@click.version_option(__version__, "-V", "--version", prog_name="ddplint", message="%(prog)s %(version)s")
def command(**given: Any) -> None:
    """Find the bugs that hang distributed PyTorch jobs.

    Analyses the project that holds each PATH and reports on that PATH. The default is the working folder, and - is
    standard input. The code is never imported or run.
    """
    chosen = Flags(**given)
    _catch_mistyped_command(chosen.paths)
    status = _check(chosen)
    raise click.exceptions.Exit(_CLEAN if status == _FINDINGS and chosen.exit_zero else status)


def _catch_mistyped_command(paths: tuple[str, ...]) -> None:
    if paths and not os.path.exists(paths[0]) and paths[0].isalpha():
        for near in difflib.get_close_matches(paths[0], [*SUBCOMMANDS, "help", "version"], n=1, cutoff=0.75):
            meant = near if near in SUBCOMMANDS else f"--{near}"
            raise UsageError(f"{paths[0]}: no such file or folder; did you mean `ddplint {meant}`?")


def _check(chosen: Flags) -> int:
    result = _run(chosen)
    if chosen.write_baseline:
        return _write_baseline(chosen, chosen.write_baseline, result)
    written = True
    if chosen.fix or chosen.add_ignore or chosen.diff:
        from ddplint.cli.edits import plan_edits, show_edits, write_edits

        plan = plan_edits(chosen, result)
        if chosen.diff:
            show_edits(chosen, plan)
            return _TROUBLE if _conclude(chosen, result) == _TROUBLE else _FINDINGS if plan.changes else _CLEAN
        written = write_edits(chosen, plan)
        result = _run(chosen) if plan.changes else result
    _report(chosen, result)
    return max(_conclude(chosen, result), _CLEAN if written else _TROUBLE)


def _run(chosen: Flags) -> Result:
    gc.disable()  # for good: one pass over what the analysis leaves behind would add a tenth to the run
    unsaved = _read_stdin(chosen.stdin_filename or "-") if chosen.reads_stdin else {}
    with progress_bar(wanted=not chosen.quiet) as progress:
        return run(list(unsaved or chosen.paths or ["."]), chosen.options(), unsaved, progress)


def _read_stdin(name: str) -> dict[str, str]:
    if os.path.isdir(name):
        raise UsageError(f"--stdin-filename: {name} is a folder")
    data = sys.stdin.buffer.read(MAX_NOTEBOOK_BYTES + 1)
    try:
        return {name: data.decode()}  # editors send UTF-8, whatever the file declares
    except UnicodeDecodeError:
        try:
            return {name: decode(name, data)}
        except Unreadable:  # the parser rejects what is left of the bytes, which makes it a finding
            return {name: data.decode(errors="surrogateescape")}


def _report(chosen: Flags, result: Result) -> None:
    width = None if chosen.output_file else terminal_width()
    name = chosen.format or ("full" if width else "concise")
    text = statistics(result) if chosen.statistics else render(result, name, width)
    if chosen.output_file:
        _write(chosen.output_file, click.unstyle(text))
    else:
        # Line by line: Python does not notice that a pipe closed in the middle of one large write.
        for line in text.splitlines():
            click.echo(line, color=wants_colour())


def _write_baseline(chosen: Flags, path: str, result: Result) -> int:
    if result.crashes:
        return _conclude(chosen, result)
    sequel = _sequel(path)
    _write(path, Baseline.of(path, result.findings, result.roots, result.sources).dump())
    _conclude(chosen, result)
    if not chosen.quiet:
        click.echo(printable(f"Wrote {counted(len(result.findings), 'finding')} to {path}{sequel}."), err=True)
    return _CLEAN


def _sequel(path: str) -> str:
    """What a new baseline replaces, since a run on part of a project drops the rest; or else how to use it."""
    try:
        return f", in place of {Baseline.read(os.path.abspath(path)).size():,}"
    except UsageError:
        return ". Name it with --baseline, or as `baseline` under [tool.ddplint] in pyproject.toml"


def _write(path: str, text: str) -> None:
    try:
        if is_stream(path):
            Path(path).write_bytes(text.encode())
        else:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, text.encode())
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def _conclude(chosen: Flags, result: Result) -> int:
    for crash in result.crashes:
        complain(crash_line(crash))
    for warning in result.warnings:
        complain(f"warning: {warning}")
    if not result.files:
        where = chosen.stdin_filename or ", ".join(chosen.paths) or "the working folder"
        complain(f"warning: no Python files found in {where} (ignored and excluded ones do not count)")
    if (result.files or result.findings) and not chosen.quiet:
        click.echo(summary(result), err=True)
    return _TROUBLE if result.crashes else _FINDINGS if result.failed else _CLEAN
