"""Fold the tests of each top-level name to which the prune has left one value, in any file."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from compat_lint.facts import Binding, Span
from compat_lint.index.python.flow import is_handled
from compat_lint.index.python.references import Access
from compat_lint.index.python.resolver import Global
from compat_lint.index.python.scopes import Import, Scope, assigned_value, dotted_name
from compat_lint.prune.fixes.python.cleanup.scopes import changed_scopes
from compat_lint.prune.fixes.python.cleanup.view import Spot, View
from compat_lint.prune.fixes.python.simplify.folding import folded
from compat_lint.prune.fixes.python.simplify.known import (
    Variable,
    newly_bound_once,
    results_of_tests,
)


def fold_tests(view: View) -> None:
    candidates = dict(_candidates(view))
    results: dict[Global, list[tuple[Spot, Span, bool]]] = {}
    for name, uses in view.users.everywhere(candidates).items():
        references = [use.reference for use in uses if use.reference]
        if len(references) < len(uses) or any(
            each.access in (Access.WRITE, Access.STRING) for each in references
        ):
            continue
        variable = candidates[name]
        meaning = view.resolver.resolve(ast.Name(name.name), variable.scope)
        reads = [
            Spot.of(each.scope.module, each.node)
            for each in references
            if isinstance(each.node, ast.Name | ast.Attribute) and each.name
            if view.may_edit(each.scope.module.path) and not each.has_member
            if view.resolver.resolve(each.node, each.scope) == meaning
            if _is_sure(view, each.node, each.scope, variable)
        ]
        if found := list(results_of_tests(view, variable._replace(reads=reads))):
            results[name] = found
    bindings = {Binding(*name, "value"): name for name in results}
    for patch in view.history.session.patches_of(bindings) if bindings else ():
        results.pop(bindings[patch.binding], None)
    values: dict[str, dict[Span, bool]] = defaultdict(dict)
    for read, span, value in (each for found in results.values() for each in found):
        values[read.module.path][span] = value
    for path, known in values.items():
        view.cuts[path] += folded(view, view.modules.load(path), known)


def _is_sure(view: View, read: ast.expr, scope: Scope, variable: Variable) -> bool:
    """Whether a name is the variable itself, or comes by imports that can mean nothing else."""
    module, root = scope.module, dotted_name(read).partition(".")[0]
    home = scope.home_of(root)
    if home is variable.scope and isinstance(read, ast.Name):
        return True
    bindings = view.modules.bindings(home, root)
    if not bindings or root in home.parameters or root in module.outer_writes:
        return False
    for node in bindings:
        if not isinstance(node, Import) or is_handled(node, home):
            return False
        is_from = isinstance(node, ast.ImportFrom)
        names = [vars(node)["module"]] if is_from else [alias.name for alias in node.names]
        is_relative = isinstance(node, ast.ImportFrom) and node.level
        if not (is_relative or all(view.modules.is_sure(name, module.path) for name in names)):
            return False
    return True


def _candidates(view: View) -> Iterator[tuple[Global, Variable]]:
    """A boolean, or a name that used to be None where a subject lacked it."""
    for old, new in view.edited():
        changed = changed_scopes(old, new)[0]
        for name in sorted(
            new.scope.bindings.keys() & old.scope.bindings.keys() - new.outer_writes.keys()
        ):
            node = newly_bound_once(view, changed, name)
            if not node or node not in new.tree.body or name.startswith("__"):
                continue
            value = assigned_value(node)
            is_flag = isinstance(value, ast.Constant) and isinstance(value.value, bool | None)
            earlier = (each for before in old.scope.bindings[name] for each in ast.walk(before))
            if is_flag or (
                (value or isinstance(node, Import))
                and any(isinstance(each, ast.Constant) and each.value is None for each in earlier)
            ):
                yield Global(new.path, name), Variable(name, node, new.scope, ())
