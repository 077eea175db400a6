import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(4, 4)
        self.hints = nn.Embedding(3, 4)

    def forward(self, inputs: torch.Tensor, hints: torch.Tensor):
        features = self.body(inputs)
        if hints.any():
            features = features + self.hints(hints)
        return features


def main():
    dist.init_process_group("gloo")
    model = DistributedDataParallel(Tagger())
    rows = [(torch.ones(4), hint) for hint in (1, 0, 2, 1)]
    sampler = torch.utils.data.DistributedSampler(rows, shuffle=False)
    for inputs, hints in torch.utils.data.DataLoader(rows, sampler=sampler):
        model(inputs, hints).sum().backward()


main()
