"""Finds the root of the project that holds a file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from ddplint.source.files import PACKAGE_STORES


class Roots:
    """Remembers its answers, since a run asks about every folder."""

    def __init__(self, working_folders: Sequence[str] | None = None) -> None:
        self._working_folders = working_folders  # by default, the process's own
        self._marked: dict[str, str | None] = {}

    def of(self, folder: str, given: str) -> str:
        """The root for the files in `folder`, which is `given`, a folder that the user named, or lies below it."""
        if marked := self.marked(folder):
            return marked
        working = self.working_folder(given)
        if working and not is_shared(working) and PACKAGE_STORES.isdisjoint(Path(given).parts):
            return working
        package = top_package(given)
        return os.path.dirname(package) if package else given

    def working_folder(self, path: str) -> str | None:
        """The innermost that holds the path."""
        folders = [os.getcwd()] if self._working_folders is None else self._working_folders
        return max(filter(Path(path).is_relative_to, folders), key=len, default=None)

    def marked(self, folder: str) -> str | None:
        """The nearest folder, from this one up, that marks itself as a project."""
        if folder not in self._marked:
            parent, name = os.path.split(folder)
            if is_marked(folder):
                self._marked[folder] = folder
            else:
                self._marked[folder] = self.marked(parent) if name and name not in PACKAGE_STORES else None
        return self._marked[folder]


def is_marked(folder: str) -> bool:
    if _holds(folder, "pyproject.toml") or _holds(folder, ".git"):
        return True
    # Inside a package, `setup.py` is an ordinary module or builds one extension.
    return _holds(folder, "setup.py") and not _is_package(folder) and not _is_package(os.path.dirname(folder))


def is_shared(folder: str) -> bool:
    """Whether a folder holds unrelated things, so that it must not be searched whole for a file's project."""
    name = os.path.basename(folder)
    return not name or name in PACKAGE_STORES or folder in (os.path.expanduser("~"), "/tmp", os.environ.get("TEMP"))


def top_package(folder: str) -> str | None:
    """The outermost package of those that lead down to `folder`, if that is one."""
    package = None
    while _is_package(folder) and folder != package:
        package, folder = folder, os.path.dirname(folder)
    return package


def _is_package(folder: str) -> bool:
    return _holds(folder, "__init__.py")


def _holds(folder: str, name: str) -> bool:
    return os.path.exists(os.path.join(folder, name))
