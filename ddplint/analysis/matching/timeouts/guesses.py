"""What a name or a help text says about a timeout. A finding that rests on it names its assumption."""

from __future__ import annotations

import re

_SPELLINGS = {
    "microseconds": "microseconds",
    "milliseconds": "ms msec millis milliseconds",
    "seconds": "s sec secs second seconds",
    "minutes": "mins minute minutes",
    "hours": "h hr hrs hour hours",
    "days": "day days",
}
_UNITS = {word: unit for unit, spellings in _SPELLINGS.items() for word in spellings.split()}
_OF_GROUPS = {"dist", "distributed", "ddp", "nccl", "gloo", "pg", "group", "groups", "collective", "collectives"}
_NEUTRAL = {"timeout", "default", "init", "process", "backend", "comm", "sync", "in", "min", "delta", "torch", *_UNITS}


def words(text: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def is_timeout(text: str) -> bool:
    return "timeout" in text.lower()


def is_group_timeout(name: str) -> bool:
    """True of `timeout` and `nccl_timeout_s`, not of `download_timeout`."""
    return is_timeout(name) and set(words(name)) <= _OF_GROUPS | _NEUTRAL


def is_about_groups(text: str) -> bool:
    return not {*_OF_GROUPS, "rank", "ranks", "peers", "comm"}.isdisjoint(words(text))


def promises_timeout(name: str, description: str) -> bool:
    if not description:
        return is_group_timeout(name)
    is_named_so = is_group_timeout(name) if is_timeout(name) else is_timeout(description)
    return (is_timeout(name) and is_about_groups(name)) or (is_named_so and is_about_groups(description))


def unit(name: str, description: str = "") -> str:
    """The unit that a name ends in. A final `min` is one only after `timeout`; elsewhere it is a minimum."""
    parts = words(name)
    named = _UNITS.get(parts[-1], "") if parts and len(name) > 1 and "per" not in parts else ""
    told = {_UNITS[word] for word in re.findall(r"(?:\bin |\()([a-z]{2,})", description.lower()) if word in _UNITS}
    return "minutes" if parts[-2:] == ["timeout", "min"] else named or (told.pop() if len(told) == 1 else "")


def only_looks(function: str, is_given_text: bool) -> bool:
    is_shown = is_given_text and not {"log", "print"}.isdisjoint(words(function))
    return is_shown or function in ("print", "isinstance", "debug", "info", "warning", "warn")


def sets_environment(name: str) -> bool:
    return "get" not in words(name) and not {"env", "environ", "putenv", "setenv"}.isdisjoint(words(name))


def starts_processes(name: str) -> bool:
    return name in ("subprocess", "Popen", "spawn", "start_processes", "Process", "system", "execv", "execvp")
