"""Which files are checked, and which project they are read in."""

import os
import shutil
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ddplint.source.files import Walker

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and pipes")


def checked(project, *arguments, **options):
    return [finding.rpartition(":6:9:")[0] for finding in project.findings(*arguments, **options)]


def test_gitignore(project, hang):
    project.write({".git/info/exclude": "mine.py", ".gitignore": "build/\n*_gen.py\n/top.py\n[z-a]\n!\n"})
    project.write({"pkg/.gitignore": "!kept_gen.py\nlocal.py\n"})
    ignored = ["mine.py", "build/a.py", "a_gen.py", "top.py", "pkg/b_gen.py", "pkg/local.py"]
    project.write(dict.fromkeys([*ignored, "local.py", "pkg/kept_gen.py", "pkg/top.py"], hang))
    assert checked(project) == ["local.py", "pkg/kept_gen.py", "pkg/top.py"]
    assert checked(project, "pkg") == ["pkg/kept_gen.py", "pkg/top.py"]
    assert checked(project, "build", "a_gen.py") == ["a_gen.py", "build/a.py"]


PARTS = ["a", "b", "*", "**", "?", "*.py", "a.py", "[ab]*", "[!a].py", "[[:digit:]].py", "a.py ", "\\a"]
LINES = st.builds(
    lambda start, parts, end: start + "/".join(parts) + end,
    st.sampled_from(["", "", "!", "/", "!/"]),
    st.lists(st.sampled_from(PARTS), min_size=1, max_size=3),
    st.sampled_from(["", "", "/"]),
)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    root = tmp_path_factory.mktemp("repository")
    for folder in (".", "a", "b", "a/a", "a/b", "b/a.py.d", "a/b/a"):
        (root / folder).mkdir(exist_ok=True)
        for name in ("a.py", "b.py", "1.py"):
            (root / folder / name).touch()
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    return root


@pytest.mark.skipif(not shutil.which("git"), reason="git is the oracle")
@settings(max_examples=300, deadline=None, derandomize=True)
@given(outer=st.lists(LINES, max_size=4), inner=st.lists(LINES, max_size=2))
@example(outer=["a/**", "!a/b.py"], inner=[])
@example(outer=["*", "!*/", "!a.py"], inner=[])
@example(outer=["*.py", "!a"], inner=[])
def test_the_files_are_those_that_git_sees(repository, outer, inner):
    (repository / ".gitignore").write_text("\n".join(outer))
    (repository / "a/.gitignore").write_text("\n".join(inner))
    command = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore", "*.py"]
    listed = subprocess.run(command, cwd=repository, capture_output=True, text=True, check=True).stdout.split()
    assert set(Walker().walk(str(repository), lambda _: True)) == {str(repository / name) for name in listed}


def test_a_repository_inside_another_follows_its_own_rules(project, hang):
    project.write({".git/HEAD": "", ".gitignore": "a.py", "inner/.git/info/exclude": "b.py"})
    project.write(dict.fromkeys(["a.py", "inner/a.py", "inner/b.py"], hang))
    assert checked(project) == checked(project, "inner") == ["inner/a.py"]


def test_exclude_can_take_a_file_back(project, hang):
    project.write({"pyproject.toml": '[tool.ddplint]\nexclude = ["data/**", "!data/keep.py", "old"]'})
    project.write(dict.fromkeys(["data/keep.py", "data/other.py", "old/deep/a.py"], hang))
    assert checked(project, ".", "old/deep/a.py") == ["data/keep.py"]


def test_environments_and_hidden_folders_are_skipped(project, hang):
    project.write({"py311/pyvenv.cfg": "", "conda/conda-meta/history": "", "._train.py": b"\x00\x05\x16\x07\xff"})
    skipped = ["py311/a.py", "conda/a.py", "lib/site-packages/a.py", ".tox/a.py", "node_modules/a.py"]
    project.write(dict.fromkeys([*skipped, "env/wrappers.py"], hang))
    assert checked(project) == ["env/wrappers.py"]


@posix
def test_loops_dangling_links_and_pipes_do_no_harm(project, hang):
    project.write({"pkg/train.py": hang})
    for name, target in {"pkg/up": "..", "self.py": "self.py", "gone.py": "absent.py", "twin": "pkg"}.items():
        (project.root / name).symlink_to(target)
    os.mkfifo(project.root / "pipe.py")
    assert checked(project) == ["pkg/train.py"]
    assert project.run("pipe.py").stdout.startswith("pipe.py:1:1: DDP001 ")
    assert checked(project, "twin") == ["twin/train.py"]


@pytest.mark.parametrize("name", ["my runs/a b.py", "[v2]/train[1].py", "训练/обучение.py", "-x.py", "no_suffix"])
def test_unusual_paths(project, hang, name):
    project.write({name: hang})
    assert checked(project, "--", name) == [name]


@pytest.mark.parametrize("marker", ["pyproject.toml", "setup.py", ".git/HEAD"])
def test_one_file_is_read_in_its_whole_project(project, split_hang, hang, marker):
    project.write({marker: "", "helpers.py": split_hang["helpers.py"], "other.py": hang})
    project.write({"jobs/big/train.py": split_hang["train.py"]})
    assert project.findings("train.py", cwd="jobs/big") == ["train.py:7:9: DDP101"]


def test_without_a_marker_the_working_folder_is_the_project(project, split_hang):
    project.write({"helpers.py": split_hang["helpers.py"], "jobs/train.py": split_hang["train.py"]})
    assert project.findings("jobs/train.py") == project.findings() == ["jobs/train.py:7:9: DDP101"]


@pytest.mark.parametrize("parent", ["code", "site-packages"])
def test_from_elsewhere_the_top_package_is_read(project, split_hang, parent):
    caller = split_hang["train.py"].replace("from helpers", "from pkg.helpers")
    files = {"__init__.py": "", "helpers.py": split_hang["helpers.py"], "a/__init__.py": "", "a/train.py": caller}
    project.write({f"{parent}/pkg/{name}": text for name, text in files.items()} | {"elsewhere/empty": ""})
    path = project.root / parent / "pkg/a/train.py"
    assert project.findings(str(path), cwd="elsewhere") == [f"{path.as_posix()}:7:9: DDP101"]


def test_a_working_folder_that_is_a_package_leaves_its_neighbours_out(project, split_hang):
    caller = split_hang["train.py"].replace("from helpers", "from pkg.helpers")
    project.write({"pkg/__init__.py": "", "pkg/helpers.py": split_hang["helpers.py"], "pkg/train.py": caller})
    assert project.findings("train.py", cwd="pkg") == ["train.py:7:9: DDP101"]
    assert not (project.root / ".ddplint_cache").exists()


def test_a_module_named_setup_is_no_marker(project, split_hang):
    project.write({**split_hang, "train.py": "", "pkg/__init__.py": "", "pkg/setup.py": ""})
    project.write({"pkg/train.py": split_hang["train.py"]})
    assert project.findings() == ["pkg/train.py:7:9: DDP101"]


def test_the_home_folder_is_not_searched_whole_or_written_to(project, split_hang):
    project.write({name: split_hang[name] for name in ("train.py", "helpers.py")})
    project.write({"old/train.py": split_hang["train.py"]})
    env = {**project.env, "HOME": str(project.root), "USERPROFILE": str(project.root)}
    assert project.findings("train.py", env=env) == ["train.py:7:9: DDP101"]
    assert project.findings("old/train.py", env=env) == []
    assert not (project.root / ".ddplint_cache").exists()
