"""The calls by which a module gives its own functions a version."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from compat_lint.index.python.scopes import Scope, dotted_name, parameters_of, target_names
from compat_lint.index.python.usage import parents_in


class Passed(NamedTuple):
    """What the calls give for one parameter, each with the scope of its call."""

    values: list[tuple[ast.expr, Scope]]
    is_complete: bool  # nothing else in the module can call it, and no user is meant to


def callee_of(call: ast.Call, scope: Scope) -> Scope | None:
    """The module's own function or method that a call names."""
    owner, _, name = dotted_name(call.func).rpartition(".")
    home = scope.parent if owner in ("self", "cls") else None if owner else scope.home_of(name)
    match home.bindings.get(name) if home and name != "__init__" else None:
        case [ast.FunctionDef() as function] if home:
            return home.child(function)
    return None


def arguments_of(call: ast.Call, callee: Scope) -> dict[str, ast.expr]:
    """By parameter, as far as no `*` hides their places."""
    assert isinstance(callee.node, ast.FunctionDef)
    signature = callee.node.args
    names = [arg.arg for arg in signature.posonlyargs + signature.args]
    is_bound = isinstance(call.func, ast.Attribute) and names[:1] in (["self"], ["cls"])
    found: dict[str, ast.expr] = {}
    for name, value in zip(names[is_bound:], call.args, strict=False):
        if isinstance(value, ast.Starred):
            break
        found[name] = value
    return found | {
        k.arg: k.value for k in call.keywords if k.arg in parameters_of(signature) and k.arg
    }


def passed_to(callee: Scope, parameter: str) -> Passed:
    function, module = callee.node, callee.module
    assert isinstance(function, ast.FunctionDef) and callee.parent
    values = list(_values_for(callee, function.name, parameter))
    is_script = f"/{module.path}".endswith("/setup.py")
    is_own = callee.parent.is_function or is_script or function.name.startswith("_")
    is_plain = not (function.decorator_list or isinstance(callee.parent.node, ast.ClassDef))
    is_only_called = len(values) + 1 == len(module.positions_of([function.name]))
    return Passed(values, is_own and is_plain and is_only_called)


def _values_for(callee: Scope, name: str, parameter: str) -> Iterator[tuple[ast.expr, Scope]]:
    """Not those that read a variable of a lambda or a comprehension."""
    for statement, scope in callee.module.statements_at(callee.module.positions_of([name])):
        nodes = parents_in(statement)
        inner = [n.target for n in nodes if isinstance(n, ast.comprehension)]
        bound = {each for target in inner for each in target_names(target)}
        bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
        calls = (n for n in nodes if isinstance(n, ast.Call) and callee_of(n, scope) is callee)
        for value in filter(None, (arguments_of(call, callee).get(parameter) for call in calls)):
            if bound.isdisjoint(n.id for n in ast.walk(value) if isinstance(n, ast.Name)):
                yield value, scope
