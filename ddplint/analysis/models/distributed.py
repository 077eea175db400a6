"""Collectives and process groups."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from ddplint.analysis.domain.assumptions import Assumed, Assumption
from ddplint.analysis.domain.events import SHARDED_FORWARD, Branch, Event, Link
from ddplint.analysis.domain.guards import FALSE, TRUE, Guard
from ddplint.analysis.domain.joins import cause_of, each, leaves, options, splits_ranks, where
from ddplint.analysis.domain.topology import DATA, RANKS, WORLD, Group
from ddplint.analysis.domain.values import (
    ASPECTS,
    AXIS,
    COUNT,
    KIND,
    MISSING,
    NONE,
    SHAPE,
    WRAPPER,
    Const,
    Container,
    Made,
    Named,
    Operand,
    Unknown,
    Value,
)
from ddplint.analysis.models import data, guesses, ranks
from ddplint.analysis.models.context import Call, Surroundings, constructor
from ddplint.analysis.models.operators import compare
from ddplint.catalog import entries
from ddplint.catalog.entries import Scalar, Type
from ddplint.program.places import Path


def events(call: Call) -> list[Event]:
    other = call.catalog.next_case.get(call.entry)
    return _events(call) or (events(replace(call, entry=other)) if other else [])


def _events(call: Call) -> list[Event]:
    entry, site = call.entry, call.at.site
    guard = enabled(call)
    owner = call.catalog.types.get(call.callee.partition(" ")[0])
    if guard is FALSE or (owner and any(works_alone(call.at, owner, one) for one in _owners(call, owner))):
        return []
    if owner and owner.name in call.catalog.wrappers and not _is_in_force(call, owner):
        return []
    is_given = bool(entry.unless_given) and call.value(entry.unless_given) != NONE
    is_sharded = bool(entry.sharded) and (is_given or call.is_open or not entry.unless_given)
    if (is_given and not is_sharded) or (is_sharded and not shards(call, entry.sharded)):
        return []
    operation = call.name if entry.collective == "*" else entry.collective
    event = Event("collective", operation, (Link(site, call.name),), guard, group=group_of(call), is_sharded=is_sharded)
    if operation == "forward":
        event = event._replace(kind="forward", operation=SHARDED_FORWARD)
    if is_sharded:
        event = event._replace(guard=guard & call.guards.assumed(Assumption(Assumed.SHARDED)))
    roots = _alternatives(call, entry.root if event.group == WORLD else "")
    return [
        event._replace(root=_known_rank(root), reduction=_reduction(call, how), branches=(*by_root, *by_reduction))
        for root, by_root in roots
        for how, by_reduction in _alternatives(call, entry.reduction)
    ]


def read_events(call: Call, value: entries.Value) -> list[Event]:
    """The others complete a deferred value after the hook, which answers this rank unless they send something first."""
    at, guard = call.at, TRUE
    if value.deferred:
        is_last = at.position == max(at.program.communicating[at.site.scope])
        guard = at.guards.assumed(Assumption(Assumed.UNANSWERED if is_last else Assumed.PENDING, call.name))
    return [Event("collective", value.collective, (Link(at.site, call.name),), guard)]


def shards(call: Call, strategies: tuple[str, ...]) -> bool:
    return not call.at.program.sharding.of(call.at.subject.module.path).isdisjoint(strategies)


def _alternatives(call: Call, parameter: str) -> Iterator[tuple[Value | None, tuple[Branch, ...]]]:
    """Each value that an argument has on some rank, with the branch that stands for the choice."""
    given = call.argument(parameter)
    value = given.get() if given else None
    if not given or value is None or not differs_by_rank(value):
        yield value, ()
        return
    site = given.site or call.at.site
    for guard, leaf in options(value):
        yield leaf, (Branch("argument", guard, site, site, (call.at.identity, parameter)),)


def differs_by_rank(argument: Value) -> bool:
    """A name such as `rank` is no evidence here: it may well stand for the root."""
    return splits_ranks(argument) and not any(guard.assumptions for guard, _ in options(argument))


def _known_rank(value: Value | None) -> int | None:
    return value.value if type(value) is Const and type(value.value) is int else None


def _reduction(call: Call, value: Value | None) -> str | None:
    if type(value) is Named:
        return value.name.rpartition(".")[2]
    return "SUM" if value is None and call.entry.reduction and not call.is_open else None


def enabled(call: Call) -> Guard:
    """Where the arguments turn an entry on. One that is unknown is taken to turn it off."""
    holds = TRUE
    for wanted, table in ((True, call.entry.only_if), (False, call.entry.unless)):
        for name, expected in table.items():
            given = call.setting(name)
            value = given.get() if given else None
            if value is None or (type(value) is Unknown and expected != "*"):
                holds &= FALSE if wanted or value else TRUE
            else:
                equal = matches(call.at, value, expected)
                holds &= equal if wanted else ~equal
    return holds


def is_enabled(call: Call) -> bool:
    return enabled(call) is not FALSE


def matches(at: Surroundings, value: Value, expected: Scalar) -> Guard:
    """A text also matches a constant of that name, and may hold `*`. By itself, that matches all but None."""
    if expected == "*":
        return where(value, lambda leaf: leaf != NONE)

    def named(leaf: Value) -> Value:
        text = leaf.name.rpartition(".")[2] if type(leaf) is Named else str(leaf.value) if type(leaf) is Const else None
        is_alike = text is not None and type(expected) is str and fnmatchcase(text, expected)
        return Const(expected) if is_alike else leaf

    return compare(at, "Eq", each(value, named), Const(expected))


def _owners(call: Call, kind: Type) -> list[Made]:
    """The objects whose method is called. For a wrapper's method, those are the wrappers."""
    if not call.receiver or not (kind.alone_if or kind.starts_with):
        return []
    found = call.receiver.get(WRAPPER if kind.name in call.catalog.wrappers else KIND)
    return [leaf for leaf in leaves(found) if type(leaf) is Made]


