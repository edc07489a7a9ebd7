"""Hold what the `helpers` setting says of a function against the function's own source."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import partial

from compat_lint import versions
from compat_lint.evaluate.comparisons import OPERATORS
from compat_lint.evaluate.events import State
from compat_lint.evaluate.values import BudgetError, Kind, RaisedError, Val, strongest, truth
from compat_lint.frontends.python.attributes import Interpreter
from compat_lint.frontends.python.statements import Closure, Frame
from compat_lint.frontends.python.tracking import survey
from compat_lint.index.python.scopes import Module
from compat_lint.versions import Version

BOUND = (12, 4)
RELEASES = ((11, 8), (12, 3), BOUND, (12, 5), (13, 0))

Results = dict[Version, bool]


def contradictions(interpreter: Interpreter, module: Module) -> Iterator[str]:
    """A message for each entry of the setting that the module's code proves wrong."""
    for name, meaning in interpreter.helpers.items():
        subject, operator = re.findall(r"([\w-]+)\s*(.*)", meaning)[0]
        nodes = module.scope.bindings.get(name.rpartition(".")[2], ())
        if not (nodes and isinstance(nodes[-1], ast.FunctionDef)):
            continue
        if not interpreter.is_named(nodes[-1], module.scope, name):
            continue
        tested, trials = results_of(interpreter, Closure(nodes[-1], Frame(module.scope)))
        faults = [_fault(results, operator) for results in trials if operator]
        if trials and tested != subject:
            problem = f"it tests the version of {tested}"
        elif faults and all(faults):
            problem = f"given {versions.show(BOUND)}, it is {faults[0]}"
        else:
            continue
        place = f"{module.path}:{nodes[-1].lineno}"
        yield f'the setting says that {name} means "{meaning}", but {problem} ({place})'


def meaning_of(interpreter: Interpreter, function: Closure) -> str:
    """The entry of the setting that a function's results on plain releases bear out, if any."""
    subject, trials = results_of(interpreter, function)
    whole = [results for results in trials if len(results) == len(RELEASES)]
    for operator in OPERATORS:
        if whole and not any(_fault(results, operator) for results in trials):
            return f"{subject} {operator}"
    return ""


def _fault(results: Results, operator: str) -> str:
    for release, result in results.items():
        if result != OPERATORS[operator](release, BOUND):
            return f"{str(result).lower()} on {versions.show(release)}"
    return ""


def results_of(interpreter: Interpreter, function: Closure) -> tuple[str, list[Results]]:
    """The subject that a function tests, and its results for each way to give it a bound."""
    signature = function.node.args
    needed = len(signature.posonlyargs + signature.args) - len(signature.defaults)
    text = versions.dotted(BOUND)
    spellings = (
        [[Val(part) for part in BOUND]] if needed == 2 else [[Val(text)], [Val(f"{text}.0")]]
    )
    subject, trials = "", []
    for args in spellings if needed <= 2 else ():
        mark = strongest(survey(interpreter, partial(interpreter.call, Val(function), args, {})))
        if mark.kind == Kind.TEST and (
            results := _trial(interpreter, function, args, mark.subject)
        ):
            subject = mark.subject
            trials.append(results)
    return subject, trials


def _trial(interpreter: Interpreter, function: Closure, args: Sequence[Val], name: str) -> Results:
    """What the version alone suggests, on each release on which that is known."""
    results: Results = {}
    for release in RELEASES:
        interpreter.start(State(name, versions.padded(release, interpreter.subjects[name].parts)))
        try:
            alts = interpreter.call(Val(function), args, {})
        except (RaisedError, BudgetError, RecursionError):
            continue
        derived = [val for val in alts if val.kind >= Kind.TEST] or alts
        truths = {truth(val) for val in derived} - {None}
        if len(truths) == 1:
            results[release] = bool(truths.pop())
    return results
