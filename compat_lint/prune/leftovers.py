"""What is left for a person once the prune is done."""

import ast
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from compat_lint.config.subjects import NIGHTLIES
from compat_lint.facts import Annotation
from compat_lint.index.python.modules import Modules
from compat_lint.index.python.resolver import Global
from compat_lint.index.python.scopes import Definition, Function, Import, Module, Scope
from compat_lint.index.python.search import stem_of
from compat_lint.model.guards import outdated_guard
from compat_lint.model.plan import Plan
from compat_lint.model.project import Project
from compat_lint.model.splits import meaning_of_split
from compat_lint.prune.fixes.python.cleanup import definitions, imports
from compat_lint.prune.fixes.python.cleanup.scopes import changed_scopes
from compat_lint.prune.fixes.python.cleanup.view import View
from compat_lint.prune.fixes.python.simplify import stores
from compat_lint.prune.transaction import Changed
from compat_lint.versions import Version, show

_INCLUDE = re.compile(r'(?m)^\s*#\s*include\s*[<"]([^>"\n]+)')


class Leftover(NamedTuple):
    """Lines are those of the pruned files."""

    kind: Literal["wrapper", "unused", "guard", "floor", "annotation", "mention", "helper"]
    path: str
    line: int
    message: str
    advice: str = ""
    sites: tuple[tuple[str, int], ...] = ()
    note: Annotation | None = None  # that went with a wrapper's check

    def at(self, line_of: Callable[[str, int], int]) -> "Leftover":
        sites = tuple((path, line_of(path, line)) for path, line in self.sites)
        return self._replace(line=line_of(self.path, self.line), sites=sites)

    def after(self, changed: Changed) -> "Leftover":
        def moved(path: str, line: int) -> int:
            return max(bisect_right(changed[path], line), 1) if path in changed else line

        return self.at(moved)


class RemovedNote(NamedTuple):
    """An annotation that went, with the line of its check."""

    path: str
    line: int
    annotation: Annotation
    is_partial: bool  # part of its condition stays


def removed_notes(plan: Plan) -> Iterator[RemovedNote]:
    for note in plan.removed_notes:
        for check in note.checks[:1]:
            cut = plan.cuts.get(check.chain)
            rest = cut.kept.get(check.arm) if cut else None
            is_partial = bool(rest and rest.value is None and note.annotation.versions)
            yield RemovedNote(note.path, check.span.line, note.annotation, is_partial)


def find(
    project: Project,
    floors: Mapping[str, Version],
    view: View,
    notes: Sequence[RemovedNote],
    kept: imports.Kept,
) -> list[Leftover]:
    """`project` is the pruned one. `notes` have the lines of the files on disk."""
    return [
        *_wrappers(view, notes),
        *kept_imports(kept),
        *_unread_variables(view),
        *_unused_helpers(project, view),
        *_unused_modules(project, view),
        *_unused_headers(project),
        *(left for left in _guards(project, floors) if view.history.wants(left.path)),
        *_annotations(project, notes),
    ]


def _what_is_left(function: Function) -> str:
    body = function.body[1:] if ast.get_docstring(function) is not None else function.body
    match [node for node in body if not isinstance(node, ast.Import | ast.ImportFrom | ast.Pass)]:
        case [] | [ast.Return(None | ast.Constant(None))]:
            return "is now empty"
        case [ast.Return(ast.Constant(value))]:
            return f"now always returns {value!r}"
        case [ast.Return(ast.Call(callee)) | ast.Expr(ast.Call(callee))]:
            return f"now only forwards to {ast.unparse(callee)}"
    return ""


def _qualified_name(scope: Scope) -> str:
    if not (scope.parent and isinstance(scope.node, Definition)):
        return ""
    return f"{_qualified_name(scope.parent)}.{scope.node.name}".lstrip(".")


def _definition(module: Module, qualified_name: str) -> Definition | None:
    """The last one of that name."""
    scope = module.scope
    for name in qualified_name.split("."):
        nodes = [node for node in scope.bindings.get(name, ()) if isinstance(node, Definition)]
        if not nodes:
            return None
        scope = scope.child(nodes[-1])
    return nodes[-1]


def _wrappers(view: View, notes: Sequence[RemovedNote]) -> Iterator[Leftover]:
    found: list[tuple[Global, bool, Leftover]] = []
    for old, module in view.edited():
        path, settled = old.path, view.history.settled
        for scope in dict.fromkeys(map(old.scope.innermost, sorted(settled[path]))):
            name = _qualified_name(scope)
            node = _definition(module, name)
            is_reachable = "." not in name or view.history.settings.in_compat(path)
            was_one = (
                isinstance(scope.node, Function)
                and isinstance(node, Function)
                and ast.dump(scope.node) == ast.dump(node)
            )
            if (
                isinstance(node, Function)
                and is_reachable
                and not was_one
                and (fate := _what_is_left(node))
            ):
                ours = (n for n in notes if n.path == path and old.scope.innermost(n.line) is scope)
                note = next((note.annotation for note in ours), None)
                advice = note.advice if note else ""
                left = Leftover("wrapper", path, node.lineno, f"{name} {fate}", advice, note=note)
                found.append((Global(path, node.name), "." in name, left))
    uses = view.users.of([name for name, _, _ in found]) if found else {}
    for function, is_method, leftover in found:
        real = (
            u
            for u in uses[function]
            if u.is_in_code and u.reference and (is_method or u.reference.owner)
        )
        yield leftover._replace(sites=tuple(sorted({use[:2] for use in real})))


