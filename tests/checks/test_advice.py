"""Advice and fixes are given only where their conditions hold."""

from textwrap import dedent, indent

import pytest

from .harness import IMPORTS, MODEL_IMPORTS, lint

PROBE = "if dist.get_rank() == 0:\n    with torch.no_grad():\n        print(model(x))\ndist.barrier()"
WRAP = "model = DDP(nn.BatchNorm1d(2))\n"


def only(code, body, more=""):
    text = f"{IMPORTS}{MODEL_IMPORTS}{dedent(more)}\ndef main(args, x):\n{indent(dedent(body), '    ')}\n"
    return next(finding for _, finding in lint({"main.py": text}) if finding.code == code)


@pytest.mark.parametrize(
    ("body", "more", "is_advised", "is_fixed"),
    [
        pytest.param(WRAP + PROBE, "", True, True, id="replicated, without gradients"),
        pytest.param(
            f"model = build()\n{PROBE}", "def build():\n    return DDP(nn.BatchNorm1d(2))", True, True, id="helper"
        ),
        pytest.param(WRAP + "if dist.get_rank() == 0:\n    model(x).sum().backward()", "", False, False, id="trains"),
        pytest.param(WRAP + "if dist.get_rank() == 0:\n    return model(x)", "", True, False, id="a caller may train"),
        *(
            pytest.param(f"model = nn.BatchNorm1d(2)\nif {test}:\n    model = DDP(model)\n{PROBE}", "", True, False)
            for test in ("args.distributed", "args.wrap", "dist.is_initialized()", "dist.get_world_size() > 1")
        ),
        pytest.param(
            f"model = wrap(nn.BatchNorm1d(2))\n{PROBE}",
            "def wrap(model):\n    if not dist.is_initialized():\n        return model\n    return DDP(model)",
            True,
            False,
            id="a helper that may not wrap",
        ),
        pytest.param(f"model = DDP(nn.SyncBatchNorm(2))\n{PROBE}", "", False, False, id="synchronised norm"),
        pytest.param(
            f"net = nn.BatchNorm1d(2)\nmodel = DDP(net) if args.small else FSDP(net)\n{PROBE}",
            "from torch.distributed.fsdp import FullyShardedDataParallel as FSDP",
            False,
            False,
            id="may be sharded",
        ),
        pytest.param(
            f"model = DDP(Net())\n{PROBE}",
            """
            class Net(nn.Module):
                def __init__(self):
                    super().__init__()
                    self.norm = nn.BatchNorm1d(2)
                def forward(self, x):
                    dist.all_reduce(x)
                    return self.norm(x)
            """,
            False,
            False,
            id="communicates by itself",
        ),
    ],
)
def test_unwrapping(body, more, is_advised, is_fixed):
    finding = only("DDP201", body, more)
    assert (".module" in finding.help, bool(finding.fix)) == (is_advised, is_fixed)


@pytest.mark.parametrize(
    ("value", "between", "is_fixed"),
    [
        ("args['timeout']", "print(args.get('seed'))", True),
        ("args.pop('timeout')", "", False),
        ("args['timeout']", "args.pop('timeout')", False),
        ("args.get('timeout')", "args.update(x)", False),
        ("args.get('timeout')", "args['timeout'] = 1", False),
        ("args['timeout']", "args = x", False),
        ("args['timeout']", "del args['timeout']", False),
    ],
)
def test_a_timeout_is_copied_only_if_it_means_the_same(value, between, is_fixed):
    body = f"dist.init_process_group('gloo', timeout=timedelta(seconds={value}))\n{between}\n"
    assert bool(only("DDP303", body + "dist.barrier(dist.new_group([0, 1]))").fix) == is_fixed


LONG = "args.training.evaluation_interval > 0 and x % args.training.evaluation_interval == 0"


@pytest.mark.parametrize(
    "body",
    [
        f"if {LONG} and chief:\n    dist.barrier()",
        f"if not ({LONG} and\n        chief and args.on):\n    return\ndist.barrier()",
        f"(args.a or\n    args.b) and {LONG} and chief and dist.barrier()",
    ],
)
def test_a_message_shows_the_part_that_depends_on_the_rank(body):
    text = f"{IMPORTS}def main(args, x):\n    chief = dist.get_rank() == 0\n{indent(body, '    ')}\n"
    ((_, finding),) = lint({"main.py": text})
    assert "chief" in finding.message
