"""Pair the scopes of an edited module with those that it has on disk."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from compat_lint.index.python.parse import hidden_names
from compat_lint.index.python.scopes import Definition, Module, Scope, end_of, walk


class ChangedScope(NamedTuple):
    """A scope whose text is new, with the scopes of its name on disk."""

    olds: list[Scope]
    scope: Scope


@lru_cache(maxsize=4096)
def changed_scopes(old: Module, new: Module) -> list[ChangedScope]:
    return list(_changed([old.scope], new.scope))


def _changed(olds: list[Scope], scope: Scope) -> Iterator[ChangedScope]:
    yield ChangedScope(olds, scope)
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


def reflects(scope: Scope) -> bool:
    """Whether a function can read its variables by a computed name."""
    return scope.is_function and not {"locals", "vars", "eval", "exec"}.isdisjoint(mentions(scope))


@lru_cache(maxsize=1024)
def mentions(scope: Scope) -> dict[str, list[ast.Name]]:
    """Each name in a function, the functions inside it included."""
    found: dict[str, list[ast.Name]] = defaultdict(list)
    for node in walk(scope.node):
        if isinstance(node, ast.Name):
            found[node.id].append(node)
    return dict(found)


def reads_of(scope: Scope, name: str) -> list[ast.Name]:
    """`x += 1` and `del x` need a value too."""
    nodes = scope.bindings.get(name, ())
    updated = [node.target for node in nodes if isinstance(node, ast.AugAssign)]
    named = mentions(scope).get(name, ())
    return [node for node in named if not isinstance(node.ctx, ast.Store) or node in updated]


@lru_cache(maxsize=1024)
def local_variables(scope: Scope) -> list[str]:
    """Those of a function that only its own statements set, and only code that names them reads."""
    if not scope.is_function or reflects(scope):
        return []
    inner = (node for node in walk(scope.node) if isinstance(node, ast.Nonlocal))
    shared = {name for node in inner for name in node.names} | hidden_names(scope.module.tree)
    shared.update(scope.parameters, scope.declared)
    return [name for name in scope.bindings if name not in shared and scope.owns(name)]


@lru_cache(maxsize=4096)
def lines_gone(old: Module, new: Module) -> set[str]:
    """Without their margins."""
    before, after = (Counter(map(str.strip, module.source.lines)) for module in (old, new))
    return (before - after).keys() - {""}


@lru_cache(maxsize=4096)
def spelt_less(old: Module, new: Module) -> set[str]:
    """The words of those lines. No other name can have lost a use."""
    return set(re.findall(r"\w+", " ".join(lines_gone(old, new))))
