"""Reads `[tool.ddplint]` and checks it."""

from __future__ import annotations

import difflib
import os
import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ddplint.catalog.rules import all_rules
from ddplint.finding import CONFIDENCES, Confidence, Severity

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


class UsageError(Exception):
    """A path, flag, setting or baseline is wrong. The message names it and says why."""


@dataclass(frozen=True)
class Settings:
    """Paths are absolute. Patterns are those of `.gitignore`, relative to `folder`."""

    folder: str
    file: str | None = None
    select: tuple[str, ...] = ("ALL",)
    ignore: tuple[str, ...] = ()
    per_file_ignores: tuple[tuple[str, frozenset[str]], ...] = ()
    exclude: tuple[str, ...] = ()
    fail_on: Severity = Severity.WARNING
    min_confidence: Confidence = "medium"
    src: tuple[str, ...] = ()
    baseline: str | None = None
    strategy: str | None = None
    collectives: tuple[str, ...] = ()
    ranks: tuple[str, ...] = ()
    frameworks: tuple[str, ...] = ()


def find_settings(root: str) -> Settings:
    """The settings of the nearest `pyproject.toml` that has any, so that a subproject inherits its repository's."""
    for folder in (Path(root), *Path(root).parents):
        file = folder / "pyproject.toml"
        # A template or a fixture may hold a broken file, which is no concern of ours unless it names us.
        if _names_us(file) and (table := _our_table(_read_toml(file))) is not None:
            return _settings(table, file)
    return Settings(root)


def read_settings(path: str) -> Settings:
    """The settings in a `pyproject.toml`, or in another file, where the table's header is optional."""
    file = Path(os.path.abspath(path))
    document = _read_toml(file)
    table = _our_table(document)
    if table is None and file.name == "pyproject.toml":
        raise UsageError(f"{file}: there is no [tool.ddplint] table")
    return _settings(document if table is None else table, file)


def codes_of(selector: str) -> frozenset[str]:
    """The codes that a code, a prefix, a rule's name or `ALL` stands for."""
    rules = all_rules()
    prefix = "DDP" if selector.upper() == "ALL" else selector.upper()
    codes = frozenset(
        code
        for code, rule in rules.items()
        if selector.lower() == rule.name or (prefix.startswith("DDP") and code.startswith(prefix))
    )
    if not codes:
        raise UsageError(unknown("rule", selector, [*rules, *(rule.name for rule in rules.values())]))
    return codes


def unknown(kind: str, word: str, known: Collection[str]) -> str:
    """Words for a name that is not among the `known`, with the nearest that is."""
    spelled = {name.lower(): name for name in known}
    if near := difflib.get_close_matches(word.lower(), spelled, n=1):
        return f"unknown {kind} `{word}`; did you mean `{spelled[near[0]]}`?"
    return f"unknown {kind} `{word}`; choose from {', '.join(known)}"


def _names_us(file: Path) -> bool:
    try:
        return file.is_file() and b"ddplint" in file.read_bytes().replace(b"\0", b"")  # in UTF-16 too
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from None


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        # Windows editors write a BOM, which `tomllib` rejects.
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from None
    except UnicodeError:
        raise UsageError(f"{file}: not UTF-8, which TOML requires") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{file}: not valid TOML: {error}") from None


def _our_table(document: dict[str, Any]) -> object:
    tools = document.get("tool")
    return tools.get("ddplint") if isinstance(tools, dict) else None


def _settings(table: object, file: Path) -> Settings:
    if not isinstance(table, dict):
        raise UsageError(f"{file}: `tool.ddplint` must be a table")
    values: dict[str, Any] = {}
    for key, value in table.items():
        if key not in _READERS:
            raise UsageError(f"{file}: {unknown('setting', key, _READERS)}")
        try:
            values[key.replace("-", "_")] = _READERS[key](value, file.parent)
        except UsageError as error:
            raise UsageError(f"{file}: `{key}`: {error}") from None
    return Settings(str(file.parent), str(file), **values)


def _string(value: object) -> str:
    if not isinstance(value, str) or not value:
        raise UsageError(f"expected a string that is not empty, found {value!r}")
    return value


def _strings(value: object) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise UsageError(f"expected a list of strings, found {value!r}")
    return tuple(map(_string, value))


def _selectors(value: object) -> tuple[str, ...]:
    selectors = _strings(value)
    _all_codes(selectors)
    return selectors


def _all_codes(selectors: Iterable[str]) -> frozenset[str]:
    return frozenset(code for selector in selectors for code in codes_of(selector))


def _pattern(text: str) -> str:
    from pathspec import GitIgnoreSpec

    pattern = text.replace("\\", "/")
    pattern = pattern[1:] if pattern.startswith("./") else pattern
    try:
        GitIgnoreSpec.from_lines([pattern])
    except Exception:  # pathspec lets the errors of `re` through
        raise UsageError(f"`{text}` is not a valid pattern") from None
    return pattern


def _per_file_ignores(value: object) -> tuple[tuple[str, frozenset[str]], ...]:
    if not isinstance(value, dict):
        raise UsageError(f'expected a table such as {{ "tests/*" = ["DDP101"] }}, found {value!r}')
    return tuple((_pattern(pattern), _all_codes(_strings(selectors))) for pattern, selectors in value.items())


def _choice(kind: str, value: object, names: Collection[str]) -> object:
    if value not in names:
        raise UsageError(unknown(kind, str(value), names))
    return value


def _path(value: object, folder: Path) -> str:
    return os.path.normpath(folder / _string(value).replace("\\", "/"))


def _existing_paths(value: object, folder: Path) -> tuple[str, ...]:
    paths = tuple(_path(name, folder) for name in _strings(value))
    for path in paths:
        if not os.path.exists(path):
            raise UsageError(f"{path} does not exist")
    return paths


_READERS: dict[str, Callable[[object, Path], object]] = {
    "select": lambda value, _: _selectors(value),
    "ignore": lambda value, _: _selectors(value),
    "per-file-ignores": lambda value, _: _per_file_ignores(value),
    "exclude": lambda value, _: tuple(map(_pattern, _strings(value))),
    "fail-on": lambda value, _: Severity(_choice("severity", value, [severity.value for severity in Severity])),
    "min-confidence": lambda value, _: _choice("confidence", value, CONFIDENCES),
    "src": _existing_paths,
    "baseline": _path,
    "strategy": lambda value, _: _string(value),
    "collectives": lambda value, _: _strings(value),
    "ranks": lambda value, _: _strings(value),
    "frameworks": _existing_paths,
}
