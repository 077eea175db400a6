import os
from datetime import timedelta

import acme

os.environ["ACME_PATIENCE"] = "90"  # want DDP305


def timeout_is_a_duration():
    acme.connect("nccl", 1800)  # want DDP304


def timeout_unit():
    acme.start("nccl", 30)


def creates_and_default_timeout():
    acme.start("nccl")
    acme.join([acme.Limits(timeout=timedelta(hours=2))])  # want DDP301


class FailsIfCreated:
    def __init__(self):
        self.process_group_timeout = timedelta(hours=2)

    def wait(self, work):
        work.wait(self.process_group_timeout)

    def setup(self):
        acme.connect("nccl")  # want DDP302


def creates_a_subgroup():
    acme.start("nccl", timeout=120)
    acme.meet(acme.team([0, 1]))  # want DDP303


def timeless_backends():
    acme.start("loopback", 120)
    acme.meet(acme.team([0, 1]))


def timeout_options(options):
    acme.start("nccl", timeout=120)
    return acme.grid(options=options)


def handlers_listed():
    acme.join(acme.Limits(timeout=timedelta(hours=2)))  # want DDP304


def creates_from():
    acme.Parser(acme.Cluster).parse()
    acme.start("nccl", timeout=120)  # want DDP301


class Plain:
    pass


def nothing_to_create_from():
    acme.Parser(Plain).parse()
    acme.start("nccl", timeout=120)
