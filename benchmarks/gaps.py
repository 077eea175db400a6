"""Lists the public calls of a framework that may communicate, by ddplint's own effect analysis, and have no entry.

Usage: python benchmarks/gaps.py [--all] [--only REGEX] [--cache FOLDER] [--source FOLDER ...]

A call is public if a package's `__init__.py` or an `__all__` exports it, or its class. `gaps.toml` says why some are
left out of the catalog. The exit status is 1 if any other is found.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from importlib.util import find_spec
from pathlib import Path

from corpus import argument_parser, packages

from ddplint.catalog.load import load_catalog
from ddplint.engine.job import Job
from ddplint.engine.linking import link
from ddplint.program.program import Program
from ddplint.program.scopes import Scope, last_name
from ddplint.source.sources import Sources

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

REASONS = Path(__file__).with_name("gaps.toml")
_WHEELS = "accelerate|transformers|pytorch-lightning|megatron-core"


def linked(root: Path, folder: Path) -> Program:
    parents = (up / "__init__.py" for up in folder.parents if root in up.parents)
    files = tuple(sorted(map(str, [*folder.rglob("*.py"), *parents])))
    return link(Job(str(root), files, frozenset(files), load_catalog(), strategy="ddp"), Sources({}), None).program


def exported(program: Program) -> set[Scope]:
    found: set[Scope | None] = set()
    for module in program.names.modules.values():
        top = module.scope()
        names = set(top.body.bindings) if module.path.endswith("__init__.py") else set()
        listed = top.nodes[top.body.bindings["__all__"]] if "__all__" in top.body.bindings else None
        if listed and listed[0] == "sequence":
            names = {str(node[1]) for at in listed[2] if (node := top.nodes[at])[0] == "const"}
        found.update(one.scope for name in names if name[0] != "_" for one in program.names.bound(top, name))
    return {scope for scope in found if scope}


def gaps(program: Program) -> Iterator[tuple[str, str]]:
    """Each such call's dotted name, with the calls in it that may communicate."""
    public, catalog, hierarchy = exported(program), program.catalog, program.hierarchy
    for scope, sites in sorted(program.communicating.items()):
        owner, dotted = scope.owner, program.names.dotted(scope).removesuffix(".__init__")
        is_public = (owner in public or hierarchy.type_of(owner)) if owner else scope in public
        if not is_public or scope.kind == "class":
            continue
        if scope.name.startswith(("_", "<")) and scope.name not in ("__init__", "__call__", "__iter__", "__enter__"):
            continue
        kinds = hierarchy.types(owner) if owner else ()
        is_listed = any(catalog.has_member(kind.name, scope.name) for kind in kinds) or catalog.functions.get(dotted)
        if not is_listed:
            yield dotted, ", ".join(dict.fromkeys(filter(None, (last_name(scope.nodes, at) for at in sorted(sites)))))


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--all", action="store_true", help="also list the calls that are left out for a reason")
    parser.add_argument(
        "--source", type=Path, nargs="+", default=[], metavar="FOLDER", help="read these packages in place of the usual"
    )
    options = parser.parse_args()
    sources = [(folder.resolve().parent, folder.resolve()) for folder in options.source]
    if not sources:
        sources = [(one.root, one.root) for one in packages(options.only or f"^({_WHEELS})==", options.cache)]
        if not options.only and (torch := find_spec("torch")) and torch.origin:
            sources.append((Path(torch.origin).parents[1], Path(torch.origin).with_name("distributed")))
    reasons = tomllib.loads(REASONS.read_text())
    is_complete = True
    for root, folder in sources:
        counts = Counter[str]()
        for dotted, through in gaps(linked(root, folder)):
            excuses = (key for key, one in reasons.items() if any(fnmatchcase(dotted, name) for name in one["names"]))
            counts[reason := next(excuses, "open")] += 1
            if options.all or reason == "open":
                print(f"{reason:<12}{dotted}: {through}")
        print(f"{folder.name}: " + ", ".join(f"{counts[key]} {key}" for key in ("open", *reasons)), flush=True)
        is_complete &= not counts["open"]
    return 0 if is_complete else 1


if __name__ == "__main__":
    sys.exit(main())
