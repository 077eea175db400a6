"""Every guess from a name. One is made only where resolution fails, and what rests on it names its assumption."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.topology import DATA, Axis
from ddplint.catalog import Catalog
from ddplint.catalog.entries import DATA_RESULTS, RANK_RESULTS

_LONE_ERRORS = ("OutOfMemoryError",)  # strike one rank at a time, whatever the block is seen to work on
# These come from the installation, the arguments or the user, which all ranks share.
_SHARED_ERRORS = (
    "ImportError",
    "ModuleNotFoundError",
    "NotImplementedError",
    "AttributeError",
    "TypeError",
    "NameError",
)
_SIGNALS = re.compile("Stop|Interrupt|Exit|^Empty$")  # raised to steer a loop
_FACTORIES = re.compile(r"(^|\.)(build\w*|create\w*|from_pretrained|from_config|load)$")


def assumption(catalog: Catalog, result: str, name: str) -> Assumption | None:
    """What a stand-in takes for granted. That the job is distributed goes without saying."""
    is_named = name in catalog.parameter_stand_ins or name.rpartition(".")[2] in catalog.attribute_stand_ins
    own = Assumed.LOADER if result == "loader" else Assumed.DATA if is_named else Assumed.TENSOR
    kind = Assumed.RANK if result in RANK_RESULTS else own if result in DATA_RESULTS else None
    return Assumption(kind, name) if kind else None


def for_parameter(catalog: Catalog, name: str, annotation: tuple[str, ...], default: object) -> str | None:
    annotated = (catalog.annotation_stand_ins.get(one.rpartition(".")[2]) for one in annotation if "[]" not in one)
    found = next(filter(None, annotated), None) or catalog.parameter_stand_ins.get(name)
    if found in DATA_RESULTS and {"int", "float", "str", "bool"} & {*annotation} and name != "loss":
        return None
    is_setting = type(default) is int and default > 0 and found in RANK_RESULTS  # as an adapter's `rank=8` is
    return None if is_setting else found


def is_about_sharding(catalog: Catalog, *names: str) -> bool:
    """Whether a setting's name says that it tells a sharded job from others."""
    text = " ".join(names).lower()
    return any(word in text for strategy in catalog.strategies.values() for word in strategy.words)


def axis_named(catalog: Catalog, name: str) -> Axis:
    """The catalog's axis that a mesh dimension's name stands for, or else the name."""
    return catalog.axes.get(name.lower(), name)


def may_be_data_axis(catalog: Catalog, axis: Axis) -> bool:
    return axis == DATA or axis not in catalog.axes.values()


def strikes_alone(errors: Iterable[str]) -> bool | None:
    """Whether exceptions of these names hit single ranks; None if that depends on the block."""
    names = list(errors)
    if any(name in _LONE_ERRORS for name in names):
        return True
    return False if names and all(name in _SHARED_ERRORS or _SIGNALS.search(name) for name in names) else None


def may_make_layer(dotted: str) -> bool:
    """Whether a framework's function that has no entry may return a module."""
    return dotted.rpartition(".")[2][:1].isupper() or bool(_FACTORIES.search(dotted))


def may_be_collective(catalog: Catalog, method: str) -> bool:
    """Whether a method of an unknown object is named like one whose result is the same on all ranks."""
    return method in catalog.agreeing


def may_write_file(name: str) -> bool:
    return any(word in name.lower() for word in ("download", "save", "write", "dump", "export", "extract"))


def tests_for_folder(name: str) -> bool:
    return "dir" in name


def removes(name: str) -> bool:
    return any(word in name for word in ("unlink", "remove", "rmtree", "rmdir"))
