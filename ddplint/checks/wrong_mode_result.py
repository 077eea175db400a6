"""DDP203: a caller in a known mode uses the other mode's result."""

from __future__ import annotations

from ddplint.analysis.observations import ModeMisuse, Observation
from ddplint.checks import _wording as wording
from ddplint.finding import Finding, Step


def check_observation(observation: Observation) -> Finding | None:
    if not isinstance(observation, ModeMisuse):
        return None
    use, result = observation.use, observation.result
    shapes, training = result.shapes, result.mode.training
    mode, other = ("train", "eval") if training else ("eval", "train")
    actual, expected = (shapes.train, shapes.eval) if training else (shapes.eval, shapes.train)
    return Finding(
        "DDP203",
        use.location,
        f"`{result.forward.qualname}` returns {actual.describe()} in {mode} mode (set "
        f"{wording.where(result.mode.site, use)}), but this {observation.action}, "
        f"which suits {expected.describe()}, its result in {other} mode",
        (
            Step("condition", result.mode.site.location, f"the model is in {mode} mode from here"),
            Step("call", result.call.location, f"this returns {actual.describe()}"),
            Step("related", result.forward.module.source.locate(shapes.test), "the mode decides the structure here"),
            Step("operation", use.location, "this fails on it"),
        ),
        f"call `.{other}()` on every rank before this forward, or use the result of {mode} mode",
        scope=use.function.qualname,
    )
