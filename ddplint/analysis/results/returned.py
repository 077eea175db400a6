"""Infers with astroid what a `forward` returns in each mode. It sees one function at a time, and no import."""

import ast
from collections.abc import Iterator

import astroid
from astroid import nodes
from astroid.manager import AstroidManager
from astroid.util import safe_infer

from ddplint.analysis.results.contrast import Result
from ddplint.analysis.results.one_mode import source_in_mode
from ddplint.analysis.results.shapes import Shape
from ddplint.analysis.results.syntax import Def, dotted, functions, receiver, statements

_TENSOR, _UNKNOWN = Shape("tensor"), Shape("unknown")
_MAX_STEPS, _MAX_DEPTH, _MAX_QUOTE = 400, 60, 40
_KEEP_THE_RESULT = {"staticmethod", "classmethod", "no_grad", "inference_mode", "autocast"}
_RESIZES = {"append", "extend", "insert", "pop", "remove", "update", "setdefault", "clear"}
# Operations and layers that give several results, or none that is a tensor.
_NOT_ONE_TENSOR = {"split", "chunk", "unbind", "topk", "sort", "max", "min", "size", "tolist", "meshgrid", "unique"}
_NOT_ONE_TENSOR |= {"checkpoint", "apply", "Identity", "LSTM", "LSTMCell", "GRU", "RNN", "MultiheadAttention"}


def results(tree: ast.Module, methods: dict[str, Def]) -> tuple[list[Result], list[Result]]:
    """Gives what `forward` can return in train mode, and in eval mode."""
    # astroid makes its managers itself, so the refusal goes on their class, and only for a while.
    original, AstroidManager.ast_from_module_name = AstroidManager.ast_from_module_name, _refuse_import
    try:
        train, evaluation = (_Inference(tree, methods, mode).returns(methods["forward"]) for mode in (True, False))
    except (astroid.AstroidError, RecursionError):
        return [], []
    finally:
        AstroidManager.ast_from_module_name = original
    return train, evaluation


def _refuse_import(manager: AstroidManager, modname: str | None, *_: object, **__: object) -> nodes.Module:
    if modname != "builtins":
        raise astroid.AstroidImportError(modname=modname)
    return manager.builtins_module


