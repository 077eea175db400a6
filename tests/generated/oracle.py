"""Runs a generated program on four ranks, against a fake `torch.distributed` that records each operation.

No operation carries a value, so each rank runs alone. Their records are then played against each other.
"""

import builtins
import contextlib
import inspect
import re
import sys
from collections import deque
from dataclasses import dataclass, field
from itertools import product
from types import SimpleNamespace
from typing import NamedTuple

RANKS, RANKS_PER_NODE = 4, 2
WORLD = (0, tuple(range(RANKS)))  # a group is its number and its members
SETTINGS = {"save": (False, True), "resume": (False, True), "verbose": (False, True), "steps": (0, 1, 2)}
BATCH_SUMS = (0, 1)
_OPERATION = re.compile(r"(barrier|all_reduce|broadcast|send|recv)\(")


class Operation(NamedTuple):
    """It ends once each of its members has an equal one next."""

    members: tuple
    what: tuple


@dataclass
class Run:
    operations: list = field(default_factory=list)
    reached: set = field(default_factory=set)  # the file and line of each operation
    entered: set = field(default_factory=set)  # the code of each function that ran
    failed: bool = False


@dataclass(frozen=True)
class Verdict:
    """Both are false where ddplint is free to say either."""

    hangs: bool
    correct: bool


def judge(files):
    modules = {name: compile(text, name, "exec") for name, text in files.items()}
    jobs = list(_jobs(modules, "".join(files.values())))
    runs = [run for job in jobs for run in job]
    finished = [job for job in jobs if not any(run.failed for run in job)]  # the launcher ends the others
    defined = {code for module in modules.values() for code in _definitions(module)}
    # Every function is an entry point to ddplint, so one that never ran may hold a bug that no run shows.
    all_ran = defined <= set().union(*(run.entered for run in runs))
    return Verdict(
        not all(map(_is_correct, finished)),
        all_ran and not _dead_after_failure(jobs, files) and all(map(_is_correct, jobs)),
    )


def _jobs(modules, text):
    """A run for each rank, under all the settings that the program reads and each way to deal the batches."""
    choices = [values if f".{name}" in text or name == "verbose" else values[:1] for name, values in SETTINGS.items()]
    sums = BATCH_SUMS if ".sum()" in text else BATCH_SUMS[:1]
    for values in product(*choices):
        args = SimpleNamespace(**dict(zip(SETTINGS, values, strict=True)), rows=None)
        yield from product(*([_run(modules, rank, args, total) for total in sums] for rank in range(RANKS)))


def _definitions(code):
    for constant in filter(inspect.iscode, code.co_consts):
        yield constant
        yield from _definitions(constant)


def _dead_after_failure(jobs, files):
    """ddplint forgets the settings that lead to a failure, so it may take a collective that they cut off for live."""
    reached = set().union(*(run.reached for job in jobs for run in job))
    lines = (((name, number), line) for name, text in files.items() for number, line in enumerate(text.split("\n"), 1))
    dead = any(_OPERATION.search(line) for place, line in lines if place not in reached)
    return dead and any(all(run.failed for run in job) for job in jobs)


def _is_correct(job):
    """Whether every operation ends. While some ranks go on, nobody is held up by one that has failed."""
    queues = [deque(run.operations) for run in job]
    some_finish = not all(run.failed for run in job)

    def joins(rank, operation):
        return queues[rank][0] == operation if queues[rank] else job[rank].failed and some_finish

    while heads := [queue[0] for queue in queues if queue]:
        ready = next((head for head in heads if all(joins(rank, head) for rank in head.members)), None)
        if not ready:
            return False
        for queue in filter(None, (queues[rank] for rank in ready.members)):
            queue.popleft()
    return True


def _run(modules, rank, args, total):
    run = Run()
    libraries = _libraries(rank, run, total)

    def load(name, _globals=None, _locals=None, members=(), _level=0):
        if f"{name}.py" not in modules:
            return libraries[name if members else name.partition(".")[0]]
        names = {"__name__": name, "__builtins__": {**vars(builtins), "__import__": load, "print": str}}
        exec(modules[f"{name}.py"], names)
        return SimpleNamespace(**names)

    tracer = sys.gettrace()
    sys.settrace(lambda frame, *_: run.entered.add(frame.f_code))
    try:
        load("main").main(args, args.verbose)
    except SystemExit as ending:
        run.failed = bool(ending.code)
    except RuntimeError:
        run.failed = True
    finally:
        sys.settrace(tracer)
    return run


def _libraries(rank, run, total):
    groups = [WORLD]

    def record(members, *what):
        if rank in members:  # as in torch, a call on another's group returns at once
            run.operations.append(Operation(members, what))
        caller = inspect.currentframe().f_back
        while caller.f_code.co_filename == __file__:
            caller = caller.f_back
        run.reached.add((caller.f_code.co_filename, caller.f_lineno))

    def collective(group, *what):
        record(group[1], group, *what)

    def message(source, target):
        record((source, target), "message")

    def new_group(ranks):
        collective(WORLD, "new_group", *ranks)
        groups.append((len(groups), tuple(ranks)))
        return groups[-1]

    distributed = SimpleNamespace(
        get_rank=lambda: rank,
        get_world_size=lambda: RANKS,
        new_group=new_group,
        barrier=lambda group=WORLD: collective(group, "barrier"),
        all_reduce=lambda tensor, op="sum", group=WORLD: collective(group, "all_reduce", op),
        broadcast=lambda tensor, src: collective(WORLD, "broadcast", src),
        send=lambda tensor, dst: message(rank, dst),
        recv=lambda tensor, src: message(src, rank),
        ReduceOp=SimpleNamespace(MAX="max"),
    )
    batch = SimpleNamespace(sum=lambda: total)
    return {
        "contextlib": contextlib,
        "os": SimpleNamespace(environ={"LOCAL_RANK": str(rank % RANKS_PER_NODE)}),
        "sys": sys,
        "torch": SimpleNamespace(distributed=distributed, ones=lambda size: [1] * size),
        "torch.distributed": distributed,
        "torch.utils.data": SimpleNamespace(
            DataLoader=lambda rows, sampler: [batch, batch], DistributedSampler=lambda rows: None
        ),
    }
