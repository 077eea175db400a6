"""ddplint against the runs of generated programs. For a longer search, set DDPLINT_EXAMPLES=5000."""

import os
from collections import Counter
from contextlib import suppress
from functools import cache
from random import Random

import pytest
from disagreements import KNOWN
from grammar import FAMILIES, draw, smaller
from oracle import Verdict, judge
from writer import Refactoring, write

from ddplint.catalog.load import load_catalog
from ddplint.catalog.rules import all_rules
from ddplint.engine.analyse import analyse
from ddplint.engine.job import Job
from ddplint.finding import Severity

ROOT = os.path.abspath("/generated")  # no file is read: all are given as unsaved text
SEEDS = range(int(os.environ.get("DDPLINT_EXAMPLES", 120)))
catalog = cache(load_catalog)
each_family = pytest.mark.parametrize("family", FAMILIES)


def findings(files):
    texts = {os.path.join(ROOT, name): text for name, text in files.items()}
    outcome = analyse(Job(ROOT, tuple(texts), frozenset(texts), catalog(), unsaved=texts))
    assert not outcome.crashes, shown(files)
    alarms = (
        one
        for one in outcome.findings
        if all_rules()[one.code].severity is not Severity.NOTE and one.confidence != "low"
    )
    return [f"{finding.location.line}: {finding.code} {finding.message}" for finding in alarms]


def shown(files):
    return "".join(f"\n# {name}\n{text}" for name, text in files.items())


@cache
def disagreement(program, refactorings=frozenset()):
    """How ddplint is wrong about a program, if it is."""
    files = write(program, refactorings)
    verdict, found = judge(files), findings(files)
    return "missed" if verdict.hangs and not found else "false alarm" if verdict.correct and found else None


def smallest(program, refactorings):
    """The text of a case from which nothing can be taken away without losing its disagreement."""
    wrong = disagreement(program, refactorings)
    fewer = [(program, refactorings - {one}) for one in Refactoring if one in refactorings]
    for case in (*fewer, *((less, refactorings) for less in smaller(program))):
        with suppress(SyntaxError):  # a jump has lost its loop
            if disagreement(*case) == wrong and not (refactorings and disagreement(case[0])):
                return smallest(*case)
    return f"{wrong}:{shown(write(program, refactorings))}"


def check(name, cases):
    """ddplint is wrong for just the seeds that are listed under this name."""
    known = {seed for lists in KNOWN.values() for seed in lists.get(name, ()) if seed in SEEDS}
    wrong = {seed for seed, case in cases.items() if disagreement(*case)}
    assert wrong <= known, "\n".join(f"seed {seed}, {smallest(*cases[seed])}" for seed in sorted(wrong - known)[:5])
    assert not known - wrong, "these are right now, so take them out of disagreements.py"


@each_family
def test_a_program_is_reported_just_if_its_ranks_disagree(family):
    check(family, {seed: (draw(family, seed), frozenset()) for seed in SEEDS})


@each_family
def test_refactoring_keeps_the_verdict(family):
    cases = {}
    for seed in SEEDS:
        dice, program = Random(f"{family} {seed} refactored"), draw(family, seed)
        if not disagreement(program):
            cases[seed] = program, frozenset(dice.sample(list(Refactoring), dice.randint(1, 3)))
    check(f"{family}, refactored", cases)


@each_family
def test_a_family_has_both_hanging_and_correct_programs(family):
    verdicts = Counter(judge(write(draw(family, seed))) for seed in range(50))
    assert min(verdicts[Verdict(hangs=True, correct=False)], verdicts[Verdict(hangs=False, correct=True)]) >= 10
