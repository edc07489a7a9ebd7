"""Versions given to the project's own marks, as in `@run_if(oldest="2.1", gpus=2)`.

Each is a test that is true where the mark skips, if that version is its only keyword.
"""

import ast
import re
from collections.abc import Iterator

import msgspec

from compat_lint.config.subjects import PACKAGE
from compat_lint.evaluate.events import Outcome, State
from compat_lint.evaluate.tables import DISTINCT_PARTS
from compat_lint.evaluate.values import Alts, BudgetError, Kind, RaisedError, Unknown, Val
from compat_lint.facts import Cond, Respelt
from compat_lint.frontends.python.classes import Class
from compat_lint.frontends.python.conditions import Conditions
from compat_lint.frontends.python.marks import Mark
from compat_lint.frontends.python.statements import Closure
from compat_lint.frontends.python.tracking import has_compared, subject_read, survey
from compat_lint.index.python.scopes import Scope, bound_by, mutated_by, statements_in
from compat_lint.prove.python.evidence import Entered
from compat_lint.refusals import Obstacle, Refusal


def requirements_in(conditions: Conditions, call: ast.expr, scope: Scope) -> list[Cond] | None:
    """None if the node is no call of such a mark."""
    if not isinstance(call, ast.Call) or not conditions.is_hit(call):
        return None
    if not isinstance(conditions.constant(call.func, scope), Closure | Class):
        return None
    versions = [keyword for keyword in call.keywords if _names_a_version(keyword.value)]
    if not versions or (len(call.keywords) == 1 and not call.args):
        is_given = versions or any(map(_names_a_version, call.args))
        whole = _condition(conditions, call, scope, call) if is_given else None
        is_plain = call.keywords and not is_given and _skips(conditions, _with(call), scope)
        return (
            [_with_presence(conditions, call, scope, whole)] if whole else [] if is_plain else None
        )
    found = [(k, _condition(conditions, _with(call, k), scope, k.value)) for k in versions]
    conds = [_if_independent(conditions, call, k, scope, cond) for k, cond in found if cond]
    return conds or None


def named_mark(conditions: Conditions, node: ast.expr, scope: Scope) -> Cond | None:
    """A decorator with a bound of its own, as in `@needs_new_torch`."""
    if not isinstance(node, ast.Name | ast.Attribute):
        return None
    return _condition(conditions, node, scope, node)


def _with_presence(conditions: Conditions, call: ast.Call, scope: Scope, cond: Cond) -> Cond:
    """With `"scipy"` for `"scipy>=1.4"`, if the mark then skips just where scipy is missing."""
    test, interpreter = cond.test, conditions.interpreter
    if not (test and test.table and PACKAGE in test.table.groups):
        return cond
    match call:
        case ast.Call(_, [ast.Constant(str(text)) as argument], []) if test.table.newest == "F":
            name = re.split("[<>=!~]", text)[0]
        case _:
            return cond
    bare = ast.copy_location(ast.Call(call.func, [ast.Constant(name)], []), call)
    there = State(test.subject, DISTINCT_PARTS[: len(test.table.axes)])
    for state in (there, there._replace(absent=frozenset([PACKAGE]))):
        interpreter.start(state)
        try:
            results = {mark and mark.skips for mark in _marks(conditions, bare, scope)}
        except (RaisedError, BudgetError, RecursionError):
            return cond
        if results != {bool(state.absent)} or Outcome in map(type, interpreter.trace):
            return cond
    span = conditions.module.span(argument)
    respelt = Respelt(span, conditions.module.source.slice(span).replace(text, name))
    return msgspec.structs.replace(cond, test=msgspec.structs.replace(test, without_bound=respelt))


def _with(call: ast.Call, *keywords: ast.keyword) -> ast.Call:
    return ast.copy_location(ast.Call(call.func, call.args, [*keywords]), call)


def _marks(conditions: Conditions, call: ast.expr, scope: Scope) -> list[Mark | None]:
    """What a decorator can make of a test."""
    interpreter = conditions.interpreter

    def applied(decorator: Val) -> Alts:
        return interpreter.call(decorator, [Val(Mark(False))], {})

    alts = interpreter.each(applied, [conditions.evaluate(call, scope, {})])
    return [val.data if isinstance(val.data, Mark) else None for val in alts]


