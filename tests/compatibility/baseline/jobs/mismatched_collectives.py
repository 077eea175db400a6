import torch
import torch.distributed as dist


def main():
    dist.init_process_group("gloo")
    total, seed = torch.ones(4), torch.tensor([7])
    if dist.get_rank() == 0:
        dist.broadcast(seed, src=0)
        dist.all_reduce(total)
    else:
        dist.all_reduce(total)
        dist.broadcast(seed, src=0)


main()
