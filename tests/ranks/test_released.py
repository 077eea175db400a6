"""What ddplint reports in released packages happens on real ranks.

Each program has the structure of the reported code, reduced and written anew. It runs once as released, and once as a
control with the fault taken out. The packages that are installed with the tests are called as they are.
ddplint itself is run on each program that holds its fault in its own text.
"""

import json
import re
from textwrap import dedent

import pytest
from runner import run_programs

HOUR, GLOO_DEFAULT = 3600, 1800

# litgpt 0.5.13, litgpt/finetune/lora.py: Fabric shards the model whenever there is more than one device.
FINETUNE = """
    import torch
    from lightning_fabric import Fabric
    from lightning_fabric.strategies import ModelParallelStrategy
    from torch import nn
    from torch.distributed.fsdp import fully_shard

    def shard(model, mesh):
        for module in [*model, model]:
            fully_shard(module, mesh=mesh["data_parallel"])
        return model

    def train():
        fabric.backward(model(batch).sum())
        optimizer.step()
        optimizer.zero_grad()

    @torch.no_grad()
    def predict():
        model(batch)

    strategy = ModelParallelStrategy(shard, data_parallel_size=2, tensor_parallel_size=1)
    fabric = Fabric(accelerator="cpu", devices=2, strategy=strategy)
    fabric.launch()
    model = fabric.setup_module(nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4)))
    optimizer = fabric.setup_optimizers(torch.optim.SGD(model.parameters()))
    batch = torch.ones(1, 4)
"""
# Lines 343 and 348, which differ only in why the loop ends.
LAST_EXAMPLE = """
    for step in range(4):
        if step == 2:
            if CONTROL or fabric.global_rank == 0:
                predict()  # rank 0 waits
            break
        train()
    fabric.all_reduce(torch.tensor(step), reduce_op="sum")  # rank 1 waits
"""
# Line 408.
EXAMPLE_AFTER_VALIDATION = """
    train()
    predict()
    if CONTROL or fabric.global_rank == 0:
        predict()  # rank 0 waits
    fabric.barrier()  # rank 1 waits
"""
# Line 350. The clock is simulated, so that the limit always falls between the two ranks' readings.
TIME_LIMIT = """
    for step in range(4):
        late = step + (0.001 if fabric.global_rank == 0 else -0.001) > 2
        if CONTROL:
            late = fabric.broadcast(late)
        if late:
            break
        train()  # rank 1 waits
    fabric.all_reduce(torch.tensor(step), reduce_op="sum")  # rank 0 waits
"""
# ms-swift 4.6.0, swift/pipelines/train/sft.py:222. Accelerate turns FSDP on only for a GPU, so it is done by hand.
PUSH = """
    from unittest.mock import Mock

    import transformers.trainer
    from accelerate import DistributedType, FullyShardedDataParallelPlugin
    from torch import nn
    from torch.distributed.fsdp import fully_shard

    hub = Mock()
    transformers.trainer.hf_api = lambda: hub
    trainer = transformers.Trainer(nn.Linear(4, 4), transformers.TrainingArguments("out", use_cpu=True))
    trainer.create_model_card = Mock()
    trainer.push_in_progress = None
    fully_shard(trainer.model)
    state = trainer.accelerator.state
    state.fsdp_plugin = FullyShardedDataParallelPlugin(fsdp_version=2, state_dict_type="FULL_STATE_DICT")
    state.distributed_type = DistributedType.FSDP
    trainer.is_fsdp_enabled = True

    if CONTROL or trainer.is_world_process_zero():
        trainer.push_to_hub()  # rank 0 waits
    assert hub.upload_folder.called == trainer.is_world_process_zero()
"""
# ms-swift 4.6.0, swift/pipelines/infer/infer.py:208.
METRIC = """
    import torch
    import torch.distributed as dist

    def mean(values):
        totals = torch.tensor([sum(values), len(values)])
        dist.all_reduce(totals)  # rank 0 waits
        return totals[0] / totals[1]

    def score():
        if not CONTROL and dist.get_rank() != 0:
            return
        print(mean([True, False]))

    dist.init_process_group("gloo")
    score()
"""
# speechbrain 1.1.2, speechbrain/tokenizers/SentencePiece.py:186. Rank 1 is held until it has lost the race.
TOKENIZER = """
    import time
    from pathlib import Path

    import torch
    import torch.distributed as dist

    def on_main(work):
        dist.broadcast_object_list([work() if dist.get_rank() == 0 else None])  # rank 0 waits
        dist.barrier()

    dist.init_process_group("gloo")
    vocabulary = Path("tokenizer.model")
    while dist.get_rank() == 1 and not vocabulary.exists():
        time.sleep(0.01)
    if CONTROL or not vocabulary.exists():
        on_main(vocabulary.touch)
    torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2))  # rank 1 waits
"""
HANGS = {
    "litgpt_last_example": FINETUNE + LAST_EXAMPLE,
    "litgpt_example_after_validation": FINETUNE + EXAMPLE_AFTER_VALIDATION,
    "litgpt_time_limit": FINETUNE + TIME_LIMIT,
    "swift_push_to_hub": PUSH,
    "swift_metric": METRIC,
    "speechbrain_tokenizer": TOKENIZER,
}

