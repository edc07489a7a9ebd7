"""Put what a wrapper has become in place of its uses. It then goes as any orphan does."""

import ast
from collections.abc import Iterator

from compat_lint.index.python.reads import is_read, reading_of
from compat_lint.index.python.resolver import Global
from compat_lint.index.python.scopes import Import, Module, dotted_name, end_of
from compat_lint.index.python.users import Use
from compat_lint.prove.python.wrappers import Wrapper
from compat_lint.prune.fixes.python.cleanup.exports import PRIVATE
from compat_lint.prune.fixes.python.cleanup.inlining import Inliner
from compat_lint.prune.fixes.python.cleanup.scopes import spelt_less
from compat_lint.prune.fixes.python.cleanup.view import View
from compat_lint.refusals import RefusedError


def inline(view: View) -> None:
    found = {
        Global(new.path, name): node
        for old, new in view.edited()
        for name, node in _made(view, old, new)
    }

    def is_in_the_way(_: Global, use: Use) -> bool:
        return not (use.is_plain and view.may_edit(use.path))

    for name, uses in view.users.everywhere(found, is_in_the_way).items() if found else ():
        if not uses or any(is_in_the_way(name, use) for use in uses):
            continue
        inliner = Inliner(view, name, found[name])
        try:
            inliner.plan(uses)
        except RefusedError:
            continue
        if isinstance(found[name], Import) or all(_is_internal(view, use) for use in uses):
            view.history.needless.add(name)
        if view.changes.keys().isdisjoint(inliner.changes):  # or else it waits for the next look
            view.changes.update(inliner.changes)


def _is_internal(view: View, use: Use) -> bool:
    """A name that the package offers outside `_compat` is there for its users."""
    is_offered = use.path.endswith("__init__.py") or use.is_export
    return view.history.settings.in_compat(use.path) or not is_offered


def _made(view: View, old: Module, new: Module) -> Iterator[tuple[str, ast.stmt]]:
    """The aliases and wrappers that the prune made; outside `_compat`, the idle private ones."""
    in_compat = view.history.settings.in_compat(new.path)
    settled = view.history.settled[new.path]
    for name, (node, *others) in new.scope.bindings.items():
        if others or node not in new.tree.body or name == "*":
            continue
        earlier = old.scope.bindings.get(name, [])
        if isinstance(node, ast.FunctionDef) and (wrapper := Wrapper.of(new.scope.child(node))):
            is_new = any(not settled.isdisjoint(range(n.lineno, end_of(n)[0] + 1)) for n in earlier)
            is_idle = PRIVATE.fullmatch(name) and (not wrapper.result or wrapper.is_identity)
            if is_new and (in_compat or is_idle):
                yield name, node
        elif isinstance(node, Import) and _is_only_passed_on(old, new, name):
            yield name, node
        elif in_compat and view.is_settled(new, node) and _is_alias(node):
            is_same = [ast.dump(n) for n in earlier if n in old.tree.body] == [ast.dump(node)]
            if not is_same:
                yield name, node


def _is_only_passed_on(old: Module, new: Module, name: str) -> bool:
    """An import that its own module has stopped reading, or that a check used to choose."""
    if new.path.endswith("__init__.py") or name not in spelt_less(old, new):
        return False
    was_needed = is_read(old.scope, name) or len(old.scope.bindings.get(name, ())) > 1
    return was_needed and not reading_of(new.scope, name)


def _is_alias(node: ast.stmt) -> bool:
    match node:
        case ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), _, ast.expr() as value):
            return dotted_name(value)[:1] not in ("", ".")
    return isinstance(node, Import)
