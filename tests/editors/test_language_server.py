"""`ddplint lsp` over standard input and output, driven by pygls' client."""

import asyncio
import json
import shutil
import subprocess
import sys
from collections import defaultdict
from textwrap import dedent

import pytest
from lsprotocol import types
from pygls.lsp.client import LanguageClient

PATIENCE = 120  # seconds; only so that a broken server fails the test


class Editor:
    def __init__(self, project):
        self.project = project
        self.texts, self.versions = {}, defaultdict(int)
        self.registrations, self.messages = [], []
        self._published = defaultdict(asyncio.Queue)
        self._loop = asyncio.new_event_loop()
        self.client = LanguageClient("test", "1")

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def published(params):
            self._published[params.uri].put_nowait(params)

        @self.client.feature(types.CLIENT_REGISTER_CAPABILITY)
        def registered(params):
            self.registrations += params.registrations

        @self.client.feature(types.WINDOW_SHOW_MESSAGE)
        def shown(params):
            self.messages.append(params.message)

    def wait(self, awaitable):
        return self._loop.run_until_complete(asyncio.wait_for(awaitable, PATIENCE))

    def start(self, encodings=None, cwd=None, **workspace):
        self.wait(self.client.start_io(self.project.command, "lsp", "--stdio", env=self.project.env, cwd=cwd))
        watching = types.DidChangeWatchedFilesClientCapabilities(dynamic_registration=True)
        capabilities = types.ClientCapabilities(
            general=types.GeneralClientCapabilities(position_encodings=encodings),
            workspace=types.WorkspaceClientCapabilities(did_change_watched_files=watching),
        )
        self.wait(self.client.initialize_async(types.InitializeParams(capabilities, **workspace)))
        self.client.initialized(types.InitializedParams())
        return self

    def stop(self):
        self.wait(self.client.shutdown_async(None))
        self.client.exit(None)
        self.wait(self.client.stop())
        self._loop.close()

    def uri(self, name):
        return (self.project.root / name).as_uri()

    def document(self, name):
        return types.TextDocumentIdentifier(self.uri(name))

    def open(self, name, text=None):
        self.texts[name] = (self.project.root / name).read_bytes().decode() if text is None else text
        item = types.TextDocumentItem(self.uri(name), "python", self.versions[name], self.texts[name])
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def change(self, name, text):
        self.texts[name] = text
        self.versions[name] += 1
        document = types.VersionedTextDocumentIdentifier(self.versions[name], self.uri(name))
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def diagnostics(self, name):
        """The next that arrive for the file's present text."""
        while (params := self.wait(self._published[self.uri(name)].get())).version not in (None, self.versions[name]):
            pass
        return list(params.diagnostics)

    def codes(self, name):
        return [diagnostic.code for diagnostic in self.diagnostics(name)]

    def hover(self, name, line, character):
        params = types.HoverParams(self.document(name), types.Position(line, character))
        return self.wait(self.client.text_document_hover_async(params))

    def actions(self, name, span):
        params = types.CodeActionParams(self.document(name), span, types.CodeActionContext([]))
        return list(self.wait(self.client.text_document_code_action_async(params)))

    def apply(self, name, action):
        lines = [line.encode("utf-16-le") for line in self.texts[name].split("\n")]
        for edit in reversed(action.edit.changes[self.uri(name)]):
            start, end, line = edit.range.start, edit.range.end, lines[edit.range.start.line]
            lines[start.line] = (
                line[: 2 * start.character] + edit.new_text.encode("utf-16-le") + line[2 * end.character :]
            )
        self.change(name, "\n".join(line.decode("utf-16-le") for line in lines))


@pytest.fixture
def editor(hanging, request):
    editor = Editor(hanging).start(getattr(request, "param", None))
    yield editor
    editor.stop()


@pytest.mark.parametrize(
    ("editor", "column"), [(None, 20), (["utf-8"], 22), (["utf-32"], 19)], indirect=["editor"], ids=str
)
def test_opening_a_file_pushes_its_findings_with_the_chain(editor, column):
    editor.open("train.py")
    (diagnostic,) = editor.diagnostics("train.py")
    assert (diagnostic.code, diagnostic.severity) == ("DDP101", types.DiagnosticSeverity.Error)
    assert diagnostic.range == types.Range(
        types.Position(5, column), types.Position(5, column + len("mean_loss(loss)"))
    )
    assert editor.project.run("train.py").stdout.strip().endswith(diagnostic.message.split("\n")[0])
    stops = [(step.location.uri, step.location.range.start.line) for step in diagnostic.related_information]
    assert (stops[0], stops[-1]) == ((editor.uri("train.py"), 4), (editor.uri("helpers.py"), 3))


