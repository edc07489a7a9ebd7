"""Why `--thorough` keeps an unused import: its module is compiled, registers or patches."""

import ast
import re
from collections.abc import Collection, Iterator

from compat_lint.evaluate.values import Ref
from compat_lint.index.python.modules import OUTSIDE
from compat_lint.index.python.resolver import Global, Resolver
from compat_lint.index.python.scopes import (
    MUTATORS,
    Function,
    Scope,
    assigned_value,
    dotted_name,
    head_of,
    statements_in,
    targets_of,
)
from compat_lint.index.python.users import Users

_ACTS = re.compile(
    r"(?i)regist|patch|hook|install|inject|override|dispatch|library|custom_op|triton_op|impl"
    r"|(?!set$)(^|[._])(set|add|load|init|enable|disable)(attr|default|_|$)|^(print|open|exec|next)$"
)
_ASKS = re.compile(r"(^|\.)_?(get|is|has)_\w+$")  # even if it sets something up on first use
# Extensions, and the plug-ins that give a framework a device or operators as they load.
_COMPILED = re.compile(
    r"(^|\.)(_C\w*|_?ext|\w*_(ext|cuda|kernels|ops|lib|npu|xla|mlu|musa))(\.|$)|regist|patch"
    r"|^((torch|paddle)_\w+|\w*_for_pytorch|habana_frameworks|fbgemm_gpu|\w*_plugins?)(\.|$)"
)
_OWN_STORES = re.compile(r"self\.\w+(\[.*\])?|cls\.\w+|sys\.modules\[__name__\]")
_OWN_CALLS = re.compile(r"super\(.*\)\.\w+")
_MAKING = ("__new__", "__init__", "__post_init__", "__call__")
_MAX_CALLS = 3  # that are followed into the project's own functions


def is_compiled(users: Users, module: str) -> bool:
    """For a module without a source: by its name, its package, or its operators."""
    package = module.partition(".")[0]
    if _COMPILED.search(module) or users.modules.absolute(package, "").file:
        return True
    return bool(users.matching(b"torch.ops.", rb"\w*%s" % re.escape(package).encode()))


def first_registration(resolver: Resolver, path: str) -> int:
    """The line at which loading a module first changes something outside it, or else zero."""
    module = None if path.endswith(".pyi") else resolver.modules.defining(path, "")
    return next(_registrations(resolver, module.scope, 0), 0) if module else 1


def _registrations(resolver: Resolver, scope: Scope, depth: int) -> Iterator[int]:
    for node in statements_in(scope.node.body):
        if _acts(resolver, node, scope, depth):
            yield node.lineno
        if isinstance(node, ast.ClassDef):
            yield from _registrations(resolver, scope.child(node), depth)


def _acts(resolver: Resolver, node: ast.stmt, scope: Scope, depth: int) -> bool:
    targets = (part for target in targets_of(node) if target for part in _unpacked(target))
    if any(not isinstance(each, ast.Name) and not _is_own(each, scope) for each in targets):
        return True
    if isinstance(node, ast.Global | ast.Nonlocal):
        return True
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return not _is_own(node.value.func, scope)  # nothing but its effect is wanted
    if isinstance(node, ast.ClassDef) and _is_watched(resolver, node, scope, depth):
        return True
    heads = node.args.defaults if isinstance(node, Function) else head_of(node)
    callees = [each.func for head in heads for each in ast.walk(head) if isinstance(each, ast.Call)]
    for decorator in getattr(node, "decorator_list", ()):
        callee = getattr(decorator, "func", decorator)
        is_method = isinstance(callee, ast.Attribute) and not resolver.resolve(callee, scope)
        if is_method and callee.attr not in ("setter", "getter", "deleter"):
            return True  # as `@app.route`
        callees.append(callee)
    return any(_may_act(resolver, callee, scope, depth) for callee in callees)


