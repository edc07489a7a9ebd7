"""A variable that the prune left with one trivial value gives way to that value."""

import ast
from collections.abc import Iterator

from compat_lint.facts import Span
from compat_lint.index.python.scopes import Function, Scope, end_of, start_of
from compat_lint.index.python.usage import is_only_tested
from compat_lint.prune.fixes.python.cleanup.flags import assigns_a_boolean
from compat_lint.prune.fixes.python.cleanup.patches import ONE_CASE
from compat_lint.prune.fixes.python.cleanup.scopes import changed_scopes, reflects
from compat_lint.prune.fixes.python.cleanup.view import Spot, View


def inline(view: View) -> None:
    for old, new in view.edited():
        for _, scope in changed_scopes(old, new):
            if isinstance(scope.node, Function) and not reflects(scope):
                _variables(view, scope)
                _parameters(view, scope, scope.node)
                _empty_contexts(view, scope)


def _reads(scope: Scope, name: str) -> list[Spot]:
    nodes = (n for n in ast.walk(scope.node) if isinstance(n, ast.Name) and n.id == name)
    return [Spot.of(scope.module, node) for node in nodes if isinstance(node.ctx, ast.Load)]


def _assigned_once(view: View, scope: Scope) -> Iterator[tuple[ast.Assign, list[Spot]]]:
    """The settled assignments whose variable is read only further down in their own block."""
    for name, (node, *others) in scope.bindings.items():
        is_own = not (others or name in scope.parameters or name in scope.declared)
        if not (is_own and isinstance(node, ast.Assign) and view.is_settled(scope.module, node)):
            continue
        last, reads = scope.block_of(node)[-1], _reads(scope, name)
        is_rebound = any(isinstance(n, ast.Nonlocal) for n in ast.walk(scope.node))
        is_dominated = all(
            read.scope is scope and end_of(node) <= start_of(read.node) < end_of(last)
            for read in reads
        )
        if isinstance(node.targets[0], ast.Name) and is_dominated and not is_rebound:
            yield node, reads


def tested_variables(view: View) -> Iterator[tuple[str, Span, bool]]:
    """The reads of each `is_broken = False`, so that the conditions around them can be folded."""
    for old, new in view.edited():
        for _, scope in changed_scopes(old, new):
            is_plain = isinstance(scope.node, Function) and not reflects(scope)
            for node, reads in _assigned_once(view, scope) if is_plain else ():
                if assigns_a_boolean(node) and _is_new(view, scope, node):
                    value = ast.literal_eval(node.value)
                    tested = (r for r in reads if is_only_tested(r.node, r.parents))
                    yield from ((new.path, new.span(read.node), value) for read in tested)


def _variables(view: View, scope: Scope) -> None:
    """`fused = True` and `ctx = nullcontext()`. The assignment then goes as an unread one."""
    for node, reads in _assigned_once(view, scope):
        if assigns_a_boolean(node) and _is_new(view, scope, node):
            _replace(view, reads, ast.unparse(node.value))
        elif _is_empty_context(view, node.value, scope) and all(map(_is_entered, reads)):
            for read in reads:
                view.remove_item(scope.module, read.node)
            if reads and len(node.targets) == 1:
                view.remove(scope.module, node)


def _parameters(view: View, scope: Scope, test: Function) -> None:
    """A test's parameter with one boolean case left. Once it is unread, it goes too."""
    for mark in test.decorator_list:
        match = ONE_CASE.fullmatch(ast.unparse(mark))
        if match and match[1] not in scope.bindings and _is_new(view, scope, mark):
            reads = _reads(scope, match[1])
            _replace(view, reads if all(r.scope is scope for r in reads) else [], match[2])


def _is_new(view: View, scope: Scope, node: ast.stmt | ast.expr) -> bool:
    path, line = scope.module.path, node.lineno
    old = view.workspace.drafts[path].original.line(view.workspace.origin(path, line))
    return old.strip() != scope.module.source.line(line).strip()


def _replace(view: View, reads: list[Spot], code: str) -> None:
    """Only where a constant reads well: as an argument, or after `is`."""
    parents = (read.parents[read.node] for read in reads)
    is_nested = any(
        isinstance(node, ast.Lambda | ast.comprehension | ast.JoinedStr)
        for read in reads
        for node in read.parents
    )
    if not is_nested and all(map(_takes_a_constant, parents, reads)):
        for read in reads:
            view.replace(read.module, read.node, code)


def _takes_a_constant(parent: ast.AST, read: Spot) -> bool:
    match parent:
        case ast.keyword(str()):
            return True
        case ast.Compare(_, [ast.Is() | ast.IsNot()], [right]):
            return right is read.node
    return False


def _is_empty_context(view: View, node: ast.expr, scope: Scope) -> bool:
    is_bare = isinstance(node, ast.Call) and not (node.args or node.keywords)
    callee = view.resolver.qualified(getattr(node, "func", node), scope)
    return is_bare and callee == "contextlib.nullcontext"


def _is_entered(spot: Spot) -> bool:
    item = spot.parents[spot.node]
    is_plain = isinstance(item, ast.withitem) and not item.optional_vars
    return is_plain and isinstance(spot.statement, ast.With)


def _empty_contexts(view: View, scope: Scope) -> None:
    """`with nullcontext():`, where a check chose the context manager."""
    for node in (node for node in scope.statements if isinstance(node, ast.With)):
        for item in (item.context_expr for item in node.items if not item.optional_vars):
            if _is_empty_context(view, item, scope) and _is_new(view, scope, item):
                view.remove_item(scope.module, item)
