"""Making the default process group, and the timeout that it is given."""

from __future__ import annotations

from ddplint.analysis.domain.events import Event, Link, Timeout
from ddplint.analysis.domain.joins import leaves
from ddplint.analysis.domain.values import NONE, SOURCE, Const, Made, Named, Operand, Value
from ddplint.analysis.models import containers, wrappers
from ddplint.analysis.models.context import Call, constructor, objects
from ddplint.catalog.entries import SECONDS_IN
from ddplint.program.places import EACH


def events(call: Call) -> list[Event]:
    """A mesh makes the default group too, if there is none."""
    entry, site = call.entry, call.at.site
    if entry.destroys:
        return [Event("destroy", call.name, (Link(site, call.name),))]
    if entry.creates not in ("world", "mesh") or (entry.creates_from and not _holds_creator(call)):
        return []
    for made in objects(call.receiver):
        owner = constructor(call.at, made)
        if made.origin and made.origin.site and wrappers.handlers_of(owner):  # it was given the timeout earlier
            call, site = owner, made.origin.site
    timeout = timeout_of(call)
    for handler in wrappers.handlers_of(call):
        if handler is None:
            timeout = Timeout(timeout.is_given or None, timeout.seconds)
        elif handler.entry.timeout:
            timeout = timeout_of(handler)
    return [Event("create", call.name, (Link(site, call.name),), timeout=timeout)]


def timeout_of(call: Call) -> Timeout:
    entry = call.entry
    given = call.argument(entry.timeout)
    value = given.get() if given else NONE
    if not given or value == NONE:
        is_hidden = call.is_open and bool(entry.timeout or entry.handlers)
        return Timeout(None, None) if is_hidden else Timeout(False, entry.default_timeout or None)
    if NONE in leaves(value):
        return Timeout(None, None)
    if entry.timeout_unit == "duration":
        return Timeout(True, seconds(call, given))
    number = _number(value)
    return Timeout(True, number * SECONDS_IN[entry.timeout_unit] if number else None)


def seconds(call: Call, duration: Operand) -> float | None:
    """The length of a `timedelta` whose arguments are constants."""
    made = duration.get(SOURCE)
    if type(made) is not Made or made.name != "duration" or (built := constructor(call.at, made)).is_open:
        return None
    parts = [(_number(given.get()), length) for unit, length in SECONDS_IN.items() if (given := built.argument(unit))]
    known = [number * length for number, length in parts if number is not None]
    return sum(known) if len(known) == len(parts) else None


def _number(value: Value) -> float | None:
    return value.value if type(value) is Const and isinstance(value.value, int | float) else None


def _holds_creator(call: Call) -> bool:
    """Whether the object was given a class whose construction makes the group, as an argument parser may be."""
    given = [*call.arguments.all(), *(one for made in objects(call.receiver) for one in made.arguments.all())]
    for operand in given:
        for leaf in leaves(operand.get(EACH) if containers.is_a(operand, "list", "tuple") else operand.get()):
            is_class = type(leaf) is Made and leaf.kind == "class" and leaf.scope
            order = (
                call.at.program.hierarchy.order(leaf.scope) if type(leaf) is Made and leaf.scope and is_class else ()
            )
            names = [leaf.name] if type(leaf) is Named else [base for base in order if isinstance(base, str)]
            if any((entry := call.catalog.functions.get(name)) and entry.creates == "world" for name in names):
                return True
    return False
