"""What checking one file gives: plain values that can be sent between processes and cached."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, NamedTuple

from ddplint.engine.job import CollectiveCall, Crash
from ddplint.finding import Finding, Fix, Lane, Location, Step, Symptom
from ddplint.project.reads import Read


@dataclass(frozen=True)
class Candidate:
    """A finding that stands unless a caller leads to `line` of `entry`: then the caller's own analysis decides."""

    finding: Finding
    entry: str = ""
    line: int | None = None


@dataclass
class FileResult:
    candidates: tuple[Candidate, ...] = ()
    called: dict[str, int] = field(default_factory=dict)  # as bits, the lines of each function that a caller led to
    collective_calls: tuple[CollectiveCall, ...] = ()
    crashes: tuple[Crash, ...] = ()
    counts: dict[str, int] = field(default_factory=dict)


class Checked(NamedTuple):
    result: FileResult
    reads: list[Read]  # all that the result depends on


_KINDS = {
    kind.__name__: kind for kind in (FileResult, Candidate, CollectiveCall, Finding, Fix, Lane, Location, Step, Symptom)
}


def to_json(value: object) -> object:
    """Everything but a scalar becomes a list that starts with its kind."""
    if is_dataclass(value):
        return [type(value).__name__, *(to_json(getattr(value, part.name)) for part in fields(value))]
    if isinstance(value, dict):  # in hexadecimal, since Python limits the length of decimal numbers
        return ["dict", {key: f"{number:x}" for key, number in value.items()}]
    return ["tuple", *map(to_json, value)] if isinstance(value, tuple | list) else value


def from_json(value: Any) -> Any:
    if type(value) is not list:
        return value
    if value[0] == "dict":
        return {key: int(number, 16) for key, number in value[1].items()}
    parts = map(from_json, value[1:])
    return tuple(parts) if value[0] == "tuple" else _KINDS[value[0]](*parts)
