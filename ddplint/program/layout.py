"""Where an import leads, judged from the project's file names alone."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

Dotted = tuple[str, ...]
_INIT = os.sep + "__init__.py"


def _importable(files: Iterable[str]) -> set[str]:
    """The modules, and all folders above them."""
    found, new = set[str](), {path for path in files if path.endswith(".py")}
    while new:
        found |= new
        new = set(map(os.path.dirname, new)) - found
    return found


class Layout:
    def __init__(
        self, root: str, files: Iterable[str], import_roots: Iterable[str], libraries: Collection[str]
    ) -> None:
        self.root = root
        self._files = {path for path in files if path.endswith(".py")}
        self._roots = [*import_roots, root, os.path.join(root, "src")]
        self._libraries = {*libraries, *sys.stdlib_module_names}
        self._folders: set[str] = set()
        for folder in {os.path.dirname(path) for path in self._files}:
            self._folders.update(self._upwards(folder))

    def is_standard(self, package: str) -> bool:
        return package in sys.stdlib_module_names

    def child(self, folder: str, name: str) -> str | None:
        """The module file, or else the plain folder, of that name."""
        stem = folder.rstrip(os.sep) + os.sep + name  # `os.path.join` is several times slower
        for path in (stem + _INIT, stem + ".py"):
            if path in self._files:
                return path
        return stem if stem in self._folders else None

    def start(self, importer_folder: str, level: int, path: Dotted) -> tuple[str | None, Dotted]:
        """The file or folder at which an import begins, and the names that follow."""
        if not level:
            return self._top_level(path[0], importer_folder), path[1:]
        folder = importer_folder
        for _ in range(level - 1):
            folder = os.path.dirname(folder)
        return os.path.join(folder, "__init__.py") if self._is_package(folder) else folder, path

    def file_of(self, importer_folder: str, level: int, path: Dotted) -> str | None:
        """The file of an imported module, if each of its names is a file or folder."""
        found, rest = self.start(importer_folder, level, path)
        for name in rest:
            found = found and self.child(found.removesuffix(_INIT), name)
        return found if found in self._files else None

    def _top_level(self, name: str, importer_folder: str) -> str | None:
        """What `import name` finds. Scripts see their neighbours and, as they often extend the path, all above."""
        if name not in self._names:
            return None
        above = list(self._upwards(importer_folder))
        folders = [*(folder for folder in above if not self._is_package(folder)), *self._roots]
        if name in self._libraries:
            folders = [folder for folder in folders if not self._is_package(folder)]
        else:
            folders += [*above, *self._package_parents.get(name, ())[:1]]
        found = [path for folder in folders if (path := self.child(folder, name))]
        return next((path for path in found if path in self._files), found[0] if found else None)

    def module_name(self, path: str) -> str:
        stem = os.path.splitext(path)[0].removesuffix(os.sep + "__init__")
        top = stem
        for folder in self._upwards(os.path.dirname(stem)):
            if self._is_package(folder) or (folder != self.root and os.path.basename(folder) in self._libraries):
                top = folder
        return os.path.relpath(stem, os.path.dirname(top)).replace(os.sep, ".")

    @cached_property
    def _names(self) -> set[str]:
        return {os.path.basename(path).removesuffix(".py") for path in _importable(self._files)}

    @cached_property
    def _package_parents(self) -> dict[str, list[str]]:
        parents: dict[str, list[str]] = {}
        for folder in sorted(self._folders):
            parent, name = os.path.split(folder)
            if self._is_package(folder) and not self._is_package(parent):
                parents.setdefault(name, []).append(parent)
        return parents

    def _is_package(self, folder: str) -> bool:
        return folder.rstrip(os.sep) + _INIT in self._files

    def _upwards(self, folder: str) -> Iterator[str]:
        while len(folder) > len(self.root):
            yield folder
            folder = os.path.dirname(folder)
        yield self.root
