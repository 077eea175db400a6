"""The timeout rules on the programs in `timeouts/`. Any finding that is not marked fails."""

from pathlib import Path

import pytest

from .harness import lint, marks, programs

CODES = ("DDP302", "DDP303", "DDP304", "DDP305")


def edit_of(fix):
    return f"{'safe ' * fix.safe}{fix.action} {fix.text}" if fix else "none"


@pytest.mark.parametrize("files", list(programs("timeouts")))
def test_program(files):
    wanted = marks(files)
    found = [(place, finding) for place, finding in lint(files) if finding.code in CODES]
    assert sorted(place for place, _ in found) == sorted(wanted), [finding.message for _, finding in found]
    for place, finding in found:
        _, text, edit = wanted[place].groups()
        assert text in finding.message
        assert finding.help and not finding.message[0].isupper()
        assert finding.steps and (not finding.fix or finding.fix.title[0].isupper())
        assert edit is None or edit_of(finding.fix) == edit


def test_a_finding_tells_its_way_and_its_symptom():
    main = "from start import join\ndef main(timeout=7200):\n    join()\n"
    start = "from transformers import TrainingArguments\ndef join():\n    return TrainingArguments('out')\n"
    ((_, finding),) = lint({"main.py": main, "start.py": start})
    way = [(step.role, Path(step.location.path).name, step.location.line) for step in finding.steps]
    assert way == [("condition", "main.py", 2), ("call", "main.py", 3), ("operation", "start.py", 3)]
    assert (finding.scope, finding.symptom.timeout_asked, finding.symptom.timeout_in_force) == ("main", 7200, 1800)
