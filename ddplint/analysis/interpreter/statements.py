"""Executes statements."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any

from ddplint.analysis.conditions import FALSE, TRUE, Condition, any_of
from ddplint.analysis.interpreter import calls, containers, contexts, expressions, handlers, loops, misuse, variables
from ddplint.analysis.interpreter.choices import is_agreed, truth
from ddplint.analysis.interpreter.operators import arithmetic, compare
from ddplint.analysis.interpreter.state import Frame
from ddplint.analysis.unknowns import Kind, Symbol
from ddplint.analysis.values import NONE, Arguments, Callee, Const, Context, Local, Table, Value
from ddplint.project.definitions import Class, Import, Module, imported_names
from ddplint.project.relevance import CREATES, TIMEOUT
from ddplint.project.syntax import FunctionNode, dotted


def execute(frame: Frame, block: Sequence[ast.stmt]) -> None:
    for statement in block:
        if frame.active is FALSE:
            return
        frame.run.steps += 1
        frame.unit.steps += 1
        if handler := _HANDLERS.get(type(statement)):
            handler(frame, statement)


def _expression(frame: Frame, node: ast.Expr) -> None:
    value = expressions.evaluate(frame, node.value)
    if type(value) is Context and value.is_switch:
        frame.no_gradients = value.mutes == "gradients"


def _assign(frame: Frame, node: ast.Assign | ast.AnnAssign) -> None:
    if node.value:
        value = expressions.evaluate(frame, node.value)
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            variables.assign(frame, target, value)


def _augment(frame: Frame, node: ast.AugAssign) -> None:
    old = misuse.used(frame, expressions.evaluate(frame, node.target), node.target, "compute")
    step = misuse.used(frame, expressions.evaluate(frame, node.value), node.value, "compute")
    value = arithmetic(frame, type(node.op), old, step)
    if type(value) is Symbol and type(node.op) is ast.Add and not is_agreed(step) and _counts_apart(frame):
        value = Local("a counter that only some ranks advance", decides=True)
    variables.assign(frame, node.target, value)


def _counts_apart(frame: Frame) -> bool:
    guards = [split.condition for split in frame.splits if split.kind == "guard"]
    return any(guard.splits_ranks or Kind.LOCAL.decides(guard) for guard in guards)


def _if(frame: Frame, node: ast.If) -> None:
    frame.reached(node.test)
    branch(frame, expressions.test(frame, node.test), node.test, node.body, node.orelse)


def branch(frame: Frame, holds: Condition, test: ast.AST, body: Sequence[ast.stmt], orelse: Sequence[ast.stmt]) -> None:
    before, exits, raises = frame.active, len(frame.exits), len(frame.raises)
    going_on, arms = False, 0
    for condition, block in ((holds, body), (~holds, orelse)):
        if condition.meets(before):
            frame.active, arms = before, arms + 1
            split, no_gradients = frame.enter(condition, test, "guard"), frame.no_gradients
            execute(frame, block)
            frame.no_gradients &= no_gradients or condition is TRUE  # one arm's switch is not the other's
            frame.leave(split)
            going_on |= frame.active is not FALSE
    if arms == 1 and not going_on and len(frame.exits) == exits and not orelse and not frame.handling:
        del frame.raises[raises:]  # a check that the sample ranks happen to fail says nothing about the job
        going_on = True
    frame.rejoin(before if going_on else FALSE, exits)


def _match(frame: Frame, node: ast.Match) -> None:
    subject = expressions.evaluate(frame, node.subject)
    before, exits, remaining = frame.active, len(frame.exits), TRUE
    for case in node.cases:
        frame.active = before & remaining
        holds = _matches(frame, subject, case.pattern) & (expressions.test(frame, case.guard) if case.guard else TRUE)
        split = frame.enter(remaining & holds, node.subject, "guard")
        execute(frame, case.body)
        frame.leave(split)
        remaining &= ~holds
    frame.rejoin(before, exits)


def _matches(frame: Frame, subject: Value, pattern: ast.pattern) -> Condition:
    match pattern:
        case ast.MatchValue():
            return truth(frame, compare(frame, ast.Eq, subject, expressions.evaluate(frame, pattern.value)))
        case ast.MatchSingleton():
            return truth(frame, compare(frame, ast.Is, subject, Const(pattern.value)))
        case ast.MatchOr():
            return any_of(_matches(frame, subject, option) for option in pattern.patterns)
        case ast.MatchAs(pattern=None):
            variables.store(frame, pattern.name or "_", subject)
            return TRUE
    return frame.unknowns.test(pattern, Kind.COMPUTED)


def _return(frame: Frame, node: ast.Return) -> None:
    value = expressions.evaluate(frame, node.value) if node.value else NONE
    if frame.function.name == "main" and type(value) is Const and type(value.value) is int and value.value:
        frame.fail()  # a failing status
    elif frame.active is not FALSE:
        frame.exit("return", node, value)


def _raise(frame: Frame, node: ast.Raise) -> None:
    call = node.exc if isinstance(node.exc, ast.Call) else None
    if dotted(call.func if call else node.exc) == ("SystemExit",):
        end_process(frame, expressions.evaluate(frame, call.args[0]) if call and call.args else NONE, node)
    else:
        frame.fail()


def end_process(frame: Frame, status: Value, node: ast.AST) -> None:
    """A failing status makes the launcher end the job, as an exception does."""
    if status in (NONE, Const(0)):
        frame.exit("exit", node)
    else:
        frame.fail()


def _assert(frame: Frame, node: ast.Assert) -> None:
    holds = expressions.test(frame, node.test)
    if type(node.test) is ast.Constant and holds is FALSE:
        frame.fail()
    elif holds.varies:
        frame.raises.append(frame.active & ~holds)


def _define(frame: Frame, node: FunctionNode) -> None:
    if frame.function.qualname:
        callee = expressions.closure(frame, node)
        variables.store(frame, node.name, callee)
        if frame.function is frame.run.entry:
            frame.run.closures.setdefault(callee.function, callee)


def _import(frame: Frame, node: ast.Import | ast.ImportFrom) -> None:
    """Importing a module runs its statements, which matters if they make the process group."""
    relevance, importer = frame.unit.relevance, frame.function.module
    if not frame.function.qualname and relevance.of(frame.run.entry) & TIMEOUT:
        for _, target in imported_names(node):
            path = target.path[:-1] if isinstance(node, ast.ImportFrom) and node.module else target.path
            module = frame.unit.project.follow(importer, Import(target.level, path))
            if isinstance(module, Module) and module is not importer and relevance.of(module.body) & CREATES:
                calls.apply(frame, Callee(module.body), Arguments(), frame.site(node))
                return


def _delete(frame: Frame, node: ast.Delete) -> None:
    for target in node.targets:
        if isinstance(target, ast.Subscript) and type(owner := expressions.evaluate(frame, target.value)) is Table:
            variables.update(frame, target.value, containers.without(owner, expressions.evaluate(frame, target.slice)))


def _class(frame: Frame, node: ast.ClassDef) -> None:
    if frame.function.qualname:
        cls = frame.function.module.definitions.get(node)
        frame.variables[node.name] = cls if isinstance(cls, Class) else frame.unknown(node)


_HANDLERS: dict[type, Callable[[Frame, Any], object]] = {
    ast.Expr: _expression,
    ast.Assign: _assign,
    ast.AnnAssign: _assign,
    ast.AugAssign: _augment,
    ast.If: _if,
    ast.Match: _match,
    ast.Return: _return,
    ast.Raise: _raise,
    ast.Assert: _assert,
    ast.Break: lambda frame, node: frame.exit("break", node),
    ast.Continue: lambda frame, node: loops.skip_rest(frame, node),
    ast.For: lambda frame, node: loops.for_loop(frame, node),
    ast.AsyncFor: lambda frame, node: loops.for_loop(frame, node),
    ast.While: lambda frame, node: loops.while_loop(frame, node),
    ast.With: lambda frame, node: contexts.with_block(frame, node),
    ast.AsyncWith: lambda frame, node: contexts.with_block(frame, node),
    ast.FunctionDef: _define,
    ast.AsyncFunctionDef: _define,
    ast.Import: _import,
    ast.ImportFrom: _import,
    ast.Delete: _delete,
    ast.ClassDef: _class,
    **dict.fromkeys((ast.Try, getattr(ast, "TryStar", ast.Try)), lambda frame, node: handlers.try_block(frame, node)),
}
