import torch.distributed as dist

from .metrics import mean


class Trainer:
    def __init__(self):
        self.is_first = dist.get_rank() == 0

    def log(self, loss):
        if self.is_first:
            print(mean(loss))

    def fit(self, steps):
        def save():
            if dist.get_rank() == 0:
                dist.barrier()

        for _ in range(steps):
            save()

    def warm_up(self, first, second):
        dist.init_process_group("nccl", timeout=60)
        dist.new_group(first, timeout=60)
        dist.new_group(second, timeout=60)
