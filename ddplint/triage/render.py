"""A diagnosis as text or JSON."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ddplint.report import data
from ddplint.report.text import counted, inert, shown_path, shown_place
from ddplint.triage import drawing, explanation
from ddplint.triage.candidates import NOT_IN_THE_CODE, Candidate
from ddplint.triage.diagnosis import Diagnosis
from ddplint.triage.places import Code, places
from ddplint.triage.positions import Position
from ddplint.triage.words import named

WIDTH = 100
MOST_ROWS = 30
MOST_CANDIDATES = 5


@dataclass(frozen=True)
class Report:
    diagnosis: Diagnosis
    positions: Sequence[Position]  # with the user's frames only
    code: Code | None = None  # that those frames lie in
    candidates: Sequence[Candidate] | None = None  # None: no source was given


def as_json(report: Report) -> str:
    diagnosis, timeout = report.diagnosis, report.diagnosis.timeout
    return data.dumps(
        {
            "verdict": diagnosis.verdict,
            "waiting_ranks": sorted(diagnosis.waiting),
            "suspect_ranks": diagnosis.suspects and sorted(diagnosis.suspects),
            "timeout_seconds": int(timeout) if timeout is not None and timeout == int(timeout) else timeout,
            "places": [
                {"ranks": ranks, "path": shown_path(path), "line": line}
                for (path, line), ranks in places(report.positions).items()
            ],
            "faults": [
                {
                    "host": f.host or None,
                    "gpu": f.gpu,
                    "adapter": f.adapter or None,
                    "peer": f.peer or None,
                    "message": f.text,
                }
                for f in diagnosis.faults
            ],
            "unexplained": explanation.unexplained(diagnosis),
            "candidates": [{**_as_object(each), "reasons": each.reasons} for each in report.candidates or ()],
        }
    )


def _as_object(candidate: Candidate) -> dict[str, object]:
    if candidate.finding:
        return data.as_object(candidate.finding)
    location = candidate.location
    return {"code": None, "message": candidate.message, "path": shown_path(location.path), "line": location.line}


def as_text(report: Report) -> str:
    diagnosis = report.diagnosis
    quoted = [f"  | {line}" for line in explanation.unexplained(diagnosis)]
    sections = [
        [f"Verdict: {diagnosis.verdict}"],
        [line for text in explanation.summary(diagnosis) for line in _wrapped(text)],
        ["These lines may show a failure that it does not understand:", *quoted] if quoted else [],
        _table(explanation.table(diagnosis)),
        list(drawing.tree(report.positions, report.code)),
        list(drawing.lanes(diagnosis.lanes, report.code)),
        _listed("How to read it:", explanation.signatures(diagnosis)),
        _listed("What the log cannot prove:", explanation.limits(diagnosis)),
        [] if diagnosis.verdict == "no-failure" else ["Where to look:", *_where_to_look(report)],
    ]
    return "\n\n".join("\n".join(map(inert, lines)) for lines in sections if lines) + "\n"


def _wrapped(text: str, first: str = "", rest: str = "") -> list[str]:
    return textwrap.wrap(
        text, WIDTH, initial_indent=first, subsequent_indent=rest, break_long_words=False, break_on_hyphens=False
    )


def _listed(title: str, items: Iterable[str]) -> list[str]:
    lines = [line for item in items for line in _wrapped(item, "  - ", "    ")]
    return [title, *lines] if lines else []


def _table(rows: list[tuple[str, str]]) -> list[str]:
    if not rows:
        return []
    shown = rows
    if len(rows) > MOST_ROWS:
        shown = sorted(rows, key=lambda row: not row[1].endswith(explanation.SUSPECT))[:MOST_ROWS]
        shown.append(("...", f"{counted(len(rows) - MOST_ROWS, 'more row')}"))
    shown = [("Ranks", "State"), *shown]
    width = min(WIDTH // 3, max(len(ranks) for ranks, _ in shown))
    return [f"  {ranks:<{width}}  {state}" for ranks, state in shown]


def _where_to_look(report: Report) -> Iterator[str]:
    verdict, candidates = report.diagnosis.verdict, report.candidates
    if verdict in NOT_IN_THE_CODE:
        yield from _wrapped(explanation.OUTSIDE_THE_CODE[verdict], "  ", "  ")
        return
    lines = list(places(report.positions).items())[:MOST_CANDIDATES]
    for (path, line), ranks in lines:
        yield f"  {named(ranks) if ranks else 'an unnamed rank'} at {shown_path(path)}:{line}"
    if not candidates:
        opening = "Give --source PATH to match the log with the code." if candidates is None else "No finding fits."
        advice = (
            "Start from the output of the rank that died." if verdict == "rank-crashed" else explanation.RECORD_MORE
        )
        yield from _wrapped(opening if lines else f"{opening} {advice}", "  ", "  ")
        return
    for place, candidate in enumerate(candidates[:MOST_CANDIDATES], 1):
        code = f"{candidate.finding.code} " if candidate.finding else ""
        yield f"  {place}. {shown_place(candidate.location)}: {code}{candidate.message}"
        for reason in candidate.reasons:
            yield from _wrapped(reason, "     - ", "       ")
    if len(candidates) > MOST_CANDIDATES:
        yield f"  --format json lists {len(candidates) - MOST_CANDIDATES} more."
