"""Reads the stack dumps of live processes: py-spy's, as text or JSON, and faulthandler's."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ddplint.triage.evidence import Evidence, Frame, Place, Speaker, Stack
from ddplint.triage.frames import is_rank, operation_in, own
from ddplint.triage.readers.inputs import HEAD, Unreadable, typed, whole_text
from ddplint.triage.readers.pages import Page

MOST_FRAMES = 1000

_PROCESS = re.compile(r"Process (\d{1,9}): ")
_THREAD = re.compile(
    r"Thread (?:\d+|0x[\dA-F]+) \((?:idle|active)[+\w]*\)(?::\s*\"(?P<name>.*)\")?"
    r"|(?P<faulthandler>(?:(?:Current t|T)hread 0x\w+(?: \[.*\])?|Stack) \(most recent call first\))"
)
_SPY_FRAME = re.compile(r"\s*(?P<function>[^\s(]+) \((?P<path>.{1,300}):(?P<line>\d{1,9})\)\s*$")
_FAULT_FRAME = re.compile(r'File "(?P<path>[^"]{1,300})", line (?P<line>\d{1,9}) in (?P<function>\S+)')
_HEADING = re.compile(r"(?<!local.)(?<![a-z])rank[\s_=:-]{0,3}(\d{1,6})\b(?!\]:)", re.IGNORECASE)
_RANK_PREFIX = re.compile(r"\[rank(\d{1,6})\]: ?")
_LONGEST_HEADING = 120


@dataclass
class _Thread:
    main: bool
    frames: list[Frame] = field(default_factory=list)  # innermost first


def _telling(frames: Sequence[Frame]) -> tuple[bool, bool]:
    return operation_in(frames) is not None, bool(own(frames))


def _keep(evidence: Evidence, speaker: Speaker, place: Place, threads: list[_Thread], live: bool = True) -> None:
    """The main thread stands for a process, unless the user's code runs in another, as under Ray."""

    def weight(thread: _Thread) -> tuple[bool, ...]:
        waits, users = _telling(thread.frames[::-1])
        return thread.main and users, waits, users, thread.main

    frames = tuple(reversed(max(threads, key=weight).frames))
    stack = Stack(speaker, place, frames, "live" if live else "died")
    # A rank's helper processes inherit its name. The one that says most is the rank.
    other = evidence.stacks.get((speaker, stack.state, None))
    if is_rank(frames) and not (other and other.place != place and _telling(other.frames) > _telling(frames)):
        evidence.keep(stack)


def _frame(path: str, line: int, function: str) -> Frame:
    return Frame(path, line, function.rpartition(".")[2])  # py-spy qualifies the name


def _heading(text: str) -> int | None:
    """People who paste dumps together write `== rank 3 ==` between them."""
    named = _HEADING.search(text) if len(text) <= _LONGEST_HEADING else None
    return int(named[1]) if named else None


@dataclass
class _Dump:
    place: Place
    rank: int | None
    live: bool
    faulthandler: bool
    threads: list[_Thread] = field(default_factory=list)

    def is_complete(self) -> bool:
        """faulthandler marks no start of a process, but lists its main thread last."""
        frames = self.threads[-1].frames if self.threads else []
        return bool(frames) and frames[-1].function in ("<module>", "_run_module_as_main")


class StackReader:
    """Follows one dump for each of a launcher's labels, since their lines may alternate."""

    def __init__(self, evidence: Evidence, path: str, label: str) -> None:
        self.evidence, self.path, self.label = evidence, path, label
        self.open: dict[str, _Dump] = {}
        self.before: dict[str, str] = {}  # the last line outside a dump

    def feed(self, page: Page) -> None:
        if self.open or any(mark in page.text for mark in ("recentcallfirst", "(idle", "(active")):
            for number, label, line in page.lines:
                if prefix := _RANK_PREFIX.match(line):
                    label, line = prefix[1], line[prefix.end() :]
                self._line(Place(self.path, number), label or self.label, line)

    def _line(self, place: Place, label: str, line: str) -> None:
        dump = self.open.get(label)
        if process := _PROCESS.match(line):
            # Under one label, a process that is dumped again replaces itself.
            self._start(place._replace(line=int(process[1])) if label else place, label, faulthandler=False)
        elif header := _THREAD.search(line):
            faulthandler, main = bool(header["faulthandler"]), header["name"] == "MainThread"
            follows = dump and dump.faulthandler == faulthandler and label not in self.before
            if not (dump and follows) or (dump.is_complete() if faulthandler else main and _has_main(dump)):
                dump = self._start(place, label, faulthandler)
            dump.threads.append(_Thread(main))
        elif dump and dump.threads and (found := _FAULT_FRAME.search(line) or _SPY_FRAME.match(line)):
            if len(frames := dump.threads[-1].frames) < MOST_FRAMES and found["path"].endswith((".py", ">")):
                frames.append(_frame(found["path"], int(found["line"]), found["function"]))
        elif line.strip() and not (dump and line.startswith((" ", "\t", "Python v", "Parent Process"))):
            if _heading(line) is not None or _heading(self.before.get(label, "")) is None or "Fatal" in line:
                self.before[label] = line
            if dump and (dump.faulthandler or _heading(line) is not None):
                self._finish(label)
            elif dump:
                del self.before[label]  # py-spy's dump goes on until the next begins

    def _start(self, place: Place, label: str, faulthandler: bool) -> _Dump:
        self._finish(label)
        before = self.before.pop(label, "")
        rank = _heading(before)
        if rank is None and label and label == self.label:
            rank = int(label)
        if faulthandler and rank is not None:
            place = place._replace(line=0)  # it names no process, so each dump replaces the last
        self.open[label] = _Dump(place, rank, "Fatal Python error" not in before, faulthandler)
        return self.open[label]

    def _finish(self, label: str) -> None:
        if (dump := self.open.pop(label, None)) and dump.threads:
            if not _has_main(dump):
                dump.threads[-1 if dump.faulthandler else 0].main = True
            _keep(self.evidence, Speaker(dump.rank, label), dump.place, dump.threads, dump.live)

    def close(self) -> None:
        for label in list(self.open):
            self._finish(label)


def _has_main(dump: _Dump) -> bool:
    return any(thread.main for thread in dump.threads)


def is_json(head: bytes) -> bool:
    return b'"owns_gil"' in head[:HEAD].replace(b"\0", b"")


def read_json(evidence: Evidence, path: str, label: str, chunks: Iterable[bytes]) -> None:
    """Each array lists threads, of one process or of a process and its children."""
    text, end = whole_text(path, chunks), 0
    try:
        for start in re.finditer(r"\[\s*\{", text):
            if start.start() < end:
                continue
            named = _heading(text[end : start.start()].strip())
            rank = int(label) if named is None and label else named
            threads, end = json.JSONDecoder().raw_decode(text, start.start())
            processes: dict[int, list[_Thread]] = {}
            for thread in threads:
                frames = [
                    _frame(typed(frame["filename"], str), typed(frame["line"], int), typed(frame["name"], str))
                    for frame in thread["frames"]
                ]
                main = thread.get("thread_name") == "MainThread" or thread.get("os_thread_id") == thread["pid"]
                processes.setdefault(thread["pid"], []).append(_Thread(main, frames))
            for pid, found in processes.items():
                _keep(evidence, Speaker(rank, label), Place(path, end + pid if rank is None else pid), found)
        if not end:
            raise ValueError("no list of threads")
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise Unreadable(path, f"is a damaged py-spy dump ({type(error).__name__}: {error})") from error
