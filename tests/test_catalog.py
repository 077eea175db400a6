"""The loader, and the form of the built-in entries."""

import re
from collections import Counter
from dataclasses import fields
from pathlib import Path

import pytest

from ddplint.catalog import entries
from ddplint.catalog.entries import RESULTS, Call, Hook, Type, Value, Variable
from ddplint.catalog.load import CatalogError, load_catalog
from ddplint.catalog.rules import all_rules
from ddplint.catalog.validate import TABLES

BUILT_IN = load_catalog()
MANUAL = (Path(__file__).parents[1] / "docs" / "frameworks.md").read_text(encoding="utf-8")
SYNC = '[[call]]\nnames = ["acme.sync"]\n'


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "acme.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_catalog([str(tmp_path / "acme.toml")])

    return load


def test_every_built_in_entry_has_evidence():
    assert [entry for entry in BUILT_IN.entries if not entry.evidence.startswith(("ran: ", "read: "))] == []


def test_no_built_in_entry_hides_another():
    keys = Counter(("type", name) for kind in BUILT_IN.all(Type) for name in (kind.name, *kind.classes))
    for table in (Call, Value, Hook, Variable):
        for entry in (entry for entry in BUILT_IN.all(table) if not getattr(entry, "otherwise", False)):
            keys.update((table, on, name) for on in getattr(entry, "on", ()) or [""] for name in entry.names)
    assert [key for key, count in keys.items() if count > 1] == []


def test_every_result_is_described():
    described = re.findall(r"^    ([a-z, -]+?)(?:  |$)", entries.__doc__, re.MULTILINE)
    assert {word for words in described for word in words.split(", ")} == RESULTS


def test_the_manual_has_every_table_key_and_result():
    keys = {field.name.replace("_", "-") for table in TABLES.values() for field in fields(table)}
    words = keys | RESULTS | {f"[[{table}]]" for table in TABLES}
    assert sorted(word for word in words if f"`{word}`" not in MANUAL) == []


@pytest.mark.parametrize(
    ("dotted", "collective"),
    [
        ("torch.distributed.distributed_c10d.all_gather_into_tensor", "all_gather"),
        ("torch.distributed.checkpoint.state_dict_saver.save", "checkpoint.save"),
        ("torch.save", ""),
        ("accelerate.utils.operations.gather_object", "all_gather_object"),
    ],
)
def test_the_longest_prefix_wins(dotted, collective):
    assert BUILT_IN.functions.get(dotted).collective == collective


def test_classes_match_by_pattern():
    assert BUILT_IN.classes.get("torchmetrics.classification.MulticlassAccuracy").name == "metric"
    assert BUILT_IN.classes.get("torchmetrics.functional.accuracy") is None
    assert BUILT_IN.classes.get("lightning.pytorch.strategies.DDPStrategy").name == "lightning-strategy"


def test_methods_are_inherited():
    assert BUILT_IN.methods.get("accelerator", "wait_for_everyone").collective == "barrier"
    assert BUILT_IN.methods.get("accelerate-state", "gather") is None


def test_a_user_file_adds_to_built_in_types_and_replaces_entries(load):
    catalog = load("""
        format = 1
        [[call]]
        names = ["end_training"]
        on = ["accelerator"]
        collective = "barrier"
        [[call]]
        names = ["torch.distributed.barrier"]
    """)
    assert catalog.methods.get("accelerator", "end_training").collective == "barrier"
    assert catalog.functions.get("torch.distributed.barrier").collective == ""


def test_the_manuals_example_loads(load):
    example = re.search(r"```toml\n(format = 1.*?)```", MANUAL, re.DOTALL)[1]
    assert load(example).methods.get("acme-session", "average").returns == "agreed"


