"""Each kind of failure, in each release's format and under each kind of damage."""

import json
import re
from pathlib import Path

import pytest
from log_writer import (
    MANGLINGS,
    OUT_OF_MEMORY,
    PEER_GONE,
    PROGRESS,
    RELEASES,
    dump_signal,
    from_ray,
    gloo_timeout,
    labelled,
    stuck,
    timeout,
    timeouts,
    torchrun_failed,
    traceback,
    wrapped,
)

LOGS = sorted(Path(__file__).with_name("logs").glob("*.log"))
FIELDS = ("verdict", "waiting_ranks", "suspect_ranks", "timeout_seconds")
READ_BY_LINE = ("json_lines_crash_then_timeouts", "nccl_info_operations_differ", "py_spy_same_place")
ALL = [0, 1, 2, 3]


def in_every_release(release):
    yield "missing", timeouts(release, [1, 2, 3]), 4, ("missing-ranks", [1, 2, 3], [0], 600)
    yield "all", timeouts(release, ALL, seconds=7200), 4, ("all-waiting", ALL, None, 7200)
    three = timeouts(release, [0, 1, 3])
    yield "operation", three + timeout(release, 2, op="BROADCAST"), 4, ("mismatch", ALL, [2], 600)
    yield "number", three + timeout(release, 2, seq=813), 4, ("mismatch", ALL, [2], 600)
    yield "tie", timeout(release, 0) + timeout(release, 1, op="BROADCAST"), 2, ("mismatch", [0, 1], None, 600)
    yield "queued", three + timeouts(release, [0, 1], seq=813), 4, ("missing-ranks", [0, 1, 3], [2], 600)
    crashed = ("rank-crashed", [0, 1, 3], [2], 600)
    yield "memory", traceback(release, 2, OUT_OF_MEMORY) + three, 4, crashed
    yield "raised", traceback(release, 2, "AssertionError") + three, 4, crashed
    yield "killed", torchrun_failed(2, -9) + three, 4, crashed
    fallout = traceback(release, 1, OUT_OF_MEMORY) + torchrun_failed(1, 1)
    yield "fallout", three + fallout, 4, ("missing-ranks", [0, 1, 3], [2], 600)
    handled = traceback("1.13", None, "OSError: no route to the tracker") + PROGRESS
    yield "handled", handled + three + torchrun_failed(0, -6), 4, ("missing-ranks", [0, 1, 3], [2], 600)
    alone = traceback(release, 2, "KeyError: 'label'") + traceback(release, 0, PEER_GONE) + torchrun_failed(2, 1)
    yield "crash alone", alone, 4, ("rank-crashed", [], [2], None)


