"""Which ways of sharding a project shows."""

import pytest

from ddplint.catalog import Catalog
from ddplint.catalog.entries import Strategy
from ddplint.catalog.load import load_catalog
from ddplint.program.launch import Project, sharding_strategies

CATALOG = load_catalog()


def strategies(folder, files, setting=None, catalog=CATALOG):
    texts = {str(folder / name): text for name, text in files.items()}
    code = [str(folder / name) for name in files if name.endswith(".py")]
    launch_files = [str(folder / name) for name in files if not name.endswith(".py")]
    return sharding_strategies(Project(str(folder), code, texts, catalog), launch_files, setting)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("train.py", "from torch.distributed.fsdp import fully_shard", {"fsdp"}),
        ("train.py", "config = {'zero_optimization': {'stage': 3}}", {"zero3", "deepspeed"}),
        ("run.sh", "accelerate launch --use_fsdp train.py", {"fsdp"}),
        ("job.sbatch", "#SBATCH -N 2\nsrun python train.py --deepspeed ds.json", {"deepspeed"}),
        ("accelerate.yaml", "deepspeed_config:\n  zero_stage: 3\n", {"zero3", "deepspeed"}),
        ("ds.json", '{"zero_optimization": {"stage": 2}}', {"deepspeed"}),
        ("run.sh", "# accelerate launch --use_fsdp train.py\ntorchrun train.py  # or --deepspeed", set()),
        ("accelerate.yaml", "distributed_type: MULTI_GPU\n#distributed_type: FSDP", set()),
        ("train.py", '"""Use fully_shard for large models."""\nmodel = wrap(model)  # not fully_shard', set()),
        ("train.py", "carefully_sharded = True", set()),
    ],
)
def test_evidence(tmp_path, name, text, expected):
    assert strategies(tmp_path, {name: text}) == expected


@pytest.mark.parametrize(("setting", "expected"), [("ddp", set()), ("zero3", {"zero3", "deepspeed"})])
def test_the_setting_decides_alone(tmp_path, setting, expected):
    assert strategies(tmp_path, {"train.py": "fully_shard(model)"}, setting) == expected


@pytest.mark.parametrize(
    "pattern",
    ["(?i)SLICE", "elsewhere|slice", "(partition_)?slice", "slices?", r"[a-z(]lice\b", "slicez{0,1}", r"\x73lice"],
)
def test_the_quick_text_test_never_hides_a_match(tmp_path, pattern):
    catalog = Catalog([Strategy("sliced", in_code=(pattern,))])
    assert strategies(tmp_path, {"train.py": "slice(model)"}, catalog=catalog) == {"sliced"}
