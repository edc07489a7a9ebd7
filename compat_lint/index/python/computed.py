"""The modules that an import of a partly computed name can mean, as `f"ops.backends.{name}"`."""

import ast
import re

from compat_lint.index.python.resolver import COMPUTED, IMPORTERS, Resolver
from compat_lint.index.python.scopes import Scope
from compat_lint.workspace.reads import FILE_LIST


def modules_meant(resolver: Resolver, node: ast.expr, scope: Scope) -> list[str]:
    """By dotted name. A computed part is taken for one word, below a package that is spelt."""
    found: list[str] = []
    for call, home in _values(node, scope):
        if not isinstance(call, ast.Call) or resolver.qualified(call.func, home) not in IMPORTERS:
            continue
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        for key, inner in _values(given[0], home) if given else ():
            name = resolver.text(key, inner)
            if name.startswith(".") and given[1:]:
                name = resolver.text(given[1], home) + name
            if re.match(rf"[^{COMPUTED}]+\.\w*{COMPUTED}", name):
                resolver.modules.reads.need(FILE_LIST)
                pattern = r"\w*".join(map(re.escape, name.split(COMPUTED)))
                every = map(resolver.modules.dotted, resolver.modules.paths)
                found += filter(re.compile(rf"(^|\.){pattern}$").search, every)
    return sorted(found)


def _values(node: ast.expr, scope: Scope) -> list[tuple[ast.expr, Scope]]:
    """An expression, or what a variable is assigned."""
    if not isinstance(node, ast.Name):
        return [(node, scope)]
    home = scope.home_of(node.id)
    nodes = (n for n in home.bindings.get(node.id, ()) if isinstance(n, ast.Assign | ast.AnnAssign))
    return [(n.value, home) for n in nodes if n.value]
