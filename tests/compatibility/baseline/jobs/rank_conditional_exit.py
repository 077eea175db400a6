import torch.distributed as dist


def save(path, text):
    if dist.get_rank() != 0:
        return
    with open(path, "w") as file:
        file.write(text)
    dist.barrier()


dist.init_process_group("gloo")
save("notes.txt", "epoch 1")
