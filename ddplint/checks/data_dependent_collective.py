"""DDP104: a local value decides whether a collective or backward runs."""

from __future__ import annotations

from ddplint.analysis.observations import Observation
from ddplint.checks import _wording as wording
from ddplint.checks._divergence import witness
from ddplint.finding import Finding


def check_observation(observation: Observation) -> Finding | None:
    if not (seen := witness(observation, "data")):
        return None
    outcome = "a rank can leave here and skip" if seen.on_exit else "only some ranks may reach"
    later = f" {wording.where(seen.chain[0].site, seen.site)}" if seen.on_exit else ""
    what = f"{seen.operation}{later}".rstrip(",")
    return seen.finding(
        "DDP104",
        f"{outcome} {what}, because {seen.condition} depends on {seen.divergence.origin}",
        "all-reduce or broadcast the value before testing it, so that every rank decides alike",
    )
