"""The catalog's names and parameters are those of the installed frameworks."""

import dis
import importlib
import inspect
import pkgutil
import sys
from functools import cache

import pytest

from ddplint.catalog.entries import Call, Hook, Type, Value
from ddplint.catalog.load import load_catalog

pytestmark = [pytest.mark.ranks, pytest.mark.filterwarnings("ignore")]

CATALOG = load_catalog()
NOT_INSTALLED = (
    "composer", "datasets", "deepspeed", "detectron2", "horovod", "hydra", "ignite", "megatron", "mmcv", "mmdet",
    "mmengine", "ray", "timm", "torchdata", "torcheval", "torchtune", "trl",
)  # fmt: skip
# A dotted name matches through submodules, so these must be loaded for the search to see it.
SUBMODULES = (
    "torch.distributed.nn", "torch.distributed.algorithms.join", "torch.distributed.device_mesh", "torch.amp",
    "torch.distributed.algorithms.model_averaging.hierarchical_model_averager", "torch.distributed.collective_utils",
    "torch.distributed.tensor.experimental", "torch.distributed._shard.sharded_tensor", "lightning.pytorch.tuner",
    "lightning.pytorch", "pytorch_lightning", "lightning_fabric", "lightning_utilities.core.rank_zero",
)  # fmt: skip
# The classes behind the types that name none of their own.
CLASSES = {
    "trainer": ["transformers.Trainer", "lightning.Trainer"],
    "prepared-model": ["torch.nn.parallel.DistributedDataParallel"],
    "fabric-module": ["lightning.fabric.wrappers._FabricModule"],
    "lightning-strategy": ["lightning.pytorch.strategies.DDPStrategy", "lightning.fabric.strategies.DDPStrategy"],
    "metric": ["torchmetrics.Metric"],
    "tensor": [
        "torch.distributed.tensor.DTensor", "transformers.PreTrainedModel", "numpy.ndarray", "pathlib.Path",
        "io.TextIOBase", "tarfile.TarFile", "datetime.timedelta", "datetime.datetime", "concurrent.futures.Future",
        "builtins.dict", "torch.Generator", "torch.utils.data.DataLoader",
    ],
}  # fmt: skip
# Members that belong to the wrapped model, to another framework, or to an earlier release.
ELSEWHERE = {
    "generate", "save_pretrained", "_nested_gather", "parse_args_and_config", ("prepared-model", "save_checkpoint"),
    ("tensor", "add_graph"), ("tensor", "shard"),  # need TensorBoard and Datasets
}  # fmt: skip


def installed(names):
    return [name for name in names if "*" not in name and not name.startswith(NOT_INSTALLED)]


@cache
def resolve(dotted):
    package, _, last = dotted.rpartition(".")
    try:
        return getattr(pkgutil.resolve_name(package), last)
    except AttributeError:
        for module in SUBMODULES:
            importlib.import_module(module)
        inside = [vars(module) for name, module in list(sys.modules.items()) if name.startswith(package + ".")]
        return next((names[last] for names in inside if last in names), None)


def classes(kind):
    return [resolve(name) for name in CLASSES.get(kind) or installed(CATALOG.types[kind].classes)]


def members(entry):
    """Each name of the entry, with the installed classes of which one must have it."""
    for kind in entry.on:
        for name in entry.names:
            if "*" not in name and ELSEWHERE.isdisjoint([name, (kind, name)]) and classes(kind):
                yield f"{kind}.{name}", name, classes(kind)


def has(cls, name):
    """Also true of an attribute that only instances have."""
    if hasattr(cls, name):
        return True
    defined = [inspect.unwrap(f) for base in cls.__mro__ for f in vars(base).values() if inspect.isfunction(f)]
    methods = filter(inspect.isfunction, defined)
    assigned = (op.argval for f in methods for op in dis.get_instructions(f) if op.opname == "STORE_ATTR")
    return name in assigned or name in getattr(cls, "_known_attrs", ())  # Accelerate's states list theirs


def mismatch(entry, function, owner=None):
    """What is wrong with the entry's parameters for this function, if anything."""
    try:
        parameters = list(inspect.signature(function).parameters.values())[owner is not None :]
    except ValueError:  # written in C
        return None
    if tuple(parameter.name for parameter in parameters[: len(entry.parameters)]) != entry.parameters:
        return f"takes {parameters}"
    names = {parameter.name for parameter in parameters} | set(inspect.signature(owner).parameters if owner else ())
    if "kwargs" not in names and not names >= set(entry.keywords):
        return f"lacks {set(entry.keywords) - names}"
    return None


def test_every_dotted_name_exists():
    names = [name for entry in CATALOG.all(Call) + CATALOG.all(Value) if not entry.on for name in entry.names]
    names += [name for kind in CATALOG.all(Type) for name in kind.classes]
    names.remove("torch.distributed.group.WORLD")  # None until there is a group
    names.remove("torch.distributed.GroupMember.WORLD")
    assert [name for name in installed(names) if resolve(name) is None] == []


def test_every_member_exists():
    entries = CATALOG.all(Call) + CATALOG.all(Value) + CATALOG.all(Hook)
    found = [member for entry in entries for member in members(entry)]
    assert len(found) > 200
    assert [label for label, name, owners in found if not any(has(cls, name) for cls in owners)] == []


def test_parameters_match_the_signatures():
    faults = {}
    for entry in CATALOG.all(Call):
        if not entry.parameters and not entry.keywords:
            continue
        for name in [] if entry.on else installed(entry.names):
            faults[name] = mismatch(entry, resolve(name))
        for label, name, owners in members(entry):
            owner = next(cls for cls in owners if hasattr(cls, name))
            faults[label] = mismatch(entry, getattr(owner, name), owner)
    assert len(faults) > 80
    assert {name: fault for name, fault in faults.items() if fault} == {}


def test_layers_have_the_parameters_and_buffers_that_their_type_says():
    kinds = [CATALOG.types[name] for name in ("layer-with-parameters", "layer-with-buffers", "plain-layer")]
    kinds += [CATALOG.types[name] for name in ("instance-norm", "weighted-loss")]
    checked = 0
    for kind in kinds:
        for name in kind.classes:
            required = [p for p in inspect.signature(resolve(name)).parameters.values() if p.default is p.empty]
            try:
                layer = resolve(name)(*[2 for parameter in required if parameter.name not in ("args", "kwargs")])
            except (TypeError, AttributeError):  # it needs more than sizes
                continue
            assert (bool(list(layer.parameters())), bool(list(layer.buffers()))) == (
                kind.has_parameters,
                kind.has_buffers,
            ), name
            checked += 1
    assert checked > 60
