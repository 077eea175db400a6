from datetime import timedelta

import torch.distributed as dist

dist.init_process_group("gloo", timeout=timedelta(3600))
