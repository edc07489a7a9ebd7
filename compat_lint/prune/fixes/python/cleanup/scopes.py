"""Pair the scopes of an edited module with those that it has on disk."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from compat_lint.index.python.scopes import Module, Scope, end_of


def changed_scopes(old: Module, new: Module) -> Iterator[tuple[list[Scope], Scope]]:
    """Each scope whose text is new, after the old ones of its name."""
    earlier: dict[str, list[Scope]] = defaultdict(list)
    for name, scope in old.scope.nested():
        earlier[name].append(scope)
    for name, scope in new.scope.nested():
        olds = earlier[name]
        if olds and not (scope.parent and any(_text_of(each) == _text_of(scope) for each in olds)):
            yield olds, scope


def _text_of(scope: Scope) -> list[str]:
    """Without its margin."""
    first, last = scope.node.body[0], scope.node.body[-1]
    return list(map(str.strip, scope.module.source.lines[first.lineno - 1 : end_of(last)[0]]))


def reflects(scope: Scope) -> bool:
    """Whether a function can read its variables by a computed name."""
    names = (node.id for node in ast.walk(scope.node) if isinstance(node, ast.Name))
    return scope.is_function and not {"locals", "vars", "eval", "exec"}.isdisjoint(names)
