"""`--fix`, `--diff` and `--add-ignore` through the installed command."""

import json
import os
import shutil
import stat
import subprocess
import sys

import pytest

FIX = ("--fix", "--unsafe-fixes")
START = """\
from datetime import timedelta
import torch.distributed as dist
if True:
\tdist.init_process_group(group_name='{word}', timeout=timedelta( 1800 ))  # {word}  \x20
\f
x = 1"""
DAYS = START.format(word="é")
GUARDED = """\
import torch.distributed as dist
if dist.get_rank() == 0:
    {statement}
"""


def in_seconds(text):
    return text.replace("1800", "seconds=1800")


def content(project, name="train.py"):
    return (project.root / name).read_bytes()


ORDINARY_FILES = {
    "LF": (DAYS, "utf-8"),
    "CRLF": (DAYS.replace("\n", "\r\n"), "utf-8"),
    "CR": (DAYS.replace("\n", "\r"), "utf-8"),
    "mixed": (DAYS.replace("\n", "\r\n", 2), "utf-8"),
    "BOM": (DAYS, "utf-8-sig"),
    "astral": (START.format(word="😀\u2028"), "utf-8"),
    "Latin-1": ("# coding: latin-1\n" + DAYS, "latin-1"),
    "GBK": ("#!/bin/python 训练\n# coding: gbk\n" + START.format(word="训练"), "gbk"),
}
ordinary_files = pytest.mark.parametrize(("text", "encoding"), ORDINARY_FILES.values(), ids=ORDINARY_FILES)


@ordinary_files
def test_a_fix_changes_no_other_byte(project, text, encoding):
    project.write({"train.py": text.encode(encoding)})
    assert project.findings(*FIX) == []
    assert content(project) == in_seconds(text).encode(encoding)


@ordinary_files
@pytest.mark.skipif(not shutil.which("patch"), reason="needs patch")
def test_a_diff_writes_nothing_and_applies_with_patch(project, text, encoding):
    project.write({"train.py": text.encode(encoding)})
    done = project.run("--diff", "--unsafe-fixes", encoding=None)
    assert (done.returncode, content(project)) == (1, text.encode(encoding))
    subprocess.run(["patch", "--binary", "-p0"], input=done.stdout, cwd=project.root, check=True)
    assert content(project) == in_seconds(text).encode(encoding)


def test_a_fix_that_changes_behaviour_needs_the_flag(project):
    project.write({"train.py": DAYS.encode()})
    done = project.run("--fix")
    assert (done.returncode, content(project)) == (1, DAYS.encode())
    assert "--unsafe-fixes" in done.stderr


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX links and modes")
def test_links_and_permissions_survive(project):
    project.write({"real/train.py": DAYS.encode()})
    (project.root / "real/train.py").chmod(0o751)
    (project.root / "link.py").symlink_to("real/train.py")
    assert project.findings(*FIX) == []
    assert os.readlink(project.root / "link.py") == "real/train.py"
    assert content(project, "real/train.py") == in_seconds(DAYS).encode()
    assert stat.S_IMODE((project.root / "real/train.py").stat().st_mode) == 0o751
    assert os.listdir(project.root / "real") == ["train.py"]


def test_a_read_only_file_is_an_error_and_the_others_are_fixed(project):
    project.write({"locked.py": DAYS.encode(), "train.py": DAYS.encode()})
    (project.root / "locked.py").chmod(0o444)
    done = project.run(*FIX)
    assert done.returncode == 2 and "locked.py: it is read-only" in done.stderr
    assert (content(project, "locked.py"), content(project)) == (DAYS.encode(), in_seconds(DAYS).encode())


def test_syntax_newer_than_this_python_is_kept(project):
    text = 'type Batch[T] = list[T]\nname = f"{"é"}"\n' + DAYS
    project.write({"train.py": text.encode()})
    assert project.findings(*FIX) == []
    assert content(project) == in_seconds(text).encode()


