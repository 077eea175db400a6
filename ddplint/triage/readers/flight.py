"""Reads Flight Recorder dumps, as plain data and without torch."""

from __future__ import annotations

import gc
import io
import json
import os
import pickle
import re
from collections.abc import Iterator
from itertools import chain
from math import prod
from typing import Any, NoReturn

from ddplint.triage.evidence import Evidence, Frame, Operation, Place, Speaker, Stack, Wait, group_name
from ddplint.triage.readers.inputs import NotEvidence, Unreadable, typed, whole
from ddplint.triage.readers.pages import MESSAGE_LENGTH

KEPT = 64  # operations of a group, on each side of the first that has not ended
LARGEST_SIZE = 1 << 63

# From protocol 2 a pickle says so. Before that: a dictionary, or the name of a class.
_PICKLE = re.compile(rb"\x80[\x02-\x05]|\(dp0\n|\}q\x00|c[\w.]+\n[\w.]+\n(?:p0\n|q\x00|\()")
_JSON = re.compile(rb'[^{]{0,200}\{.*?"(?:pg_config|collective_seq_id|profiling_name)"\s*:', re.DOTALL)
_NAMED_AS_DUMP = re.compile(r"trace|flight|dump|^rank.?\d|^[^.]*\d$")
_RANK_IN_NAME = re.compile(r"rank[_-]?(\d{1,6})(?!\d)|(?<!\d)(\d{1,6})(?:\.[a-z]+)*$", re.IGNORECASE)


class _NamesCode(pickle.UnpicklingError):
    pass


