"""Renaming, adding unrelated code or extracting a helper does not change whether a case is reported."""

import pytest

from .harness import NOTE, lint
from .rewrites import buried, lengthened, renamed, rewritten
from .test_cases import BAD, CORRECT, files_of, lint_case


def alarms(findings):
    return [finding.message for _, finding in findings if finding.code != NOTE and not finding.code.startswith("DDP0")]


@pytest.mark.parametrize("rewrite", [renamed, lengthened, buried])
@pytest.mark.parametrize("folder", BAD + CORRECT)
def test_the_verdict_stays(folder, rewrite):
    before, after = alarms(lint_case(folder)), alarms(lint(rewritten(files_of(folder), rewrite)))
    assert bool(before) == bool(after), before or after
