"""A thin file a rule: candidates in, findings out.

Every public module here is a rule, and is found by its being here. It defines `check(candidate, code)`, which gives a
finding for the candidates that are its own and None for the rest.
"""

from __future__ import annotations

import importlib
import pkgutil
from functools import cache
from types import ModuleType


@cache
def rules() -> tuple[ModuleType, ...]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))
    return tuple(importlib.import_module(f"{__name__}.{name}") for name in names)
