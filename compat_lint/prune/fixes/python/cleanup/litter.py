"""The constants and empty blocks that settling a check leaves behind."""

import ast
import re
from collections.abc import Iterator

from compat_lint.evaluate.guesses import QUERIES
from compat_lint.index.python.references import Access
from compat_lint.index.python.resolver import Global
from compat_lint.index.python.scopes import Module, Scope
from compat_lint.index.python.usage import is_only_tested, parents_in
from compat_lint.prune.fixes.python.cleanup.scopes import changed_scopes
from compat_lint.prune.fixes.python.cleanup.view import Spot, View, enclosed

_PREDICATES = frozenset(name for name in QUERIES if re.search(r"\.(is|has|in_|call|bool)", name))


def tidy(view: View) -> None:
    for old, new in view.edited():
        for spot in _new_constants(view, old, new):
            match spot.parents[spot.node]:
                case ast.comprehension(ifs=tests) if spot.node in tests and _value(spot.node):
                    view.remove_item(new, spot.node)
                case ast.BoolOp() as chain if view.history.is_thorough:
                    _shorten(view, spot._replace(node=chain))
        for olds, scope in changed_scopes(old, new) if view.history.is_thorough else ():
            _remove_empty_blocks(view, olds, scope)


def _value(node: ast.AST) -> bool | None:
    return node.value if isinstance(node, ast.Constant) and type(node.value) is bool else None


def _new_constants(view: View, old: Module, new: Module) -> Iterator[Spot]:
    for statement, _ in new.statements_at(new.positions_of(("True", "False"))):
        for node in parents_in(statement):
            if isinstance(node, ast.Constant) and _value(node) is not None:
                line = old.source.line(view.workspace.origin(new.path, node.lineno))
                is_new = new.source.line(node.lineno).strip() != line.strip()
                if is_new and view.is_settled(new, node):
                    yield Spot.of(new, node)


def _shorten(view: View, spot: Spot) -> None:
    """`a and True` becomes `a`, and `a and False` the constant, if only their truth can matter."""
    chain, module = spot.node, spot.module
    assert isinstance(chain, ast.BoolOp)
    *others, last = chain.values
    if (value := _value(last)) is None:
        return
    if not (all(_is_boolean(view, n, spot.scope) for n in others) or _is_a_condition(view, spot)):
        return
    if value != isinstance(chain.op, ast.And):
        if all(view.is_inert(node, spot.scope) for node in others):
            view.replace(module, chain, str(value))
        return
    code = module.source.slice(module.span(chain)).removesuffix(str(value))
    view.replace(module, chain, enclosed(re.sub(r"[\s\\]*(and|or)[\s\\]*$", "", code)))


def _is_boolean(view: View, node: ast.expr, scope: Scope) -> bool:
    match node:
        case ast.Compare() | ast.UnaryOp(ast.Not()):
            return True
        case ast.BoolOp(_, values):
            return all(_is_boolean(view, value, scope) for value in values)
        case ast.Name(name) if scope.is_function and scope.owns(name):
            match scope.bindings[name] if name not in scope.parameters else ():
                case [ast.Assign([ast.Name()], ast.Compare())]:
                    return True
        case ast.Call(callee):
            return view.resolver.qualified(callee, scope) in _PREDICATES
    return _value(node) is not None


def _is_a_condition(view: View, spot: Spot) -> bool:
    """Whether an expression is tested, or becomes a name that is only ever tested."""
    node: ast.AST = spot.node
    while isinstance(spot.parents[node], ast.BoolOp):
        node = spot.parents[node]
    match spot.parents[node]:
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            pass
        case _:
            return is_only_tested(node, spot.parents)
    if not spot.scope.parent:
        (uses,) = view.users.everywhere([Global(spot.module.path, name)]).values()
        found = [use.reference for use in uses]
        return all(each and each.access in (Access.TEST, Access.IMPORT) for each in found)
    heads = (parents_in(statement) for statement, _ in spot.scope.walk())
    return (
        spot.scope.is_function
        and name not in spot.scope.declared
        and all(
            is_only_tested(read, parents)
            for parents in heads
            for read in parents
            if isinstance(read, ast.Name) and read.id == name and isinstance(read.ctx, ast.Load)
        )
    )


def _is_empty(block: list[ast.stmt]) -> bool:
    return all(isinstance(node, ast.Pass) for node in block)


def _remove_empty_blocks(view: View, olds: list[Scope], scope: Scope) -> None:
    module = scope.module
    were_full = {
        node.lineno
        for old in olds
        for node in old.statements
        if isinstance(node, ast.If | ast.Try) and not _is_empty(node.body + node.orelse)
    }
    for node in scope.statements:
        if not isinstance(node, ast.If | ast.Try) or not _is_empty(node.body + node.orelse):
            continue
        is_idle = (
            view.is_inert(node.test, scope) if isinstance(node, ast.If) else not node.finalbody
        )
        if is_idle and view.workspace.origin(module.path, node.lineno) in were_full:
            view.remove(module, node)
