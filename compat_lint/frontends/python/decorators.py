"""Decorators that test a version, and are no marks that skip a test."""

import ast
from contextlib import suppress

from compat_lint.config.helpers import Helper, shipped
from compat_lint.evaluate import helpers
from compat_lint.evaluate.comparisons import release_in
from compat_lint.evaluate.events import (
    SKIP,
    Named,
    Number,
    Outcome,
    State,
)
from compat_lint.evaluate.requirements import call_range
from compat_lint.evaluate.tables import DISTINCT_PARTS
from compat_lint.evaluate.values import (
    UNKNOWN,
    Alts,
    BudgetError,
    Kind,
    RaisedError,
    Ref,
    Val,
    strongest,
)
from compat_lint.facts import Cond
from compat_lint.frontends.python.classes import Class
from compat_lint.frontends.python.conditions import Conditions
from compat_lint.frontends.python.statements import Closure
from compat_lint.frontends.python.tracking import has_compared, subject_read, survey
from compat_lint.index.python.scopes import Scope, dotted_name
from compat_lint.refusals import Obstacle


def opaque_decorator(conditions: Conditions, node: ast.expr, scope: Scope) -> Cond | None:
    """A project's decorator that skips by version, or that is given a version to compare."""
    interpreter = conditions.interpreter

    def run() -> Alts:
        interpreter.decorate(conditions.evaluate(node, scope, {}))
        outcomes = [event.result for event in interpreter.trace if type(event) is Outcome]
        result = SKIP in interpreter.trace if skips else outcomes.count(True) % 2 == 1
        interpreter.refuse(Obstacle.DECORATOR)
        return (Val(result, subject, Kind.TEST),)

    def is_compared(given: set[int]) -> bool:
        """`@deprecated("4.5")` is no check, although its wrapper may have one of its own."""
        parts = DISTINCT_PARTS[: interpreter.subjects[subject].parts]
        interpreter.start(State(subject, parts))
        with suppress(RaisedError, BudgetError, RecursionError):
            run()
        events = interpreter.trace
        bounds = [event.version for event in events if type(event) is Named]
        is_open = not bounds or any(type(event) is Number for event in events)
        return is_open or any({*bound} - {0} <= given for bound in bounds)

    skips, subject = True, ""
    made = conditions.survey(node, scope, {})
    survey(interpreter, run)
    skips, subject = SKIP in interpreter.trace, subject_read(interpreter)
    given = {n for inner in ast.walk(node) for n in release_in(vars(inner).get("value")) or ()}
    is_given = given and any(isinstance(val.data, Closure) for val in made)
    overview = interpreter.trace
    if not (has_compared(interpreter) and (skips or (is_given and is_compared(given)))):
        return _required(conditions, node, scope)
    interpreter.trace = overview
    return conditions.leaf(node, conditions.shared(node, scope, {}, subject, run))


def _required(conditions: Conditions, node: ast.expr, scope: Scope) -> Cond | None:
    """A decorator from outside that is given a requirement, or a package and a range."""

    def run() -> Alts:
        args = [conditions.evaluate(arg, scope, {})[0] for arg in getattr(node, "args", ())]
        return call_range(conditions.interpreter, args) or (UNKNOWN,)

    test = conditions.read(node, scope, {}, is_branch=False).test
    if not test and (subject := strongest(survey(conditions.interpreter, run)).subject):
        test = conditions.tabulate(node, scope, subject, run)
    return conditions.leaf(node, test) if test and not test.is_presence else None


def range_decorator(conditions: Conditions, node: ast.expr, scope: Scope) -> Cond | None:
    """A shipped decorator such as `@implement_for("torch", "2.3")`."""
    if not isinstance(node, ast.Call) or not (helper := _ranging(conditions, node.func, scope)):
        return None

    def run() -> Alts:
        args = [_single(conditions, arg, scope) for arg in node.args]
        keywords = {str(each.arg): _single(conditions, each.value, scope) for each in node.keywords}
        return helpers.is_out_of_range(conditions.interpreter, helper, args, keywords)

    subject = strongest(survey(conditions.interpreter, run)).subject
    return (
        conditions.leaf(node, conditions.shared(node, scope, {}, subject, run)) if subject else None
    )


def _single(conditions: Conditions, node: ast.expr, scope: Scope) -> Val:
    alts = conditions.evaluate(node, scope, {})
    return alts[0] if len(alts) == 1 else UNKNOWN


def _ranging(conditions: Conditions, callee: ast.expr, scope: Scope) -> Helper | None:
    """The package that a helper is shipped for may be the project itconditions."""
    ranging = {name: each for name, each in shipped().items() if each.gives == "range"}
    if not any(dotted_name(callee).endswith(each.name) for each in ranging.values()):
        return None
    match conditions.constant(callee, scope):
        case Ref(name=name, file=None):
            return ranging.get(name)
        case Class(scope=Scope(node=ast.ClassDef() as own, parent=Scope() as home)):
            names = (name for name in ranging if conditions.interpreter.is_named(own, home, name))
            return next(map(ranging.get, names), None)
    return None
