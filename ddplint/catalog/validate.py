"""Turns a framework file's tables into entries, and says exactly what is wrong with one that does not fit."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import MISSING, fields
from functools import cache
from typing import Any, Literal, get_args, get_origin, get_type_hints

from ddplint.catalog.entries import RESULTS, Activity, Axis, Call, Hook, StandIn, Strategy, Type, Value, Variable
from ddplint.catalog.lookup import Entry

FORMAT = 1
TABLES: dict[str, type[Entry]] = {
    "call": Call,
    "value": Value,
    "type": Type,
    "hook": Hook,
    "variable": Variable,
    "stand-in": StandIn,
    "strategy": Strategy,
    "axis": Axis,
    "activity": Activity,
}

# What the words in each field refer to.
_RESULT_FIELDS = ("returns", "returns_tuple", "guard", "first", "arguments", "results")
_TYPE_FIELDS = ("on", "wraps", "inherits", "unwraps_to", "shards")
_STRATEGY_FIELDS = ("sharded", "implies")
_PARAMETER_FIELDS = (
    *("only_if", "unless", "unless_given", "group", "root", "reduction", "members", "agrees"),
    *("subject", "calls", "spawns", "creates_from", "timeout", "handlers"),
    *("ignores_timeout_if", "timeout_options", "seeds_by_rank", "shuffles", "samplers", "plan", "aliases"),
)
_KINDS = {str: "a string", bool: "true or false", int: "a whole number"}


class CatalogError(Exception):
    """A framework file that cannot be used. The message names the file, the entry and the fault."""


def read_entries(file: str, document: dict[str, Any]) -> Iterator[tuple[str, Entry]]:
    """Each entry of a parsed file, after the words that name it in a message."""
    _check_format(file, document.get("format", FORMAT))
    for table, rows in document.items():
        if table == "format":
            continue
        _require(f"{file}: unknown table", table, TABLES)
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise CatalogError(f"{file}: start each `{table}` entry with [[{table}]], in double brackets")
        for number, row in enumerate(rows, 1):
            place = f"{file}: [[{table}]] {number}{_title(row)}"
            yield place, _read_entry(place, TABLES[table], row)


def check_references(placed: Sequence[tuple[str, Entry]]) -> None:
    """Check the words by which entries, in any of the files, refer to each other."""
    types = {entry.name: entry for _, entry in placed if isinstance(entry, Type)}
    strategies = {entry.name for _, entry in placed if isinstance(entry, Strategy)}
    references = (
        ("result or type", _RESULT_FIELDS, RESULTS | types.keys()),
        ("type", _TYPE_FIELDS, {"tensor", *types}),
        ("strategy", _STRATEGY_FIELDS, strategies),
    )
    for place, entry in placed:
        for noun, names, known in references:
            for name in names:
                for word in _words(getattr(entry, name, "")):
                    _require(f"{place}: `{_key(name)}` has the unknown {noun}", word, known)
    calls = [(place, entry) for place, entry in placed if isinstance(entry, Call)]
    for (_, before), (place, call) in zip([("", Call(())), *calls], calls, strict=False):
        if call.otherwise and (call.names, call.on) != (before.names, before.on):
            raise CatalogError(f"{place}: `otherwise` needs a [[call]] with the same `names` and `on` just before it")
    for place, entry in reversed(placed):  # so that a user's file takes the blame for a circle through built-in types
        if isinstance(entry, Type):
            _check_ancestors(place, entry, types)


def _check_format(file: str, number: object) -> None:
    if type(number) is not int or number < 1:
        raise CatalogError(f"{file}: `format` must be a whole number from 1, not {number!r}")
    if number > FORMAT:
        raise CatalogError(f"{file}: it is in format {number}, and this ddplint reads format {FORMAT}; upgrade ddplint")


def _read_entry(place: str, kind: type, row: dict[str, Any]) -> Entry:
    hints, required = _schema(kind)
    values: dict[str, Any] = {}
    for key, value in row.items():
        _require(f"{place}: unknown key", key, hints)
        if not _fits(value, hints[key]):
            raise CatalogError(f"{place}: `{key}` must be {_describe(hints[key])}, not {value!r}")
        values[key.replace("-", "_")] = tuple(value) if isinstance(value, list) else value
    for key in required:
        if not row.get(key):
            raise CatalogError(f"{place}: `{key}` is missing or empty")
    entry: Entry = kind(**values)
    _check_entry(place, entry)
    return entry


def _check_entry(place: str, entry: Entry) -> None:
    if isinstance(entry, Call | Value | Hook):
        _check_names(place, entry.names, bare=bool(entry.on))
    if isinstance(entry, Call):
        listed = (*entry.parameters, *entry.keywords, *["self"] * bool(entry.on))
        for name in _PARAMETER_FIELDS:
            value = getattr(entry, name)
            for word in _words(tuple(value) if isinstance(value, dict) else value):
                complaint = f"{place}: `parameters` and `keywords` lack what `{_key(name)}` names:"
                _require(complaint, word.partition(".")[0], listed)
    if isinstance(entry, Type):
        _check_names(place, entry.classes, bare=False)
        if entry.name in RESULTS or entry.name == "tensor":
            raise CatalogError(f"{place}: `{entry.name}` already has a meaning; give the type another name")
    if isinstance(entry, Strategy):
        for pattern in (*entry.in_code, *entry.in_launch_files, *entry.in_settings.values()):
            try:
                re.compile(pattern)
            except re.error as error:
                raise CatalogError(f"{place}: `{pattern}` is not a regular expression: {error}") from None


def _check_names(place: str, names: tuple[str, ...], *, bare: bool) -> None:
    for name in names:
        parts = name.replace("[A-Z]", "_").replace("*", "_").split(".")
        if not all(map(str.isidentifier, parts)) or (len(parts) == 1) != bare:
            expected = "a bare name, since `on` is given" if bare else "a dotted name, such as `package.name`"
            raise CatalogError(f"{place}: `{name}` must be {expected}")


def _check_ancestors(place: str, kind: Type, types: dict[str, Type]) -> None:
    line = [kind.name]
    while kind.inherits in types:
        kind = types[kind.inherits]
        if kind.name in line:
            raise CatalogError(f"{place}: `inherits` goes in a circle: {' -> '.join([*line, kind.name])}")
        line.append(kind.name)


@cache
def _schema(kind: type) -> tuple[dict[str, Any], list[str]]:
    """The type of each key, and the keys that must be given."""
    required = [_key(f.name) for f in fields(kind) if f.default is MISSING and f.default_factory is MISSING]
    return {_key(name): hint for name, hint in get_type_hints(kind).items()}, required


def _fits(value: object, hint: Any) -> bool:
    if hint in _KINDS:
        return type(value) is hint
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is tuple:
        return isinstance(value, list) and all(_fits(item, arguments[0]) for item in value)
    if origin is dict:
        return isinstance(value, dict) and all(_fits(item, arguments[1]) for item in value.values())
    if origin is Literal:
        return value in arguments
    return any(_fits(value, option) for option in arguments)


def _describe(hint: Any) -> str:
    if hint in _KINDS:
        return _KINDS[hint]
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is tuple:
        return "a list of strings"
    if origin is dict:
        return f"a table whose values are each {_describe(arguments[1])}"
    if origin is Literal:
        return "one of " + ", ".join(f'"{word}"' for word in arguments if word)
    return ", or ".join(map(_describe, arguments))


def _require(complaint: str, word: str, known: Collection[str]) -> None:
    if word not in known:
        from difflib import get_close_matches

        nearest = get_close_matches(word.lower(), known, 1)
        choices = f"the choices are {', '.join(sorted(known))}" if known else "it lists nothing"
        raise CatalogError(f"{complaint} `{word}`; " + (f"did you mean `{nearest[0]}`?" if nearest else choices))


def _words(value: str | tuple[str, ...] | dict[str, str]) -> Collection[str]:
    if isinstance(value, str):
        return (value,) if value else ()
    return value.values() if isinstance(value, dict) else value


def _title(row: dict[str, Any]) -> str:
    name = row.get("names") or row.get("name")
    return f" ({name[0] if isinstance(name, list) else name})" if name else ""


def _key(field: str) -> str:
    return field.replace("_", "-")
