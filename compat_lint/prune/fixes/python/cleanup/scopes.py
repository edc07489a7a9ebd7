"""Pair the scopes of an edited module with those that it has on disk."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from compat_lint.index.python.scopes import Definition, Module, Scope, end_of


@lru_cache(maxsize=4096)
def changed_scopes(old: Module, new: Module) -> list[tuple[list[Scope], Scope]]:
    """Each scope whose text is new, after the old ones of its name."""
    return list(_changed([old.scope], new.scope))


def _changed(olds: list[Scope], scope: Scope) -> Iterator[tuple[list[Scope], Scope]]:
    yield olds, scope
    earlier: dict[str, list[Scope]] = defaultdict(list)
    for old in olds:
        for node in (node for node in old.statements if isinstance(node, Definition)):
            earlier[node.name].append(old.child(node))
    for node in (node for node in scope.statements if isinstance(node, Definition)):
        inner, namesakes = scope.child(node), earlier[node.name]
        if namesakes and _text_of(inner) not in map(_text_of, namesakes):
            yield from _changed(namesakes, inner)


def _text_of(scope: Scope) -> list[str]:
    """Without its margin."""
    assert isinstance(scope.node, Definition)
    lines = scope.module.source.lines[scope.node.lineno - 1 : end_of(scope.node)[0]]
    return list(map(str.strip, lines))


@lru_cache(maxsize=4096)
def reflects(scope: Scope) -> bool:
    """Whether a function can read its variables by a computed name."""
    if not scope.is_function:
        return False
    names = (node.id for node in ast.walk(scope.node) if isinstance(node, ast.Name))
    return not {"locals", "vars", "eval", "exec"}.isdisjoint(names)
