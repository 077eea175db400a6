"""The calls that spell one name, sorted by the function that they reach as soon as that is settled.

Otherwise each of a thousand methods of one name would go through the calls of all the others.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ddplint.program.objects import Object
from ddplint.program.scopes import Point, Scope

Resolve = Callable[[Point], tuple[list[tuple[Scope, Object]], bool]]
"""Gives each function that a call may run with the object through which it does, and whether that is final."""


class Namesakes:
    def __init__(self, calls: list[Point], resolve: Resolve) -> None:
        self.calls, self._resolve = calls, resolve
        self._settled = 0  # so many of the first calls
        self._by_function: dict[Scope, list[tuple[Point, Object]]] = {}

    def of(self, function: Scope) -> Iterator[tuple[Point, Object]]:
        start = self._settled  # resolving one call can ask about the others, and settle them meanwhile
        yield from self._by_function.get(function, [])[:]
        for number in range(start, len(self.calls)):
            call = self.calls[number]
            found, is_final = self._resolve(call)
            if is_final and number == self._settled:
                self._settled += 1
                for reached, callee in found:
                    self._by_function.setdefault(reached, []).append((call, callee))
            yield from ((call, callee) for reached, callee in found if reached is function)
