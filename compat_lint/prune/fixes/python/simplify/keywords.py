"""A dictionary that a check no longer varies, and that is spread once, becomes keywords."""

import ast
import keyword

from compat_lint.index.python.scopes import Scope, start_of
from compat_lint.index.python.usage import parents_in
from compat_lint.prune.fixes.python.cleanup.scopes import (
    ChangedScope,
    local_variables,
)
from compat_lint.prune.fixes.python.cleanup.view import View, code_of, enclosed


def collapse(view: View, changed: ChangedScope) -> None:
    scope = changed.scope
    for name in local_variables(scope):
        nodes = scope.bindings[name]
        if any(view.is_settled(scope.module, node) for node in nodes):
            block = scope.block_of(nodes[0])
            if all(node in block for node in nodes):
                _collapse(view, scope, name, block)


def _entries(nodes: list[ast.stmt]) -> dict[str, ast.expr] | None:
    """Those of `extra = {"a": 1}`, and of each `extra["b"] = 2` after it."""
    pairs: list[tuple[ast.expr | None, ast.expr]] = []
    for node in nodes:
        match node:
            case ast.Assign([ast.Name()], ast.Dict(keys, values)) | ast.AnnAssign(
                ast.Name(), _, ast.Dict(keys, values)
            ) if node is nodes[0]:
                pairs += zip(keys, values, strict=True)
            case ast.Assign([ast.Subscript(ast.Name(), key)], value) if node is not nodes[0]:
                pairs.append((key, value))
            case _:
                return None
    entries = {str(getattr(key, "value", "")): value for key, value in pairs}
    is_named = all(isinstance(key, ast.Constant) and type(key.value) is str for key, _ in pairs)
    # Python normalises a name that is not ASCII.
    is_spelt = all(k.isascii() and k.isidentifier() and not keyword.iskeyword(k) for k in entries)
    return entries if is_named and is_spelt and len(entries) == len(pairs) else None


def _collapse(view: View, scope: Scope, name: str, block: list[ast.stmt]) -> None:
    module, nodes = scope.module, scope.bindings[name]
    mentions = [n for n in ast.walk(scope.node) if isinstance(n, ast.Name) and n.id == name]
    if (entries := _entries(nodes)) is None or len(mentions) != len(nodes) + 1:
        return
    read = max(mentions, key=start_of)
    later = block[block.index(nodes[-1]) + 1 :]
    found = ((n, parents_in(n)) for outer in later for n, s in scope.walk([outer]) if s is scope)
    statement, parents = next(((n, p) for n, p in found if read in p), (None, {}))
    spread = parents.get(read)
    if not (isinstance(spread, ast.keyword) and not spread.arg):
        return
    call = parents[spread]
    assert isinstance(call, ast.Call)
    is_next = len(nodes) == 1 and statement is later[0] and getattr(statement, "value", 0) is call
    others = [call.func, *call.args, *(k.value for k in call.keywords if k is not spread)]
    keeps_order = is_next and all(
        view.is_inert(node, scope) for node in (*others, *entries.values())
    )
    if not (keeps_order or all(_is_fixed(value, scope) for value in entries.values())):
        return
    is_nested = any(isinstance(node, ast.Lambda | ast.comprehension) for node in parents)
    if is_nested and not all(isinstance(value, ast.Constant) for value in entries.values()):
        return  # a name may mean another thing there
    is_clear = code_of(module, call).count(f"**{name}") == 1
    if not is_clear or not entries.keys().isdisjoint(k.arg for k in call.keywords):
        return
    if entries:
        head = module.source.line(spread.lineno)[: spread.col_offset]
        comma = f",\n{head}" if head.isspace() else ", "  # a line each, if it has its own
        code = comma.join(f"{k}={enclosed(code_of(module, v))}" for k, v in entries.items())
        view.replace(module, call, code_of(module, call).replace(f"**{name}", code, 1))
    else:
        view.remove_item(module, read)
    for node in nodes:
        view.remove(module, node)


def _is_fixed(value: ast.expr, scope: Scope) -> bool:
    """Whether an expression has one value throughout a call."""
    if isinstance(value, ast.Name):
        is_set = value.id in scope.bindings or value.id in scope.module.outer_writes
        return value.id in scope.parameters and not is_set
    return isinstance(value, ast.Constant)
