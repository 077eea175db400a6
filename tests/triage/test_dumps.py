"""From stack dumps, Flight Recorder dumps and NCCL's log to the verdict and the line."""

import json
import os
import pickle

import pytest
from dump_writer import (
    PRINTING,
    REDUCING,
    SAVING,
    SOURCE,
    TORCH,
    collective,
    entry,
    faulthandler,
    flight,
    in_main,
    interrupted,
    nccl_info,
    printed,
    py_spy,
    py_spy_json,
)
from log_writer import OUT_OF_MEMORY, gloo_timeout, labelled, timeout, timeouts, traceback

from ddplint.triage.diagnosis import diagnose
from ddplint.triage.places import in_own_code, places
from ddplint.triage.readers import inputs, read

TOOLS = [py_spy, py_spy_json, faulthandler, interrupted, printed]
PARTED = ("mismatch", [0], {5: [0], 11: [1, 2]})
TENSOR = ("1", "tp")


@pytest.fixture
def found_in(project):
    """The verdict, the suspects, and the ranks at each line."""

    def triage(files):
        project.write(files)
        found = diagnose(read([str(project.root)]))
        lines = {line: ranks for (_, line), ranks in places(in_own_code(found.positions, None)).items()}
        return found.verdict, found.suspects and sorted(found.suspects), lines

    return triage


def by_rank(contents, name="rank{}.txt"):
    return {
        name.format(rank): text.encode() if isinstance(text, str) else text
        for rank, text in enumerate(contents)
        if text
    }


def traces(*histories, **options):
    return by_rank([None if each is None else flight(each, **options) for each in histories], "trace_{}")


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize(
    ("stacks", "expected"),
    [
        ([SAVING, REDUCING, REDUCING], PARTED),
        ([REDUCING, PRINTING, REDUCING], ("missing-ranks", [1], {11: [0, 2], 12: [1]})),
        ([REDUCING, REDUCING], ("all-waiting", None, {11: [0, 1]})),
        ([PRINTING, PRINTING], ("all-waiting", None, {12: [0, 1]})),
        ([[*in_main(5), *collective("all_reduce")], REDUCING, REDUCING], PARTED),
    ],
    ids=["operations differ", "one is busy", "one place", "blocked on the GPU", "lines differ"],
)
def test_a_file_for_each_rank(found_in, tool, stacks, expected):
    assert found_in(by_rank(map(tool, stacks))) == expected


@pytest.mark.parametrize("tool", [py_spy, py_spy_json, faulthandler])
@pytest.mark.parametrize("heading", ["== rank {} ==\n", "\n==> dumps/rank{}.txt <==\n", "RANK={}\n\n"])
def test_pasted_under_headings(found_in, tool, heading):
    dumps = (heading.format(rank) + tool(stack, 70 + rank) for rank, stack in enumerate([SAVING, REDUCING, REDUCING]))
    assert found_in({"all.txt": "".join(dumps).encode()}) == PARTED


@pytest.mark.parametrize("tool", [py_spy, py_spy_json, faulthandler, interrupted])
@pytest.mark.parametrize("gap", ["", "\n"])
def test_pasted_without_ranks(found_in, tool, gap):
    text = gap.join(tool(stack, 70 + rank) for rank, stack in enumerate([SAVING, REDUCING, REDUCING]))
    assert found_in({"all.txt": text.encode()}) == ("mismatch", None, {5: [], 11: []})


@pytest.mark.parametrize("tool", [py_spy, faulthandler])
def test_labelled_lines_may_alternate(found_in, tool):
    dumps = [
        labelled(f"{rank}: ", tool(stack)).splitlines(True) for rank, stack in enumerate([SAVING, REDUCING, REDUCING])
    ]
    text = "".join(dump[at] for at in range(len(dumps[0])) for dump in dumps if at < len(dump))
    assert found_in({"all.txt": text.encode()}) == PARTED


@pytest.mark.parametrize("tool", [py_spy, faulthandler])
def test_the_latest_dump_of_a_rank_counts(found_in, tool):
    assert found_in(by_rank(tool(PRINTING) + tool(stack) for stack in [SAVING, REDUCING, REDUCING])) == PARTED


def test_launchers_and_loader_workers_are_no_ranks(found_in):
    launcher = [("/venv/bin/torchrun", 8, "<module>"), (f"{TORCH}/distributed/run.py", 900, "main")]
    worker = [*in_main(9), (f"{TORCH}/utils/data/_utils/worker.py", 300, "_worker_loop")]
    text = "".join(py_spy(stack, 70 + at) for at, stack in enumerate([launcher, REDUCING, worker, REDUCING]))
    assert found_in({"all.txt": text.encode()}) == ("all-waiting", None, {11: [0, 1]})


def test_a_helper_process_does_not_replace_its_rank(found_in):
    files = by_rank(map(py_spy, [SAVING, REDUCING, REDUCING]), "rank{}.node.70.txt")
    assert found_in({**files, "rank1.node.99.txt": py_spy([("/job/upload.py", 3, "<module>")], 99).encode()}) == PARTED


