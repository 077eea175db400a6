import torch
import torch.distributed as dist
from torch import nn


class Centre(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.zeros(4))

    def forward(self, inputs):
        if self.training:
            total = inputs.mean(0)
            dist.all_reduce(total)
            self.mean = total / dist.get_world_size()
        return inputs - self.mean


def main():
    dist.init_process_group("gloo")
    model = Centre()
    model.train()
    if dist.get_rank() == 0:
        model.eval()
        print(model(torch.ones(1, 4)))
    model(torch.randn(8, 4))


main()
