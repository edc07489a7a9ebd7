"""The top-level functions, classes and constants whose last user the prune removed."""

import ast
import re
from collections.abc import Iterator

from compat_lint.frontends.python.names import FLOOR_NAMES
from compat_lint.index.python.reads import Reading, reading_of
from compat_lint.index.python.resolver import Global
from compat_lint.index.python.scopes import (
    Definition,
    Module,
    Scope,
    dotted_name,
    end_of,
    mutated_by,
    start_of,
)
from compat_lint.index.python.usage import parents_in
from compat_lint.index.python.users import Use
from compat_lint.prune.fixes.python.cleanup.exports import remove_definition
from compat_lint.prune.fixes.python.cleanup.scopes import lines_gone, spelt_less
from compat_lint.prune.fixes.python.cleanup.view import View

# The convention's own names, and those that Python or a test runner looks up.
_LOOKED_UP = re.compile(
    rf"CURRENT_VERSION|{'|'.join(FLOOR_NAMES)}|__\w+__|(?i:test|pytest|set_?up|tear_?down).*"
    r"|collect_ignore\w*"
)
# Sphinx, torch.hub and nox run these files, and then look up their lower-case names.
_READ_BY_A_TOOL = re.compile(r"(.*/)?(conf|hubconf|noxfile)\.py:[a-z]\w*")


def orphaned(view: View) -> Iterator[Global]:
    """Those that had a user on disk, and have none now."""
    known = view.history.less_used
    for old, new in view.edited():
        if new not in known:
            known[new] = set(_less_used(view, old, new))
    candidates = sorted({name for _, new in view.edited() for name in known[new]})
    defined = [
        name
        for name in candidates
        if view.may_edit(name.path)
        and name.path not in view.workspace.deleted
        and not _LOOKED_UP.fullmatch(name.name)
        and not _READ_BY_A_TOOL.fullmatch(f"{name.path}:{name.name}")
        and name.name in view.modules.load(name.path).scope.bindings
    ]

    def is_needed(name: Global, use: Use) -> bool:
        nodes = view.modules.load(name.path).scope.bindings[name.name]
        return not (use.is_star or _is_inside(use, name.path, nodes))

    unread = [name for name in defined if not _is_used_nearby(view, name)]
    for name, uses in view.users.everywhere(unread, is_needed).items():
        if not any(is_needed(name, use) for use in uses):
            yield name


def _is_used_nearby(view: View, name: Global) -> bool:
    """In its own file or an edited one, which spares a search of the whole project."""
    home = view.modules.load(name.path)
    own = home.scope.bindings[name.name]
    for module in (home, *(new for _, new in view.edited())):
        for statement, scope in module.statements_at(module.positions_of([name.name])):
            if module is home and any(start_of(n) <= start_of(statement) < end_of(n) for n in own):
                continue
            for node in parents_in(statement):
                is_named = isinstance(node, ast.Name | ast.Attribute) and dotted_name(
                    node
                ).endswith(name.name)
                if (
                    isinstance(node, ast.expr)
                    and is_named
                    and name in view.resolver.resolve(node, scope)
                ):
                    return True
    return False


def remove_orphaned(view: View) -> None:
    names = list(orphaned(view))
    for name in names:
        scope = view.modules.load(name.path).scope
        nodes = scope.bindings[name.name]
        is_quoted = Reading.NONE < reading_of(scope, name.name) < Reading.IN_CODE
        is_documented = name.name[0] != "_" and view.is_spelt_outside_python(name.name)
        if is_quoted or is_documented or _is_the_version(view, name, nodes[0], scope):
            continue
        if all(_only_defines(view, node, scope, names) for node in nodes):
            remove_definition(view, name)


def _is_the_version(view: View, name: Global, node: ast.stmt, scope: Scope) -> bool:
    """A constant that holds the version for other modules, which the next check will need."""
    value = node.value if isinstance(node, ast.Assign | ast.AnnAssign) else None
    if not (value and "version" in name.name.lower() and view.reads_a_version(value, scope)):
        return False
    olds = (old for old, _ in view.edited() if old.path != name.path)
    return any(name in view.before.resolve(ast.Name(name.name), old.scope) for old in olds) or any(
        f".{name.name}" in old.source.text for old, _ in view.edited()
    )


def _statements_that_lost_lines(old: Module, new: Module) -> Iterator[tuple[ast.stmt, Scope]]:
    gone, lines = lines_gone(old, new), enumerate(old.source.lines, 1)
    starts = [(n, len(line) - len(line.lstrip())) for n, line in lines if line.strip() in gone]
    ends = [(n, len(old.source.line(n).partition("#")[0].rstrip().encode()) - 1) for n, _ in starts]
    return old.statements_at(sorted([*starts, *ends]))


def _less_used(view: View, old: Module, new: Module) -> Iterator[Global]:
    """A public name that only its tests or examples used is there for the project's users."""
    top_package, fewer = view.modules.top_package, spelt_less(old, new)
    for statement, scope in _statements_that_lost_lines(old, new):
        for node in parents_in(statement):
            if not (isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)):
                continue
            word = node.id if isinstance(node, ast.Name) else node.attr
            for target in view.before.resolve(node, scope) if word in fewer else ():
                if target.name[0] != "_" and target.name == mutated_by(statement):
                    continue  # a public list that was only added to has its reader elsewhere
                if isinstance(target, Global) and (
                    target.name[0] == "_"
                    or view.history.settings.in_compat(target.path)
                    or _is_test(target.path)
                    or _is_a_mark(view, statement, target)
                    or (
                        top_package(target.path) == top_package(old.path) and not _is_test(old.path)
                    )
                ):
                    yield target


def _is_a_mark(view: View, user: ast.stmt, name: Global) -> bool:
    """Whether it comes of a version check and decorated a test, so that it serves only tests."""
    if not (isinstance(user, Definition) and user.name.lower().startswith("test")):
        return False
    if name.path in view.workspace.deleted:
        return False
    scope = view.modules.load(name.path).scope
    nodes = scope.bindings.get(name.name, ())
    return any(isinstance(n, ast.Assign) and view.reads_a_version(n.value, scope) for n in nodes)


def _is_test(path: str) -> bool:
    return bool(
        re.search(
            r"(^|/)(tests?/|test_[^/]*$|(conftest|testing|testing_utils)\.py$)|_test\.py$", path
        )
    )


def _is_inside(use: Use, path: str, nodes: list[ast.stmt]) -> bool:
    lines = ((start_of(node)[0], end_of(node)[0]) for node in nodes)
    return use.path == path and any(first <= use.line <= last for first, last in lines)


def _only_defines(view: View, node: ast.stmt, scope: Scope, orphans: list[Global]) -> bool:
    """Whether a statement binds nothing but orphans, and registers them nowhere."""
    match node:
        case ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), _, value):
            return not value or view.is_inert(value, scope)
        case ast.Assign([ast.Tuple(parts)], value):
            names = [dotted_name(part) for part in parts if dotted_name(part) != "_"]
            is_alone = all(len(scope.bindings.get(name, ())) == 1 for name in names)
            are_orphans = all(
                Global(scope.module.path, name) in orphans
                and (name[0] == "_" or not view.is_spelt_outside_python(name))
                and not reading_of(scope, name)
                for name in names
            )
            return (
                is_alone
                and are_orphans
                and view.reads_a_version(value, scope)
                and view.is_inert(value, scope)
            )
    return isinstance(node, Definition) and view.top_level.is_plain(node, scope)