@pytest.mark.parametrize("flags", [FIX, ("--add-ignore",)], ids=["fix", "ignore"])
def test_a_notebook_is_edited_in_its_cell(project, flags):
    def notebook(call):
        sources = [["!pip install torch\n", "import datetime, torch"], ["%%time\n", call]]
        cells = [{"cell_type": "code", "outputs": [{"text": ["1800\n"]}], "source": source} for source in sources]
        return json.dumps({"cells": cells, "nbformat": 4}, indent=1).encode()

    call = 'torch.distributed.init_process_group(group_name="é", timeout=datetime.timedelta(1800))'
    project.write({"train.ipynb": notebook(call)})
    assert project.findings(*flags) == []
    edited = in_seconds(call) if flags == FIX else call + "  # ddplint: ignore[DDP304]"
    assert content(project, "train.ipynb") == notebook(edited)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("dist.barrier()", "dist.barrier()  # ddplint: ignore[DDP101]"),
        ("dist.barrier()  # noqa: E501", "dist.barrier()  # noqa: E501  # ddplint: ignore[DDP101]"),
        ("x = dist.barrier() or \\\n  1", "x = dist.barrier() or \\\n  1  # ddplint: ignore[DDP101]"),
        ("x = f'''\n{dist.barrier()}\n'''", "x = f'''\n{dist.barrier()}\n'''  # ddplint: ignore[DDP101]"),
    ],
)
def test_add_ignore_leaves_a_clean_run_and_is_idempotent(project, before, after):
    project.write({"train.py": GUARDED.format(statement=before)})
    for _ in range(2):
        assert project.findings("--add-ignore") == []
        assert content(project).decode() == GUARDED.format(statement=after)


def test_add_ignore_extends_a_comment(project):
    call = "dist.barrier(); dist.new_group(timeout=60)  # ddplint: ignore[DDP304] -- known"
    project.write({"train.py": GUARDED.format(statement=call)})
    assert project.findings("--add-ignore") == []
    assert content(project).decode() == GUARDED.format(statement=call.replace("DDP304", "DDP304, DDP101"))


def test_add_ignore_in_launch_files(project):
    script = "#!/bin/sh\nexport NCCL_TIMEOUT=7200\ntorchrun train.py\n"
    image = "FROM python\nENV NCCL_TIMEOUT=7200\n"
    train = "import torch.distributed as dist\ndist.init_process_group()\n"
    project.write({"train.py": train, "run.sh": script, "Dockerfile": image})
    assert project.findings("--add-ignore") == []
    assert content(project, "run.sh").decode() == script.replace("7200", "7200  # ddplint: ignore[DDP305]")
    assert content(project, "Dockerfile").decode() == "# ddplint: ignore-file[DDP305]\n" + image


def test_add_ignore_does_not_hide_a_file_that_was_not_read(project):
    text = b"import torch.distributed as dist\ndist.barrier(\n"
    project.write({"train.py": text})
    done = project.run("--add-ignore")
    assert (done.returncode, content(project)) == (1, text)
    assert "DDP001 not edited" in done.stderr


def test_a_diff_with_no_edit_passes_whatever_is_found(project, hang):
    project.write({"train.py": hang})
    done = project.run("--diff")
    assert (done.returncode, done.stdout) == (0, "") and "Found 1 error" in done.stderr


@pytest.mark.parametrize(
    ("top", "before", "after"),
    [
        ("import datetime", "pass", "import datetime"),
        ("from datetime import timedelta", "pass", "from datetime import timedelta"),
        ("from datetime import date", "pass", "from datetime import timedelta; import datetime"),
        ("import datetime", "if not dist: import datetime", "pass"),
        ("", "import datetime", "import datetime"),
    ],
)
def test_a_duration_is_bound_where_the_function_imports_it_again(project, top, before, after):
    body = f"def start():\n    {before}\n    dist.init_process_group(timeout=60)\n    {after}\n"
    project.write({"train.py": f"{top}\nimport torch.distributed as dist\n{body}start()\n"})
    assert project.findings("--fix") == []
    project.write({"torch/distributed.py": "def init_process_group(timeout): print(timeout)", "torch/__init__.py": ""})
    done = subprocess.run([sys.executable, "train.py"], cwd=project.root, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("0:01:00\n", "")
