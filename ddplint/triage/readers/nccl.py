"""Reads the collectives that NCCL logs under `NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,COLL`."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from dataclasses import dataclass, field
from sys import intern

from ddplint.triage.evidence import DEFAULT_GROUP, MOST_KEPT, Evidence, Operation
from ddplint.triage.operations import PAIRWISE
from ddplint.triage.readers.pages import Page

KEPT = 500  # a process launches operations far past the one that is stuck

_LINE = re.compile(
    r"(?<![\w.-])(?P<host>[\w.-]+):(?P<pid>\d+):\d+ \[(?P<device>\d{1,3})\] NCCL INFO (?:"
    r"(?P<name>[A-Za-z]+): opCount (?P<count>[\da-f]{1,15}) sendbuff \S+ recvbuff \S+ (?:acc \S+ )?"
    r"count (?P<size>\d{1,18}) datatype (?P<type>\d+) op \d+ root \d+ comm (?P<comm>\w+) \[nranks=(?P<of>\d{1,6})\]"
    r"|(?:\w+ )?comm (?P<made>\w+) rank (?P<rank>\d{1,6}) nranks (?P<members>\d{1,6}) cudaDev"
    r"(?:.{0,80}? commId (?P<id>\w+))?.{0,120}? - Init COMPLETE)"
)
_TYPES = ("Char", "Byte", "Int", "UInt32", "Long", "UInt64", "Half", "Float", "Double", "BFloat16")
_TYPE_NAMES = {str(number): name for number, name in enumerate(_TYPES)}


@dataclass
class _Communicator:
    """One process's end of it."""

    size: int
    device: int
    rank: int | None = None  # known if the log shows it being made
    id: str = ""
    comparable: bool = True
    operations: deque[Operation] = field(default_factory=lambda: deque(maxlen=KEPT))

    def launch(self, count: int, name: str, size: int, type: str) -> None:
        last = self.operations[-1].sequence if self.operations else -1
        # Within a node opCount may stand still. Counting lines instead needs the log from its start.
        if name.lower() in PAIRWISE or (count <= last and self.rank is None):
            self.comparable = False
        self.operations.append(Operation(max(count, last + 1), intern(name), size, _TYPE_NAMES.get(type, "")))


class NcclReader:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.processes: dict[tuple[str, str], dict[str, _Communicator]] = defaultdict(dict)

    def feed(self, page: Page) -> None:
        for found in _LINE.finditer(page.block) if "NCCL INFO" in page.block else ():
            if len(self.processes) >= MOST_KEPT:
                return
            known, device = self.processes[found["host"], found["pid"]], int(found["device"])
            if found["made"]:
                known[found["made"]] = _Communicator(int(found["members"]), device, int(found["rank"]), found["id"])
                continue
            if found["comm"] not in known:
                known[found["comm"]] = _Communicator(int(found["of"]), device)
            known[found["comm"]].launch(int(found["count"], 16), found["name"], int(found["size"]), found["type"])

    def close(self) -> None:
        world = max((end.size for known in self.processes.values() for end in known.values()), default=0)
        one_host = len({host for host, _ in self.processes}) == 1
        if len(self.processes) > world:  # no communicator spans the job, so none gives global ranks
            return
        for known in self.processes.values():
            whole = [end for end in known.values() if end.size == world]
            rank = next((end.rank for end in whole if end.rank is not None), None)
            if rank is None and whole and one_host and len(self.processes) == world > whole[0].device:
                rank = whole[0].device
            for end in known.values():
                # Addresses differ between processes, so a communicator is known by its id or its turn.
                turn = next((turn for turn, other in enumerate(whole) if other is end), None)
                name = DEFAULT_GROUP if turn == 0 else end.id or (turn and f"{turn} (NCCL)")
                if name and rank is not None and end.comparable and end.operations:
                    self.evidence.launches.setdefault(name, {})[rank] = list(end.operations)
                    self.evidence.world_size = max(self.evidence.world_size, world)
