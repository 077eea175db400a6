"""What goes in, what comes out, and the exit status."""

import gzip
import json
import lzma
import tracemalloc

import pytest
from log_writer import OUT_OF_MEMORY, PROGRESS, gloo_timeout, timeout, timeouts, traceback

from ddplint.triage.diagnosis import diagnose
from ddplint.triage.readers import inputs, read
from ddplint.triage.render import Report, as_text

LOG = timeouts("2.6", [1, 2, 3])
ANSWER = {
    "verdict": "missing-ranks",
    "waiting_ranks": [1, 2, 3],
    "suspect_ranks": [0],
    "timeout_seconds": 600,
    "places": [],
    "faults": [],
    "unexplained": [],
    "candidates": [],
}


def answer(project, *arguments, **options):
    done = project.run("triage", "--format", "json", *arguments, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def prose(diagnosis):
    return " ".join(as_text(Report(diagnosis, [])).split())


@pytest.mark.parametrize(
    "content",
    [LOG.encode(), gzip.compress(LOG.encode()), LOG.encode("utf-16"), b"\xff\xfe\x00" + LOG.encode()],
    ids=["plain", "gzip", "utf-16", "stray mark"],
)
def test_a_file_or_standard_input(project, content):
    project.write({"job.out": content})
    assert answer(project, "job.out") == ANSWER
    for arguments in ([], ["-"]):
        with open(project.root / "job.out", "rb") as stream:
            assert answer(project, *arguments, stdin=stream) == ANSWER


def test_a_folder_may_hold_other_things(project):
    project.write({f"run/node{rank}/err.gz": gzip.compress(timeout("2.6", rank).encode()) for rank in (1, 2, 3)})
    project.write({"run/model.pt": b"PK\x03\x04", "run/train.py": f'"""{timeout("2.6", 0)}"""'})
    assert answer(project, "run") == ANSWER
    assert "model.pt" in project.run("triage", "run").stdout


def test_file_names_give_ranks_and_files_have_no_order(project):
    project.write({"rank0.log": gloo_timeout("1.13", 0), "rank1.log": traceback("1.13", 1, "KeyError: 'x'")})
    found = answer(project, "rank0.log", "rank1.log")
    assert (found["verdict"], found["waiting_ranks"], found["suspect_ranks"]) == ("rank-crashed", [0], [1])


def test_a_world_size_that_the_log_refutes_is_ignored_aloud(project):
    done = project.run("triage", "--world-size", "3", "--format", "json", input=LOG)
    assert (done.returncode, json.loads(done.stdout)) == (0, ANSWER)
    assert "ignoring --world-size 3" in done.stderr


def test_an_empty_log_shows_no_failure(project):
    assert answer(project, input="")["verdict"] == "no-failure"
    assert "is empty" in project.run("triage", input="").stdout


def test_a_failure_that_is_not_understood_is_quoted(project):
    lines = [
        "slurmstepd: error: *** JOB 7 ON n1 CANCELLED DUE TO TIME LIMIT ***",
        "n1:5:6 [0] NCCL WARN Cuda failure 3",
    ]
    log = "NCCL_ASYNC_ERROR_HANDLING=1\nvalidation error: 0.25\n" + "\n".join(lines)
    assert answer(project, input=log)["unexplained"] == lines
    assert f"| {lines[0]}" in project.run("triage", input=log).stdout


def test_a_network_error_names_its_ends_and_no_finding(project, hang):
    message = "NET/IB: Got completion from peer 192.0.2.9<41> with status=12 vendor err 129 (Recv) hca mlx5_3"
    project.write({"src/train.py": hang, "job.log": f"gpu-7:21:26 [5] net_ib.cc:9 NCCL WARN {message}\n{LOG}"})
    found = answer(project, "job.log", "--source", "src")
    assert (found["verdict"], found["candidates"]) == ("network-error", [])
    assert found["faults"] == [
        {"host": "gpu-7", "gpu": 5, "adapter": "mlx5_3", "peer": "192.0.2.9", "message": message}
    ]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["absent.log"], "absent.log: No such file"),
        (["job.log", "cut.gz"], "cut.gz: damaged gzip data"),
        (["job.xz"], "job.xz: is compressed with xz"),
        (["weights"], "weights: the folder holds no logs"),
        (["job.log", "--world-size", "0"], "--world-size"),
        (["job.log", "--source", "absent"], "absent"),
    ],
)
def test_bad_input(project, arguments, complaint):
    data = LOG.encode()
    project.write(
        {
            "job.log": data,
            "cut.gz": gzip.compress(data)[:-20],
            "job.xz": lzma.compress(data),
            "weights/a": b"PK\x03\x04",
        }
    )
    done = project.run("triage", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr and "Traceback" not in done.stderr and "internal" not in done.stderr


def test_text_from_the_log_is_inert(project):
    project.write({"job.log": traceback("2.6", 0, "ValueError: [/bold] \x1b]0;title\x07\x1bc\x9b2J\u202e ##[error]")})
    shown = project.run("triage", "job.log").stdout
    assert "ValueError: [/bold]" in shown and "##[" not in shown
    assert all(character.isprintable() for character in shown.replace("\n", ""))


@pytest.mark.parametrize(
    ("log", "phrases"),
    [
        (LOG, ["1-3 waited in all_reduce #812", "0 silent <- suspect", "600 s, PyTorch's default", "helps only if"]),
        (timeouts("2.6", [0, 1], seconds=90, size=1), ["90 s, which is not a default", "is a barrier", "--world-size"]),
        (LOG + timeout("2.6", 0, op="BROADCAST", size=5056), ["cannot help", "shuffled loader", "odd one out: rank 0"]),
        (traceback("2.6", 0, OUT_OF_MEMORY) + LOG, [f"Rank 0 died first: {OUT_OF_MEMORY}", "cannot help"]),
        (LOG + traceback("2.6", 2, "ValueError: after"), ["rank 2 is taken as fallout", "cannot prove"]),
    ],
)
def test_explanation(diagnosis_of, log, phrases):
    text = prose(diagnosis_of(log))
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_a_thousand_ranks_fold_into_ranges(diagnosis_of):
    text = as_text(Report(diagnosis_of(timeouts("2.6", set(range(1024)) - {517})), []))
    assert "0-516, 518-1023" in text and text.count("\n") < 30


def test_messages_may_straddle_blocks(facts_of, monkeypatch):
    log = PROGRESS * 30 + traceback("2.6", 12, OUT_OF_MEMORY) + timeouts("2.6", range(12))
    log = "\n".join(line[at : at + 50] for line in log.splitlines() for at in range(0, len(line), 50))
    for size in range(2000, 2400, 13):
        monkeypatch.setattr(inputs, "BLOCK", size)
        assert facts_of(log) == ("rank-crashed", list(range(12)), [12], 600)


@pytest.mark.parametrize("line_end", ["\n", " "])
def test_memory_does_not_grow_with_the_log(tmp_path, line_end):
    def peak(rounds):
        path = tmp_path / "job.log"
        filler = f"step 10: loss 0.25{line_end}" * 15_000
        path.write_text("".join(filler + timeout("2.6", 1, seq=900 + number) for number in range(rounds)))
        tracemalloc.start()
        assert diagnose(read([str(path)]), 2).suspects == {0}
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    assert peak(24) < 1.5 * peak(6)
