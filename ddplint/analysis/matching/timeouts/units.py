"""Timeouts of the wrong type, or counted in one unit and read in another."""

from __future__ import annotations

from collections.abc import Iterator

from ddplint.analysis.interpret.frames import Frame
from ddplint.analysis.matching.timeouts.amounts import Amount, amount, duration_parts
from ddplint.analysis.matching.timeouts.candidates import Misfit
from ddplint.analysis.matching.timeouts.expressions import Expr, entry_of, nodes_of, passed
from ddplint.analysis.matching.timeouts.groups import Creation, creations, direct
from ddplint.analysis.matching.timeouts.settings import sources
from ddplint.analysis.matching.timeouts.uses import is_carrier
from ddplint.catalog.entries import SECONDS_IN

_LIKELY_DAYS = (*range(8), 14, 365)  # a week or a year is a way to say "never"


def misfits(frame: Frame) -> Iterator[Misfit]:
    for call in nodes_of(frame, "call"):
        entry = entry_of(call)
        made = direct(call, entry)
        yield from faults(made)
        for name, one in (
            zip(entry.parameters, call.arguments, strict=False) if entry.timeout and not made.value else ()
        ):
            if amount(one).kind == "duration":
                yield Misfit("position", call, one, one, amount(one), name, entry.timeout)
        given = passed(call, entry.handlers, entry.parameters)
        if entry.handlers_listed and isinstance(given, Expr) and is_carrier(entry_of(given)):
            yield Misfit("unlisted", call, given, given, Amount(), entry.handlers)
    for made in creations(frame):
        if made.inner and not any(faults(made.chain[-1])):
            yield from faults(made)


def faults(made: Creation) -> Iterator[Misfit]:
    if not (use := made.value) or not made.unit:
        return
    yield from _read_as(made, use, use, made.unit)
    origins = use.choices()
    for one in origins:
        parts = duration_parts(one)
        given = (choice for source in sources(one) if source.value for choice in source.value.choices())
        origins += [] if parts else [choice for choice in given if choice not in origins]
        for unit, part in parts.items() if len(parts) == 1 else ():
            value = amount(part)
            if one.arguments and value.unit != "days" and value.value not in _LIKELY_DAYS:
                yield Misfit("days", made.call, use, part, value, unit)
            elif unit in SECONDS_IN:
                yield from _read_as(made, use, part, unit)


def _read_as(made: Creation, use: Expr, at: Expr, unit: str) -> Iterator[Misfit]:
    value = amount(at)
    is_converted = made.inner and value.kind == "text"  # a helper may call `int`
    if value.kind not in ("unknown", "duration" if unit == "duration" else "number") and not is_converted:
        yield Misfit("type", made.call, use, at, value, unit)
    elif unit != "duration" and (value.unit != unit if value.unit else _is_implausible(value.value or 0, unit)):
        yield Misfit("unit", made.call, use, at, value, unit)


def _is_implausible(number: float, unit: str) -> bool:
    """A usual number of seconds, read in a unit that makes it a blink or a month."""
    return number >= 60 and (number * SECONDS_IN[unit] < 10 or (unit == "hours" and number in range(600, 86401, 600)))
