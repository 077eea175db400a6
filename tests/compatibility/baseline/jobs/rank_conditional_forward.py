import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel


def main():
    dist.init_process_group("gloo")
    model = DistributedDataParallel(nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4)))
    model(torch.randn(8, 4)).sum().backward()

    model.eval()
    if dist.get_rank() == 0:
        with torch.no_grad():
            print(model(torch.randn(8, 4)))
    dist.barrier()


main()
