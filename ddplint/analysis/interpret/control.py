"""Where a node runs: the guards of its regions and of the exits before it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from functools import partial

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.events import Branch
from ddplint.analysis.domain.guards import FALSE, TRUE, Guard, all_of, any_of
from ddplint.analysis.domain.joins import cause_of, cause_of_guard, leaves, simplified
from ddplint.analysis.domain.summary import Control
from ddplint.analysis.domain.topology import EVERY
from ddplint.analysis.domain.values import COUNT, KIND, NONE, Site
from ddplint.analysis.domain.variance import Cause
from ddplint.analysis.interpret.dispatch import targets
from ddplint.analysis.interpret.frames import Frame, Ref
from ddplint.analysis.models import data, guesses
from ddplint.ir import nodes as ir
from ddplint.ir.nodes import Id, operands
from ddplint.limits import MOST_ATOMS, MOST_CONTROL_STEPS, MOST_GUARD_STEPS, MOST_QUERY_STEPS
from ddplint.program.scopes import last_name

_FAILURE = Cause("an exception on one rank", EVERY, (Assumption(Assumed.FAILURE),), is_exception=True)
_EXHAUSTED = "StopIteration"


def reach(frame: Frame, position: Id, later: Id | None = None) -> Guard:
    """Where a node runs, given that the frame does or that control gets to a later node."""
    summary = frame.summary
    controls = summary.controls(position) if later is None else summary.relative(position, later)
    result = TRUE
    for control in controls:
        if (result := result & passes(frame, control, position)) is FALSE:
            break
        if later is not None:
            result = simplified(result)
    return result


def passes(frame: Frame, control: Control, position: Id) -> Guard:
    """Where one control lets a node run."""
    if control.is_exit:
        return ~taken(frame, control.test, position)
    if control.kind == "try":
        failing = _failing(frame, control.test)
        return TRUE if failing is None or position < failing[0] else ~failing[1]
    outcome = test(frame, control.test, frame.summary.tested_at(control.test, control.start))
    return outcome if control.outcome else ~outcome


def taken(frame: Frame, leaving: Id, later: Id) -> Guard:
    controls = tuple(frame.summary.relative(leaving, later))
    guard = frame.remembered((leaving, controls), lambda: reach(frame, leaving, later))
    is_jump = frame.is_in_step and frame.nodes[leaving][1:2] != ("return",) and guard.varies
    return frame.guards.atom((frame.identity, leaving)) if is_jump else guard


def in_step(frame: Frame, leaving: Id, guard: Guard) -> Guard:
    """An exit as later values see it. Where it skips a loop's communication, the ranks get no further apart."""
    sites = frame.program.communicating.get(frame.scope, ()) if guard.varies else ()
    loops = [one for one in frame.summary.around(leaving) if one.kind == "loop"]
    is_skip = frame.nodes[leaving][:2] == ("exit", "continue")
    is_fatal = loops and any((leaving if is_skip else loops[-1].start) <= at < loops[-1].end for at in sites)
    return frame.guards.atom((frame.identity, leaving)) if is_fatal else guard


def test(frame: Frame, position: Id, at: Id) -> Guard:
    """A test that names no rank gets few steps, unless it is the very one that is asked about."""
    known, budget, kind = frame.memo.get(("test", position, at)), frame.budget, frame.nodes[position][0]
    if kind == "operation" and budget.is_asking and _finds_own_part(frame, position):
        return TRUE
    if known is not None:
        return known  # type: ignore[return-value]
    work, shortages = partial(_outcome, frame, position, at), budget.shortages
    is_aside = budget.is_asking or (frame.depth and not frame.is_in_focus and kind != "more")
    if not is_aside or kind in ("phi", "exit") or frame.program.absence.may_test_rank(frame.scope, position):
        return budget.keep(frame.memo, ("test", position, at), work(), shortages)
    if not budget.is_asking:
        frame.interpreter.guard_steps = MOST_GUARD_STEPS
    steps = MOST_CONTROL_STEPS if frame.depth and _is_argument(frame, position) else frame.interpreter.guard_steps
    if kind == "more" and not frame.depth and steps == MOST_CONTROL_STEPS:  # it decides how long a list grows
        steps = MOST_QUERY_STEPS
    if found := budget.attempt((frame.identity, position, steps), steps, work):
        return budget.keep(frame.memo, ("test", position, at), found, shortages)
    return TRUE if kind == "more" else frame.guards.atom(_spelling(frame, position), "unseen")


