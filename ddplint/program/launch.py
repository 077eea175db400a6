"""How the project is launched: the ways in which it shards its models."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from ddplint.catalog import Catalog
from ddplint.catalog.entries import Strategy
from ddplint.program.settings_files import SettingsFiles

_MAIN = "__main__"
_COMMENT = re.compile(r"""(\\.|"(?:\\.|[^"\\])*"|(?<!\w)'[^']*')|(?:^|\s)#.*""")
_GROUP = re.compile(r"\([^()]*\)")
_NOT_LITERAL = re.compile(r"\\[xuU\d]\w*|\\.|\[\^?\]?(?:\\.|[^\]])*\]|\w(?=[?*{])|\{[^}]*\}")


class Project(NamedTuple):
    root: str
    files: Sequence[str]  # the code
    texts: Mapping[str, str]  # of the code and of the launch files
    catalog: Catalog
    settings: SettingsFiles


class Sharding(NamedTuple):
    strategies: frozenset[str]
    apart: frozenset[str] = frozenset()  # scripts that have nothing to do with those

    def of(self, path: str) -> frozenset[str]:
        return frozenset() if path in self.apart else self.strategies


def find_sharding(project: Project, launch_files: Sequence[str], setting: str | None) -> Sharding:
    strategies = sharding_strategies(project, launch_files, setting)
    is_inferred = strategies and setting is None
    return Sharding(strategies, frozenset(_scripts_apart(project, launch_files, strategies) if is_inferred else ()))


def _scripts_apart(project: Project, launch_files: Sequence[str], names: frozenset[str]) -> Iterator[str]:
    """Scripts that never speak of sharding, with no evidence of it in their folder or above.

    A launch file counts for the nearest folder that holds code, and for any script that it names.
    """
    strategies = [project.catalog.strategies[name] for name in names]
    code: dict[str, list[str]] = {project.root: []}
    for path in project.files:
        code.setdefault(os.path.dirname(path), []).append(path)
    launchers = [path for path in launch_files if any(_is_shown(one, project, [], [path]) for one in strategies)]
    launched = {next((up for up in _above(path, project.root) if up in code), project.root) for path in launchers}
    commands = "\n".join(map(project.texts.__getitem__, launchers))

    @cache
    def shows(folder: str) -> bool:
        return folder in launched or any(_is_shown(one, project, code.get(folder, []), []) for one in strategies)

    for path in project.files:
        if _MAIN in (text := project.texts[path]) and os.path.basename(path) not in commands:
            speaks = any(word in text.lower() for one in strategies for word in one.words)
            if not speaks and not any(map(shows, _above(path, project.root))):
                yield path


def _above(path: str, root: str) -> Iterator[str]:
    while len(path) > len(root):
        yield (path := os.path.dirname(path))


def sharding_strategies(project: Project, launch_files: Sequence[str], setting: str | None) -> frozenset[str]:
    """The strategies that the `strategy` setting names or, without one, that code and launch files show."""
    strategies = project.catalog.strategies
    if setting is not None:
        pending = [setting] if setting in strategies else []
    else:
        pending = [
            name for name, strategy in strategies.items() if _is_shown(strategy, project, project.files, launch_files)
        ]
    found: set[str] = set()
    while pending:
        found.add(name := pending.pop())
        pending += set(strategies[name].implies) - found
    return frozenset(found)


def without_comment(line: str) -> str:
    """A line of shell, YAML, TOML or Python with its comment cut off."""
    return _COMMENT.sub(r"\1", line) if "#" in line else line


def _is_shown(strategy: Strategy, project: Project, code: Sequence[str], launch_files: Sequence[str]) -> bool:
    return (
        any(_occurs(pattern, project, launch_files) for pattern in strategy.in_launch_files)
        or any(_occurs(pattern, project, code) for pattern in strategy.in_code)
        or any(
            one.value is not None and re.search(pattern, str(one.value), re.IGNORECASE)
            for key, pattern in strategy.in_settings.items()
            for one in project.settings.values(key, launch_files, _required_text(pattern).lower())
        )
    )


def _occurs(pattern: str, project: Project, paths: Iterable[str]) -> bool:
    required = _required_text(pattern)
    for text in map(project.texts.__getitem__, paths):
        if required in text and any(_is_live(text, start) for start in _starts(pattern, text)):
            return True
    return False


def _starts(pattern: str, text: str) -> Iterator[int]:
    # `re` skips ahead to a pattern's opening letters, but only if nothing stands before them.
    exact, quick = re.compile(pattern, re.MULTILINE), re.compile(pattern.removeprefix(r"\b"), re.MULTILINE)
    position = 0
    while position <= len(text) and (found := quick.search(text, position)):
        if exact.match(text, found.start()):
            yield found.start()
        position = found.start() + 1


def _is_live(text: str, offset: int) -> bool:
    """Whether the place is outside comments and docstrings."""
    start, end = text.rfind("\n", 0, offset) + 1, text.find("\n", offset) % (len(text) + 1)
    return offset - start < len(without_comment(text[start:end])) and text.count('"""', 0, offset) % 2 == 0


@cache
def _required_text(pattern: str) -> str:
    """The longest word that every match of the pattern holds; empty if none is plain to see."""
    if re.compile(pattern).flags & (re.IGNORECASE | re.VERBOSE):
        return ""
    plain = _NOT_LITERAL.sub(" ", pattern)
    while (outer := _GROUP.sub(" ", plain)) != plain:
        plain = outer
    return "" if "|" in plain else max(re.findall(r"\w+", plain), key=len, default="")
