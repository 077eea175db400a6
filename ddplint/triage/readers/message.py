"""A message that was found in a log: its fields, and who wrote it."""

from __future__ import annotations

import re

from ddplint.triage.evidence import Place, Speaker, group_name
from ddplint.triage.readers import formats
from ddplint.triage.readers.formats import Format
from ddplint.triage.readers.pages import Page

HEADER_LENGTH = 240


def _number(text: str | None) -> int | None:
    return None if text is None else int(text)


class Message:
    """One match of a format, with what surrounds it."""

    def __init__(self, path: str, label: str, page: Page, format: Format, match: re.Match[str]) -> None:
        self.page, self.format = page, format
        self.start, self.end = match.span()
        self.fields = {name: text for name, text in match.groupdict().items() if text is not None}
        self.place = Place(path, page.line_number(self.start))
        self.label = page.label(self.start) or label

    def number(self, name: str) -> int | None:
        return _number(self.fields.get(name))

    def timeout(self) -> float | None:
        if "clock" in self.fields:
            hours, minutes, seconds = map(int, self.fields["clock"].split(":"))
            return hours * 3600 + minutes * 60 + seconds
        return int(self.fields["ms"]) / 1000 if "ms" in self.fields else self.number("seconds")

    def header(self) -> re.Match[str] | None:
        return formats.HEADER.search(self.page.text, max(0, self.start - HEADER_LENGTH), self.start)

    def speaker(self) -> Speaker:
        header, local = self.header(), self.number("local")
        if not header:
            return Speaker(None, self.label, local, self.format.group)
        local = _number(header["local"] or header["member"]) if local is None else local
        # Prefixes come in a row when two ranks write at once, or when a launcher adds its own in front.
        ranks = [int(rank) for rank in formats.RANK_PREFIX.findall(header["prefixes"])]
        rank = local if local in ranks else ranks[-1] if ranks else None
        group = group_name(header["group"] or self.format.group, header["purpose"] or "")
        return Speaker(rank, self.label, local, group, bool(header["unique"]))
