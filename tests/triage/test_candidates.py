"""Which findings fit which log."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from log_writer import OUT_OF_MEMORY, PROGRESS, stuck, timeout, timeouts, traceback

from ddplint.finding import Finding, Location, Step, Symptom
from ddplint.triage.candidates import find_candidates
from ddplint.triage.evidence import Frame
from ddplint.triage.positions import Position

LOGS = Path(__file__).with_name("logs")
EXAMPLES = Path(__file__).parents[2] / "examples"


def finding(code, name, **symptom):
    return Finding(code, Location(f"/src/{name}.py", 0, 40, 1, 40, 9), "", symptom=Symptom(**symptom), scope="main")


FINDINGS = [
    finding("DDP101", "barrier", operation="barrier", ranks=(0,)),
    finding("DDP101", "last", operation="barrier", ranks=(3,)),
    finding("DDP101", "nodes", operation="barrier", ranks=(0, 2)),
    finding("DDP101", "predict", operation="predict", ranks=(0,)),
    finding("DDP104", "steps", operation="backward"),
    finding("DDP201", "validate", operation="forward", ranks=(0,)),
    finding("DDP202", "note"),
    finding("DDP205", "unused", operation="backward"),
    finding("DDP301", "shadowed", timeout_asked=10800, timeout_in_force=1800),
]
UNUSED = "RuntimeError: Expected to have finished reduction in the prior iteration before starting a new one."
CASES = {
    "barrier": timeouts("2.6", [1, 2, 3], size=1, seconds=90),
    "last": timeouts("2.6", [0, 1, 2], size=1, seconds=90),
    "nodes": timeouts("2.6", [1, 3], size=1, seconds=90),
    "predict": "Predicting\n" + timeouts("2.6", [1, 2, 3], size=1, seconds=90),
    "steps": timeouts("2.6", [0, 1, 3]) + timeout("2.6", 2, op="BROADCAST", size=5056),
    "validate": stuck(1),
    "unused": traceback("2.6", 2, UNUSED),
    "shadowed": timeouts("2.6", [1, 2, 3], size=1, seconds=1800),
}


def ranked(diagnosis):
    return [Path(candidate.location.path).stem for candidate in find_candidates(diagnosis, [], FINDINGS)]


@pytest.mark.parametrize("best", CASES)
def test_best_fit(diagnosis_of, best):
    assert ranked(diagnosis_of(CASES[best], 4))[0] == best


@pytest.mark.parametrize(("case", "is_offered"), [("shadowed", True), ("steps", False), ("unused", False)])
def test_a_slow_rank_is_offered_when_ranks_may_be_late(diagnosis_of, case, is_offered):
    slow = finding("DDP306", "upload", operation="barrier", ranks=(0,))
    assert bool(find_candidates(diagnosis_of(CASES[case], 4), [], [slow])) == is_offered


@pytest.mark.parametrize(("path", "line"), [("/src/nodes.py", 40), ("/src/sync.py", 7)], ids=["location", "step"])
def test_a_stack_outweighs_the_rest(diagnosis_of, path, line):
    step = Step("operation", Location("/src/sync.py", 0, 7, 1, 7, 9), "")
    findings = [*FINDINGS[:2], replace(FINDINGS[2], steps=(step,), confidence="low")]
    position = Position((1,), 0, (Frame(path, line, "main"),), "live", "barrier")
    best = find_candidates(diagnosis_of(CASES["barrier"], 4), [position], findings)[0]
    assert best.location.path == "/src/nodes.py" and f"rank 1 ends at {path}:{line}" in best.reasons[0]


def test_confidence_breaks_a_tie(diagnosis_of):
    findings = [replace(FINDINGS[0], confidence="low"), finding("DDP101", "sure", operation="barrier", ranks=(0,))]
    found = find_candidates(diagnosis_of(CASES["barrier"], 4), [], findings)
    assert [candidate.finding.confidence for candidate in found] == ["high", "low"]


@pytest.mark.parametrize(
    "log",
    [
        timeouts("2.6", [1, 2, 3], seconds=10800),
        timeouts("2.6", [1, 2, 3], seconds=1800) + timeout("2.6", 0, op="BROADCAST", seconds=1800),
    ],
    ids=["the timeout arrived", "no timeout would help"],
)
def test_a_timeout_finding_that_does_not_fit(diagnosis_of, log):
    assert "shadowed" not in ranked(diagnosis_of(log, 4))


@pytest.mark.parametrize("log", [PROGRESS, traceback("2.6", 0, OUT_OF_MEMORY) + timeouts("2.6", [1, 2, 3], size=1)])
def test_nothing_fits_a_healthy_job_or_a_lack_of_memory(diagnosis_of, log):
    assert ranked(diagnosis_of(log, 4)) == []


def test_where_nothing_fits_it_says_how_to_record_more(project):
    project.write({"src/train.py": "print(1)\n", "job.log": CASES["barrier"]})
    shown = project.run("triage", "job.log", "--source", "src").stdout
    assert "No finding fits" in shown and "Flight Recorder" in shown


@pytest.mark.parametrize(
    ("log", "example", "code"),
    [
        ("barrier_some_ranks_silent", "callback_predict", "DDP101"),
        ("broadcast_against_allreduce", "epoch_left_early", "DDP104"),
        ("default_timeout_in_force", "shadowed_timeout", "DDP301"),
        ("watchdog_stuck", "validate_on_rank_zero", "DDP201"),
    ],
)
def test_each_example_is_among_the_first_three_for_its_log(project, log, example, code):
    shutil.copytree(EXAMPLES, project.root / "examples")
    arguments = ("triage", str(LOGS / f"{log}.log"), "--source", "examples")
    candidates = json.loads(project.run(*arguments, "--format", "json").stdout)["candidates"][:3]
    reasons = {(Path(found["path"]).parent.name, found["code"]): found["reasons"] for found in candidates}
    assert reasons.get((example, code))
    assert reasons[example, code][0] in " ".join(project.run(*arguments).stdout.split())
