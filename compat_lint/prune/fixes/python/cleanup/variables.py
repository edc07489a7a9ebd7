"""The variables, and the values of variables, that the prune left unread."""

import ast
from itertools import pairwise

from compat_lint.index.python.reads import names_read
from compat_lint.index.python.scopes import Scope, dotted_name, end_of, start_of, target_names
from compat_lint.prune.fixes.python.cleanup.flags import assigns_a_boolean
from compat_lint.prune.fixes.python.cleanup.scopes import changed_scopes, reflects
from compat_lint.prune.fixes.python.cleanup.view import View, code_of, start_in

_LATE = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.GeneratorExp


def remove_unread(view: View) -> None:
    for old, new in view.edited():
        for olds, scope in changed_scopes(old, new):
            if not scope.is_function or reflects(scope):
                continue
            was_read = frozenset.intersection(*(names_read(s, with_strings=False) for s in olds))
            unread = {*scope.bindings} - names_read(scope, with_strings=False)
            unread -= {*scope.declared, *scope.parameters}
            for name in sorted(unread):
                nodes = scope.bindings[name]
                is_flag = all(assigns_a_boolean(n) and view.is_settled(new, n) for n in nodes)
                for node in nodes if is_flag or name in was_read else ():
                    _drop(view, node, scope, unread)


def remove_overwritten(view: View) -> None:
    """The default in `x = None`, once the `x = value` after it is no longer under a check."""
    for old, new in view.edited():
        for _, scope in changed_scopes(old, new):
            for name, nodes in scope.bindings.items():
                for first, second in pairwise(nodes):
                    if _is_overwritten(view, scope, name, first, second):
                        view.remove(new, first)


def _is_overwritten(view: View, scope: Scope, name: str, first: ast.stmt, second: ast.stmt) -> bool:
    match first, second:
        case ast.Assign([ast.Name()], default), ast.Assign([ast.Name()], value):
            pass
        case _:
            return False
    module, lines = scope.module, range(first.lineno - 1, end_of(first)[0] + 1)
    is_described = any("#" in module.source.line(line) for line in lines)
    if is_described or not view.is_settled(module, second) or reflects(scope):
        return False
    is_read = any(isinstance(node, ast.Name) and node.id == name for node in ast.walk(value))
    if is_read or (first, second) not in pairwise(scope.block_of(first)):
        return False
    is_literal = isinstance(default, ast.Constant) or ast.unparse(default) in ("[]", "{}", "()")
    return is_literal and (isinstance(value, ast.Constant) or _is_unseen(scope, name, second))


def _is_unseen(scope: Scope, name: str, node: ast.stmt) -> bool:
    """Whether nothing can read a variable while a statement runs, or after it has raised."""
    around = (outer for outer, s in scope.module.statements_at([start_of(node)]) if s is scope)
    is_guarded = any(
        not isinstance(outer, ast.If | ast.For | ast.While | ast.Assign) for outer in around
    )
    closures = (n for n in ast.walk(scope.node) if isinstance(n, _LATE) and n is not scope.node)
    is_shared = any(getattr(n, "id", "") == name for each in closures for n in ast.walk(each))
    return scope.is_function and not (is_guarded or is_shared or name in scope.declared)


def _drop(view: View, node: ast.stmt, scope: Scope, unread: set[str]) -> None:
    module, is_thorough = scope.module, view.history.is_thorough
    match node:
        case ast.FunctionDef() if is_thorough and view.top_level.is_plain(node, scope):
            view.remove(module, node)
        case ast.AnnAssign(ast.Name(), _, None):
            view.remove(module, node)
        case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
            parts = target.elts if isinstance(target, ast.Tuple) else [target]
            names = {name for name in target_names(target) if name != "_"}
            if not (all(isinstance(part, ast.Name) for part in parts) and names <= unread):
                return
            is_inert = view.is_inert(value, scope) and not _may_keep_alive(value, scope)
            is_version = view.reads_a_version(value, scope)
            if is_inert and (is_version or isinstance(target, ast.Name)):
                view.remove(module, node)
            elif not isinstance(target, ast.Name):
                return
            elif is_version and isinstance(value, ast.Call):  # which may raise into a handler
                view.changes[module.path].replaced[start_in(module, node)] = code_of(module, value)
            elif is_thorough and target.id[0] != "_" and not module.positions_of([f"_{target.id}"]):
                view.replace(module, target, f"_{target.id}")  # the object lives as long as before


def _may_keep_alive(value: ast.expr, scope: Scope) -> bool:
    """After `source = x` and then `x = None`, a raw pointer into it needs `source`."""
    match value:
        case ast.Tuple(parts) | ast.List(parts) | ast.BoolOp(_, parts):
            return any(_may_keep_alive(part, scope) for part in parts)
        case ast.IfExp(_, first, second):
            return _may_keep_alive(first, scope) or _may_keep_alive(second, scope)
    return isinstance(value, ast.Name | ast.Attribute) and any(
        isinstance(node, ast.Name | ast.Attribute)
        and not isinstance(node.ctx, ast.Load)
        and start_of(node) > start_of(value)
        and dotted_name(node) == dotted_name(value)
        for node in ast.walk(scope.node)
    )
