"""Whole runs on the programs in `programs/`: bugs with their fixes, and correct code that tempts a false alarm.

Each marked line must have its finding, and any other finding fails, the note on a `forward` aside.
"""

import pytest

from .harness import IMPORTS, MODEL_IMPORTS, NOTE, lint, marks, programs

PROGRAMS = list(programs("programs", IMPORTS + MODEL_IMPORTS))
KNOWN_MISSES = {
    "guards: an evaluator from a registry gathers": "a class taken from a registry is unknown",
}


@pytest.mark.parametrize("files", PROGRAMS)
def test_program(files, request):
    if reason := KNOWN_MISSES.get(request.node.callspec.id):
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    wanted = marks(files)
    found = [(place, finding) for place, finding in lint(files) if finding.code != NOTE]
    assert sorted(place for place, _ in found) == sorted(wanted), [finding.message for _, finding in found]
    for place, finding in found:
        assert wanted[place][2] in finding.message
