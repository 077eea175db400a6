"""Values that only some ranks hold, and calls that only some ranks make to nobody knows what."""

from __future__ import annotations

from collections.abc import Iterator

from ddplint.analysis.domain.guards import FALSE, all_of
from ddplint.analysis.domain.joins import is_opaque, where
from ddplint.analysis.domain.topology import RANKS
from ddplint.analysis.domain.values import KIND, MISSING, NONE, Const
from ddplint.analysis.interpret import control, inputs
from ddplint.analysis.interpret.dispatch import targets
from ddplint.analysis.interpret.frames import Frame
from ddplint.analysis.matching.candidates import MissingValue, UnresolvedCall
from ddplint.ir.nodes import Id
from ddplint.program import library
from ddplint.program.objects import MANY


def missing_values(root: Frame) -> Iterator[MissingValue]:
    reported: set[Id] = set()
    absence = root.program.absence
    for position, used, role in _uses(root):
        if used in reported or not absence.may_be_absent(root.scope, used):
            continue
        if any(one.kind == "try" for one in root.summary.around(position)):
            continue
        value = root.value(used, (KIND,), position)
        absent = where(value, lambda leaf: leaf == MISSING or (role != "read" and leaf == NONE and type(leaf) is Const))  # noqa: B023
        if not absent.splits_ranks:
            continue
        lacking, reach = absent.granting("assumed"), control.reach(root, position).granting("assumed")
        alive = (~control.raising(root) & inputs.called_where(root)).granting("assumed")
        holders = tuple(rank for rank in RANKS if (~lacking).on_rank(rank) is not FALSE)
        failing = [rank for rank in RANKS if rank not in holders and (reach & alive).on_rank(rank) is not FALSE]
        # Tests that only some ranks' path depends on may well rule the use out in other words.
        is_sure = holders and any(reach.on_rank(rank) is reach.on_rank(holders[0]) for rank in failing)
        is_sure = (
            is_sure and not (reach.levels - lacking.levels and lacking.levels) and not _is_checked(root, used, position)
        )
        if is_sure:
            reported.add(used)
            is_unbound = where(value, lambda leaf: leaf == MISSING).on_rank(failing[0]) is not FALSE
            yield MissingValue(root.site(position), role, is_unbound, holders, tuple(absent.assumptions))


def _is_checked(root: Frame, used: Id, position: Id) -> bool:
    """Whether a test on the way looks at the value, perhaps by means that are out of sight."""
    summary = root.summary
    tests = (
        region.test
        for one in summary.controls(position)
        for region in (summary.around(one.test) if one.is_exit else (one,))
    )
    wanted = root.nodes[used][:3]
    return any(
        root.nodes[at][:3] == wanted for test in tests if root.nodes[test][0] != "more" for at in summary.slice(test)
    )


def _uses(root: Frame) -> Iterator[tuple[Id, Id, str]]:
    """Each node that fails if an operand is None or unbound, with that operand."""
    sites = root.program.communicating[root.scope]
    for position, node in enumerate(root.nodes):
        if node[0] in ("read", "attribute", "item", "unpack", "each"):
            yield position, node[1], node[0]
        elif node[0] == "operation" and node[1] in ("Add", "Sub", "Mult", "Div"):
            yield from ((position, used, side) for used, side in zip(node[2], ("left", "right"), strict=True))
        elif node[0] == "call" and (position in sites or (node[2] and root.nodes[node[2][0]][0] == "phi")):
            for entry in root.program.graph.entries(root.scope, position):
                if entry.rejects_none and node[2]:
                    yield position, node[2][0], "argument"
                if (
                    entry.agrees
                    and not entry.allows_none
                    and (given := library.argument(node, entry, entry.agrees[0])) >= 0
                ):
                    yield position, given, "argument"


def unresolved_calls(root: Frame) -> Iterator[UnresolvedCall]:
    """Only calls on a receiver that comes from outside the function count: anything may be behind those."""
    program, scope = root.program, root.scope
    for region in root.summary.regions:
        if region.kind != "if" or not program.absence.may_test_rank(scope, region.test):
            continue
        for position in range(region.start, region.end):
            node = root.nodes[position]
            if (
                node[0] != "call"
                or not _is_from_outside(root, node[1])
                or program.graph.callees(scope, position) not in ([], [*MANY])
            ):
                continue
            branches = control.branches(root, position) or []
            guard = all_of(one.guard for one in branches).granting("assumed")
            dividing = [one for one in branches if one.guard.splits_ranks]
            is_unknown = all(one.callee.startswith(". ") or one.model for one in targets(root, position))
            if (
                dividing
                and guard.splits_ranks
                and is_unknown
                and dividing[-1].site.span == region.span
                and position not in program.communicating[scope]
            ):
                callee = root.nodes[node[1]]
                if is_opaque(root.value(callee[1] if callee[0] == "attribute" else node[1], (KIND,), position)):
                    yield UnresolvedCall(root.site(position), dividing[0].test, guard.ranks)


def _is_from_outside(root: Frame, position: Id) -> bool:
    node = root.nodes[position]
    if node[0] == "attribute" and any(hasattr(kind, node[2]) for kind in (str, list, dict, set)):
        return False
    while node[0] == "attribute" or node[0] == "item" or node[0] == "each":
        node = root.nodes[node[1]]
    return node[0] == "parameter"
