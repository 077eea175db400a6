import torch
import torch.distributed as dist


def count_words(documents):
    total = 0
    for document in documents[dist.get_rank() :: dist.get_world_size()]:
        words = torch.tensor(len(document.split()))
        dist.all_reduce(words)
        total += words.item()
    return total


dist.init_process_group("gloo")
print(count_words("one two, three, four five six".split(",")))
