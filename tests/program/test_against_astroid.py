"""Imports and method order in seeded random projects, with astroid as an independent oracle."""

import ast
import sys
from random import Random

import astroid
import pytest

from ddplint.catalog.load import load_catalog
from ddplint.ir.statements import lower_module
from ddplint.program.hierarchy import Hierarchy
from ddplint.program.names import Names

CATALOG = load_catalog()
# Each may import from those before it, so that every project could run.
MODULES = ["acme.base", "acme.sub.deep", "acme.sub.wide", "acme.sub", "acme.top", "acme", "acme_tools", "acme_main"]
PACKAGES = ("acme", "acme.sub")
METHODS = ("save", "load", "step")
WORK = "def work():\n    pass\n"


def file_of(module):
    return module.replace(".", "/") + ("/__init__.py" if module in PACKAGES else ".py")


def resolver(project, files):
    project.write(files)
    lowered = {str(project.root / name): lower_module(ast.parse(text)) for name, text in files.items()}
    return Names(str(project.root), lowered, (), CATALOG)


@pytest.fixture
def oracle(project, monkeypatch):
    """Gives astroid's tree of a module. astroid keeps what it has read, by name."""
    monkeypatch.setattr(sys, "path", [str(project.root), *sys.path])
    manager = astroid.MANAGER
    yield lambda module: manager.ast_from_file(str(project.root / file_of(module)), module)
    manager._mod_file_cache.clear()
    for name in MODULES:
        manager.astroid_cache.pop(name, None)
    astroid.interpreter._import.spec._find_spec.cache_clear()
    for finder in astroid.interpreter._import.spec._SPEC_FINDERS:
        getattr(finder.find_module, "cache_clear", lambda: None)()


def spelled(dice, importer, origin):
    """The origin's name in a `from`, absolute or relative."""
    package, parts = (importer if importer in PACKAGES else importer.rpartition(".")[0]).split("."), origin.split(".")
    if package[0] != parts[0] or dice.random() < 0.4:
        return origin
    shared = max(count for count in range(1, len(package) + 1) if package[:count] == parts[:count])
    return "." * (len(package) - shared + 1) + ".".join(parts[shared:])


def an_import(dice, importer, origin, exported, alias):
    """A statement, and the classes that it brings within reach, by the expression for each."""
    name = dice.choice(sorted(exported))
    parent, _, last = origin.rpartition(".")
    source = spelled(dice, importer, origin)
    forms = [
        (f"from {source} import {name}", {name: exported[name]}),
        (f"from {source} import {name} as {alias}", {alias: exported[name]}),
        (f"from {source} import *", exported),
        (f"import {origin} as {alias.lower()}", {f"{alias.lower()}.{name}": exported[name]}),
        (f"import {origin}", {f"{origin}.{name}": exported[name]}),
    ]
    if parent:
        statement = f"from {spelled(dice, importer, parent)} import {last} as {alias.lower()}"
        forms.append((statement, {f"{alias.lower()}.{name}": exported[name]}))
    return dice.choice(forms)


def generated(seed):
    """The files, and the expressions in each module that name a class. Live classes keep the hierarchies legal."""
    dice, files, exports, probes = Random(seed), {}, {}, {}
    for number, module in enumerate(MODULES):
        lines, visible = [], {}
        for count in range(3 if exports else 0):
            origin = dice.choice(sorted(exports))
            statement, brought = an_import(dice, module, origin, exports[origin], f"Alias{number}{count}")
            lines.append(statement)
            visible |= brought
        for name in (f"Class{number}{letter}" for letter in "abc"):
            bases = dice.sample(sorted(visible), min(len(visible), dice.randrange(4)))
            try:
                live = type(name, tuple(visible[base] for base in bases), {})
            except TypeError:
                bases, live = bases[:1], type(name, (visible[bases[0]],), {})
            visible[name] = live
            methods = "".join(f"\n    def {one}(self): pass" for one in dice.sample(METHODS, dice.randrange(3)))
            lines.append(f"class {name}({', '.join(bases)}):\n    pass{methods}")
        probes[module] = sorted(visible)
        lines += [f"_probe{at} = {expression}" for at, expression in enumerate(probes[module])]
        files[file_of(module)] = "\n".join(lines) + "\n"
        exports[module] = {name: live for name, live in visible.items() if "." not in name}
    return files, probes


def inferred(tree, name):
    [found] = set(tree.igetattr(name))
    return found


@pytest.mark.parametrize("seed", range(12))
def test_names_and_method_order(project, oracle, seed):
    files, probes = generated(seed)
    names = resolver(project, files)
    hierarchy = Hierarchy(names)
    for module, expressions in probes.items():
        scope = names.modules[str(project.root / file_of(module))].scope()
        for at, expression in enumerate(expressions):
            theirs, [ours] = inferred(oracle(module), f"_probe{at}"), names.bound(scope, f"_probe{at}")
            assert names.dotted(ours.scope) == theirs.qname(), (module, expression)
            order = theirs.mro()[:-1]
            assert list(map(names.dotted, hierarchy.order(ours.scope))) == [one.qname() for one in order]
            for method in METHODS:
                found = hierarchy.member(ours.scope, method)
                expected = next((one[method].qname() for one in order if method in one), None)
                assert (found and names.dotted(found.scope)) == expected


@pytest.mark.parametrize("seed", range(4))
def test_subclasses(project, oracle, seed):
    names = resolver(project, generated(seed)[0])
    hierarchy = Hierarchy(names)
    theirs = [node for module in MODULES for node in oracle(module).nodes_of_class(astroid.nodes.ClassDef)]
    for cls in names.functions_named({node.name for node in theirs}):
        expected = {node.qname() for node in theirs if names.dotted(cls) in [one.qname() for one in node.mro()[1:]]}
        assert set(map(names.dotted, hierarchy.subclasses(cls))) == expected


def home_of_work(project, files):
    names = resolver(project, {"main.py": "from lib import work\n", **files})
    [found] = names.bound(names.modules[str(project.root / "main.py")].scope(), "work")
    return found.scope and found.scope.module.name


# astroid ignores `__all__` in a star import, so these have their answers written out.
@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (WORK, "lib.b"),
        ("__all__ = ['work']\n" + WORK, "lib.b"),
        ("__all__ = [\n    'other',\n]\n" + WORK, "lib.a"),
        ("__all__ = ['other']\n__all__ += ['work']\n" + WORK, "lib.b"),
        ("__all__ = ['other'] + more\n" + WORK, "lib.b"),
    ],
)
def test_the_last_star_that_exports_a_name_wins(project, second, expected):
    files = {"lib/__init__.py": "from .a import *\nfrom .b import *\n", "lib/a.py": WORK, "lib/b.py": second}
    assert home_of_work(project, files) == expected


def test_a_star_through_modules_that_only_pass_it_on(project):
    files = {"lib/__init__.py": "from .api import *\n", "lib/api.py": "from far import *\n", "lib/work.py": ""}
    assert home_of_work(project, {**files, "far.py": WORK}) == "far"
