"""A function that a limit cuts short is named."""

import pytest

from ddplint.report.formats import FORMATS


@pytest.fixture
def limited(project, hang):
    """An environment in which any function takes too many steps."""
    project.write({"a.py": hang})
    return project.customised("import ddplint.limits\nddplint.limits.MOST_STEPS = 1\n")


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_names_the_function(project, limited, name):
    done = project.run("--format", name, env=limited)
    assert done.returncode == 0 and "DDP003" in done.stdout
    assert "`save` was not checked to the end, because it takes too many steps" in " ".join(done.stdout.split())


def test_explain_says_where_it_stopped(project, limited):
    assert "The analysis of `save` stopped, because it" in project.run("explain", "a.py:6", env=limited).stdout
