import json

import torch
import torch.distributed as dist


def total_score(loader):
    total = 0.0
    for lines in loader:
        try:
            score = torch.tensor(json.loads(lines[0])["score"])
            dist.all_reduce(score)
            total += score.item()
        except ValueError:
            print("skipping a broken record")
    return total


dist.init_process_group("gloo")
records = ['{"score": 1.0}', '{"score": 2.0}', '{"score": 3.0}', '{"sco']
sampler = torch.utils.data.DistributedSampler(records, shuffle=False)
print(total_score(torch.utils.data.DataLoader(records, sampler=sampler)))
