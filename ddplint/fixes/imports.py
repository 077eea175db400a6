"""A name for `datetime.timedelta` that works at a given place, and the import to add if there is none."""

from __future__ import annotations

import ast
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ddplint.fixes.edit import CannotEdit, Edit
from ddplint.fixes.tree import Tree

_TIMEDELTA = "datetime.timedelta"
_NEW_IMPORTS = (  # the name that it binds, to what, and the statement
    ("timedelta", _TIMEDELTA, "from datetime import timedelta"),
    ("datetime", "datetime", "import datetime"),
    ("_timedelta", _TIMEDELTA, "from datetime import timedelta as _timedelta"),
)


def timedelta_name(tree: Tree, use: ast.expr) -> tuple[str, list[Edit]]:
    meanings = _meanings(tree.module)
    imports = list(_imports_before(tree, use))
    for statement in imports:
        shadowed = _imported_locally(set(tree.ancestors(use)).difference(tree.ancestors(statement)))
        for name, meaning in _imported(statement):
            if meaning in (_TIMEDELTA, "datetime") and meanings[name] == {meaning} and name not in shadowed:
                return _spelled(name, meaning), []
    shadowed = _imported_locally(tree.ancestors(use))
    for name, meaning, text in _NEW_IMPORTS:
        if meanings[name] <= {meaning} and name not in shadowed:
            extensible = [old for old in imports if name == "timedelta" and _is_from_datetime(old)]
            edit = Edit(tree.locate(extensible[0].names[-1]), after=", timedelta") if extensible else None
            return _spelled(name, meaning), [edit or _new_import(tree, use, text)]
    raise CannotEdit("the names `timedelta` and `datetime` mean something else here")


def _spelled(name: str, meaning: str) -> str:
    return name if meaning == _TIMEDELTA else f"{name}.timedelta"


def _is_from_datetime(statement: ast.Import | ast.ImportFrom) -> bool:
    return all(meaning.startswith("datetime.") and name != "*" for name, meaning in _imported(statement))


def _imported(statement: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str]]:
    prefix = f"{'.' * statement.level}{statement.module or ''}." if isinstance(statement, ast.ImportFrom) else ""
    for alias in statement.names:
        yield alias.asname or alias.name.partition(".")[0], prefix + alias.name


def _meanings(module: ast.Module) -> dict[str, set[str]]:
    """All that each name is bound to, in any scope: a name with one meaning can never stand for another thing."""
    meanings: dict[str, set[str]] = defaultdict(set)
    for node in ast.walk(module):
        match node:
            case ast.Import() | ast.ImportFrom():
                for imported, meaning in _imported(node):
                    meanings[imported].add(meaning)
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.arg(arg=name):
                meanings[name].add("a variable")
            case _ if isinstance(defined := getattr(node, "name", None), str) and not isinstance(node, ast.alias):
                meanings[defined].add("a definition")
    return meanings


def _imported_locally(scopes: Iterable[ast.AST]) -> set[str]:
    """An import anywhere in a function makes its name local, and so unbound until that import has run."""
    functions = (scope for scope in scopes if isinstance(scope, ast.FunctionDef | ast.AsyncFunctionDef))
    nodes = (node for function in functions for node in ast.walk(function))
    return {name for node in nodes if isinstance(node, ast.Import | ast.ImportFrom) for name, _ in _imported(node)}


def _imports_before(tree: Tree, use: ast.expr) -> Iterator[ast.Import | ast.ImportFrom]:
    """Those that are sure to have run: earlier in a block that holds `use`, and not in a class's own scope."""
    child: ast.AST = use
    for parent in tree.ancestors(use):
        for _, block in ast.iter_fields(parent):
            if isinstance(block, list) and child in block and not isinstance(parent, ast.ClassDef):
                yield from (old for old in block[: block.index(child)] if isinstance(old, ast.Import | ast.ImportFrom))
        child = parent


def _new_import(tree: Tree, use: ast.expr, text: str) -> Edit:
    """Below the docstring and the standard library's imports; in a notebook, in the cell that needs it."""
    cell = tree.locate(use).cell
    body = [statement for statement in tree.module.body if tree.locate(statement).cell == cell]
    index = next((index for index, statement in enumerate(body) if not _is_preamble(statement)), None)
    if index is None or body[index].lineno > use.lineno:
        raise CannotEdit(f"there is no place for `{text}`")
    following = body[index]
    if following.col_offset:  # after a semicolon
        return Edit(tree.locate(following), before=f"{text}; ")
    if index:
        last = body[index - 1]
        line_end = len(tree.source.lines[(last.end_lineno or 0) - 1]) + 1
        gap = "\n" if isinstance(last, ast.Expr) else ""
        return Edit(replace(tree.locate(last), end_column=line_end), after=f"{gap}\n{text}")
    first_line = min(node.lineno for node in [following, *getattr(following, "decorator_list", [])])
    return Edit(replace(tree.locate(following), line=tree.source.place(first_line, 1, 1, 1).line), before=f"{text}\n\n")


def _is_preamble(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Constant(str())):
            return True
        case ast.Import() | ast.ImportFrom():
            return all(meaning.partition(".")[0] in sys.stdlib_module_names for _, meaning in _imported(statement))
    return False
