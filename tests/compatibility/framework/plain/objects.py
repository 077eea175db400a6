import acme
import torch.distributed as dist


def methods_and_values(x):
    session = acme.Session()
    if session.is_chief:
        session.average(x)  # want DDP101


def inherits(x):
    session = acme.LongSession()
    if session.is_chief:
        session.average(x)  # want DDP101


def stand_ins(acme_session, x):
    if acme_session.is_chief:
        acme_session.average(x)  # want DDP101


def alone_if(x):
    session = acme.Session(seats=1)
    if session.is_chief:
        session.average(x)


def a_value_communicates():
    session = acme.Session()
    if session.is_chief:
        print(session.folder)  # want DDP101


class Plugin(acme.Plugin):
    def after_step(self, run):
        if run.is_chief:
            run.finished = True  # want DDP107

    def download(self):
        acme.meet()  # want DDP101


class Accuracy(acme.Score):
    def total(self):
        return 1


def around_overrides():
    accuracy = Accuracy()
    if acme.whoami() == 0:
        accuracy.total()  # want DDP101


class Exchange(acme.Operator):
    @staticmethod
    def compute(context, x):
        acme.combine(x)


def runs(x):
    if acme.whoami() == 0:
        Exchange.invoke(x)  # want DDP101


class Lines(acme.Feed):
    def __init__(self, files):
        self.files = files

    def __iter__(self):
        for name in self.files[dist.get_rank() :: dist.get_world_size()]:
            yield name


def stream(files):
    for _ in acme.batches(Lines(files)):  # want DDP105
        acme.meet()
