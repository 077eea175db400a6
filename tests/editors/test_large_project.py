"""In a large project the server sends a draft, and then the full check."""

import pytest
from test_language_server import Editor


@pytest.fixture
def editor(hanging):
    hanging.write({"filler.py": "# filler\n" * 30_000})
    editor = Editor(hanging).start()
    editor.open("train.py")
    assert editor.codes("train.py") == ["DDP101"]
    yield editor
    editor.stop()


def test_an_edit_is_told_twice(editor):
    editor.change("train.py", "\n" + editor.texts["train.py"])
    draft = editor.diagnostics("train.py")
    assert "all_reduce" in editor.hover("train.py", draft[0].range.start.line, 0).contents.value
    assert draft == editor.diagnostics("train.py")


def test_the_full_check_sees_what_a_draft_cannot(editor):
    editor.project.write({"helpers.py": "def mean_loss(loss):\n    return loss\n"})
    editor.change("train.py", editor.texts["train.py"] + "\n")
    assert (editor.codes("train.py"), editor.codes("train.py")) == (["DDP101"], [])
