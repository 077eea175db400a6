"""A demand-driven solver for equations over sets."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from ddplint.limits import DEEPEST_EQUATION
from ddplint.program.objects import EMPTY, MANY, Objects

K = TypeVar("K", bound=Hashable)


class Solver(Generic[K]):
    """Finds the least solution for the keys that are asked for. A set past `most` members becomes `MANY`."""

    def __init__(self, equation: Callable[[K], Objects], most: int) -> None:
        self._equation, self._most = equation, most
        self._final: dict[K, Objects] = {}
        self._values: dict[K, Objects] = {}  # so far, of the keys that depend on one that is being solved
        self._stable: set[K] = set()
        self._readers: dict[K, list[K]] = {}
        self._stack: list[K] = []
        self._pending: list[K] = []  # that lie too deep, and are solved from the top
        self._is_tentative = False

    def __call__(self, key: K) -> Objects:
        found = self._final.get(key)
        if found is not None:
            return found
        if not self._stack:
            return self._settle(key)
        if key not in self._stable:
            (self._solve if len(self._stack) < DEEPEST_EQUATION else self._pending.append)(key)
            if key in self._final:
                return self._final[key]
        self._readers.setdefault(key, []).append(self._stack[-1])
        self._is_tentative = True
        return self._values.get(key, EMPTY)

    def _settle(self, key: K) -> Objects:
        self._pending = [key]
        try:
            while self._pending:
                last = self._pending[-1]
                if last in self._stable or last in self._final:
                    self._pending.pop()
                else:
                    self._solve(last)
            for settled in self._stable:
                self._final.setdefault(settled, self._values.get(settled, EMPTY))
        finally:
            self._stable.clear()
            self._readers.clear()
        return self._final[key]

    def _solve(self, key: K) -> None:
        outer, self._is_tentative = self._is_tentative, False
        self._stack.append(key)
        try:
            while key not in self._stable:
                self._stable.add(key)
                old = self._values.get(key, EMPTY)
                new = self._equation(key) | old
                new = MANY if len(new) > self._most or new > MANY else new
                (self._values if self._is_tentative else self._final)[key] = new
                if new != old and key in self._readers:
                    self._disturb(key)
        finally:
            self._stack.pop()
            self._is_tentative = outer

    def _disturb(self, key: K) -> None:
        pending = [key]
        while pending:
            for reader in self._readers.pop(pending.pop(), ()):
                self._stable.discard(reader)
                pending.append(reader)
