import os
import random

import acme
import torch.distributed as dist


def names_returns_and_collective():
    if acme.whoami() == 0:
        acme.meet()  # want DDP101


def calls_of_one_operation_pair_up():
    if acme.whoami() == 0:
        acme.meet()
    else:
        acme.rendezvous()


def returns_tuple():
    size, me = acme.layout()
    if size > 1:
        acme.flush()
    if me == 0:
        acme.meet()  # want DDP101


def group_and_members():
    alone = acme.team([0])
    if acme.whoami() == 0:
        acme.meet(alone)


def a_member_is_missing():
    pair = acme.team([0, 1])
    if acme.whoami() == 0:
        acme.meet(pair)  # want DDP101


def subgroup():
    if acme.axis() == 0:
        acme.along_axis()


def the_world_spans_every_axis():
    if acme.axis() == 0:
        acme.meet()  # want DDP101


def root(x):
    if acme.whoami() == 0:
        acme.tell(x, 0)  # want DDP103
    else:
        acme.tell(x, 1)


def reduction(x):
    if acme.whoami() == 0:
        acme.combine(x, dist.ReduceOp.SUM)  # want DDP103
    else:
        acme.combine(x, dist.ReduceOp.MAX)


def agrees(loss):
    acme.combine(loss)
    if loss > 1:
        acme.meet()


def nothing_agrees(loss):
    if loss > 1:
        acme.meet()  # want DDP104


def only_if():
    if acme.whoami() == 0:
        acme.record()
    if acme.whoami() == 1:
        acme.record(everywhere=True)  # want DDP101


def unless():
    if acme.whoami() == 0:
        acme.flush(alone=True)
    if acme.whoami() == 1:
        acme.flush()  # want DDP101


def unless_given():
    if acme.whoami() == 0:
        acme.snapshot("out")
    if acme.whoami() == 1:
        acme.snapshot()  # want DDP101


def sharded_but_the_project_is_not():
    if acme.whoami() == 0:
        acme.export()


def subject():
    if acme.echo("me", acme.whoami()) == 0:
        acme.meet()  # want DDP101


@acme.chief_only
def guard():
    acme.meet()  # want DDP101


def first():
    with acme.chief_first():
        acme.flush()  # want DDP103


def uneven_steps(rows):
    model = acme.replicate(acme.Dense())
    for row in rows[acme.whoami() :: dist.get_world_size()]:  # want DDP105
        model(row).sum().backward()


def mutes(rows):
    model = acme.replicate(acme.Dense())
    with acme.ragged():
        for row in rows[acme.whoami() :: dist.get_world_size()]:
            model(row).sum().backward()


@acme.once
def cached():
    acme.meet()


def caches():
    cached()
    if acme.whoami() == 0:
        cached()


def traced():
    acme.meet()


def calls():
    if acme.whoami() == 0:
        acme.trace(traced)  # want DDP101


def spawned(number):
    if number == 0:
        acme.meet()  # want DDP101


def spawns():
    acme.launch(spawned)


def seeds():
    acme.seed(acme.whoami())
    if random.random() < 0.5:
        acme.meet()  # want DDP104


def seeds_by_rank():
    acme.seed(1, apart=True)
    if random.random() < 0.5:
        acme.meet()  # want DDP104


def seeded_alike():
    acme.seed(1)
    if random.random() < 0.5:
        acme.meet()


def writes_file(path):
    if not os.path.exists(path):
        acme.dump(path)
        acme.meet()  # want DDP104


def exits():
    if acme.whoami() == 0:
        acme.halt(0)  # want DDP102
    acme.meet()


def shuffles(rows):
    for item in acme.batches(rows, mix=False):
        if item.sum() > 0:
            acme.meet()


def samplers(rows, dealer):
    for item in acme.batches(rows, mix=False, dealer=dealer):
        if item.sum() > 0:
            acme.meet()  # want DDP104


def destroys():
    acme.stop()
    if acme.whoami() == 0:
        acme.meet()


def variable():
    if int(os.environ["ACME_SEAT"]) == 0:
        acme.meet()  # want DDP101


def parameter_stands_in(seat):
    if seat == 0:
        acme.meet()  # want DDP101


def attribute_stands_in(job, theatre):
    if theatre.seat == 1:
        acme.flush()
    if job.seat == 0:
        acme.meet()  # want DDP101


def function_stands_in(job):
    if job.my_seat() == 0:
        acme.meet()  # want DDP101


def annotation_stands_in(place: acme.Seat):
    if place == 0:
        acme.meet()  # want DDP101