def with_subgroups(release):
    def tensor(rank, **details):
        return timeout(release, rank, local=rank % 4, group=(2, 5 + rank // 4, "tp"), seq=90 + rank // 4, **details)

    def data(rank, **details):
        return timeout(release, rank, local=rank // 4, group=(1, 1 + rank % 4, "dp"), seq=40 + rank % 4, **details)

    eight = list(range(8))
    yield "contiguous groups", "".join(map(tensor, eight)), 8, ("all-waiting", eight, None, 600)
    yield "strided groups", "".join(map(data, eight)), 8, ("all-waiting", eight, None, 600)
    yield "hole in a group", tensor(4) + tensor(5) + tensor(7), 8, ("missing-ranks", [4, 5, 7], [6], 600)
    odd = "".join(map(tensor, [0, 1, 2, 3, 4, 6, 7])) + tensor(5, op="BROADCAST")
    yield "odd one in a group", odd, 8, ("mismatch", eight, [5], 600)
    behind = "".join(map(tensor, [4, 5, 6, 7])) + timeouts(release, ALL)
    yield "world behind a whole group", behind, 8, ("all-waiting", eight, None, 600)
    crossed = timeouts(release, [0, 1, 2, 3, 4, 5, 7]) + tensor(6)
    yield "crossed groups", crossed, 8, ("mismatch", eight, [6], 600)


def in_recent_releases():
    new = "2.6"
    three = timeouts(new, [0, 1, 3])
    yield "size", three + timeout(new, 2, size=7), 4, ("mismatch", ALL, [2], 600)
    uneven = "".join(timeout(new, rank, op="ALLTOALL_BASE", size=rank + 5) for rank in ALL)
    yield "sizes that may differ", uneven, 4, ("all-waiting", ALL, None, 600)
    shards = [timeout(new, rank, op="COALESCED", size=size, size_out=3 * size) for rank, size in enumerate([8, 8, 5])]
    yield "coalesced gathers", "".join(shards), 3, ("mismatch", [0, 1, 2], [2], 600)
    gathers = timeout(new, 0, op="ALLGATHER") + timeout(new, 1, op="_ALLGATHER_BASE")
    yield "two kinds of gather", gathers, 2, ("mismatch", [0, 1], None, 600)
    aftermath = "[rank2]:[E ProcessGroupNCCL.cpp:684] [Rank 2] Some NCCL operations have failed or timed out.\n"
    yield "only the aftermath", aftermath + three, 4, ("all-waiting", ALL, None, 600)
    illegal = (
        "[rank2]:[E ProcessGroupNCCL.cpp:1414] [PG 0 Rank 2] Process group watchdog thread terminated with exception: "
        "CUDA error: an illegal memory access was encountered\n"
    )
    yield "illegal access", illegal + three, 4, ("rank-crashed", [0, 1, 3], [2], 600)
    summary = torchrun_failed(2, -9).partition("ChildFailedError")[2]
    yield "only the summary", three + summary, 4, ("rank-crashed", [0, 1, 3], [2], 600)
    late = stuck(1) + traceback(new, 0, "ValueError: late") + torchrun_failed(0, 1)
    yield "error after a stuck watchdog", late, 2, ("watchdog-stuck", [], None, None)
    missing = ("missing-ranks", [0, 1, 3], [2], 600)
    logged = labelled("[rank2]:W0314 09:00:00.000000 compile.py:12] ", traceback("1.13", 2, "TypeError: guard"))
    yield "logged traceback", logged + PROGRESS + three, 4, missing
    yield "skipped batch", traceback("1.13", 2, OUT_OF_MEMORY) + "Skipping the batch\n" + three, 4, missing
    teed = "".join(
        labelled(f"[rank{rank}]:", timeout(new, rank + 4, local=2 + rank, group=(1, 1, "tp"))) for rank in (0, 1)
    )
    yield "a launcher's own prefix", teed, 6, ("missing-ranks", [4, 5], [2, 3], 600)
    pipeline = timeout(new, 0, op="SEND", seq=8) + timeout(new, 1, op="RECV", seq=15)
    yield "pipeline", pipeline, 2, ("all-waiting", [0, 1], None, 600)
    yield "signal while waiting", three + dump_signal(2, 0, 815, 811), 4, ("all-waiting", ALL, None, 600)
    yield "signal while idle", three + dump_signal(2, 0, -1, -1), 4, ("missing-ranks", [0, 1, 3], [2], 600)
    yield "signals only", dump_signal(0, 1, 6, 6), 2, ("missing-ranks", [1], [0], None)
    yield "stuck", stuck(0) + stuck(1) + torchrun_failed(1, -6), 2, ("watchdog-stuck", [], None, None)
    yield "stuck afterwards", three + stuck(1), 4, ("missing-ranks", [0, 1, 3], [2], 600)
    yield "one rank of how many", timeout(new, 0), None, ("missing-ranks", [0], None, 600)
    yield "peer gone", traceback(new, 1, PEER_GONE), 2, ("rank-crashed", [], None, None)
    other_node = timeouts(new, ALL) + torchrun_failed(6, -11, stopped=[4, 5, 7], local=2)
    yield "killed on another node", other_node, 8, ("rank-crashed", ALL, [6], 600)
    healthy = "Exception ignored in: <function f>\n" + traceback("1.13", None, "OSError: closed")
    yield "healthy", "CUDA out of memory, skipping a batch\n" + PROGRESS + healthy, 4, ("no-failure", [], None, None)


def outside_nccl():
    new, old = "2.6", "1.13"
    two = gloo_timeout(new, 1) + gloo_timeout(new, 2)
    missing = ("missing-ranks", [1, 2], [0], 1800)
    yield "gloo", two + torchrun_failed(1, 1), 3, missing
    yield "gloo, late rank", two + traceback(new, 0, PEER_GONE), 3, missing
    yield "gloo mismatch", two + gloo_timeout(new, 0, "all_reduce"), 3, ("mismatch", [0, 1, 2], [0], 1800)
    yield "gloo, nameless", gloo_timeout(old, 1) * 2, 4, ("missing-ranks", [], None, 1800)
    yield "gloo, all nameless", gloo_timeout(old, 1) * 2, 2, ("all-waiting", [0, 1], None, 1800)
    yield (
        "gloo beside NCCL",
        gloo_timeout(old, 1) * 3 + timeout(new, 0, seconds=1800),
        4,
        ("mismatch", ALL, [0], 1800),
    )
    backward = gloo_timeout(new, 0).replace("distributed/distributed_c10d", "autograd/graph")
    yield "gloo in backward", two + backward, 3, ("mismatch", [0, 1, 2], [0], 1800)
    yield "gloo, old peer gone", traceback(old, 0, PEER_GONE), 2, ("rank-crashed", [], None, None)
    named = ("missing-ranks", [1], [0], 1800)
    yield "gloo, named by torchrun", gloo_timeout(old, 1) + torchrun_failed(1, 1, stopped=[0]), 2, named
    yield "gloo, spawned", "-- Process 1 terminated with the following error:\n" + gloo_timeout(old, 1), 2, named
    monitored = traceback(new, 0, "RuntimeError: [Rank 0]: Ranks 1, 3 failed to pass monitoredBarrier in 2500 ms")
    yield "monitored barrier", monitored, 4, ("missing-ranks", [0], [1, 3], 2.5)
    setup = (
        "torch.distributed.DistBackendError: [1] is setting up NCCL communicator and retrieving ncclUniqueId from [0] "
        "via c10d key-value store by key '0', but store->get('0') got error: wait timeout after 1800000ms, keys: /0"
    )
    yield "set-up", traceback(new, 1, setup), 2, named
    running = "Rank {} is running collective: CollectiveFingerPrint(SequenceNumber=9, OpType={}, TensorShape=[3, 2])"
    checked = "RuntimeError: Detected mismatch between collectives on ranks. {}, but {}."
    odd = running.format(1, "BROADCAST")
    errors = [traceback(new, rank, checked.format(running.format(rank, "ALLREDUCE"), odd)) for rank in (0, 2)]
    yield "debug detail", "".join(errors), 3, ("mismatch", [0, 1, 2], [1], None)


def between_hosts():
    new, old = "2.6", "1.13"
    three = timeouts(new, [0, 1, 3])
    retries = "n1:5:6 [1] net_ib.cc:9 NCCL WARN NET/IB : Got completion from peer 192.0.2.9<41> with status=12\n"
    yield "link", retries + three, 4, ("network-error", [0, 1, 3], None, 600)
    yield "link, after a timeout", three + retries, 4, ("missing-ranks", [0, 1, 3], [2], 600)
    yield "link to the dead", traceback(new, 2, OUT_OF_MEMORY) + retries, 4, ("rank-crashed", [], [2], None)
    refused = traceback(new, 1, "torch.distributed.DistBackendError: NCCL error in: NCCLUtils.hpp:275, system error")
    refused += "socketStartConnect: Connect to 192.0.2.9<41> failed : No route to host\n" + torchrun_failed(1, 1)
    yield "no route", refused, 4, ("network-error", [], None, None)
    unmet = ("rendezvous-failed", [], None, None)
    taken = "RuntimeError: The server socket has failed to listen on any local network address. port: 29500"
    yield "port taken", traceback(old, 0, taken) + torchrun_failed(0, 1), 2, unmet
    agent = {"path": "site-packages/torch/distributed/elastic/rendezvous/dynamic_rendezvous.py"}
    yield "nodes absent", traceback(old, 0, "api.RendezvousTimeoutError", **agent), 8, unmet
    alone = "torch.distributed.DistStoreError: Timed out after 901 seconds waiting for clients. 1/2 clients joined."
    yield "static rendezvous", traceback(old, 0, alone, **agent), 8, (*unmet[:3], 901)
    late = "torch.distributed.DistStoreError: wait timeout after 3000ms, keys: /default_pg/0//1//cpu//0/2"
    waits = traceback(new, 0, late, "new_group") + traceback(new, 1, late, "new_group") + torchrun_failed(0, 1)
    yield "late to a group", waits, 3, ("missing-ranks", [0, 1], [2], 3)
    waits = traceback(old, 1, "RuntimeError: Socket Timeout") + torchrun_failed(1, 1, stopped=[0])
    yield "late to an old store", waits, 2, ("missing-ranks", [1], [0], None)


def scenarios():
    for release in RELEASES:
        yield from ((f"{name} {release}", *rest) for name, *rest in in_every_release(release))
    for release in RELEASES[2:]:
        yield from ((f"{name} {release}", *rest) for name, *rest in with_subgroups(release))
    yield from in_recent_releases()
    yield from outside_nccl()
    yield from between_hosts()


def under_each_mangling(facts_of, text, world_size):
    return {name: facts_of(mangle(text), world_size) for name, mangle in MANGLINGS.items()}


@pytest.mark.parametrize(("text", "world_size", "expected"), [pytest.param(*s[1:], id=s[0]) for s in scenarios()])
def test_scenario(facts_of, text, world_size, expected):
    found = under_each_mangling(facts_of, PROGRESS + text, world_size)
    assert {name: facts for name, facts in found.items() if facts != expected} == {}


@pytest.mark.parametrize("log", LOGS, ids=lambda log: log.stem)
def test_sample_log(facts_of, log):
    known = json.loads(log.with_suffix(".json").read_text())
    checked = [field for field in FIELDS if field != "waiting_ranks" or known[field] is not None]
    text, expected = log.read_text(encoding="utf-8"), [known[field] for field in checked]
    found = {"alone": facts_of(text), **under_each_mangling(facts_of, text, known["world_size"])}
    if log.stem in READ_BY_LINE:
        found = {name: facts for name, facts in found.items() if not re.search("wrapped|quoted|stray", name)}
    if log.stem == "unused_parameters_names_rank":
        del found["wrapped narrow"]  # its `rank 2: 88` breaks so as to look like srun's label
    found = {name: [facts[FIELDS.index(field)] for field in checked] for name, facts in found.items()}
    assert {name: facts for name, facts in found.items() if facts != expected} == {}


@pytest.mark.parametrize("margin", ["node-a: ", "(Worker_TP1 rank=1) ERROR 08-06 22:23:09 ", "I0314 trainer | "])
def test_a_traceback_behind_an_unknown_prefix(facts_of, margin):
    text = labelled(margin, traceback("1.13", 2, "KeyError: 'label'") + timeouts("2.1", [0, 1, 3]))
    assert facts_of(text, 4) == ("rank-crashed", [0, 1, 3], [2], 600)


def test_every_width(facts_of):
    text = traceback("2.6", 12, OUT_OF_MEMORY) + timeouts("2.6", range(12), seq=104729)
    found = {str(facts_of(wrapped(text, width), 13)) for width in range(20, 240)}
    assert found == {str(("rank-crashed", list(range(12)), [12], 600.0))}


@pytest.mark.parametrize("release", RELEASES)
def test_first_line_cut_anywhere(facts_of, release):
    text = timeouts(release, [3, 1, 2])
    found = {str(facts_of(text[cut:], 4)) for cut in range(text.index("\n"))}
    assert found == {str(("missing-ranks", [1, 2, 3], [0], 600.0))}


def test_cut_line_of_a_subgroup_is_not_given_to_the_rank_with_its_local_number(facts_of):
    text = "".join(timeout("2.6", rank, local=rank - 4, group=(1, 2, "tp")) for rank in (5, 4, 7))
    found = {str(facts_of(text[cut:], 8)) for cut in range(text.index("\n"))}
    assert found == {str(("missing-ranks", [4, 5, 7], [6], 600.0))}


def test_cut_line_that_lost_its_rank_leaves_the_suspect_open(facts_of):
    cut = timeout("2.1", 2).splitlines()[0].partition("WorkNCCL(")[2]
    assert facts_of(f"{cut}\n{timeouts('2.1', [1, 3])}", 4) == ("missing-ranks", [1, 3], None, 600)


def test_prefixes_of_two_ranks_in_a_row(facts_of):
    first, second = (timeout("2.6", rank).splitlines()[0].partition(":")[2] for rank in (1, 2))
    assert facts_of(f"[rank1]:[rank2]:{first}{second}\n", 3) == ("missing-ranks", [1, 2], [0], 600)


@pytest.mark.parametrize("label", ["{}: ", "[1,{}]<stderr>:", "[default{}]:"])
def test_labels_name_ranks_where_the_messages_do_not(facts_of, label):
    text = labelled(label.format(2), traceback("1.13", 2, "ValueError: empty batch"))
    text += "".join(labelled(label.format(rank), gloo_timeout("1.13", rank)) for rank in (0, 3))
    assert facts_of(wrapped(text, 60), 4) == ("rank-crashed", [0, 3], [2], 1800)


def test_labels_give_global_ranks_in_old_subgroups(facts_of):
    text = "".join(labelled(f"{rank}: ", timeout("1.13", rank, local=rank - 4)) for rank in (4, 5, 7))
    assert facts_of(text, 8) == ("missing-ranks", [4, 5, 7], [6], 600)


def test_old_subgroups_without_labels_leave_ranks_unnamed(facts_of):
    text = "".join(timeout("2.1", rank, local=rank % 2, seq=900 + 700 * (rank // 2)) for rank in range(4))
    assert facts_of(text, 4) == ("all-waiting", ALL, None, 600)
    assert facts_of(text, 6) == ("missing-ranks", [], None, 600)


def test_a_blocking_wait_reports_twice(facts_of):
    first = timeout("1.13", 1)
    second = first.replace("Watchdog caught", "Caught").replace("ran for 600012", "ran for 600340")
    assert facts_of(first + second, 2) == ("missing-ranks", [1], [0], 600)


def test_a_restart_is_not_a_subgroup(facts_of):
    text = timeouts("2.1", [1, 2]) + torchrun_failed(1, -6) + timeouts("2.1", [1, 2], seq=5000, seconds=601)
    assert facts_of(text, 3) == ("missing-ranks", [1, 2], [0], 600)


def test_labels_of_nodes_are_not_ranks(facts_of):
    text = "".join(labelled(f"{rank // 2}: ", timeout("1.13", rank)) for rank in (1, 2, 3))
    assert facts_of(text, 4) == ("missing-ranks", [1, 2, 3], [0], 600)


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize(
    ("repeats", "expected"), [(2, ("missing-ranks", [0, 3], None, 600)), (3, ("all-waiting", ALL, None, 600))]
)
def test_ray_folds(facts_of, release, repeats, expected):
    text = from_ray(10, timeout(release, 0)) + from_ray(13, timeout(release, 3), repeats)
    assert facts_of(text, 4) == facts_of(wrapped(text, 71), 4) == expected


def test_folded_ranks_vote(facts_of):
    text = from_ray(11, timeout("2.6", 1, op="BROADCAST")) + from_ray(13, timeout("2.6", 3), repeats=3)
    assert facts_of(text, 4) == ("mismatch", ALL, [1], 600)


def test_an_idle_rank_accounts_for_the_one_missing_from_a_fold(facts_of):
    text = from_ray(13, timeout("2.6", 3), repeats=3) + from_ray(10, dump_signal(0, 3, 811, 811))
    assert facts_of(text, 4) == ("missing-ranks", [3], [0], 600)
