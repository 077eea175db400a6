"""A planned change to one file: shown as a diff, or written atomically."""

from __future__ import annotations

import difflib
import os
import re
import stat
from dataclasses import dataclass, field

from ddplint.finding import Finding
from ddplint.fixes.edit import CannotEdit, Insertion
from ddplint.source.writing import write_atomically


@dataclass(frozen=True)
class Change:
    path: str
    before: str
    after: str
    encoding: str
    insertions: tuple[Insertion, ...]
    findings: tuple[Finding, ...]  # those that it fixes or suppresses

    def diff(self, name: str) -> str:
        """A unified diff that calls the file `name`."""
        lines = difflib.unified_diff(_diff_lines(self.before), _diff_lines(self.after), name, name)
        return "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines)

    def write(self) -> None:
        """Replaces the file in one step, or raises `CannotEdit` naming the file and the cause."""
        target = os.path.realpath(self.path)
        try:
            # A rename would overrule the file's own permissions.
            if not os.stat(target).st_mode & stat.S_IWUSR or not os.access(target, os.W_OK):
                raise CannotEdit(f"cannot write {self.path}: it is read-only")
            with open(target, "rb") as file:
                if file.read() != self.before.encode(self.encoding):
                    raise CannotEdit(f"cannot write {self.path}: it changed after it was checked")
            write_atomically(target, self.after.encode(self.encoding))
        except OSError as error:
            raise CannotEdit(f"cannot write {self.path}: {error.strerror}") from None


@dataclass(frozen=True)
class Refusal:
    """A finding that was left as it is, and why."""

    finding: Finding
    reason: str


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)


def _diff_lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)  # `patch` ends lines at \n alone, unlike str.splitlines
