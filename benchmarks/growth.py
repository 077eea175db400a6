"""How the cost grows with a project of one shape. Exits with 1 if ten times the size costs over 11 times as much.

Usage: python benchmarks/growth.py [SIZE]
"""

import gc
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from ddplint.engine.run import Options, run

HEAD = "import argparse, os\nfrom datetime import timedelta\nimport torch.distributed as dist\nimport comm\n"
COMM = """\
from datetime import timedelta
import torch.distributed as dist
def start(timeout=None):
    dist.init_process_group("nccl", timeout=timeout)
def pair():
    return dist.new_group([0, 1])
def connect(seconds):
    dist.init_process_group("nccl", timeout=timedelta(seconds=seconds))
"""
OPTION = "parser = argparse.ArgumentParser()\nparser.add_argument('--dist-timeout', type=int, default=600)\n"
BASE = """\
import torch.distributed as dist
class Base:
    def __init__(self, config):
        self.config = config
    def step(self):
        dist.barrier()
    def run(self):
        if dist.get_rank() == 0 and self.config.saves:
            self.step()
"""
SUBCLASS = """\
import torch.distributed as dist
from base import Base
class Job{n}(Base):
    def __init__(self, config):
        super().__init__(config)
        self.size = config.size
    def step(self):
        if self.config.syncs:
            dist.barrier()
def main(config):
    Job{n}(config).run()
"""
REGISTRY = """\
import torch.distributed as dist
SCORERS = {}
def register(name):
    def add(function):
        SCORERS[name] = function
        return function
    return add
def score(name, value):
    if dist.get_rank() == 0:
        SCORERS[name](value)
"""
ENTRY = HEAD + "from base import register\n@register('s{n}')\ndef s{n}(x):\n    dist.all_reduce(x)\n"
HANG = "def save{n}():\n    if dist.get_rank() == 0:\n        dist.barrier()\n"
# The text of `base.py`, and the name and text of each of a project's many parts. Parts of one name share a file.
SHAPES = {
    "Python scripts that set NCCL_TIMEOUT": (
        "",
        "job{n}.py",
        HEAD + "os.environ['NCCL_TIMEOUT'] = '7200'\ncomm.start()\n",
    ),
    "shell scripts that set NCCL_TIMEOUT": ("", "job{n}.sh", "export NCCL_TIMEOUT=7200\ntorchrun comm.py\n"),
    "callers of one helper": (
        "",
        "job{n}.py",
        HEAD + "def main():\n    comm.start(timedelta(hours=2))\n    comm.pair()\n",
    ),
    "callers that pass an option": (
        "",
        "job{n}.py",
        HEAD + OPTION + "comm.connect(parser.parse_args().dist_timeout)\n",
    ),
    "callers that drop an option": ("", "job{n}.py", HEAD + OPTION + "args = parser.parse_args()\ncomm.start()\n"),
    "settings files": (
        "",
        "job{n}.yaml",
        "save_strategy: steps\nfsdp: []\ndistributed_type: MULTI_GPU\nddp_timeout: 1800\n",
    ),
    "findings in one file": (HEAD, "base.py", HANG),
    "subclasses of one base": (BASE, "job{n}.py", SUBCLASS),
    "entries in one registry": (REGISTRY, "job{n}.py", ENTRY),
}
TARGET = 11


def seconds(base: str, name: str, text: str, size: int) -> float:
    """Of CPU time, without the collector, as on the command line."""
    files = {"pyproject.toml": "", "comm.py": COMM, "base.py": base}
    for number in range(size):
        files[name.format(n=number)] = files.get(name.format(n=number), "") + text.format(n=number)
    with TemporaryDirectory() as scratch:
        for path, content in files.items():
            Path(scratch, path).write_text(content)
        gc.collect()
        gc.disable()
        start = time.process_time()
        assert not run([scratch], Options(cache=False)).crashes
        return time.process_time() - start


if __name__ == "__main__":
    size, missed = int(sys.argv[1]) if sys.argv[1:] else 300, False
    seconds(HEAD, "base.py", HANG, 1)  # imports the analysis
    for title, shape in SHAPES.items():
        fixed, once, tenfold = (min(seconds(*shape, count) for _ in range(2)) for count in (1, size, 10 * size))
        once, tenfold = once - fixed, tenfold - fixed  # the catalog would hide the growth
        missed |= tenfold > TARGET * once
        print(f"{title:40}{tenfold / once:5.1f} times: {tenfold:.2f} s for {10 * size} to {once:.2f} s", flush=True)
    sys.exit(missed)
