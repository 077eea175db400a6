"""What ddplint reports, as frozen values."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import Literal

Confidence = Literal["high", "medium", "low"]
CONFIDENCES: tuple[Confidence, ...] = ("high", "medium", "low")  # the surest first


class Severity(Enum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True, order=True)
class Location:
    """A span in a file. Lines and columns count from 1, columns in characters; the end column is exclusive."""

    path: str
    cell: int  # 0 outside notebooks; in one, lines count from the top of the cell
    line: int
    column: int
    end_line: int
    end_column: int


@dataclass(frozen=True)
class Step:
    """One stop on the way from the condition to the operation."""

    role: Literal["condition", "call", "operation", "related"]
    location: Location
    message: str


@dataclass(frozen=True)
class Fix:
    """A mechanical edit of the expression that spans `location`.

    name-argument     the positional argument becomes `text=argument`
    wrap-in-duration  the expression becomes `timedelta(text=expression)`
    add-argument      the call gains the argument `text`, such as `timeout=timeout` or `**kwargs`
    add-attribute     the expression becomes `expression.text`
    """

    action: Literal["name-argument", "wrap-in-duration", "add-argument", "add-attribute"]
    location: Location
    text: str
    title: str
    safe: bool


@dataclass(frozen=True)
class Symptom:
    """How the bug would show in a log, so that triage can match the two."""

    operation: str = ""  # as the catalog names it: "all_reduce", "barrier", "forward", "backward", ...
    ranks: tuple[int, ...] = ()  # which of the sample ranks 0 to 3 reach the operation; empty when data decides
    timeout_asked: float | None = None  # seconds
    timeout_in_force: float | None = None


@dataclass(frozen=True)
class Lane:
    """What one set of ranks sends from the branch on. The last operation is the one in which they wait."""

    ranks: str  # such as "rank 0" or "the other ranks"
    operations: tuple[Step, ...]  # each message names an operation; empty if they send nothing more


@dataclass(frozen=True)
class Finding:
    code: str
    location: Location
    message: str
    steps: tuple[Step, ...] = ()
    help: str = ""
    fix: Fix | None = None
    symptom: Symptom = Symptom()
    scope: str = ""  # the enclosing function, such as "Trainer.fit"; empty at module level
    confidence: Confidence = "high"
    assumptions: tuple[str, ...] = ()  # each completes "assumes that ..."
    lanes: tuple[Lane, ...] = ()  # none or two
