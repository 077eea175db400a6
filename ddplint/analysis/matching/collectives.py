"""The branches of one function that divide the ranks around its operations."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.events import Branch, Event
from ddplint.analysis.domain.joins import leaves
from ddplint.analysis.domain.topology import RANKS
from ddplint.analysis.interpret import control, inputs, trace
from ddplint.analysis.interpret.frames import Frame
from ddplint.analysis.interpret.surroundings import At
from ddplint.analysis.matching import latent
from ddplint.analysis.matching.candidates import Candidate, Divergence, Operation, Staggered
from ddplint.analysis.matching.imbalances import Imbalance, Matcher, owner
from ddplint.analysis.matching.unwrapping import calls_a_wrapper
from ddplint.analysis.models import data, distributed
from ddplint.ir.nodes import Id, operands


def divergences(root: Frame) -> Iterator[Candidate]:
    graph, sites = root.program.graph, root.program.communicating[root.scope]
    has_root = any(entry.root or entry.reduction for at in sites for entry in graph.entries(root.scope, at))
    for frame in filter(_may_diverge, dict.fromkeys([root, *(inputs.instances(root) if has_root else ())])):
        yield from _divergences(frame)


def _divergences(root: Frame) -> Iterator[Candidate]:
    scope = root.scope

    def is_own(event: Event, branch: Branch) -> bool:
        return event.chain[owner(event, branch)].site.scope is scope or (
            event.is_turn and event.chain[0].site.scope is scope
        )

    def imbalances(with_halves: bool) -> list[Imbalance]:
        events = trace.Tracer(with_halves=with_halves).trace(trace.entry(root))
        matcher = Matcher(root.program.catalog, root.guards, events, lambda: control.raising(root))
        return [one for one in matcher.imbalances(is_own) if is_own(one.mismatch.ahead.event, one.branch)]

    found = imbalances(with_halves=False)
    if found and any(root.program.may_hold_half(scope, at) for at in root.program.communicating[scope]):
        found = imbalances(with_halves=True)
    keys = latent.standing(root, {one.key: one for one in found}) if found else set()
    for one in found:
        event = one.mismatch.ahead.event
        if one.branch.kind == "turn" or event.chain[owner(event, one.branch)].site.scope is not scope:
            yield from _staggered(root, one)
        elif one.key in keys and not _is_joined(root, one):
            yield _divergence(root, one)


def _may_diverge(root: Frame) -> bool:
    """Whether anything in the function itself can divide the ranks. Most functions end here, with no callee applied."""
    summary, program = root.summary, root.program
    sites = trace.Tracer().sites(root)
    for arm in summary.regions:  # or another question might come to them first, with too few steps left
        if arm.kind == "if" and program.absence.may_test_rank(root.scope, arm.test):
            control.passes(root, arm, arm.start)
    is_exiting = any(
        program.may_hold_half(root.scope, at) or control.reach(root, at).varies
        for at in program.exiting.get(root.scope, ())
    )
    if trace.entry(root) is not root or is_exiting or any((root.scope, at) in program.effects.handing for at in sites):
        return True
    for position in sites:
        node = root.nodes[position]
        if node[0] == "yield" or summary.is_doomed(position):
            continue
        loops = [one for one in summary.around(position) if one.kind == "loop"][:1]
        later = [
            one
            for loop in loops
            for one in summary.exits
            if position < one.test < loop.end and one.kind in ("break", "return")
        ]
        if any(control.passes(root, one, position).varies for one in (*summary.controls(position), *later)):
            return True
        if node[0] == "call" and (_may_be_detached(root, position) or trace.is_chosen_by_rank(root, position)):
            return True
        if node[0] == "store" and root.truth(node[3], position).varies:
            return True
        if (
            node[0] == "leave"
            and any(node[1] < at < position for at in sites)
            and _takes_turns(root, node[1], position)
        ):
            return True
        if node[0] == "call" and any(
            entry.root or entry.reduction for entry in program.graph.entries(root.scope, position)
        ):
            given = (
                one
                for call in At(root, position).calls()
                for name in (call.entry.root, call.entry.reduction)
                if (one := call.argument(name))
            )
            if any(distributed.differs_by_rank(one.get()) for one in given):
                return True
    return False


def _may_be_detached(root: Frame, position: Id) -> bool:
    """Whether a backward may leave the wrapper out on some ranks: its loss is cut off, or its sync is turned off."""
    if not any(entry.backward for entry in root.program.graph.entries(root.scope, position)):
        return False
    at = At(root, position)
    is_cut_off = any(data.DETACHED in leaves(data.forward_among([call.subject])) for call in at.calls())
    return is_cut_off or at.muting("gradient-sync") is not None


def _takes_turns(root: Frame, enter: Id, leave: Id) -> bool:
    """Whether a context manager may let some ranks run its block first."""
    scope, program = root.scope, root.program
    [manager] = operands(root.nodes[enter])
    is_listed = any(entry.first for entry in program.graph.entries(scope, manager))
    return is_listed or any(program.may_hold_half(scope, at) for at in (manager, enter, leave))


def _is_joined(root: Frame, found: Imbalance) -> bool:
    """Whether the loop lies in a context that lets ranks take different numbers of steps."""
    if found.branch.kind not in ("loop", "break", "continue") or found.branch.site.scope is not root.scope:
        return False
    controls = (one for one in (*root.summary.regions, *root.summary.exits) if one.span == found.branch.site.span)
    return any(At(root, one.test).is_muted("uneven-steps") for one in controls)


def _operation(event: Event, start: int, assumptions: tuple[Assumption, ...] = ()) -> Operation:
    conditions = frozenset[int]().union(*(one.guard.granting("assumed").levels for one in event.branches))
    return Operation(event, event.chain[min(start, len(event.chain) - 1) :], assumptions, len(conditions))


def _divergence(root: Frame, found: Imbalance) -> Divergence:
    branch, pair, (side, ahead, waiting, where) = found.branch, found.pair, found.mismatch
    start = owner(ahead.event, branch)
    scope = ahead.event.chain[start].site.scope
    own = [
        (one.event, needs)
        for one, needs in found.alone
        if one.event.chain[owner(one.event, branch)].site.scope is scope
    ]
    status = (Assumption(Assumed.STATUS),) * _returns_status(root, branch)
    operations = tuple(_operation(event, owner(event, branch), needs + status) for event, needs in own)
    is_alone = (
        waiting
        and pair.only(waiting.guard, 1 - side).meets(where)
        and "flag" not in (ahead.event.kind, waiting.event.kind)
    )
    other = found.elsewhere or (waiting.event if waiting and is_alone else None)
    instead = _operation(other, start) if other else None
    reached = ahead.guard
    ranks = tuple(rank for rank in RANKS if not where.meets(~reached.on_rank(rank))) if not pair.atom else ()
    handed = next((link.callee for link in ahead.event.chain if link.handed_from == start < branch.depth), None)
    later = _operation(found.later, start) if found.later else None
    return Divergence(
        branch,
        operations,
        instead,
        later,
        ranks,
        pair.atom and pair.atom.cause,
        any(one.event.kind == "backward" for one in operations),
        handed,
        ahead.event.kind == "forward" and calls_a_wrapper(root, ahead.event.chain[-1].site),
    )


def _returns_status(root: Frame, branch: Branch) -> bool:
    """Whether a script's main function returns a number that stands for failure."""
    given = (root.nodes[value] for at, value in root.scope.results if root.site(at) == branch.site)
    is_failure = any(node[0] == "const" and type(node[1]) is int and node[1] for node in given)
    return is_failure and all(one.scope.kind == "module" for one in root.program.flows.callers(root.scope))