def _skips(conditions: Conditions, call: ast.expr, scope: Scope) -> set[bool | None]:
    """Whether it skips, with the version unknown. Nothing, if the result may be no mark."""
    alts = survey(conditions.interpreter, lambda: tuple(map(Val, _marks(conditions, call, scope))))
    is_mark = all(isinstance(val.data, Mark) for val in alts)
    return {val.data.skips for val in alts} if is_mark else set()


def _condition(conditions: Conditions, call: ast.expr, scope: Scope, at: ast.expr) -> Cond | None:
    if not (_skips(conditions, call, scope) and has_compared(conditions.interpreter)):
        return None
    subject = subject_read(conditions.interpreter)

    def run() -> Alts:
        results = (mark and mark.skips for mark in _marks(conditions, call, scope))
        return tuple(Val(Unknown.ANY if r is None else r, subject, Kind.TEST) for r in results)

    test = conditions.shared(call, scope, {}, subject, run)
    return Cond("test", conditions.module.span(at), test=test)


def _if_independent(
    conditions: Conditions, call: ast.Call, keyword: ast.keyword, scope: Scope, cond: Cond
) -> Cond:
    """What holds for a keyword alone holds beside the others only if it meets none of them."""
    if _skips(conditions, _with(call), scope) == {False}:
        _skips(conditions, _with(call, keyword), scope)
        entered = [e.scope for e in conditions.interpreter.trace if type(e) is Entered]
        takers = [inner for inner in entered if keyword.arg in inner.parameters]
        if takers and all(_is_independent(inner, keyword.arg or "") for inner in takers):
            return cond
    assert cond.test
    refusal = Refusal(Obstacle.DECORATOR)
    return msgspec.structs.replace(cond, test=msgspec.structs.replace(cond.test, proof=refusal))


def _names_a_version(node: ast.expr) -> bool:
    match node:
        case ast.Constant(str(text)):
            return bool(re.fullmatch(r"[\w-]*[<>=!~]=? ?\d[\w.+*,<>=!]*|\d+\.\d[\w.+]*", text))
        case ast.Tuple([_, _, *_] as parts):
            return all(isinstance(part, ast.Constant) and type(part.value) is int for part in parts)
    return False


def _is_independent(scope: Scope, name: str) -> bool:
    """Whether a parameter does nothing but add a reason to skip, whatever the others are.

    Each statement that reads it must hand it on under its name, or be an `if` that reads no other
    parameter, and that only appends to lists, sets variables of its own or returns a skip.
    """
    for statement in scope.node.body:
        reads = [node for node in _names(statement) if node.id == name]
        handed = {
            k.value for k in ast.walk(statement) if isinstance(k, ast.keyword) and k.arg == name
        }
        if handed.issuperset(reads):
            continue
        if not isinstance(statement, ast.If) or {*scope.parameters} & {
            n.id for n in _names(statement)
        } != {name}:
            return False
        for node in statements_in([statement]):
            is_skip = isinstance(node, ast.Return) and re.match(
                r"return [\w.]+\.skip\(", ast.unparse(node)
            )
            is_own = isinstance(node, ast.Assign | ast.Import | ast.ImportFrom) and all(
                _is_private(scope, bound, statement) for bound in bound_by(node)
            )
            if not (is_skip or is_own or mutated_by(node) or isinstance(node, ast.If | ast.Pass)):
                return False
    return True


def _names(node: ast.AST) -> Iterator[ast.Name]:
    return (inner for inner in ast.walk(node) if isinstance(inner, ast.Name))


def _is_private(scope: Scope, name: str, owner: ast.stmt) -> bool:
    """Whether every other statement that reads a variable sets it anew."""
    for statement in scope.node.body:
        contexts = [type(node.ctx) for node in _names(statement) if node.id == name]
        is_set = ast.Store in contexts and (statement is owner or isinstance(statement, ast.If))
        if contexts and not is_set and statement is not owner:
            return False
    return True