def test_a_note_is_information(editor):
    editor.open("model.py")
    (diagnostic,) = editor.diagnostics("model.py")
    assert (diagnostic.code, diagnostic.severity) == ("DDP202", types.DiagnosticSeverity.Information)


def test_typing_is_checked_without_saving(editor):
    editor.open("train.py")
    assert editor.codes("train.py") == ["DDP101"]
    original = editor.texts["train.py"]
    editor.change("train.py", original + "(")
    assert editor.codes("train.py") == ["DDP001"]
    for test in ("=", "", ">", ">="):
        editor.change("train.py", original.replace("==", test))
    assert editor.codes("train.py") == []


def test_an_unsaved_helper_counts_for_other_files_until_it_is_closed(editor):
    editor.open("train.py")
    assert editor.codes("train.py") == ["DDP101"]
    editor.open("helpers.py", "def mean_loss(loss):\n    return loss\n")
    assert editor.codes("train.py") == []
    assert editor.codes("helpers.py") == []
    editor.client.text_document_did_close(types.DidCloseTextDocumentParams(editor.document("helpers.py")))
    assert editor.codes("helpers.py") == []
    assert editor.codes("train.py") == ["DDP101"]


def test_changes_on_disk_are_seen_on_saving_and_by_watching(editor):
    editor.open("train.py")
    assert editor.codes("train.py") == ["DDP101"]
    editor.project.write({"pyproject.toml": '[tool.ddplint]\nignore = ["DDP101"]\n'})
    editor.client.text_document_did_save(types.DidSaveTextDocumentParams(editor.document("train.py")))
    assert editor.codes("train.py") == []
    assert [each.method for each in editor.registrations] == [types.WORKSPACE_DID_CHANGE_WATCHED_FILES]
    editor.project.write({"pyproject.toml": ""})
    event = types.FileEvent(editor.uri("pyproject.toml"), types.FileChangeType.Changed)
    editor.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([event]))
    assert editor.codes("train.py") == ["DDP101"]


def test_a_bad_setting_is_shown_and_stops_only_its_own_project(editor):
    editor.project.write({"other/pyproject.toml": "[tool.ddplint]\nselekt = []\n", "other/a.py": ""})
    editor.open("other/a.py")
    editor.open("train.py")
    (diagnostic,) = editor.diagnostics("other/a.py")
    assert "pyproject.toml: unknown setting `selekt`" in diagnostic.message
    assert editor.codes("train.py") == ["DDP101"]


def test_a_new_file_with_an_odd_name_and_odd_line_breaks(editor):
    text = "\f\n# \u2028\n" + (editor.project.root / "train.py").read_text(encoding="utf-8")
    untitled = types.TextDocumentItem("untitled:1", "python", 0, text)
    editor.client.text_document_did_open(types.DidOpenTextDocumentParams(untitled))
    editor.open("新 [1] #%.py", text.replace("\n", "\r\n"))
    (diagnostic,) = editor.diagnostics("新 [1] #%.py")
    assert diagnostic.range.start == types.Position(7, 20)


def test_hover_says_what_explain_says_of_the_line(editor, hanging):
    editor.open("train.py")
    assert editor.codes("train.py") == ["DDP101"]
    hover = editor.hover("train.py", 5, 20)
    assert hover.contents.kind == types.MarkupKind.PlainText
    assert "communicates: `all_reduce` (mean_loss, helpers.py:4)" in hover.contents.value
    assert hover.contents.value.splitlines() == hanging.run("explain", "train.py:6").stdout.splitlines()[1:]
    assert editor.hover("train.py", 2, 0) is None


def test_hover_is_about_the_unsaved_text(editor):
    editor.open("train.py")
    assert editor.codes("train.py") == ["DDP101"]
    assert "only rank 0" in editor.hover("train.py", 5, 20).contents.value
    editor.change("train.py", editor.texts["train.py"].replace("dist.get_rank() == 0", "loss is not None"))
    assert editor.codes("train.py") == []
    assert "every rank, within `log`" in editor.hover("train.py", 5, 20).contents.value