# These run on four ranks and leave their groups in `groups`. A control's mesh has a dimension as large as the world.
GROUPS_PRELUDE = """
    import json
    from datetime import timedelta

    import torch
    import torch.distributed as dist

    TIMEOUT = timedelta(hours=2)
    SHAPE = (1, 4) if CONTROL else (2, 2)
"""
GROUPS_REPORT = """
    used = [dist.group.WORLD, *(group for group in groups if group.size() > 1)]
    for group in used:
        dist.barrier(group)
    seconds = [group._get_backend(torch.device("cpu")).options._timeout.total_seconds() for group in used]
    print("\\ntimeouts", json.dumps(seconds))
"""
# FSDP wants a GPU, so the strategy is set up alone, and its "cuda" mesh selects no device.
FSDP_STRATEGY = """
    from lightning_fabric.plugins.environments import TorchElasticEnvironment
    from {package}.accelerators import CPUAccelerator
    from {package}.strategies import FSDPStrategy

    torch.cuda.set_device = lambda device: None
    devices = [torch.device("cpu")] * 4
    strategy = FSDPStrategy(CPUAccelerator(), devices, TorchElasticEnvironment(), timeout=TIMEOUT, device_mesh=SHAPE)
    strategy.setup_environment()
    groups = strategy.{options}["device_mesh"].get_all_groups()
"""
GROUPS = {
    # llamafactory 0.9.5, llamafactory/v1/accelerator/interface.py:151.
    "llamafactory": """
        dist.init_process_group("gloo", timeout=TIMEOUT)
        groups = dist.init_device_mesh("cpu", SHAPE, mesh_dim_names=("replicate", "shard")).get_all_groups()
    """,
    # transformers 5.27.1, transformers/distributed/utils.py:340. It chooses two hours for the world by itself.
    "transformers": """
        from transformers.distributed import DistributedConfig
        from transformers.distributed.utils import initialize_distributed_mesh

        _, meshes = initialize_distributed_mesh(DistributedConfig(fsdp_size=SHAPE[0], tp_size=SHAPE[1]))
        groups = [meshes.get_mesh(name).get_group() for name in ("fsdp", "tp")]
    """,
    # pytorch-lightning 2.6.6, lightning_fabric/strategies/fsdp.py:261.
    "fabric_fsdp": FSDP_STRATEGY.format(package="lightning_fabric", options="_fsdp_kwargs"),
    # pytorch-lightning 2.6.6, pytorch_lightning/strategies/fsdp.py:272.
    "lightning_fsdp": FSDP_STRATEGY.format(package="pytorch_lightning", options="kwargs"),
    # pytorch-lightning 2.6.6, lightning_fabric/strategies/model_parallel.py:519.
    "fabric_model_parallel": """
        from lightning_fabric import Fabric
        from lightning_fabric.strategies import ModelParallelStrategy

        strategy = ModelParallelStrategy(lambda model, mesh: model, *SHAPE, timeout=TIMEOUT)
        Fabric(accelerator="cpu", devices=4, strategy=strategy).launch()
        groups = strategy.device_mesh.get_all_groups()
    """,
    # mmengine 0.10.7, mmengine/dist/utils.py:262, on one node. The control passes the timeout on.
    "mmengine": """
        dist.init_process_group("gloo", timeout=TIMEOUT)
        groups = [dist.new_group([0, 1, 2, 3], timeout=TIMEOUT) if CONTROL else dist.new_group([0, 1, 2, 3])]
    """,
}
# The rule, and a text in the line that it reports. In the other programs the fault is inside an installed package.
FINDINGS = {
    "litgpt_last_example": ("DDP201", "predict()  # rank 0 waits"),
    "litgpt_example_after_validation": ("DDP201", "predict()  # rank 0 waits"),
    "litgpt_time_limit": ("DDP102", "break"),
    "swift_push_to_hub": ("DDP101", "trainer.push_to_hub()"),
    "swift_metric": ("DDP102", "return"),
    "speechbrain_tokenizer": ("DDP104", "on_main(vocabulary.touch)"),
    "llamafactory": ("DDP303", "init_device_mesh"),
    "mmengine": ("DDP303", "new_group"),
}
KNOWN_MISSES = {
    "swift_push_to_hub": "a later `assert` that depends on the rank is taken to end the job",
    "speechbrain_tokenizer": "a library's method that is handed to a helper is not seen to write the file",
}


