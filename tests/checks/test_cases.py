"""The programs in `cases/`, whose labels come from runs on gloo ranks.

A `bad` program needs a finding of the rule in its `case.json`, if that names one, on a line marked `# bug`.
A `good` or `safe` one must be silent, notes aside.
"""

import json
import re

import pytest

from .harness import HERE, NOTE, lint

CASES = HERE / "cases"
MARK = re.compile(r"[ \t]*# bug[ \t]*$", re.MULTILINE)


def folders(*patterns):
    found = sorted(main.parent for pattern in patterns for main in CASES.glob(f"{pattern}/main.py"))
    assert found
    return [pytest.param(folder, id=folder.relative_to(CASES).as_posix()) for folder in found]


BAD = folders("*/*/bad")
CORRECT = folders("*/*/good", "safe/*")
KNOWN_MISSES = {"forward/preview_of_configured_model": "its buffers are out of sight, so the finding is `low`"}
KNOWN_ALARMS = {"safe/handler_catches_up_in_vote_loop": "a later loop is not seen to make up for the skipped vote"}


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in sorted(folder.rglob("*.py"))}


def lint_case(folder):
    return lint({name: MARK.sub("", text) for name, text in files_of(folder).items()})


@pytest.mark.parametrize("folder", BAD)
def test_a_bad_program_is_reported(folder, request):
    if reason := KNOWN_MISSES.get(request.node.callspec.id.removesuffix("/bad")):
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    rule = json.loads((folder.parent / "case.json").read_text()).get("rule")
    marked = {
        (name, number)
        for name, text in files_of(folder).items()
        for number, line in enumerate(text.splitlines(), 1)
        if MARK.search(line)
    }
    alarms = [place for place, finding in lint_case(folder) if finding.code != NOTE or rule == NOTE]
    assert marked & {(name, line) for name, line, code in alarms if rule in (code, None)}


@pytest.mark.parametrize("folder", CORRECT)
def test_a_correct_program_is_silent(folder, request):
    if reason := KNOWN_ALARMS.get(request.node.callspec.id):
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    assert [finding.message for _, finding in lint_case(folder) if finding.code != NOTE] == []