def _unpacked(target: ast.expr) -> Iterator[ast.expr]:
    if isinstance(target, ast.Tuple | ast.List):
        for part in target.elts:
            yield from _unpacked(part)
    else:
        yield target.value if isinstance(target, ast.Starred) else target


def _is_own(node: ast.expr, scope: Scope) -> bool:
    """Whether it is part of a container that the scope has made, or of the object being made."""
    is_stored = isinstance(getattr(node, "ctx", None), ast.Store)
    if (_OWN_STORES if is_stored else _OWN_CALLS).fullmatch(ast.unparse(node)):
        return True
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    values = (assigned_value(each) for each in scope.bindings.get(dotted_name(node), ()))
    return any(isinstance(value, ast.Dict | ast.List | ast.Set) for value in values)


def _definitions(
    resolver: Resolver, name: ast.expr, scope: Scope
) -> Iterator[tuple[ast.stmt, Scope]]:
    for target in (each for each in resolver.resolve(name, scope) if isinstance(each, Global)):
        home = resolver.modules.load(target.path).scope
        yield from ((node, home) for node in home.bindings.get(target.name, ()))


def _may_act(resolver: Resolver, callee: ast.expr, scope: Scope, depth: int) -> bool:
    if _ACTS.search(dotted_name(callee)) or dotted_name(callee).rpartition(".")[2] in MUTATORS:
        return True
    if _ASKS.search(dotted_name(callee)):
        return False
    for node, home in _definitions(resolver, callee, scope):
        if isinstance(node, ast.ClassDef):
            acts = _methods_act(resolver, node, home, _MAKING, depth)
        else:
            acts = not isinstance(node, Function) or _body_acts(resolver, node, home, depth)
        if acts:
            return True
    return False


def _body_acts(resolver: Resolver, node: Function, scope: Scope, depth: int) -> bool:
    """An inner function that takes `*args` is a wrapper, which runs later."""
    scopes = (each for _, each in scope.child(node).nested())
    inner = (s for s in scopes if s.node is node or not _takes_any_arguments(s.node))
    return depth >= _MAX_CALLS or any(any(_registrations(resolver, s, depth + 1)) for s in inner)


def _takes_any_arguments(node: ast.AST) -> bool:
    return isinstance(node, Function) and bool(node.args.vararg)


def _lineage(
    resolver: Resolver, node: ast.ClassDef, scope: Scope
) -> list[tuple[ast.ClassDef, Scope]]:
    """A class, and those of the project from which it derives."""
    found = [(node, scope)]
    for each, home in found:
        for base in (b.value if isinstance(b, ast.Subscript) else b for b in each.bases):
            for parent, place in _definitions(resolver, base, home):
                if isinstance(parent, ast.ClassDef) and (parent, place) not in found:
                    found.append((parent, place))
    return found


def _methods_act(
    resolver: Resolver, node: ast.ClassDef, scope: Scope, names: Collection[str], depth: int
) -> bool:
    return any(
        _body_acts(resolver, method, home.child(each), depth)
        for each, home in _lineage(resolver, node, scope)
        for method in each.body
        if isinstance(method, Function) and method.name in names
    )


def _is_watched(resolver: Resolver, node: ast.ClassDef, scope: Scope, depth: int) -> bool:
    """Whether a base or a metaclass keeps a record of the class."""
    lineage = _lineage(resolver, node, scope)
    if any(keyword.arg != "metaclass" for keyword in node.keywords):
        return True
    bases = (resolver.resolve(base, home) for each, home in lineage for base in each.bases)
    packages = {t.name.partition(".")[0] for each in bases for t in each if isinstance(t, Ref)}
    if packages.difference(OUTSIDE, ("torch", "paddle")):
        return True  # its source is not at hand
    metaclasses = ((keyword.value, home) for each, home in lineage for keyword in each.keywords)
    return any(_may_act(resolver, *each, depth) for each in metaclasses) or any(
        _methods_act(resolver, *each, ["__init_subclass__"], depth) for each in lineage[1:]
    )