class _Inference:
    def __init__(self, tree: ast.Module, methods: dict[str, Def], training: bool) -> None:
        self._self = receiver(methods["forward"])
        self._callees = functions(tree) | {f"{self._self}.{name}": method for name, method in methods.items()}
        self._torch = set(_torch_names(tree))
        self._layers = _tensor_layers(methods["__init__"], self._torch) if "__init__" in methods else {}
        self._training = training
        self._active: list[Def | nodes.NodeNG] = []
        self._steps = 0

    def returns(self, function: Def) -> list[Result]:
        if function in self._active:
            return [Result(_UNKNOWN)]
        definition = astroid.parse(source_in_mode(function, self._training), apply_transforms=False).body[0]
        self._active.append(function)
        exits = definition.nodes_of_class(nodes.Return, skip_klass=nodes.FunctionDef)
        found = [result for exit in exits for result in self._results(exit.value or nodes.Const(None))]
        self._active.pop()
        return [Result(_UNKNOWN)] if definition.is_generator() else found

    def _results(self, node: nodes.NodeNG) -> list[Result]:
        self._steps += 1
        if self._steps > _MAX_STEPS or len(self._active) > _MAX_DEPTH:
            return [Result(_UNKNOWN)]
        if node in self._active:
            return []  # a loop feeds the value back: the other assignments decide
        self._active.append(node)
        found = list(dict.fromkeys(self._explore(node)))
        self._active.pop()
        return found

    def _explore(self, node: nodes.NodeNG) -> Iterator[Result]:
        if isinstance(node, nodes.IfExp):
            yield from self._results(node.body) + self._results(node.orelse)
        elif isinstance(node, nodes.Name):
            for binding in [node] if _is_tested(node) else node.lookup(node.name)[1] or [node]:
                for result in self._bound(binding, Result(Shape("unknown", origin=f"`{node.name}`"))):
                    yield result._replace(shape=_after_changes(result.shape, node), text=node.name)
        elif isinstance(node, nodes.Call) and (callee := self._callee(node)):
            yield from self.returns(callee)
        elif isinstance(node, nodes.Call) and node.func.as_string() == "super().forward":
            yield Result(_UNKNOWN, node.as_string())  # an override mostly returns what its base does
        else:
            shape, text = self._shape(node), node.as_string()
            name = node.func.as_string() if isinstance(node, nodes.Call) else ""
            root = name.partition(".")[0]
            opaque = not shape and root.isidentifier() and root not in self._torch
            opaque = opaque and (root == self._self or root not in node.frame().locals)
            quote = name or text
            quote = quote if len(quote) <= _MAX_QUOTE else f"...{quote[-_MAX_QUOTE:]}"
            if shape is None or shape.kind == "object":
                shape = (shape or _UNKNOWN)._replace(origin=f"the result of `{quote}`" if name else f"`{quote}`")
            arguments = [*node.args, *node.keywords] if name else []
            combines = sum(any(self._variables(argument)) for argument in arguments) > 1
            parts = _parts(node, shape)
            yield Result(shape, text, parts, text, frozenset() if parts else self._sources(node), opaque, combines)

    def _bound(self, binding: nodes.NodeNG, unknown: Result) -> list[Result]:
        statement = None if isinstance(binding, nodes.Name) else binding.parent
        if isinstance(statement, nodes.Assign | nodes.AnnAssign | nodes.NamedExpr) and statement.value:
            return self._results(statement.value)
        if isinstance(statement, nodes.AugAssign):
            earlier = (found for found in binding.scope().locals.get(binding.name, ()) if found.lineno < binding.lineno)
            first = next((self._bound(found, unknown) for found in earlier), [])
            return [unknown if result.shape.origin else Result(Shape(result.shape.kind)) for result in first]
        if isinstance(statement, nodes.Arguments) and binding in statement.args:
            annotation = statement.annotations[statement.args.index(binding)]
            return [Result(_TENSOR) if annotation and annotation.as_string().split(".")[-1] == "Tensor" else unknown]
        if statement and (shape := _literal(inferred := safe_infer(binding))):
            return [Result(shape, parts=_parts(inferred, shape))]
        if isinstance(statement, nodes.Tuple) and isinstance(statement.parent, nodes.Assign):
            whole = [result for result in self._results(statement.parent.value) if result.opaque]
            if whole:
                origin = f"item {statement.elts.index(binding)} of {whole[0].shape.origin}"
                return [whole[0]._replace(shape=Shape("unknown", origin=origin))]
        return [unknown]

    def _shape(self, node: nodes.NodeNG) -> Shape | None:
        if isinstance(node, nodes.Subscript | nodes.UnaryOp):
            return _TENSOR if self._is_tensor(next(node.get_children())) else None
        if isinstance(node, nodes.BinOp) and node.op in ("/", "-", "@", "**"):
            return _TENSOR
        if isinstance(node, nodes.BinOp):
            kinds = {result.shape.kind for operand in node.get_children() for result in self._results(operand)}
            joined = [Shape(kind) for kind in ("tuple", "list", "dict") if kind in kinds]
            return _literal(safe_infer(node)) or joined[0] if joined else _TENSOR if "tensor" in kinds else None
        return self._called(node) if isinstance(node, nodes.Call) else _literal(node)

    def _called(self, call: nodes.Call) -> Shape | None:
        path = (name := call.func.as_string()).split(".")
        if path[-1] in ("dict", "OrderedDict"):
            keys = sorted(keyword.arg or "" for keyword in call.keywords)
            return Shape("dict", keys=None if call.args or "" in keys else tuple(keys))
        if name in ("tuple", "list"):
            return Shape(name)
        if path[-1] in _NOT_ONE_TENSOR or path[:-1] == [self._self]:
            return _TENSOR if self._layers.get(name) else None
        if path[-1][:1].isupper():
            return Shape("object")
        is_method = isinstance(call.func, nodes.Attribute) and self._is_tensor(call.func.expr)
        return _TENSOR if is_method or path[0] in self._torch else None

    def _callee(self, call: nodes.Call) -> Def | None:
        found = self._callees.get(call.func.as_string())
        decorators = (dotted(getattr(node, "func", node)) for node in (found.decorator_list if found else ()))
        return found if {name.split(".")[-1] for name in decorators} <= _KEEP_THE_RESULT else None

    def _is_tensor(self, node: nodes.NodeNG) -> bool:
        return all(result.shape == _TENSOR for result in self._results(node))

    def _variables(self, node: nodes.NodeNG) -> list[nodes.Name]:
        names = node.nodes_of_class(nodes.Name)
        return [use for use in names if use.name != self._self and use.name in use.frame().locals]

    def _sources(self, node: nodes.NodeNG) -> frozenset[str]:
        reached = [node]
        for value in reached:
            bindings = (binding.statement() for use in self._variables(value) for binding in use.lookup(use.name)[1])
            reached += {s.value for s in bindings if isinstance(s, nodes.Assign | nodes.AugAssign)} - set(reached)
        calls = (call for value in reached for call in value.nodes_of_class(nodes.Call) if call is not node)
        return frozenset(call.as_string() for call in calls)


