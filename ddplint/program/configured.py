"""The project's classes that a settings file names, as in `model: Detector` or `model: {_target_: nets.Detector}`."""

from __future__ import annotations

import os
import re
from functools import cached_property

from ddplint.program.names import Names
from ddplint.program.objects import Object
from ddplint.program.scopes import Scope
from ddplint.program.settings_files import SettingsFiles

_CLASS_KEYS = ("type", "name", "target", "_target_", "class_path")  # the class of the key above
_CLASS_AS_VALUE = re.compile(r"""[:=] *["']?(?:\w+\.)*([A-Z]\w+)""")


class Configured:
    """An attribute whose value is out of sight may hold the class that stands under its name in a file."""

    def __init__(self, root: str, names: Names, settings: SettingsFiles) -> None:
        self._root, self._names, self._settings = root, names, settings

    def under(self, key: str, reader: Scope) -> list[Object]:
        """Of the classes in the reader's own top folder, if it has any. Each instance has its file as its name."""
        found = self._by_key.get(key)
        if not found:
            return []
        near = [cls for cls in found if self._top(cls) == self._top(reader)]
        return [Object("instance", cls, found[cls]) for cls in near or found]

    def _top(self, scope: Scope) -> str:
        return os.path.relpath(scope.module.path, self._root).partition(os.sep)[0]

    def keys_of(self, cls: Scope) -> list[str]:
        return [key for key, classes in self._by_key.items() if cls in classes]

    @cached_property
    def _by_key(self) -> dict[str, dict[Scope, str]]:
        classes: dict[str, list[Scope]] = {}
        for module in self._names.modules.values() if self._settings.texts else ():
            for number in (at for at, scope in enumerate(module.ir.scopes) if scope[0] == "class" and not scope[2]):
                classes.setdefault(module.ir.scopes[number][1], []).append(module.scope(number))
        found: dict[str, dict[Scope, str]] = {}
        files: dict[Scope, str] = {}
        for path, text in self._settings.texts.items():
            is_naming = not classes.keys().isdisjoint(_CLASS_AS_VALUE.findall(text))
            for entry in self._settings.entries(path, is_needed=False) if is_naming else ():
                keys = entry.keys[:-1] if entry.keys[-1:] and entry.keys[-1] in _CLASS_KEYS else entry.keys
                if keys and (named := classes.get(str(entry.value).rpartition(".")[2])):
                    nearest = max(named, key=lambda cls: len(os.path.commonpath([cls.module.path, entry.path])))
                    found.setdefault(keys[-1], {})[nearest] = files.setdefault(nearest, os.path.basename(path))
        return found
