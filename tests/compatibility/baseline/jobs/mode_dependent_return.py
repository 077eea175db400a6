import torch
from torch import nn


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(4, 3)

    def forward(self, inputs, labels):
        logits = self.head(inputs)
        if self.training:
            return {"loss": nn.functional.cross_entropy(logits, labels)}
        return logits, logits.argmax(-1)


print(Classifier()(torch.randn(2, 4), torch.tensor([0, 1]))["loss"])
