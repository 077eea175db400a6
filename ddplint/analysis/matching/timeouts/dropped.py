"""Timeouts that are accepted or built, and then lost on the way to the group."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.interpret.frames import Frame
from ddplint.analysis.matching.timeouts import groups, guesses, loaded, settings, subgroups
from ddplint.analysis.matching.timeouts.amounts import Amount, amount, duration_parts, of_setting
from ddplint.analysis.matching.timeouts.candidates import Cause, Drop, Unread
from ddplint.analysis.matching.timeouts.expressions import (
    Expr,
    base_entry,
    callers,
    entry_of,
    nodes_of,
    passed,
    rest_of,
)
from ddplint.analysis.matching.timeouts.groups import Creation, creations, untimed, worlds
from ddplint.analysis.matching.timeouts.units import faults
from ddplint.analysis.matching.timeouts.uses import is_carrier, is_read, reaches
from ddplint.program.hierarchy import INIT
from ddplint.program.scopes import Scope

_FEW_FILES = 2  # where only so many speak of timeouts, a plain `timeout` is the group's


def drops(frame: Frame) -> Iterator[Drop]:
    """One group may have several; the plainest cause comes first."""
    for search in (_siblings, _parameters, _calls, _values, _settings, _held):
        yield from search(frame)


def _guessed(cause: Cause, at: Expr, name: str, size: Amount, group: Creation | None) -> list[Drop]:
    return [Drop(cause, at, name, size, group, (Assumption(Assumed.TIMEOUT, name),))] if group else []


def _siblings(frame: Frame) -> Iterator[Drop]:
    made = worlds(frame)
    timed = [one for one in made if one.is_timed or (one.timing == "forwarded" and _may_be_given(frame, one))]
    # A helper that may also make the group with a timeout is judged by itself.
    mixed = {one.call for one in made if one.timing != "missing"}
    for group in (one for one in made if one.call not in mixed and not _only_asks(one)):
        others = [one for one in timed if groups.are_alternatives(group, one) or _replaces(group, one)]
        is_late = any(one.timing != "missing" and one not in others and one.call.precedes(group.call) for one in made)
        # A trainer that is given no strategy may be the branch for one device.
        if is_late or not (group.entry.creates or group.entry.handlers in dict(group.chain[-1].call.items)):
            continue
        if meant := [one for one in others if len(others) > 1 or _is_shared(one, group) or _replaces(group, one)]:
            yield _beside(subgroups.nearest(meant, group), group)
    if (rest := rest_of(frame)) and rest.position not in frame.scope.users and (lacking := untimed(made)):
        twins = (one for one in groups.worlds_in_file(frame) if one.timing == "forwarded")
        yield from [_beside(one, lacking) for one in twins if one.entry is lacking.entry][:1]


def _may_be_given(frame: Frame, forwarding: Creation) -> bool:
    """Not if the keywords are the function's own, and every caller leaves the timeout out."""
    calls = callers(frame) if rest_of(frame) else []
    is_left_out = bool(calls) and all(passed(call, forwarding.entry.timeout) == "missing" for call in calls)
    return forwarding.unit == "duration" and not is_left_out


def _only_asks(group: Creation) -> bool:
    """A helper that builds a framework's state only to read from it expects the group to be there."""
    last = group.chain[-1].call
    users = [last.frame.nodes[at] for at in last.scope.users.get(last.position, ())]
    return bool(group.inner and users) and not last.label and all(node[0] == "attribute" for node in users)


def _beside(timed: Creation, group: Creation) -> Drop:
    cause: Cause = "forwarding-sibling" if timed.timing == "forwarded" else "sibling"
    size = Amount("duration", timed.seconds)
    return Drop(cause, timed.call, timed.call.name, size, group, sibling=None if any(faults(timed)) else timed)


def _is_shared(timed: Creation, group: Creation) -> bool:
    """One literal, in one branch, may be meant for that branch's backend alone, unless only the launcher differs."""
    parts = [timed.value, *duration_parts(timed.value).values()] if timed.value else []
    if not timed.is_fixed or any(one.label or one.node[0] in ("global", "attribute") for one in parts):
        return True
    own, other = (passed(one.call, "backend", one.entry.parameters) for one in (group, timed))
    is_same = isinstance(other, Expr) and other.text == "nccl" and (isinstance(own, str) or own.text in ("", "nccl"))
    return is_same and not dict(group.call.items).keys() <= {"backend", *dict(timed.call.items)}


