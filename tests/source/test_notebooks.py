"""Notebooks: findings by cell, with magics skipped."""

import json

import pytest

IMPORT = "import torch.distributed as dist"
HANG = "if dist.get_rank() == 0:\n    dist.barrier()"


def notebook(*sources, language="python"):
    cells = [{"cell_type": "markdown", "source": ["# Title (\n"]}]
    cells += [{"cell_type": "code", "source": source.splitlines(keepends=True), "outputs": []} for source in sources]
    return json.dumps({"cells": cells, "metadata": {"kernelspec": {"language": language}}, "nbformat": 4}, indent=1)


def test_ipython_syntax_is_skipped(project):
    cells = [
        "",
        "%matplotlib inline\n!echo it's (",
        "!pip install \\\n    torch",
        "pip install -U torch",
        "files = !ls\ntook = %timeit -o f()",
        "for name in 'ab':\n    !echo $name",
        "dist.barrier?\n??dist",
        "%%bash\nif [ -d x ]; then ls; fi",
        "x = (5\n% 2\n!= 1)\ntext = '''\n!'''\n%time f()",
        "  indented = 1\n  also = 2",
        "await fetch()",
    ]
    files = {f"{number:02}.ipynb": notebook(IMPORT, cell, HANG) for number, cell in enumerate(cells)}
    project.write(files)
    assert project.findings() == [f"{name}:cell 4:2:5: DDP101" for name in files]


@pytest.mark.parametrize("magic", ["%%time", "%%writefile train.py"])
def test_python_under_a_cell_magic_is_checked(project, magic):
    project.write({"a.ipynb": notebook(IMPORT, f"{magic}\n{HANG}")})
    assert project.findings() == ["a.ipynb:cell 3:3:5: DDP101"]


def test_a_suppression_holds_in_its_own_cell(project):
    project.write({"a.ipynb": notebook(f"{IMPORT}\nx = 1  # noqa: DDP101", f"{HANG}  # noqa: DDP101")})
    assert project.findings() == ["a.ipynb:cell 2:2:8: DDP002"]


def test_each_format_shows_the_cell(project):
    project.write({"a.ipynb": notebook(IMPORT, HANG)})
    assert "2 |     dist.barrier()" in project.run("--format", "full").stdout
    assert json.loads(project.run("--format", "json").stdout)[0]["cell"] == 3
    assert "cell 3, line 2: " in json.loads(project.run("--format", "gitlab").stdout)[0]["description"]


def test_another_language_is_skipped(project):
    project.write({"a.ipynb": notebook("torch.distributed <- function(rank) { barrier }", language="R")})
    assert project.findings() == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (notebook(IMPORT)[:-9], "not valid JSON"),
        ('{"worksheets": []}', "not a notebook of format 4"),
        ('{"cells": [{"cell_type": "code", "source": 5}]}', "the `source` of cell 1 is not text"),
    ],
)
def test_a_broken_notebook(project, text, expected):
    project.write({"a.ipynb": text})
    done = project.run()
    assert done.returncode == 1 and " DDP001 " in done.stdout and expected in done.stdout


@pytest.mark.parametrize(
    ("cell", "place"),
    [
        ("key = <your key>", "1:7"),
        ("x = 1\n)", "2:1"),
        ("f(", "1:2"),
        ("text = '''", "1:8"),
        ("  a = 1\n  b = <", "2:7"),
    ],
)
def test_a_cell_that_does_not_parse_spoils_no_other(project, cell, place):
    project.write({"a.ipynb": notebook(IMPORT, cell, HANG, cell)})
    expected = [f"a.ipynb:cell 3:{place}: DDP003", "a.ipynb:cell 4:2:5: DDP101", f"a.ipynb:cell 5:{place}: DDP003"]
    assert project.findings() == project.findings("--select", "DDP101") == expected
    assert project.run("--ignore", "DDP101").returncode == 0


def test_comments_work_in_and_beside_a_skipped_cell(project):
    long_call = HANG.replace("()", "(\n)") + "  # ddplint: ignore[DDP101]"
    project.write({"a.ipynb": notebook(IMPORT, "# ddplint: ignore[DDP003]\nf(  # noqa: DDP101", long_call)})
    assert project.findings() == []


def test_a_notebook_with_a_skipped_cell_can_be_edited(project):
    project.write({"a.ipynb": notebook(IMPORT, "f(", HANG, "dist.init_process_group(timeout=60)")})
    assert "DDP003 not edited" in project.run("--add-ignore", "--select", "DDP1").stderr
    assert project.findings("--fix") == ["a.ipynb:cell 3:1:2: DDP003"]


def test_a_capitalised_suffix_is_not_taken_for_python(project):
    project.write({"a.IPYNB": notebook(IMPORT, HANG)})
    assert project.findings() == ["a.IPYNB:1:1: DDP001"]
