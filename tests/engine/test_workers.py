import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from ddplint.engine import linking, lowering
from ddplint.engine.run import Options, run
from ddplint.engine.workers import WorkerDied, results_of

forks = pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")


def work(path):
    if path == "die":
        os._exit(7)
    return int(path), os.getpid()


def depth(levels):
    return sum(map(depth, [levels - 1])) + 1 if levels else 0


def codes(root, jobs):
    result = run([str(root)], Options(cache=False, jobs=jobs))
    assert not result.crashes
    return [finding.code for finding in result.findings]


def in_a_thread(function):
    with ThreadPoolExecutor() as pool:
        return pool.submit(function).result()


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(linking, "_CHARACTERS_A_WORKER", 1)


@pytest.mark.parametrize("call", [lambda function: function(), in_a_thread], ids=["forked", "spawned"])
def test_deaths_and_errors_cost_one_result_each(call):
    results = call(lambda: dict(results_of(work, ["1", "die", "2", "bad", "3", "4"], 2)))
    died, failed = results.pop("die"), results.pop("bad")
    assert isinstance(died, WorkerDied) and "status 7" in str(died)
    assert isinstance(failed, ValueError)
    assert sorted(number for number, _ in results.values()) == [1, 2, 3, 4]
    assert os.getpid() not in {process for _, process in results.values()}


def test_the_slowest_files_go_first():
    assert [path for path, _ in results_of(work, ["1", "2", "3", "4"], 1, slowest={"3"})] == ["3", "1", "2", "4"]


def test_a_dead_worker_is_a_crash_and_is_not_cached(project, split_hang, eager, monkeypatch):
    project.write(split_hang)
    with monkeypatch.context() as patch:
        patch.setattr(linking, "Lowerer", lambda unsaved: partial(_die_on, "train.py"))
        [crash] = run([str(project.root)], Options(jobs=2)).crashes
    assert crash.path.endswith("train.py") and "status 7" in crash.error
    assert len(run([str(project.root)]).findings) == 1


def _die_on(name, path):
    return os._exit(7) if path.endswith(name) else lowering.Lowerer({})(path)


def test_spawned_workers_import_nothing_from_the_working_folder(project, split_hang, eager, monkeypatch):
    project.write({**split_hang, **dict.fromkeys(["pickle.py", "signal.py", "queue.py"], "raise SystemExit(9)\n")})
    monkeypatch.chdir(project.root)
    assert in_a_thread(lambda: codes(project.root, jobs=2)) == ["DDP101"]


@forks
def test_workers_of_a_daemonic_process(project, split_hang, eager):
    project.write(split_hang)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(codes, (project.root, 2)) == ["DDP101"]


@forks
@pytest.mark.parametrize("refuses", [False, True], ids=["small job", "no processes left"])
def test_without_workers(project, split_hang, monkeypatch, refuses):
    def fork():
        attempts.append(1)
        raise BlockingIOError

    attempts = []
    project.write(split_hang)
    monkeypatch.setattr(os, "fork", fork)
    monkeypatch.setattr("threading.active_count", lambda: 1)
    if refuses:
        monkeypatch.setattr(linking, "_CHARACTERS_A_WORKER", 1)
    assert codes(project.root, jobs=4) == ["DDP101"]
    assert len(attempts) == refuses


def test_the_stack_holds_the_recursion_limit():
    [(_, result)] = results_of(lambda _: depth(10**6), ["deep"], 1)
    assert isinstance(result, RecursionError)


@forks
def test_ctrl_c_is_quiet_and_ends_the_workers(project, split_hang):
    program = """if True:
        import os, time
        from ddplint import cli
        from ddplint.engine import linking, lowering
        linking._CHARACTERS_A_WORKER = 1
        lowering.lower_module = lambda *_: (os.write(1, b"busy\\n"), time.sleep(600))
        cli.main()
    """
    project.write(split_hang)
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True}
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # background jobs inherit it ignored
    with subprocess.Popen([sys.executable, "-I", "-c", program, "-j2"], cwd=project.root, **options) as process:
        assert process.stdout.readline() == b"busy\n"
        os.killpg(process.pid, signal.SIGINT)
        _, errors = process.communicate(timeout=60)  # the workers hold these pipes too
    assert (process.returncode, errors) == (130, b"")
