"""What the analysis has found. Policy gives each candidate a confidence, and a check turns it into a finding."""

from __future__ import annotations

from dataclasses import dataclass

from ddplint.analysis.domain.assumptions import Assumption
from ddplint.analysis.domain.events import Branch, Event, Link
from ddplint.analysis.domain.values import Mode, Site
from ddplint.analysis.domain.variance import Cause
from ddplint.analysis.matching.timeouts.candidates import TimeoutCandidate
from ddplint.analysis.results.shapes import ModeShapes
from ddplint.program.scopes import Scope
from ddplint.program.settings_files import Unparsed

Assumptions = tuple[Assumption, ...]


@dataclass(frozen=True)
class Operation:
    """An event that only one side reaches."""

    event: Event
    chain: tuple[Link, ...]  # from the function that is at fault
    assumptions: Assumptions
    conditions: int  # how many unknown tests it hangs on


@dataclass(frozen=True)
class Divergence:
    """A branch sends some ranks to these operations. The others skip them, and may be `instead` in another."""

    branch: Branch
    operations: tuple[Operation, ...]
    instead: Operation | None  # which they alone reach
    later: Operation | None  # the next one that they reach at all
    ranks: tuple[int, ...]  # that reach the operations, if their numbers decide
    cause: Cause | None  # if something else does
    trains: bool = False  # a backward is among the operations
    handed: Scope | None = None  # the function that was handed to the one with the branch
    is_always_wrapped: bool = False  # the first operation is a forward, and its callee a wrapper on every path


@dataclass(frozen=True)
class Staggered:
    """A collective inside a block that some ranks run while the others wait in `barrier`."""

    barrier: Link
    operation: Operation


@dataclass(frozen=True)
class MissingValue:
    use: Site
    role: str  # the kind of node that uses it, or "argument"
    is_unbound: bool
    holders: tuple[int, ...]
    assumptions: Assumptions


@dataclass(frozen=True)
class ModeDependentResult:
    forward: Scope
    shapes: ModeShapes
    assumptions: Assumptions


@dataclass(frozen=True)
class ModeMisuse:
    use: Site
    role: str
    action: str
    call: Site
    forward: Scope
    shapes: ModeShapes
    mode: Mode


@dataclass(frozen=True)
class ModeSplit:
    mode: Mode
    ranks: tuple[int, ...]
    forward: Site
    consequence: str
    assumptions: Assumptions


@dataclass(frozen=True)
class UnusedParameters:
    test: Site
    use: Site
    cause: Cause | None  # None if the mode decides
    mode: Mode | None
    wrapped_at: Site
    backward: Site
    assumptions: Assumptions


@dataclass(frozen=True)
class ShadowedTimeout:
    first: Event
    second: Event
    assumptions: Assumptions


@dataclass(frozen=True)
class UnresolvedCall:
    call: Site
    test: Site
    ranks: tuple[int, ...]


@dataclass(frozen=True)
class Incomplete:
    function: Scope
    reason: str


Candidate = (
    Divergence | Staggered | MissingValue | ModeDependentResult | ModeMisuse | ModeSplit | UnusedParameters
    | ShadowedTimeout | TimeoutCandidate | UnresolvedCall | Incomplete | Unparsed
)  # fmt: skip
