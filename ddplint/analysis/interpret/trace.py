"""The events of a frame, in order, each under its branches. Callees add theirs by being applied."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.events import COMMUNICATING, UNFOLLOWED, Branch, Event, Link
from ddplint.analysis.domain.guards import FALSE, TRUE, Guard, all_of
from ddplint.analysis.domain.summary import Control
from ddplint.analysis.domain.values import COUNT, NONE, Const, Site
from ddplint.analysis.interpret import control, dispatch, emitting, sharing
from ddplint.analysis.interpret.dispatch import Target, targets
from ddplint.analysis.interpret.frames import Frame, Ref
from ddplint.analysis.interpret.surroundings import At
from ddplint.analysis.models import creation, distributed, wrappers
from ddplint.analysis.models.context import Call
from ddplint.ir.nodes import Id, operands
from ddplint.limits import EXACT_DEPTH, MOST_EVENTS, MOST_SITE_STEPS, MOST_UNROLLED
from ddplint.program.effects import Sites
from ddplint.program.places import place
from ddplint.program.program import Program
from ddplint.program.scopes import Point, Scope, last_name

_FEW = 4  # events of a call that all ranks make, which only keep the others in order


class Effect(NamedTuple):
    """What a trace is of, if not of collectives."""

    sites: Callable[[Program], Sites]
    events: Callable[[Call], list[Event]]


CREATING = Effect(lambda program: program.creating, creation.events)
SENDING = Effect(lambda program: program.sending, distributed.messages)


class _State(NamedTuple):
    """Of the trace of one frame."""

    left: list[Branch]  # by ending the process
    held: dict[Id, list[Event]]  # what a context manager sends once its block is done
    shown: Counter[Hashable]  # how many sites have shown what each exit skips


class Tracer:
    """With a `focus`, calls of those functions are traced however deep they lie, and in the last the `shown` sites.

    A call that all ranks make may hold the other half of an imbalance. Following those takes long, and is optional.
    """

    def __init__(
        self,
        focus: Sequence[Scope] = (),
        effect: Effect | None = None,
        with_halves: bool = True,
        shown: Collection[Site] = (),
    ) -> None:
        self._focus, self._effect, self._with_halves, self._shown = focus, effect, with_halves, shown
        self._last_step = 0
        self.entered: set[Scope] = set()

    def sites(self, frame: Frame) -> list[Id]:
        program, scope = frame.program, frame.scope
        if self._effect:
            return sorted(self._effect.sites(program).get(scope, ()))
        found = {*program.communicating.get(scope, ()), *program.exiting.get(scope, ())}
        if found and scope.kind == "generator":
            found.update(at for at, _ in scope.results)
        for region in frame.summary.regions if found else ():
            node = frame.nodes[region.test]
            if region.kind == "with" and node[0] == "enter" and node[1] in found:
                found.add(region.end)
            elif region.kind == "loop" and node[0] == "more" and program.may_be_wrapped(scope, node[1]):
                found.add(region.test)
        if found:
            starts = (call for name in ("iter", "enumerate") for at in scope.named(name) for call in scope.calls_of(at))
            found.update(
                at
                for at in starts
                if (node := frame.nodes[at])[0] == "call" and node[2] and program.may_be_wrapped(scope, node[2][0])
            )
        return sorted(found)

    def trace(self, frame: Frame, quota: int | None = None, is_parted: bool = False) -> list[Event]:
        """With a quota, it ends after about so many events. Unless ranks have parted, few calls are followed."""
        self.entered.add(frame.scope)
        sites = self.sites(frame)
        found: list[tuple[Id, Event]] = []
        state = _State([], {}, Counter())
        is_whole = not frame.depth or frame.scope in self._focus
        loops = [one for one in frame.summary.regions if one.kind == "loop" and (is_whole or frame.entry)]
        for number, position in enumerate(sites):
            if quota is None or frame.scope in self._focus:
                self._last_step = frame.budget.left - frame.budget.share_of(MOST_SITE_STEPS)
            elif _count(event for _, event in found) >= quota or frame.budget.left < self._last_step:
                sent = [event._replace(loops=event.loops + (len(found) > _FEW)) for _, event in found]
                return sent + _rest(frame, sites[number:], is_silent=not sent and not self._effect)
            found += [(position, one) for one in self._of_site(frame, position, quota, is_parted, state)]
            following = sites[number + 1] if number + 1 < len(sites) else frame.summary.end
            for loop in reversed([one for one in loops if one.start <= position < one.end <= following]):
                found += self._next_pass(frame, loop, found, state.left)
        return [event for _, event in found]

    def _of_site(self, frame: Frame, position: Id, quota: int | None, is_parted: bool, state: _State) -> list[Event]:
        program, scope = frame.program, frame.scope
        is_parted = is_parted or any(one.branches for events in state.held.values() for one in events)  # taking turns
        is_parted = is_parted or (not frame.depth and is_chosen_by_rank(frame, position))
        is_followed = (
            is_parted
            or self._is_focused(frame, position)
            or self._is_direct(frame, position)
            or (self._with_halves and program.may_hold_half(scope, position))
        )
        is_own = scope is self._focus[-1] if self._focus else not frame.depth
        controls = frame.summary.controls(position) if is_followed or is_own else ()
        if self._effect is CREATING:  # elsewhere the group is taken to exist
            controls = tuple(one for one in controls if not _asks_for_group(frame, one))
        branches = control.branches(frame, position, controls)
        if branches is None or frame.summary.is_doomed(position) or all_of(one.guard for one in branches) is FALSE:
            return []
        outer = (*frame.entry, *state.left, *branches)
        is_outermost = not frame.depth or frame.entry or is_own
        dividing = [one for one in outer if one.guard.varies and (is_outermost or one.guard.splits_ranks)]
        if is_own:
            later = control.branches(frame, position, frame.summary.ending_passes(position)) or ()
            is_parted = is_parted or frame.site(position) in self._shown or any(one.guard.varies for one in later)
        parts = is_parted or any(not one.is_exit or state.shown[one.identity] < _FEW for one in dividing)
        events = []
        if parts or is_followed:
            events = list(self._events(frame, position, max((quota or MOST_EVENTS) // 2, 2), parts, state.held))
        elif not frame.depth and not dividing and position in program.communicating.get(scope, ()):
            events = [Event("collective", UNFOLLOWED, (Link(frame.site(position), last_name(frame.nodes, position)),))]
        if not all(event.guard.assumptions for event in events):
            state.shown.update(one.identity for one in dividing)
        events = [self._lifted(frame, position, event, outer) for event in events]
        if not (self._focus and self._is_focused(frame, position)):
            doubtful = next((one for one in events if not _count([one])), None)
            events = [one for one in events if one is doubtful or _count([one])]
        state.left.extend(one for event in events if event.kind == "exit" for one in _leaving(frame, event))
        return events

    def _is_focused(self, frame: Frame, position: Id) -> bool:
        if not self._focus:
            return self._effect is not None
        is_handed = frame.scope not in self._focus and Point(frame.scope, position) in frame.program.effects.handing
        reached = frame.program.graph.reached(frame.scope, position)
        return frame.site(position) in self._shown or is_handed or any(one in self._focus for one in reached)

    def _is_direct(self, frame: Frame, position: Id) -> bool:
        """Whether a site is no plain call of the project's functions."""
        scope, program = frame.scope, frame.program
        is_plain = (
            frame.nodes[position][0] == "call"
            and program.graph.reached(scope, position)
            and not program.may_be_model(scope, position)
        )
        return (
            not is_plain
            or Point(scope, position) in program.effects.handing
            or any(frame.nodes[user][0] == "enter" for user in scope.users.get(position, ()))
        )

    def _lifted(self, frame: Frame, position: Id, event: Event, branches: tuple[Branch, ...]) -> Event:
        loops = sum(one.kind == "loop" and _passes(frame, one) is None for one in frame.summary.around(position))
        inner = tuple(
            one._replace(loops=one.loops + loops, depth=max(one.depth, frame.depth)) for one in event.branches
        )
        if inner and frame.scope in frame.program.muting and At(frame, position).is_muted("uneven-steps"):
            inner = tuple(one for one in inner if one.kind not in ("loop", "break", "continue"))
        guard = event.guard & _first_call(frame, position) if frame.depth and not frame.is_in_focus else event.guard
        return event._replace(branches=(*branches, *inner), loops=event.loops + loops, guard=guard)

    def _next_pass(
        self, frame: Frame, loop: Control, found: list[tuple[Id, Event]], left: list[Branch]
    ) -> list[tuple[Id, Event]]:
        """The loop's events again, for the ranks that have not left it."""
        inside = [(at, event) for at, event in found if loop.start <= at < loop.end and event.kind in COMMUNICATING]
        exits = [
            one
            for one in frame.summary.exits
            if loop.start <= one.test < loop.end
            and (one.kind == "return" or (one.kind == "break" and one.end == loop.end))
        ]
        if not inside:
            return []
        leaving = control.branches(frame, loop.start, exits)
        if leaving is None:
            return []
        gone = (*leaving, *(one for one in left if all(one is not other for other in inside[0][1].branches)))
        passes = _passes(frame, loop)
        copies = passes - 1 if passes and len(inside) <= MOST_EVENTS else any(one.guard.varies for one in gone)
        again = [
            (at, event._replace(branches=(*(one for one in gone if one not in event.branches), *event.branches)))
            for at, event in inside
        ]
        return again * copies

    def _events(
        self, frame: Frame, position: Id, quota: int, is_parted: bool, held: dict[Id, list[Event]]
    ) -> Iterator[Event]:
        node, at = frame.nodes[position], At(frame, position)
        if node[0] == "yield":
            yield Event("yield", "", (Link(at.site, ""),))
        elif node[0] == "store":
            yield from emitting.flag_events(frame, position, node[2], node[3], node[1])
        elif node[0] == "import":
            yield from self._imported(frame, position)
        elif node[0] == "leave" and (entered := frame.nodes[node[1]])[0] == "enter":
            yield from held.pop(entered[1], ())
        elif node[0] == "more":
            yield from wrappers.pass_events(at, Ref(frame, node[1], position))
        sent: list[Event] = []
        is_manager = any(frame.nodes[user][0] == "enter" for user in frame.scope.users.get(position, ()))
        found = targets(frame, position) if node[0] not in ("yield", "store", "import") else []
        for target in [one for one in found if one.frame and one.frame.scope in self._focus] or found:
            events = [
                one._replace(guard=one.guard & target.guard) for one in self._of_target(at, target, quota, is_parted)
            ]
            if target.guard.granting("assumed").varies:  # the ranks hold different objects
                choice = Branch("guard", target.guard, at.site, at.site, at.identity, frame.depth)
                events = [
                    one._replace(branches=(choice, *one.branches), guard=one.guard.on_rank(target.guard.ranks[0]))
                    for one in events
                ]
            pause = next((number for number, one in enumerate(events) if one.kind == "yield"), None)
            if (is_manager and pause is not None) or node[0] in ("enter", "leave"):
                events = [one._replace(is_turn=True) for one in events]
            if is_manager and pause is not None:
                held.setdefault(position, []).extend(one for one in events[pause:] if one.kind != "yield")
                events = events[:pause]
            sent += [one for one in events if one.kind != "yield"]
            if _count(sent) > 2 * quota and not (self._focus and self._is_focused(frame, position)):
                sent = [one._replace(loops=one.loops + 1) for one in sent[: 4 * quota]]  # and more of the same
                break
        yield from sent
        is_handed_out = Point(frame.scope, position) in frame.program.effects.handing and not self._effect
        if is_parted and is_handed_out and not any(target.frame for target in targets(frame, position)):
            runs = frame.guards.assumed(Assumption(Assumed.COMMUNICATES))  # a library may run the function at once
            yield Event("collective", "a callback", (Link(at.site, last_name(frame.nodes, position)),), runs, loops=1)

    def _of_target(self, at: At, target: Target, quota: int, is_parted: bool) -> list[Event]:
        inner = target.frame
        if inner:
            link = Link(at.site, target.name, inner.scope, target.handed_from)
            cached = _cached(inner)
            return [
                one._replace(chain=(link, *one.chain), guard=one.guard & cached)
                for one in self._applied(at, inner, quota, is_parted)
            ]
        if target.cls:
            return []
        call = at.call(target)
        if self._effect:
            return self._effect.events(call)
        if target.model:
            return wrappers.forward_events(call, target.model)
        return emitting.library_events(call, at.frame, at.position)

    def _applied(self, at: At, inner: Frame, quota: int, is_parted: bool) -> list[Event]:
        inner.is_in_focus = inner.scope in self._focus
        is_exact = inner.is_in_focus or inner.depth < EXACT_DEPTH + len(self._focus) + 1
        frame = None if is_exact else sharing.shared(at, inner)
        if not frame:
            return self.trace(inner, quota, is_parted)
        key = ("trace", self._effect, self._with_halves, is_parted)
        if key not in frame.memo:
            alone = Tracer((), self._effect, self._with_halves)
            alone._last_step = frame.budget.left - MOST_SITE_STEPS // inner.depth
            with frame.meanwhile(key, []):  # a recursive call adds nothing
                found = alone.trace(frame, _FEW, is_parted)
            frame.memo[key] = found
        return [sharing.moved(one, inner.depth - frame.depth) for one in frame.remembered(key, list[Event])]

    def _imported(self, frame: Frame, position: Id) -> list[Event]:
        found = []
        for module in frame.program.imported(frame.scope, position):
            if module not in self.entered:
                link = Link(frame.site(position), module.module.name, module)
                events = self.trace(frame.interpreter.root(module), MOST_EVENTS)
                found += [one._replace(chain=(link, *one.chain), branches=()) for one in events if not one.branches]
        return found


