"""What is shown of a finding's confidence, assumptions and lanes. The findings are made up, so no rule decides them."""

import gc
import json
from dataclasses import replace
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from lsprotocol import types
from pygls.workspace import PositionCodec

from ddplint import flake8_plugin
from ddplint.cli.check import command
from ddplint.engine.job import Outcome
from ddplint.engine.run import run
from ddplint.finding import Finding, Lane, Location, Step
from ddplint.lsp.answers import Answers
from ddplint.lsp.checker import Check
from ddplint.report.formats import render

ASSUMED = "`args.rank` is this process's rank"


def at(line):
    return Location(str(Path("a.py").absolute()), 0, line, 1, line, 7)


def finding(line, confidence="high", **more):
    assumptions = () if confidence == "high" else (ASSUMED,)
    return Finding("DDP101", at(line), f"{confidence} one", confidence=confidence, assumptions=assumptions, **more)


def check(*arguments):
    return CliRunner().invoke(command, arguments, catch_exceptions=False)


def lines_shown(*arguments):
    return [each["line"] for each in json.loads(check("--format", "json", *arguments).stdout)]


def full(width=None):
    return click.unstyle(render(run(["."]), "full", width))


@pytest.fixture(autouse=True)
def found(project, monkeypatch):
    """What the analysis gives."""
    project.write({"pyproject.toml": "", "a.py": "sync()\n" * 9})
    monkeypatch.chdir(project.root)
    findings = [finding(1, "low"), finding(2, "medium"), finding(3)]
    monkeypatch.setattr("ddplint.engine.run.analyse", lambda *_: Outcome(list(findings)))
    yield findings
    gc.enable()  # the command turns it off for good


def test_the_flag_overrules_the_setting(project):
    assert lines_shown() == [2, 3]
    project.write({"pyproject.toml": '[tool.ddplint]\nmin-confidence = "high"\n'})
    assert lines_shown() == [3]
    assert lines_shown("--min-confidence", "low") == [1, 2, 3]


def test_flake8_obeys_the_setting(project):
    project.write({"pyproject.toml": '[tool.ddplint]\nmin-confidence = "low"\n'})
    reports = flake8_plugin.Plugin(None, "a.py", ["sync()\n"] * 9).run()
    assert [line for line, *_ in reports] == [1, 2, 3]


def test_an_unknown_confidence(project):
    project.write({"pyproject.toml": '[tool.ddplint]\nmin-confidence = "hihg"\n'})
    done = project.run()
    assert done.returncode == 2 and "`min-confidence`: unknown confidence `hihg`; did you mean `high`?" in done.stderr


def test_what_is_not_shown_is_counted_and_does_not_fail_the_run(found):
    assert "low would show 2 more findings." in check("--min-confidence", "high").output
    assert "would show" not in check("--min-confidence", "low").output
    assert "would show" not in check("--ignore", "DDP101").output
    del found[1:]
    assert check().exit_code == 0


def test_a_comment_on_a_finding_that_is_not_shown_is_used(project):
    project.write({"a.py": "sync()  # ddplint: ignore[DDP101]\n" + "sync()\n" * 2})
    assert lines_shown() == [2, 3]
    assert "would show" not in check().output and "suppressed" not in check().output


def test_only_what_is_shown_is_suppressed():
    check("--add-ignore")
    assert ["ignore" in line for line in Path("a.py").read_text().splitlines()[:3]] == [False, True, True]


def test_only_what_is_shown_enters_or_uses_up_the_baseline():
    check("--write-baseline", "known.json")
    assert [entry["count"] for entry in json.loads(Path("known.json").read_text())["findings"]] == [2]
    done = check("--baseline", "known.json")
    assert done.exit_code == 0 and "(2 in the baseline)" in done.output and "1 more finding." in done.output
    assert lines_shown("--baseline", "known.json", "--min-confidence", "low") == [1]


def test_json_sarif_and_the_editor_say_what_was_assumed():
    expected = [{"confidence": "medium", "assumptions": [ASSUMED]}, {"confidence": "high", "assumptions": []}]
    result = run(["."])
    assert [{key: each[key] for key in expected[0]} for each in json.loads(render(result, "json"))] == expected
    assert [each["properties"] for each in json.loads(render(result, "sarif"))["runs"][0]["results"]] == expected
    codec = PositionCodec(types.PositionEncodingKind.Utf16)
    diagnostics = Answers(at(1).path, Check({}, result, ()), codec, str).diagnostics()
    assert [each.data for each in diagnostics] == expected
    messages = [f"medium one\nAssumes that {ASSUMED}.\nConfidence: medium.", "high one"]
    assert [each.message for each in diagnostics] == messages


def test_the_full_form_says_what_was_assumed():
    medium, high = full().split("\n\n")[:2]
    assert f"    = note: assumes that {ASSUMED}\n    = confidence: medium\n" in medium
    assert "assumes" not in high and "confidence" not in high


def test_lanes_stand_side_by_side_where_there_is_room(found):
    sent = (Step("operation", at(2), "广播\x1b"), Step("operation", at(3), "barrier"))
    found[:] = [finding(2, lanes=(Lane("rank 0", sent), Lane("the other ranks", ())))]
    assert full(80).splitlines()[4:8] == [
        "    | rank 0                        | the other ranks",
        "    | ----------------------------- | ---------------",
        "    | 广播\\x1b (a.py:2:1)           | nothing more",
        "    | waiting in barrier (a.py:3:1) |",
    ]
    assert full(40).splitlines()[4:9] == [
        "    | rank 0:",
        "    |   广播\\x1b (a.py:2:1)",
        "    |   waiting in barrier (a.py:3:1)",
        "    | the other ranks:",
        "    |   nothing more",
    ]


def test_findings_that_share_an_operation_stand_together(found):
    first = finding(1, steps=(Step("operation", at(9), "the barrier"),), help="Move it.")
    found[:] = [first, finding(2), finding(3), replace(first, location=at(4))]
    shared, *others = full().strip().split("\n\n")
    assert [line[:6] for line in shared.splitlines() if line.startswith("a.py")] == ["a.py:1", "a.py:4"]
    assert shared.count("the barrier") == shared.count("Move it.") == 1
    assert shared.endswith("= note: the same operation as above, at a.py:9:1")
    assert [block[:6] for block in others] == ["a.py:2", "a.py:3"]
