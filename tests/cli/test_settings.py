"""`[tool.ddplint]` and the flags that override it."""

import pytest

FLEET = "import fleet\n\nif fleet.my_rank() == 0:\n    fleet.sync()\n"


def settings(*lines):
    return {"pyproject.toml": "\n".join(["[tool.ddplint]", *lines])}


@pytest.mark.parametrize(
    ("lines", "flags", "codes"),
    [
        ([], [], {"DDP101", "DDP202"}),
        (['select = ["DDP1"]'], [], {"DDP101"}),
        (['ignore = ["rank-conditional-collective"]'], [], {"DDP202"}),
        (['select = ["DDP101"]', 'ignore = ["DDP1"]'], [], {"DDP101"}),
        (['select = ["DDP101"]', 'ignore = ["DDP101"]'], [], set()),
        (['ignore = ["DDP202"]'], ["--select", "DDP202"], {"DDP202"}),
        (['ignore = ["DDP202"]'], ["--ignore", "DDP1"], set()),
        ([], ["--select", "DDP3,ddp101", "--select", "mode-dependent-return"], {"DDP101", "DDP202"}),
        (['ignore = ["ALL"]'], ["--isolated"], {"DDP101", "DDP202"}),
    ],
)
def test_selection(project, hang, note, lines, flags, codes):
    project.write({**settings(*lines), "train.py": hang, "net.py": note})
    assert {finding.split()[-1] for finding in project.findings(*flags)} == codes


def test_an_unreadable_file_is_reported_unless_it_is_ignored(project, hang):
    project.write({"train.py": hang + ")"})
    assert project.findings("--select", "DDP3") == ["train.py:7:1: DDP001"]
    assert project.findings("--ignore", "DDP001") == []


def test_per_file_ignores(project, hang):
    table = 'per-file-ignores = { "tests/*" = ["DDP1"], "debug_*.py" = ["DDP101"], "train.py" = ["DDP3"] }'
    project.write({**settings(table), "tests/unit/a.py": hang, "tools/debug_x.py": hang, "train.py": hang})
    assert project.findings() == ["train.py:6:9: DDP101"]
    assert project.findings(cwd="tools") == []


def test_exclude_holds_for_named_files_too(project, hang):
    project.write({**settings('exclude = ["./vendor", "*_old.py"]'), "vendor/a.py": hang, "x/b_old.py": hang})
    project.write({"vendor/setup.py": "", "train.py": hang})
    assert project.findings() == ["train.py:6:9: DDP101"]
    assert "no Python files found in vendor/a.py" in project.run("vendor/a.py").stderr


def test_fail_on(project, note):
    project.write({**settings('fail-on = "note"'), "net.py": note})
    assert project.run().returncode == 1
    assert project.run("--fail-on", "error").returncode == 0


def test_the_nearest_settings_apply_and_a_subproject_without_any_inherits(project, hang):
    project.write(settings('ignore = ["DDP101"]'))
    project.write({"own/pyproject.toml": "[tool.ddplint]", "own/a.py": hang})
    project.write({"heir/pyproject.toml": "[tool.ruff]", "heir/a.py": hang})
    assert project.findings() == ["own/a.py:6:9: DDP101"]


@pytest.mark.parametrize("header", ["", "[tool.ddplint]\n"])
def test_config_replaces_the_projects_settings(project, hang, note, header):
    project.write({**settings('ignore = ["DDP101"]'), "ci.toml": header + 'ignore = ["DDP202"]'})
    project.write({"train.py": hang, "net.py": note})
    assert project.findings("--config", "ci.toml") == ["train.py:6:9: DDP101"]


def test_two_lines_teach_it_a_library(project):
    project.write({**settings('collectives = ["fleet.sync"]', 'ranks = ["fleet.my_rank"]'), "train.py": FLEET})
    assert project.findings() == ["train.py:4:5: DDP101"]
    assert project.findings("--isolated") == []


def test_a_framework_file_teaches_it_a_library(project):
    framework = """
        [[call]]
        names = ["fleet.sync"]
        collective = "barrier"

        [[call]]
        names = ["fleet.my_rank"]
        returns = "rank"
    """
    project.write({**settings('frameworks = ["fleet.toml"]'), "fleet.toml": framework, "jobs/train.py": FLEET})
    assert project.findings(cwd="jobs") == ["train.py:4:5: DDP101"]


