"""Runs a function on many files, in this process or in several.

Not with `multiprocessing`: its daemonic processes cannot have children, and the ones that it spawns import from the
working folder, which holds the checked code.
"""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Container, Generator, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, Generic, TypeVar

from ddplint.engine.stack import start_deep

T = TypeVar("T")

_SERVE = "import sys; sys.path[:] = sys.argv[1:]; from ddplint.engine.workers import serve; serve()"


class WorkerDied(Exception):
    pass


def results_of(
    work: Callable[[str], T], paths: Sequence[str], workers: int, slowest: Container[str] = (), is_portable: bool = True
) -> Generator[tuple[str, T | Exception], None, None]:
    """Each path with its result or its error, in any order. With several workers, both must pickle.

    So must `work`, if it is portable. If not, threads of this process do it wherever no worker can be forked.
    """
    # Neighbours import the same modules, so each worker has a stretch of its own.
    parts = (paths[len(paths) * n // workers : len(paths) * (n + 1) // workers] for n in range(workers))
    # A slow file at the end would leave the other workers idle.
    stretches = [deque(sorted(part, key=lambda path: path not in slowest)) for part in parts]
    done: SimpleQueue[tuple[str, T | Exception]] = SimpleQueue()
    processes: list[_Worker[T]] = []

    def drain(own: deque[str], call: Callable[[str], T]) -> None:
        with suppress(IndexError):  # nothing is left
            while True:
                path = own.popleft() if own else max(stretches, key=len).pop()
                done.put((path, _attempt(call, path)))

    try:
        with suppress(OSError):  # a limit on processes: those that have started take over the rest
            for _ in range(workers if workers > 1 else 0):
                processes.append(_Worker(work, is_portable))
        calls: list[Callable[[str], T]] = [*processes] or [work]
        threads = [start_deep(drain, stretch, call) for stretch, call in zip(stretches, calls, strict=False)]
        for _ in paths:
            yield done.get()
        for thread in threads:
            thread.join()  # or the next project's workers could not be forked
    finally:
        for stretch in stretches:
            stretch.clear()
        for process in processes:
            process.stop()


def serve() -> None:
    """The program of a spawned worker."""
    _serve(_receive(sys.stdin.buffer), sys.stdin.buffer, sys.stdout.buffer)


class _Worker(Generic[T]):
    """Stands for `work`, in another process. One that dies is replaced."""

    def __init__(self, work: Callable[[str], T], is_portable: bool) -> None:
        self._work, self._is_portable = work, is_portable
        self._process: _Forked | _Spawned | None = self._start()

    def __call__(self, path: str) -> T:
        process = self._process = self._process or self._start()
        if process is None:
            return self._work(path)
        try:
            _send(process.requests, path)
            result: T | Exception = _receive(process.answers)
        except Exception:
            raise WorkerDied(f"the worker process ended with status {self.stop()}") from None
        if isinstance(result, Exception):
            raise result
        return result

    def stop(self) -> int | None:
        process, self._process = self._process, None
        if process is None:
            return None
        status = process.kill()
        for pipe in (process.requests, process.answers):
            with suppress(OSError):
                pipe.close()
        return status

    def _start(self) -> _Forked | _Spawned | None:
        # A fork would inherit the locks that other threads hold, and macOS's own libraries do not survive one.
        can_fork = sys.platform == "linux" and threading.active_count() == 1
        return _Forked(self._work) if can_fork else _Spawned(self._work) if self._is_portable else None


class _Forked:
    def __init__(self, work: Callable[[str], object]) -> None:
        (asked, ask), (answered, answer) = os.pipe(), os.pipe()
        self.requests, self.answers = os.fdopen(ask, "wb"), os.fdopen(answered, "rb")
        with os.fdopen(asked, "rb") as requests, os.fdopen(answer, "wb") as answers:
            self._pid = os.fork()
            if not self._pid:
                try:
                    self.requests.close()
                    self.answers.close()
                    _serve(work, requests, answers)
                finally:
                    os._exit(1)

    def kill(self) -> int:
        os.kill(self._pid, signal.SIGKILL)
        return os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])


class _Spawned:
    def __init__(self, work: Callable[[str], object]) -> None:
        from subprocess import DEVNULL, PIPE, Popen

        command = [sys.executable, "-I", "-c", _SERVE, *filter(None, sys.path)]
        self._process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
        assert self._process.stdin and self._process.stdout
        self.requests, self.answers = self._process.stdin, self._process.stdout
        with suppress(OSError):  # its death shows at the first request
            _send(self.requests, work)

    def kill(self) -> int:
        self._process.kill()
        return self._process.wait()


def _serve(work: Callable[[str], object], requests: IO[bytes], answers: IO[bytes]) -> None:
    def answer() -> None:
        try:
            while True:
                _send(answers, _attempt(work, _receive(requests)))
        finally:
            os._exit(1)  # the parent has gone

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    start_deep(answer).join()


def _attempt(work: Callable[[str], T], path: str) -> T | Exception:
    try:
        return work(path)
    except Exception as error:
        return error


def _send(pipe: IO[bytes], message: object) -> None:
    import pickle

    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def _receive(pipe: IO[bytes]) -> Any:
    import pickle

    return pickle.load(pipe)
