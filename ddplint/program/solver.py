"""A demand-driven worklist solver for equations over sets."""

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
        self._readers: dict[K, dict[K, None]] = {}
        self._worklist: dict[K, None] = {}
        self._stack: list[K] = []
        self._is_tentative = False

    def __call__(self, key: K) -> Objects:
        found = self._final.get(key)
        if found is not None:
            return found
        if not self._stack:
            return self._settle(key)
        if key not in self._values:
            self._values[key] = EMPTY
            if len(self._stack) < DEEPEST_EQUATION:
                self._update(key)
                if key in self._final:
                    return self._final[key]
            else:
                self._worklist[key] = None
        self._readers.setdefault(key, {})[self._stack[-1]] = None
        self._is_tentative = True
        return self._values[key]

    def is_open(self, key: K) -> bool:
        """Whether the answer that was given for a key may still grow."""
        return key in self._values and key not in self._final

    def _settle(self, key: K) -> Objects:
        self._values, self._readers, self._worklist = {key: EMPTY}, {}, {}
        self._update(key)
        while self._worklist:
            waiting, self._worklist = self._worklist, {}
            for one in waiting:
                self._worklist.pop(one, None)
                if one not in self._final:
                    self._update(one)
        self._final.update(self._values)
        return self._final[key]

    def _update(self, key: K) -> None:
        outer, self._is_tentative = self._is_tentative, False
        self._stack.append(key)
        try:
            old = self._values[key]
            new = self._equation(key) | old
            new = self._values[key] = MANY if len(new) > self._most or new > MANY else new
            if not self._is_tentative or new == MANY:
                self._final[key] = new
            if new != old and key in self._readers:
                self._worklist.update(self._readers[key])
        finally:
            self._stack.pop()
            self._is_tentative = outer
