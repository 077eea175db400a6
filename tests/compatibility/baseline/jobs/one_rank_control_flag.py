import torch
from torch import nn
from transformers import Trainer, TrainerCallback, TrainingArguments


class Regressor(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(2, 1)

    def forward(self, x):
        return {"loss": self.layer(x).square().mean()}


class StopEarly(TrainerCallback):
    def on_step_end(self, args, state, control, **kwargs):
        if state.is_world_process_zero and state.global_step >= 2:
            control.should_training_stop = True


arguments = TrainingArguments("out", max_steps=6, save_strategy="no", use_cpu=True, report_to="none")
rows = [{"x": x} for x in torch.ones(64, 2)]
Trainer(Regressor(), arguments, train_dataset=rows, callbacks=[StopEarly()]).train()
