"""The flags that the prune settled: they go with their re-exports once nothing reads them."""

import ast
import re
from collections.abc import Collection, Iterator

from compat_lint.index.python.reads import reading_of
from compat_lint.index.python.resolver import Global
from compat_lint.index.python.scopes import Import, end_of, imported_as, targets_of
from compat_lint.index.python.users import Use
from compat_lint.prune.fixes.python.cleanup import imports
from compat_lint.prune.fixes.python.cleanup.imports import Unused
from compat_lint.prune.fixes.python.cleanup.view import View, start_in

PRIVATE = re.compile(r"_\w*(?<!__)")


def assigns_a_boolean(node: ast.stmt) -> bool:
    is_plain = [type(target) for target in targets_of(node)] == [ast.Name]
    value = node.value if isinstance(node, ast.Assign | ast.AnnAssign) else None
    return is_plain and isinstance(value, ast.Constant) and isinstance(value.value, bool)


def constant_flags(view: View) -> Iterator[Global]:
    """The top-level names that held a check, or that one chose the value of."""
    for old, new in view.edited():
        for name, nodes in new.scope.bindings.items():
            earlier = old.scope.bindings.get(name, ())
            was_constant = len(earlier) == 1 and assigns_a_boolean(earlier[0])
            is_flag = all(map(assigns_a_boolean, nodes)) and not was_constant
            if is_flag and name[:2] != "__" and any(view.is_settled(new, n) for n in nodes):
                yield Global(new.path, name)


def remove_flags(view: View) -> None:
    flags = list(constant_flags(view))
    remove_with_exports(view, [*flags, *sorted(view.history.needless - {*flags})])


def remove_private_flags(view: View) -> None:
    private = [flag for flag in constant_flags(view) if PRIVATE.fullmatch(flag.name)]
    for flag, uses in view.users.of(private).items() if private else ():
        if not uses and not reading_of(view.modules.load(flag.path).scope, flag.name):
            remove_definition(view, flag)


def remove_with_exports(view: View, names: Collection[Global]) -> None:
    """A step at a time: the entries of `__all__`, the last importers, and then the definition."""
    names = [n for n in names if n.name in view.modules.load(n.path).scope.bindings]
    unread: list[Unused] = []
    for name, uses in view.users.everywhere(names).items() if names else ():
        if not all(_only_passes_on(use) and view.may_edit(use.path) for use in uses):
            continue
        found = [use.reference for use in uses if use.reference]
        entries = [each for each in found if isinstance(each.node, ast.Constant)]
        for entry in entries:
            assert isinstance(entry.node, ast.Constant)
            view.remove_item(entry.scope.module, entry.node)
        importers = [
            Unused(each.scope, each.node, imported_as(alias))
            for each in found
            if isinstance(each.node, Import)
            for alias in each.node.names
            if alias.name == each.name != "*"
        ]
        unread += [each for each in importers if not reading_of(each.scope, each.name)]
        home = view.modules.load(name.path).scope
        if entries or importers or reading_of(home, name.name):
            continue
        if isinstance(definition := home.bindings[name.name][0], Import):
            unread.append(Unused(home, definition, name.name))
        else:
            remove_definition(view, name)
    imports.remove(view, list(dict.fromkeys(unread)))
    for scope, node, word in unread:
        path = scope.module.path
        is_gone = word in view.changes[path].imports.get(start_in(scope.module, node), ())
        if is_gone and Global(path, word) in names and word[0] != "_":
            view.report("name", word, path, node.lineno)


def _only_passes_on(use: Use) -> bool:
    return use.is_export or bool(use.reference and isinstance(use.reference.node, Import))


def remove_definition(view: View, name: Global) -> None:
    module = view.modules.load(name.path)
    nodes = module.scope.bindings[name.name]
    for node in nodes:
        view.remove(module, node)
        body = module.tree.body
        match body[body.index(node) + 1 :][:1] if node in body and targets_of(node) else ():
            case [ast.Expr(ast.Constant(str())) as text] if text.lineno == end_of(node)[0] + 1:
                view.remove(module, text)  # its docstring
    if name.name[0] != "_":
        view.report("name", name.name, name.path, nodes[0].lineno)
