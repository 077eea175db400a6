"""The timeout questions, and the scopes in which each can have an answer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from ddplint.analysis.interpret.frames import Frame
from ddplint.analysis.matching.timeouts import dropped, ignored, subgroups, units
from ddplint.analysis.matching.timeouts.candidates import TimeoutCandidate
from ddplint.analysis.matching.timeouts.variables import Variables
from ddplint.program.hierarchy import is_generated
from ddplint.program.program import Program
from ddplint.program.scopes import Scope


def questions(
    program: Program, variables: Variables
) -> Iterator[tuple[Scope, Callable[[Frame], Iterable[TimeoutCandidate]]]]:
    takers = program.effects.calls(lambda entry: entry.timeout or entry.handlers)
    scopes = {
        *program.creating,
        *(one.scope for one in takers),
        *program.spelling("imeout"),
        *program.spelling("TIMEOUT"),
    }
    for scope in sorted(scope for scope in scopes if not is_generated(scope)):
        yield from ((scope, one) for one in (dropped.drops, ignored.ignored, subgroups.misses, units.misfits))
    yield from ((scope, variables.in_code) for scope in variables.scopes())
    yield from ((scope, dropped.unread) for scope in sorted(program.creating)[:1])
