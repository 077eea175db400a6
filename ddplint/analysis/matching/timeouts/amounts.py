"""The type, size and unit of a value that serves as a timeout."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from ddplint.analysis.matching.timeouts import guesses, loaded
from ddplint.analysis.matching.timeouts.expressions import Expr, entry_of
from ddplint.analysis.matching.timeouts.settings import Setting, sources
from ddplint.catalog.entries import SECONDS_IN
from ddplint.ir.nodes import Constant
from ddplint.program.scopes import last_name

Kind = Literal["number", "duration", "text", "unknown"]
_ANNOTATED: dict[str, Kind] = {"int": "number", "float": "number", "timedelta": "duration"}
_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    **{"Add": operator.add, "Sub": operator.sub, "Mult": operator.mul},
    **{"Div": operator.truediv, "FloorDiv": operator.floordiv},
}


class Amount(NamedTuple):
    kind: Kind = "unknown"
    value: float | None = None  # in seconds for a duration; of a setting, its default
    unit: str = ""  # what a number counts, if its name or help says so
    is_fixed: bool = False  # no setting or argument can change it
    file: str = ""  # a settings file that gives it

    def seconds(self, unit: str = "") -> float | None:
        """How long it is where it is read in a unit. A number with no sign of one is taken as seconds."""
        return self.value and self.value * (1 if self.kind == "duration" else SECONDS_IN.get(unit or self.unit, 1))


def amount(value: Expr) -> Amount:
    key, memo = (amount, value.position), value.frame.memo
    if key not in memo:
        memo[key] = Amount()  # values may feed each other
        found = _amount(value)
        unit = guesses.unit(value.label) or found.unit
        memo[key] = Amount(unit=unit) if is_type_tested(value) else found._replace(unit=unit)
    return value.frame.remembered(key, Amount)


def of_setting(setting: Setting) -> Amount:
    unit, value = guesses.unit(setting.name, setting.description), amount(setting.value) if setting.value else Amount()
    kinds = {_ANNOTATED.get(name.rpartition(".")[2], "unknown") for name in setting.annotation}
    kind = value.kind if not kinds else kinds.pop() if len(kinds) == 1 else "unknown"
    # The annotations of optional parameters are often wrong.
    is_optional = setting.at.scope.kind == "function" and setting.value and not setting.value.choices()
    if (is_optional and setting.at.node[0] == "parameter") or value.kind not in (kind, "unknown"):
        return Amount(unit=unit)
    return Amount(kind, value.value, unit or value.unit, value.is_fixed and not setting.is_settable)


def duration_parts(call: Expr) -> dict[str, Expr]:
    """The arguments of a `timedelta` by unit."""
    entry = entry_of(call)
    return dict([*zip(entry.parameters, call.arguments, strict=False), *call.items] * (entry.returns == "duration"))


def is_type_tested(value: Expr) -> bool:
    reads = value.scope.named(value.name) if value.node[0] == "attribute" else [value.position]
    users = (user for at in reads for user in value.scope.users.get(at, ()))
    return any(last_name(value.frame.nodes, user) in ("isinstance", "type") for user in users)


def _amount(value: Expr) -> Amount:
    node, name, given = value.node, value.name, value.arguments
    if node[0] == "const" and isinstance(node[1], str):
        return Amount("text", float(node[1]) if node[1].isdecimal() else None, is_fixed=True)
    if node[0] == "const":
        return (
            Amount("number", node[1], is_fixed=True)
            if isinstance(node[1], int | float) and abs(node[1]) < 1e18
            else Amount()
        )
    if node[0] == "phi":
        return _merged([amount(one) for one in value.choices()])
    if node[0] == "operation" and node[1] in _ARITHMETIC:
        return _combined(node[1], *(amount(value.operand(one)) for one in node[2]))
    if entries := loaded.values_of(value):
        found = _merged([_of_entry(one.value) for one in entries])
        return found._replace(unit=guesses.unit(entries[0].keys[-1]), file=entries[0].path)
    if node[0] == "item":
        return Amount("text" if name == "environ" else "unknown", unit=guesses.unit(value.operand(node[2]).text))
    if parts := duration_parts(value):
        lengths = [amount(part).seconds(unit) if unit in SECONDS_IN else None for unit, part in parts.items()]
        total = None if None in lengths else sum(filter(None, lengths))
        return Amount("duration", total, is_fixed=all(amount(part).is_fixed for part in parts.values()))
    if name in ("int", "float", "round", "str") and given:
        return amount(given[0])._replace(kind="text" if name == "str" else "number")
    if name == "total_seconds":
        return Amount("number", unit="seconds")
    if node[0] == "call" and name in ("get", "getenv") and given:
        is_text = any(one.name in ("getenv", "environ") for one in value.operand(node[1]).slice()[:2])
        return Amount("text" if is_text else "unknown", amount(given[-1]).value, guesses.unit(given[0].text))
    settings = (one for one in sources(value) if one.is_settable or not one.value or one.value.choices())
    merged = _merged([of_setting(one) for one in settings if not given])
    return merged._replace(unit=(node[0] != "call" and guesses.unit(name)) or merged.unit)


def _of_entry(value: Constant) -> Amount:
    """Other text may be for the loader to resolve, as an interpolation is."""
    if isinstance(value, str):
        return Amount("text" if re.fullmatch(r"\d+ ?[a-z]*", value) else "unknown")
    return Amount("number", value) if value is not None and abs(value) < 1e18 else Amount()


def _combined(operation: str, left: Amount, right: Amount) -> Amount:
    kinds = {left.kind, right.kind}
    value = _ARITHMETIC[operation](left.value, right.value) if left.value is not None and right.value else None
    is_duration = "duration" in kinds and not (len(kinds) == 1 and "Div" in operation)
    found = Amount("duration" if is_duration else "number", value, is_fixed=left.is_fixed and right.is_fixed)
    return found if kinds <= {"number", "duration"} else Amount()


def _merged(amounts: list[Amount]) -> Amount:
    """What all of them agree on."""
    columns = zip(zip(*amounts, strict=True), Amount(), strict=False)
    return (
        Amount._make(column[0] if len(set(column)) == 1 else other for column, other in columns)
        if amounts
        else Amount()
    )
