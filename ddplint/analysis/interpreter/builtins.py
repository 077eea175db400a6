"""The few functions of Python itself that need more than a catalog entry can say."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace

from ddplint.analysis.conditions import RANKS, any_of
from ddplint.analysis.interpreter import attributes, calls, containers, loaders, misuse, models
from ddplint.analysis.interpreter.choices import (
    choose,
    each,
    from_condition,
    is_agreed,
    is_rank_number,
    local_part,
    options,
    truth,
)
from ddplint.analysis.interpreter.operators import is_absent
from ddplint.analysis.interpreter.results import TIMING, result
from ddplint.analysis.interpreter.state import MODE, Frame
from ddplint.analysis.trace import Site
from ddplint.analysis.unknowns import DEALT, Kind, Symbol
from ddplint.analysis.values import (
    NONE,
    Arguments,
    Callee,
    Choice,
    Const,
    Instance,
    Items,
    Local,
    Many,
    Missing,
    Model,
    Partial,
    Super,
    Table,
    Truth,
    Value,
)
from ddplint.project import Class, External
from ddplint.project.relevance import COMMUNICATES
from ddplint.project.syntax import dotted

Handler = Callable[[Frame, Arguments, Site], Value | None]
"""Gives None to leave the call to the catalog."""


def is_environment(value: Value) -> bool:
    return type(value) is External and value.name == "os.environ"


def environment(frame: Frame, name: Value, node: ast.AST) -> Value:
    text = str(name.value) if type(name) is Const else ""
    variable = frame.unit.catalog.variables.get(text)
    if variable is None or variable.returns == "uniform":
        return frame.unknowns.symbol(("environment", name), Kind.SETTING, text)
    return _converted(frame, result(frame, variable.returns, text, frame.site(node)), str)


def _converted(frame: Frame, value: Value, convert: type) -> Value:
    def one(option: Value) -> Value:
        try:
            return Const(convert(option.value), option.sample) if type(option) is Const else option
        except (TypeError, ValueError, OverflowError):
            return frame.unknown((convert, option))

    return each(frame, value, one)


def _conversion(convert: type) -> Handler:
    def handler(frame: Frame, arguments: Arguments, site: Site) -> Value | None:
        value = next(iter(arguments.positional), NONE)
        if convert is not str and type(value) is Local and not value.emptiness:
            return replace(value, decides=True, result=None, whole=False) if not value.decides else value
        if convert is bool and arguments.positional:
            return from_condition(truth(frame, value)) if type(value) in (Const, Choice) else value
        return _converted(frame, value, convert) if type(value) in (Const, Choice) else None

    return handler


def _first(handler: Callable[[Frame, Value, Arguments, Site], Value | None], keyword: str = "") -> Handler:
    def with_first(frame: Frame, given: Arguments, site: Site) -> Value | None:
        first = given.positional[0] if given.positional else given.get(keyword)
        return handler(frame, first, given, site) if first else None

    return with_first


def _length(frame: Frame, value: Value, arguments: Arguments, site: Site) -> Value:
    return containers.size(frame, misuse.used(frame, value, arguments.node_of(value) or site.node, "pass"), site.node)


def _range(frame: Frame, first: Value, arguments: Arguments, site: Site) -> Value:
    bounds = arguments.positional
    if bounds in ((Const(2, sample=True),), (Const(4, sample=True),)) and type(first) is Const:
        return Items(tuple(map(Const, range(first.value))))
    counter = frame.unknown(site.node)
    data = local_part(bounds)
    if data and (data.decides or data.origin != TIMING):  # not what was loaded from a folder named after the time
        return Many(counter, data.origin)
    if any(map(_is_known_to_some, bounds)):
        return Many(counter, "a value that only some ranks have set")
    ranked = [is_rank_number(bound) for bound in bounds]
    same_span = len(bounds) > 1 and ranked[0] and ranked[1]
    dealt = any(ranked[:2]) and not same_span and not (len(bounds) == 3 and frame.has_evened(bounds[2]))
    return Many(counter, DEALT if dealt else "")


def _is_known_to_some(value: Value) -> bool:
    """As with the epoch of a checkpoint that one rank has loaded, while the others keep their default."""
    holders = [where for where, option in options(value) if type(option) is Symbol and not is_agreed(option)]
    return bool(holders) and 0 in (ranks := any_of(holders).ranks) and len(ranks) < len(RANKS)


def _enumerate(frame: Frame, first: Value, arguments: Arguments, site: Site) -> Value:
    loaders.begin_pass(frame, first, site.node)
    source = containers.iterate(frame, first, site.node)
    return replace(source, element=Items((frame.unknown(site.node), source.element)))


def _zip(frame: Frame, first: Value, arguments: Arguments, site: Site) -> Value:
    sources = [
        containers.iterate(frame, value, arguments.node_of(value) or site.node) for value in arguments.positional
    ]
    return Many(Items(tuple(source.element for source in sources)), containers.uneven_in_all(sources))


def _next(frame: Frame, first: Value, arguments: Arguments, site: Site) -> Value:
    if dotted(getattr(arguments.node_of(first), "func", None)) == ("iter",):
        loaders.begin_pass(frame, first, site.node)
    source = containers.iterate(frame, first, site.node)
    element = replace(source.element, whole=False) if type(source.element) is Local else source.element
    if len(arguments.positional) < 2 or not (source.uneven or type(element) is Symbol):
        return element
    ends = frame.unknowns.test(site.node, Kind.LOCAL if source.uneven else Kind.COMPUTED, source.uneven)
    return choose(frame, ((ends, arguments.positional[1]), (~ends, element)))


def _limited(frame: Frame, first: Value, arguments: Arguments, site: Site) -> Value:
    """`islice` and `cycle` give every rank as many items, unless the rank is the offset."""
    dealt = len(arguments.positional) == 4 and is_rank_number(arguments.positional[1])
    return Many(containers.iterate(frame, first, site.node).element, DEALT if dealt else "")


def _map(frame: Frame, callee: Value, arguments: Arguments, site: Site) -> Value | None:
    if type(callee) is not Callee or not frame.unit.relevance.of(callee.function) & COMMUNICATES:
        return None
    sources = [containers.iterate(frame, value, site.node) for value in arguments.positional[1:]]
    frame.loops += 1
    element = calls.apply(frame, callee, Arguments(tuple(source.element for source in sources)), site)
    frame.loops -= 1
    return Many(element) if calls.spelled(site) == "map" else element


def _isinstance(frame: Frame, value: Value, arguments: Arguments, site: Site) -> Value:
    named = arguments.positional[-1]
    classes = named.items if type(named) is Items else (named,)
    kinds = [frame.unit.catalog.classes.get(cls.name) for cls in classes if type(cls) is External]
    wrappers = {kind.name for kind in kinds if kind and kind.forward}

    def one(option: Value) -> Value:
        if type(option) is Model and wrappers and option.wrapper is None:
            return Const(False)
        if type(option) is Model and option.wrapper and wrappers & {option.wrapper.name, option.wrapper.inherits}:
            return Const(True)
        return Const(False) if option == NONE else Truth(frame.unknowns.test((isinstance, named), Kind.COMPUTED))

    if type(value) in (Model, Choice) and not is_rank_number(value):
        return each(frame, value, one)
    return Truth(frame.unknowns.test((isinstance, value, named), Kind.TYPE, value))


def _hasattr(frame: Frame, owner: Value, arguments: Arguments, site: Site) -> Value:
    name = arguments.positional[-1]
    if type(name) is Const and type(name.value) is str:
        if type(owner) is Model:
            entry = frame.unit.catalog.attributes.get(owner.wrapper.name, name.value) if owner.wrapper else None
            if entry and entry.returns == "unwrapped":
                return Const(True)
        stored = frame.read((owner, name.value)) if type(owner) is Instance else None
        if type(stored) is Choice and any(type(option) is Missing for _, option in stored.options):
            return each(frame, stored, lambda option: Const(type(option) is not Missing))
    text = str(getattr(name, "value", ""))
    sets_it = (frame.function.receiver, text) in frame.function.usage.stores
    return frame.unknowns.symbol((hasattr, owner, name), Kind.LATCH if sets_it else Kind.SETTING, text)


def _getattr(frame: Frame, owner: Value, arguments: Arguments, site: Site) -> Value | None:
    name, default = (*arguments.positional[1:], NONE, NONE)[:2]
    if type(name) is not Const or type(name.value) is not str:
        return None
    spelled = (
        ast.copy_location(ast.Attribute(site.node.args[0], name.value), site.node) if site.node.args else site.node
    )
    value = attributes.get(frame, owner, name.value, spelled)
    return each(frame, value, lambda option: default if type(option) is Missing else option)


def _super(frame: Frame, arguments: Arguments, site: Site) -> Value | None:
    function = frame.function
    receiver = frame.variables.get(function.receiver or "")
    return Super(receiver, function.owner) if receiver and function.owner else None


def _copy(frame: Frame, value: Value, arguments: Arguments, site: Site) -> Value:
    """A copy of a model keeps its wrapper, but has a mode of its own. One rank's copy of settings is its own too."""
    if type(value) is Symbol and value.kind is Kind.SETTING and frame.active.splits_ranks:
        settings = frame.unknowns.symbol((_copy, site), Kind.SETTING, value.name)
        settings.is_private = True
        return settings
    inner = value.inner if type(value) is Model else value
    if type(inner) is Instance and models.is_module(frame, inner):
        inner = frame.unit.known.setdefault((_copy, site, inner), replace(inner, site=site))
        frame.writes[inner, MODE] = frame.unknown(site.node)
    elif type(value) is Model and type(inner) is not Instance:
        inner = frame.unknown(site.node)
    return replace(value, inner=inner) if type(value) is Model else inner


