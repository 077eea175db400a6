"""Whether two ranks that differ can be members of one group."""

from __future__ import annotations

from collections.abc import Hashable

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.guards import Guard
from ddplint.analysis.domain.joins import THE_RANK
from ddplint.analysis.domain.topology import DATA, RANKS, Group
from ddplint.analysis.domain.variance import Cause
from ddplint.analysis.matching.sweep import Guarded, Pair
from ddplint.analysis.models import guesses
from ddplint.catalog import Catalog


def queue_of(group: Group) -> Hashable:
    """Groups whose members are unknown share a queue, since two of them may be the same."""
    return group if group.members is not None else None


def spanned(catalog: Catalog, sent: Guarded, pair: Pair) -> tuple[Assumption, ...] | None:
    """What must be assumed for both ranks to be in an event's group. None if they are not."""
    group = sent.event.group
    if pair.atom and pair.atom.cause:
        return spans(catalog, group, pair.atom.cause)
    if group.members is not None:
        return () if {*pair.ranks} <= {*group.members} else None
    if pair.ranks != (RANKS[0], RANKS[-1]) or not _singles_out(sent.guard):
        return None
    is_outward = sent.event.operation == "broadcast" and group.axis == group.identity  # as to inference servers
    return (Assumption(Assumed.MEMBERS if is_outward else Assumed.GROUP),)


def spans(catalog: Catalog, group: Group, cause: Cause) -> tuple[Assumption, ...] | None:
    """What must be assumed for a group to hold ranks that differ for some cause. None if it does not."""
    if group.members is not None:
        return () if group.members == RANKS or (len(group.members) > 1 and not cause.is_position) else None
    if cause.axis == group.axis:
        return ()
    if cause.is_position or (cause.axis == DATA and not guesses.may_be_data_axis(catalog, group.axis)):
        return None
    if cause.origin == THE_RANK.origin:
        return (Assumption(Assumed.MEMBERS),)
    return (Assumption(Assumed.DATA_GROUP if cause.axis == DATA or group.axis == DATA else Assumed.ANY_GROUP),)


def _singles_out(guard: Guard) -> bool:
    """One global rank cannot be a whole group, and nor can all but one."""
    views = [guard.on_rank(rank) for rank in RANKS]
    return len(set(views[1:])) == 1 or len(set(views[:-1])) == 1
