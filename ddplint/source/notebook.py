"""Flattens a notebook into one Python text, with IPython's own syntax blanked out."""

from __future__ import annotations

import json
import re
import tokenize
from contextlib import suppress
from typing import Any, NamedTuple

_SHELL_WORDS = "pip|conda|mamba|cd|ls|cat|cp|mv|rm|mkdir|env|run|time|timeit|load_ext|autoreload|matplotlib"
_MAGIC = re.compile(
    rf"[%!?]|[\w.*]+\?\??\s*$|(?:{_SHELL_WORDS})\s+(?!(?:in|is|if|and|or|not)\b)(?:[\w~$'\"]|[-./]+[\w./]|\.\s*$)"
)
_ASSIGNED_MAGIC = re.compile(r"[\w.,\s]+=\s*(?=[%!])")
_PYTHON_CELL_MAGIC = re.compile(r"%%(?:(?:time|timeit|capture|prun|debug|px|python3?)\b|(?:write)?file\s.*\.py\b)")


class Cell(NamedTuple):
    offset: int  # how many lines come before the cell's first
    lines: range  # all that it became, from 1


def flatten(text: str) -> tuple[str, dict[int, Cell]]:
    """The code, and where each code cell lies in it. Raises `ValueError`.

    Cells count from 1, Markdown cells included.
    """
    lines: list[str] = []
    cells: dict[int, Cell] = {}
    for number, source in _code_cells(text).items():
        code = _python_lines(re.split(r"\r\n|\r|\n", source))
        first = next((line for line in code if line.strip() and not line.lstrip().startswith("#")), "")
        start = len(lines) + 1
        if first[:1].isspace():  # IPython allows a cell to be indented as a whole
            lines.append("if True:")
        cells[number] = Cell(len(lines), range(start, len(lines) + len(code) + 1))
        lines += code
    return "\n".join(lines) + "\n", cells


def _code_cells(text: str) -> dict[int, str]:
    try:
        notebook = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the notebook is not valid JSON: {error}") from None
    if not isinstance(notebook, dict) or not isinstance(notebook.get("cells"), list):
        raise ValueError("not a notebook of format 4: it has no list of `cells`")
    if not _is_python(notebook):
        return {}
    cells = {}
    for number, cell in enumerate(notebook["cells"], 1):
        if not isinstance(cell, dict) or cell.get("cell_type") not in ("code", "markdown", "raw"):
            raise ValueError(f"cell {number} has no valid `cell_type`")
        if cell["cell_type"] == "code":
            source = cell.get("source")
            parts: list[Any] = source if isinstance(source, list) else [source]
            if not all(isinstance(part, str) for part in parts):
                raise ValueError(f"the `source` of cell {number} is not text")
            cells[number] = "".join(parts)
    return cells


def _is_python(notebook: dict[str, object]) -> bool:
    match notebook.get("metadata"):
        case {"kernelspec": {"language": str(language)}} | {"language_info": {"name": str(language)}}:
            return "python" in language.lower() or not language.strip()
    return True


def _python_lines(lines: list[str]) -> list[str]:
    first = next((line.strip() for line in lines if line.strip()), "")
    if first.startswith("%%") and not _PYTHON_CELL_MAGIC.match(first):
        return [""] * len(lines)
    if not any(_MAGIC.match(line.lstrip()) or _ASSIGNED_MAGIC.match(line) for line in lines):
        return lines
    return _Demagicker(lines).run()


class _Demagicker:
    """Feeds lines to the tokenizer one by one, since `%` and `!` are magic only where a statement can start."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._done: list[str] = []
        self._at_statement = True

    def run(self) -> list[str]:
        in_statement = False
        with suppress(tokenize.TokenError, SyntaxError, ValueError):  # the parser will report it
            for token in tokenize.generate_tokens(self._next_line):
                if token.type == tokenize.NEWLINE:
                    in_statement = False
                elif token.type != tokenize.COMMENT and token.string.strip():
                    in_statement = True
                self._at_statement = not in_statement and token.type in (tokenize.NEWLINE, tokenize.NL)
        return self._done + self._lines[len(self._done) :]

    def _next_line(self) -> str:
        start = len(self._done)
        if start == len(self._lines):
            return ""
        line = self._lines[start]
        python = _without_magic(line) if self._at_statement else line
        self._at_statement = False
        self._done.append(python)
        while python != line and len(self._done) < len(self._lines) and self._lines[len(self._done) - 1].endswith("\\"):
            self._done.append("")
        return python + "\n"


def _without_magic(line: str) -> str:
    code = line.lstrip()
    if _MAGIC.match(code):
        return "" if code.startswith("%%") else line[: -len(code)] + "pass"
    if assignment := _ASSIGNED_MAGIC.match(line):
        return assignment[0] + "get_ipython()"
    return line
