"""Keeps the last lines that sound like a failure, to quote when nothing else is understood."""

from __future__ import annotations

import re

from ddplint.triage.evidence import Evidence
from ddplint.triage.readers.pages import MESSAGE_LENGTH, Page, squeeze

MOST_QUOTED = 8

_WORDS = (
    *("nccl warn", "error", "exception", "fatal", "failed", "timed out", "stuck", "deadlock", "out of memory"),
    *("killed", "aborted", "cancelled", "terminated", "segmentation fault", "core dumped", "sigterm", "sigkill"),
)
_SQUEEZED = tuple(map(squeeze, _WORDS))
# Whole words that name no setting or metric, the names of exceptions, and c10's own mark of an error.
_ALARM = re.compile(rf"(?i:\b(?:{'|'.join(_WORDS)})\b)(?!['\"=]|:? +-?\d*\.\d)|[a-z](?:Error|Exception):|\[[EF][\d ]")


class AlarmReader:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence

    def feed(self, page: Page) -> None:
        alarms, text = self.evidence.alarms, page.text.lower()
        if self.evidence.first_signs or not (".cpp:" in text or any(word in text for word in _SQUEEZED)):
            return
        for _, _, line in page.lines:
            if _ALARM.search(line):
                quoted = line.strip()[:MESSAGE_LENGTH]
                alarms[re.sub(r"\d+", "", quoted)] = quoted  # one copy of what every rank says
                if len(alarms) > MOST_QUOTED:
                    del alarms[next(iter(alarms))]
