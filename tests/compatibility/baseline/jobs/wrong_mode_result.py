import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(4, 3)

    def forward(self, inputs, labels):
        logits = self.head(inputs)
        if self.training:
            return {"loss": nn.functional.cross_entropy(logits, labels)}
        return logits, logits.argmax(-1)


def main():
    dist.init_process_group("gloo")
    model = DistributedDataParallel(Classifier())
    model.eval()
    with torch.no_grad():
        result = model(torch.randn(2, 4), torch.tensor([0, 1]))
    print(result["loss"])


main()
