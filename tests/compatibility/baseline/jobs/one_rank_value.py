import os
import time

import torch.distributed as dist


def main():
    dist.init_process_group("gloo")
    folder = None
    if dist.get_rank() == 0:
        folder = time.strftime("run-%H%M%S")
    path = folder + f"/rank{dist.get_rank()}"
    os.makedirs(path)
    dist.barrier()


main()
