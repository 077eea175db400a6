"""The values in a project's YAML, JSON and TOML files. A file is parsed only once it holds the text that is sought."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from ddplint.ir.nodes import Constant

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

SUFFIXES = (".yaml", ".yml", ".json", ".toml")


class Entry(NamedTuple):
    path: str
    keys: tuple[str, ...]  # from the top of the file; a list adds none, and a dotted key several
    value: Constant  # None also where the file's own tag decides


class Unparsed(NamedTuple):
    path: str
    line: int
    reason: str


class SettingsFiles:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self.texts = texts  # of every launch file, scripts included
        self.unparsed: list[Unparsed] = []
        self.entries = cache(self._entries)
        self.holding = cache(self._holding)

    def _holding(self, text: str) -> list[str]:
        return [path for path, whole in self.texts.items() if text in whole]

    def line(self, entry: Entry) -> int:
        """Where its keys first stand in a row, since the parsers of JSON and TOML keep no places."""
        text, at = self.texts[entry.path], 0
        for key in entry.keys:
            found = re.compile(rf"^[^#\n]*?\b({re.escape(key)})\b", re.MULTILINE).search(text, at)
            at = found.start() if found else at
        return text.count("\n", 0, at) + 1

    def values(self, key: str, paths: Iterable[str] | None = None, having: str = "") -> Iterator[Entry]:
        """What stands at or below a key, which may be dotted. `having` is lower-case text that a file must have."""
        parts = key.split(".")
        for path in self.holding(parts[-1]) if paths is None else paths:
            text = self.texts[path]
            if all(part in text and re.search(rf"\b{re.escape(part)}\b", text) for part in parts):
                entries = self.entries(path) if having in text.lower() else ()
                yield from (one for one in entries if f".{key}." in f".{'.'.join(one.keys)}.")

    def turning_off(self, key: str, reader: str) -> str:
        """A file that sets a key to false, if all do that lie nearest to its reader, and no script may override it."""
        shared = {path: len(os.path.commonpath([path, reader])) for path in self.holding(key)}
        paths = [path for path, length in shared.items() if length == max(shared.values())]
        found = list(self.values(key, paths)) if all(path.endswith(SUFFIXES) for path in paths) else []
        return os.path.basename(found[0].path) if found and all(one.value is False for one in found) else ""

    def _entries(self, path: str, is_needed: bool = True) -> list[Entry]:
        suffix, text = os.path.splitext(path)[1].lower(), self.texts[path]
        if suffix not in SUFFIXES:
            return []
        import yaml

        try:
            if suffix in (".json", ".toml"):
                return list(_leaves(path, (json if suffix == ".json" else tomllib).loads(text)))
            # Composing runs no tag's constructor, so a file with its project's own tags is read too.
            return list(_leaves(path, list(yaml.compose_all(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))))
        except yaml.MarkedYAMLError as error:
            line, reason = error.problem_mark.line + 1 if error.problem_mark else 1, str(error.problem)
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            line, reason = getattr(error, "lineno", 1), str(error).partition("\n")[0]
        self.unparsed += [Unparsed(path, line, reason)] * is_needed
        return []


def _leaves(path: str, document: object) -> Iterator[Entry]:
    import yaml

    pending: list[tuple[tuple[str, ...], Any]] = [((), document)]
    seen: set[tuple[int, tuple[str, ...]]] = set()  # aliases can make a small file endless
    while pending:
        keys, node = pending.pop()
        if isinstance(node, yaml.CollectionNode):
            if (id(node), keys[-1:]) in seen:
                continue
            seen.add((id(node), keys[-1:]))
            is_mapping = isinstance(node, yaml.MappingNode)
            if "." in (named := node.tag.rpartition(":")[2]):  # as in `!!python/object:package.Class`
                yield Entry(path, (*keys, "type"), named)
            node = (
                {key.value: one for key, one in node.value if isinstance(key.value, str)} if is_mapping else node.value
            )
        if isinstance(node, dict):
            pending += [(keys if key == "<<" else (*keys, *key.split(".")), one) for key, one in reversed(node.items())]
        elif isinstance(node, list):
            pending += [(keys, one) for one in reversed(node)]
        elif isinstance(node, yaml.ScalarNode):
            kind = node.tag.removeprefix("tag:yaml.org,2002:")
            is_typed = kind in ("bool", "int", "float") and not node.style
            plain = node.value if kind == "str" else None
            yield Entry(path, keys, _typed(node) if is_typed else plain)
        else:
            yield Entry(path, keys, node if isinstance(node, int | float | str) else None)


def _typed(node: Any) -> Constant:
    import yaml

    try:
        return yaml.constructor.SafeConstructor().construct_object(node)  # type: ignore[no-any-return]
    except LookupError:
        raise ValueError(f"`{node.value}` does not fit its tag") from None
