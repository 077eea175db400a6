"""Whole runs on the programs in `programs/`: bugs with their fixes, and correct code that tempts a false alarm.

Each marked line must have its finding, and any other finding fails, the note on a `forward` aside.
"""

import pytest

from .harness import IMPORTS, MODEL_IMPORTS, NOTE, lint, marks, programs

PROGRAMS = list(programs("programs", IMPORTS + MODEL_IMPORTS))
KNOWN_FAULTS = {
    "data: one meter of several holds a time": "all objects of a class share their fields",
    "guards: the first node alone runs a job of one process": "a call that spells out its rank is taken for the job's",
}


@pytest.mark.parametrize("files", PROGRAMS)
def test_program(files, request):
    if reason := KNOWN_FAULTS.get(request.node.callspec.id):
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    wanted = marks(files)
    found = [(place, finding) for place, finding in lint(files) if finding.code != NOTE]
    assert sorted(place for place, _ in found) == sorted(wanted), [finding.message for _, finding in found]
    for place, finding in found:
        assert wanted[place][2] in finding.message
