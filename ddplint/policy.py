"""How far a finding can be trusted, given what it assumes. This table is the only place to trade recall for precision.

An assumption should be `medium` only if it is right three times in four, as `benchmarks/findings.py` and `precision.py`
count it. SHARDED, BUFFERS, UNEVEN, BATCH_SHAPE and OUTCOME fall short, but ordinary bugs cannot be found without them.
"""

from __future__ import annotations

from collections.abc import Iterable

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.finding import Confidence

_CONFIDENCE: dict[Assumed, Confidence] = {
    Assumed.RANK: "medium",
    Assumed.TYPE: "medium",
    Assumed.DATA: "medium",
    Assumed.LOADER: "medium",
    Assumed.TENSOR: "medium",
    Assumed.OUTCOME: "medium",
    Assumed.CHANCE: "medium",
    Assumed.SPLIT: "medium",
    Assumed.EMPTY_BATCH: "medium",
    Assumed.BATCH_SHAPE: "medium",
    Assumed.UNEVEN: "medium",
    Assumed.OVERRIDE: "medium",
    Assumed.FIELD: "medium",
    Assumed.SHARDED: "medium",
    Assumed.BUFFERS: "medium",
    Assumed.REBUILD: "medium",
    Assumed.PENDING: "medium",
    Assumed.GROUP: "medium",
    Assumed.DATA_GROUP: "medium",
    Assumed.ANY_GROUP: "medium",
    Assumed.FILE: "medium",
    Assumed.TIMEOUT: "medium",
    Assumed.UNIT: "medium",
    Assumed.SAME_JOB: "medium",
    Assumed.SETTINGS: "medium",
    Assumed.FAILURE: "medium",
    Assumed.PATH: "medium",
    Assumed.LENGTHS: "medium",
    Assumed.OPTIONAL: "medium",
    Assumed.SIGNAL: "medium",
    Assumed.HASHED: "medium",
    Assumed.FLAG: "low",
    Assumed.OWN_PROMPTS: "low",
    Assumed.TOGETHER: "low",
    Assumed.STATUS: "low",
    Assumed.MEMBERS: "low",
    Assumed.RAGGED: "low",
    Assumed.UNPADDED: "low",
    Assumed.FIRST_CALL: "low",
    Assumed.WRAPPED: "low",
    Assumed.FROZEN: "low",
    Assumed.UNANSWERED: "low",
    Assumed.PART: "low",
    Assumed.TEST: "low",
    Assumed.COMMUNICATES: "low",
    Assumed.SLOW: "low",
    Assumed.USED: "low",
}
_OF_DATA = {Assumed.TENSOR, Assumed.OPTIONAL, Assumed.EMPTY_BATCH, Assumed.BATCH_SHAPE, Assumed.UNEVEN}
_OF_GROUPS = {Assumed.GROUP, Assumed.DATA_GROUP, Assumed.ANY_GROUP}
_OF_NAMES = {Assumed.DATA, Assumed.LOADER}
_OF_CHANCE = {Assumed.OUTCOME, Assumed.CHANCE, Assumed.SPLIT, Assumed.FAILURE}
# What is assumed of two of these may well hold for each, but seldom holds for both. Two tests on the way count too.
_CLASHES = (
    (_OF_DATA, {*_OF_GROUPS, Assumed.PATH, Assumed.SHARDED}),
    (_OF_GROUPS, {Assumed.PATH, Assumed.FAILURE, Assumed.SPLIT, Assumed.FILE, *_OF_NAMES}),
    ({Assumed.SPLIT}, {Assumed.PATH, Assumed.FILE, Assumed.FAILURE}),
    ({Assumed.OVERRIDE}, {*_OF_GROUPS, *_OF_CHANCE, Assumed.PATH, *_OF_NAMES}),
    ({Assumed.PATH}, {Assumed.FILE, Assumed.FAILURE, Assumed.OUTCOME}),
    ({Assumed.OPTIONAL, Assumed.LENGTHS}, {Assumed.DATA, Assumed.TENSOR}),
)
SUREST_FIRST: tuple[Confidence, ...] = ("high", "medium", "low")


def confidence(assumptions: Iterable[Assumption]) -> Confidence:
    """That of the weakest assumption. A finding that rests on the code alone is `high`."""
    kinds = [one.kind for one in set(assumptions)]
    if kinds.count(Assumed.PATH) > 1 or any(all(side.intersection(kinds) for side in clash) for clash in _CLASHES):
        return "low"
    return max((_CONFIDENCE[kind] for kind in kinds), key=SUREST_FIRST.index, default="high")
