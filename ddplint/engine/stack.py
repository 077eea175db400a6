"""Threads in which the analysis can recurse as deeply as it needs."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from types import FunctionType
from typing import TypeVar

T = TypeVar("T")

_RECURSION_LIMIT = 12_000
_STACK_BYTES = 128 * 2**20
_FRAME_WORDS = 2**19


def start_deep(function: Callable[..., object], *arguments: object) -> threading.Thread:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    # CPython maps and unmaps a block whenever its frames cross a 16 KiB boundary. One huge frame makes it map a block
    # of twice that size instead, once, and all later frames fit in the other half.
    roomy = FunctionType(_call.__code__.replace(co_stacksize=_FRAME_WORDS), globals())
    thread = threading.Thread(target=roomy, args=(function, arguments), daemon=True)
    before = threading.stack_size(_STACK_BYTES)
    try:
        thread.start()
    finally:
        threading.stack_size(before)
    return thread


def run_deep(function: Callable[[], T]) -> T:
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    start_deep(run).join()
    return outcome.result()


def _call(function: Callable[..., object], arguments: tuple[object, ...]) -> None:
    function(*arguments)