def _torch_names(tree: ast.Module) -> Iterator[str]:
    for node in statements(tree.body):
        if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and not node.level):
            for alias in node.names:
                if (getattr(node, "module", None) or alias.name).split(".")[0] == "torch":
                    yield alias.asname or alias.name.split(".")[0]


def _tensor_layers(constructor: Def, torch_names: set[str]) -> dict[str, bool]:
    """Tells for each attribute whether the constructor only ever puts there a layer of torch that gives one tensor."""
    layers: dict[str, bool] = {}
    for node in statements(constructor.body):
        if isinstance(node, ast.Assign):
            targets, values = (getattr(side, "elts", [side]) for side in (node.targets[0], node.value))
            for target, value in zip(map(dotted, targets), values, strict=False):
                made = dotted(getattr(value, "func", None)).split(".")
                is_layer = made[0] in torch_names and made[-1][:1].isupper() and made[-1] not in _NOT_ONE_TENSOR
                layers[target] = layers.get(target, True) and is_layer
    return layers


def _literal(node: nodes.NodeNG) -> Shape | None:
    if isinstance(node, nodes.Tuple | nodes.List):
        length = None if any(isinstance(part, nodes.Starred) for part in node.elts) else len(node.elts)
        return Shape("tuple" if isinstance(node, nodes.Tuple) else "list", length)
    if isinstance(node, nodes.Dict):
        keys = [key.value for key, _ in node.items if isinstance(key, nodes.Const) and isinstance(key.value, str)]
        return Shape("dict", keys=tuple(sorted(set(keys))) if len(keys) == len(node.items) else None)
    if isinstance(node, nodes.ListComp | nodes.DictComp):
        return Shape("list" if isinstance(node, nodes.ListComp) else "dict")
    return Shape("none") if isinstance(node, nodes.Const) and node.value is None else None


def _parts(node: nodes.NodeNG, shape: Shape) -> frozenset[str]:
    held = [value for _, value in node.items] if isinstance(node, nodes.Dict) else getattr(node, "elts", [])
    keywords = [keyword.value for keyword in getattr(node, "keywords", ()) if shape.kind == "dict"]
    return frozenset(part.as_string() for part in (*held, *keywords) if isinstance(part, nodes.NodeNG))


def _after_changes(shape: Shape, variable: nodes.Name) -> Shape:
    """astroid does not see a list or a dict change in place."""
    for use in variable.frame().nodes_of_class(nodes.Name) if shape.kind in ("list", "dict") else ():
        user = use.parent if use.name == variable.name else None
        is_filled = isinstance(user, nodes.Call | nodes.Keyword) and shape.keys == ()  # handed over while empty
        if is_filled or (isinstance(user, nodes.Attribute) and user.attrname in _RESIZES):
            return Shape(shape.kind)
        if isinstance(user, nodes.Subscript) and user.ctx is not astroid.Context.Load and shape.keys is not None:
            key = user.slice.value if isinstance(user.slice, nodes.Const) else None
            is_added = isinstance(key, str) and user.ctx is astroid.Context.Store
            shape = Shape("dict", keys=tuple(sorted({*shape.keys, str(key)})) if is_added else None)
    return shape


def _is_tested(variable: nodes.Name) -> bool:
    """A test such as `is not None` or `isinstance` may have ruled out some of the values that it was given."""
    tests = (branch.test for branch in variable.node_ancestors() if isinstance(branch, nodes.If | nodes.IfExp))
    uses = (use for test in tests for use in test.nodes_of_class(nodes.Name) if use.name == variable.name)
    return any(isinstance(use.parent, nodes.Compare | nodes.Call) for use in uses)