def test_the_ignore_action_hides_the_finding(editor):
    editor.open("train.py")
    (diagnostic,) = editor.diagnostics("train.py")
    assert editor.actions("train.py", types.Range(types.Position(0, 0), types.Position(1, 0))) == []
    (action,) = editor.actions("train.py", diagnostic.range)
    editor.apply("train.py", action)
    assert editor.texts["train.py"].endswith("mean_loss(loss))  # ddplint: ignore[DDP101]\n")
    assert editor.codes("train.py") == []


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_fix_action_repairs_the_unsaved_text(editor, line_end):
    text = dedent("""\
        import os
        import torch.distributed as dist
        dist.init_process_group(group_name="😀", timeout=1800)
    """).replace("\n", line_end)
    editor.open("start.py", text)
    (diagnostic,) = editor.diagnostics("start.py")
    fix, _ignore = editor.actions("start.py", diagnostic.range)
    editor.apply("start.py", fix)
    expected = text.replace("1800", "timedelta(seconds=1800)")
    assert editor.texts["start.py"] == expected.replace(
        "import os", f"import os{line_end}from datetime import timedelta"
    )
    assert editor.codes("start.py") == []


def test_no_action_is_offered_for_text_that_has_moved(editor):
    editor.open("train.py")
    (diagnostic,) = editor.diagnostics("train.py")
    editor.change("train.py", "\n\n\n" + editor.texts["train.py"])
    assert editor.actions("train.py", diagnostic.range) == []


@pytest.fixture
def unmarked(project, split_hang):
    """An editor yet to be started, and a project whose finding shows only if `work` is taken for its root."""
    project.write({"work/helpers.py": split_hang["helpers.py"], "work/jobs/train.py": split_hang["train.py"]})
    editor = Editor(project)
    yield editor
    editor.stop()


def test_the_root_of_the_workspace_is_the_project(unmarked):
    unmarked.start(root_uri=unmarked.uri("work")).open("work/jobs/train.py")
    assert unmarked.codes("work/jobs/train.py") == ["DDP101"]


def test_the_innermost_workspace_folder_is_the_project(unmarked):
    work, jobs = (types.WorkspaceFolder(unmarked.uri(name), name) for name in ("work", "work/jobs"))
    unmarked.start(workspace_folders=[work, jobs]).open("work/jobs/train.py")
    assert unmarked.codes("work/jobs/train.py") == []
    event = types.WorkspaceFoldersChangeEvent(added=[], removed=[jobs])
    unmarked.client.workspace_did_change_workspace_folders(types.DidChangeWorkspaceFoldersParams(event))
    assert unmarked.codes("work/jobs/train.py") == ["DDP101"]


def test_the_working_folder_can_be_replaced(unmarked):
    work, copy = unmarked.project.root / "work", unmarked.project.root / "copy"
    unmarked.start(cwd=work)
    shutil.copytree(work, copy)
    shutil.rmtree(work)
    copy.rename(work)
    unmarked.open("work/jobs/train.py")
    assert unmarked.codes("work/jobs/train.py") == ["DDP101"]


def test_launch_files_are_watched(editor):
    editor.open(
        "save.py", "def save(accelerator):\n    if accelerator.is_main_process:\n        accelerator.load_state()\n"
    )
    assert editor.codes("save.py") == []
    globs = [watcher["globPattern"] for watcher in editor.registrations[0].register_options["watchers"]]
    assert {"yaml", "json", "sh", "sbatch"} <= set(globs[0].strip("*/.{}").split(","))
    editor.project.write({"job.yaml": "distributed_type: FSDP\n"})
    event = types.FileEvent(editor.uri("job.yaml"), types.FileChangeType.Created)
    editor.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([event]))
    assert editor.codes("save.py") == ["DDP101"]


def test_a_warning_about_the_settings_is_shown_once(editor):
    editor.project.write({"pyproject.toml": '[tool.ddplint]\nranks = ["fleet.me"]\n'})
    for name in ("train.py", "helpers.py"):
        editor.open(name)
        editor.diagnostics(name)
    (message,) = editor.messages
    assert "`fleet.me` matches nothing" in message


@pytest.mark.parametrize(("shutdown", "status"), [([{"method": "shutdown", "id": 2}], 0), ([], 1)])
def test_the_exit_status_says_whether_the_server_was_shut_down(project, shutdown, status):
    calls = [{"method": "initialize", "id": 1, "params": {"capabilities": {}}}, *shutdown, {"method": "exit"}]
    bodies = [json.dumps({"jsonrpc": "2.0", **call}) for call in calls]
    done = project.run("lsp", input="".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies))
    assert (done.returncode, done.stderr) == (status, "")


def test_the_server_ends_when_its_editor_goes(project):
    done = project.run("lsp", input="")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_without_pygls_it_says_what_to_install():
    program = "import sys; sys.modules['pygls'] = None; from ddplint.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "lsp"], capture_output=True, text=True, input="")
    assert done.returncode == 2
    assert "pip install 'pygls>=2'" in done.stderr and "Traceback" not in done.stderr
