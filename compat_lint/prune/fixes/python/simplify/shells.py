"""The constructs that the prune left empty, or that now only pass something on."""

import ast
import re
from collections.abc import Sequence

from compat_lint.index.python.resolver import Global
from compat_lint.index.python.scopes import Scope, blocks_of, start_of
from compat_lint.prune.fixes.python.cleanup.scopes import ChangedScope
from compat_lint.prune.fixes.python.cleanup.view import View

_SWITCHES = re.compile(
    r"contextlib\.(suppress|nullcontext)|torch\.(no_grad|enable_grad|inference_mode)"
)


def remove_idle(view: View, changed: ChangedScope) -> None:
    olds, scope = changed
    module = scope.module
    on_disk = {(type(node), node.lineno): node for old in olds for node in old.statements}
    for node in scope.statements:
        old = on_disk.get((type(node), view.workspace.origin(module.path, node.lineno)))
        if isinstance(node, ast.Pass):
            is_noted = "#" in module.source.line(node.lineno) and not view.history.is_thorough
            if view.is_settled(module, node) and scope.block_of(node)[1:] and not is_noted:
                view.remove(module, node)
        elif _is_empty(node):
            if old and not _is_empty(old) and _head_is_inert(view, node, scope):
                view.remove(module, node)
        elif isinstance(node, ast.Try) and _only_raises_again(node, scope):
            if isinstance(old, ast.Try) and not all(map(_raises_again, old.handlers)):
                view.unwrap(module, node)
        elif isinstance(node, ast.With):
            for manager in (item.context_expr for item in node.items if not item.optional_vars):
                if is_null_context(view, manager, scope) and view.is_new(module, manager):
                    view.remove_item(module, manager)


def remove_idle_updates(view: View, changed: ChangedScope) -> None:
    """As `skip |= False`."""
    module = changed.scope.module
    for node in changed.scope.statements:
        match node:
            case ast.AugAssign(ast.Name(), ast.BitOr(), ast.Constant(False) as value):
                if view.is_new(module, value):
                    view.remove(module, node)


def _only_passes(block: Sequence[ast.stmt]) -> bool:
    return all(isinstance(node, ast.Pass) for node in block)


def _is_empty(node: ast.stmt) -> bool:
    """The handlers of an empty `try` cannot run, so they do not count."""
    if isinstance(node, ast.Try):
        return _only_passes([*node.body, *node.orelse, *node.finalbody])
    return isinstance(node, ast.If | ast.With) and all(map(_only_passes, blocks_of(node)))


def _head_is_inert(view: View, node: ast.stmt, scope: Scope) -> bool:
    match node:
        case ast.If(test):
            return view.is_inert(test, scope)
        case ast.With(items):
            return all(_is_a_switch(view, item, scope) for item in items)
    return True


def _is_a_switch(view: View, item: ast.withitem, scope: Scope) -> bool:
    """A context manager that only matters to the code under it."""
    match item:
        case ast.withitem(ast.Call(function, arguments, []), None):
            is_plain = all(
                isinstance(each, ast.Name | ast.Attribute | ast.Constant) for each in arguments
            )
            return is_plain and bool(_SWITCHES.fullmatch(view.resolver.qualified(function, scope)))
    return False


def _raises_again(handler: ast.ExceptHandler) -> bool:
    match handler.body:
        case [ast.Raise(None)]:
            return True
        case [ast.Raise(ast.Name(name), None)]:
            return name == handler.name
    return False


def _only_raises_again(node: ast.Try, scope: Scope) -> bool:
    """A handler's variable is deleted after it, which matters if the name has other uses."""
    names = (handler.name for handler in node.handlers if handler.name)
    is_own = all(
        isinstance(each, ast.Try) for name in names for each in scope.bindings.get(name, ())
    )
    return is_own and not node.finalbody and all(map(_raises_again, node.handlers))


def is_null_context(view: View, node: ast.expr, scope: Scope) -> bool:
    match node:
        case ast.Call(function, [], []):
            return view.resolver.qualified(function, scope) == "contextlib.nullcontext"
    return False


def remove_empty_constructor(view: View, changed: ChangedScope) -> None:
    """Of a top-level class with no base and no subclass, for which the default does the same."""
    olds, scope = changed
    node, owner = scope.node, scope.parent
    if not (isinstance(node, ast.FunctionDef) and node.name == "__init__" and owner):
        return
    is_emptied = _only_passes(node.body) and not any(_only_passes(old.node.body) for old in olds)
    if not is_emptied or node.decorator_list or len(scope.parameters) > 1 or not node.args.args:
        return
    match owner.node:
        case ast.ClassDef(name, [], [], decorator_list=[]) if owner.node in scope.module.tree.body:
            (uses,) = view.users.everywhere([Global(scope.module.path, name)]).values()
            statements = (
                inner
                for use in uses
                if use.reference
                for inner, _ in use.reference.scope.module.statements_at(
                    [start_of(use.reference.node)]
                )
                if isinstance(inner, ast.ClassDef) and use.line < inner.body[0].lineno
            )
            if all(use.reference for use in uses) and not any(statements):
                view.remove(scope.module, node)
