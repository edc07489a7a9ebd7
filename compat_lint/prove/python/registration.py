"""Why `--thorough` keeps an unused import: its module is compiled, registers or patches."""

import ast
import re
from collections.abc import Iterator

from compat_lint.index.python.modules import OUTSIDE
from compat_lint.index.python.resolver import Global, Resolver
from compat_lint.index.python.scopes import (
    MUTATORS,
    Function,
    Scope,
    dotted_name,
    head_of,
    statements_in,
    targets_of,
)
from compat_lint.index.python.users import Users

_ACTS = re.compile(
    r"(?i)regist|patch|hook|install|inject|override|dispatch|library|custom_op|triton_op|impl"
    r"|(^|[._])(set|add|load|init|enable|disable)(attr|default|_|$)|^(print|open|exec|next)$"
)
# Extensions, and the plug-ins that give a framework a device or operators as they load.
_COMPILED = re.compile(
    r"(^|\.)(_C\w*|_?ext|\w*_(ext|cuda|kernels|ops|lib|npu|xla|mlu|musa))(\.|$)|regist|patch"
    r"|^((torch|paddle)_\w+|\w*_for_pytorch|habana_frameworks|fbgemm_gpu|\w*_plugins?)(\.|$)"
)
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
    parts = (part for target in targets_of(node) if target for part in ast.walk(target))
    if any(isinstance(part, ast.Attribute | ast.Subscript) for part in parts):
        return True
    if isinstance(node, ast.Global | ast.Nonlocal):
        return True
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return True  # nothing but its effect is wanted
    if isinstance(node, ast.ClassDef) and (
        node.keywords or _has_watchful_base(resolver, node, scope)
    ):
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


def _may_act(resolver: Resolver, callee: ast.expr, scope: Scope, depth: int) -> bool:
    if _ACTS.search(dotted_name(callee)) or dotted_name(callee).rpartition(".")[2] in MUTATORS:
        return True
    for target in (each for each in resolver.resolve(callee, scope) if isinstance(each, Global)):
        home = resolver.modules.load(target.path).scope
        for node in home.bindings.get(target.name, ()):
            if not isinstance(node, Function) or depth == _MAX_CALLS:
                return True
            inner = (each for _, each in home.child(node).nested())
            if any(any(_registrations(resolver, each, depth + 1)) for each in inner):
                return True
    return False


def _has_watchful_base(resolver: Resolver, node: ast.ClassDef, scope: Scope) -> bool:
    """Whether the project has any class that learns of its subclasses, and this may be one."""
    names = (resolver.qualified(base, scope).partition(".")[0] for base in node.bases)
    if all(name in (*OUTSIDE, "torch", "paddle") for name in names):
        return False
    index = resolver.modules.workspace.identifiers
    return any(index.files_with(word, "python") for word in ("__init_subclass__", "metaclass"))