def source(control, *parts):
    return f"CONTROL = {control}" + "".join(map(dedent, parts))


def run_with_controls(folder, programs, preload, world):
    scripts = {(name, control): folder / f"{name}_{control}.py" for control in (False, True) for name in programs}
    for (name, control), script in scripts.items():
        script.write_text(source(control, *programs[name]))
    return dict(zip(scripts, run_programs(scripts.values(), preload, world), strict=True))


@pytest.fixture(scope="module")
def hangs(tmp_path_factory):
    programs = {name: [program] for name, program in HANGS.items()}
    preload = ["lightning_fabric", "transformers.trainer"]
    return run_with_controls(tmp_path_factory.mktemp("hangs"), programs, preload, world=2)


@pytest.fixture(scope="module")
def groups(tmp_path_factory):
    programs = {name: [GROUPS_PRELUDE, program, GROUPS_REPORT] for name, program in GROUPS.items()}
    preload = ["pytorch_lightning", "transformers.distributed.utils"]
    return run_with_controls(tmp_path_factory.mktemp("groups"), programs, preload, world=4)


def assert_finishes(outcome):
    assert outcome.verdict == "finishes", f"{outcome}\n{outcome.ranks[0].output[-2000:]}"


def timeouts(outcome):
    """The world's timeout, and the set of those that the other groups have."""
    assert_finishes(outcome)
    world, *others = json.loads(re.search(r"^timeouts (.*)", outcome.ranks[0].output, re.MULTILINE)[1])
    return world, set(others)


def reported(project, name, control):
    """The rule and the line of each finding, notes aside."""
    text = (
        source(control, HANGS[name]) if name in HANGS else source(control, GROUPS_PRELUDE, GROUPS[name], GROUPS_REPORT)
    )
    project.write({"main.py": text})
    findings = json.loads(project.run("--format", "json").stdout)
    return [(each["code"], text.splitlines()[each["line"] - 1]) for each in findings if each["severity"] != "note"]


@pytest.mark.parametrize("name", FINDINGS)
def test_ddplint_reports_the_fault(project, name, request):
    if reason := KNOWN_MISSES.get(name):
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    code, text = FINDINGS[name]
    assert [(rule, text in line) for rule, line in reported(project, name, control=False)] == [(code, True)]


# The control of a group keeps the reported call, on a mesh that fits the world or in an arm that never runs.
@pytest.mark.parametrize("name", [name for name in FINDINGS if name in HANGS])
def test_ddplint_is_silent_on_the_control(project, name):
    assert reported(project, name, control=True) == []


@pytest.mark.ranks
@pytest.mark.parametrize("name", HANGS)
def test_hangs(hangs, name):
    outcome = hangs[name, False]
    assert outcome.verdict == "hangs", str(outcome)
    lines = source(False, HANGS[name]).splitlines()
    for number, rank in enumerate(outcome.ranks):
        stack = {int(line) for line in re.findall(r":(\d+)", rank.detail)}
        marked = {line for line, text in enumerate(lines, 1) if text.endswith(f"# rank {number} waits")}
        assert marked <= stack if marked else rank.state == "done", str(outcome)


@pytest.mark.ranks
@pytest.mark.parametrize("name", HANGS)
def test_control_finishes(hangs, name):
    assert_finishes(hangs[name, True])


@pytest.mark.ranks
@pytest.mark.parametrize("name", GROUPS)
def test_group_misses_the_timeout(groups, name):
    assert timeouts(groups[name, False]) == (2 * HOUR, {GLOO_DEFAULT})


@pytest.mark.ranks
@pytest.mark.parametrize("name", GROUPS)
def test_control_keeps_the_timeout(groups, name):
    assert timeouts(groups[name, True]) == (2 * HOUR, {2 * HOUR})
