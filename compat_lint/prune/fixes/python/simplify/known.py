"""The variables to which a prune has left one value, and what the tests of them give."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from compat_lint.facts import Span
from compat_lint.index.python.scopes import (
    Definition,
    Import,
    Scope,
    assigned_value,
    end_of,
    start_of,
)
from compat_lint.index.python.usage import is_only_tested
from compat_lint.prune.fixes.python.cleanup.scopes import (
    ChangedScope,
    local_variables,
    mentions,
    reads_of,
)
from compat_lint.prune.fixes.python.cleanup.view import Spot, View


class Variable(NamedTuple):
    """It has one binding, which runs before each of its reads."""

    name: str
    binding: ast.stmt
    scope: Scope
    reads: Sequence[Spot]

    @property
    def value(self) -> ast.expr | None:
        return assigned_value(self.binding)


def newly_bound_once(view: View, changed: ChangedScope, name: str) -> ast.stmt | None:
    """The one binding of a name, if a check used to choose between several, or gave its value."""
    olds, scope = changed
    node, *others = scope.bindings[name]
    if others or not view.is_settled(scope.module, node):
        return None
    had_others = all(len(old.bindings.get(name, ())) > 1 for old in olds)
    return node if had_others or view.is_new(scope.module, node) else None


def known_locals(view: View, changed: ChangedScope) -> Iterator[Variable]:
    scope = changed.scope
    for name in local_variables(scope):
        if not (node := newly_bound_once(view, changed, name)):
            continue
        reads, last = reads_of(scope, name), scope.block_of(node)[-1]
        if len(mentions(scope).get(name, ())) > len(reads) + bool(assigned_value(node)):
            continue  # an inner scope has a variable of that name
        spots = [Spot.of(scope.module, read) for read in reads]
        is_after = all(end_of(node) <= start_of(read) < end_of(last) for read in reads)
        if is_after and all(spot.scope.home_of(name) is scope for spot in spots):
            yield Variable(name, node, scope, spots)


def results_of_tests(view: View, variable: Variable) -> Iterator[tuple[Spot, Span, bool]]:
    """For `if x`, `not x`, `x and y`, `x is None` and `x is not None`."""
    constant = variable.value if isinstance(variable.value, ast.Constant) else None
    if not (constant or _is_callable(view, variable)):
        return
    is_none, is_true = (
        bool(constant and constant.value is None),
        not constant or bool(constant.value),
    )
    for read in variable.reads:
        match read.parents[read.node]:
            case ast.Compare(left, [ast.Is() | ast.IsNot() as sign], [ast.Constant(None)]) as test:
                if left is read.node:
                    yield read, read.module.span(test), is_none == isinstance(sign, ast.Is)
            case _ if constant and isinstance(constant.value, bool):
                yield read, read.module.span(read.node), is_true
            case _ if is_only_tested(read.node, read.parents):
                yield read, read.module.span(read.node), is_true


def _is_callable(view: View, variable: Variable) -> bool:
    """A definition, or a public name of a subject that the code goes on to call."""
    binding, scope = variable.binding, variable.scope
    if isinstance(binding, Definition):
        return isinstance(binding, ast.FunctionDef) and not binding.decorator_list
    value = ast.Name(variable.name) if isinstance(binding, Import) else variable.value
    name = view.resolver.qualified(value, scope) if value else ""
    if name.partition(".")[0] not in view.top_level.installed or "._C." in name:
        return False
    return any(map(_is_called, variable.reads))


def _is_called(read: Spot) -> bool:
    """Or given to `isinstance`."""
    match read.parents[read.node]:
        case ast.Call(ast.Name("isinstance" | "issubclass"), [_, kind]):
            return kind is read.node
        case ast.Call(function):
            return function is read.node
    return read.is_decorator
