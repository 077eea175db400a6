"""What the timeout questions have found."""

from __future__ import annotations

from typing import Literal, NamedTuple

from ddplint.analysis.domain.assumptions import Assumption
from ddplint.analysis.domain.events import Link
from ddplint.analysis.domain.values import Site
from ddplint.analysis.matching.timeouts.amounts import Amount
from ddplint.analysis.matching.timeouts.expressions import Expr
from ddplint.analysis.matching.timeouts.groups import Creation
from ddplint.catalog import entries
from ddplint.program.settings_files import Entry
from ddplint.source.text import Span

Cause = Literal["sibling", "forwarding-sibling", "parameter", "swallowed", "carrier", "value", "setting", "key", "held"]
Fault = Literal["unread", "watchdog", "enforcement", "after-import", "after-creation"]


class Drop(NamedTuple):
    cause: Cause
    at: Expr  # where the timeout is accepted, built or passed
    name: str
    amount: Amount
    group: Creation | None  # that goes without it, if that is in sight
    assumptions: tuple[Assumption, ...] = ()
    sibling: Creation | None = None  # that has a sound one


class Ignored(NamedTuple):
    """A timeout that is put where the framework does not look."""

    cause: Literal["assigned-late", "switched-off", "in-options"]
    at: Expr
    amount: Amount
    entry: entries.Call
    maker: Expr | None


class Miss(NamedTuple):
    """Groups of one function that lack a timeout for one reason, and a group that has it."""

    groups: list[Creation]
    timed: Creation
    is_sound: bool  # its timeout is of the right type and unit
    assumptions: tuple[Assumption, ...] = ()


class Misfit(NamedTuple):
    fault: Literal["type", "days", "unit", "position", "unlisted"]
    call: Expr  # that takes the timeout
    use: Expr  # its argument
    at: Expr  # the value at fault, which may be defined elsewhere
    amount: Amount
    read_as: str  # a unit, "duration", or the parameter that a misplaced value lands in
    keyword: str = ""  # the parameter that it was meant for


class Ineffective(NamedTuple):
    fault: Fault
    name: str
    value: float | None
    at: Expr | tuple[str, Span]  # in code, or in a launch file
    reader: str = ""  # what had read the variable already
    read_at: Expr | None = None


class Unread(NamedTuple):
    """A timeout in a settings file that no code reads."""

    entry: Entry
    line: int
    group: Creation


class SlowRank(NamedTuple):
    does: str
    work: tuple[Link, ...]
    ranks: tuple[int, ...]
    wait: Link
    test: Site
    group: Creation | None
    taker: entries.Call | None  # that would take a longer timeout


TimeoutCandidate = Unread | SlowRank | Drop | Ignored | Miss | Misfit | Ineffective
