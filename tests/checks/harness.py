"""Files that hold many small programs, and a run of ddplint on one of them.

`=== title` starts a program, and `--- name` another of its files. Each `main.py` gets the usual imports.
`# want CODE text` marks a line with a finding whose message holds the text, and `fix: ...` after it gives the edit.
"""

import re
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pytest

from ddplint.catalog.load import load_catalog
from ddplint.engine.run import Options, run

HERE = Path(__file__).parent
WANT = re.compile(r" *# want (DDP\d+) ?(.*?)(?: ?fix: (.*))?$", re.MULTILINE)
IMPORTS = """\
import argparse, os
from dataclasses import dataclass, field
from datetime import timedelta
import torch.distributed as dist
"""
MODEL_IMPORTS = """\
import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel as DDP
"""
NOTE = "DDP202"
_catalog = cache(load_catalog)  # reading it takes longer than checking a small program


def programs(folder, imports=IMPORTS):
    for path in sorted((HERE / folder).glob("*.txt")):
        for program in re.split(r"^=== ", path.read_text(), flags=re.MULTILINE)[1:]:
            title, _, text = program.partition("\n")
            main, *rest = re.split(r"^--- (\S+)\n", text, flags=re.MULTILINE)
            files = {"main.py": imports + main, **dict(zip(rest[::2], rest[1::2], strict=True))}
            yield pytest.param(files, id=f"{path.stem}: {title}")


def marks(files):
    """The match of each `# want`, by file, line and code."""
    return {
        (name, number, match[1]): match
        for name, text in files.items()
        for number, line in enumerate(text.splitlines(), 1)
        if (match := WANT.search(line))
    }


def lint(files, confidence=None):
    """Every finding of a whole run, as `((file, line, code), finding)`. The marks are removed first."""
    return _lint(tuple((name, WANT.sub("", text)) for name, text in files.items()), confidence)


@cache
def _lint(files, confidence):
    with TemporaryDirectory() as scratch, patch("ddplint.engine.run.load_catalog", _catalog):
        root = Path(scratch).resolve()
        for name, text in (("pyproject.toml", ""), *files):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
            if name.endswith(".py"):
                compile(text, name, "exec")
        result = run([str(root)], Options(cache=False, min_confidence=confidence))
    assert not result.crashes
    return [((Path(f.location.path).relative_to(root).as_posix(), f.location.line, f.code), f) for f in result.findings]
