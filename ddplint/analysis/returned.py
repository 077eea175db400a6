"""Infers with astroid what a method returns in each mode. It sees one function at a time, and no import."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import astroid
from astroid import nodes
from astroid.manager import AstroidManager

from ddplint.analysis.one_mode import source_in_mode
from ddplint.analysis.shapes import Shape
from ddplint.project import Function
from ddplint.project.definitions import Import
from ddplint.project.syntax import assignments, dotted, walk

_TENSOR = Shape("tensor")
_MAX_STEPS = 400
_MAX_DEPTH = 60
_KEEP_THE_RESULT = {"staticmethod", "classmethod", "no_grad", "inference_mode", "autocast"}
_RESIZES = {"append", "extend", "insert", "pop", "remove", "update", "setdefault", "clear"}
# Operations and layers that give several results, or none that is a tensor.
_NOT_ONE_TENSOR = {"split", "chunk", "unbind", "topk", "sort", "max", "min", "size", "tolist", "meshgrid", "unique"}
_NOT_ONE_TENSOR |= {"checkpoint", "apply", "Identity", "LSTM", "LSTMCell", "GRU", "RNN", "MultiheadAttention"}


@dataclass(frozen=True)
class _Result:
    shape: Shape | None
    text: str  # the returned expression
    parts: frozenset[str] = frozenset()  # the expressions that a container holds


def returned_shapes(function: Function) -> tuple[list[Shape | None], list[Shape | None]]:
    """The distinct shapes of train mode and of eval mode; None stands for any that cannot be told."""
    with _imports_refused():
        train, evaluation = (list(_Inference(function, training).returns(function)) for training in (True, False))
    return _shapes(train, evaluation), _shapes(evaluation, train)


def _shapes(results: list[_Result], others: list[_Result]) -> list[Shape | None]:
    """An unknown value counts as a single one if a container holds it, or if it is a side exit of both modes."""
    held = {part for result in (*results, *others) for part in result.parts}
    if any(result.shape for result in results):
        held |= {result.text for result in others if result.text and not result.shape}
    shapes = (result.shape or (Shape("object") if result.text in held else None) for result in results)
    return list(dict.fromkeys(shapes))


@contextmanager
def _imports_refused() -> Iterator[None]:
    """astroid makes its managers itself, so the refusal goes on their class, and only for a while."""

    def refuse(manager: AstroidManager, modname: str | None, *_: Any, **__: Any) -> nodes.Module:
        if modname == "builtins":
            return manager.builtins_module
        raise astroid.AstroidImportError(modname=modname)

    manager_class: Any = AstroidManager
    original, manager_class.ast_from_module_name = manager_class.ast_from_module_name, refuse
    try:
        yield
    finally:
        manager_class.ast_from_module_name = original


class _Inference:
    def __init__(self, forward: Function, training: bool) -> None:
        self._module = forward.module
        self._methods = forward.owner.methods if forward.owner else {}
        self._receiver = forward.receiver
        self._training = training
        self._layers = _layers(forward)
        bases = map(dotted, forward.owner.node.bases if forward.owner else ())
        sources = (*bases, *(name for made in self._layers.values() for name in made if len(name) > 1))
        self._libraries = {self._package(name[0]) for name in sources if name} - {""}
        self._active: list[Function | nodes.NodeNG] = []
        self._steps = 0

    def returns(self, function: Function) -> Iterator[_Result]:
        if function in self._active or function.usage.yields:
            yield _Result(None, "")
            return
        self._active.append(function)
        definition = astroid.parse(source_in_mode(function, self._training)).body[0]
        exits = definition.nodes_of_class(nodes.Return, skip_klass=nodes.FunctionDef)
        results = [result for exit in exits for result in self._results(exit.value or nodes.Const(None))]
        self._active.pop()
        yield from results

    def _results(self, node: nodes.NodeNG) -> list[_Result]:
        self._steps += 1
        if self._steps > _MAX_STEPS or len(self._active) > _MAX_DEPTH:
            return [_Result(None, "")]
        if node in self._active:
            return []  # a loop feeds the value back: the other assignments decide
        self._active.append(node)
        results = list(self._explore(node))
        self._active.pop()
        return list(dict.fromkeys(results))

    def _explore(self, node: nodes.NodeNG) -> Iterator[_Result]:
        text = node.as_string()
        if isinstance(node, nodes.IfExp):
            yield from self._results(node.body) + self._results(node.orelse)
        elif isinstance(node, nodes.Name):
            for binding in [node] if _is_tested(node) else node.lookup(node.name)[1] or [node]:
                for result in self._bound(binding):
                    yield _Result(_after_changes(result.shape, node), text, result.parts)
        elif isinstance(node, nodes.Call) and (callee := self._callee(node)):
            yield from self.returns(callee)
        elif isinstance(node, nodes.Call):
            parts = frozenset(keyword.value.as_string() for keyword in node.keywords)
            shape = self._called(node)
            yield _Result(shape, text, parts if shape and shape.kind == "dict" else frozenset())
        elif isinstance(node, nodes.BinOp):
            yield _Result(self._combined(node, node.left, node.right), text)
        elif isinstance(node, nodes.Subscript | nodes.UnaryOp):
            operand = node.value if isinstance(node, nodes.Subscript) else node.operand
            yield _Result(_TENSOR if self._is_tensor(operand) else None, text)
        else:
            yield _literal(node)

    def _bound(self, binding: nodes.NodeNG) -> list[_Result]:
        if isinstance(binding, nodes.Name):
            return [_Result(None, "")]
        statement = binding.parent
        if isinstance(statement, nodes.Assign | nodes.AnnAssign | nodes.NamedExpr) and statement.value:
            return self._results(statement.value)
        if isinstance(statement, nodes.AugAssign):
            earlier = (found for found in binding.scope().locals.get(binding.name, ()) if found.lineno < binding.lineno)
            first = next((self._bound(found) for found in earlier if found.parent is not statement), [])
            return [_Result(result.shape and Shape(result.shape.kind), "") for result in first]
        if isinstance(statement, nodes.Arguments) and binding in statement.args:
            annotation = statement.annotations[statement.args.index(binding)]
            return [_Result(_TENSOR if annotation and _last_name(annotation) == "Tensor" else None, "")]
        return [_inferred(binding)]

    def _combined(self, node: nodes.BinOp, *operands: nodes.NodeNG) -> Shape | None:
        kinds = {result.shape.kind for operand in operands for result in self._results(operand) if result.shape}
        for kind in ("tuple", "list", "dict"):
            if kind in kinds:
                return _inferred(node).shape or Shape(kind)
        return _TENSOR if "tensor" in kinds or node.op in ("/", "-", "@", "**") else None

    def _callee(self, call: nodes.Call) -> Function | None:
        *owner, name = call.func.as_string().split(".")
        found = (
            self._methods.get(name) if owner == [self._receiver] else None if owner else self._module.names.get(name)
        )
        return found if isinstance(found, Function) and found.decorator_names <= _KEEP_THE_RESULT else None

    def _called(self, call: nodes.Call) -> Shape | None:
        path = call.func.as_string().split(".")
        if path[-1] in ("dict", "OrderedDict"):
            keys = [keyword.arg or "" for keyword in call.keywords]
            return Shape("dict", keys=None if call.args or "" in keys else frozenset(keys))
        if path in (["tuple"], ["list"]):
            return Shape("tuple" if path == ["tuple"] else "list")
        if path[-1] in _NOT_ONE_TENSOR:
            return None
        if len(path) == 2 and path[0] == self._receiver:
            made = self._layers.get(path[1], [()])
            known = all(name and self._is_library(name[0]) and name[-1] not in _NOT_ONE_TENSOR for name in made)
            return _TENSOR if known else None
        if path[-1][:1].isupper():
            return Shape("object")
        is_method = isinstance(call.func, nodes.Attribute) and self._is_tensor(call.func.expr)
        return _TENSOR if is_method or self._is_library(path[0]) else None

    def _is_tensor(self, node: nodes.NodeNG) -> bool:
        return all(result.shape == _TENSOR for result in self._results(node))

    def _is_library(self, name: str) -> bool:
        """Whether the name comes from the package that gave the class its base or its layers."""
        return self._package(name) in self._libraries

    def _package(self, name: str) -> str:
        bound = self._module.names.get(name)
        outside = isinstance(bound, Import) and not bound.level and bound.path[0] != self._module.name.split(".")[0]
        return bound.path[0] if isinstance(bound, Import) and outside else ""


def _layers(forward: Function) -> dict[str, list[tuple[str, ...]]]:
    """The callees whose results the constructor keeps in each attribute."""
    layers: dict[str, list[tuple[str, ...]]] = {}
    constructor = forward.owner.methods.get("__init__") if forward.owner else None
    for node in walk([constructor.node] if constructor else []):
        for assigned, value in assignments(node) if isinstance(node, ast.Assign) else ():
            if len(target := dotted(assigned)) == 2:
                callee = dotted(value.func) if isinstance(value, ast.Call) else ()
                layers.setdefault(target[1], []).append(callee if callee and callee[-1][:1].isupper() else ())
    return layers


def _inferred(node: nodes.NodeNG) -> _Result:
    try:
        values = node.inferred()
    except (astroid.AstroidError, RecursionError):
        values = []
    return _literal(values[0]) if len(values) == 1 and isinstance(values[0], nodes.NodeNG) else _Result(None, "")


def _literal(node: nodes.NodeNG) -> _Result:
    if isinstance(node, nodes.Tuple | nodes.List):
        parts = frozenset(part.as_string() for part in node.elts if isinstance(part, nodes.NodeNG))
        length = None if any(isinstance(part, nodes.Starred) for part in node.elts) else len(node.elts)
        return _Result(Shape("tuple" if isinstance(node, nodes.Tuple) else "list", length), "", parts)
    if isinstance(node, nodes.Dict):
        keys = [key.value for key, _ in node.items if isinstance(key, nodes.Const) and isinstance(key.value, str)]
        shape = Shape("dict", keys=frozenset(keys) if len(keys) == len(node.items) else None)
        return _Result(shape, "", frozenset(value.as_string() for _, value in node.items))
    if isinstance(node, nodes.ListComp | nodes.DictComp):
        return _Result(Shape("list" if isinstance(node, nodes.ListComp) else "dict"), "")
    is_none = isinstance(node, nodes.Const) and node.value is None
    return _Result(Shape("none") if is_none else None, node.as_string())


def _after_changes(shape: Shape | None, variable: nodes.Name) -> Shape | None:
    """astroid does not see a list or a dict change in place."""
    if shape is None or shape.kind not in ("list", "dict"):
        return shape
    keys = shape.keys
    for use in variable.frame().nodes_of_class(nodes.Name):
        user = use.parent if use.name == variable.name else None
        if isinstance(user, nodes.Attribute) and user.attrname in _RESIZES:
            return Shape(shape.kind)
        if isinstance(user, nodes.Call | nodes.Keyword) and shape.kind == "dict" and not keys:
            return Shape(shape.kind)  # an empty dict is handed over to be filled
        if isinstance(user, nodes.Subscript) and user.ctx is not astroid.Context.Load and keys is not None:
            key = user.slice.value if isinstance(user.slice, nodes.Const) else None
            keys = keys | {key} if isinstance(key, str) and user.ctx is astroid.Context.Store else None
    return Shape(shape.kind, shape.length, keys)


def _is_tested(variable: nodes.Name) -> bool:
    """Whether a test such as `is not None` or `isinstance` has ruled out some of the values that it was given."""
    for branch in variable.node_ancestors():
        test = branch.test if isinstance(branch, nodes.If | nodes.IfExp) else None
        for use in test.nodes_of_class(nodes.Name) if test else ():
            if use.name == variable.name and isinstance(use.parent, nodes.Compare | nodes.Call):
                return True
    return False


def _last_name(node: nodes.NodeNG) -> str:
    return str(node.as_string()).rpartition(".")[2]
