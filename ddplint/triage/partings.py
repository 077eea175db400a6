"""The branches, exits and loops that can have sent the ranks to different places.

The hang has proved that the ranks differ, so none needs static evidence of that. Where there is some, it counts.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from ddplint.analysis.domain.guards import FALSE, TRUE
from ddplint.analysis.domain.joins import cause_of_guard
from ddplint.analysis.domain.summary import Control
from ddplint.analysis.domain.values import Site
from ddplint.analysis.interpret import control
from ddplint.analysis.interpret.frames import Frame, Ref
from ddplint.analysis.matching.timeouts.expressions import Expr
from ddplint.checks._code import Code
from ddplint.engine.inquiry import Inquiry
from ddplint.engine.stack import run_deep
from ddplint.finding import Location
from ddplint.ir.nodes import Id
from ddplint.limits import LimitReached
from ddplint.program.effects import Sites
from ddplint.program.lines import nodes_on
from ddplint.program.program import Program
from ddplint.program.scopes import Point
from ddplint.report.text import shown_path
from ddplint.triage import evidence
from ddplint.triage.constants import is_constant
from ddplint.triage.positions import Position
from ddplint.triage.words import processes

Reason = tuple[int, str]  # points, and why

MOST_POSITIONS = 8
MOST_CALLEES = 200  # that have returned, for one stack
_BETWEEN_TWO = ("send", "recv", "isend", "irecv", "batch_isend_irecv", "send_object_list", "recv_object_list")
_OF_CALLS = {
    "guarded": "only some ranks may reach {}",
    "alone": "the other ranks may never run {}",
    "together": "the ranks may give {} different arguments",
    "dispatch": "the ranks may call different functions in {}",
}


class Parting(NamedTuple):
    location: Location
    message: str
    reasons: list[Reason]

    @property
    def score(self) -> int:
        return sum(points for points, _ in self.reasons)


class _Suspect(NamedTuple):
    frame: Frame
    control: Control
    reason: Reason


class _Stack(NamedTuple):
    position: Position
    calls: list[Ref]  # outermost first

    @property
    def who(self) -> str:
        return processes([self.position])

    @property
    def is_gone(self) -> bool:
        return self.position.state == "passed" or not self.calls

    def at(self, frame: Frame) -> Id | None:
        return None if self.is_gone else next((one.position for one in self.calls if one.frame is frame), None)

    def callee(self, frame: Frame) -> Frame | None:
        return next((inner.frame for outer, inner in pairwise(self.calls) if outer.frame is frame), None)


def partings(positions: Sequence[Position], inquiry: Inquiry, some_are_unseen: bool) -> list[Parting]:
    """`positions` hold only frames of the source. `some_are_unseen`: further ranks are somewhere else."""
    largest = sorted(positions, key=lambda one: -one.headcount)
    kept = largest if len(largest) <= MOST_POSITIONS else [largest[0], *largest[1 - MOST_POSITIONS :]]
    return run_deep(lambda: _partings(kept, inquiry, some_are_unseen))


def _partings(positions: Sequence[Position], inquiry: Inquiry, some_are_unseen: bool) -> list[Parting]:
    stacks = [_Stack(one, [call for frame in one.frames for call in _call(inquiry, frame)]) for one in positions]
    suspects: list[_Suspect] = []
    sending = cache(_sending)
    for stack in stacks:
        others: list[_Stack | None] = [one for one in stacks if one is not stack]
        others += [None] * some_are_unseen
        for call in reversed(stack.calls) if not stack.is_gone else ():
            suspects += (*_on_the_way(stack, call, others), *_itself(stack, call, others))
            suspects += (*_supply(call), *_preparations(stack, call))
        suspects += _behind(stack, sending, some_are_unseen or any(one.position.state == "passed" for one in stacks))
    suspects = [one for suspect in suspects for one in (*_ends(suspect), suspect)]
    code, found = Code(inquiry.result.sources), dict[Location, Parting]()
    for suspect in sorted(suspects, key=lambda one: -one.reason[0]):
        location = code.locate(Site(suspect.frame.scope, suspect.control.span))
        if location not in found:
            found[location] = Parting(location, _message(code, suspect), [suspect.reason, *_divergence(suspect)])
    # One line can hold several, as `if a and b()` does. The last to be entered is the best.
    weakest_first = sorted(found.values(), key=lambda one: one.score)
    best = {(one.location.path, one.location.line): one for one in weakest_first}
    return [one for one in found.values() if best[one.location.path, one.location.line] is one]


def _call(inquiry: Inquiry, logged: evidence.Frame) -> Iterator[Ref]:
    """The node that a frame of a stack is running, if its line has any."""
    frames = inquiry.frames(logged.path, logged.line)
    named = [one for one in frames if (one.scope.name or "<module>") == logged.function]
    for frame in (named or frames)[-1:]:
        nodes = nodes_on(frame.scope, logged.line)
        sending = [at for at in nodes if at in frame.program.communicating.get(frame.scope, ())]
        yield from (Ref(frame, at, at) for at in (sending or nodes)[-1:])


def _controls(frame: Frame, position: Id) -> list[Control]:
    """What decides whether a node runs, and how often: also the exits behind it in a loop, and ends of the process."""
    summary = frame.summary
    last = _end_of_loops(frame, position)
    ends = [
        _end(frame, at) for at in sorted(frame.program.exiting.get(frame.scope, ())) if at < last and at != position
    ]
    return [*reversed(summary.controls(position)), *summary.ending_passes(position), *ends]


def _end(frame: Frame, position: Id) -> Control:
    return Control(position + 1, frame.summary.end, "exit", position, False, frame.site(position).span)


def _end_of_loops(frame: Frame, position: Id) -> Id:
    """Whatever lies before it may have run by the time that a node does."""
    return max((one.end for one in frame.summary.around(position) if one.kind == "loop"), default=position)


def _on_the_way(stack: _Stack, call: Ref, others: Sequence[_Stack | None]) -> Iterator[_Suspect]:
    """The controls of one frame of a stack, against where the other ranks are. None stands for unseen ranks."""
    frame, place = call.frame, _place(call.frame, call.position)
    loops = [one for one in frame.summary.around(call.position) if one.kind == "loop"]
    for one in _controls(frame, call.position):
        if one.kind in ("if", "handler"):
            points, fact = 5, f"it leads to {place}, in the stack of {stack.who}"
        elif one.kind == "loop":
            points, fact = 4, f"the loop holds {place}, in the stack of {stack.who}"
        else:
            points, fact = 5, f"a rank that leaves here misses {place}, in the stack of {stack.who}"
        # A rank that took an exit out of a loop is behind the loop, even if it stood before the exit.
        loop = next((loop for loop in loops if loop.start <= one.test < loop.end <= one.end), None)
        start = loop.start if loop and one.kind != "continue" else one.start
        for other in others:
            at = other.at(frame) if other else None
            if other is None:
                yield _Suspect(frame, one, (points - 1, f"{fact}, and no stack shows the other ranks there"))
            elif other.is_gone:
                gone = "moved on" if other.position.state == "passed" else "left the source"
                yield _Suspect(frame, one, (points, f"{fact}, while {other.who} had {gone}"))
            elif at is None:
                more = 1 if _may_have_passed(other, stack) else -2
                yield _Suspect(frame, one, (points + more, f"{fact}, while that of {other.who} is in other functions"))
            elif not start <= at < one.end and (one.kind != "return" or at >= start):
                is_opposite = frame.summary.are_alternatives(one.start, at) and one.kind == "if"
                more = 2 if is_opposite or start <= _end_of_loops(frame, at) else -2
                why = f"{fact}, but not {_place(frame, at)}, in that of {other.who}"
                yield _Suspect(frame, one, (points + more, why))
        if one.kind == "loop" or (one.kind != "if" and any(loop.start <= one.test < loop.end for loop in loops)):
            yield _Suspect(frame, one, (3, f"it can put the ranks in different passes of the loop around {place}"))


def _may_have_passed(other: _Stack, stack: _Stack) -> bool:
    """Whether some ranks can have made the call at which a stack forks from theirs. If not, they parted before it."""
    for own, theirs in zip(stack.calls, other.calls, strict=False):
        if own.frame is not theirs.frame:
            return True
        if own.position != theirs.position:
            is_apart = own.frame.summary.are_alternatives(own.position, theirs.position)
            return not is_apart and own.position < _end_of_loops(own.frame, theirs.position)
        if _end_of_loops(own.frame, own.position) > own.position:
            return True
    return True


def _itself(stack: _Stack, call: Ref, others: Sequence[_Stack | None]) -> Iterator[_Suspect]:
    """A call of a stack, where no branch need be at fault."""
    frame, at = call.frame, call.position
    beside = [other for other in others if other and other.at(frame) == at]

    def suspect(kind: str, points: int, why: str) -> _Suspect:
        return _Suspect(frame, Control(at, at + 1, kind, at, False, frame.site(at).span), (points, why))

    if others and not beside:
        alone = f"it is in the stack of {stack.who}, and in no other"
        # A branch on the rank is mostly meant, and then the fault is the call in it.
        yield from filter(_is_divided, [suspect("guarded", 3, alone)])
        yield from [suspect("alone", 2, alone)] * (call is stack.calls[-1])
    elif call is stack.calls[-1] and not others:
        yield suspect("together", 4, "every rank stands here")
    for other in beside:
        own, theirs = stack.callee(frame), other.callee(frame)
        if own and theirs and own is not theirs:
            names = f"`{own.scope.qualname}` on {stack.who}, but `{theirs.scope.qualname}` on {other.who}"
            yield suspect("dispatch", 5, f"it runs {names}")


def _ends(suspect: _Suspect) -> Iterator[_Suspect]:
    """Of a call that may end the process, the ends within it."""
    program, pending = suspect.frame.program, [Point(suspect.frame.scope, suspect.control.test)]
    for scope, at in pending if suspect.control.kind == "exit" else ():
        callees = program.graph.reached(scope, at)
        inner = [Point(callee, end) for callee in callees for end in sorted(program.exiting.get(callee, ()))]
        pending += [one for one in inner if one not in pending and len(pending) < MOST_CALLEES]
        if not inner:
            frame = suspect.frame.interpreter.root(scope)
            yield _Suspect(frame, _end(frame, at), suspect.reason)


def _supply(call: Ref) -> Iterator[_Suspect]:
    """What decides how many items a generator gives to a loop around a call."""
    frame, graph = call.frame, call.frame.program.graph
    why = f"it decides how many items the loop around {_place(frame, call.position)} gets"
    for loop in (one for one in frame.summary.around(call.position) if one.kind == "loop"):
        for scope in (scope for at in frame.summary.slice(loop.test) for scope in graph.reached(frame.scope, at)):
            inner = frame.interpreter.root(scope)
            yields = (at for at, node in enumerate(inner.nodes) if node[0] == "yield")
            yield from (_Suspect(inner, one, (5, why)) for at in yields for one in _controls(inner, at))


def _behind(stack: _Stack, sending: Callable[[Program], Sites], some_went_on: bool) -> Iterator[_Suspect]:
    """What decides the operations that a rank may have sent before, also in functions that have returned."""
    pending = [
        (frame, frame.summary.end if some_went_on else _end_of_loops(frame, at), frame.summary.controls(at))
        for frame, at in ((call.frame, call.position) for call in reversed(stack.calls))
    ]
    seen = {frame.scope for frame, *_ in pending}
    for frame, end, passed in pending:
        for at in sorted(at for at in sending(frame.program).get(frame.scope, ()) if at < end):
            why = f"it decides how often {_place(frame, at)} communicates, which can leave the ranks out of step"
            yield from (_Suspect(frame, one, (3, why)) for one in _controls(frame, at) if one not in passed)
            for callee in frame.program.graph.reached(frame.scope, at):
                if callee not in seen and len(seen) < MOST_CALLEES:
                    seen.add(callee)
                    pending.append((frame.interpreter.root(callee), len(callee.nodes), ()))


def _sending(program: Program) -> Sites:
    """The nodes that may communicate, be it only between two ranks."""
    direct = [
        Point(scope, call)
        for name in _BETWEEN_TWO
        for scope in program.names.mentioning(name)
        for at in scope.named(name)
        for call in scope.calls_of(at)
        if any(one.name == f"torch.distributed.{name}" for one in program.graph.callees(scope, call))
    ]
    found = program.effects.closure(direct)
    return found | {scope: sites | found.get(scope, set()) for scope, sites in program.communicating.items()}


def _preparations(stack: _Stack, call: Ref) -> Iterator[_Suspect]:
    """Earlier branches that are known to divide the ranks, and may have left them in different states."""
    frame = call.frame
    why = f"what it runs before {_place(frame, call.position)}, in the stack of {stack.who}, may change what that sends"
    for one in frame.summary.regions:
        if one.kind == "if" and one.end <= call.position and _changes_state(frame, one):
            suspect = _Suspect(frame, one, (-2, why))  # so that it ranks with the weakest
            if _is_divided(suspect):
                yield suspect


def _changes_state(frame: Frame, region: Control) -> bool:
    statements = (frame.nodes[at] for at in frame.scope.body.statements if region.start <= at < region.end)
    if any(node[0] == "call" and frame.nodes[node[1]][0] == "attribute" for node in statements):
        return True
    return any(node[0] in ("store", "set item") for node in frame.nodes[region.start : region.end])


def _place(frame: Frame, position: Id) -> str:
    return f"{shown_path(frame.scope.module.path)}:{frame.site(position).span[0]}"


def _tests(suspect: _Suspect) -> list[Control]:
    """The control itself, or the branches around an exit, innermost first."""
    if suspect.control.kind in ("if", "loop", "try", "handler"):
        return [suspect.control]
    if suspect.control.kind in ("alone", "together", "dispatch"):
        return []
    around = suspect.frame.summary.around(suspect.control.test)
    return [one for one in reversed(around) if one.kind in ("if", "handler")]


def _message(code: Code, suspect: _Suspect) -> str:
    scope, kind = suspect.frame.scope, suspect.control.kind
    quoted, *tests = (code.condition(Site(scope, one.span)) for one in (suspect.control, *_tests(suspect)))
    if kind == "if":
        return f"the ranks may disagree on {quoted}"
    if kind in _OF_CALLS:
        return _OF_CALLS[kind].format(code.quote(Site(scope, suspect.control.span)))
    if kind == "loop":
        return f"the ranks may run the loop on {quoted} a different number of times"
    if kind in ("try", "handler"):
        return f"{quoted} may have caught an error on some ranks only"
    return f"some ranks may have left by {quoted}" + (f", under {tests[0]}" if tests else "")


def _is_divided(suspect: _Suspect) -> bool:
    return any(points > 0 for points, _ in _divergence(suspect))


def _divergence(suspect: _Suspect) -> Iterable[Reason]:
    frame, tests = suspect.frame, _tests(suspect)
    frame.interpreter.renew_limits()
    try:
        guards = [control.passes(frame, one, one.end) for one in tests]
        is_fixed = all(is_constant(Expr(frame, one.test)) for one in tests)
    except (LimitReached, RecursionError):
        return []
    if cause := next(filter(None, map(cause_of_guard, guards)), None):
        return [(5, f"it depends on {cause.origin}" + "".join(f", if {one}" for one in cause.assumptions))]
    if tests and is_fixed:
        return [(-5, "against it: it depends only on constants and options, which all ranks share")]
    if tests and all(one.kind == "if" for one in tests) and {*guards} <= {TRUE, FALSE}:
        return [(-2, "against it: the code seems to give every rank the same answer")]
    if guards and all(guard.atoms("agreed") for guard in guards):
        return [(-2, "against it: it depends on the result of a collective, which all ranks share")]
    return []