def _unread_variables(view: View) -> Iterator[Leftover]:
    for old, new in view.edited():
        for name, node in (
            each for scope in changed_scopes(old, new) for each in stores.unread(view, scope)
        ):
            if name[0] != "_" and isinstance(node, ast.Assign | ast.AnnAssign):
                message = f"{name} is no longer read, but computing or holding its value may matter"
                yield Leftover("unused", new.path, node.lineno, message)


def kept_imports(kept: imports.Kept) -> Iterator[Leftover]:
    for unused, refusal in kept:
        message = f"{unused.name} is no longer used here, but its import stays: {refusal}"
        yield Leftover("unused", unused.path, unused.statement.lineno, message)


def _imported(modules: Modules, module: Module) -> set[str]:
    nodes = (node for node, _ in module.scope.walk() if isinstance(node, Import))
    return {file for node in nodes for file in modules.loaded_by(node, module.path)}


def _is_plain(project: Project, path: str) -> bool:
    facts = project.files.get(path)
    return (
        not (facts and (facts.floors or facts.unreadable)) and path not in project.workspace.deleted
    )


def _unused_helpers(project: Project, view: View) -> Iterator[Leftover]:
    for path, name in definitions.orphaned(view):
        if _is_plain(project, path):
            line = view.modules.load(path).scope.bindings[name][0].lineno
            yield Leftover("unused", path, line, f"nothing in the project uses {name} any more")


def _unused_modules(project: Project, view: View) -> Iterator[Leftover]:
    before = view.before.modules
    lost = (_imported(before, old) - _imported(view.modules, new) for old, new in view.edited())
    for file in sorted(set[str]().union(*lost)):
        is_named = any(path != file for path, _ in view.users.files_with(stem_of(file)))
        if _is_plain(project, file) and not (is_named or file.endswith("__init__.py")):
            yield Leftover("unused", file, 1, "nothing in the project uses this file any more")


def _unused_headers(project: Project) -> Iterator[Leftover]:
    workspace, names = project.workspace, set[str]()
    for old, new, _ in map(workspace.drafts.__getitem__, workspace.changed("cpp")):
        names |= {*_INCLUDE.findall(old.text)} - {*_INCLUDE.findall(new.text)}
    suffixes = tuple(f"/{name}" for name in names)
    for file in (file for file in project.paths if f"/{file}".endswith(suffixes)):
        name = file.rpartition("/")[2]
        others = (path for path in workspace.identifiers.files_with(name, "cpp") if path != file)
        is_named = any(
            data is None or name.encode() in data for data in map(workspace.data, others)
        )
        if _is_plain(project, file) and not is_named:
            yield Leftover("unused", file, 1, "nothing in the project uses this file any more")


def _guards(project: Project, floors: Mapping[str, Version]) -> Iterator[Leftover]:
    for finding in outdated_guard(project):
        if finding.subject in floors:
            yield Leftover("guard", finding.path, finding.span.line, finding.message)
    for check in project.checks:
        support, space = project.support(check.path, floors), check.space
        floor = support.floors.get(check.subject)
        if floor and check.admits and (split := meaning_of_split(project, check)):
            message = f"the guard tests each part alone, so it is wrong on {show(split.wrong)}"
            yield Leftover("guard", check.path, check.span.line, message)
        if floor and check.is_guard and not support.released_only and check.threshold == floor:
            release = space.release(floor)
            admits = check.admits or next((way for way in check.likely[:2] if way & release), 0)
            nightlies = space.builds(release, NIGHTLIES) & check.reach
            if nightlies & ~admits and admits & release:
                message = (
                    f"the guard rejects the nightlies of {show(floor)}; compare only the release "
                    "numbers, or set released-only"
                )
                yield Leftover("guard", check.path, check.span.line, message)


def _annotations(project: Project, notes: Sequence[RemovedNote]) -> Iterator[Leftover]:
    for path, line, annotation, _ in (note for note in notes if note.is_partial):
        message = (
            f"part of this condition stays, but its annotation for {show(annotation.versions[0])} "
            f"is gone. It said: {annotation.reason}"
        )
        yield Leftover(
            "annotation", path, project.workspace.moved(path, line), message, annotation.advice
        )
