"""A function may be relied on if it is made only of what the interpreter follows exactly."""

import ast
from functools import partial

from compat_lint.index.python.modules import Modules
from compat_lint.index.python.resolver import Global, Resolver
from compat_lint.index.python.scopes import (
    Function,
    Import,
    Scope,
    dotted_name,
    head_of,
    imported_as,
    mutated_by,
    targets_of,
)
from compat_lint.index.python.usage import is_only_read, parents_in
from compat_lint.refusals import Obstacle, RefusedError

STATEMENTS = (
    ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr, ast.Return, ast.Raise, ast.Assert, ast.If,
    ast.Try, ast.For, ast.While, ast.Break, ast.Continue, ast.Pass, ast.Import, ast.ImportFrom,
    ast.Global, ast.FunctionDef, ast.ClassDef,
)  # fmt: skip
CACHES = ("functools.cache", "functools.lru_cache")
# Decorators that leave a function's results as they are.
TRANSPARENT = (
    *CACHES, "builtins.staticmethod", "typing.no_type_check",
    "torch.compiler.assume_constant_result", "torch._dynamo.assume_constant_result",
)  # fmt: skip
ITERATORS = (
    "builtins.map", "builtins.filter", "builtins.zip", "builtins.enumerate", "itertools.takewhile",
)  # fmt: skip


def prove(resolver: Resolver, scope: Scope) -> None:
    assert isinstance(scope.node, ast.FunctionDef)
    require_undecorated(resolver, scope)
    for node in scope.statements:
        inner = (n for part in head_of(node) for n in ast.walk(part))
        suspends = any(isinstance(n, ast.Yield | ast.YieldFrom) for n in inner)
        suspends |= isinstance(node, ast.ClassDef) and not _only_defines_methods(node, scope)
        if suspends or not isinstance(node, STATEMENTS) or getattr(node, "finalbody", None):
            name = f"a statement of `{scope.node.name}`"
            raise RefusedError(Obstacle.NOT_INTERPRETED, name, scope.module.path, node.lineno)
        if isinstance(node, Import):
            require_sure_modules(resolver.modules, scope.module.path, node)
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.Return):
            require_no_iterator(resolver, scope, node)


def _only_defines_methods(node: ast.ClassDef, scope: Scope) -> bool:
    is_derived = any(dotted_name(base) not in scope.bindings for base in node.bases)
    is_plain = not (is_derived or node.keywords or node.decorator_list)
    return is_plain and all(isinstance(inner, ast.FunctionDef | ast.Expr) for inner in node.body)


def _decorators(resolver: Resolver, scope: Scope) -> dict[ast.expr, str]:
    assert scope.parent and not isinstance(scope.node, ast.Module)
    callees = (getattr(node, "func", node) for node in scope.node.decorator_list)
    return {callee: resolver.qualified(callee, scope.parent) for callee in callees}


def require_undecorated(resolver: Resolver, scope: Scope) -> None:
    for node, name in _decorators(resolver, scope).items():
        if name not in TRANSPARENT:
            place = scope.module.path, node.lineno
            raise RefusedError(Obstacle.DECORATED, dotted_name(node), *place)


def require_uncached(resolver: Resolver, scope: Scope) -> None:
    """Every caller of a cached function gets the same container."""
    for node, name in _decorators(resolver, scope).items():
        if name in CACHES:
            result = f"{getattr(scope.node, 'name', '')}()"
            raise RefusedError(Obstacle.ESCAPES, result, scope.module.path, node.lineno)


def require_sure_modules(modules: Modules, path: str, node: Import, name: str = "") -> None:
    """With a name, only the module that it comes from matters."""
    if isinstance(node, ast.Import):
        spelt = [alias.name for alias in node.names if name in ("", imported_as(alias))]
    else:
        spelt = [node.module] if node.module and not node.level else []
    for module in spelt:
        if not modules.is_sure(module, path):
            raise RefusedError(Obstacle.AMBIGUOUS_MODULE, module, path, node.lineno)


def require_no_iterator(
    resolver: Resolver, scope: Scope, node: ast.Assign | ast.AnnAssign | ast.Return
) -> None:
    """The interpreter takes an iterator for a list, which is right only if it is read once."""
    value = node.value
    is_call = isinstance(value, ast.Call) and resolver.qualified(value.func, scope) in ITERATORS
    if is_call or isinstance(value, ast.GeneratorExp):
        names = [target.id for target in targets_of(node) if isinstance(target, ast.Name)]
        reads = (n for n in ast.walk(scope.node) if isinstance(n, ast.Name) and n.id in names)
        is_read_once = scope.is_function and len(list(reads)) == 2
        if isinstance(node, ast.Return) or (names and not is_read_once):
            name = names[0] if names else "the result"
            raise RefusedError(Obstacle.ITERATOR, name, scope.module.path, node.lineno)


def require_unshared(resolver: Resolver, scope: Scope, name: str, is_run: bool = False) -> None:
    """A local container may be read, returned, and given to the project's own functions.

    In a function that `is_run` whole, it may also be changed under its own name.
    """
    kwarg = scope.node.args.kwarg if isinstance(scope.node, Function) else None
    given = {*scope.parameters} - {kwarg and kwarg.arg}  # each call makes its own `**kwargs`
    for statement, inner in scope.walk():
        parents = parents_in(statement)
        may_change = is_run and inner is scope and name not in given
        qualified = partial(resolver.qualified, scope=inner)
        for node in (n for n in parents if isinstance(n, ast.Name) and n.id == name):
            is_allowed = is_only_read(node, parents, qualified)
            match parents[node]:
                case ast.AugAssign(target) | ast.Subscript(target, _, ast.Store()):
                    is_allowed = may_change or target is not node
                case ast.Attribute(_, method):
                    is_allowed |= hasattr(str, method) and not method.startswith("_")
                    is_allowed |= may_change and mutated_by(statement) == name
                case ast.Assign(targets) if node in targets:
                    is_allowed = len(targets) == 1
                case _ if isinstance(node.ctx, ast.Store) or isinstance(statement, ast.Return):
                    is_allowed = True
                case ast.Call(function) if is_run:
                    callees = resolver.resolve(function, inner)
                    is_allowed |= any(isinstance(callee, Global) for callee in callees)
            if not is_allowed:
                raise RefusedError(Obstacle.ESCAPES, name, scope.module.path, node.lineno)
