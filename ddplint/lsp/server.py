"""Connects the client's messages to the checker."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path
from pygls.workspace import TextDocument

from ddplint import __version__
from ddplint.lsp.answers import Answers
from ddplint.lsp.checker import Check, Checker
from ddplint.report.text import printable
from ddplint.source.files import LAUNCH_SUFFIXES, PACKAGE_STORES, PYTHON_SUFFIXES, is_launch_file

_SUFFIXES = ",".join(suffix.removeprefix(".") for suffix in (*PYTHON_SUFFIXES, *LAUNCH_SUFFIXES))
_WATCHED = (f"**/*.{{{_SUFFIXES}}}", "**/[Dd]ockerfile*", "**/.gitignore")


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts, since pygls misplaces a partial change below a form feed.
        super().__init__("ddplint", __version__, types.TextDocumentSyncKind.Full)
        self._checker = Checker(self._open_texts, self._working_folders, self._publish)
        self._warned: set[str] = set()
        self._started_in: tuple[str, ...] = ()
        with suppress(FileNotFoundError):  # asked only once, since a checkout may replace the folder
            self._started_in = (os.getcwd(),)
        self.shut_down = False
        self.exit_status = 0

    def note_change(self, uri: str) -> None:
        if path := _path_of(uri):
            self._checker.note_change(path)

    def answers(self, uri: str) -> Answers | None:
        path = _path_of(uri)
        check = self._checker.current(path)
        return Answers(path, check, self.workspace.position_codec, self._uri_of) if check else None

    def _publish(self, path: str, check: Check) -> None:
        document = self._documents()[path]
        diagnostics = Answers(path, check, self.workspace.position_codec, self._uri_of).diagnostics()
        self.text_document_publish_diagnostics(
            types.PublishDiagnosticsParams(document.uri, diagnostics, document.version)
        )
        for warning in check.result.warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                self.window_show_message(types.ShowMessageParams(types.MessageType.Warning, printable(warning)))

    def _working_folders(self) -> tuple[str, ...]:
        uris = [folder.uri for folder in self.workspace.folders.values()] or [self.workspace.root_uri or ""]
        return tuple(filter(None, map(_path_of, uris))) or self._started_in

    def _documents(self) -> dict[str, TextDocument]:
        documents = {_path_of(document.uri): document for document in self.workspace.text_documents.values()}
        return {path: document for path, document in documents.items() if _is_checked(path, document.language_id)}

    def _open_texts(self) -> dict[str, str]:
        return {path: document.source for path, document in self._documents().items()}

    def _uri_of(self, path: str) -> str:
        document = self._documents().get(path)
        return document.uri if document else Path(path).as_uri()  # the client knows an open file by its own spelling


def _path_of(uri: str) -> str:
    """Empty for a document that is no file, such as an untitled buffer."""
    path = to_fs_path(uri)
    return os.path.abspath(path) if path else ""


def _is_checked(path: str, language: str | None) -> bool:
    if not path or path.endswith(".ipynb") or not PACKAGE_STORES.isdisjoint(Path(path).parts):
        return False
    return language == "python" or path.endswith((".py", ".pyw")) or is_launch_file(path)


def _watch_files(server: Server, _: types.InitializedParams) -> None:
    workspace = server.client_capabilities.workspace
    if workspace and workspace.did_change_watched_files and workspace.did_change_watched_files.dynamic_registration:
        options = types.DidChangeWatchedFilesRegistrationOptions(list(map(types.FileSystemWatcher, _WATCHED)))
        registration = types.Registration("ddplint-files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        server.client_register_capability(types.RegistrationParams([registration]))


def _files_changed(server: Server, params: types.DidChangeWatchedFilesParams) -> None:
    for change in params.changes:
        server.note_change(change.uri)


def _folders_changed(server: Server, _: types.DidChangeWorkspaceFoldersParams) -> None:
    for document in server.workspace.text_documents.values():
        server.note_change(document.uri)


def _document_changed(
    server: Server,
    params: types.DidOpenTextDocumentParams | types.DidChangeTextDocumentParams | types.DidSaveTextDocumentParams,
) -> None:
    server.note_change(params.text_document.uri)


def _document_closed(server: Server, params: types.DidCloseTextDocumentParams) -> None:
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))
    server.note_change(params.text_document.uri)  # its unsaved text no longer counts for the others


async def _hover(server: Server, params: types.HoverParams) -> types.Hover | None:
    answers = server.answers(params.text_document.uri)
    return await answers.hover(params.position) if answers else None


def _code_actions(server: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    answers = server.answers(params.text_document.uri)
    wanted = not params.context.only or types.CodeActionKind.QuickFix in params.context.only
    return list(answers.quick_fixes(params.range)) if answers and wanted else []


def _shut_down(server: Server, _: None) -> None:
    server.shut_down = True


def _exit(server: Server, _: None) -> None:
    server.exit_status = 0 if server.shut_down else 1  # as the protocol says


def serve() -> int:
    """The exit status."""
    server = Server()
    server.feature(types.INITIALIZED)(_watch_files)
    server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(_files_changed)
    server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)(_folders_changed)
    server.feature(types.SHUTDOWN)(_shut_down)
    server.feature(types.EXIT)(_exit)
    for method in (types.TEXT_DOCUMENT_DID_OPEN, types.TEXT_DOCUMENT_DID_CHANGE, types.TEXT_DOCUMENT_DID_SAVE):
        server.feature(method)(_document_changed)
    server.feature(types.TEXT_DOCUMENT_DID_CLOSE)(_document_closed)
    server.feature(types.TEXT_DOCUMENT_HOVER)(_hover)
    quick_fixes = types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix])
    server.feature(types.TEXT_DOCUMENT_CODE_ACTION, quick_fixes)(_code_actions)
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:  # pygls closes the one that it is given
        server.start_io(stdout=output)
    return server.exit_status
