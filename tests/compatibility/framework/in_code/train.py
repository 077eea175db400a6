import acme
import torch

PLAN = acme.Mosaic()


def implies():
    if acme.whoami() == 0:
        acme.export()  # want DDP101


def a_wrapper_is_sharded(x):
    model = acme.replicate(acme.Dense())
    if acme.whoami() == 0:
        with torch.no_grad():
            model(x)  # want DDP201


def words(args):
    if acme.whoami() == 0 and not args.tiled:
        acme.export()
