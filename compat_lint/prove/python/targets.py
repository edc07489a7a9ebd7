"""What an alias or a wrapper names may take its place only if that never changes."""

import ast
import builtins
from collections.abc import Collection

from compat_lint.evaluate.values import Ref
from compat_lint.index.python.modules import OUTSIDE
from compat_lint.index.python.references import Access
from compat_lint.index.python.resolver import Global, Resolver
from compat_lint.index.python.scopes import Definition, Import, Module, Scope, imported_as
from compat_lint.index.python.users import Use, Users
from compat_lint.prove.python.wrappers import Wrapper
from compat_lint.refusals import Obstacle, RefusedError


def require_lasting(users: Users, home: Module, name: str) -> None:
    """An alias keeps the value of its moment: `original = math.sqrt` outlives a patch."""
    (node,) = home.scope.bindings[name]
    if isinstance(node, Import):
        _require_same_import(users, home, name)
        value: ast.expr = ast.Name(name)
    else:
        value = root = vars(node)["value"]
        require_unset(users, value, home.scope)
        while isinstance(root, ast.Attribute):
            attribute, root = root.attr, root.value
            for owner in users.resolver.resolve(root, home.scope):
                if isinstance(owner, Ref):
                    _require_closed(users, owner, attribute)
        origins = users.modules.bindings(home.scope, root.id)
        is_defined = len(origins) == 1 and isinstance(origins[0], Definition)
        if not (is_defined or all(isinstance(origin, Import) for origin in origins)):
            raise RefusedError(Obstacle.REBOUND, root.id)
        require_own(users, [(home, root.id)])
        _require_same_import(users, home, root.id)
    targets = users.resolver.resolve(value, home.scope)
    if not targets:
        raise RefusedError(Obstacle.ATTRIBUTE, name)
    for target in targets:
        if isinstance(target, Global) and target != (home.path, name):
            module = users.modules.load(target.path)
            if len(module.scope.bindings[target.name]) > 1 or target.name in module.outer_writes:
                raise RefusedError(Obstacle.REBOUND, target.name)


def require_no_state(resolver: Resolver, value: ast.expr, scope: Scope) -> None:
    """What is not called may be a variable that its own module sets, as `tempfile.tempdir` is."""
    package, _, name = resolver.qualified(value, scope).rpartition(".")
    is_standard = package.partition(".")[0] in OUTSIDE
    if package and name.islower() and (is_standard or name.startswith("_")):
        raise RefusedError(Obstacle.REBOUND, name)


def require_unpatched(users: Users, wrapper: Wrapper) -> None:
    """A patch of `_compat.math` would no longer reach the call."""
    home, names = wrapper.scope.module, sorted(wrapper.free_names())
    require_own(users, [(home, name) for name in names])
    for name in (name for name in names if not wrapper.scope.owns(name)):
        _require_same_import(users, home, name)


def _require_same_import(users: Users, home: Module, name: str) -> None:
    """`from math import sqrt` gives the same thing when another module runs it later."""
    for node in home.scope.bindings.get(name, ()):
        if isinstance(node, ast.ImportFrom):
            source = users.modules.imported_from(node, home.path)
            for alias in (alias for alias in node.names if imported_as(alias) == name):
                _require_unset(users, source, alias.name)
                _require_closed(users, source, alias.name)


def _require_closed(users: Users, owner: Ref, attribute: str) -> None:
    """Nothing sets a module's attribute without spelling it. Python itself sets those of `sys`."""
    if owner.name == "sys":
        raise RefusedError(Obstacle.REBOUND, attribute)
    use = users.setting_any(owner) or (None if owner.file else _set_from_data(users, attribute))
    if use:
        raise RefusedError(Obstacle.COMPUTED, attribute, use.path, use.line)


def _set_from_data(users: Users, attribute: str) -> Use | None:
    """A `setattr` of a computed name, where a text, a function or a keyword could give this one."""
    word = attribute.encode()
    setter = users.matching(b"setattr(", rb"""\s*(?!self\b|cls\b).*?,\s*[\w.]+(\[\S*\])?,""")
    return setter and (
        users.matching(b"def " + word, rb"\(")
        or users.matching(word, rb"""((?<=["'.]%s)["']|(?<=[(, ]%s)=)""" % (word, word))
    )


def require_unset(users: Users, value: ast.expr | None, scope: Scope) -> None:
    """No attribute that an expression reads is set anywhere."""
    for node in ast.walk(value) if value else ():
        if isinstance(node, ast.Attribute):
            for owner in [*users.resolver.resolve(node.value, scope)] or (None,):
                _require_unset(users, owner if isinstance(owner, Ref) else None, node.attr)


def _require_unset(users: Users, owner: Ref | None, attribute: str) -> None:
    if use := users.setting(owner, attribute):
        raise RefusedError(Obstacle.PATCHED, attribute, use.path, use.line)


def require_own(users: Users, names: Collection[tuple[Module, str]]) -> None:
    """Nothing sets these names of modules from a function or from outside."""
    for name in (name for home, name in names if name in home.outer_writes):
        raise RefusedError(Obstacle.REBOUND, name)
    for home, name in names:
        if name not in home.scope.bindings and hasattr(builtins, name):
            _require_unset(users, Ref("", home.path), name)
    bound = sorted({Global(home.path, name) for home, name in names if name in home.scope.bindings})
    for each, uses in users.of(bound).items() if bound else ():
        for use in uses:
            if not use.reference or use.reference.access is Access.WRITE:
                raise RefusedError(Obstacle.PATCHED, each.name, use.path, use.line)
