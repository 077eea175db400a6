"""Files that users made for the first release, commit c09b864, work unchanged.

That release wrote `baseline/ddplint-baseline.json`, and gives exactly the `# want` findings in `framework/`.
"""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def copy(project, name):
    shutil.copytree(HERE / name, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".ddplint_cache"))


def reported(project, *arguments):
    done = project.run("--format", "json", *arguments)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def entries(file):
    findings = json.loads(file.read_text())["findings"]
    return Counter({(each["path"], each["code"], each["scope"], each["text"]): each["count"] for each in findings})


def test_the_baseline_excuses_all_that_it_did(project):
    copy(project, "baseline")
    assert reported(project) == []


def test_every_entry_of_the_baseline_still_names_a_finding(project):
    copy(project, "baseline")
    project.run("--write-baseline", "new.json", "--min-confidence", "low")
    assert not entries(project.root / "ddplint-baseline.json") - entries(project.root / "new.json")


def test_an_entry_excuses_no_more_than_its_count(project):
    copy(project, "baseline")
    with (project.root / "jobs/recipes/trainer.py").open("a") as file:
        file.write("        dist.new_group([0], timeout=60)\n")
    assert [(each["code"], each["line"]) for each in reported(project)] == [("DDP304", 26)]


@pytest.mark.parametrize("folder", sorted(file.parent.name for file in HERE.glob("framework/*/pyproject.toml")))
def test_each_key_of_the_framework_file_keeps_its_meaning(project, folder):
    copy(project, "framework")
    wanted = {
        (f"{folder}/{file.name}", number, code)
        for file in (project.root / folder).glob("*.py")
        for number, line in enumerate(file.read_text().splitlines(), 1)
        for code in re.findall(r"# want (DDP\d+)", line)
    }
    findings = [each for each in reported(project, folder) if each["severity"] != "note"]
    assert {(each["path"], each["line"], each["code"]) for each in findings} == wanted


def test_the_keys_that_only_show_in_words(project):
    copy(project, "framework")
    findings = {each["function"]: each for each in reported(project, "plain")}
    assert "acme.bare(model)" in findings["has_buffers"]["help"]
    assert "300 s" in findings["creates_and_default_timeout"]["message"]
