"""Writes a program's tree out as files, plainly or refactored."""

from enum import Enum
from textwrap import indent

from grammar import JUMPS, LOCALS, Call, Helper, If, Line, Loop, With

RENAMED = {
    "args": "options",
    "verbose": "chatty",
    "loader": "source",
    "batch": "item",
    "low": "first",
    "high": "second",
    "even": "third",
}


class Refactoring(Enum):
    RENAME = "rename functions and parameters"
    ALIAS = "alias the import"
    IMPORT_NAMES = "import each function by name"
    IMPORT_ALL = "import the module's functions with a star"
    CALL_BY_ALIAS = "call each operation through a variable"
    GUARD_BY_ALIAS = "store each test in a dictionary, through an alias"
    GUARD_IN_FIELD = "keep each test in a field of an object"
    METHODS = "turn each helper into a method that its base class calls"
    REGISTRY = "look each helper up in a dictionary"
    GUARD_IN_VARIABLE = "keep each test in a variable"
    GUARD_IN_HELPER = "move each test into a helper"
    CALL_IN_HELPER = "move each collective into a helper"
    BRANCH_IN_HELPER = "move each `if` that no jump leaves into a helper"
    OTHER_FILE = "move the helpers into another file"
    EARLY_RETURN = "turn an `if` that ends a function into an early return"


def write(program, refactorings=frozenset()):
    """The text of each file. The program starts at `main(args, verbose)` in main.py."""
    return _Writer(program, refactorings).files()


def _jumps_out(block, jumps=JUMPS):
    def jumps_out(statement):
        match statement:
            case Line(text):
                return text in jumps
            case If(_, body, orelse):
                return _jumps_out(body + orelse, jumps)
            case Loop(body=body):
                return _jumps_out(body, ("return",))
            case With(body=body):
                return _jumps_out(body, jumps)
        return False

    return any(map(jumps_out, block))


def _under(header, body):
    return f"{header}:\n{indent(body or 'pass', '    ')}"