def _spelling(frame: Frame, position: Id) -> Hashable:
    """Two calls of a function without arguments are taken to give the same."""
    node = frame.nodes[position]
    is_bare = node[0] == "call" and not node[2] and not node[3] and frame.nodes[node[1]][0] == "global"
    return (frame.scope.module, last_name(frame.nodes, position)) if is_bare else (frame.identity, position)


def _finds_own_part(frame: Frame, position: Id) -> bool:
    """Whether a loop seeks the rank in lists of ranks, so that every rank passes the test in some pass."""
    node = frame.nodes[position]
    is_sought = node[0] == "operation" and node[1] == "In" and frame.nodes[node[2][1]][0] in ("each", "unpack")
    return is_sought and frame.program.absence.may_test_rank(frame.scope, operands(node)[0])


def _is_argument(frame: Frame, position: Id) -> bool:
    node = frame.nodes[position]
    return _is_argument(frame, node[2][0]) if node[0] == "operation" and node[2] else node[0] == "parameter"


def _outcome(frame: Frame, position: Id, at: Id) -> Guard:
    node = frame.nodes[position]
    if node[0] == "more":
        key, pending = (frame.scope, position), frame.interpreter.pending
        if key in pending or frame.is_in_step:  # what ends a loop may well be changed inside it
            frame.budget.shortages += key in pending
            return TRUE
        pending.add(key)
        try:
            return _goes_on(frame, position, node)
        finally:
            pending.discard(key)
    if node[0] == "caught":
        failing = _failing(frame, position)
        return failing[1] if failing else frame.guards.atom((frame.identity, position))
    if node[0] == "exit":
        is_retry = node[1] == "continue" and _is_retry(frame, position)
        return FALSE if is_retry else in_step(frame, position, taken(frame, position, at))
    return _truth(frame, position, at)


def _truth(frame: Frame, position: Id, at: Id) -> Guard:
    node = frame.nodes[position]
    if node[0] == "phi" and node[1] in node[2:]:  # `and` and `or` need no value in between
        first, is_and = test(frame, node[1], frame.summary.tested_at(node[1], position)), node[1] == node[3]
        if first is (FALSE if is_and else TRUE):
            return first
        second = test(frame, node[2] if is_and else node[3], position)
        return simplified(first & second if is_and else first | second, 2 * MOST_ATOMS)  # later tests may repeat a part
    if node[0] == "operation" and node[1] == "Not":
        return ~test(frame, node[2][0], position)
    return simplified(frame.truth(position, at))


def _goes_on(frame: Frame, position: Id, loop: ir.More) -> Guard:
    """A loop is taken to run, unless the ranks can disagree on that."""
    if loop[2]:
        holds = frame.truth(loop[1], max(loop[1], position) + 1)
        return holds if holds.varies or holds is FALSE else TRUE
    cause = data.count_cause(frame.value(loop[1], (COUNT,), position))
    breaks = (one.test for one in frame.summary.exits if one.kind == "break" and one.end == loop[4])
    if cause and NONE in leaves(frame.value(loop[1], (KIND,), position)):  # no rank goes round None
        return TRUE
    if not cause or any(_is_agreed_on(frame, one, position) for one in breaks):  # as at the shortest rank's length
        return TRUE
    return frame.guards.atom((frame.identity, position), cause=data.counting(cause, Assumed.BATCH_SHAPE))


def _is_agreed_on(frame: Frame, leaving: Id, loop: Id) -> bool:
    tests = (one for one in frame.summary.around(leaving) if one.kind == "if" and one.start > loop)
    return any(passes(frame, one, leaving).atoms("agreed") for one in tests)


def _failing(frame: Frame, position: Id) -> tuple[Id, Guard] | None:
    """From where on a block can fail on one rank alone, and the atom for that. Other exceptions hit all ranks."""
    key = ("failing", position)
    if key not in frame.memo:
        node = frame.nodes[position]
        with frame.meanwhile(key, None):  # the block's values may depend on an earlier pass through it
            found = _lone_failure(frame, node) if node[0] == "caught" and not _ends_job(frame, position) else None
        frame.memo[key] = found and (found[0], frame.guards.atom((frame.identity, position), cause=found[1]))
    return frame.memo[key]  # type: ignore[return-value]


