"""One reader for each kind of evidence. All of them add to one `Evidence`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import chain

from ddplint.triage.evidence import Evidence
from ddplint.triage.readers import flight, stacks
from ddplint.triage.readers.alarms import AlarmReader
from ddplint.triage.readers.inputs import NotEvidence, Unreadable, blocks_of, chunks_of, files_in, label_of
from ddplint.triage.readers.log import LogReader
from ddplint.triage.readers.nccl import NcclReader
from ddplint.triage.readers.pages import pages_of


def read(paths: Sequence[str]) -> Evidence:
    evidence = Evidence()
    nccl = NcclReader(evidence)  # a communicator spans files
    for path in paths:
        if not os.path.isdir(path):
            _read_file(evidence, path, nccl)
            continue
        files = files_in(path)
        for file in files:
            try:
                _read_file(evidence, file, nccl)
            except NotEvidence as error:
                evidence.skipped[file] = error.cause
        if all(file in evidence.skipped for file in files):
            raise Unreadable(path, "the folder holds no logs or dumps")
    nccl.close()
    return evidence


def _read_file(evidence: Evidence, path: str, nccl: NcclReader) -> None:
    rest = chunks_of(path)
    head = next(rest, b"")
    chunks, label = chain([head], rest), label_of(path)
    if not head:
        evidence.empty.append(path)
    elif flight.recognises(head):
        flight.read(evidence, path, chunks)
    elif stacks.is_json(head):
        stacks.read_json(evidence, path, label, chunks)
    else:
        log, dumps = LogReader(evidence, path, label), stacks.StackReader(evidence, path, label)
        for page in pages_of(blocks_of(path, chunks)):
            for reader in (log, dumps, nccl, AlarmReader(evidence)):
                reader.feed(page)
        log.close()
        dumps.close()
