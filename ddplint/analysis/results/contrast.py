"""Decides whether the two modes hand back different things."""

from typing import NamedTuple

from ddplint.analysis.results.shapes import Shape

_SINGLE = {"tensor", "object", "unknown"}


class Result(NamedTuple):
    shape: Shape
    text: str = ""  # the returned expression
    parts: frozenset[str] = frozenset()  # the expressions that a container holds
    value: str = ""  # the expression that `text` stands for
    sources: frozenset[str] = frozenset()  # the calls that it is computed from
    opaque: bool = False  # a submodule or a function of another file gave it
    combines: bool = False  # it is a call with several of the method's values, as a loss is


def contrast(train: list[Result], evaluation: list[Result]) -> tuple[Shape, Shape, bool] | None:
    """Gives a shape of each mode that shows the difference, and whether the difference is certain."""
    these, those = _shapes(train, evaluation), _shapes(evaluation, train)
    if pair := _exclusive(these, those) or _exclusive(those, these)[::-1]:
        return pair[0], pair[1], len(these) == len(those) == 1
    if train and evaluation and all(_may_differ(one, other) for one in train for other in evaluation):
        return train[-1].shape, evaluation[-1].shape, False
    return None


def _shapes(results: list[Result], others: list[Result]) -> list[Shape]:
    """An unknown value counts as a single one if a container holds it, or if it is a side exit of both modes."""
    held = {part for result in (*results, *others) for part in result.parts}
    if any(result.shape.kind != "unknown" for result in results):
        held |= {result.text for result in others if result.text and result.shape.kind == "unknown"}
    singles = [result for result in results if result.shape.kind == "unknown" and result.text in held]
    shapes = [result.shape._replace(kind="object") if result in singles else result.shape for result in results]
    if len({shape for shape in shapes if shape.kind == "object"}) > 1:  # no one origin is true of them all
        shapes = [Shape("object") if shape.kind == "object" else shape for shape in shapes]
    return list({shape[:3]: shape for shape in shapes}.values())


def _exclusive(these: list[Shape], those: list[Shape]) -> tuple[Shape, ...]:
    """Finds a shape of one mode that the other is known never to give, and one that the other does give."""
    return next(((shape, those[-1]) for shape in these if those and all(_differ(shape, o) for o in those)), ())


def _differ(one: Shape, other: Shape) -> bool:
    if one.kind != other.kind:
        return "unknown" not in (one.kind, other.kind) and not {one.kind, other.kind} <= _SINGLE
    return any(None not in pair and pair[0] != pair[1] for pair in ((one.length, other.length), (one.keys, other.keys)))


def _may_differ(train: Result, evaluation: Result) -> bool:
    """A training step that only perturbs the other mode's value, as dropout does, leaves its type alone."""
    if train.shape == evaluation.shape or Shape("unknown") in (train.shape, evaluation.shape):
        return False  # nothing could be said of an arm without an origin
    kinds = {train.shape.kind, evaluation.shape.kind}
    if not kinds <= _SINGLE:
        return _differ(train.shape, evaluation.shape) or "unknown" in kinds
    new_in_train = train.opaque and train.value not in evaluation.sources
    new_in_eval = evaluation.opaque and evaluation.value not in train.sources
    if train.combines and new_in_train:
        return True
    return new_in_eval and (train.opaque or train.combines or train.value in evaluation.sources)
