"""Puts models into wrappers, and takes them out."""

from __future__ import annotations

from dataclasses import replace

from ddplint.analysis.conditions import FALSE
from ddplint.analysis.interpreter import collectives, creation, frameworks, models, variables
from ddplint.analysis.interpreter.choices import each
from ddplint.analysis.interpreter.state import MODE, Frame
from ddplint.analysis.trace import Site
from ddplint.analysis.values import Arguments, Choice, Const, Instance, Items, Local, Method, Mode, Model, Value


def wrap(frame: Frame, method: Method, arguments: Arguments, site: Site) -> Value:
    entry = method.entry
    first = frameworks.first_argument(entry, arguments)
    given = arguments.positional if entry.wraps_all else (first,) if first else ()
    if not given or (arguments.open and entry.wraps_all):
        return frame.unknown(site.node)
    if entry.wraps_all or not entry.on or collectives.enabled(frame, entry, arguments) is not FALSE:
        wrapped = [_wrap_one(frame, value, method, arguments, site) for value in given]
    else:
        return given[0]
    if entry.collective and (not entry.wraps_all or any(models.is_module(frame, value) for value in given)):
        collectives.communicate(frame, method, arguments, site)
    if entry.in_place:
        variables.update(frame, arguments.node_of(given[0]), wrapped[0])
    frame.count("wrapped models", site.node)
    wrapped += [frame.unknown((site.node, position)) for position in range(1, entry.first_of)]
    return wrapped[0] if len(wrapped) == 1 else Items(tuple(wrapped))


def _wrap_one(frame: Frame, value: Value, method: Method, arguments: Arguments, site: Site) -> Value:
    kind = frame.unit.catalog.types[method.entry.wraps]
    if type(value) is Choice:
        return each(frame, value, lambda option: _wrap_one(frame, option, method, arguments, site))
    if type(value) is Const:
        return value
    inner = value.inner if type(value) is Model else value
    if type(inner) is Local:  # only its name, such as `loss`, made it look like data
        inner = frame.unknown((site.node, inner))
    synced = kind.sync_in_training or (type(value) is Model and value.syncs_in_training)
    if not kind.forward:
        return replace(value if type(value) is Model else Model(inner, None, site), syncs_in_training=synced)
    if type(inner) is Instance and inner.site and frame.read((inner, MODE)) is None:
        frame.writes[inner, MODE] = Mode(True, inner.site)
    settings = _settings(method, arguments)
    hidden = any(given.open for given in settings)
    values = {name: value for given in settings for name, value in given.keywords}
    syncs = all(values.get(name, Const(True)) == Const(True) for name in kind.buffer_options)
    finds_unused = hidden or any(values.get(name, Const(False)) != Const(False) for name in kind.unused_options)
    group = collectives.group_of(method.entry, replace(arguments, open=False))
    return Model(inner, kind, site, group, syncs, finds_unused or not kind.unused_options, synced, kind.unwraps_to)


def _settings(method: Method, arguments: Arguments) -> list[Arguments]:
    """The call's own arguments, and those of the handlers that its owner was set up with."""
    owner = method.receiver
    if owner is None:
        return [arguments]
    if type(owner) is not Instance or owner.arguments is None or owner.constructor is None:
        return [arguments, Arguments(open=True)]
    handlers = [getattr(handler, "arguments", None) or Arguments(open=True) for handler in creation.handlers_of(owner)]
    return [arguments, *handlers, Arguments(open=owner.arguments.open)]


def unwrap(frame: Frame, value: Value) -> Value:
    return each(frame, value, lambda model: replace(model, wrapper=None) if type(model) is Model else model)
