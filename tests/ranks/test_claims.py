"""Which calls communicate: on gloo ranks, and in the catalog.

Every rank makes each call, and gloo's own count of operations says whether it communicated.
"""

import json
import re
from textwrap import dedent

import pytest
from runner import run_programs

from ddplint.catalog.load import load_catalog

pytestmark = pytest.mark.ranks

CATALOG = load_catalog()

# The variables in the claims, and their types in the catalog.
TYPES = {
    "ddp": "ddp", "fsdp": "fsdp", "zero": "zero-optimizer", "sharded_tensor": "tensor", "accelerator": "accelerator",
    "state": "accelerate-state", "hf": "transformers-trainer", "arguments": "training-arguments", "fabric": "fabric",
    "pl": "lightning-trainer", "strategy": "lightning-strategy", "metric": "metric", "world": "process-group",
}  # fmt: skip
MODULES = {
    "dist": "torch.distributed",
    "dcp": "torch.distributed.checkpoint",
    "funcol": "torch.distributed._functional_collectives",
    "utils": "accelerate.utils",
}
PRELUDE = """
import json, torch
import torch.distributed as dist
from torch import nn

dist.init_process_group("gloo")
x, pair, rank = torch.ones(2), [torch.ones(2), torch.ones(2)], dist.get_rank()
at_root = lambda value: value if rank == 0 else None
"""
COUNTING = """
counts = {}
for claim in CLAIMS:
    before = dist.group.WORLD._get_sequence_number_for_group()
    eval(claim)
    counts[claim] = dist.group.WORLD._get_sequence_number_for_group() - before
print("\\ncounts", json.dumps(counts))
"""

# For each framework: its set-up, the calls that communicate, and those that do not.
FRAMEWORKS = {
    "torch": (
        """
        import torch.distributed._functional_collectives as funcol
        import torch.distributed.checkpoint as dcp
        import torch.distributed.nn
        from torch.distributed.fsdp import FullyShardedDataParallel
        from torch.distributed.optim import ZeroRedundancyOptimizer
        from torch.distributed.tensor import Shard, distribute_tensor

        world = dist.group.WORLD
        ddp = nn.parallel.DistributedDataParallel(nn.Linear(2, 2))
        zero = ZeroRedundancyOptimizer(ddp.parameters(), torch.optim.SGD, lr=0.1)
        fsdp = FullyShardedDataParallel(nn.Linear(2, 2), device_id=torch.device("cpu"))
        fsdp(x).sum().backward()
        mesh = dist.init_device_mesh("cpu", (2,))
        sharded_tensor = distribute_tensor(x, mesh, [Shard(0)])
        """,
        """
        dist.barrier()
        dist.all_reduce(x)
        dist.all_reduce_coalesced([x])
        dist.reduce(x, 0)
        dist.broadcast(x, 0)
        dist.broadcast_object_list([1], 0)
        dist.all_gather(pair, x)
        dist.all_gather_into_tensor(torch.ones(4), x)
        dist.all_gather_object([0, 0], 1)
        dist.gather(x, at_root(pair))
        dist.gather_object(1, at_root([0, 0]))
        dist.scatter(x, at_root(pair))
        dist.scatter_object_list([0], [1, 2])
        dist.reduce_scatter(x, pair)
        dist.reduce_scatter_tensor(x, torch.ones(4))
        dist.all_to_all_single(torch.ones(2), x)
        dist.nn.all_reduce(x)
        dist.nn.all_gather(x)
        dist.nn.broadcast(x, 0)
        funcol.all_reduce(x, "sum", world).tolist()
        funcol.all_gather_tensor(x, 0, world).tolist()
        dist.tensor.distribute_tensor(x, mesh, [Shard(0)])
        sharded_tensor.full_tensor()
        sharded_tensor.redistribute(mesh, [dist.tensor.Replicate()]).to_local().tolist()
        funcol.all_gather_into_tensor_coalesced([x], world)[0].tolist()
        funcol.all_gather_single_coalesced([x], world)[0].tolist()
        world.allreduce([x]).wait()
        world.allreduce_coalesced([x]).wait()
        world.broadcast([x]).wait()
        world.allgather([pair], [x]).wait()
        world.barrier().wait()
        dcp.save({"x": x}, checkpoint_id="saved")
        dcp.load({"x": x}, checkpoint_id="saved")
        torch.nn.parallel.DistributedDataParallel(nn.Linear(2, 2))
        zero.step()
        zero.consolidate_state_dict()
        fsdp.clip_grad_norm_(1.0)
        fsdp.state_dict()
        """,
        """
        dist.get_rank()
        world.rank()
        ddp.state_dict()
        ddp.eval()
        sharded_tensor.to_local()
        torch.save(ddp.state_dict(), f"model{rank}.pt")
        torch.nn.utils.clip_grad_norm_(ddp.parameters(), 1.0)
        torch.nn.SyncBatchNorm.convert_sync_batchnorm(nn.BatchNorm1d(2))
        torch.utils.data.DistributedSampler([1, 2])
        dist.fsdp.fully_shard(nn.Linear(2, 2), mesh=mesh)
        """,
    ),
    "accelerate": (
        """
        from accelerate import Accelerator, PartialState, utils

        accelerator, state = Accelerator(), PartialState()
        model = accelerator.prepare(nn.Linear(2, 2))
        within = lambda context: (context.__enter__(), context.__exit__(None, None, None))
        """,
        """
        accelerator.wait_for_everyone()
        accelerator.gather(x)
        accelerator.gather_for_metrics(x)
        accelerator.reduce(x)
        accelerator.pad_across_processes(x)
        accelerator.check_trigger()
        accelerator.backward(model(x).sum())
        accelerator.prepare(nn.Linear(2, 2))
        accelerator.prepare_model(nn.Linear(2, 2))
        state.wait_for_everyone()
        utils.wait_for_everyone()
        utils.gather(x)
        utils.gather_object([1])
        utils.reduce(x)
        utils.pad_across_processes(x)
        utils.broadcast(x)
        utils.broadcast_object_list([1])
        utils.synchronize_rng_states(["torch"])
        utils.synchronize_rng_state("torch")
        utils.copy_tensor_to_devices(at_root(x))
        within(accelerator.main_process_first())
        within(accelerator.local_main_process_first())
        """,
        """
        accelerator.unwrap_model(model)
        accelerator.get_state_dict(model)
        accelerator.clip_grad_norm_(model.parameters(), 1.0)
        accelerator.save_state(f"state{rank}")
        accelerator.save_model(model, "model")
        accelerator.save({}, "saved.pt")
        accelerator.set_trigger()
        accelerator.log({})
        accelerator.print("")
        accelerator.prepare_data_loader(torch.utils.data.DataLoader([1, 2]))
        utils.set_seed(1)
        """,
    ),
    "transformers": (
        """
        from transformers import Trainer, TrainingArguments

        class Model(nn.Linear):
            def forward(self, x, labels):
                return {"loss": super().forward(x).mean(), "logits": x}

        rows = [{"x": x, "labels": x}] * 16
        arguments = TrainingArguments("out", max_steps=1, use_cpu=True, report_to="none", save_strategy="no")
        hf = Trainer(Model(2, 2), arguments, train_dataset=rows, eval_dataset=rows)
        within = lambda context: (context.__enter__(), context.__exit__(None, None, None))
        """,
        """
        hf.train()
        hf.evaluate()
        hf.predict(rows)
        hf.store_flos()
        hf._save_checkpoint(hf.model, None)
        within(arguments.main_process_first())
        """,
        """
        hf.save_model()
        hf.save_state()
        hf.log({})
        hf.log_metrics("eval", {"loss": 1.0})
        hf.get_eval_dataloader()
        """,
    ),
    "lightning": (
        """
        import lightning, torchmetrics

        class Model(lightning.LightningModule):
            def __init__(self):
                super().__init__()
                self.layer = nn.Linear(2, 2)

            def training_step(self, batch):
                return self.layer(batch).mean()

            validation_step = test_step = training_step

            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters())

        loader = torch.utils.data.DataLoader([x] * 4)
        options = {"accelerator": "cpu", "devices": 2, "strategy": "ddp"}
        pl = lightning.Trainer(max_steps=1, logger=False, enable_checkpointing=False, **options)
        strategy, fabric, metric = pl.strategy, lightning.Fabric(**options), torchmetrics.MeanMetric()
        fabric.launch()
        model = fabric.setup(nn.Linear(2, 2))
        metric.update(x)
        """,
        """
        pl.fit(Model(), loader)
        pl.validate(Model(), loader)
        pl.test(Model(), loader)
        pl.save_checkpoint("last.ckpt")
        pl.log_dir
        strategy.barrier()
        strategy.broadcast(1)
        strategy.reduce(x)
        strategy.all_gather(x)
        strategy.reduce_boolean_decision(True)
        fabric.setup(nn.Linear(2, 2))
        fabric.setup_module(nn.Linear(2, 2))
        fabric.backward(model(x).sum())
        fabric.barrier()
        fabric.broadcast(1)
        fabric.all_gather(x)
        fabric.all_reduce(x)
        fabric.save("state.pt", {"model": model})
        fabric.load("state.pt")
        metric.compute()
        """,
        """
        pl.print("")
        fabric.log("loss", 1.0)
        fabric.setup_dataloaders(loader)
        fabric.seed_everything(1)
        metric.update(x)
        metric.forward(x)
        metric.reset()
        """,
    ),
}