class _PlainData(pickle.Unpickler):
    """Every way for a pickle to reach a class or a function leads through `find_class`."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise _NamesCode(f"{module}.{name}"[:100])


def recognises(head: bytes) -> bool:
    return bool(_PICKLE.match(head) or _JSON.match(head.replace(b"\0", b"")))


def read(evidence: Evidence, path: str, chunks: Iterator[bytes]) -> None:
    head, name = next(chunks), os.path.basename(path)
    pickled = _PICKLE.match(head)
    if pickled and not (b"pg_config" in head or b"profiling_name" in head or _NAMED_AS_DUMP.search(name)):
        raise NotEvidence(path, "is a pickle, but no Flight Recorder dump, so it was refused")
    content = whole(path, chain([head], chunks))
    collecting = gc.isenabled()
    gc.disable()  # walking the entries as they are loaded would add half to the time
    try:
        dump = _PlainData(io.BytesIO(content)).load() if pickled else json.loads(content)
        if not (isinstance(dump, dict) and ("entries" in dump or "pg_config" in dump)):
            raise NotEvidence(path, "is no Flight Recorder dump: it has neither `entries` nor `pg_config`")
        _Dump(evidence, path, _rank(path, name)).read(dump)
    except _NamesCode as error:
        cause = f"refused: the pickle names {error}, and a Flight Recorder dump names no class or function"
        raise Unreadable(path, cause) from error
    except Unreadable:
        raise
    except Exception as error:  # pickle documents no limit to what bad data can raise
        cause = f"{type(error).__name__}: {error}"[:MESSAGE_LENGTH]
        raise Unreadable(path, f"is a damaged Flight Recorder dump ({cause})") from error
    finally:
        dump = None  # or the collector would start with it
        if collecting:
            gc.enable()


def _rank(path: str, name: str) -> int:
    if not (named := _RANK_IN_NAME.search(name) or _RANK_IN_NAME.search(os.path.basename(os.path.dirname(path)))):
        raise Unreadable(path, "only its name gives a Flight Recorder dump's rank; name the file like trace_3")
    return int(named[1] or named[2])


class _Dump:
    def __init__(self, evidence: Evidence, path: str, rank: int) -> None:
        self.evidence, self.place, self.rank = evidence, Place(path, 0), rank
        self.stacks: dict[tuple[int, ...], tuple[Frame, ...]] = {}  # a pickle shares its frames between entries

    def read(self, dump: dict[str, Any]) -> None:
        evidence = self.evidence
        if (first := evidence.dumped.setdefault(self.rank, self.place.path)) != self.place.path:
            raise Unreadable(self.place.path, f"is a second dump of rank {self.rank}, after {first}; give one a rank")
        for name, config in typed(dump.get("pg_config", {}), dict).items():
            self._members(typed(name, str), config)
        entries = typed(dump.get("entries", []), list)
        groups: dict[tuple[str, ...], list[Any]] = {}
        for entry in entries:
            groups.setdefault(tuple(entry.get("process_group") or (str(typed(entry["pg_id"], int)),)), []).append(entry)
        waits = [entry for names, listed in groups.items() for entry in self._group(names, listed)]
        if waits:
            order = {id(entry): index for index, entry in enumerate(entries)}
            waits.sort(key=lambda entry: order[id(entry)])
            # gloo blocks its caller, who is thus at the last. NCCL lets it run on, past the one that is stuck.
            entry = waits[-1 if _on_gloo(waits[0]) else 0]
            evidence.keep(Stack(Speaker(self.rank), self.place, self._frames(entry), "recorded"))
        elif entries:
            evidence.keep(Stack(Speaker(self.rank), self.place, self._frames(entries[-1]), "passed"))

    def _members(self, name: str, config: dict[str, Any]) -> None:
        ranks = json.loads(config["ranks"]) if isinstance(config["ranks"], str) else config["ranks"]
        members = {typed(rank, int) for rank in ranks}
        self.evidence.world_size = max(self.evidence.world_size, max(members, default=-1) + 1)
        if name and members:  # gloo's are nameless
            self.evidence.members[group_name(name, typed(config.get("desc", ""), str))] = members

    def _group(self, names: tuple[str, ...], entries: list[Any]) -> list[Any]:
        """Notes a group's operations, and gives the entries that have not ended."""
        group = group_name(*(typed(name, str) for name in names))
        if _on_gloo(entries[0]):
            pending = [entry for entry in entries if not entry["retired"]]
        else:  # they end in order, and the parts of a coalesced operation never say so
            ended = (index for index in reversed(range(len(entries))) if _has_ended(entries[index]))
            pending = entries[next(ended, -1) + 1 :]
        start = next(index for index, entry in enumerate(entries) if entry is pending[0]) if pending else len(entries)
        shown, unfinished = entries[max(0, start - KEPT) : start + KEPT], set(map(id, pending))
        history = [self._operation(entry, id(entry) in unfinished) for entry in shown if not entry.get("is_p2p")]
        self.evidence.histories.setdefault(group, {})[self.rank] = history
        if pending:
            speaker = Speaker(self.rank, group=group, unique=True)
            self.evidence.pending.append(Wait.at(speaker, self.place, self._operation(pending[0], True)))
        return pending

    def _operation(self, entry: dict[str, Any], pending: bool) -> Operation:
        name = typed(entry["profiling_name"], str).partition(":")[2].partition(" ")[0] or entry["profiling_name"]
        shapes, types = entry.get("input_sizes") or (), entry.get("input_dtypes") or ("",)
        size = sum(prod(typed(length, int) for length in shape) for shape in shapes)
        sequence = typed(entry["collective_seq_id" if "collective_seq_id" in entry else "seq_id"], int)
        known = size if shapes and size < LARGEST_SIZE else None
        return Operation(sequence, name, known, typed(types[0], str), pending, self._frames(entry))

    def _frames(self, entry: dict[str, Any]) -> tuple[Frame, ...]:
        frames = entry.get("frames") or ()
        key = tuple(map(id, frames))
        if key not in self.stacks:
            found = tuple(
                Frame(frame["filename"], typed(frame["line"], int), typed(frame["name"], str))
                for frame in reversed(frames)
                if typed(frame["filename"], str).endswith((".py", ">"))  # or it is C++
            )
            self.stacks[key] = self.evidence.shared.setdefault(found, found)
        return self.stacks[key]


def _on_gloo(entry: dict[str, Any]) -> bool:
    return typed(entry["profiling_name"], str).startswith("gloo")


def _has_ended(entry: dict[str, Any]) -> bool:
    """NCCL also retires an operation that failed, but then has seen it start."""
    return entry["state"] == "completed" or (bool(entry.get("retired")) and entry["state"] != "started")
