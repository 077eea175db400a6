"""The structure of a result."""

from typing import Literal, NamedTuple

from ddplint.source.text import Span


class Shape(NamedTuple):
    """An "object" is one value of any class; an "unknown" may also be a container. Both may allow any use."""

    kind: Literal["tensor", "tuple", "list", "dict", "none", "object", "unknown"]
    length: int | None = None
    keys: tuple[str, ...] | None = None  # all that a dict may hold, sorted
    origin: str = ""  # where an "object" or an "unknown" comes from, in words

    def describe(self) -> str:
        if self.length is not None:
            return f"a {self.kind} of {self.length}"
        if self.keys:
            return f"a dict with {', '.join(map(repr, self.keys))}"
        plain = {"none": "None", "object": "a single value", "unknown": "a value of unknown type"}
        return self.origin or plain.get(self.kind, f"a {self.kind}")


class ModeShapes(NamedTuple):
    line: int  # of the `def forward`
    scope: str
    train: Shape
    eval: Shape
    test: Span
    certain: bool  # the structures are known to differ, and the mode alone decides between them
