"""The stores that the prune left unread."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from compat_lint.index.python.scopes import (
    Scope,
    assigned_value,
    dotted_name,
    end_of,
    start_of,
    target_names,
)
from compat_lint.prune.fixes.python.cleanup.exports import assigns_a_boolean
from compat_lint.prune.fixes.python.cleanup.scopes import (
    ChangedScope,
    local_variables,
    mentions,
    reads_of,
)
from compat_lint.prune.fixes.python.cleanup.view import View, code_of, start_in

_LATE = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.GeneratorExp | ast.ClassDef
_LOOPS = ast.For | ast.AsyncFor | ast.While


def unread(view: View, changed: ChangedScope) -> Iterator[tuple[str, ast.stmt]]:
    """The last store of each variable that is now read only to compute itself, or not at all."""
    olds, scope = changed
    for name in local_variables(scope):
        nodes, reads = scope.bindings[name], reads_of(scope, name)
        is_flag = all(assigns_a_boolean(n) and view.is_settled(scope.module, n) for n in nodes)
        if not (is_flag or all(len(reads_of(old, name)) > len(reads) for old in olds)):
            continue
        if not reads:
            yield from ((name, node) for node in nodes)
        elif _only_feeds_itself(scope, nodes, reads):
            yield name, nodes[-1]


def _only_feeds_itself(scope: Scope, nodes: list[ast.stmt], reads: list[ast.Name]) -> bool:
    """As in `major = int(major)`."""
    parts = {part for node in nodes if assigned_value(node) for part in ast.walk(node)}
    around = (outer for outer, _ in scope.module.statements_at([start_of(nodes[-1])]))
    is_repeated = any(isinstance(node, _LOOPS) for node in around)
    return (
        parts.issuperset(reads) and not is_repeated and not any(isinstance(p, _LATE) for p in parts)
    )


def remove_unread(view: View, changed: ChangedScope) -> None:
    names: dict[ast.stmt, set[str]] = {}
    for name, node in unread(view, changed):
        names.setdefault(node, set()).add(name)
    for node, own in names.items():
        _remove(view, node, changed.scope, own)


def _remove(view: View, node: ast.stmt, scope: Scope, names: set[str]) -> None:
    """`names` are those of its targets that are unread."""
    module, is_thorough = scope.module, view.history.is_thorough
    match node:
        case ast.FunctionDef() if is_thorough and view.top_level.is_plain(node, scope):
            view.remove(module, node)
        case ast.AnnAssign(ast.Name(), _, None):
            view.remove(module, node)
        case ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), _, ast.expr() as value):
            if view.is_inert(value, scope) and not _may_keep_alive(value, scope):
                view.remove(module, node)
            elif isinstance(value, ast.Call) and view.reads_a_version(value, scope):
                # It may raise into a handler.
                view.changes[module.path].replaced[start_in(module, node)] = code_of(module, value)
        case ast.Assign([ast.Tuple(parts) as target], value):
            if not all(isinstance(part, ast.Name) for part in parts):
                return
            idle = {name for name in target_names(target) if not reads_of(scope, name)}
            is_unread = {*target_names(target)} <= idle.intersection(local_variables(scope))
            is_safe = is_thorough or view.reads_a_version(value, scope)  # unpacking may raise
            if is_unread and is_safe and _is_inert_to_unpack(view, value, scope):
                view.remove(module, node)
            elif is_thorough and "_" not in mentions(scope) and not module.scope.owns("_"):
                for part in (p for p in parts if dotted_name(p) in names & idle):
                    view.replace(module, part, "_")


def _is_inert_to_unpack(view: View, value: ast.expr, scope: Scope) -> bool:
    """A plain name may be an iterator."""
    is_sequence = not isinstance(value, ast.Name | ast.Attribute) or dotted_name(value).endswith(
        ".shape"
    )
    is_known = is_sequence or view.reads_a_version(value, scope)
    return is_known and view.is_inert(value, scope) and not _may_keep_alive(value, scope)


def remove_overwritten(view: View, changed: ChangedScope) -> None:
    """The default in `x = None`, once the `x = value` after it is no longer under a check."""
    scope = changed.scope
    for name, nodes in scope.bindings.items():
        for first, second in pairwise(nodes):
            if view.is_settled(scope.module, second) and _is_overwritten(
                view, scope, name, first, second
            ):
                view.remove(scope.module, first)


def _is_overwritten(view: View, scope: Scope, name: str, first: ast.stmt, second: ast.stmt) -> bool:
    default, value = assigned_value(first), assigned_value(second)
    block, module = scope.block_of(first), scope.module
    if not (default and value and isinstance(first, ast.Assign) and second in block):
        return False
    draft = view.workspace.drafts[module.path]
    if draft.original.line(draft.origin(second.lineno)) == module.source.line(second.lineno):
        return False  # it was not under a check
    if "#" in module.source.line(end_of(first)[0]) or (
        module.source.line(first.lineno - 1).lstrip().startswith("#")
        and not view.history.is_thorough
    ):
        return False
    between = block[block.index(first) + 1 : block.index(second)]
    parts = [part for node in (*between, value) for part in ast.walk(node)]
    if any(isinstance(part, ast.Name) and part.id == name for part in parts):
        return False
    if any(isinstance(part, ast.Break | ast.Continue) for part in parts):
        return False
    if not (ast.unparse(default) in ("[]", "{}") or view.is_inert(default, scope)):
        return False
    if _may_keep_alive(default, scope) and between:
        return False
    if not between and isinstance(value, ast.Constant):
        return True
    return (
        _is_unseen(scope, name, second)
        if scope.is_function
        else _is_direct(view, scope, between, value)
    )


def _is_direct(view: View, scope: Scope, between: list[ast.stmt], value: ast.expr) -> bool:
    """Outside a function, any call may read the variable. An attribute of a module is none."""
    is_name = isinstance(value, ast.Name | ast.Attribute) and view.is_inert(value, scope)
    return is_name and not between


def _is_unseen(scope: Scope, name: str, node: ast.stmt) -> bool:
    """Whether nothing can read a variable while a statement runs, or after it has raised."""
    around = (outer for outer, s in scope.module.statements_at([start_of(node)]) if s is scope)
    is_guarded = any(isinstance(outer, ast.Try | ast.With | ast.AsyncWith) for outer in around)
    closures = (n for n in ast.walk(scope.node) if isinstance(n, _LATE) and n is not scope.node)
    is_shared = any(getattr(n, "id", "") == name for each in closures for n in ast.walk(each))
    return name in local_variables(scope) and not (is_guarded or is_shared)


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
