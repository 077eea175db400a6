"""A scope's code in gated single-assignment form.

A body is a list of nodes in the order of evaluation, and a node names others by their position in that list. Local
variables are gone: a use is the node that was assigned, or a `phi` of several. Control flow stays structured, as
regions over ranges of positions. Everything is a plain tuple, so that `marshal` can store it.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

from ddplint.source.text import Span

Id = int
Ids = tuple[Id, ...]
Constant = bool | int | float | str | None
ExitKind = Literal["return", "break", "continue", "raise"]
NOTHING: Id = -1

Const = tuple[Literal["const"], Constant]
Unbound = tuple[Literal["unbound"]]
Parameter = tuple[Literal["parameter"], str]
Global = tuple[Literal["global"], str]  # any name that is not local
Import = tuple[Literal["import"], int, str, Span]  # level, dotted name
Define = tuple[Literal["define"], int]  # the scope of a function or class
Attribute = tuple[Literal["attribute"], Id, str, Span]
Item = tuple[Literal["item"], Id, Id, Span]
Slice = tuple[Literal["slice"], Id, Id, Id, Id, Span]  # of, lower, upper, step
Each = tuple[Literal["each"], Id, Span]  # any element of an iterable
Unpack = tuple[Literal["unpack"], Id, int, int, Span]  # of, index, number of targets (0 with a star)
Call = tuple[Literal["call"], Id, Ids, tuple[str, ...], Ids, Span]  # callee, arguments, keywords ("" is **), values
Star = tuple[Literal["star"], Id]
Operation = tuple[Literal["operation"], str, Ids, Span]  # named as in `ast`, or "format" or "other"
Phi = tuple[Literal["phi"], Id, Id, Id]  # test, if true, if false
Carried = tuple[Literal["carried"], Id, Id, Id]  # before the loop, after a pass, the loop's `more`
More = tuple[Literal["more"], Id, bool, Id, Id, Span]  # a loop goes on: iterable or test, is a `while`, start, end
Sequence = tuple[Literal["sequence"], str, Ids, Span]  # "list", "tuple" or "set"
Dict = tuple[Literal["dict"], Ids, Ids, Span]  # a key of NOTHING is **
Comprehension = tuple[Literal["comprehension"], str, Id, Id, Ids, Ids, Span]  # kind, key, element, iterables, filters
Store = tuple[Literal["store"], Id, str, Id, Span]  # an attribute; of NOTHING for a global or nonlocal name
SetItem = tuple[Literal["set item"], Id, Id, Id, Span]
Enter = tuple[Literal["enter"], Id, Span]
Leave = tuple[Literal["leave"], Id, Span]  # of an `enter`
Yield = tuple[Literal["yield"], Id, Span]
Exit = tuple[Literal["exit"], ExitKind, Id, Id, Span]  # value, the `more` of its loop. As a test: it is taken
Caught = tuple[Literal["caught"], Ids, Id, Id, Span]  # a handler is taken: its classes, the block's start and end
Read = tuple[Literal["read"], Id, Span]  # of a variable that may be unbound

Node = (
    Const | Unbound | Parameter | Global | Import | Define | Attribute | Item | Slice | Each | Unpack | Call | Star
    | Operation | Phi | Carried | More | Sequence | Dict | Comprehension | Store | SetItem | Enter | Leave | Yield
    | Exit | Caught | Read
)  # fmt: skip

RegionKind = Literal["if", "loop", "try", "handler", "finally", "with"]
Region = tuple[RegionKind, Id, Id, Id, bool, Span]
"""The nodes from a start up to an end run only where a test has an outcome.

The test of a `with` is its `enter`, and that of a `finally` the start of its `try`.
"""

ParameterKind = Literal["positional", "keyword", "*", "**"]
Signature = tuple[tuple[str, ParameterKind, Id, tuple[str, ...]], ...]
"""Each parameter's name, kind, default in the enclosing scope, and annotation. Parameters are the first nodes.

An annotation is the dotted names in it, with `[]` before those of elements. A class lists its annotated fields.
"""


class Body(NamedTuple):
    nodes: list[Node]
    regions: list[Region]
    signature: Signature
    bindings: dict[str, Id]  # at the end, of the names that other scopes can see
    labels: dict[Id, str]  # the variable to which a value was assigned, for stand-ins and messages
    statements: list[Id]  # the calls whose result is dropped
    returns: tuple[str, ...]  # the annotation
    decorators: Ids  # the calls that apply them, in the enclosing scope, innermost first
    bases: Ids  # in the enclosing scope


ScopeKind = Literal["module", "class", "function", "generator"]
Scope = tuple[ScopeKind, str, int, Id, Span, bytes]
"""Kind, name, the enclosing scope, the `define` in it, its place, and its `Body` as `marshal` writes it."""


class ModuleIR(NamedTuple):
    scopes: list[Scope]  # the module's own comes first
    mentions: dict[str, list[int]]  # the scopes that hold each name, marked as below
    stars: list[tuple[int, str]]  # the level and module of each `import *`


OWN = "."  # an attribute of a method's first parameter; it goes before the next two
STORED = "="  # an attribute, global or nonlocal name that is assigned
TOUCHED = "~"  # one whose object may be changed in place
FIELD = ":"  # a name that a class's body declares or assigns
IMPORTED = ">"  # the last name of a module that is imported
METHOD = "("  # a function that a class's body defines
BASE = "<"  # a base class
TEXT = "'"  # a string that is spelled like an environment variable


def operands(node: Node) -> Ids:
    """The nodes from whose values this one is computed."""
    match node:
        case ("attribute" | "each" | "unpack" | "star" | "more" | "enter" | "yield" | "read", int(of), *_):
            return (of,)
        case ("call", int(callee), tuple(arguments), _, tuple(values), _):
            return (callee, *arguments, *values)
        case ("operation" | "sequence", _, tuple(parts), _):
            return parts
    found: Ids = ()
    if node[0] == "item" or node[0] == "carried":
        found = node[1:3]
    elif node[0] == "phi" or node[0] == "set item":
        found = node[1:4]
    elif node[0] == "slice":
        found = node[1:5]
    elif node[0] == "dict":
        found = node[1] + node[2]
    elif node[0] == "comprehension":
        found = node[2:4] + node[4] + node[5]
    elif node[0] == "store":
        found = node[1], node[3]
    elif node[0] == "exit":
        found = (node[2],)
    return tuple([one for one in found if one != NOTHING])
