"""Opens the files that the user names, and streams their content."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import BinaryIO, TypeVar, cast

from ddplint.config import UsageError

STANDARD_INPUT = "-"
BLOCK = 1 << 18
HEAD = 4096
LARGEST_DUMP = 64 << 20  # a dump is held whole, and grows tenfold as it is loaded
GZIP = b"\x1f\x8b"
NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a checkpoint",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\x7fELF": "a program or a core dump",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"%PDF": "a PDF",
}
CODE_SUFFIXES = (".py", ".pyc", ".ipynb", ".safetensors", ".bin", ".npy")
_RANK_IN_PATH = re.compile(r"rank[_-]?(\d{1,6})[^/\\]*$|[/\\](\d{1,6})[/\\]std(?:err|out)\.log")

T = TypeVar("T")


class Unreadable(UsageError):
    def __init__(self, path: str, cause: str) -> None:
        super().__init__(f"{'standard input' if path == STANDARD_INPUT else path}: {cause}")
        self.cause = cause


class NotEvidence(Unreadable):
    """An error for a file that was named; in a folder it is only passed over."""


def typed(value: object, kind: type[T]) -> T:
    """A field of a dump, which may hold anything."""
    if not isinstance(value, kind):
        raise TypeError(f"{type(value).__name__} in place of {kind.__name__}")
    return value


def label_of(path: str) -> str:
    """The rank in a file's name."""
    named = _RANK_IN_PATH.search(path)
    return str(int(named[1] or named[2])) if named else ""


def files_in(folder: str) -> list[str]:
    def refuse(error: OSError) -> None:
        raise Unreadable(error.filename, error.strerror or str(error))

    paths = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths += [os.path.join(parent, name) for name in names if not name.endswith(CODE_SUFFIXES)]
    return sorted(filter(os.path.isfile, paths))


def blocks_of(path: str, chunks: Iterator[bytes]) -> Iterator[str]:
    """The text in blocks of bounded size, each ending at the end of a line unless the line is huge."""
    return _whole_lines(_decoded(path, chunks))


def whole(path: str, chunks: Iterable[bytes]) -> bytes:
    content = bytearray()
    for chunk in chunks:
        content += chunk
        if len(content) > LARGEST_DUMP:
            raise Unreadable(path, f"refused: a dump may be at most {LARGEST_DUMP >> 20} MiB")
    return bytes(content)


def whole_text(path: str, chunks: Iterable[bytes]) -> str:
    return "".join(_decoded(path, iter([whole(path, chunks)])))


def chunks_of(path: str) -> Iterator[bytes]:
    try:
        with ExitStack() as stack:
            stream = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(open(path, "rb"))
            yield from _unpacked(stream)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise Unreadable(path, f"damaged gzip data ({error}); `zcat` may recover the start") from error
    except OSError as error:
        raise Unreadable(path, error.strerror or str(error)) from error


def _unpacked(stream: BinaryIO) -> Iterator[bytes]:
    source = io.BufferedReader(cast(io.RawIOBase, stream))
    try:
        unpacked = gzip.GzipFile(fileobj=source) if source.peek(2).startswith(GZIP) else source
        yield from iter(lambda: unpacked.read(BLOCK), b"")
    finally:
        if not stream.closed:
            source.detach()  # or it would close standard input


def _decoded(path: str, chunks: Iterator[bytes]) -> Iterator[str]:
    first = next(chunks, b"")
    for magic, kind in NOT_TEXT.items():
        if first.startswith(magic):
            raise NotEvidence(path, f"is {kind}; give the log as text or gzip")
    decoder = codecs.getincrementaldecoder(_encoding(first[:HEAD]))("replace")
    newlines = io.IncrementalNewlineDecoder(decoder, translate=True)
    yield newlines.decode(first)
    yield from map(newlines.decode, chunks)
    yield newlines.decode(b"", final=True)


def _encoding(head: bytes) -> str:
    """PowerShell redirects to UTF-16. Stray bytes can look like its mark, so the zeros decide."""
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if abs(even - odd) > len(head) // 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8-sig"


def _whole_lines(pieces: Iterable[str]) -> Iterator[str]:
    rest = ""
    for piece in pieces:
        rest += piece
        if len(rest) >= BLOCK:
            end = rest.rfind("\n") + 1 or len(rest)
            yield rest[:end]
            rest = rest[end:]
    if rest:
        yield rest
