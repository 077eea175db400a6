"""The programs on the rule pages and in `examples/` do on real ranks what is said of them."""

from pathlib import Path

import pytest
from rule_pages import program
from runner import run_programs

from ddplint.catalog.rules import all_rules

pytestmark = pytest.mark.ranks

EXAMPLES = Path(__file__).parents[2] / "examples"
HOUR, DAY, GLOO_DEFAULT = 3600, 86400, 1800

# A bad program hangs, unless it is listed here.
VERDICTS = {
    "DDP001": "crashes",
    "DDP002": "finishes",
    "DDP003": "crashes",
    "DDP108": "crashes",
    "DDP109": "crashes",
    "DDP202": "finishes",
    "DDP203": "crashes",
    "DDP205": "crashes",
}
# The timeout of each process group, in the bad program and in the good one.
TIMEOUTS = {
    "DDP301": ([GLOO_DEFAULT], [3 * HOUR]),
    "DDP302": ([GLOO_DEFAULT], [2 * HOUR]),
    "DDP303": ([3 * HOUR, GLOO_DEFAULT], [3 * HOUR, 3 * HOUR]),
    "DDP304": ([3600 * DAY], [HOUR]),
    "DDP305": ([GLOO_DEFAULT], [2 * HOUR]),
    "DDP306": ([GLOO_DEFAULT], [3 * HOUR]),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    scripts = {(code, kind): folder / f"{code}_{kind}.py" for code in all_rules() for kind in ("Bad", "Good")}
    for key, script in scripts.items():
        script.write_text(program(*key))
    scripts |= {script.parent.name: script for script in EXAMPLES.glob("*/main.py")}
    return dict(zip(scripts, run_programs(scripts.values(), ["accelerate", "transformers.trainer"]), strict=True))


@pytest.mark.parametrize("code", [code for code in all_rules() if code not in TIMEOUTS])
def test_bad_program_fails(outcomes, code):
    outcome = outcomes[code, "Bad"]
    assert outcome.verdict == VERDICTS.get(code, "hangs"), str(outcome)


@pytest.mark.parametrize("code", all_rules())
def test_good_program_finishes(outcomes, code):
    outcome = outcomes[code, "Good"]
    assert outcome.verdict == "finishes", str(outcome)


@pytest.mark.parametrize("code", TIMEOUTS)
def test_only_the_good_program_gets_its_timeout(outcomes, code):
    assert tuple(outcomes[code, kind].ranks[0].timeouts for kind in ("Bad", "Good")) == TIMEOUTS[code]


@pytest.mark.parametrize("name", ["callback_predict", "epoch_left_early", "validate_on_rank_zero"])
def test_example_hangs(outcomes, name):
    assert outcomes[name].verdict == "hangs", str(outcomes[name])


def test_example_loses_its_timeout(outcomes):
    assert outcomes["shadowed_timeout"].ranks[0].timeouts == [GLOO_DEFAULT]
