"""Baselines and reports replace a file in one step."""

import os
import stat

import pytest

resource = pytest.importorskip("resource")

each_flag = pytest.mark.parametrize("flag", ["--write-baseline", "--output-file"])


@pytest.fixture(autouse=True)
def hanging(project, hang):
    project.write({"train.py": hang})


@each_flag
def test_a_failed_write_leaves_the_old_file_and_no_litter(project, flag):
    project.write({"out/old": "kept"})
    done = project.run(
        "--no-cache", flag, "out/old", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))
    )
    assert (done.returncode, done.stderr) == (2, "ddplint: error: cannot write out/old: File too large\n")
    assert [(file.name, file.read_text()) for file in (project.root / "out").iterdir()] == [("old", "kept")]


@each_flag
def test_links_and_permissions_stay(project, flag):
    real, link = project.root / "real", project.root / "link"
    project.run(flag, "real", umask=0o027)
    link.symlink_to("real")
    real.write_text("")
    project.run(flag, "link", umask=0o077)
    assert link.is_symlink() and "DDP101" in real.read_text() and stat.S_IMODE(real.stat().st_mode) == 0o640


def test_a_stream_is_written_as_it_is(project):
    assert "DDP101" in project.run("--output-file", "/dev/stdout").stdout
    pipe = project.root / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        project.run("--output-file", "pipe")
        assert "DDP101" in reader.read() and pipe.is_fifo()
