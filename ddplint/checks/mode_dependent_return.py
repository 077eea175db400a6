"""DDP202: `forward` returns something different in train mode and in eval mode."""

from __future__ import annotations

from collections.abc import Iterator

from ddplint.analysis.results.forwards import mode_shapes
from ddplint.finding import Finding, Step
from ddplint.project import Module, Project


def check_module(module: Module, project: Project) -> Iterator[Finding]:
    for shapes in mode_shapes(module.tree, module.source.text):
        location = module.source.locate(shapes.test)
        yield Finding(
            "DDP202",
            location,
            f"`{shapes.scope}` {'returns' if shapes.certain else 'can return'} {shapes.train.describe()} "
            f"in train mode but {shapes.eval.describe()} in eval mode; "
            "code that is written for one result may not suit the other",
            steps=(Step("condition", location, "the mode decides the result here"),),
            help="switch modes on all ranks together, or return the same structure in both modes",
            scope=shapes.scope,
        )
