"""Whether a model is in its wrapper even in a job of one process, which the interpreter never considers."""

from __future__ import annotations

from ddplint.analysis.domain.values import Site
from ddplint.analysis.interpret.frames import Frame
from ddplint.analysis.matching.timeouts.expressions import entry_of, nodes_of
from ddplint.analysis.matching.timeouts.settings import origins


def calls_a_wrapper(root: Frame, site: Site) -> bool:
    frame = root.interpreter.root(site.scope)
    pending = [call.callee for call in nodes_of(frame, "call") if frame.site(call.position) == site][:1]
    for one in (choice for value in pending for choice in value.choices()):
        if entry_of(one).wraps:
            continue
        if not (given := origins(one)) or None in given:
            return False
        pending += [value for value in given if value and value not in pending]
    return bool(pending)
