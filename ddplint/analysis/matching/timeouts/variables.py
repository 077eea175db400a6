"""Environment variables that are set for a timeout's sake, and do not do what was meant."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from ddplint.analysis.interpret.frames import Frame, Interpreter
from ddplint.analysis.matching.timeouts import groups, guesses
from ddplint.analysis.matching.timeouts.amounts import amount
from ddplint.analysis.matching.timeouts.candidates import Fault, Ineffective
from ddplint.analysis.matching.timeouts.expressions import Expr, callers, nodes_of
from ddplint.analysis.matching.timeouts.uses import reaches
from ddplint.program.launch import without_comment
from ddplint.program.scopes import Module, Scope

_SHORTEST_DEFAULT = 600  # of a collective; a watchdog that is given no more promises nothing


class Variables:
    def __init__(self, interpreter: Interpreter) -> None:
        self._program, self._root = interpreter.program, interpreter.root
        self._listed = {name: one for name, one in self._program.catalog.variables.items() if one.timeout}
        self._is_read, self._timings = cache(self._find_read), cache(self._find_timings)

    def scopes(self) -> list[Scope]:
        return sorted({scope for name in self._listed for scope in self._program.spelling(name)})

    def in_code(self, frame: Frame) -> Iterator[Ineffective]:
        for name, value in _writes(frame):
            if name in self._listed:
                write, number = Expr(frame, value.user), amount(value).value
                fault = self._fault(name, number, self._settings_in(frame.scope.module))
                yield from [Ineffective(fault, name, number, write)] if fault else self._too_late(name, write)

    def in_launch_files(self) -> Iterator[Ineffective]:
        """`NAME=1` in a shell, `NAME: 1` in YAML or JSON, `ENV NAME 1`, and `name: NAME` above `value: 1`."""
        for path, whole in self._program.settings.texts.items():
            for name in (name for name in self._listed if name in whole):
                lines = [
                    without_comment(line) * (not re.match(r"\s*(echo|printf)\b", line)) for line in whole.split("\n")
                ]
                text, sign = "\n".join(lines), rf"\s*[=:]\s*|(?<=ENV {name}) +|\s+value:\s*"
                match = re.search(rf"""(?<![\w${{]){name}["']?(?:{sign})["']?(?:\$\{{\w+:-)?(\d*)""", text)
                others = "\n".join(line for line in lines if f"{name}=" not in line and "echo" not in line)
                is_passed_on = self._listed[name].timeout == "unread" and re.search(rf"(\$\{{?|env:){name}\b", others)
                number = float(match[1]) if match and match[1] else None
                if match and not is_passed_on and (fault := self._fault(name, number, text)):
                    line, column = (
                        text.count("\n", 0, match.start()) + 1,
                        len(text[: match.start()].rpartition("\n")[2].encode(errors="replace")),
                    )
                    yield Ineffective(fault, name, number, (path, (line, column, line, column + len(name))))

    def _settings_in(self, module: Module) -> str:
        """What a file puts under keys, as a script would set it."""
        frames = map(self._root, map(module.scope, range(len(module.ir.scopes))))
        lines = (
            f"{name}={one.text or amount(one).value}"
            for frame in frames
            for name, one in _writes(frame)
            if name.isupper()
        )
        return self._root(module.scope()).remembered(Variables, lambda: "\n".join(lines))

    def _fault(self, name: str, value: float | None, settings: str) -> Fault | None:
        variable = self._listed[name]
        if variable.timeout == "enforcement" and value == 0:
            waits = {other: "1" for other, one in self._listed.items() if one.timeout == "read-at-creation"}
            restoring = (rf"{other}\W+(?:value\W+)?{given}" for other, given in {**waits, **variable.unless}.items())
            return None if any(re.search(one, settings) for one in restoring) else "enforcement"
        if variable.timeout == "watchdog" and (value or 0) > _SHORTEST_DEFAULT:
            # With a timeout of its own, a job rightly gives the watchdog as long.
            is_passed = re.search(r"-\w*timeout|\w+timeout\w*[=:]", settings)
            return "watchdog" if not is_passed and self._timings() == {"missing"} else None
        return "unread" if variable.timeout == "unread" and not self._is_read(name) else None

    def _find_timings(self) -> set[str]:
        return {one.timing for one in groups.worlds(*map(self._root, sorted(self._program.creating)))}

    def _find_read(self, name: str) -> bool:
        for frame in map(self._root, self._program.spelling(name)):
            writes = {value.user for key, value in _writes(frame) if key == name}
            for text in (one for one in nodes_of(frame, "const") if one.text == name):
                users = [Expr(frame, at) for at in frame.scope.users.get(text.position, ()) if at not in writes]
                is_kept = text.position in frame.scope.body.bindings.values()
                if is_kept or any(
                    one.node[0] != "operation" and (one.node[0] not in ("call", "item") or reaches(one))
                    for one in users
                ):
                    return True
        return False

    def _too_late(self, name: str, write: Expr) -> Iterator[Ineffective]:
        frame, variable, node = write.frame, self._listed[name], write.node
        is_own = (node[0] == "call" or node[0] == "set item") and any(
            one.name == "environ" for one in write.operand(node[1]).slice()[:2]
        )
        if (
            not is_own
            or variable.timeout == "unread"
            or any(guesses.starts_processes(one.name) for one in nodes_of(frame, "attribute", "global", "import"))
        ):
            return
        if variable.timeout == "read-at-import":
            top = self._root(frame.scope.module.scope())
            starts = [write] if top is frame else [call for call in callers(frame) if call.frame is top]
            earlier = [one for one in nodes_of(frame, "import") if one.precedes(write)]
            earlier += [one for one in nodes_of(top, "import") if all(one.position < call.position for call in starts)]
            found = (
                one
                for one in earlier
                if (node := one.node)[0] == "import" and not node[1] and node[2].partition(".")[0] == variable.read_by
            )
            yield from [Ineffective("after-import", name, None, write, variable.read_by, one) for one in found][:1]
        else:
            makers = [_finished_world(one) for one in ([write] if groups.creations(frame) else callers(frame))]
            if makers and all(makers) and (maker := makers[0]):
                yield Ineffective("after-creation", name, None, write, maker.name, maker)


def _writes(frame: Frame) -> list[tuple[str, Expr]]:
    """Each name and value that a function puts in a mapping: its own environment, a child's, or a table."""
    calls = (one for one in nodes_of(frame, "call") if one.name in ("setdefault", "putenv", "update", "dict"))
    return [pair for one in (*nodes_of(frame, "set item", "dict"), *calls) for pair in one.items]


def _finished_world(point: Expr) -> Expr | None:
    """What made the world group before this point, if no group is made after it."""
    made = [one for one in groups.creations(point.frame) if one.entry.creates]
    if any(point.precedes(one.call) and not one.is_world for one in made):
        return None
    return next((one.call for one in made if one.is_world and one.call.precedes(point)), None)
