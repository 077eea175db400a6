"""Whether a model is in its wrapper even in a job of one process, which the interpreter never considers."""

from __future__ import annotations

from ddplint.analysis.domain.values import Site
from ddplint.analysis.interpret.frames import Frame
from ddplint.analysis.matching.timeouts.expressions import Expr, callers, entry_of, helpers, nodes_of, passed
from ddplint.analysis.matching.timeouts.settings import sources


def calls_a_wrapper(root: Frame, site: Site) -> bool:
    frame = root.interpreter.root(site.scope)
    pending = [call.callee for call in nodes_of(frame, "call") if frame.site(call.position) == site][:1]
    for one in (choice for value in pending for choice in value.choices()):
        if entry_of(one).wraps:
            continue
        if one.node[0] == "parameter":
            given = [passed(call, one.name, names) for call in callers(one.frame) for _, names in helpers(call)]
        else:
            given = [source.value or "unknown" for source in sources(one)]
        if not given or not all(isinstance(value, Expr) for value in given):
            return False
        pending += [value for value in given if isinstance(value, Expr) and value not in pending]
    return bool(pending)
