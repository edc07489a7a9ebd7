"""The imports that the prune itself left unused."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from compat_lint.index.python.modules import OUTSIDE
from compat_lint.index.python.reads import names_read
from compat_lint.index.python.resolver import Global
from compat_lint.index.python.scopes import (
    Import,
    Module,
    Scope,
    end_of,
    imported_as,
    statements_in,
)
from compat_lint.index.python.usage import parents_in
from compat_lint.prune.fixes.python.cleanup.scopes import changed_scopes, reflects
from compat_lint.prune.fixes.python.cleanup.view import View, start_in
from compat_lint.refusals import Obstacle, Refusal, RefusedError

_COLLECTED = re.compile(r"(?i)test|pytest|set_?up|tear_?down|(@.*\s)*(class |@.*fixture)")


class Unused(NamedTuple):
    scope: Scope
    statement: Import
    name: str

    @property
    def path(self) -> str:
        return self.scope.module.path


def remove_unused(view: View) -> list[tuple[Unused, Refusal]]:
    """Also gives those that have to stay."""
    found = [each for pair in view.edited() for each in _orphaned(view, *pair)]
    offered = [each for each in found if _is_offered(view, each)]
    kept = [(o, Refusal(Obstacle.OFFERED, o.name, o.path, o.statement.lineno)) for o in offered]
    return kept + remove(view, [each for each in found if each not in offered])


def remove(view: View, candidates: Collection[Unused]) -> list[tuple[Unused, Refusal]]:
    """Remove the imports that no other file takes from theirs, and that load nothing needed."""
    shared = {Global(c.path, c.name) for c in candidates if not c.scope.parent}
    uses = view.users.of(sorted(shared)) if shared else {}
    loading, kept = view.loading() if candidates else None, []
    for found in candidates:
        own = [] if found.scope.parent else uses[Global(found.path, found.name)]
        if own and not any(use.is_sure for use in own):
            kept.append((found, Refusal(Obstacle.MAY_BE_USED, found.name, *own[0][:2])))
        elif loading and not own:
            try:
                loading.prove(*found, _may_be_module(view, found))
            except RefusedError as error:
                kept.append((found, error.refusal))
                continue
            start = start_in(found.scope.module, found.statement)
            view.changes[found.path].imports[start].add(found.name)
    return kept


def _may_be_module(view: View, found: Unused) -> bool:
    """A name that was called, or used by itself, is none."""
    if re.match(r"[A-Z]|__", found.name):
        return False
    old = view.before.modules.load(found.path)
    heads = (parents_in(node) for node, _ in old.statements_at(old.positions_of([found.name])))
    return all(
        isinstance(parent, ast.Attribute)
        for parents in heads
        for node, parent in parents.items()
        if isinstance(node, ast.Name) and node.id == found.name
    )


def _orphaned(view: View, old: Module, new: Module) -> Iterator[Unused]:
    is_thorough, path = view.history.is_thorough, new.path
    if path.endswith(".pyi") or (path.endswith(("__init__.py", "conftest.py")) and not is_thorough):
        return
    for olds, scope in changed_scopes(old, new):
        imports = [node for node in scope.statements if isinstance(node, Import)]
        if not imports or isinstance(scope.node, ast.ClassDef):
            continue
        # An import that the prune added has no readers on disk.
        added = scope.bindings.keys() - {name for each in olds for name in each.bindings}
        lost = (frozenset.intersection(*map(names_read, olds)) | added) - names_read(scope)
        if not lost or reflects(scope):
            continue
        lost -= _collected(view, scope, lost) if "test" in path else set()
        blocks = [node for node in scope.statements if isinstance(node, ast.Try | ast.With)]
        tried = set(statements_in(blocks))
        for node in (node for node in imports if node not in tried):
            text = "".join(new.source.lines[node.lineno - 1 : end_of(node)[0]])
            marks = r"(?im)noqa(?!:)|noqa.*F401" if is_thorough else r"(?im)noqa|^\s*#"
            for alias in () if re.search(marks, text) else node.names:
                is_foreign = alias.name.partition(".")[0] not in OUTSIDE
                is_plain = isinstance(node, ast.Import) and is_foreign and not is_thorough
                found = Unused(scope, node, imported_as(alias))
                if found.name in lost and alias.asname != alias.name and not is_plain:
                    yield found


def _is_offered(view: View, found: Unused) -> bool:
    """A package offers its users the project's public names that it imports, or its `__all__`."""
    is_package = found.path.endswith("__init__.py") and not found.scope.parent
    if not is_package or found.name[0] == "_" or "__all__" in found.scope.bindings:
        return False
    in_compat = view.history.settings.in_compat
    targets = view.resolver.resolve(ast.Name(found.name), found.scope)
    homes = (
        t.path if isinstance(t, Global) else t.file
        for t in targets
        if t not in view.history.needless
    )
    return not in_compat(found.path) and any(home and not in_compat(home) for home in homes)


def _collected(view: View, scope: Scope, names: Iterable[str]) -> set[str]:
    """pytest takes tests, fixtures and hooks from a module without any code reading them."""
    found = {node.arg for node in ast.walk(scope.node) if isinstance(node, ast.arg)}
    for name in names:
        targets = view.resolver.resolve(ast.Name(name), scope)
        homes = ((view.modules.load(t.path), t.name) for t in targets if isinstance(t, Global))
        nodes = [node for home, own in homes for node in home.scope.bindings[own]]
        is_flag = nodes and all(isinstance(getattr(n, "value", 0), ast.Constant) for n in nodes)
        is_named = name != "pytest" and not is_flag and _COLLECTED.match(name)
        if is_named or any(_is_collected(node) for node in nodes):
            found.add(name)
    return found


def _is_collected(node: ast.stmt) -> bool:
    """A class is, if it can have tests of its own or from a base."""
    text = ast.unparse(node)
    is_bare = isinstance(node, ast.ClassDef) and not (node.bases or "def test" in text)
    return bool(_COLLECTED.match(text)) and not is_bare
