"""Finds the Python files, notebooks and launch files under a folder."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ddplint.source.patterns import Patterns, inherited_ignores, is_ignored, read_ignore_file

PYTHON_SUFFIXES = (".py", ".pyw", ".ipynb")
LAUNCH_SUFFIXES = (".sh", ".bash", ".sbatch", ".slurm", ".pbs", ".dockerfile", ".yaml", ".yml", ".json", ".toml")
MAX_LAUNCH_FILE_BYTES = 256 * 1024  # larger ones are data
MAX_JSON_FILES = 500  # and so are more in one folder

PACKAGE_STORES = frozenset({"site-packages", "dist-packages"})
_SKIPPED_FOLDERS = PACKAGE_STORES | {"__pycache__", "__pypackages__", "node_modules"}
_ENVIRONMENT_MARKERS = frozenset({"pyvenv.cfg", "conda-meta"})


def is_launch_file(path: str) -> bool:
    name = os.path.basename(path).lower()
    return name.endswith(LAUNCH_SUFFIXES) or (name.startswith("dockerfile") and not name.endswith(PYTHON_SUFFIXES))


class _Listing(NamedTuple):
    files: list[str]
    folders: list[str]
    ignores: tuple[Patterns, ...]  # those in force below the folder


class Walker:
    """Lists each folder once, however many walks pass through it.

    Links to folders are not followed: they make loops, and in training projects they mostly lead to data sets.
    """

    def __init__(self) -> None:
        self.unreadable: dict[str, str] = {}  # the folders that could not be listed, and why
        self._listings: dict[str, _Listing] = {}

    def walk(self, top: str, enters: Callable[[str], bool]) -> Iterator[str]:
        pending = [(top, () if top in self._listings else inherited_ignores(top))]
        while pending:
            folder, ignores = pending.pop()
            if folder not in self._listings:
                self._listings[folder] = self._list(folder, ignores)
            listing = self._listings[folder]
            yield from listing.files
            pending += [(below, listing.ignores) for below in listing.folders if enters(below)]

    def _list(self, folder: str, ignores: tuple[Patterns, ...]) -> _Listing:
        try:
            with os.scandir(folder) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError as error:
            self.unreadable[folder] = error.strerror or str(error)
            entries = {}
        if ".git" in entries:  # a repository inside another follows its own rules
            ignores = read_ignore_file(folder, ".git/info/exclude")
        listing = _Listing([], [], ignores + read_ignore_file(folder) if ".gitignore" in entries else ignores)
        if len(records := [name for name in entries if name.endswith(".json")]) > MAX_JSON_FILES:
            for name in records:
                del entries[name]
        for entry in entries.values():
            with suppress(OSError):  # a loop of links, or a file that has just gone
                if entry.is_dir(follow_symlinks=False):
                    if _holds_own_code(entry) and not is_ignored(listing.ignores, entry.path, is_folder=True):
                        listing.folders.append(entry.path)
                elif _is_wanted(entry) and not is_ignored(listing.ignores, entry.path, is_folder=False):
                    listing.files.append(entry.path)
        return listing


def _holds_own_code(folder: os.DirEntry[str]) -> bool:
    if folder.name.startswith(".") or folder.name in _SKIPPED_FOLDERS:
        return False
    return not any(os.path.exists(os.path.join(folder.path, marker)) for marker in _ENVIRONMENT_MARKERS)


def _is_wanted(file: os.DirEntry[str]) -> bool:
    if file.name.startswith("._"):  # macOS leaves these binary twins in archives
        return False
    if file.name.lower().endswith(PYTHON_SUFFIXES):
        return file.is_file()
    return is_launch_file(file.name) and file.is_file() and file.stat().st_size <= MAX_LAUNCH_FILE_BYTES
