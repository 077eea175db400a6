"""Where `# ddplint: ignore[CODE]` goes, and how it joins a comment that is already there."""

from __future__ import annotations

import io
import tokenize
from collections.abc import Collection

from ddplint.finding import Finding
from ddplint.fixes.edit import CannotEdit, Edit
from ddplint.fixes.launch_files import end_of_header, takes_comment
from ddplint.source.comments import suppressions
from ddplint.source.files import is_launch_file
from ddplint.source.text import Source

WHOLE_FILE = 0
_NOT_TO_HIDE = {
    "DDP001": "a file that was not checked must not look clean; correct it, or list it in `exclude`",
    "DDP002": "remove the unused suppression instead",
    "DDP003": "code that was not checked must not look clean",
}


def check_ignorable(finding: Finding) -> None:
    if finding.code in _NOT_TO_HIDE:
        raise CannotEdit(_NOT_TO_HIDE[finding.code])
    if finding.location.path.lower().endswith(".json"):
        raise CannotEdit("JSON has no comments; use `per-file-ignores`")


class Comments:
    """Lines are those of `Source.lines`, from 1."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._existing = list(suppressions(source))
        self._open_lines = [] if is_launch_file(source.path) else _lines_that_take_comments(source.code)

    def line_for(self, finding: Finding) -> int:
        """The finding's line, or the next of its statement that can end in a comment, or `WHOLE_FILE`."""
        line = self._source.line_number(finding.location)
        if line > len(self._source.lines):
            raise CannotEdit("the code is no longer where it was found")
        if is_launch_file(self._source.path):
            return line if takes_comment(self._source, line) else WHOLE_FILE
        for later in self._open_lines:
            if later >= line:
                return later
        raise CannotEdit("no line of the statement can end in a comment")

    def edit(self, line: int, codes: Collection[str]) -> Edit:
        listed = ", ".join(sorted(codes))
        for comment in self._existing:
            old_line, end = self._source.line_number(comment.location), comment.location.end_column
            text = self._source.lines[old_line - 1][comment.location.column - 1 : end - 1]
            same_reach = "ignore-file" in text if line == WHOLE_FILE else old_line == line and "ignore-file" not in text
            if same_reach and comment.lines and text.endswith("]"):
                end -= len(text) - len(text[:-1].rstrip(", \t"))
                return self._at(old_line, end, f", {listed}")
        if line == WHOLE_FILE:
            return self._at(end_of_header(self._source), 1, f"# ddplint: ignore-file[{listed}]\n")
        return self._at(line, len(self._source.lines[line - 1].rstrip()) + 1, f"  # ddplint: ignore[{listed}]")

    def _at(self, line: int, column: int, text: str) -> Edit:
        return Edit(self._source.place(line, column, line, column), after=text)


def _lines_that_take_comments(text: str) -> list[int]:
    """A line that ends in a backslash or inside a string has no line-end token."""
    lines = []
    open_strings = 0  # from Python 3.12, an f-string's fields are tokens too
    try:
        for token in tokenize.generate_tokens(io.StringIO(text + "\n").readline):
            name = tokenize.tok_name[token.type]
            open_strings += name.endswith("STRING_START") - name.endswith("STRING_END")
            if name in ("NL", "NEWLINE") and not open_strings:
                lines.append(token.start[0])
    except (tokenize.TokenError, SyntaxError) as error:
        raise CannotEdit(f"this Python cannot tell its comments from its strings: {error.args[0]}") from None
    return lines
