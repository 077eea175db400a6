"""Finds the names in the `collectives` and `ranks` settings that can match nothing."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from ddplint.config import Settings
from ddplint.engine.projects import Project
from ddplint.source.files import is_launch_file
from ddplint.source.sources import Sources


def unmatched_names(projects: Iterable[Project], sources: Sources) -> Iterator[str]:
    """A warning for each name with a part that neither the code nor its paths hold."""
    sharing: dict[Settings, list[Project]] = defaultdict(list)
    for project in projects:
        sharing[project.settings].append(project)
    for settings, users in sharing.items():
        if all(Path(settings.folder) in Path(project.root).parents for project in users):
            continue  # the name may be there for another part of the repository
        names = [("collectives", name) for name in settings.collectives] + [("ranks", name) for name in settings.ranks]
        missing = _missing({part for _, name in names for part in name.split(".")}, users, sources)
        for key, name in names:
            if part := next((part for part in name.split(".") if part in missing), None):
                yield f"{settings.file}: `{key}`: `{name}` matches nothing, since no checked code names `{part}`"


def _missing(words: set[str], projects: list[Project], sources: Sources) -> set[str]:
    files = sorted((project.root, path) for project in projects for path in project.files if not is_launch_file(path))
    for root, path in files:
        if not words:
            break
        source = sources.get(path)
        text = f"{path.removeprefix(os.path.dirname(root))}\n{source.text if source else ''}"
        words = {word for word in words if word not in text or not re.search(rf"\b{word}\b", text)}
    return words
