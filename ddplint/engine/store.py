"""A project's file in the cache folder: a seal on the first line, then data for `marshal`.

Whatever goes wrong, it reads as empty. The seal is checked first, since `marshal` trusts what it is given.
"""

from __future__ import annotations

import hashlib
import marshal
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n# Made by ddplint, and safe to delete.\n"
_MAX_BYTES = 500_000_000


class Store:
    def __init__(self, folder: str, root: str, key: str, suffix: str = "") -> None:
        self._folder = Path(folder)
        self._file = self._folder / (hashlib.sha256(os.fsencode(root)).hexdigest()[:16] + suffix)
        self._tag = self._folder / "CACHEDIR.TAG"
        self._root, self._key = root, key

    def load(self) -> Any:
        with suppress(OSError):
            if self._file.is_file() and self._file.stat().st_size < _MAX_BYTES:
                seal, _, body = self._file.read_bytes().partition(b"\n")
                return marshal.loads(body) if seal == self._seal(body) else None
        return None

    def save(self, document: Any) -> None:
        body = marshal.dumps(document)
        draft = self._file.with_suffix(f".{os.urandom(8).hex()}")
        try:
            with suppress(OSError):
                if self._prepare():
                    draft.write_bytes(self._seal(body) + b"\n" + body)
                    draft.replace(self._file)
        finally:
            with suppress(OSError):
                draft.unlink()

    def _prepare(self) -> bool:
        if self._folder.is_symlink() and self._folder.is_relative_to(self._root):
            return False  # the checked repository would choose where we write
        self._folder.mkdir(parents=True, exist_ok=True)
        if not any(self._folder.iterdir()):  # a folder that holds other things is not ours to hide
            _create(self._folder / ".gitignore", "*\n")
        _create(self._tag, _TAG)
        return True

    def _seal(self, body: bytes) -> bytes:
        """A repository can ship a cache, but cannot know the inode and change time that its tag file will get."""
        tag = self._tag.lstat()
        digest = hashlib.sha256(ascii((self._root, self._key, tag.st_ino, tag.st_ctime_ns)).encode())
        digest.update(body)
        return digest.hexdigest().encode()


def _create(path: Path, text: str) -> None:
    with suppress(FileExistsError), path.open("x", encoding="ascii") as file:
        file.write(text)