def is_chosen_by_rank(frame: Frame, position: Id) -> bool:
    """Whether the ranks call different functions, or methods of different objects."""
    callees = frame.program.graph.callees(frame.scope, position)
    is_choice = sum(one.scope is not None for one in callees) > 1
    return is_choice and any(one.guard.granting("assumed").varies for one in targets(frame, position))


def _asks_for_group(frame: Frame, one: Control) -> bool:
    summary, graph = frame.summary, frame.program.graph
    tests = [region.test for region in (summary.around(one.test) if one.is_exit else (one,)) if region.kind == "if"]
    calls = (at for test in tests[-1:] for at in summary.slice(test) if frame.nodes[at][0] == "call")
    return any(entry.returns == "true" for at in calls for entry in graph.entries(frame.scope, at))


def _count(events: Iterable[Event]) -> int:
    """Those that may be behind a cache, or out of sight, must not crowd out the others."""
    doubts = {Assumed.FIRST_CALL, Assumed.COMMUNICATES}
    return sum(doubts.isdisjoint(one.kind for one in event.guard.assumptions) for event in events)


def _rest(frame: Frame, sites: list[Id], is_silent: bool) -> list[Event]:
    """A context manager that is cut short still yields, and a call that has sent nothing so far still may."""
    unseen = frame.guards.assumed(Assumption(Assumed.COMMUNICATES))
    more = [
        Event("collective", "a call", (Link(frame.site(sites[0]), last_name(frame.nodes, sites[0])),), unseen, loops=1)
    ]
    pauses = [Event("yield", "", (Link(frame.site(at), ""),)) for at in sites if frame.nodes[at][0] == "yield"]
    return more * is_silent + pauses[:1]