def test_src_says_which_of_two_modules_is_imported(project, split_hang):
    project.write({"jobs/train.py": split_hang["train.py"], "lib/new/helpers.py": split_hang["helpers.py"]})
    project.write({"lib/old/helpers.py": "def sync():\n    pass\n"})
    project.write(settings('src = ["lib/new"]'))
    assert project.findings() == ["jobs/train.py:7:9: DDP101"]
    project.write(settings('src = ["lib/old"]'))
    assert project.findings() == []


def test_strategy_decides_whether_a_call_communicates(project):
    program = """
        from accelerate import Accelerator

        def save(model):
            accelerator = Accelerator()
            model = accelerator.prepare(model)
            if accelerator.is_main_process:
                accelerator.get_state_dict(model)
    """
    project.write({**settings('strategy = "ddp"'), "train.py": program})
    assert project.findings() == []
    project.write(settings('strategy = "zero3"'))
    assert project.findings() == ["train.py:7:9: DDP101"]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('selct = ["DDP1"]', "unknown setting `selct`; did you mean `select`?"),
        ('fail_on = "note"', "did you mean `fail-on`?"),
        ('select = ["DPP101"]', "unknown rule `DPP101`; did you mean `DDP101`?"),
        ('select = "DDP101"', "`select`: expected a list of strings"),
        ("exclude = [1]", "`exclude`: expected a string"),
        ('per-file-ignores = ["a.py"]', "`per-file-ignores`: expected a table"),
        ('per-file-ignores = { "a.py" = ["E501"] }', "unknown rule `E501`"),
        ('fail-on = "warnings"', "did you mean `warning`?"),
        ('strategy = "zero-3"', "did you mean `zero3`?"),
        ('src = ["absent"]', "absent does not exist"),
        ('collectives = ["sync"]', "must be a dotted name"),
        ("select = [", "not valid TOML"),
    ],
)
def test_a_bad_setting_names_the_file_and_the_cause(project, hang, line, complaint):
    project.write({**settings(line), "train.py": hang})
    done = project.run()
    assert (done.returncode, done.stdout) == (2, "")
    assert "pyproject.toml" in done.stderr and complaint in done.stderr


def test_a_bad_flag_suggests_the_nearest_rule(project):
    done = project.run("--ignore", "DPP202")
    assert done.returncode == 2 and "did you mean `DDP202`?" in done.stderr


def test_settings_saved_on_windows(project, hang):
    project.write({"pyproject.toml": b"\xef\xbb\xbf[tool.ddplint]\r\nexclude = ['old\\a.py']\r\n"})
    project.write({"old/a.py": hang, "train.py": hang})
    assert project.findings() == ["train.py:6:9: DDP101"]


def test_a_broken_pyproject_that_is_not_ours_is_no_error(project, hang):
    project.write({"template/pyproject.toml": "{% if tests %}", "template/train.py": hang})
    assert project.findings() == ["template/train.py:6:9: DDP101"]


@pytest.mark.parametrize(
    ("key", "name", "part"),
    [("collectives", "fleet.syn", "syn"), ("collectives", "flet.sync", "flet"), ("ranks", "fleet.who.my_rank", "who")],
)
def test_a_name_that_matches_nothing_gets_a_warning(project, key, name, part):
    project.write({**settings(f'{key} = ["{name}"]'), "train.py": FLEET})
    done = project.run("--quiet")
    warning = f"pyproject.toml: `{key}`: `{name}` matches nothing, since no checked code names `{part}`\n"
    assert done.returncode == 0 and done.stderr.startswith("ddplint: warning: ") and done.stderr.endswith(warning)


@pytest.mark.parametrize("path", [".", "other.py", "part"])
def test_a_name_that_any_file_may_match_gets_none(project, path):
    project.write({**settings('collectives = ["fleet.sync", "own.fast.mix"]'), "train.py": FLEET, "other.py": ""})
    project.write({"own/fast.py": "def mix(): ...", "part/setup.py": ""})
    assert project.run("--quiet", path).stderr == ""