def test_the_dump_of_a_segmentation_fault_is_no_wait(found_in):
    died = "Fatal Python error: Segmentation fault\n\n" + faulthandler(REDUCING)
    assert found_in(by_rank([timeout("2.6", 0), died])) == ("rank-crashed", [1], {11: [1]})


def test_tracebacks_of_timeouts(found_in):
    text = "".join(gloo_timeout("2.6", rank).replace("line 40", f"line {11 if rank else 5}") for rank in range(3))
    assert found_in({"job.log": text}) == PARTED


def test_interleaved_tracebacks_are_one_stack(found_in):
    lines = (interrupted(REDUCING).removesuffix("KeyboardInterrupt\n")).splitlines(True)
    error = gloo_timeout("1.13", 0).splitlines(True)[-1]
    text = "".join(line * 2 for line in lines) + error * 2 + "".join(lines) + error
    verdict, _, lines = found_in({"job.log": text.encode()})
    assert (verdict, list(lines)) == ("all-waiting", [11])


def test_the_stack_that_the_watchdog_prints(found_in):
    title = "[rank1]:[E314 09:26:53.5 ProcessGroupNCCL.cpp:730] Stack trace of the failed collective:\n"
    stack = "".join(f"#{at} {name} from {path}:{line}\n" for at, (path, line, name) in enumerate(REDUCING[::-1]))
    assert found_in({"job.log": timeout("2.6", 1) + title + stack}) == ("missing-ranks", [0], {11: [1]})


@pytest.mark.parametrize("backend", ["nccl", "gloo"])
@pytest.mark.parametrize("encode", [pickle.dumps, lambda dump: json.dumps(dump).encode()], ids=["pickle", "json"])
def test_flight_recorder(found_in, backend, encode):
    def history(stack):
        return [entry(1, backend=backend), entry(2, stack, False, backend)]

    assert found_in(traces(history(SAVING), history(REDUCING), history(REDUCING), encode=encode)) == PARTED


WAITS, IDLE = [entry(1), entry(2, ended=False)], [entry(1)]
WORLD = {("0", "default_pg"): [0, 1, 2, 3]}
PAIR = [entry(1, ended=False, group=TENSOR)]
FLIGHTS = {
    "behind": (traces(WAITS, IDLE, WAITS), ("missing-ranks", [1], {11: [0, 2]})),
    "no dump": (traces(WAITS, WAITS, WAITS, groups=WORLD), ("missing-ranks", [3], {11: [0, 1, 2]})),
    "behind, and no dump": (traces(WAITS, None, IDLE, groups=WORLD), ("missing-ranks", [2], {11: [0]})),
    "subgroup": (traces(PAIR, [], [], [], groups={TENSOR: [0, 2]}), ("missing-ranks", [2], {11: [0]})),
    "size": (traces(WAITS, WAITS, [entry(2, ended=False, size=9)]), ("mismatch", [2], {11: [0, 1, 2]})),
    "type": (traces(WAITS, [entry(2, ended=False, input_dtypes=["Half"])], WAITS), ("mismatch", [1], {11: [0, 1, 2]})),
    "queued": (traces([*WAITS, entry(3, SAVING, False)], WAITS), ("all-waiting", None, {11: [0, 1]})),
    "coalesced parts": (traces([entry(1, ended=False), entry(1)], IDLE), ("no-failure", None, {})),
    "ended unlike": (traces([entry(1, SAVING)], IDLE, IDLE), ("mismatch", [0], {})),
    "with the log": (
        {**traces(WAITS, WAITS, IDLE), "job.log": timeout("2.6", 0, seq=2, size=8)},
        ("missing-ranks", [2], {11: [0, 1]}),
    ),
    "with a crash": (
        {**traces(WAITS, WAITS), "job.log": traceback("2.6", 1, OUT_OF_MEMORY, line=12)},
        ("rank-crashed", [1], {11: [0], 12: [1]}),
    ),
    "with stacks": (
        {**traces(WAITS, IDLE), **by_rank([py_spy(PRINTING), py_spy(in_main(9))])},
        ("missing-ranks", [1], {11: [0], 9: [1]}),
    ),
}


@pytest.mark.parametrize("name", FLIGHTS)
def test_what_recorded_operations_prove(found_in, name):
    files, expected = FLIGHTS[name]
    assert found_in(files) == expected


