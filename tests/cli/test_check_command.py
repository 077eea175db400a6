"""Output, exit status and the summary."""

import os
import signal
import subprocess
import sys

import pytest


def test_a_finding_goes_to_stdout_and_the_summary_to_stderr(project, hang):
    project.write({"train.py": hang})
    done = project.run()
    assert done.returncode == 1
    assert done.stdout.startswith("train.py:6:9: DDP101 ") and done.stdout.count("\n") == 1
    assert done.stderr == "Found 1 error in 1 file.\nRecognised 1 rank test, 1 collective and 0 wrapped models.\n"


def test_a_clean_run_says_what_it_understood(project, hang):
    project.write({"train.py": hang.replace("        dist.barrier()", "        print()\n    dist.barrier()")})
    done = project.run()
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr == "No findings in 1 file.\nRecognised 1 rank test, 1 collective and 0 wrapped models.\n"
    assert project.run("--quiet").stderr == ""


def test_findings_are_sorted_and_given_once(project, hang):
    project.write({"b.py": hang + "\n" * 9 + hang.replace("save", "load"), "a/c.py": hang})
    assert project.findings("b.py", "a", ".") == ["a/c.py:6:9: DDP101", "b.py:6:9: DDP101", "b.py:21:9: DDP101"]


def test_the_module_and_the_named_command_are_the_same_command(project, hang):
    project.write({"train.py": hang})
    module = subprocess.run([sys.executable, "-m", "ddplint"], cwd=project.root, capture_output=True, text=True)
    assert module.returncode == 1
    assert module.stdout == project.run().stdout == project.run("check", ".").stdout


def test_a_note_fails_only_on_request(project, note):
    project.write({"net.py": note})
    done = project.run()
    assert done.returncode == 0 and " DDP202 " in done.stdout
    assert project.run("--fail-on", "note").returncode == 1


def test_exit_zero_excuses_findings_but_not_mistakes(project, hang):
    project.write({"train.py": hang})
    done = project.run("--exit-zero")
    assert done.returncode == 0 and "DDP101" in done.stdout
    assert project.run("--exit-zero", "absent.py").returncode == 2


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["absent.py"], "absent.py: no such file or folder"),
        (["explian", "DDP101"], "did you mean `ddplint explain`?"),
        (["help"], "did you mean `ddplint --help`?"),
        (["--unsafe-fixes"], "--unsafe-fixes goes with --fix"),
        (["--diff", "--format", "json"], "--diff and --format cannot be used together"),
        (["--frmat", "json"], "--format"),
        (["--jobs", "0"], "--jobs"),
        (["--select", ""], "no rule is named"),
        (["--fix", "--add-ignore"], "--fix and --add-ignore cannot be used together"),
        (["--statistics", "--format", "sarif"], "--statistics has no sarif form"),
        (["-", "train.py"], "standard input cannot be checked together with paths"),
        (["-", "--fix"], "standard input cannot be edited"),
        (["--output-file", "train.py/report"], "cannot write train.py/report"),
    ],
)
def test_bad_usage(project, hang, arguments, complaint):
    project.write({"train.py": hang})
    done = project.run(*arguments, input="")
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr and "Traceback" not in done.stderr


def test_finding_no_python_says_so_even_when_quiet(project):
    done = project.run("--quiet")
    assert done.returncode == 0 and "no Python files found" in done.stderr


def test_checked_code_is_never_run(project, hang):
    trap = "open('ran', 'w')\n"
    project.write({"click.py": trap, "setup.py": trap, "train.py": hang + "import click, setup\n" + trap})
    assert project.findings() == ["train.py:6:9: DDP101"]
    assert subprocess.run([sys.executable, "-m", "ddplint"], cwd=project.root, capture_output=True).returncode == 1
    assert not (project.root / "ran").exists()


def test_explain_takes_a_code_or_a_name(project):
    page = project.run("explain", "DDP101").stdout
    assert page.startswith("# DDP101 rank-conditional-collective\n")
    assert project.run("explain", "rank-conditional-collective").stdout == page
    wrong = project.run("explain", "shadow-timeout")
    assert wrong.returncode == 2 and "did you mean `shadowed-timeout`?" in wrong.stderr


def test_explain_lists_the_rules(project):
    listed = [line.split()[:3] for line in project.run("explain").stdout.splitlines()]
    assert listed[0] == ["DDP001", "unreadable-file", "error"]
    assert ["DDP202", "mode-dependent-return", "note"] in listed


def test_standard_input_stands_in_for_a_file_of_the_project(project, split_hang):
    project.write({**split_hang, "train.py": ""})
    for name in ("train.py", "not_saved_yet.py"):
        assert project.findings("-", "--stdin-filename", name, input=split_hang["train.py"]) == [f"{name}:7:9: DDP101"]
    assert project.findings() == []


def test_standard_input_needs_no_name(project, hang):
    assert project.findings("-", input=hang) == ["-:6:9: DDP101"]


def test_the_cache_goes_where_it_is_told(project, split_hang):
    project.write(split_hang)
    expected = project.findings("--no-cache", "--jobs", "1")
    assert project.findings("--cache-dir", ".elsewhere", "--jobs", "2") == expected == ["train.py:7:9: DDP101"]
    assert (project.root / ".elsewhere").is_dir() and not (project.root / ".ddplint_cache").exists()
    assert project.findings() == expected
    assert (project.root / ".ddplint_cache").is_dir()


def test_a_plain_run_imports_no_heavy_library(project, hang):
    project.write({"train.py": hang})
    imports = project.run(env={**project.env, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert "click" in packages and packages.isdisjoint({"rich", "libcst", "astroid", "pygls", "pathspec", "torch"})


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes")
def test_a_closed_pipe_is_quiet(project, hang):
    project.write({"train.py": hang})
    reader, writer = os.pipe()
    os.close(reader)
    done = project.run(capture_output=False, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_is_quiet(project):
    with subprocess.Popen(
        [project.command, "-"],
        cwd=project.root,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs inherit it ignored
    ) as process:
        process.stdin.write(b"\n" * 2_000_000)  # more than a pipe holds, so this returns once ddplint is reading
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)


def test_an_internal_error_is_named_after_the_rest_is_reported(project, hang):
    project.write({"good/setup.py": "", "good/train.py": hang, "bad/setup.py": ""})
    sabotaged = """
import ddplint.cli, ddplint.engine.run as engine
analyse = engine.analyse
engine.analyse = lambda job, progress: 1 / 0 if job.root.endswith("bad") else analyse(job, progress)
ddplint.cli.main()
"""
    done = subprocess.run([sys.executable, "-c", sabotaged], cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 2 and done.stdout.startswith("good/train.py:6:9: DDP101")
    assert "internal error while analysing bad: ZeroDivisionError" in done.stderr and "Traceback" not in done.stderr


def test_a_crash_in_one_function_names_it_and_spares_the_others(project, hang, fragile):
    project.write({"train.py": hang + hang.replace("save", "fragile")})
    done = project.run("--exit-zero", env=fragile)
    assert done.returncode == 2 and [line[:20] for line in done.stdout.splitlines()] == ["train.py:6:9: DDP101"]
    assert "internal error while analysing `fragile` in train.py: ZeroDivisionError" in done.stderr
    assert "The result is incomplete because of 1 internal error." in done.stderr
