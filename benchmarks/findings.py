"""Runs the installed ddplint over the corpus, and shows what it adds to or removes from corpus-findings.toml.

Usage: python benchmarks/findings.py [--only REGEX] [--update] [--low]

It also counts the true and false findings behind each confidence, and behind each row of ddplint/policy.py.
Without --update, the exit status is 1 if anything differs. Notes are not counted, nor without --low are findings of
low confidence.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
import sysconfig
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from corpus import Package, argument_parser, packages

from ddplint import policy
from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.finding import CONFIDENCES

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

RECORD = Path(__file__).with_name("corpus-findings.toml")
_VERDICTS = ("true", "false", "unread")
_HEADER = """\
# What ddplint reports on the packages in corpus.txt. Verdicts and reasons are model-labelled.
# `python benchmarks/findings.py --update` rewrites this file, keeping them; new findings are "unread".
"""


@dataclass(frozen=True, order=True)
class Entry:
    """Entries for one finding are equal, whatever their labels."""

    package: str
    path: str
    line: int
    code: str
    confidence: str = field(default="", compare=False)  # recorded only if low
    verdict: str = field(default="unread", compare=False)
    reason: str = field(default="", compare=False)

    def __str__(self) -> str:
        return f"{self.package} {self.path}:{self.line} {self.code}"


def lint(package: Package, low: bool) -> dict[Entry, dict[str, Any]]:
    """Each finding as the JSON format has it."""
    # Not `python -m`, which would put the package's own code on the import path.
    command = [
        str(Path(sysconfig.get_path("scripts"), "ddplint")),
        "check",
        "--isolated",
        "--no-cache",
        "--format=json",
        f"--min-confidence={'low' if low else 'medium'}",
        ".",
    ]
    run = subprocess.run(command, cwd=package.root, capture_output=True, encoding="utf-8")
    # A failure of Python itself also exits with 1, but prints no report.
    if run.returncode not in (0, 1) or not run.stdout:
        raise SystemExit(f"ddplint failed on {package.name}:\n{run.stderr}")
    # Of two on a line, the surer one stays.
    findings = sorted(json.loads(run.stdout), key=lambda one: -CONFIDENCES.index(one["confidence"]))
    return {
        Entry(package.name, Path(finding["path"]).as_posix(), finding["line"], finding["code"]): finding
        for finding in findings
        if finding["severity"] != "note"
    }


def read(record: Path) -> set[Entry]:
    tables = tomllib.loads(record.read_text(encoding="utf-8")).get("finding", []) if record.exists() else []
    entries = {Entry(**table) for table in tables}
    for entry in entries:
        if entry.verdict not in _VERDICTS:
            raise SystemExit(f"{record}: the verdict of {entry} must be one of the strings {', '.join(_VERDICTS)}")
    return entries


def write(record: Path, entries: set[Entry]) -> None:
    def table(entry: Entry) -> str:
        kept = {key: value for key, value in asdict(entry).items() if value or key != "confidence"}
        pairs = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in kept.items())
        return "\n[[finding]]\n" + "".join(pairs)

    record.write_text(_HEADER + "".join(map(table, sorted(entries))), encoding="utf-8")


def summary(entries: set[Entry], lines: int) -> str:
    true, false, unread = map(Counter(entry.verdict for entry in entries).__getitem__, _VERDICTS)
    share = f": {true / (true + false):.0%} of those read are true" if true + false else ""
    return (
        f"{len(entries)} findings in {lines:,} lines: {len(entries) / lines * 100_000:.2f} per 100,000\n"
        f"{true} true, {false} false, {unread} unread{share}"
    )


def kind_of(assumption: str) -> Assumed:
    fits = (kind for kind in Assumed if re.fullmatch(re.escape(kind.value).replace(r"\{\}", "(?s:.*)"), assumption))
    return max(fits, key=lambda kind: len(kind.value))  # a short wording may fit many


def calibration(found: dict[Entry, dict[str, Any]]) -> Iterator[str]:
    """A finding counts for its confidence, and for each kind of assumption that it makes."""
    rows: dict[str | Assumed, Counter[str]] = {key: Counter() for key in (*CONFIDENCES, *Assumed)}
    for entry, finding in found.items():
        for key in {finding["confidence"], *map(kind_of, finding["assumptions"])}:
            rows[key][entry.verdict] += 1
    yield f"{'':24}" + "".join(f"{verdict:>8}" for verdict in _VERDICTS)
    for key, counts in rows.items():
        name = key if isinstance(key, str) else f"{key.name} ({policy.confidence([Assumption(key)])})"
        if counts:
            yield f"{name:24}" + "".join(f"{counts[verdict]:8}" for verdict in _VERDICTS)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--update", action="store_true", help="rewrite the record, keeping its verdicts")
    parser.add_argument("--low", action="store_true", help="count, and record, findings of low confidence too")
    parser.add_argument("--record", type=Path, default=RECORD, metavar="FILE", help="use this record instead")
    options = parser.parse_args()
    corpus = packages(options.only, options.cache)
    if not corpus:
        parser.error(f"no package matches {options.only}")
    recorded, names = read(options.record), {package.name for package in corpus}
    # A full run also drops the entries of packages that have left the corpus.
    before = {entry for entry in recorded if entry.package in names or not options.only}
    labels = {entry: entry for entry in recorded}
    found = {
        replace(labels.get(entry, entry), confidence="low" if finding["confidence"] == "low" else ""): finding
        for package in corpus
        for entry, finding in lint(package, options.low).items()
    }
    if not options.low:
        before = {entry for entry in before if entry.confidence != "low"}
    added, removed = set(found) - before, before - set(found)
    for entry in sorted(added):
        assumed = "".join(f"; assumes that {one}" for one in found[entry]["assumptions"])
        print(f"+ {entry} ({found[entry]['confidence']}) {found[entry]['message']}{assumed}")
    for entry in sorted(removed):
        print(f"- {entry} ({entry.verdict}) {entry.reason}")
    print(f"{len(added)} added, {len(removed)} removed")
    print(summary(set(found), sum(package.lines() for package in corpus)), *calibration(found), sep="\n")
    if options.update:
        write(options.record, set(found) | (recorded - removed))
    return int(bool(added or removed) and not options.update)


if __name__ == "__main__":
    sys.exit(main())
