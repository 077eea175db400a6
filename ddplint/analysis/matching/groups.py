"""Whether two ranks that differ can be members of one group."""

from __future__ import annotations

from collections.abc import Hashable

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.topology import DATA, RANKS, Group
from ddplint.analysis.matching.sweep import Guarded, Pair
from ddplint.analysis.models import guesses
from ddplint.catalog import Catalog

# One global rank cannot be a whole group, and nor can all but one.
_NO_WHOLE_GROUPS = (RANKS[:1], RANKS[1:], RANKS[-1:], RANKS[:-1], RANKS)


def queue_of(group: Group) -> Hashable:
    """Groups whose members are unknown share a queue, since two of them may be the same."""
    return group if group.members is not None else None


def spanned(catalog: Catalog, sent: Guarded, pair: Pair) -> tuple[Assumption, ...] | None:
    """What must be assumed for both ranks to be in an event's group. None if they are not."""
    group, cause = sent.event.group, pair.atom and pair.atom.cause
    if group.members is not None:
        holds_both = (
            {*pair.ranks} <= {*group.members} if not cause else len(group.members) > 1 and not cause.is_position
        )
        return () if group.members == RANKS or holds_both else None
    if not cause:
        is_proved = pair.ranks == (RANKS[0], RANKS[-1]) and sent.guard.ranks in _NO_WHOLE_GROUPS
        return (Assumption(Assumed.GROUP),) if is_proved else None
    if cause.axis == group.axis:
        return ()
    if cause.is_position or (cause.axis == DATA and not guesses.may_be_data_axis(catalog, group.axis)):
        return None
    return (Assumption(Assumed.DATA_GROUP),)