def _ends_job(frame: Frame, caught: Id) -> bool:
    """Whether a handler raises or exits with a failure, after which the launcher stops the other ranks."""
    summary = frame.summary
    for handler in (one for one in summary.regions if one.kind == "handler" and one.test == caught):
        ends = [at for at in range(handler.start, handler.end) if frame.program.fails(frame.scope, at)]
        escapes = (one for one in summary.exits if handler.start <= one.test < handler.end and one.kind != "raise")
        arms = [[one for one in summary.around(at) if one.start >= handler.start and one is not handler] for at in ends]
        sides = Counter(around[0].span for around in arms if len(around) == 1)
        first_escape = min((one.test for one in escapes), default=handler.end)
        is_sure = any(
            at < first_escape and all(one.kind == "if" and passes(frame, one, at) is TRUE for one in around)
            for at, around in zip(ends, arms, strict=True)
        )
        return is_sure or (first_escape == handler.end and 2 in sides.values())
    return False


def _lone_failure(frame: Frame, handler: ir.Caught) -> tuple[Id, Cause] | None:
    names = [last_name(frame.nodes, kind) for kind in handler[1]]
    calls = [(at, node) for at in range(handler[2], handler[3]) if (node := frame.nodes[at])[0] == "call"]
    for position, call in calls if _EXHAUSTED in names else ():
        is_next = frame.nodes[call[1]] == ("global", "next") and call[2]
        if is_next and (cause := cause_of(frame.value(call[2][0], (COUNT,), position))):
            return position, cause._replace(is_exception=True)
    verdict = guesses.strikes_alone(names)
    if verdict is not None:
        return (handler[2], _FAILURE._replace(assumptions=())) if verdict else None
    for position, call in calls:
        if _works_on_own(frame, position, call, handler[2]):
            return position, _FAILURE
    return None


def _works_on_own(frame: Frame, position: Id, call: ir.Call, start: Id) -> bool:
    """Whether only some ranks make a call, or it handles this rank's data. A collective fails on all or none."""
    graph, scope = frame.program.graph, frame.scope
    if any(entry.collective or entry.returns != "uniform" for entry in graph.entries(scope, position)):
        return False
    inner = (one for one in frame.summary.around(position) if one.kind == "if" and one.start >= start)
    is_message = all(
        frame.nodes[one][0] == "const" or frame.nodes[one][:2] == ("operation", "format") for one in call[2]
    )
    if not (call[2] and is_message) and any(passes(frame, one, position).splits_ranks for one in inner):
        return True
    packages = (one.name.partition(".")[0] for one in graph.callees(scope, position) if one.kind == "external")
    known, layout = frame.program.catalog.packages, frame.program.names.layout
    if any(one in known and not layout.is_standard(one) for one in packages):  # a framework's operation on tensors
        return False
    given = (data.contents(Ref(frame, one, position)) for one in (*call[2], *call[4]))
    return any((cause := cause_of(value)) and cause.origin == data.OWN_DATA.origin for value in given)


def branches(frame: Frame, position: Id, controls: Iterable[Control] | None = None) -> list[Branch] | None:
    """The controls that can keep a node from running. None if it never runs."""
    found = []
    for control in frame.summary.controls(position) if controls is None else controls:
        guard = passes(frame, control, position)
        if guard is FALSE:
            return None
        if guard is not TRUE and not (control.kind == "continue" and _is_retry(frame, control.test)):
            found.append(_branch(frame, control, guard))
    return found


def _branch(frame: Frame, control: Control, guard: Guard) -> Branch:
    summary, site = frame.summary, Site(frame.scope, control.span)
    loops = sum(
        one.kind == "loop" and one is not control
        for one in summary.around(control.test if control.is_exit else control.start)
    )
    identity = (frame.identity, control.test, control.span)
    if not control.is_exit:
        kind = {"try": "handler", "loop": "loop"}.get(control.kind, "guard")
        return Branch(kind, guard, site, site, identity, frame.depth, loops)  # type: ignore[arg-type]
    around = [one for one in summary.around(control.test) if one.kind in ("if", "handler", "loop")]
    deciding = [
        one for one in around if guard.varies and passes(frame, one, control.test).varies and one.kind != "loop"
    ]
    shown = Site(frame.scope, (deciding or around[-1:] or [control])[-1].span)
    return Branch(control.kind, guard, site, shown, identity, frame.depth, loops)  # type: ignore[arg-type]


