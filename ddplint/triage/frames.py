"""What a stack says by itself: which frames are a library's, and in which operation it waits."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from functools import lru_cache

from ddplint.triage.evidence import Frame

GROUP_SETUP = "group_setup"
UNNAMED = ""  # an operation, but the stack does not say which

_INSTALLED = re.compile(r".*/(?:site-packages|dist-packages|[Ll]ib(?:64)?/python\d\.\d+t?|Python\d+/[Ll]ib)/")
# py-spy cuts a path down to its package, so only the name tells a library.
_PACKAGES = sys.stdlib_module_names | {
    *("torch", "torchvision", "torchmetrics", "accelerate", "transformers", "deepspeed", "ray", "tqdm", "wandb"),
    *("lightning", "lightning_fabric", "lightning_utilities", "pytorch_lightning", "trl", "peft", "numpy"),
}
_COLLECTIVE = re.compile(
    r"barrier|monitored_barrier|broadcast|all_reduce|all_gather|all_to_all|reduce_scatter|reduce|gather|scatter|send|recv"
)
# PyTorch's functions that communicate from C++, and so are the innermost frame of a wait.
_NATIVE = {
    "_distributed_broadcast_coalesced": "broadcast",
    "_sync_module_buffers": "broadcast",
    "_sync_params_and_buffers": "broadcast",
    "_verify_param_shape_across_processes": "all_gather",
    "_new_process_group_helper": GROUP_SETUP,
    "_store_based_barrier": GROUP_SETUP,
    "_create_c10d_store": GROUP_SETUP,
    "init_process_group": GROUP_SETUP,
    "new_group": GROUP_SETUP,
    "synchronize": UNNAMED,
    "wait_tensor": UNNAMED,
}
_COMMUNICATES = ("torch/distributed/", "torch/nn/parallel/distributed.py")
_NOT_A_RANK = re.compile(
    r"torch/distributed/(?:run\.py|launch\.py|launcher/|elastic/(?:agent|rendezvous)/)|accelerate/commands/"
    r"|deepspeed/launcher/|torch/utils/data/_utils/worker\.py|torch/_inductor/compile_worker/|resource_tracker\.py"
    r"|torch/multiprocessing/spawn\.py:join"
)


@lru_cache(maxsize=4096)
def normal(path: str) -> str:
    return re.sub(r"[/\\]+", "/", path)


@lru_cache(maxsize=4096)
def in_library(path: str) -> str | None:
    """The path from its package down, if the file seems to be a library's."""
    path = normal(path)
    if installed := _INSTALLED.match(path):
        return path[installed.end() :]
    top = path.partition("/")[0].removesuffix(".py")
    return path if top in _PACKAGES or path.startswith("<") or path.endswith("bin/torchrun") else None


def own(frames: Sequence[Frame]) -> tuple[Frame, ...]:
    return tuple(frame for frame in frames if in_library(frame.path) is None)


def is_rank(frames: Sequence[Frame]) -> bool:
    """Launchers and their helpers get dumped along with the ranks."""
    return not any(_NOT_A_RANK.search(f"{normal(frame.path)}:{frame.function}") for frame in frames)


def operation_in(frames: Sequence[Frame]) -> str | None:
    """The operation in which a stack waits, or None if it shows none."""
    found = None
    for frame in reversed(frames):
        path = normal(frame.path)
        if "torch/" not in path:
            if in_library(path) is None:
                break
        elif frame.function in _NATIVE:
            return _NATIVE[frame.function]
        elif path.endswith("/distributed_c10d.py") and (collective := _COLLECTIVE.match(frame.function)):
            return collective[0]
        elif path.endswith(("torch/autograd/graph.py", "torch/autograd/__init__.py")):
            return "backward"
        elif any(part in path for part in _COMMUNICATES) and frame is frames[-1]:
            found = UNNAMED
    return found
