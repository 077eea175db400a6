import pytest

from ddplint.triage.diagnosis import diagnose
from ddplint.triage.readers import read as read_evidence


@pytest.fixture
def diagnosis_of(tmp_path):
    def read(text, world_size=None):
        path = tmp_path / "job.log"
        path.write_bytes(text.encode(errors="surrogateescape"))
        return diagnose(read_evidence([str(path)]), world_size)

    return read


@pytest.fixture
def facts_of(diagnosis_of):
    def read(text, world_size=None):
        found = diagnosis_of(text, world_size)
        return found.verdict, sorted(found.waiting), found.suspects and sorted(found.suspects), found.timeout

    return read
