import torch
import torch.distributed as dist


def mean_over_ranks(value):
    dist.all_reduce(value)
    return value / dist.get_world_size()


def main():
    dist.init_process_group("gloo")
    loss = torch.rand(())
    if dist.get_rank() == 0:
        mean = mean_over_ranks(loss)
        print(f"loss {mean:.3f}")


main()