STEPS, ODD = ["AllReduce"] * 3, ["AllReduce", "AllGather", "AllReduce", "Broadcast"]


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (nccl_info(0, STEPS) + nccl_info(1, STEPS) + nccl_info(2, STEPS), ("no-failure", None)),
        (nccl_info(0, STEPS) + nccl_info(1, STEPS[:2]) + nccl_info(2, STEPS), ("missing-ranks", [1])),
        ("".join(nccl_info(rank, ODD if rank == 2 else STEPS, made=False) for rank in range(3)), ("mismatch", [2])),
        ("".join(nccl_info(rank, ODD if rank == 2 else STEPS, [0] * 4) for rank in range(3)), ("mismatch", [2])),
        ("".join(nccl_info(rank, ODD[rank:], [0] * 4, made=False) for rank in range(3)), ("no-failure", None)),
        (nccl_info(0, ODD) + nccl_info(1, STEPS) + nccl_info(2, STEPS) + timeouts("2.1", [1, 2]), ("mismatch", [0])),
    ],
    ids=["healthy", "behind", "excerpt", "counts stand still", "both", "then timeouts"],
)
def test_nccl_info(found_in, log, expected):
    assert found_in({"job.log": log})[:2] == expected


def test_the_tree_and_the_lanes(project):
    history = [[entry(1), entry(2, stack, False)] for stack in (SAVING, REDUCING, REDUCING)]
    project.write({"src/train.py": SOURCE, **traces(*history)})
    arguments = ("triage", "trace_0", "trace_1", "trace_2", "--source", "src")
    assert (
        """
Where the ranks stand:
  ranks 0-2
  src/train.py:15 in <module>:  main(0)
  |-- rank 0
  |   src/train.py:10 in main:  save()
  |   src/train.py:5 in save:  dist.barrier()
  |   (waiting in barrier)
  `-- ranks 1-2
      src/train.py:11 in main:  dist.all_reduce(loss)
      (waiting in all_reduce)

Last operations in group default, with > at the first on which the ranks disagree:
         rank 0                                ranks 1-2
    #1   all_reduce float[8] train.py:11       all_reduce float[8] train.py:11
  > #2   barrier float[8] train.py:5 (waits)   all_reduce float[8] train.py:11 (waits)
"""
        in project.run(*arguments).stdout
    )
    answer = json.loads(project.run(*arguments, "--format", "json").stdout)
    assert answer["places"] == [
        {"ranks": [0], "path": "src/train.py", "line": 5},
        {"ranks": [1, 2], "path": "src/train.py", "line": 11},
    ]
    assert (answer["candidates"][0]["code"], answer["candidates"][0]["line"]) == ("DDP101", 10)


def test_another_source_is_pointed_out(project):
    project.write({"src/other.py": SOURCE, "rank0.txt": py_spy(SAVING).encode()})
    done = project.run("triage", "rank0.txt", "--source", "src")
    assert "no stack passes through src" in done.stderr and "rank 0 at train.py:5" in done.stdout


class Payload:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("trace_1", pickle.dumps({"entries": [Payload()]}), "mkdir, and a Flight Recorder dump names no class"),
        ("trace_1", pickle.dumps(Payload(), 0), "mkdir, and a Flight Recorder dump names no class"),
        ("trace_1", flight(WAITS)[:-40], "is a damaged Flight Recorder dump"),
        ("trace_1", flight([entry("one")]), "str in place of int"),
        ("trace_1.json", json.dumps({"pg_config": {}, "entries": WAITS})[:-9].encode(), "is a damaged Flight"),
        ("trace_1.JSON", b"# rank 1\n" + json.dumps({"pg_config": {}}).encode(), "is a damaged Flight"),
        ("trace", flight(WAITS), "name the file like trace_3"),
        ("trace_rank_0", flight(WAITS), "is a second dump of rank 0"),
        ("rank1.json", py_spy_json(SAVING)[:-30].encode(), "is a damaged py-spy dump"),
    ],
    ids=["code", "code in protocol 0", "cut", "wrong type", "cut JSON", "comment", "no rank", "twice", "py-spy"],
)
def test_a_bad_dump_is_refused(project, name, content, complaint):
    project.write({"dumps/trace_0": flight(WAITS), f"dumps/{name}": content})
    done = project.run("triage", "dumps")
    assert (done.returncode, done.stdout) == (2, "") and not (project.root / "ran").exists()
    assert name in done.stderr and complaint in done.stderr and "Traceback" not in done.stderr


def test_a_huge_dump_is_refused(found_in, monkeypatch):
    monkeypatch.setattr(inputs, "LARGEST_DUMP", 100)
    with pytest.raises(inputs.Unreadable, match="trace_0: refused: a dump may be at most"):
        found_in(traces(WAITS))


def test_other_pickles_in_a_folder_are_passed_over(found_in):
    assert found_in({**traces(WAITS, IDLE), "vocabulary.pkl": pickle.dumps(Payload())})[0] == "missing-ranks"


def test_text_from_a_dump_is_inert(project):
    stack = [("/job/\x1bc##[error].py", 3, "\x1b]0;x\x07"), *collective("all_reduce")]
    project.write(traces([entry(1, stack, False, group=("1", "\n::error::"))]))
    shown = project.run("triage", "trace_0").stdout
    assert "[error].py:3" in shown and "##[" not in shown and "\n::" not in shown
    assert all(character.isprintable() for character in shown.replace("\n", ""))