def _replaces(group: Creation, first: Creation) -> bool:
    """Whether it makes the group anew, after the first attempt failed or its group was destroyed."""
    frame = group.call.frame
    for region in frame.summary.around(group.call.position):
        if region.kind == "handler" and (node := frame.nodes[region.test])[0] == "caught":
            return node[2] <= first.call.position < node[3] and [Expr(frame, at).name for at in node[1]] != [
                "TypeError"
            ]
    ends = (one for one in nodes_of(frame, "call") if entry_of(one).destroys and not one.arguments)
    return any(first.call.precedes(end) and end.precedes(group.call) for end in ends)


def _parameters(frame: Frame) -> Iterator[Drop]:
    for one in nodes_of(frame, "parameter"):
        if guesses.is_group_timeout(one.name) and (group := _meant_for(frame, one.name)) and not reaches(one):
            setting = settings.parameter(one)
            size = of_setting(setting)
            if size.kind == "unknown":  # it is what callers pass, or else what the framework's own timeout is
                kinds = {amount(value).kind for value in settings.origins(one) if value} - {"unknown"}
                kinds |= {"number"} if size.unit else set()
                is_open = all(name.endswith("timedelta") for name in setting.annotation) and len(kinds) < 2
                size = size._replace(kind=min(kinds, default="duration")) if is_open else size
            yield from _guessed("parameter", one, one.name, size, group)


def _carriers(frame: Frame) -> list[Creation]:
    return [groups.direct(call, entry_of(call)) for call in nodes_of(frame, "call") if is_carrier(entry_of(call))]


def _calls(frame: Frame) -> Iterator[Drop]:
    for call in dict.fromkeys(one.call for one in creations(frame) if one.inner):
        group = untimed(one for one in creations(frame) if one.call == call)
        rest = rest_of(group.inner.call.frame) if group and group.inner else None
        for name, value in call.items if rest else ():
            if rest and guesses.is_group_timeout(name) and ("parameter", name) not in rest.frame.nodes:
                yield from [] if reaches(rest, name) else _guessed("swallowed", value, name, amount(value), group)
    for carrier in _carriers(frame):
        if carrier.value and carrier.call.name != INIT and not reaches(carrier.call):
            near = groups.worlds_in_file(frame)
            group = untimed(worlds(frame) or (one for one in near if one.entry.handlers))
            if group or not any(one.is_timed for one in near):
                yield Drop("carrier", carrier.call, carrier.call.name, amount(carrier.value), group)


def _values(frame: Frame) -> Iterator[Drop]:
    """Durations that are built, and timeouts that are fetched or filed under a key."""
    scope, made = frame.scope, creations(frame)
    holders = nodes_of(frame, "dict", "set item", "call") if scope.kind != "class" else []
    items = [pair for one in holders if one.node[0] != "call" or one.name == "dict" for pair in one.items]
    keys = {choice.position: key for key, value in items for choice in value.choices()}
    keys |= {one.value.position: one.name for one in settings.stores(frame) if one.value}
    for one in nodes_of(frame, "call", "item", "attribute") if scope.kind != "class" else ():
        is_popped = one.name == "pop" and one.arguments and one.position not in scope.body.statements
        name = one.arguments[0].text if is_popped else one.label or keys.get(one.position, "")
        comes_first = bool(one.label) and any(one.precedes(group.call) for group in made)
        is_unused = comes_first and all(frame.nodes[at][0] == "phi" for at in scope.users.get(one.position, ()))
        if duration_parts(one):
            is_likely = guesses.is_about_groups(name) or (is_unused and not guesses.is_timeout(name))
            is_likely |= guesses.is_group_timeout(name)
        else:
            is_likely = guesses.is_group_timeout(name) and bool(is_popped or is_unused)
        if is_likely and (group := _meant_for(frame, name)) and not reaches(one):
            yield from _guessed("value", one, name, amount(one), group)
    for key, value in items:
        table = Expr(frame, value.user)
        if table.label and guesses.is_group_timeout(key) and table.node[0] == "dict" and not reaches(table, key):
            yield from _guessed("key", value, key, amount(value), _promised_to(settings.Setting(key, value)))


def _meant_for(frame: Frame, name: str) -> Creation | None:
    """The group that a timeout in this function should have reached."""
    scope, root = frame.scope, frame.interpreter.root
    if made := creations(frame) or _carriers(frame):
        reported = {group.call for miss in subgroups.misses(frame) for group in miss.groups}
        # What a function that was handed in makes is its caller's business.
        return untimed(one for one in made if one.call not in reported and one.call.callee.node[0] != "parameter")
    if scope.owner and scope.name == INIT:
        return untimed(one for method in _methods(scope.owner) for one in creations(root(method)))
    is_wide = not scope.parent or guesses.is_about_groups(name)
    return untimed(groups.outermost(groups.worlds_in_file(frame))) if is_wide else None


