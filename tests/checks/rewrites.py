"""Rewrites that keep a program's behaviour.

`renamed` gives variables and parameters meaningless names. `lengthened` pads every function to the size of real code.
`buried` puts each call of a torch collective, and each rank, five helpers deep in another file.
"""

import ast

Trees = dict[str, ast.Module]
BURIED = ("get_rank", "barrier", "all_reduce", "broadcast", "all_gather", "all_gather_object", "broadcast_object_list")
DEPTH = 5
PADDING = ast.parse(
    "from os import getenv as setting_\nnotes_ = []\n"
    + "".join(
        f"if setting_('OPTION_{n}'):\n    notes_.append({n})\nnotes_.append(len(notes_) + {n})\n" for n in range(20)
    )
).body


def functions(trees: Trees) -> list[ast.FunctionDef]:
    return [node for tree in trees.values() for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]


def renamed(trees: Trees) -> None:
    """Leaves alone what may be passed by keyword, and the parameters of methods, which a framework may call."""
    nodes = [node for tree in trees.values() for node in ast.walk(tree)]
    kept = {"self", "cls"} | {node.arg for node in nodes if isinstance(node, ast.keyword)}
    kept |= {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler)}
    kept |= {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
    kept |= {name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
    names: dict[str, str] = {}
    for statement in (statement for tree in trees.values() for statement in tree.body):
        is_class = isinstance(statement, ast.ClassDef)
        for function in statement.body if isinstance(statement, ast.ClassDef) else [statement]:
            if not isinstance(function, ast.FunctionDef):
                continue
            inside = list(ast.walk(function))
            parameters = {node.arg for node in inside if isinstance(node, ast.arg)}
            stored = {node.id for node in inside if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
            own = (stored - parameters if is_class else stored | parameters) - kept
            for node in inside:
                field = "arg" if isinstance(node, ast.arg) else "id"
                if isinstance(node, ast.arg | ast.Name) and (name := getattr(node, field)) in own:
                    setattr(node, field, names.setdefault(name, f"v{len(names)}"))


def lengthened(trees: Trees) -> None:
    for function in functions(trees):
        function.body[:0] = PADDING


def buried(trees: Trees) -> None:
    for tree in trees.values():
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            if (name := ast.unparse(call.func)).startswith("dist.") and name[5:] in BURIED:
                call.func = ast.Attribute(ast.Name("plumbing"), f"step{BURIED.index(name[5:])}_0")
        tree.body.insert(0, ast.Import([ast.alias("plumbing")]))
    helpers = ["import torch.distributed as dist"]
    for n, name in enumerate(BURIED):
        for depth, callee in enumerate([*(f"step{n}_{depth}" for depth in range(1, DEPTH)), f"dist.{name}"]):
            helpers.append(f"def step{n}_{depth}(*args, **kwargs):\n    return {callee}(*args, **kwargs)")
    trees["plumbing.py"] = ast.parse("\n".join(helpers))


def rewritten(files, rewrite):
    trees = {name: ast.parse(text) for name, text in files.items()}
    rewrite(trees)
    return {name: ast.unparse(tree) for name, tree in trees.items()}