def _is_retry(frame: Frame, skip: Id) -> bool:
    """Whether a `continue` brings a rank round to the same place, having missed nothing."""
    leaving, summary = frame.nodes[skip], frame.summary
    loop = frame.nodes[leaving[3]] if leaving[0] == "exit" else leaving
    if loop[0] != "more" or not loop[2]:
        return False
    sites = frame.program.communicating.get(frame.scope, ())
    if any(loop[3] < at < skip and summary.flows(at, skip) for at in sites):
        return False
    if any(loop[3] < one.test < skip and one.kind in ("break", "return") for one in summary.exits):
        return False
    tests = [
        loop[1],
        *(
            one.test
            for left in summary.exits
            if loop[3] < left.test < loop[4] and left.kind == "break"
            for one in summary.around(left.test)
            if one.start > loop[3]
        ),
    ]
    counted = {at for one in tests for at in summary.slice(one) if frame.nodes[at][0] == "carried" and at > loop[3]}
    changes = (user for at in counted for user in frame.scope.users.get(at, ()) if loop[1] < user < skip)
    is_counted = any(frame.nodes[user][:2] in (("operation", "Add"), ("operation", "Sub")) for user in changes)
    return not is_counted and not any(frame.nodes[at][0] == "call" and at > loop[3] for at in summary.slice(loop[1]))


def raising(frame: Frame) -> Guard:
    """Where the function itself raises an error that nothing in it catches, or exits with a failure."""
    summary, scope = frame.summary, frame.scope

    def work() -> Guard:
        ends = (at for at in (*scope.body.statements, *(one.test for one in summary.exits)) if summary.around(at))
        kinds = ((at, {one.kind for one in summary.around(at)}) for at in ends)
        arms = (at for at, around in kinds if around <= {"if", "with"} or around & {"handler", "try"} == {"handler"})
        return any_of(reach(frame, at) for at in arms if frame.program.fails(scope, at))

    return frame.remembered("raising", work)


def yields_unevenly(frame: Frame) -> Cause | None:
    """Why a generator, or an iterator's `__next__`, may give ranks different numbers of items."""
    summary = frame.summary
    stops = [one.test for one in summary.exits if one.kind == "raise"] if frame.scope.kind != "generator" else []
    yields = [at for at, _ in frame.scope.results if frame.scope.kind == "generator"]
    for position in stops or yields:
        loops = [frame.nodes[one.test] for one in summary.around(position) if one.kind == "loop"]
        is_endless = any(loop[0] == "more" and loop[2] and frame.nodes[loop[1]][0] == "const" for loop in loops[:1])
        ends = (one for one in summary.exits if one.kind in ("return", "break"))
        if is_endless and not any(passes(frame, one, summary.end).varies for one in ends):
            continue
        later = summary.ending_passes(position)
        arms = (at for at in yields if summary.are_alternatives(at, position))
        guard = any_of(reach(frame, at) for at in (position, *arms)) & all_of(
            ~taken(frame, one.test, position) for one in later
        )
        if cause := dealt(frame, guard, [loop[1] for loop in loops if loop[0] == "more" and not loop[2]], position):
            return cause
    return None


def dealt(frame: Frame, guard: Guard, iterables: Collection[Id], at: Id) -> Cause | None:
    """Why a filter on some iterables' items keeps different numbers of them."""
    cause = cause_of_guard(guard)
    if cause and iterables and guard.splits_ranks and len(guard.ranks) > 1 and not guard.atoms("divergent"):
        counts = (frame.value(one, (COUNT,), at) for one in iterables)
        return (
            None
            if any(getattr(count, "is_rounded", False) for count in counts)
            else data.SHARE.assuming(*cause.assumptions)
        )
    return cause


def calls_before(frame: Frame, position: Id) -> list[Id]:
    return [at for at in reversed(frame.scope.body.statements) if at < position and frame.summary.flows(at, position)]


def frames_of(frame: Frame, position: Id) -> list[Frame]:
    return [target.frame for target in targets(frame, position) if target.frame]