def test_a_file_saved_on_windows_loads(load):
    text = SYNC + 'collective = "barrier"\n'
    assert load(text.replace("\n", "\r\n").encode("utf-8-sig")).functions.get("acme.sync").collective == "barrier"


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("[[calls]]", "unknown table `calls`; did you mean `call`?"),
        ("[call]", "start each `call` entry with [[call]]"),
        ("[[call]]\ncollective = 'x'", "[[call]] 1: `names` is missing"),
        ("[[call]]\nnames = []", "[[call]] 1: `names` is missing or empty"),
        ("[[call]]\nnames = 'acme.sync'", "(acme.sync): `names` must be a list of strings, not 'acme.sync'"),
        ("[[call]]\nnames = ['sync']", "`sync` must be a dotted name"),
        (SYNC + "on = ['fabric']", "`acme.sync` must be a bare name"),
        (SYNC * 2 + "colective = 'x'", "[[call]] 2 (acme.sync): unknown key `colective`; did you mean `collective`?"),
        (SYNC + "writes_file = true", "did you mean `writes-file`?"),
        (SYNC + "collective = true", "`collective` must be a string, not True"),
        (SYNC + "default-timeout = true", "`default-timeout` must be a whole number"),
        (SYNC + "mutes = 'grads'", '`mutes` must be one of "gradients", '),
        (SYNC + "unless = { a = 1.5 }", "`unless` must be a table whose values"),
        (SYNC + "returns = 'agred'", "`returns` has the unknown result or type `agred`; did you mean `agreed`?"),
        (SYNC + "wraps = 'dpp'", "`wraps` has the unknown type `dpp`; did you mean `ddp`?"),
        (SYNC + "sharded = ['zero-3']", "unknown strategy `zero-3`; did you mean `zero3`?"),
        (SYNC + "parameters = ['group']\ngroup = 'grp'", "lack what `group` names: `grp`; did you mean `group`?"),
        (SYNC + "only-if = { sync = true }", "lack what `only-if` names: `sync`"),
        (SYNC + "otherwise = true", "`otherwise` needs a [[call]] with the same `names`"),
        ("[[hook]]\nnames = ['go']\non = ['fabric']\narguments = { x = 'bach' }", "did you mean `batch`?"),
        ("[[type]]\nname = 'rank'", "`rank` already has a meaning"),
        ("[[type]]\nname = 'module'\ninherits = 'ddp'", "`inherits` goes in a circle"),
        ("[[strategy]]\nname = 'x'\nin-code = ['(']", "`(` is not a regular expression"),
        ("format = 2\n[[novelty]]", "it is in format 2, and this ddplint reads format 1; upgrade ddplint"),
        ("format = '1'", "`format` must be a whole number"),
        ("[[call]]\nnames = [", "it is not valid TOML"),
        pytest.param("x = " + "[" * 5000, "it is not valid TOML", id="nested"),
        (SYNC.encode("utf-16"), "it is not UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_file(load, content, complaint):
    with pytest.raises(CatalogError, match=r"acme\.toml: .*" + re.escape(complaint)):
        load(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(CatalogError, match=r"absent\.toml: cannot read it"):
        load_catalog([str(tmp_path / "absent.toml")])


def test_collectives_names_functions_and_methods():
    catalog = load_catalog(collectives=["acme.sync", "acme.Comm.join", "acme.Comm.fence", "accelerate.Accelerator.end"])
    assert catalog.functions.get("acme.sync").collective == "sync"
    kind = catalog.classes.get("acme.Comm").name
    assert [catalog.methods.get(kind, name).collective for name in ("join", "fence")] == ["join", "fence"]
    assert catalog.methods.get("accelerator", "end").collective == "end"


def test_ranks_names_functions_and_constants():
    catalog = load_catalog(ranks=["acme.whoami", "acme.Comm.me"])
    assert catalog.functions.get("acme.whoami").returns == catalog.constants.get("acme.whoami").returns == "rank"
    assert catalog.attributes.get(catalog.classes.get("acme.Comm").name, "me").returns == "rank"


@pytest.mark.parametrize("name", ["sync", "acme.", "acme.sync()", "acme:sync"])
def test_a_shorthand_must_be_a_dotted_name(name):
    with pytest.raises(CatalogError, match=r"collectives: .* must be a dotted name"):
        load_catalog(collectives=[name])


def test_the_digest_follows_the_entries(load):
    others = [load(SYNC), load(SYNC * 2), load_catalog(collectives=["a.b"]), load_catalog(ranks=["a.b"])]
    assert len({catalog.digest for catalog in (BUILT_IN, *others)}) == 5
    assert load_catalog().digest == BUILT_IN.digest


def test_rules_have_their_severities():
    severities = {code: rule.severity.value for code, rule in all_rules().items()}
    warnings = ["DDP002", "DDP104", "DDP105", "DDP106", "DDP109", "DDP205", "DDP303", "DDP305"]
    notes = ["DDP003", "DDP004", "DDP202", "DDP306"]
    assert {"DDP001", "DDP101", "DDP201", "DDP301", *warnings, *notes} <= severities.keys()
    assert severities == dict.fromkeys(severities, "error") | dict.fromkeys(warnings, "warning") | dict.fromkeys(
        notes, "note"
    )
