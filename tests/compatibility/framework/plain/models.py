import acme
import torch
from torch import nn


def has_buffers(x):
    model = acme.replicate(acme.Norm())
    if acme.whoami() == 0:
        with torch.no_grad():
            model(x)  # want DDP201


def buffer_options(x):
    model = acme.replicate(acme.Norm(), share_buffers=False)
    if acme.whoami() == 0:
        with acme.frozen():
            model(x)


def no_buffers(x):
    model = acme.replicate(acme.Dense())
    if acme.whoami() == 0:
        with torch.no_grad():
            model(x)


def holds_layers(x):
    model = acme.replicate(acme.Chain(acme.Dense(), acme.Norm()))
    if acme.whoami() == 0:
        with torch.no_grad():
            model(x)  # want DDP201


def wraps_all(x):
    _, model = acme.replicate_all(acme.Dense(), acme.Norm())
    if acme.whoami() == 0:
        with torch.no_grad():
            model(x)  # want DDP201


def first_of(x):
    model, _ = acme.equip(acme.Norm())
    if acme.whoami() == 0:
        with torch.no_grad():
            model(x)  # want DDP201


def in_place(x):
    model = acme.Dense()
    acme.scatter_weights(model)
    if acme.whoami() == 0:
        with torch.no_grad():
            model(x)  # want DDP201


def unwrapped(x):
    model = acme.replicate(acme.Norm())
    if acme.whoami() == 0:
        with torch.no_grad():
            acme.bare(model)(x)


def unwraps_to(network):
    model = acme.replicate(network)
    if acme.whoami() == 0:
        acme.bare(model).publish()  # want DDP101


class Normed(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = acme.SharedNorm()

    def forward(self, x):
        return self.norm(x)


def sync_in_training(x):
    model = acme.replicate(Normed(), share_buffers=False)
    model.train()
    if acme.whoami() == 0:
        with torch.no_grad():
            model(x)  # want DDP201


def backward(x):
    model = acme.replicate(acme.Dense())
    loss = model(x).sum()
    if acme.whoami() == 0:
        acme.descend(loss)  # want DDP201


class Average(acme.Block):
    def forward(self, x):
        acme.combine(x)


def module(x):
    model = Average()
    if acme.whoami() == 0:
        model(x)  # want DDP101


class Centre(acme.Block):
    def forward(self, x):
        if self.training:
            acme.combine(x)
        return x


def sets_mode(x):
    model = Centre()
    if acme.whoami() == 0:
        model.rest()  # want DDP204
    model(x)


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = acme.Dense()
        self.hints = acme.Dense()

    def forward(self, x: torch.Tensor):
        if x.any():  # want DDP205
            x = self.hints(x)
        return self.body(x)


def has_parameters(loader):
    model = acme.replicate(Tagger())
    for x in loader:
        model(x).sum().backward()


class LenientTagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = acme.Dense()
        self.hints = acme.Dense()

    def forward(self, x: torch.Tensor):
        if x.any():
            x = self.hints(x)
        return self.body(x)


def unused_options(loader):
    model = acme.replicate(LenientTagger(), allow_idle=True)
    for x in loader:
        model(x).sum().backward()


class Task(acme.Task):
    def forward(self, x):
        if self.training:
            return {"loss": x.sum()}
        return x, x

    def assess(self, x):
        return self(x)["loss"]  # want DDP203
