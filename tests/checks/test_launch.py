"""Which ways of sharding a project shows."""

import pytest

from ddplint.catalog import Catalog
from ddplint.catalog.entries import Strategy
from ddplint.catalog.load import load_catalog
from ddplint.program.launch import Project, sharding_strategies
from ddplint.program.settings_files import SettingsFiles

from .harness import MODEL_IMPORTS, lint

CATALOG = load_catalog()


def strategies(folder, files, setting=None, catalog=CATALOG):
    texts = {str(folder / name): text for name, text in files.items()}
    code = [str(folder / name) for name in files if name.endswith(".py")]
    launch_files = [str(folder / name) for name in files if not name.endswith(".py")]
    return sharding_strategies(Project(str(folder), code, texts, catalog, SettingsFiles(texts)), launch_files, setting)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("train.py", "from torch.distributed.fsdp import fully_shard", {"fsdp", "fsdp2"}),
        ("train.py", "config = {'zero_optimization': {'stage': 3}}", {"zero3", "deepspeed"}),
        ("run.sh", "accelerate launch --use_fsdp train.py", {"fsdp"}),
        ("job.sbatch", "#SBATCH -N 2\nsrun python train.py --deepspeed ds.json", {"deepspeed"}),
        ("accelerate.yaml", "deepspeed_config:\n  zero_stage: 3\n", {"zero3", "deepspeed"}),
        ("ds.json", '{"zero_optimization": {"stage": 2}}', {"deepspeed"}),
        ("run.sh", "# accelerate launch --use_fsdp train.py\ntorchrun train.py  # or --deepspeed", set()),
        ("accelerate.yaml", "distributed_type: MULTI_GPU\n#distributed_type: FSDP", set()),
        ("train.py", '"""Use fully_shard for large models."""\nmodel = wrap(model)  # not fully_shard', set()),
        ("accelerate.json", '{"distributed_type": "FSDP"}', {"fsdp"}),
        ("accelerate.yaml", "distributed_type: fsdp", {"fsdp"}),
        ("accelerate.yaml", "deepspeed_config: {'zero_stage': '3'}", {"zero3", "deepspeed"}),
        ("ds.json", '{"_comment": "run #3", "zero_optimization": {"a": {}, "stage": "3"}}', {"zero3", "deepspeed"}),
        ("ds.yaml", "base: &z {stage: 3}\nzero_optimization:\n  <<: *z", {"zero3", "deepspeed"}),
        ("ds.toml", "[zero_optimization]\nstage = 3", {"zero3", "deepspeed"}),
        ("sft.yaml", "seed: !ref <x>\n---\nfsdp:\n  - full_shard\n  - auto_wrap", {"fsdp"}),
        ("fit.yaml", "trainer:\n  strategy:\n    class_path: lightning.pytorch.strategies.FSDPStrategy", {"fsdp"}),
        ("run.sh", 'echo "run #3"; accelerate launch --use_fsdp train.py', {"fsdp"}),
        ("run.sh", "echo don't  # it's --use_fsdp", set()),
        ("curriculum.json", '{"stage": 3}', set()),
        ("accelerate.yaml", "distributed_type: MULTI_GPU\nfsdp_config: {}\nloop: &a [*a, {b: *a}]", set()),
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


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.json", '{\n"distributed_type": "FSDP",\n}', (2, 3)),
        ("a.yaml", "distributed_type: fsdp\n\tnum_processes: [", (2,)),
        ("a.yaml", "distributed_type: fsdp\nx: !!bool perhaps", (1,)),
        ("a.yaml", "distributed_type: fsdp\0", (1,)),
        ("a.toml", "distributed_type = fsdp", (1,)),
        ("a.json", "[" * 50_000 + "distributed_type fsdp", (1,)),
    ],
    ids=range(6),
)
def test_a_file_that_matters_and_does_not_parse_is_named(name, text, line):
    ((place, finding),) = lint({name: text, "chart.yaml": "{{- if .Values.other }}\n: ]", "main.py": ""})
    assert (place[0], place[2]) == (name, "DDP003") and place[1] in line and "not read" in finding.message


def test_only_files_that_hold_a_key_are_parsed():
    files = SettingsFiles({"a.yaml": "save_strategy: steps", "b.yaml": "strategy: ddp", "c.yaml": "strategy: FSDP"})
    assert [one.value for one in files.values("strategy", having="fsdp")] == ["FSDP"]
    assert files.entries.cache_info().currsize == 1


SKIPS_A_LAYER = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.video, self.audio = nn.Linear(8, 4), nn.Linear(2, 4)
    def forward(self, frames, sound):
        if sound.abs().sum() > 0:
            return self.video(frames) + self.audio(sound)
        return self.video(frames)
def train(options, loader):
    model = DDP(Net(), find_unused_parameters={})
    for frames, sound in loader:
        model(frames, sound).mean().backward()
"""
OFF = {"run.yaml": "ddp:\n  find_unused_parameters: no"}


@pytest.mark.parametrize(
    ("given", "files", "is_reported"),
    [
        ("options.find_unused_parameters", OFF, True),
        ("options['ddp']['find_unused_parameters']", OFF, True),
        ("options.get('find_unused_parameters', False)", OFF, True),
        ("options.find_unused_parameters", {}, False),
        ("options.find_unused_parameters", {**OFF, "large.json": '{"find_unused_parameters": true}'}, False),
        ("options.find_unused_parameters", {**OFF, "run.sh": "python main.py find_unused_parameters=true"}, False),
        ("options.has_audio", OFF, False),
        ("options['has_audio']", OFF, False),
        ("not options.find_unused_parameters", OFF, False),
        ("True", OFF, False),
    ],
)
def test_settings_files_say_whether_unused_parameters_are_allowed(given, files, is_reported):
    found = lint({"main.py": MODEL_IMPORTS + SKIPS_A_LAYER.format(given), **files})
    assert [(one.code, "run.yaml" in one.assumptions[-1]) for _, one in found] == [("DDP205", True)] * is_reported


SAVES_THROUGH_A_FIELD = """
class Saver:
    def save(self):
        dist.barrier()

class Recipe:
    def __init__(self, given):
        self.saver = given
    def fit(self):
        if dist.get_rank() == 0:
            self.saver.save()
"""


@pytest.mark.parametrize(
    ("settings", "is_reported"),
    [
        ("saver:\n  type: Saver", True),
        ("saver:\n  _target_: main.Saver", True),
        ("saver: !new:main.Saver\n  folder: out", True),
        ("saver: !!python/object:main.Saver {}", True),
        ("logger: !new:main.Saver\n  folder: out", False),
    ],
)
def test_a_settings_file_names_the_class_of_a_field(settings, is_reported):
    found = lint({"main.py": "import torch.distributed as dist\n" + SAVES_THROUGH_A_FIELD, "run.yaml": settings})
    assert [one.code for _, one in found] == ["DDP101"] * is_reported
