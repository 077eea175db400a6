"""What models may ask about the place of a call."""

from __future__ import annotations

from collections.abc import Iterator

from ddplint.analysis.domain.events import Branch
from ddplint.analysis.domain.guards import FALSE, Guard, Guards
from ddplint.analysis.domain.values import Operand, Site
from ddplint.analysis.interpret import control, dispatch, races
from ddplint.analysis.interpret.dispatch import Target, targets
from ddplint.analysis.interpret.frames import Frame, Ref
from ddplint.analysis.models import distributed
from ddplint.analysis.models.context import NO_ENTRY, Call
from ddplint.ir.nodes import Id, operands
from ddplint.program import library
from ddplint.program.objects import Object
from ddplint.program.program import Program
from ddplint.program.scopes import Scope


class At(Ref):
    __slots__ = ()

    def __init__(self, frame: Frame, position: Id) -> None:
        super().__init__(frame, position, position)

    @property
    def program(self) -> Program:
        return self.frame.program

    @property
    def guards(self) -> Guards:
        return self.frame.guards

    @property
    def site(self) -> Site:
        return self.frame.site(self.position)

    @property
    def subject(self) -> Scope:
        return self.frame.stack(self.position)[-1].frame.scope

    def call(self, target: Target) -> Call:
        callee = Object("member" if " " in target.callee else "external", name=target.callee)
        entry = library.entry_of(self.program.catalog, callee) or NO_ENTRY
        return Call(self, target.callee or f". {target.name}", entry, target.arguments, target.receiver)

    def calls(self) -> list[Call]:
        return [self.call(target) for target in targets(self.frame, self.position) if target.callee]

    def is_muted(self, what: str) -> bool:
        return any(
            what in one.frame.muted or _mutes(one.frame, one.position, what) for one in self.frame.stack(self.position)
        )

    def muting(self, what: str) -> Branch | None:
        for frame, position in ((one.frame, one.position) for one in self.frame.stack(self.position)):
            for block in (one for one in frame.summary.around(position) if one.kind == "with"):
                [manager] = operands(frame.nodes[block.test])
                if (node := frame.nodes[manager])[0] == "phi":
                    first, second = (_is_muting(frame, arm, what) for arm in node[2:])
                    if first != second and (holds := control.test(frame, node[1], block.test)).varies:
                        site = Site(frame.scope, block.span)
                        test = Ref(frame, node[1], position).site or site
                        return Branch("guard", holds if second else ~holds, site, test, site, frame.depth)
        return None

    def is_ruled_out(self, guard: Guard) -> bool:
        return guard is FALSE or (bool(self.frame.summary.exits) and guard & ~control.raising(self.frame) is FALSE)

    def seeds(self) -> list[Call]:
        stack = self.frame.stack(self.position)
        outermost = stack[-1].frame
        module = outermost.interpreter.root(outermost.scope.module.scope())
        places = [(one.frame, one.position) for one in stack] + [(module, module.summary.end)] * (
            module is not outermost
        )
        return [call for frame, position in places for call in _seeds(frame, position)]

    def steps_before(self, method: str, since: Operand | None) -> int | None:
        stack = self.frame.stack(self.position)
        count = sum(_steps(one.frame, one.position, method) for one in stack)
        is_in_sight = isinstance(since, Ref) and since.frame.stack(0)[-1].frame.scope is stack[-1].frame.scope
        loops = ((one.frame, loop) for one in stack for loop in one.frame.summary.around(one.position))
        comes_again = any(loop.kind == "loop" and _steps(frame, loop.end, method) for frame, loop in loops)
        return count if count > 1 or (is_in_sight and not comes_again) else None

    def is_raced(self) -> bool:
        return races.is_raced(self.frame, self.position)


def _steps(frame: Frame, before: Id, method: str) -> int:
    count, summary = 0, frame.summary
    for position in sorted(frame.program.stepping.get(frame.scope, ())):
        if count < 2 and position < before and summary.flows(position, before):
            is_own = any(call.name == method if method else call.entry.backward for call in At(frame, position).calls())
            inner = (_steps(one, one.summary.end, method) for one in control.frames_of(frame, position))
            is_repeated = any(one.kind == "loop" and one.end <= before for one in summary.around(position))
            count += (is_own or max(inner, default=0)) * (1 + is_repeated)
    return count


def _seeds(frame: Frame, before: Id) -> Iterator[Call]:
    sites = frame.program.seeding.get(frame.scope, ())
    for position in sorted((at for at in sites if at < before), reverse=True):
        yield from (call for call in At(frame, position).calls() if call.entry.seeds)
        for inner in control.frames_of(frame, position):
            yield from _seeds(inner, inner.summary.end)


def _mutes(frame: Frame, position: Id, what: str) -> bool:
    scope, graph = frame.scope, frame.program.graph
    outer = frame.enclosing(scope.parent) if scope.parent and scope.body.decorators else frame
    if any(entry.mutes == what for at in scope.body.decorators for entry in dispatch.decorator_entries(outer, at)):
        return True
    for region in frame.summary.around(position):
        entered = frame.nodes[region.test]
        if region.kind == "with" and entered[0] == "enter" and _is_muting(frame, entered[1], what):
            return True
    later = (at for at in frame.program.communicating.get(scope, ()) if at > position and scope in frame.program.muting)
    if any(entry.follows and entry.mutes == what for at in later for entry in graph.entries(scope, at)):
        return True
    for earlier in control.calls_before(frame, position) if scope in frame.program.muting else ():
        node = frame.nodes[earlier]
        if any(entry.mutes == what for entry in graph.entries(scope, earlier)):
            return _is_muting(frame, earlier, what)
        if node[0] == "call" and any(_is_muting(frame, one, what) for one in node[2]):  # as on an exit stack
            return True
    return False


def _is_muting(frame: Frame, manager: Id, what: str) -> bool:
    node = frame.nodes[manager]
    if node[0] == "phi":
        return _is_muting(frame, node[2], what) or _is_muting(frame, node[3], what)
    if node[0] != "call":
        return False
    if any(call.entry.mutes == what and distributed.is_enabled(call) for call in At(frame, manager).calls()):
        return True
    generators = (one for one in control.frames_of(frame, manager) if one.scope.kind == "generator")
    return any(_mutes(one, at, what) for one in generators for at, _ in one.scope.results)
