import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel


def train(model, optimizer, loader):
    for inputs in loader:
        loss = model(inputs).mean()
        if torch.isnan(loss):
            continue
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()


dist.init_process_group("gloo")
samples = torch.tensor([[1.0], [2.0], [3.0], [float("nan")]])
loader = torch.utils.data.DataLoader(samples, sampler=torch.utils.data.DistributedSampler(samples))
model = DistributedDataParallel(nn.Linear(1, 1))
train(model, torch.optim.SGD(model.parameters(), lr=0.1), loader)
