from datetime import timedelta

from accelerate import Accelerator, InitProcessGroupKwargs
from transformers import TrainingArguments

arguments = TrainingArguments("out", use_cpu=True)
accelerator = Accelerator(kwargs_handlers=[InitProcessGroupKwargs(timeout=timedelta(hours=3))])
accelerator.wait_for_everyone()
