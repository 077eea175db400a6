"""The timeout rules on the programs in `timeouts/`. Any finding that is not marked fails."""

from pathlib import Path

import pytest

from .harness import IMPORTS, lint, marks, programs

CODES = ("DDP302", "DDP303", "DDP304", "DDP305", "DDP306")


def edit_of(fix):
    return f"{'safe ' * fix.safe}{fix.action} {fix.text}" if fix else "none"


@pytest.mark.parametrize("files", list(programs("timeouts")))
def test_program(files):
    wanted = marks(files)
    found = [(place, finding) for place, finding in lint(files, "low") if finding.code in CODES]
    assert sorted(place for place, _ in found) == sorted(wanted), [finding.message for _, finding in found]
    for place, finding in found:
        _, text, edit = wanted[place].groups()
        assert text in finding.message
        assert finding.help and not finding.message[0].isupper()
        assert finding.steps and (not finding.fix or finding.fix.title[0].isupper())
        assert edit is None or edit_of(finding.fix) == edit


def test_a_finding_tells_its_way_and_its_symptom():
    main = "from start import join\ndef main(timeout=7200):\n    join()\n"
    start = "from transformers import TrainingArguments\ndef join():\n    return TrainingArguments('out')\n"
    ((_, finding),) = lint({"main.py": main, "start.py": start})
    way = [(step.role, Path(step.location.path).name, step.location.line) for step in finding.steps]
    assert way == [("condition", "main.py", 2), ("call", "main.py", 3), ("operation", "start.py", 3)]
    assert (finding.scope, finding.symptom.timeout_asked, finding.symptom.timeout_in_force) == ("main", 7200, 1800)


@pytest.mark.parametrize(
    ("use", "confidence"),
    [
        ("pass", "low"),
        ("print(dist.get_rank(group), dist.get_world_size(group=group))", "low"),
        ("global NODE; NODE = group\ndef local_rank():\n    return dist.get_rank(NODE)", "low"),
        ("global NODE; NODE = group\ndef wait():\n    dist.barrier(NODE)", "high"),
        ("return group", "high"),
        ("library.use(group)", "high"),
    ],
)
def test_a_group_that_never_communicates_needs_no_timeout(use, confidence):
    start = (
        "def start():\n    dist.init_process_group(timeout=timedelta(hours=2))\n    group = dist.new_group([0, 1])\n"
    )
    assert [one.confidence for _, one in lint({"main.py": f"{IMPORTS}{start}    {use}\n"}, "low")] == [confidence]


@pytest.mark.parametrize(
    ("start", "advice"),
    [
        ("dist.init_process_group()", "`timeout=timedelta(hours=...)` to `init_process_group`"),
        ("accelerate.Accelerator()", "`kwargs_handlers=[InitProcessGroupKwargs(timeout=timedelta(hours=...))]`"),
        ("lightning.Fabric().launch()", "`strategy=DDPStrategy(timeout=timedelta(hours=...))` to `Fabric`"),
        ("transformers.TrainingArguments()", "`ddp_timeout=<seconds>` to `TrainingArguments`"),
        ("pass", "whatever makes the process group first"),
    ],
)
def test_a_slow_rank_is_told_how_to_raise_the_timeout(start, advice):
    work = "    if dist.get_rank() == 0:\n        model.push_to_hub()\n    dist.barrier()\n"
    text = f"{IMPORTS}import accelerate, lightning, transformers\ndef main(model):\n    {start}\n{work}"
    [finding] = (one for _, one in lint({"main.py": text}, "low") if one.code == "DDP306")
    assert advice in finding.help and finding.confidence == "low"


@pytest.mark.parametrize(("use", "confidence"), [("dist.get_rank(NODE)", "low"), ("dist.barrier(NODE)", "high")])
def test_a_group_is_followed_into_another_module(use, confidence):
    main = f"{IMPORTS}import shared\ndist.init_process_group(timeout=timedelta(hours=2))\n"
    files = {
        "main.py": f"{main}shared.NODE = dist.new_group([0, 1])\n",
        "shared.py": f"{IMPORTS}NODE = None\ndef use():\n    return {use}\n",
    }
    assert [one.confidence for _, one in lint(files, "low")] == [confidence]