class _Writer:
    def __init__(self, program, refactorings):
        self.program, self.uses = program, refactorings.__contains__
        self.locals = [name for name in LOCALS if f"{{{name}}}" in repr(program)]
        self.variables, self.stem = {name: name for name in ("args", "verbose", *self.locals)}, "helper"
        if self.uses(Refactoring.RENAME):
            self.variables, self.stem = {name: RENAMED[name] for name in self.variables}, "rank_zero_step"
        self.dist, self.imports = "dist.", "import torch.distributed as dist"
        if self.uses(Refactoring.ALIAS):
            self.dist, self.imports = "comm.", "from torch import distributed as comm"
        elif self.uses(Refactoring.IMPORT_NAMES):
            names = "ReduceOp, all_reduce, barrier, broadcast, get_rank, get_world_size, new_group, recv, send"
            self.dist, self.imports = "", f"from torch.distributed import {names}"
        elif self.uses(Refactoring.IMPORT_ALL):
            self.dist, self.imports = "", "from torch.distributed import *"
        if {"loader", "batch"} & {*self.locals}:
            self.imports += "\nfrom torch.utils.data import DataLoader, DistributedSampler"
        self.parameters = ", ".join(self.variables.values())
        self.names = {}  # of each definition, whose text has NAME in its place

    def files(self):
        made = [self.fill(f"{{{name}}} = {LOCALS[name]}") for name in self.locals]
        main = _under(self.fill("def main({args}, {verbose})"), "\n".join([*made, self.function_body(self.program)]))
        head = f"import contextlib, os, sys, torch\n{self.imports}"
        helpers = [text.replace("NAME", name) for text, name in self.names.items()]
        files = {"main.py": [head, *helpers, main]}
        if helpers and self.uses(Refactoring.OTHER_FILE):
            imported = f"from helpers import {', '.join(self.names.values())}"
            files = {"helpers.py": [head, *helpers], "main.py": [head, imported, main]}
        return {name: "\n\n".join(parts) + "\n" for name, parts in files.items()}

    def define(self, text):
        """Gives the name of the definition."""
        return self.names.setdefault(text, f"{self.stem}_{len(self.names)}")

    def function(self, body, decorator=""):
        """Gives the call of a function with this body."""
        if self.uses(Refactoring.METHODS):
            template = _under(f"def run(self, {self.parameters})", f"return self.step({self.parameters})")
            method = decorator + _under(f"def step(self, {self.parameters})", body)
            base = self.define(_under("class NAME", template))
            callee = self.define(_under(f"class NAME({base})", method)) + "().run"
        else:
            callee = self.define(decorator + _under(f"def NAME({self.parameters})", body))
        if self.uses(Refactoring.REGISTRY):
            callee = self.define(f"NAME = {{'step': {callee}}}") + "['step']"
        return f"{callee}({self.parameters})"

    def function_body(self, block):
        if block and isinstance(last := block[-1], If) and self.uses(Refactoring.EARLY_RETURN):
            leaving = If(f"not ({last.test})", (*last.orelse, Line("return")))
            block = (*block[:-1], leaving, *last.body)
        return self.block(block)

    def block(self, block):
        return "\n".join(map(self.statement, block))

    def fill(self, text):
        return text.format(dist=self.dist, **self.variables)

    def statement(self, statement):
        match statement:
            case Call(text) if self.uses(Refactoring.CALL_IN_HELPER):
                return self.function(self.call(text))
            case Call(text):
                return self.call(text)
            case Line(text):
                return self.fill(text)
            case If() if self.uses(Refactoring.BRANCH_IN_HELPER) and not _jumps_out([statement]):
                return self.function(self.branch(statement))
            case If():
                return self.branch(statement)
            case Loop(header, body):
                return _under(self.fill(header), self.block(body))
            case Helper(body):
                return self.function(self.function_body(body))
            case With(style, before, body, after):
                return _under(f"with {self.manager(style, self.block(before), self.block(after))}", self.block(body))

    def call(self, text):
        callee, _, arguments = self.fill(text).partition("(")
        if self.uses(Refactoring.CALL_BY_ALIAS):
            return f"operation = {callee}\noperation({arguments}"
        return f"{callee}({arguments}"

    def branch(self, statement):
        test, lines = self.fill(statement.test), []
        if self.uses(Refactoring.GUARD_IN_HELPER):
            test = self.function(f"return {test}")
        if self.uses(Refactoring.GUARD_IN_VARIABLE):
            test, lines = "chosen", [f"chosen = {test}"]
        if self.uses(Refactoring.GUARD_BY_ALIAS):
            test, lines = "state['on']", [*lines, "state = {}", "view = state", f"view['on'] = {test}"]
        if self.uses(Refactoring.GUARD_IN_FIELD):
            holder = self.define(_under("class NAME", _under("def __init__(self, on)", "self.on = on")))
            test, lines = "switch.on", [*lines, f"switch = {holder}({test})"]
        lines.append(_under(f"if {test}", self.block(statement.body)))
        if statement.orelse:
            lines.append(_under("else", self.block(statement.orelse)))
        return "\n".join(lines)

    def manager(self, style, before, after):
        if style == "class":
            fields = ", ".join(f"self.{name}" for name in self.variables.values())
            load, store = f"{self.parameters} = {fields}", f"{fields} = {self.parameters}"
            methods = (
                _under(f"def __init__(self, {self.parameters})", store),
                _under("def __enter__(self)", f"{load}\n{before}"),
                _under("def __exit__(self, *error)", f"{load}\n{after}"),
            )
            return self.define(_under("class NAME", "\n".join(methods))) + f"({self.parameters})"
        rest = f"{_under('try', 'yield')}\n{_under('finally', after)}" if style == "finally" else f"yield\n{after}"
        return self.function(f"{before}\n{rest}", "@contextlib.contextmanager\n")
