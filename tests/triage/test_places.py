"""Which file of the source a frame lies in."""

import pytest

from ddplint.triage.evidence import Frame
from ddplint.triage.places import Code

STEP = ["def step():", "    pass"]
FILES = {
    "/src/distributed.py": STEP,
    "/src/queue.py": STEP,
    "/src/kit/loop.py": STEP,
    "/src/other/loop.py": STEP,
    "/src/a/main.py": ["def load():", "    pass"],
    "/src/b/main.py": STEP,
    "/src/my runs/é.py": STEP,
}


@pytest.mark.parametrize(
    ("logged", "expected"),
    [
        ("/scratch/job/other/loop.py", "/src/other/loop.py"),
        ("C:\\job\\kit\\loop.py", "/src/kit/loop.py"),
        ("./kit/loop.py", "/src/kit/loop.py"),
        ("/venv/lib/python3.11/site-packages/kit/loop.py", "/src/kit/loop.py"),
        ("main.py", "/src/b/main.py"),
        ("queue.py", "/src/queue.py"),
        ("/job/my runs/é.py", "/src/my runs/é.py"),
        ("/usr/lib/python3.11/queue.py", None),
        ("torch/nn/parallel/distributed.py", None),
        ("unknown/distributed.py", None),
        ("/venv/lib/python3.11/site-packages/library/loop.py", None),
    ],
)
def test_match(logged, expected):
    found = Code(FILES, FILES.__getitem__).own([Frame(logged, 2, "step")])
    assert [frame.path for frame in found] == ([expected] if expected else [])
