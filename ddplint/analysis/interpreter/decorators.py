"""Applies decorators: the catalog's, and those of the project that involve ranks or communicate."""

from __future__ import annotations

import ast
from dataclasses import replace

from ddplint.analysis.interpreter import calls, contexts, expressions, functions
from ddplint.analysis.interpreter.choices import choose, truth
from ddplint.analysis.interpreter.results import result
from ddplint.analysis.interpreter.state import Frame
from ddplint.analysis.trace import Site
from ddplint.analysis.values import NONE, Arguments, Callee, Choice, Context, Decorated, Instance, Method, Value
from ddplint.catalog.entries import Call
from ddplint.project import External, Function
from ddplint.project.relevance import EFFECTS, EVERYTHING, OBJECT, RANKED
from ddplint.project.syntax import usage_of

_TRANSPARENT = {"staticmethod", "classmethod", "property", "abstractmethod", "override", "contextmanager", "wraps"}
_NO_GRADIENTS = Call((), mutes="gradients")


def call(frame: Frame, callee: Callee, arguments: Arguments, site: Site) -> Value:
    function = callee.function
    if callee.bare or not function.decorators or function.decorator_names <= _TRANSPARENT:
        return functions.call(frame, callee, arguments, site)
    key = (Decorated, function, callee.closure)
    if key not in frame.unit.known:
        frame.unit.known[key] = bare = Callee(function, closure=callee.closure, bare=True)
        frame.unit.known[key] = _decorate(frame, bare)
    if callee.receiver is not None:
        arguments = arguments.after(callee.receiver)
    return calls.apply(frame, frame.unit.known[key], arguments, site)


def _decorate(frame: Frame, bare: Callee) -> Value:
    scope = Frame(frame.unit, frame.run, bare.closure.function if bare.closure else bare.function.module.body, frame)
    scope.closure = bare.closure
    value: Value = bare
    for node in reversed(bare.function.decorators):
        site = Site(bare.function, node)
        defined = frame.unit.project.resolve(scope.function, node.func if isinstance(node, ast.Call) else node)
        if isinstance(defined, Function) and not _matters(frame, defined):
            continue
        decorator = expressions.evaluate(scope, node)
        if type(decorator) is External and (entry := frame.unit.catalog.functions.get(decorator.name)):
            decorator = Method(entry, "", None)
        if type(decorator) is Method:
            value = decorated(value, decorator.entry, site)
        elif type(decorator) is Context and decorator.mutes == "gradients":
            value = Decorated(value, _NO_GRADIENTS, site)
        elif isinstance(decorator, Callee | Instance):
            given = replace(value, handed_over=site) if type(value) is Callee else value
            made = calls.apply(scope, decorator, Arguments((given,)), site)
            value = made if isinstance(made, Callee | Decorated | Choice) else value
    return value


def _matters(frame: Frame, decorator: Function) -> bool:
    relevance = frame.unit.relevance
    if relevance.of(decorator) & EFFECTS or relevance.flowing_into(decorator, EVERYTHING) & (RANKED | OBJECT):
        return True
    # An attribute of an attribute, as in `self.job.leads`, may well be a rank test.
    return decorator.is_short and any(
        len(name) > 2 and name[0] == "self" for name in usage_of(decorator.usage.tests).references
    )


def decorated(value: Value, entry: Call, site: Site) -> Value:
    return Decorated(value, entry, site) if entry.guard or entry.mutes or entry.caches else value


def call_decorated(frame: Frame, callee: Decorated, arguments: Arguments, site: Site) -> Value:
    entry, start = callee.entry, len(frame.trace)
    if not entry.guard:
        outer, frame.no_gradients = frame.no_gradients, frame.no_gradients or entry.mutes == "gradients"
        value = calls.apply(frame, callee.callee, arguments, site)
        frame.no_gradients = outer
        if entry.caches:
            del frame.trace[start:]
        else:
            contexts.mute(frame, start, entry.mutes)
        return value
    return guarded(frame, entry.guard, callee.site, callee.callee, arguments, site)


def guarded(frame: Frame, guard: str, at: Site, callee: Value, arguments: Arguments, site: Site) -> Value:
    """Calls only where `guard` holds. The split is shown at the decorator, and reported inside its function."""
    runs = truth(frame, result(frame, guard, None, site))
    frame.count("rank tests", at.node)
    start = len(frame.trace)
    with frame.under(runs, site.node):
        shown = frame.splits[-1]._replace(site=at, test=at)
        frame.splits = (*frame.splits[:-1], shown, frame.splits[-1])
        value = calls.apply(frame, callee, arguments, site)
        frame.leave(shown)
    frame.trace[start:] = [
        event._replace(chain=(event.chain[0]._replace(handed_over=at), *event.chain[1:]))
        for event in frame.trace[start:]
    ]
    return choose(frame, ((runs, value), (~runs, NONE)))
