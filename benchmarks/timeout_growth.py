"""How the cost of the timeout rules grows with a project. Ten times the size should cost at most 11 times as much.

python benchmarks/timeout_growth.py [SIZE]
"""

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
# The name and text of each of a project's many files.
SHAPES = {
    "Python scripts that set NCCL_TIMEOUT": (".py", HEAD + "os.environ['NCCL_TIMEOUT'] = '7200'\ncomm.start()\n"),
    "shell scripts that set NCCL_TIMEOUT": (".sh", "export NCCL_TIMEOUT=7200\ntorchrun comm.py\n"),
    "callers of one helper": (".py", HEAD + "def main():\n    comm.start(timedelta(hours=2))\n    comm.pair()\n"),
    "callers that pass an option": (".py", HEAD + OPTION + "comm.connect(parser.parse_args().dist_timeout)\n"),
    "callers that drop an option": (".py", HEAD + OPTION + "args = parser.parse_args()\ncomm.start()\n"),
    "settings files": (".yaml", "save_strategy: steps\nfsdp: []\ndistributed_type: MULTI_GPU\nddp_timeout: 1800\n"),
}


def seconds(suffix: str, text: str, size: int) -> float:
    with TemporaryDirectory() as scratch:
        files = {"pyproject.toml": "", "comm.py": COMM, **{f"job{number}{suffix}": text for number in range(size)}}
        for name, content in files.items():
            Path(scratch, name).write_text(content)
        start = time.process_time()
        assert not run([scratch], Options(cache=False)).crashes
        return time.process_time() - start


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 100
    seconds(".py", HEAD, 1)  # imports the analysis
    for title, shape in SHAPES.items():
        once, tenfold = seconds(*shape, size), seconds(*shape, 10 * size)
        print(
            f"{title}: {once:.2f} s for {size}, {tenfold:.2f} s for {10 * size}, ratio {tenfold / once:.1f}", flush=True
        )
