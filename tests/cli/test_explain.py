"""`ddplint explain PATH:LINE`."""

import json

import pytest

TRAIN = """
    import sys
    import torch.distributed as dist
    from torch.utils.data import DataLoader
    from helpers import sync

    def save(reporter, args):
        sync()
        if args.rank == 0:
            reporter.publish()

    def fit(dataset):
        for batch in DataLoader(dataset):
            dist.all_reduce(batch + 1)
            if batch.sum() > 0:
                break

    def finish():
        if dist.get_rank() != 0:
            sys.exit(0)
        print("done")

    def main(reporter, args):
        first = dist.get_rank() == 0
        if first:
            save(reporter, args)
"""


@pytest.fixture
def explain(project, split_hang):
    project.write({**split_hang, "train.py": TRAIN})

    def run(*arguments):
        done = project.run("explain", *arguments)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells], "nbformat": 4})


def test_a_caller_guard_decides_who_reaches_a_line(explain):
    assert explain("helpers.py:5").splitlines() == [
        "helpers.py:5: dist.barrier()",
        "Reached by:",
        "  every rank, within `sync`",
        "  only rank 0, when called from `main` at train.py:25 -> `save` at train.py:7",
        "    `first` at train.py:24 depends on the rank",
        "Differs between ranks:",
        "  nothing, as far as is known",
        "Calls:",
        "  `dist.barrier()` runs `torch.distributed.barrier`",
        "    communicates: `barrier`",
    ]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (7, "`sync()` runs `sync` at helpers.py:4\n    communicates: `barrier` (sync, helpers.py:5)"),
        (8, "`args.rank`: its value depends on the rank (assumes that `args.rank` is this process's rank"),
        (9, "`reporter.publish()` is unresolved\n    whether it communicates is unknown"),
        (9, "DDP004 (low confidence)"),
        (13, "`batch.sum() > 0` on line 14, which leads to `break`, depends on this rank's data"),
        (13, "`batch`: its value depends on this rank's data"),
        (20, "only rank 0, within `finish`\n    `dist.get_rank() != 0` on line 18, which leads to `sys.exit(0)`"),
        (24, "`first`: its value depends on the rank"),
        (25, "DDP101 (high confidence)"),
        (5, "Nothing is known of this line"),
    ],
)
def test_what_is_said(explain, line, expected):
    assert expected in explain(f"train.py:{line}")


def test_settings_apply(project, explain):
    settings = '[tool.ddplint]\ncollectives = ["vendor.meet"]\n'
    project.write({"pyproject.toml": settings, "a.py": "import vendor\nvendor.meet()\n"})
    assert "communicates: `meet`" in explain("a.py:2")
    assert "is not known to communicate" in explain("--isolated", "a.py:2")


@pytest.mark.parametrize("place", ["a.ipynb:2:2", "a.ipynb:cell 2:2:5:"])
def test_a_line_of_a_notebook(project, explain, place):
    cells = ("import torch.distributed as dist\n", "if dist.get_rank() == 0:\n    dist.barrier()\n")
    project.write({"a.ipynb": notebook(*cells)})
    said = explain(place)
    assert said.startswith("a.ipynb:cell 2:2: dist.barrier()\nReached by:\n  only rank 0") and "DDP101" in said


def test_checked_text_stays_text(project, explain):
    project.write({"a.py": "print('\x1b[2J ##[error]')\n"})
    said = explain("a.py:1")
    assert "\\x1b[2J" in said and "\x1b" not in said and "##[" not in said


@pytest.mark.parametrize(
    ("place", "error"),
    [
        ("absent.py:1", "absent.py: no such file"),
        ("a.py:3", "there is no line 3; the file has 2 lines"),
        ("a.py:0", "there is no line 0"),
        ("a.py", "name a rule, or a line as PATH:LINE"),
        (".:1", "not a Python file"),
        ("broken.py:1", "broken.py:2:5: does not parse"),
        ("old/a.py:1", "the `exclude` setting covers it"),
        ("a.ipynb:1", "name a line as PATH:CELL:LINE"),
        ("a.ipynb:3:1", "cell 3 holds no code"),
        ("a.ipynb:1:2", "there is no line 2; cell 1 has 1 line"),
        ("a.ipynb:2:1", "does not parse"),
    ],
)
def test_errors(project, place, error):
    files = {"a.py": "x = 1\ny = 2\n", "broken.py": "x = 1\ndef (\n", "a.ipynb": notebook("x = 1", "y = <key>")}
    project.write({**files, "old/a.py": "x = 1\n", "pyproject.toml": '[tool.ddplint]\nexclude = ["old"]\n'})
    done = project.run("explain", place)
    assert (done.returncode, done.stdout) == (2, "") and error in done.stderr
