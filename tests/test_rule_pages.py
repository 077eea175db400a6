"""Each page's programs give exactly the findings that their `# want` comments name."""

import json
import re

import pytest
from rule_pages import as_notebook, program

from ddplint.catalog.rules import all_rules
from ddplint.finding import Severity

each_rule = pytest.mark.parametrize("code", all_rules())


def found(project, code, text):
    """Lines and codes. Another rule's note is advice, which a correct program may get."""
    notebook = as_notebook(text)
    project.write({"train.ipynb": notebook} if notebook else {"train.py": text})
    tops = [0, *(number for number, line in enumerate(text.splitlines(), 1) if line == "# %%")]
    reported = json.loads(project.run("--format", "json", "--min-confidence", "low").stdout)
    findings = {(tops[finding["cell"] or 0] + finding["line"], finding["code"]) for finding in reported}
    return {(line, rule) for line, rule in findings if rule == code or all_rules()[rule].severity is not Severity.NOTE}


@each_rule
def test_bad_program_is_reported_where_the_page_says(project, code):
    text = program(code, "Bad")
    lines = enumerate(text.splitlines(), 1)
    wanted = {(number, rule) for number, line in lines for rule in re.findall(r"# want (DDP\d+)", line)}
    assert code in {rule for _, rule in wanted}
    assert found(project, code, text) == wanted


@each_rule
def test_good_program_is_silent(project, code):
    assert found(project, code, program(code, "Good")) == set()


@each_rule
def test_page_has_every_section(code):
    why, *rest = re.findall(r"^## (.+)", all_rules()[code].page, re.MULTILINE)
    assert why.startswith("Why it ")
    assert rest == ["Bad", "Good", "Known limits"]
