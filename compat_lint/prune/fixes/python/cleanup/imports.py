"""The imports that the prune itself left unused."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from compat_lint.index.python.flow import catches
from compat_lint.index.python.modules import OUTSIDE
from compat_lint.index.python.reads import is_read, reading_of
from compat_lint.index.python.references import ANY, Access
from compat_lint.index.python.resolver import Global
from compat_lint.index.python.scopes import (
    Function,
    Import,
    Module,
    Scope,
    bound_by,
    end_of,
    imported_as,
    parameters_of,
    start_of,
    statements_in,
)
from compat_lint.index.python.search import stem_of
from compat_lint.index.python.usage import parents_in
from compat_lint.index.python.users import Use
from compat_lint.prune.fixes.python.cleanup.scopes import changed_scopes, reflects, spelt_less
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


Kept = list[tuple[Unused, Refusal]]


def remove_unused(view: View) -> Kept:
    """Also gives those that have to stay."""
    kept, free = Kept(), []
    for found in (each for pair in view.edited() for each in _orphaned(view, *pair)):
        if obstacle := _obstacle(view, found):
            kept.append((found, Refusal(obstacle, found.name)))
        else:
            free.append(found)
    return kept + remove(view, free)


def remove_optional(view: View) -> None:
    """A `try` that only imports names and sets fallbacks, none of which is read any more."""
    for old, new in view.edited():
        for node in (node for node in new.tree.body if _only_imports(node)):
            inside = list(statements_in([node]))[1:]
            names = {name for each in inside for name in bound_by(each)}
            is_alone = all(set(new.scope.bindings[name]) <= set(inside) for name in names)
            was_read = any(is_read(old.scope, name) for name in names & spelt_less(old, new))
            if not (was_read and is_alone) or any(is_read(new.scope, name) for name in names):
                continue
            imported = [
                Unused(new.scope, each, imported_as(alias))
                for each in inside
                if isinstance(each, Import)
                for alias in each.names
            ]
            uses = view.users.of([Global(new.path, name) for name in sorted(names)])
            if any(uses.values()) or any(
                _is_offered(view, each) or _is_marked(each) for each in imported
            ):
                continue
            loading = view.python.loading_by_evidence()
            with suppress(RefusedError):
                for each in imported:
                    loading.prove(*each, may_be_module=_may_be_module(view, each), is_awaited=False)
                view.remove(new, node)
                for name in sorted(
                    n for n in names - {each.name for each in imported} if n[0] != "_"
                ):
                    view.report("name", name, new.path, node.lineno)


def _only_imports(node: ast.stmt) -> bool:
    if not isinstance(node, ast.Try):
        return False
    inside = list(statements_in([node]))[1:]
    constants = [each for each in inside if isinstance(each, ast.Assign)]
    return (
        all(isinstance(each, Import | ast.Pass | ast.Assign) for each in inside)
        and all(
            isinstance(each.value, ast.Constant | ast.Name)
            and isinstance(each.targets[0], ast.Name)
            for each in constants
        )
        and not any("*" in bound_by(each) for each in inside)
    )


def remove(view: View, candidates: Collection[Unused]) -> Kept:
    """Remove the imports that no other file takes from theirs, and that load nothing needed."""
    shared = {Global(c.path, c.name) for c in candidates if not c.scope.parent}
    uses = view.users.of(sorted(shared)) if shared else {}
    python, kept = view.python, []
    loading = python.loading_by_evidence() if view.history.is_thorough else python.loading()
    for found in candidates:
        own = [] if found.scope.parent else uses[Global(found.path, found.name)]
        if view.history.is_thorough:
            own = [use for use in own if _is_evidence(view, use, found)]
        if sure := [use for use in own if use.is_sure]:
            kept.append((found, Refusal(Obstacle.TAKEN, found.name, *sure[0][:2])))
        elif own:
            kept.append((found, Refusal(Obstacle.MAY_BE_USED, found.name, *own[0][:2])))
        else:
            try:
                loading.prove(*found, _may_be_module(view, found))
            except RefusedError as error:
                kept.append((found, error.refusal))
                continue
            start = start_in(found.scope.module, found.statement)
            view.changes[found.path].imports[start].add(found.name)
    return kept


def _is_evidence(view: View, use: Use, found: Unused) -> bool:
    """Whether it shows that an imported name is taken from its importer, and not just could be."""
    if not use.reference:
        return True
    if use.is_star:
        passed_on = Global(use.path, found.name)
        return not all(each.is_star for each in view.users.everywhere([passed_on])[passed_on])
    if use.reference.name == ANY:
        # In the module itself, a variable with the module's name is something else.
        return use.path != found.path or ast.unparse(use.reference.node) != stem_of(found.path)
    return use.is_sure or use.reference.access is not Access.STRING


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
    """The imports that lost their last use."""
    for olds, scope in () if new.path.endswith(".pyi") else changed_scopes(old, new):
        imports = [node for node in scope.statements if isinstance(node, Import)]
        if not imports or isinstance(scope.node, ast.ClassDef):
            continue
        # An import that the prune added has no readers on disk.
        added = scope.bindings.keys() - {name for each in olds for name in each.bindings}
        names = {imported_as(alias) for node in imports for alias in node.names}
        read = {n for n in names & spelt_less(old, new) if all(is_read(each, n) for each in olds)}
        if view.history.is_thorough and not view.history.settings.in_compat(new.path):
            read |= _hidden_by_fallbacks(olds, scope, imports)
        lost = {name for name in read | (names & added) if not is_read(scope, name)}
        if not lost or reflects(scope):
            continue
        lost -= _collected(view, scope, lost) if "test" in new.path else set()
        for node in imports:
            for alias in node.names:
                found = Unused(scope, node, imported_as(alias))
                if found.name in lost and alias.asname != alias.name and not _is_marked(found):
                    yield found


def _hidden_by_fallbacks(olds: list[Scope], scope: Scope, imports: list[Import]) -> set[str]:
    """The names that a fallback bound too, of the imports that are there for some other name."""
    lists = ([imported_as(alias) for alias in node.names] for node in imports)
    return {
        name
        for names in lists
        for name in names
        if all(len(old.bindings.get(name, ())) > len(scope.bindings.get(name, ())) for old in olds)
        and any(is_read(scope, other) for other in names)
    }


def _text_of(found: Unused) -> str:
    node = found.statement
    return "".join(found.scope.module.source.lines[node.lineno - 1 : end_of(node)[0]])


def _is_marked(found: Unused) -> bool:
    return bool(re.search(r"(?i)noqa(?!:)|noqa.*F401", _text_of(found)))


def _obstacle(view: View, found: Unused) -> Obstacle | None:
    """Why an import stays whatever it loads."""
    scope, node, name = found
    if any(
        isinstance(outer, ast.Try) or catches(outer)
        for outer, inner in scope.module.statements_at([start_of(node)])
        if inner is scope
    ):
        return Obstacle.HANDLED
    if _is_offered(view, found):
        return Obstacle.OFFERED
    if re.search(
        rf"""["'][^"'\n]*(?<![\w./-]){name}(\(|\.\w)""", scope.module.source.text
    ) and reading_of(scope, name):
        return Obstacle.MAY_BE_USED
    if view.history.is_thorough:
        return None
    is_foreign = isinstance(node, ast.Import) and not all(
        alias.name.partition(".")[0] in OUTSIDE
        for alias in node.names
        if imported_as(alias) == name
    )
    is_special = found.path.endswith(("__init__.py", "conftest.py"))
    is_noted = re.search(r"(?im)noqa|^\s*#", _text_of(found))
    return Obstacle.FOR_THOROUGH if is_foreign or is_special or is_noted else None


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
    heads = (node for node, _ in scope.module.statements_at(scope.module.positions_of(names)))
    found = {
        name for node in heads if isinstance(node, Function) for name in parameters_of(node.args)
    }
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
    bases = [ast.unparse(base) for base in getattr(node, "bases", ())]
    may_inherit = not all(base.endswith(("Error", "Exception")) for base in bases)
    is_bare = isinstance(node, ast.ClassDef) and not (may_inherit or "def test" in text)
    return bool(_COLLECTED.match(text)) and not is_bare