def _staggered(root: Frame, found: Imbalance) -> Iterator[Staggered]:
    """One rank waits to enter a block while another sends something inside it."""
    barrier, inside = found.mismatch.ahead.event, found.inside
    serves = barrier.loops > found.branch.loops and barrier.operation != "barrier"  # a loop that answers the block
    blocks = (one for one in root.summary.regions if one.kind == "with" and one.span == barrier.chain[0].site.span)
    held = {root.site(position) for block in blocks for position in range(block.start, block.end)}
    if inside and inside.chain[0].site in held and found.mismatch.waiting and not serves and not inside.is_first_only:
        needs = (*found.branch.guard.assumptions, *inside.guard.assumptions)
        yield Staggered(barrier.chain[0], _operation(inside, 0, needs))


def with_halves(found: list[Candidate]) -> list[Candidate]:
    """Two functions may each hold one half of a barrier, for a caller out of sight to call in turn."""
    halves = [one for one in found if isinstance(one, Divergence) and not one.instead and not one.later]
    opposite = {  # a test of a group's rank names no ranks
        ranks: [one for one in halves if tuple(sorted(ranks + one.ranks)) == (RANKS if ranks else ())]
        for ranks in {one.ranks for one in halves}
    }
    answered = {id(one) for one in halves if any(_pair_up(one, other) for other in opposite[one.ranks])}
    return [_answered(one) if isinstance(one, Divergence) and id(one) in answered else one for one in found]


def _pair_up(one: Divergence, other: Divergence) -> bool:
    if not one.operations or len(one.operations) != len(other.operations):
        return False
    mine, theirs = (half.operations[0].chain[0].site.scope for half in (one, other))
    is_barrier = bool(one.ranks) and [only.event.operation for only in one.operations] == ["barrier"]
    is_unit = is_barrier or {mine.name, theirs.name} == {"__enter__", "__exit__"}
    pairs = zip(one.operations, other.operations, strict=True)
    is_alike = all(first.event.pairs_with(second.event) for first, second in pairs)
    return mine is not theirs and mine.parent is theirs.parent and is_unit and is_alike


def _answered(half: Divergence) -> Divergence:
    needs = Assumption(Assumed.UNANSWERED, half.operations[0].event.operation)
    operations = (replace(one, assumptions=(*one.assumptions, needs)) for one in half.operations)
    return replace(half, operations=tuple(operations))