def _passes(frame: Frame, loop: Control) -> int | None:
    """How often a short loop runs."""
    node = frame.nodes[loop.test]
    count = frame.value(node[1], (COUNT,), loop.test) if node[0] == "more" and not node[2] else NONE
    is_short = type(count) is Const and type(count.value) is int and not count.is_sample
    is_written_out = node[0] == "more" and frame.nodes[node[1]][0] in ("call", "sequence")
    return count.value if is_short and is_written_out and 0 < count.value <= MOST_UNROLLED else None  # type: ignore[union-attr, operator, return-value]


def _leaving(frame: Frame, event: Event) -> list[Branch]:
    """The branch that a clean end of the process is for all that follows."""
    taken = all_of(one.guard for one in event.branches) & event.guard
    deciding = [one for one in event.branches if one.guard.varies] or event.branches
    site = event.chain[-1].site
    return [
        Branch(
            "exit", ~taken, site, deciding[-1].test if deciding else site, (site, event.chain), frame.depth, event.loops
        )
    ]


def _cached(frame: Frame) -> Guard:
    scope = frame.scope
    outer = frame.enclosing(scope.parent) if scope.parent else frame
    is_cached = any(entry.caches for at in scope.body.decorators for entry in dispatch.decorator_entries(outer, at))
    return frame.guards.assumed(Assumption(Assumed.FIRST_CALL, scope.name)) if is_cached else TRUE


