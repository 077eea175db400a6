from datetime import timedelta

import torch.distributed as dist

TIMEOUT = timedelta(hours=3)

dist.init_process_group("gloo", timeout=TIMEOUT)
replicas = dist.new_group([0, 1])
dist.barrier(group=replicas)
