from datetime import timedelta

import torch.distributed as dist


def start(backend, timeout=timedelta(hours=2)):
    dist.init_process_group(backend)


start("gloo")
