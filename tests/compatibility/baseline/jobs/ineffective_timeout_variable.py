import os

import torch.distributed as dist

os.environ["NCCL_TIMEOUT"] = "7200"
dist.init_process_group("gloo")
