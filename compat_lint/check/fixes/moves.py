"""Move an `if` that only chooses between imports into a new module of `_compat`."""

import ast
import posixpath
import re
from typing import NamedTuple

from compat_lint.index.python.resolver import Global
from compat_lint.index.python.scopes import Import, Module, end_of, imported_as
from compat_lint.model.changes import Changes
from compat_lint.model.checks import Check
from compat_lint.model.project import Project
from compat_lint.prune.fixes.python.cleanup.view import View, start_in
from compat_lint.refusals import Obstacle, RefusedError
from compat_lint.source import Edit, Source
from compat_lint.versions import show


class Move(NamedTuple):
    """What the new module gets."""

    path: str
    imports: list[str]
    code: str
    names: list[str]


def move_switch(view: View, project: Project, check: Check, changes: Changes) -> Move:
    module = view.modules.load(check.path)
    switch = next(node for node in module.tree.body if node.lineno == check.chain.site.span.line)
    assert isinstance(switch, ast.If) and check.threshold
    package = view.modules.top_package(check.path)
    stem = posixpath.basename(check.path.removesuffix("/__init__.py")).removesuffix(".py")
    path = f"{package}/_compat/{stem}_imports.py"
    new, old = (_origins(module, package, arm) for arm in (switch.body, switch.orelse))
    has_home = project.workspace.exists(f"{package}/_compat/__init__.py")
    if not has_home or project.workspace.exists(path) or new.keys() != old.keys() or "*" in new:
        raise RefusedError(Obstacle.NOT_REWRITTEN)
    read = sorted({node.id for node in ast.walk(switch.test) if isinstance(node, ast.Name)})
    needed = [(name, _only_import(module, name)) for name in read if name in module.scope.bindings]
    start = start_in(module, switch)
    changes.statements.add(start)
    target = f"{posixpath.basename(package)}._compat.{stem}_imports"
    changes.inserted[start].append(f"from {target} import {', '.join(sorted(new))}")
    for name, node in needed:
        lines = {line for line, _ in module.positions_of([name])}
        lines -= {
            *range(switch.lineno, end_of(switch)[0] + 1),
            *range(node.lineno, end_of(node)[0] + 1),
        }
        (uses,) = view.users.of([Global(check.path, name)]).values()
        if not lines and all(use.path == check.path for use in uses):
            changes.imports[start_in(module, node)].add(name)
    imports = [_spelt(module, package, node, name) for name, node in needed]
    if not check.likely.true & check.space.release(check.threshold):
        new, old = old, new
    code = _absolute(module, package, switch)
    return Move(path, imports, _annotation(project, check, new, old) + code, sorted(new))


def _only_import(module: Module, name: str) -> Import:
    match module.scope.bindings[name]:
        case [ast.Import() | ast.ImportFrom() as node] if node in module.tree.body:
            return node
    raise RefusedError(Obstacle.NOT_REWRITTEN)


def _source_of(module: Module, package: str, node: ast.ImportFrom) -> str:
    """The module that an import names, from the top of the package."""
    inside = module.path.removeprefix(posixpath.dirname(package)).strip("/").split("/")
    return ".".join([*(inside[: -node.level] if node.level else ()), *filter(None, [node.module])])


def _origins(module: Module, package: str, arm: list[ast.stmt]) -> dict[str, str]:
    """For each name that an arm binds, the dotted name of what it gets."""
    found: dict[str, str] = {}
    for node in (node for node in arm if isinstance(node, Import)):
        prefix = f"{_source_of(module, package, node)}." if isinstance(node, ast.ImportFrom) else ""
        found |= {imported_as(alias): prefix + alias.name for alias in node.names}
        if not prefix and any("." in alias.name and not alias.asname for alias in node.names):
            raise RefusedError(Obstacle.NOT_REWRITTEN)
    return found


def _spelt(module: Module, package: str, node: Import, name: str) -> str:
    names = [alias for alias in node.names if imported_as(alias) == name]
    if isinstance(node, ast.Import):
        return ast.unparse(ast.Import(names))
    return ast.unparse(ast.ImportFrom(_source_of(module, package, node), names, 0))


def _absolute(module: Module, package: str, switch: ast.If) -> str:
    source, edits = module.source, []
    for node in (*switch.body, *switch.orelse):
        if isinstance(node, ast.ImportFrom) and node.level:
            dots = re.compile(r"\.[\w.]*").search(source.text, *source.offsets(module.span(node)))
            assert dots
            edits.append(Edit(*dots.span(), _source_of(module, package, node)))
    lines = Source(source.edited(edits)).lines[switch.lineno - 1 : end_of(switch)[0]]
    return "".join(line.rstrip("\r\n") + "\n" for line in lines)


def _annotation(project: Project, check: Check, new: dict[str, str], old: dict[str, str]) -> str:
    """Its reason is the one that was written, or else just what the code shows."""
    assert check.threshold
    subject = "" if check.subject == project.primary else f"{check.subject} "
    shown = "; ".join(
        f"{new[name]} in place of {old[name]}" for name in new if new[name] != old[name]
    )
    reason = next((note.reason for note in check.annotations if note.reason), shown)
    return (
        f"# COMPAT({subject}>= {show(check.threshold)}): {reason}\n"
        f"# CAN REMOVE when MIN_SUPPORTED >= {check.threshold}\n"
    )


def module_text(moves: list[Move], origin: str) -> str:
    lines = {line for move in moves for line in move.imports}
    imports = "".join(f"{line}\n" for line in sorted(lines, key=lambda t: (t[0] == "f", t)))
    head = f'"""The imports of {posixpath.basename(origin)} that depend on the version."""\n'
    names = ", ".join(f'"{name}"' for name in sorted({n for move in moves for n in move.names}))
    return "\n".join([head, imports, *(move.code for move in moves), f"__all__ = [{names}]\n"])
