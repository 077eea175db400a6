"""What logs and dumps say, before any conclusion. Its size depends on the number of ranks, not on their length."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

MOST_KEPT = 50_000  # of anything, which keeps memory flat on a log that fails again and again

DEFAULT_GROUP = "default"
# Stand-ins for the group of a wait that names none.
GLOO, STORE, CHECKED, IN_STACK = "gloo", "store", "checked", "stack"


def group_name(name: str, purpose: str = "") -> str:
    if name == "0" or purpose == "default_pg":
        return DEFAULT_GROUP
    return name if purpose in ("", "undefined") else f"{name} ({purpose})"


def is_subgroup(name: str) -> bool:
    return name not in ("", DEFAULT_GROUP, GLOO, STORE, CHECKED, IN_STACK)


class Place(NamedTuple):
    path: str
    line: int

    def follows(self, other: Place) -> bool:
        """Files have no order among themselves."""
        return self.path == other.path and self.line > other.line


class Speaker(NamedTuple):
    """As much as a line shows of the process that wrote it."""

    rank: int | None = None  # global
    label: str = ""  # from the launcher or the file's name
    local: int | None = None  # within the group
    group: str = ""
    unique: bool = False  # no other group has this name


class Frame(NamedTuple):
    path: str
    line: int
    function: str


State = Literal[
    "live",  # as a dump or Ctrl-C found the process
    "recorded",  # as it launched an operation that did not end
    "waited",  # as its wait timed out
    "died",  # as it raised an error, or a signal killed it
    "passed",  # as it launched its last operation, which ended, so it has moved on
]


class Stack(NamedTuple):
    speaker: Speaker
    place: Place
    frames: tuple[Frame, ...]  # outermost first
    state: State


class Operation(NamedTuple):
    """One collective in a rank's history."""

    sequence: int  # within the group
    name: str
    size: int | None
    type: str
    pending: bool = False
    frames: tuple[Frame, ...] = ()


Histories = dict[str, dict[int, list[Operation]]]  # by group and rank


@dataclass(frozen=True)
class Wait:
    """A process was inside an operation that did not end."""

    speaker: Speaker
    place: Place
    sequence: int | None = None
    operation: str = ""
    size: int | None = None
    size_out: int | None = None
    timeout: float | None = None
    elapsed: int | None = None  # in milliseconds; tells a repeated message from another rank's
    repeats: int = 1  # how many processes the line stands for
    type: str = ""

    @classmethod
    def at(cls, speaker: Speaker, place: Place, operation: Operation) -> Wait:
        return cls(speaker, place, operation.sequence, operation.name, operation.size, type=operation.type)

    @property
    def rank(self) -> int | None:
        return self.speaker.rank

    @property
    def inferred(self) -> bool:
        """From a list of operations, and not from a line that says so."""
        return not self.place.line


@dataclass(frozen=True)
class Signal:
    """A process was told to dump its Flight Recorder."""

    speaker: Speaker
    place: Place
    own: bool  # because of its own timeout
    sender: int | None = None
    enqueued: int | None = None
    completed: int | None = None


@dataclass(frozen=True)
class Error:
    speaker: Speaker
    place: Place
    text: str
    fallout: bool  # it only says that a peer went away
    out_of_memory: bool
    uncaught: bool  # as `[rank0]:` shows, which PyTorch puts only before an exception that ends the process
    frames: tuple[Frame, ...] = ()


@dataclass(frozen=True)
class Exit:
    """A launcher saw a process end."""

    place: Place
    status: str
    rank: int | None = None
    local: int | None = None  # within the node
    task: str = ""
    first: bool = False  # ... before any other on its node


@dataclass(frozen=True)
class Fault:
    """Processes could not reach each other."""

    kind: Literal["network", "rendezvous"]
    place: Place
    text: str
    host: str = ""  # that reports it
    gpu: int | None = None
    adapter: str = ""
    peer: str = ""
    timeout: float | None = None


@dataclass
class Evidence:
    waits: dict[Speaker, list[Wait]] = field(default_factory=dict)
    folds: dict[str, dict[str, int]] = field(default_factory=dict)  # by message and label: processes per line
    nameless: Counter[str] = field(default_factory=Counter)  # timeouts outside NCCL without a rank, by label
    failed: dict[Speaker, Place] = field(default_factory=dict)  # in an operation that may go unnamed
    signals: dict[Speaker, Signal] = field(default_factory=dict)
    stuck: dict[Speaker, int | None] = field(default_factory=dict)  # with the seconds
    errors: dict[tuple[Speaker, str], Error] = field(default_factory=dict)
    exits: dict[str, Exit] = field(default_factory=dict)  # by process
    faults: dict[tuple[str, ...], Fault] = field(default_factory=dict)  # by kind and ends
    stacks: dict[object, Stack] = field(default_factory=dict)
    shared: dict[tuple[Frame, ...], tuple[Frame, ...]] = field(default_factory=dict)  # one copy of equal stacks
    dumped: dict[int, str] = field(default_factory=dict)  # the path of each rank's Flight Recorder dump
    pending: list[Wait] = field(default_factory=list)  # in those dumps: each rank's first in each group
    histories: Histories = field(default_factory=dict)  # in those dumps
    members: dict[str, set[int]] = field(default_factory=dict)  # of the groups that those dumps list
    launches: Histories = field(default_factory=dict)  # as NCCL logs them, which does not show what ended
    blamed: set[int] = field(default_factory=set)  # named by a message as the ones awaited
    launcher_labels: set[str] = field(default_factory=set)
    node_size: int = 0  # at least
    world_size: int = 0  # at least
    last_output: list[str] = field(default_factory=list)  # just before the first sign of a hang
    first_signs: dict[str, Place] = field(default_factory=dict)  # of a hang, in each file
    ends: dict[str, int] = field(default_factory=dict)  # each file's last line
    alarms: dict[str, str] = field(default_factory=dict)  # lines that sound like a failure
    empty: list[str] = field(default_factory=list)  # files, as a failed py-spy leaves them
    skipped: dict[str, str] = field(default_factory=dict)  # files in a folder, and why

    def keep(self, stack: Stack) -> None:
        """A rank's latest stack of a kind replaces its earlier ones. A label may stand for many processes."""
        key = (stack.speaker, stack.state, stack.place if stack.speaker.rank is None else None)
        if stack.frames and len(self.stacks) < MOST_KEPT:
            self.stacks[key] = stack._replace(frames=self.shared.setdefault(stack.frames, stack.frames))