def _needs_values(frame: Frame, arguments: Arguments, site: Site) -> None:
    for value, node in arguments.nodes[: len(arguments.positional)]:
        if type(value) is Choice and any(is_absent(option) for _, option in value.options):
            misuse.used(frame, value, node, "pass")


def _dictionary(frame: Frame, arguments: Arguments, site: Site) -> Value | None:
    return None if arguments.positional else Table(arguments.keywords, arguments.open)


def _tally(frame: Frame, arguments: Arguments, site: Site) -> Value | None:
    """A `Counter` or `defaultdict` that starts empty."""
    is_empty = len(arguments.values) <= (calls.spelled(site) != "Counter")
    return Table(()) if is_empty else None


def _namespace(frame: Frame, arguments: Arguments, site: Site) -> Value:
    namespace = frame.unknown(site.node)
    frame.writes.update(((namespace, name), value) for name, value in arguments.keywords)
    return namespace


def _setattr(frame: Frame, owner: Value, arguments: Arguments, site: Site) -> Value:
    name, value = (*arguments.positional[1:], NONE, NONE)[:2]
    if type(owner) is Instance and isinstance(owner.cls, Class) and type(name) is Const:
        attributes.write(frame, (owner, str(name.value)), value, site.node)
    return NONE


HANDLERS: dict[str, Handler] = {
    **{f"builtins.{convert.__name__}": _conversion(convert) for convert in (int, float, str, bool)},
    **dict.fromkeys(
        ("os.getenv", "os.environ.get"), _first(lambda f, name, _, site: environment(f, name, site.node), "key")
    ),
    **dict.fromkeys(("itertools.islice", "itertools.cycle"), _first(_limited)),
    **dict.fromkeys(("copy.copy", "copy.deepcopy"), _first(_copy)),
    **dict.fromkeys(("types.SimpleNamespace", "argparse.Namespace"), _namespace),
    **dict.fromkeys(("builtins.open", "os.path.join", "os.makedirs", "os.listdir", "pathlib.Path"), _needs_values),
    **dict.fromkeys(("collections.Counter", "collections.defaultdict"), _tally),
    **dict.fromkeys(("builtins.map", "torch.utils._pytree.tree_map"), _first(_map)),
    "builtins.len": _first(_length),
    "builtins.range": _first(_range),
    "builtins.enumerate": _first(_enumerate, "iterable"),
    "builtins.zip": _first(_zip),
    "builtins.next": _first(_next),
    "builtins.isinstance": _first(_isinstance),
    "builtins.hasattr": _first(_hasattr),
    "builtins.getattr": _first(_getattr),
    "builtins.setattr": _first(_setattr),
    "builtins.super": _super,
    "builtins.dict": _dictionary,
    "functools.partial": _first(
        lambda f, callee, given, _: Partial(callee, replace(given, positional=given.positional[1:]))
    ),
    "typing.cast": lambda frame, arguments, site: next(reversed(arguments.positional), None),
}
