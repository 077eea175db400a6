"""Scores triage on recorded hangs, from each kind of dump alone, with the linter's findings and without them.

Usage: python benchmarks/triage_hangs.py FOLDER

FOLDER holds a folder for each hang, with the program in `src/`, where `# bug` marks the faulty lines; the dumps in
`pyspy/`, `faulthandler/` and `flight/`; and `truth.json`, as `{"ranks": {"0": {"path": ..., "line": ...}, "1": null}}`.
"""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

KINDS = ("pyspy", "faulthandler", "flight")
SETTINGS = {"with findings": "", "without findings": '[tool.ddplint]\nignore = ["DDP"]\n'}
MARK = re.compile(r"[ \t]*# bug[ \t]*$", re.MULTILINE)
FIRST = 3


def copy_unmarked(source: Path, target: Path) -> set[tuple[str, int]]:
    marked = set()
    for path in source.rglob("*.py"):
        name, text = path.relative_to(source), path.read_text()
        marked |= {(name.as_posix(), at) for at, line in enumerate(text.splitlines(), 1) if MARK.search(line)}
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).write_text(MARK.sub("", text))
    return marked


def judge(hang: Path, kind: str, settings: str) -> tuple[bool, int | None]:
    """Whether `places` is right, and how far down the candidates the first faulty line is."""
    with TemporaryDirectory() as scratch:
        marked = copy_unmarked(hang / "src", Path(scratch))
        Path(scratch, "pyproject.toml").write_text(settings)
        command = [sys.executable, "-m", "ddplint", "triage", str(hang / kind), "--source", ".", "--format", "json"]
        found = json.loads(subprocess.check_output(command, cwd=scratch))
    truth = json.loads((hang / "truth.json").read_text())["ranks"]
    wanted = {int(rank): (place["path"], place["line"]) for rank, place in truth.items() if place}
    places = {rank: (os.path.normpath(one["path"]), one["line"]) for one in found["places"] for rank in one["ranks"]}
    lines = [(os.path.normpath(one["path"]), one["line"]) for one in found["candidates"]]
    return places == wanted, next((at for at, line in enumerate(lines, 1) if line in marked), None)


def main() -> None:
    hangs = sorted(path.parent for path in Path(sys.argv[1]).resolve().glob("*/truth.json"))
    totals = {kind: Counter[str]() for kind in KINDS}
    for hang in hangs:
        for kind in KINDS:
            judged = {name: judge(hang, kind, settings) for name, settings in SETTINGS.items()}
            right = {"places": all(is_placed for is_placed, _ in judged.values())}
            right |= {name: at is not None and at <= FIRST for name, (_, at) in judged.items()}
            totals[kind].update({name: int(is_right) for name, is_right in right.items()})
            if not all(right.values()):
                print(hang.name, kind, judged, flush=True)
    for kind, counts in totals.items():
        print(f"{kind}: " + ", ".join(f"{name} {count} of {len(hangs)}" for name, count in counts.items()))


if __name__ == "__main__":
    main()