def works_alone(at: Surroundings, kind: Type, made: Made) -> bool:
    built = constructor(at, made)

    def tests(table: dict[str, Scalar]) -> list[Guard]:
        return [matches(at, given.get(), value) for name, value in table.items() if (given := built.argument(name))]

    return TRUE in tests(kind.alone_if) and FALSE not in tests(kind.alone_needs)


def _is_in_force(call: Call, wrapper: Type) -> bool:
    """Whether a model has been sharded by now, and is not gathered for the time being."""
    made = _owners(call, wrapper) if wrapper.starts_with else []
    is_early = any(call.at.steps_before(wrapper.starts_with, one.origin) == 0 for one in made)
    return not is_early and not call.at.is_muted("sharding")


def group_of(call: Call) -> Group:
    entry = call.entry
    given = call.receiver if entry.group == "self" and entry.on else call.setting(entry.group) if entry.group else None
    if entry.subgroup or (entry.group and not given and call.is_open):
        return Group(entry.axis or call.at.identity, None, entry.axis or call.at.identity)
    return as_group(call, given) if given else WORLD


def as_group(call: Call, operand: Operand) -> Group:
    """Where a group may also be None, it is taken to be the group."""
    value = operand.get()
    found = [leaf for leaf in leaves(value) if leaf not in (NONE, WORLD, MISSING)]
    if not found:
        return WORLD
    if len(found) == 1 and type(found[0]) is Group:
        return found[0]
    name = operand.get(AXIS) if any(type(leaf) is Made for leaf in found) else None
    identity = hash(tuple(leaf.identity if type(leaf) is Unknown else leaf for leaf in found))
    is_named = type(name) is Const and type(name.value) is str
    return Group(guesses.axis_named(call.catalog, str(name.value)) if name and is_named else identity, None, identity)  # type: ignore[union-attr]


def made_group(call: Call) -> Value:
    listed = call.argument(call.entry.members)
    identity = call.at.identity
    if not listed or listed.get() == NONE:
        return Group(identity, RANKS if call.entry.members and not call.is_open else None, identity)
    count = listed.get(COUNT)
    if type(count) is Const and type(count.value) is int and count.value <= len(RANKS):
        members = [_known_rank(listed.get((index,))) for index in range(count.value)]
        if None not in members:
            return Group(identity, tuple(one for one in members if one is not None), identity)
    return Group(identity, None, identity)


def measured(call: Call) -> Value:
    """This process's rank in a group, or the group's size."""
    group, is_rank = group_of(call), call.entry.returns == "rank"
    if group.members == RANKS:
        return ranks.plain(call.at, call.entry.returns, None)
    if group.members and is_rank:
        return ranks.numbered(call.guards, tuple(group.members.index(r) if r in group.members else -1 for r in RANKS))
    return ranks.position_on(group.axis) if is_rank else Unknown(hash((group, "size")), "computed", is_rounded=True)


def after_agreeing(call: Call, path: Path, before: Callable[[Path], Value]) -> Value:
    """A collective makes a value the same on all ranks, but leaves a list a list."""
    if path in ((COUNT,), (SHAPE,)) and (by := cause_of(before(path))) and by.is_position:
        return data.agreed(call.at.identity, path)  # the source and the rest have spelled one size in two ways
    if path and (path[0] in (COUNT, SHAPE, KIND) or path[-1] in ASPECTS):
        return before(path)
    if not guesses.may_be_data_axis(call.catalog, group_of(call).axis):
        cause = cause_of(old := before(path))
        if cause and cause.axis == DATA and not cause.is_position:  # the other groups have other data
            return data.own((call.at.identity, path), cause) if type(old) is not Unknown else old
    agreed = data.agreed(call.at.identity, path)
    return agreed if path else each(before((KIND,)), lambda leaf: leaf if type(leaf) is Container else agreed)


def messages(call: Call) -> list[Event]:
    entry = call.entry
    peer = Unknown(call.at.identity) if call.is_open else call.value(entry.peer)
    chain = (Link(call.at.site, call.name),)
    return [Event(entry.message, call.name, chain, group=group_of(call), peer=peer)] if entry.message else []
