"""Paths and words as every format shows them."""

from __future__ import annotations

import os
import re
import textwrap

from ddplint.finding import Location

# Controls, line separators, direction overrides, and the surrogates that stand for undecodable bytes.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOUR = re.compile(r"\x1b\[\d+m")


def printable(text: str) -> str:
    """Spells out whatever a terminal or a line-based reader would act on."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def inert(line: str) -> str:
    """Terminals act on escapes, and CI runners on `##[...]` anywhere and `::` at the start."""
    line = printable(line).replace("##[", "# #[").replace("##vso[", "# #vso[")
    return line.replace("::", ": :", 1) if line.lstrip().startswith("::") else line


def wrapped(start: str, text: str, width: int | None, indent: int) -> str:
    """`start`, which may hold colours, and then `text`, broken between words if there is a `width`."""
    if not width:
        return start + text
    taken = len(_COLOUR.sub("", start))
    lines = textwrap.wrap(
        text,
        width,
        initial_indent=" " * taken,
        subsequent_indent=" " * indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return start + "\n".join(lines)[taken:]


def shown_path(path: str, base: str | None = None) -> str:
    """Relative to the working folder, or to `base`, if it lies inside."""
    folder = os.path.join(base or os.getcwd(), "")
    return path.removeprefix(folder).replace(os.sep, "/")


def shown_place(location: Location) -> str:
    path = printable(shown_path(location.path))
    if path.lstrip().startswith(("::", "##")):  # CI runners take such a line for a command
        path = f"./{path}"
    cell = f"cell {location.cell}:" if location.cell else ""
    return f"{path}:{cell}{location.line}:{location.column}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
