import torch.distributed as dist

dist.init_process_group("gloo")
dist.barrier()  # ddplint: ignore[DDP101]
