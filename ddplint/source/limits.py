"""Limits on size and nesting, far above real code, that keep time, memory and the stack bounded."""

from __future__ import annotations

import ast
import io
import re
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from typing import Any

MAX_SOURCE_BYTES = 4_000_000
MAX_NOTEBOOK_BYTES = 100_000_000  # with its outputs; its code must fit the limit above
MAX_TREE_DEPTH = 500
"""No path from the module down to a leaf has more nodes. Each `elif` and each operator in a chain is one."""

_CHAINING = "+-*/%@&|^<>.(["
_SAFE_CHAIN = 20_000  # CPython recurses in C along a chain, and some versions never check the stack
_SAFE_LIBCST_CHAIN = 3_000  # and libcst's parser does so with larger frames
_MAX_BRACKETS = 200  # past it, Python's tokenizer stops and libcst's does not
_FREE_LEVELS = 4  # that take no character, such as an expression statement and a name's context


def too_large(limit: int) -> str:
    return f"the file is larger than the limit of {limit // 1_000_000} MB"


def too_deep(line: int = 1) -> SyntaxError:
    return SyntaxError(f"the code is nested deeper than the limit of {MAX_TREE_DEPTH} levels", ("", line, 1, ""))


def check_before_parsing(text: str) -> None:
    if len(text) > 2 * _SAFE_CHAIN and _operators(text) > _SAFE_CHAIN:
        _check_chains(text, _SAFE_CHAIN)


def check_before_lowering(text: str) -> None:
    if text.count("elif") > _SAFE_LIBCST_CHAIN:
        raise too_deep()
    _check_chains(text, _SAFE_LIBCST_CHAIN)


def _check_chains(text: str, limit: int) -> None:
    """Rejects an expression with more than `limit` operators and open brackets that no comma separates."""
    outer: list[int] = []
    length = 0
    for token in _tokens(text):
        inner = 0
        if token.type == tokenize.NEWLINE:
            outer, length = [], 0
        elif token.string in ("(", "[", "{"):
            length += 1
            outer.append(length)
        elif token.string in (")", "]", "}") and outer:
            length = outer.pop()
        elif token.string in (",", ";"):
            length = outer[-1] if outer else 0
        elif token.type == tokenize.OP or token.string in ("not", "and", "or", "else", "lambda", "await"):
            length += 1
        elif token.type == tokenize.STRING and "f" in token.string[:2].lower():  # one token before Python 3.12
            inner = max(map(_operators, re.findall(r"\{[^}]*", token.string)), default=0)
        if len(outer) == _MAX_BRACKETS:
            raise SyntaxError("too many nested parentheses", ("", token.start[0], token.start[1] + 1, ""))
        if length + inner > limit:
            raise too_deep(token.start[0])


def _tokens(text: str) -> Iterator[tokenize.TokenInfo]:
    with suppress(tokenize.TokenError, SyntaxError, ValueError):  # the parser has better words for these
        yield from tokenize.generate_tokens(io.StringIO(text).readline)


def _operators(text: str) -> int:
    return sum(map(text.count, _CHAINING))


def check_depth(tree: ast.Module, text: str) -> None:
    """A level takes a character, so a node that is shorter than the levels left need not be entered."""
    starts = [0, *accumulate(map(len, text.split("\n")))]
    pending: list[tuple[Any, int, int, bool]] = [(tree, MAX_TREE_DEPTH, 1, True)]
    while pending:
        node, left, line, placed = pending.pop()
        if not left:
            raise too_deep(line)
        placed = placed and type(node) is not ast.JoinedStr  # before Python 3.12, its parts have wrong positions
        for field in node._fields:
            value = getattr(node, field, None)
            for child in value if type(value) is list else (value,):
                if not isinstance(child, ast.AST):
                    continue
                if placed and isinstance(child, (ast.stmt, ast.expr)):
                    length = starts[child.end_lineno or child.lineno] - starts[child.lineno - 1]
                    if length + _FREE_LEVELS < left and not getattr(child, "decorator_list", None):
                        continue
                pending.append((child, left - 1, child.lineno if isinstance(child, ast.stmt) else line, placed))
