"""`ddplint triage LOG...`"""

from __future__ import annotations

import sys

import click

from ddplint.cli.terminal import complain, progress_bar
from ddplint.engine.inquiry import Inquiry
from ddplint.engine.run import Options
from ddplint.report.summary import crash_line
from ddplint.triage.candidates import NOT_IN_THE_CODE, find_candidates
from ddplint.triage.diagnosis import Diagnosis, diagnose
from ddplint.triage.partings import partings
from ddplint.triage.places import Code, in_own_code
from ddplint.triage.ranks import LARGEST_WORLD
from ddplint.triage.readers import read
from ddplint.triage.readers.inputs import STANDARD_INPUT
from ddplint.triage.render import Report, as_json, as_text

_FORMATS = {"text": as_text, "json": as_json}


@click.command(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.argument("logs", metavar="LOG...", nargs=-1)
@click.option("--world-size", type=click.IntRange(1, LARGEST_WORLD), metavar="N", help="How many ranks the job had.")
@click.option("--source", type=click.Path(exists=True), help="The job's code, to show its lines and rank its findings.")
@click.option("--format", type=click.Choice(list(_FORMATS)), default="text", show_default=True, help="How to answer.")
def command(logs: tuple[str, ...], world_size: int | None, source: str | None, format: str) -> None:
    """Explain the logs or dumps of a job that hung.

    Each LOG is a file, plain or gzip, a folder of them, or - for standard input; together they are one run of one
    job. A file may hold the job's output, py-spy or faulthandler dumps, or a Flight Recorder dump. Exits with 0
    whenever it could read them, whatever they say, and otherwise with 2.
    """
    if not logs and sys.stdin.isatty():
        raise click.UsageError("Name a log, or pipe one in.")
    diagnosis = diagnose(read(logs or [STANDARD_INPUT]), world_size)
    if world_size and not diagnosis.world_size_given:
        complain(f"warning: ignoring --world-size {world_size}, since the log has {diagnosis.world_size} ranks or more")
    for line in _FORMATS[format](_report(diagnosis, source)).splitlines():
        click.echo(line)


def _report(diagnosis: Diagnosis, source: str | None) -> Report:
    guessed = in_own_code(diagnosis.positions, None)
    if source is None:
        return Report(diagnosis, guessed)
    inquiry = _check(source)
    result = inquiry.result
    code = Code(result.roots, lambda path: text.lines if (text := result.sources.get(path)) else [])
    positions = in_own_code(diagnosis.positions, code)
    some_are_unseen = sum(position.headcount for position in positions) < max(diagnosis.world_size, 2)
    is_hang = diagnosis.verdict not in (*NOT_IN_THE_CODE, "rank-crashed")
    parted = partings(positions, inquiry, some_are_unseen) if is_hang else []
    candidates = find_candidates(diagnosis, positions, result.findings, parted)
    if any(position.frames for position in guessed) and not any(position.frames for position in positions):
        complain(f"warning: no stack passes through {source}; is it the code that ran?")
        return Report(diagnosis, guessed, None, candidates)
    return Report(diagnosis, positions, code, candidates)


def _check(source: str) -> Inquiry:
    with progress_bar(wanted=True) as progress:
        inquiry = Inquiry([source], Options(), progress=progress)
        result = inquiry.result
    for crash in result.crashes:
        complain(crash_line(crash))
    if not result.files:
        complain(f"warning: no Python files found in {source} (ignored and excluded ones do not count)")
    if unread := [finding.location.path for finding in result.findings if finding.code == "DDP001"]:
        complain(f"warning: {len(unread)} of the source files could not be read, such as {unread[0]}")
    return inquiry
