"""Shares out steps among nested questions, so that a costly one is widened and the one that asked it goes on."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TypeVar

from ddplint.limits import MOST_KIND_STEPS, MOST_STEPS, UNHURRIED_STEPS, LimitReached

T = TypeVar("T")
Memo = dict[Hashable, object]
_SHARE = 0.75  # of the steps that a question has left, which it may lend to another


class _Widen(Exception):
    pass


class Budget:
    def __init__(self) -> None:
        self.left = MOST_STEPS  # for the function
        self.shortages = 0  # how often a question has failed for want of the steps that others had used
        self._floor = 0  # at which the innermost question is widened; 0 if there is none
        self._costly: set[Hashable] = set()
        self._tentative: list[tuple[Memo, Hashable]] = []

    @property
    def is_asking(self) -> bool:
        return self._floor > 0

    def share_of(self, most: int) -> int:
        """A long function's later questions get fewer steps, so that its last ones get some too."""
        return max(most * min(self.left + UNHURRIED_STEPS, MOST_STEPS) ** 2 // MOST_STEPS**2, MOST_KIND_STEPS)

    def step(self) -> None:
        self.left -= 1
        if self.left <= self._floor:
            raise _Widen if self.left > 1 else LimitReached("it takes too many steps")

    def attempt(self, key: Hashable, steps: int, work: Callable[[], T]) -> T | None:
        """An answer, unless it takes too many steps. A question that fails with its full share is not asked again."""
        if key in self._costly:
            return None
        outer = self._floor
        share = min(steps, int((self.left - outer) * _SHARE)) if outer else steps
        self._floor = max(self.left - share, 1)
        try:
            return work()
        except _Widen:
            if 2 * share > steps and key is not None:
                self._costly.add(key)
            else:
                self.shortages += 1
            return None
        finally:
            self._floor = outer
            while not outer and self._tentative:
                memo, name = self._tentative.pop()
                memo.pop(name, None)

    def keep(self, memo: Memo, key: Hashable, value: T, shortages: int) -> T:
        """An answer that has suffered a shortage holds only for the outermost question."""
        memo[key] = value
        if shortages != self.shortages and self._floor:
            self._tentative.append((memo, key))
        return value
