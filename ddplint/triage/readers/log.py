"""Reads a job's output: PyTorch's messages, Python's tracebacks, and what launchers report."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from math import prod
from typing import Literal

from ddplint.triage.evidence import (
    GLOO,
    MOST_KEPT,
    STORE,
    Error,
    Evidence,
    Exit,
    Fault,
    Frame,
    Place,
    Signal,
    Speaker,
    Stack,
    Wait,
)
from ddplint.triage.frames import normal, operation_in
from ddplint.triage.readers import formats
from ddplint.triage.readers.message import HEADER_LENGTH, Message
from ddplint.triage.readers.pages import MESSAGE_LENGTH, Page

WAITS_PER_SPEAKER = 6
MOST_FRAMES = 1000
LINES_AFTER_A_STACK = 3  # its last line of source, with marks

_ERROR_NAME = re.compile(r"(?:^|(?P<prefix>\[rank\d+\]:)|\])(?!except|raise)(?P<name>[\w.]{0,80})$")
_NEXT_MESSAGE = re.compile(r"\[rank\d+\]:|\[[EWF]\d*[\d:.]*\w+\.cpp:|Traceback\(most|[EW]\d{6}:|(?:WARNING|ERROR):")


@dataclass
class _Traceback:
    place: Place  # of its latest line
    margin: str = ""  # what a logger or collector wrote before its first line
    frames: list[Frame] = field(default_factory=list)
    raised: bool = False
    mixed: bool = False  # with another's, which had not ended when this one began

    @property
    def stack(self) -> tuple[Frame, ...]:
        return tuple(dict.fromkeys(self.frames) if self.mixed else self.frames)

    def passes(self, pattern: re.Pattern[str]) -> bool:
        return any(pattern.search(f"{normal(frame.path)}:{frame.function}") for frame in self.frames)

    def margin_in(self, text: str, start: int) -> re.Match[str] | None:
        """The same margin, with other numbers, on a later line."""
        shape = re.sub(r"\d+", r"\\d+", re.escape(self.margin))
        return re.compile(shape).match(text, start) if shape else None


class LogReader:
    """Reads one file. It has a method for each kind of format."""

    def __init__(self, evidence: Evidence, path: str, label: str) -> None:
        self.evidence, self.path, self.label = evidence, path, label
        self.tracebacks: dict[tuple[int | None, str], _Traceback] = {}  # unfinished ones, by rank and label
        self.handled: set[str] = set()  # labels whose next traceback does not end the process
        self.spawned: int | None = None
        self.stopped: set[str] = set()
        self.reporter = Speaker()  # of the latest failed collective, whose stack follows without a prefix
        self.recorded: Stack | None = None
        evidence.ends[path] = 0

    def feed(self, page: Page) -> None:
        found = [(match, format) for format in formats.FORMATS for match in format.pattern.finditer(page.text)]
        end = 0
        for match, format in sorted(found, key=lambda pair: (pair[0].start(), -pair[0].end())):
            if match.start() >= end:
                end = match.end()
                if match.start() in page.own:
                    getattr(self, f"on_{format.kind}")(Message(self.path, self.label, page, format, match))
        self.evidence.ends[self.path] = page.last_line

    def close(self) -> None:
        """A stack that no error ends and nothing follows is one that `traceback.print_stack` wrote."""
        for (rank, label), found in self.tracebacks.items():
            if not found.raised and self.evidence.ends[self.path] - found.place.line <= LINES_AFTER_A_STACK:
                self.evidence.keep(Stack(Speaker(rank, label), found.place, found.stack, "live"))

    def on_wait(self, message: Message) -> None:
        speaker, fields = message.speaker(), message.fields
        operation = fields.get("operation", message.format.operation)
        if message.format.group:
            speaker = speaker._replace(rank=self.spawned if speaker.rank is None else speaker.rank)
            traceback = self.tracebacks.pop((speaker.rank, speaker.label), _Traceback(message.place))
            if traceback.passes(formats.KEEPING_IN_TOUCH):
                return
            if traceback.passes(formats.MEETING):
                return self._keep_fault("rendezvous", message)
            frames = traceback.stack
            operation = operation or operation_in(frames) or ""
            self.evidence.keep(Stack(Speaker(speaker.rank, speaker.label), message.place, frames, "waited"))
        repeated = formats.REPEATED.match(message.page.text, message.end)
        wait = Wait(
            speaker,
            message.place,
            message.number("sequence"),
            operation,
            prod(map(int, re.findall(r"\d+", fields["shape"]))) if "shape" in fields else message.number("size"),
            message.number("size_out"),
            message.timeout(),
            message.number("elapsed"),
            int(repeated[1]) if repeated else 1,
        )
        self._note_hang(message)
        self._keep_wait(wait)
        self._count(message, wait)
        if speaker.local is None or speaker.rank in (None, speaker.local):  # or the numbers are a subgroup's
            self.evidence.blamed.update(map(int, re.findall(r"\d+", fields.get("blamed", ""))))
        self.on_size(message)

    def on_peer(self, message: Message) -> None:
        message.label = ""  # it is about another rank than the writer
        self.on_wait(message)

    def _keep_wait(self, wait: Wait) -> None:
        if wait.speaker in self.evidence.waits or len(self.evidence.waits) < MOST_KEPT:
            kept = self.evidence.waits.setdefault(wait.speaker, [])
            if len(kept) < WAITS_PER_SPEAKER and all(replace(wait, place=old.place) != old for old in kept):
                kept.append(wait)

    def _count(self, message: Message, wait: Wait) -> None:
        """Each process prints a message once, so folded and nameless copies tell how many waited."""
        speaker, header = wait.speaker, message.header()
        if speaker.rank is speaker.local is None and speaker.group in (GLOO, STORE):
            self.evidence.nameless[speaker.label] += wait.repeats
        elif speaker.label.startswith("pid") and not (header and header["echo"]):
            counts = self.evidence.folds.setdefault(message.format.pattern.pattern, {})
            if len(counts) < MOST_KEPT:
                counts.setdefault(speaker.label, wait.repeats)

    def _note_hang(self, message: Message) -> None:
        if not self.evidence.first_signs:
            lines = message.page.lines_before(message.start, 5)
            self.evidence.last_output = [line[:MESSAGE_LENGTH] for line in lines]
        self.evidence.first_signs.setdefault(self.path, message.place)

    def on_signal(self, message: Message) -> None:
        self._note_hang(message)
        speaker = message.speaker()
        numbers = map(message.number, ("sender", "enqueued", "completed"))
        if len(self.evidence.signals) < MOST_KEPT:
            self.evidence.signals.setdefault(speaker, Signal(speaker, message.place, "own" in message.fields, *numbers))

    def on_aftermath(self, message: Message) -> None:
        self.reporter = message.speaker()
        if len(self.evidence.failed) < MOST_KEPT:
            self.evidence.failed.setdefault(self.reporter, message.place)

    def on_recorded(self, message: Message) -> None:
        frame = Frame(message.fields["path"], int(message.fields["line"]), message.fields["function"])
        stack = self.recorded
        if stack is None or message.number("depth") == 0 or len(stack.frames) > MOST_FRAMES:
            stack = Stack(Speaker(self.reporter.rank, self.reporter.label), message.place, (), "recorded")
        self.recorded = stack._replace(frames=(frame, *stack.frames))
        self.evidence.keep(self.recorded)

    def on_network(self, message: Message) -> None:
        self._keep_fault("network", message)

    def on_rendezvous(self, message: Message) -> None:
        traceback = self.tracebacks.pop(self._writer(message, message.start), None)
        if not (traceback and traceback.passes(formats.KEEPING_IN_TOUCH)):
            self._keep_fault("rendezvous", message)

    def _keep_fault(self, kind: Literal["network", "rendezvous"], message: Message) -> None:
        line = message.page.rest_of_line(message.page.line_span(message.start)[0])
        header, adapter = formats.NCCL_HEADER.search(line), formats.ADAPTER.search(line)
        host, gpu = (header["host"], int(header["gpu"])) if header else ("", None)
        peer, text = message.fields.get("peer", ""), line.rpartition("NCCL WARN ")[2][:MESSAGE_LENGTH]
        fault = Fault(kind, message.place, text, host, gpu, adapter[1] if adapter else "", peer, message.timeout())
        faults, key = self.evidence.faults, (kind, host, str(gpu), peer)
        if len(faults) < MOST_KEPT and (key not in faults or (fault.timeout and not faults[key].timeout)):
            faults[key] = fault

    def on_stuck(self, message: Message) -> None:
        self._note_hang(message)
        speaker, stuck = message.speaker(), self.evidence.stuck
        if len(stuck) < MOST_KEPT:
            stuck[speaker] = stuck.get(speaker) or message.number("seconds")

    def _writer(self, message: Message, position: int) -> tuple[int | None, str]:
        """Who wrote a line of a traceback."""
        text = message.page.text
        start = min(message.page.line_span(position)[0], position - len("[rank00000]:"))
        prefixes = list(formats.RANK_PREFIX.finditer(text, max(0, start, position - HEADER_LENGTH), position))
        return (int(prefixes[-1][1]) if prefixes else self.spawned), message.label

    def on_traceback(self, message: Message) -> None:
        if len(self.tracebacks) < MOST_KEPT:
            start = max(message.page.line_span(message.start)[0], message.start - HEADER_LENGTH)
            margin = message.page.text[start : message.start]
            writer = self._writer(message, message.start)
            mixed = writer in self.tracebacks and not self.tracebacks[writer].raised
            self.tracebacks[writer] = _Traceback(message.place, margin, mixed=mixed)

    def on_handled(self, message: Message) -> None:
        self.handled.add(message.label)

    def on_spawned(self, message: Message) -> None:
        self.spawned = message.number("rank")

    def on_frame(self, message: Message) -> None:
        function = re.split(r"[^\w<>]", message.page.rest_of_line(message.end)[:80])[0]
        writer, path = self._writer(message, message.start), message.fields["path"]
        if known := formats.WRAPPED_NAME.match(message.page.text, message.end):
            function = max(function, known[0], key=len)
        if writer in self.tracebacks or len(self.tracebacks) < MOST_KEPT:
            traceback = self.tracebacks.setdefault(writer, _Traceback(message.place))
            traceback.place = message.place
            traceback.frames.append(Frame(path, int(message.fields["line"]), function))
            del traceback.frames[:-MOST_FRAMES]

    def on_interrupt(self, message: Message) -> None:
        rank, label = writer = self._writer(message, message.start)
        if message.end == message.page.line_span(message.start)[1] and (found := self.tracebacks.pop(writer, None)):
            self.evidence.keep(Stack(Speaker(rank, label), message.place, found.stack, "live"))

    def _error_name(self, message: Message) -> re.Match[str] | None:
        """What stands before `Error`, if that is the name of an exception at the start of a line."""
        text, reach = message.page.text, max(0, message.start - 100)
        line_start, line_end = message.page.line_span(message.start)
        if not (message.end == line_end or re.match(r":(?!:)|\[", text[message.end : message.end + 2])):
            return None
        name = _ERROR_NAME.search(text[reach : message.start])
        if name and name["prefix"]:
            return name
        traceback = self.tracebacks.get(self._writer(message, message.start))
        margin = traceback.margin_in(text, line_start) if traceback else None
        return _ERROR_NAME.search(text[max(margin.end() if margin else line_start, reach) : message.start])

    def on_error(self, message: Message) -> None:
        page, text = message.page, message.page.text
        if not (name := self._error_name(message)):
            return
        start = message.start - len(name["name"])
        body = _NEXT_MESSAGE.split(text[start : start + MESSAGE_LENGTH])[0]
        rank, label = writer = self._writer(message, start)
        uncaught = bool(name["prefix"]) or self.spawned is not None or bool(formats.NEVER_HANDLED.search(body))
        out_of_memory = bool(formats.OUT_OF_MEMORY.search(body))
        if not (uncaught or out_of_memory or writer in self.tracebacks):
            return
        traceback = self.tracebacks.get(writer, _Traceback(message.place))
        if traceback.passes(formats.MEETING) and not traceback.passes(formats.KEEPING_IN_TOUCH):
            traceback.raised = True
            return None if self.evidence.faults else self._keep_fault("rendezvous", message)
        if formats.NOT_A_CRASH.search(text[max(0, message.start - 16) : start] + body):  # the name may be wrapped
            traceback.raised = True  # it stays, for the wait that the error's text may be
            return
        self.tracebacks.pop(writer, None)
        if not uncaught and (label in self.handled or formats.CARRIED_ON.search(body)):
            self.handled.discard(label)
        elif len(self.evidence.errors) < MOST_KEPT:
            title = text[start : message.end]
            shown = (title + page.rest_of_line(message.end - 1)[1:])[:MESSAGE_LENGTH]
            fallout, frames = bool(formats.FALLOUT.search(body)), traceback.stack
            error = Error(Speaker(rank, label), message.place, shown, fallout, out_of_memory, uncaught, frames)
            self.evidence.errors[error.speaker, title] = error

    def on_owner(self, message: Message) -> None:
        """DDP's error for unused parameters names its rank in its last lines."""
        key = (Speaker(None, message.label), "RuntimeError")
        if error := self.evidence.errors.pop(key, None):
            speaker = error.speaker._replace(rank=message.number("rank"))
            self.evidence.errors[speaker, key[1]] = replace(error, speaker=speaker)

    def on_fatal(self, message: Message) -> None:
        speaker, text = message.speaker(), message.page.rest_of_line(message.end)[:MESSAGE_LENGTH]
        fallout = bool(formats.FALLOUT.search(message.page.text, message.end, message.end + MESSAGE_LENGTH))
        error = Error(speaker, message.place, text, fallout, out_of_memory=False, uncaught=True)
        if len(self.evidence.errors) < MOST_KEPT:
            self.evidence.errors.setdefault((speaker, ""), error)

    def on_exit(self, message: Message) -> None:
        fields, exits = message.fields, self.evidence.exits
        key = f"{self.path} {fields.get('pid') or fields.get('task') or fields.get('local')}"
        if "rank" in fields and key in exits:
            exits[key] = replace(exits[key], rank=message.number("rank"))
        elif len(exits) < MOST_KEPT:
            rank, local = message.number("rank"), message.number("local")
            first = rank is None or "RootCause" in message.page.text[max(0, message.start - 200) : message.start]
            exits[key] = Exit(message.place, fields["status"], rank, local, fields.get("task", ""), first)
        if "pid" in fields and "local" in fields:
            self.on_stopped(message)
            self.stopped.clear()  # a restart has new processes

    def on_stopped(self, message: Message) -> None:
        if len(self.stopped) < MOST_KEPT:
            self.stopped.add(message.fields["pid"])
            self.evidence.launcher_labels.add(message.label)
        self.evidence.node_size = max(self.evidence.node_size, len(self.stopped))

    def on_size(self, message: Message) -> None:
        self.evidence.world_size = max(self.evidence.world_size, message.number("world") or 0)