def _first_call(frame: Frame, position: Id) -> Guard:
    """A callee's site behind a test of what the callee itself stores may have run for the last time already."""
    scope, summary = frame.scope, frame.summary
    stored = {node[2] for node in frame.nodes if node[0] == "store"}
    stored |= {
        last_name(frame.nodes, node[1])
        for node in frame.nodes
        if node[0] == "set item" and frame.nodes[place(frame.nodes, node[1])[0]][0] in ("global", "parameter")
    }
    own = (write for write in scope.writes.get(0, ()) if write.position == position and not write.path)
    stored.update(
        key for write in own if scope.has_receiver for key in map(str, frame.program.mutation.changed(scope, write))
    )
    for one in summary.controls(position):
        tests = (
            [region.test for region in summary.around(one.test) if region.kind == "if"]
            if one.is_exit
            else [one.test] * (one.kind == "if")
        )
        for at in (at for test in tests for at in _tested(frame, test)):
            node = frame.nodes[at]
            name = node[2] if node[0] == "attribute" else node[1] if node[0] in ("global", "const") else None
            if name and name in stored and scope.name != "__init__":
                return frame.guards.assumed(Assumption(Assumed.FIRST_CALL, scope.name))
    return TRUE


def _tested(frame: Frame, test: Id) -> list[Id]:
    """The operands of a test, through its comparisons and the builtins that it calls. Arithmetic comes round again."""
    found = [test]
    for node in (frame.nodes[at] for at in found):
        is_flag = node[0] == "operation" and node[1] in ("Not", "Is", "IsNot", "In", "NotIn", "Eq", "NotEq", "Lt", "Gt")
        if is_flag or node[0] == "phi" or (node[0] == "call" and frame.nodes[node[1]][0] == "global"):
            found += [at for at in operands(node)[node[0] != "operation" :] if at not in found]
    return found


def entry(root: Frame) -> Frame:
    """The frame in which a call of a function begins: that of a decorator's wrapper, if it has one."""
    scope, program = root.scope, root.program
    hooks = (
        (program.catalog.hooks.get(one.name, scope.name) for one in program.hierarchy.types(scope.owner))
        if scope.owner
        else ()
    )
    guards = [dispatch.guard_branch(root, hook.guard, Site(scope, scope.span)) for hook in hooks if hook and hook.guard]
    if not scope.body.decorators and not guards:
        return root
    frame = dispatch.outermost(root, dispatch.own_arguments(root))
    if frame.scope is scope and not frame.entry and not guards:
        return root
    frame.entry += tuple(guards)
    return frame