def lines(text):
    return dedent(text).strip().splitlines()


CLAIMS = {
    claim: communicates
    for _, loud, quiet in FRAMEWORKS.values()
    for communicates, text in ((True, loud), (False, quiet))
    for claim in lines(text)
}


@pytest.fixture(scope="module")
def counts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("claims")
    scripts = [folder / f"claims_{name}.py" for name in FRAMEWORKS]
    for script, (setup, loud, quiet) in zip(scripts, FRAMEWORKS.values(), strict=True):
        script.write_text(f"{PRELUDE}{dedent(setup)}CLAIMS = {lines(loud) + lines(quiet)}{COUNTING}")
    found = {}
    for outcome in run_programs(scripts, ["accelerate", "transformers.trainer", "lightning"]):
        assert outcome.verdict == "finishes", f"{outcome}\n{outcome.ranks[0].output[-2000:]}"
        found |= json.loads(re.search(r"^counts (.*)", outcome.ranks[0].output, re.MULTILINE)[1])
    return found


def catalog_says(claim):
    """Whether the call communicates under plain DDP, when it has none of the options that turn that on."""
    owner, name = re.search(r"(\w+)\.([\w.]+)", claim).groups()
    if owner in TYPES:
        entry = CATALOG.methods.get(TYPES[owner], name) or CATALOG.attributes.get(TYPES[owner], name)
    else:
        entry = CATALOG.functions.get(f"{MODULES.get(owner, owner)}.{name}")
    facts = {field for field, value in vars(entry).items() if value} if entry else set()
    return bool(facts & {"collective", "backward", "first"}) and not facts & {"sharded", "only_if"}


@pytest.mark.parametrize("claim", CLAIMS)
def test_ranks_and_catalog_agree(counts, claim):
    assert (counts[claim] > 0, catalog_says(claim)) == (CLAIMS[claim], CLAIMS[claim])