def _methods(cls: Scope) -> list[Scope]:
    return [cls.module.scope(node[1]) for node in cls.nodes if node[0] == "define"]


def _settings(frame: Frame) -> Iterator[Drop]:
    for one in settings.declared(frame):
        is_switch = one.value and one.value.node in (("const", True), ("const", False))
        # A subclass may give a new default to a framework's own field.
        if (
            is_switch
            or not guesses.promises_timeout(one.name, one.description)
            or (frame.scope.kind == "class" and base_entry(frame, frame.scope).timeout == one.name)
        ):
            continue
        is_used = not one.is_settable and one.value and reaches(one.value)
        if not is_used and not is_read(frame, one.name, but=one.at):
            yield from _guessed("setting", one.at, one.name, of_setting(one), _promised_to(one))


def unread(frame: Frame) -> Iterator[Unread]:
    """Asked once for a project. A plain `timeout` is the group's if it stands beside one of the group's options."""
    files = frame.program.settings
    group = untimed(groups.outermost(groups.worlds_in_project(frame))) if files.holding("timeout") else None
    if not group:
        return
    for path in sorted(set(files.holding("timeout")).intersection(loaded.named_files(frame))):
        entries = files.entries(path)
        for one in (one for one in entries if one.keys and guesses.is_group_timeout(one.keys[-1])):
            *above, key = one.keys
            beside = {
                other.keys[-1] for other in entries if other != one and other.keys and other.keys[:-1] == tuple(above)
            }
            is_meant = guesses.is_about_groups(" ".join([*above[-1:], key])) or beside & {*group.entry.parameters}
            is_cited = any(re.search(rf"\$[{{(][^\n}}]*\b{key}\b", files.texts[at]) for at in files.holding(key))
            if is_meant and type(one.value) in (int, float) and not is_cited and not is_read(frame, key):
                yield Unread(one, files.line(one), group)


def _promised_to(setting: settings.Setting) -> Creation | None:
    frame, is_certain = setting.at.frame, guesses.is_about_groups(f"{setting.name} {setting.description}")
    is_anywhere = is_certain or len({scope.module for scope in frame.program.spelling("timeout")}) <= _FEW_FILES
    near = groups.outermost(groups.worlds_in_file(frame) or (groups.worlds_in_project(frame) if is_anywhere else []))
    # An option that nothing reads cannot be what the group is given, unless options are unpacked whole.
    is_given_another = is_certain and setting.is_settable and [one.timing for one in near] == ["given"]
    return near[0] if is_given_another else untimed(near)


def _held(frame: Frame) -> Iterator[Drop]:
    """A function makes the world group without the timeout that its object, or another that it is given, holds."""
    program, root, group = frame.program, frame.interpreter.root, untimed(worlds(frame))
    if not group or len(group.chain) > 2 or group.timing == "given":
        return
    if group.timing == "defaulted" and not (group.keyword and group.seconds):
        return
    for holder in nodes_of(frame, "parameter"):
        is_own = frame.scope.has_receiver and holder.position == 0
        annotated = (
            one for name in settings.parameter(holder).annotation for one in program.names.annotated(frame.scope, name)
        )
        for cls in filter(
            None, [frame.scope.owner] if is_own else [one.scope for one in annotated if one.kind == "class"]
        ):
            family = program.hierarchy.ancestors(cls)
            methods = [root(method) for base in family for method in _methods(base)]
            fields = [one for base in family for one in settings.declared(root(base))]
            for one in [
                *(one for method in methods for one in settings.stores(method) if one.at.node[1:2] == (0,)),
                *fields,
            ]:
                if not guesses.is_group_timeout(one.name):
                    continue
                is_plain = group.entry.fails_if_created and guesses.is_about_groups(
                    one.name if is_own else f"{cls.name} {one.name}"
                )
                if is_plain or (is_own and group.keyword and _is_lost_by_overriding(cls, methods, one.name)):
                    yield from _guessed("held", one.at, one.name, of_setting(one), group)


def _is_lost_by_overriding(cls: Scope, methods: list[Frame], name: str) -> bool:
    """Only methods that the class replaces give the attribute to the group, and none that it keeps gives another."""
    member = methods[0].program.hierarchy.member
    # A call of one of the object's own methods goes to whichever the class keeps, and that one is judged by itself.
    made = [
        one for one in worlds(*methods) if not any(link.call.callee.node[:2] == ("attribute", 0) for link in one.chain)
    ]
    kept = (one for one in made if (found := member(cls, one.call.scope.name)) and found.scope is one.call.scope)
    given = (part.node[:3] == ("attribute", 0, name) for one in made if one.value for part in one.value.slice())
    return any(given) and all(one.timing == "missing" for one in kept)
