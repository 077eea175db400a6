"""Timeouts that are accepted or built, and then lost on the way to the group."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ddplint.analysis.timeouts.amounts import amount, declared_amount, duration_parts
from ddplint.analysis.timeouts.bindings import parameters, text_of
from ddplint.analysis.timeouts.drop import Drop, untimed, worlds_near
from ddplint.analysis.timeouts.flow import reaches, variable_reaches
from ddplint.analysis.timeouts.groups import Creation, carriers, creations, worlds, worlds_in
from ddplint.analysis.timeouts.held import held_drops
from ddplint.analysis.timeouts.names import may_name_group_timeout, mentions_timeout, speaks_of_groups
from ddplint.analysis.timeouts.scope import Scope, scope_of
from ddplint.analysis.timeouts.siblings import drops_among_siblings
from ddplint.analysis.timeouts.sites import Site, sites
from ddplint.analysis.timeouts.subgroups import missed_subgroups
from ddplint.analysis.timeouts.unread import drops_of_settings
from ddplint.project import Function
from ddplint.project.syntax import dotted


def drops(scope: Scope) -> Iterator[Drop]:
    """One group may have several; the plainest cause comes first."""
    in_function = (drops_among_siblings, _in_parameters, _in_calls, _in_values, _in_variables)
    for search in (*in_function, drops_of_settings, held_drops):
        yield from search(scope)


def _in_parameters(scope: Scope) -> Iterator[Drop]:
    for parameter in parameters(scope):
        is_dropped = may_name_group_timeout(parameter.name) and not variable_reaches(scope, parameter.name)
        if is_dropped and (group := _meant_for(scope, parameter.name)):
            yield Drop("parameter", scope, parameter.node, parameter.name, declared_amount(parameter), group)


def _in_calls(scope: Scope) -> Iterator[Drop]:
    for site in sites(scope):
        if isinstance(site.callee, Function):
            yield from _swallowed(site, scope_of(scope.project, site.callee))
    for carrier in carriers(scope):
        if carrier.value and carrier.site.name != "__init__" and not reaches(scope, carrier.site.call):
            near = worlds_in(scope.project, scope.module)
            group = untimed(worlds(scope) or (creation for creation in near if creation.entry.handlers))
            if group or not any(creation.is_timed for creation in near):
                yield Drop("carrier", scope, carrier.site.call, carrier.site.name, amount(scope, carrier.value), group)


def _swallowed(site: Site, helper: Scope) -> Iterator[Drop]:
    """Keywords that a helper takes in `**kwargs`, and neither looks up nor hands to anything but its group."""
    group = untimed(creation for creation in creations(site.scope) if creation.site is site)
    if not group or not helper.packed:
        return
    handed_to = (helper.parents[use] for use in helper.names.get(helper.packed.arg, ()))
    makers = {keyword for creation in creations(helper) for keyword in creation.site.call.keywords}
    if any(isinstance(user, ast.keyword | ast.Call | ast.Assign) and user not in makers for user in handed_to):
        return
    for name, value in site.arguments.named.items():
        lookups = (helper.parents[node] for node in helper.all(ast.Constant) if node.value == name)
        is_extra = may_name_group_timeout(name) and name not in (*site.positional, group.keyword)
        if is_extra and not any(reaches(helper, lookup) for lookup in lookups):
            yield Drop("swallowed", site.scope, value, name, amount(site.scope, value), group)


def _in_values(scope: Scope) -> Iterator[Drop]:
    for call in scope.calls:
        statement = scope.statement(call)
        if call.args and dotted(call.func)[-1:] == ("pop",) and not isinstance(statement, ast.Expr):
            name = text_of(call.args[0])
            if not mentions_timeout(name):
                continue
        elif duration_parts(scope, call) and statement in scope.parents:  # the fields of classes are settings
            name = _name_given(scope, call)
        else:
            continue
        is_likely = may_name_group_timeout(name) or speaks_of_groups(name) or _is_forgotten(scope, call, name)
        if is_likely and not reaches(scope, call) and (group := _meant_for(scope, name)):
            yield Drop("value", scope, call, name, amount(scope, call), group)


def _in_variables(scope: Scope) -> Iterator[Drop]:
    """A timeout that is fetched, as from a mapping, before the group is made, and never looked at."""
    for name in filter(may_name_group_timeout, sorted(scope.function.locals)):
        uses = scope.names.get(name, [])
        is_unused = all(isinstance(use.ctx, ast.Store) for use in uses) and not variable_reaches(scope, name)
        for use in uses if is_unused else ():
            match scope.parents[use]:
                case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                    group = None if isinstance(value, ast.Constant) else _meant_for(scope, name)
                    if group and group.site.scope is scope and scope.precedes(value, group.site.call):
                        yield Drop("value", scope, value, name, amount(scope, value), group)


def _is_forgotten(scope: Scope, call: ast.Call, name: str) -> bool:
    """A duration of any name that is built before the group is made, and never mentioned again."""
    is_unused = len(scope.names.get(name, ())) == 1 and name in scope.function.locals and not mentions_timeout(name)
    comes_first = any(scope.precedes(call, creation.site.call) for creation in creations(scope))
    return is_unused and comes_first and amount(scope, call).kind == "duration"


def _name_given(scope: Scope, value: ast.expr) -> str:
    match scope.parents[value]:
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
            return text_of(target.slice) if isinstance(target, ast.Subscript) else "".join(dotted(target)[-1:])
        case ast.Dict(keys=keys, values=values) if value in values:
            return text_of(keys[values.index(value)])
        case ast.keyword(arg=str(name)) as keyword if dotted(getattr(scope.parents[keyword], "func", None)) == (
            "dict",
        ):
            return name
        case ast.IfExp() | ast.BoolOp() as choice:
            return _name_given(scope, choice)
    return ""


def _meant_for(scope: Scope, name: str) -> Creation | None:
    """The group that a timeout in this function should have reached."""
    if made := creations(scope) or carriers(scope):
        reported = {group.site for miss in missed_subgroups(scope) for group in miss.groups}
        return untimed(creation for creation in made if creation.site not in reported)
    owner = scope.function.owner
    if owner and scope.function.name == "__init__":
        methods = (scope_of(scope.project, method) for method in owner.methods.values())
        return untimed(creation for method in methods for creation in creations(method))
    is_global = scope.function is scope.module.body
    return untimed(worlds_near(scope, anywhere=False)) if is_global or speaks_of_groups(name) else None
