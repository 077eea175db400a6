"""Turns the paths that the user gave into projects, each with its settings and all its files."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ddplint.config import Settings, UsageError
from ddplint.source.files import Walker
from ddplint.source.patterns import Patterns
from ddplint.source.roots import Roots, is_marked, is_shared, top_package


@dataclass
class Project:
    root: str
    settings: Settings
    exclude: Patterns
    reported: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)  # the reported ones too
    unreadable_folders: dict[str, str] = field(default_factory=dict)  # with the reason


def find_projects(
    paths: Sequence[str], unsaved: Collection[str], settings_of: Callable[[str], Settings], roots: Roots
) -> list[Project]:
    finder = _Finder(settings_of, roots)
    for path in paths:
        absolute = os.path.abspath(path)
        if os.path.isdir(absolute):
            finder.add_folder(absolute)
        elif absolute in unsaved or os.path.exists(absolute):
            finder.add_file(absolute, os.path.dirname(absolute))
        else:
            raise UsageError(f"{path}: no such file or folder")
    return finder.finish(unsaved)


class _Finder:
    def __init__(self, settings_of: Callable[[str], Settings], roots: Roots) -> None:
        self._settings_of = settings_of
        self._walker = Walker()
        self._roots = roots
        self._projects: dict[str, Project] = {}
        self._by_folder: dict[str, Project] = {}

    def add_folder(self, given: str) -> None:
        def enters(folder: str) -> bool:
            return not self._project(os.path.dirname(folder), given).exclude.covers(folder, is_folder=True)

        for path in self._walker.walk(given, enters):
            self.add_file(path, given)
        while self._walker.unreadable:
            folder, reason = self._walker.unreadable.popitem()
            self._project(folder, given).unreadable_folders[folder] = reason

    def add_file(self, path: str, given: str) -> None:
        project = self._project(os.path.dirname(path), given)
        if not project.exclude.covers(path):
            project.reported.add(path)

    def finish(self, unsaved: Collection[str]) -> list[Project]:
        projects = [project for project in self._projects.values() if project.reported or project.unreadable_folders]
        for project in projects:
            new = [path for path in unsaved if path.startswith(os.path.join(project.root, ""))]
            context = [*self._context(project), *(path for path in new if not os.path.exists(path))]
            project.files = project.reported.union(path for path in context if not project.exclude.covers(path))
        return sorted(projects, key=lambda project: project.root)

    def _project(self, folder: str, given: str) -> Project:
        if folder not in self._by_folder:
            root = self._roots.of(folder, given)
            if root not in self._projects:
                settings = self._settings_of(root)
                self._projects[root] = Project(root, settings, Patterns(settings.folder, settings.exclude))
            self._by_folder[folder] = self._projects[root]
        return self._by_folder[folder]

    def _context(self, project: Project) -> Iterator[str]:
        """The files that the reported ones may import, or be imported or launched by."""
        marked = is_marked(project.root)

        def enters(folder: str) -> bool:
            # Under a root that is only a guess, a marked folder is somebody else's project.
            return not project.exclude.covers(folder, is_folder=True) and (marked or not is_marked(folder))

        if is_shared(project.root) and not marked:
            yield from self._neighbours(project.reported, enters)
        else:
            yield from self._walker.walk(project.root, enters)

    def _neighbours(self, files: Iterable[str], enters: Callable[[str], bool]) -> Iterator[str]:
        folders = {os.path.dirname(path) for path in files}
        for folder in {top_package(folder) or folder for folder in folders}:
            if top_package(folder):
                yield from self._walker.walk(folder, enters)
            else:
                yield from self._walker.walk(folder, lambda below: enters(below) and bool(top_package(below)))
