"""The conditions whose result, or one of whose operands, is now known."""

import ast
import re
from collections.abc import Iterator

from compat_lint.evaluate.guesses import QUERIES
from compat_lint.facts import Span
from compat_lint.index.python.flow import always_jumps
from compat_lint.index.python.references import Access
from compat_lint.index.python.resolver import Global
from compat_lint.index.python.scopes import Definition, Module, Scope, end_of, start_of
from compat_lint.index.python.usage import is_only_tested, parents_in
from compat_lint.prune.fixes.python.cleanup.scopes import ChangedScope
from compat_lint.prune.fixes.python.cleanup.view import Spot, View, enclosed
from compat_lint.prune.fixes.python.simplify.folding import folded
from compat_lint.prune.fixes.python.simplify.known import known_locals, results_of_tests

_PREDICATES = frozenset(name for name in QUERIES if re.search(r"\.(is|has|in_|call|bool)", name))


def fold_known(view: View, changed: ChangedScope) -> None:
    module, values = changed.scope.module, dict[Span, bool]()
    for variable in known_locals(view, changed):
        values |= {span: value for _, span, value in results_of_tests(view, variable)}
    values |= {module.span(test): False for test in _repeated_tests(view, changed.scope)}
    for spot in _new_constants(view, changed.scope):
        if getattr(spot.parents[spot.node], "test", None) is spot.node and isinstance(
            spot.parents[spot.node], ast.If | ast.IfExp
        ):
            values[module.span(spot.node)] = bool(_value(spot.node))
    if not view.cuts[module.path]:  # those of an inner scope wait, since they may overlap
        view.cuts[module.path] += folded(view, module, values)


def _repeated_tests(view: View, scope: Scope) -> Iterator[ast.expr]:
    """The second `c` in `if c: ... elif c:`, and in `if c: return` with `if c:` just after it."""
    for node in (node for node in scope.statements if isinstance(node, ast.If)):
        if not view.is_settled(scope.module, node):
            continue
        block = scope.block_of(node)
        later = node.orelse or (block[block.index(node) + 1 :] if always_jumps(node.body) else [])
        match later:
            case [ast.If(test), *_] if ast.dump(test) == ast.dump(node.test):
                if view.is_inert(test, scope):
                    yield test


def drop_constant_operands(view: View, changed: ChangedScope) -> None:
    for spot in _new_constants(view, changed.scope):
        match spot.parents[spot.node]:
            case ast.comprehension(ifs=tests) if spot.node in tests and _value(spot.node):
                view.remove_item(spot.module, spot.node)
            case ast.BoolOp() as chain:
                _shorten(view, spot._replace(node=chain))


def _value(node: ast.AST) -> bool | None:
    return node.value if isinstance(node, ast.Constant) and type(node.value) is bool else None


def _new_constants(view: View, scope: Scope) -> Iterator[Spot]:
    module = scope.module
    for statement in scope.statements:
        if not any(word in _head_text(module, statement) for word in ("True", "False")):
            continue
        for node in parents_in(statement):
            if not isinstance(node, ast.Constant) or _value(node) is None:
                continue
            if view.is_new(module, node) and view.is_settled(module, node):
                yield Spot.of(module, node)


def _head_text(module: Module, node: ast.stmt) -> str:
    """Of a definition, only the first lines."""
    last = node.lineno if isinstance(node, Definition) else end_of(node)[0]
    return "".join(module.source.lines[start_of(node)[0] - 1 : last])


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
        if not (view.history.is_thorough or name.startswith("_")):
            return False  # code elsewhere may use its value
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
