"""What is left for a person once the prune is done."""

import ast
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from compat_lint.config.subjects import NIGHTLIES
from compat_lint.facts import Annotation
from compat_lint.fixes.unused import Orphans
from compat_lint.index.python.resolver import Global
from compat_lint.index.python.scopes import Definition, Function, Import, Module, end_of, start_of
from compat_lint.index.python.search import stem_of
from compat_lint.index.python.users import Use, names_read
from compat_lint.lint.window import outdated_guard
from compat_lint.model.plan import Plan
from compat_lint.model.project import Project
from compat_lint.versions import Version, show

_INCLUDE = re.compile(r'(?m)^\s*#\s*include\s*[<"]([^>"\n]+)')


class Leftover(NamedTuple):
    """Lines are those of the pruned files."""

    kind: Literal["wrapper", "unused", "guard", "floor", "annotation", "mention"]
    path: str
    line: int
    message: str
    advice: str = ""
    sites: tuple[tuple[str, int], ...] = ()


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
    wants: Callable[[str], bool],
    orphans: Orphans,
    settled: Mapping[str, Collection[int]],
    notes: Sequence[RemovedNote],
) -> list[Leftover]:
    """`project` is the pruned one. `settled` and `notes` have the lines of the files on disk."""
    return [
        *_wrappers(project, orphans, settled, notes),
        *_kept_imports(orphans),
        *_unused_helpers(project, orphans),
        *_unused_modules(project, orphans),
        *_unused_headers(project),
        *(left for left in _guards(project, floors) if wants(left.path)),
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


def _wrappers(
    project: Project,
    orphans: Orphans,
    settled: Mapping[str, Collection[int]],
    notes: Sequence[RemovedNote],
) -> Iterator[Leftover]:
    found: list[tuple[Global, bool, Leftover]] = []
    for path, old in orphans.originals.items():
        names = {scope: name for name, scope in old.scope.nested()}
        new = dict(orphans.modules.load(path).scope.nested())
        for scope in dict.fromkeys(map(old.scope.innermost, sorted(settled[path]))):
            name = names[scope]
            node = new[name].node if name in new else None
            is_reachable = "." not in name or project.settings.in_compat(path)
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
                advice = next((note.annotation.advice for note in ours), "")
                left = Leftover("wrapper", path, node.lineno, f"{name} {fate}", advice)
                found.append((Global(path, node.name), "." in name, left))
    uses = orphans.users.of([name for name, _, _ in found]) if found else {}
    for function, is_method, leftover in found:
        real = (
            u
            for u in uses[function]
            if u.is_in_code and u.reference and (is_method or u.reference.owner)
        )
        yield leftover._replace(sites=tuple(sorted({use[:2] for use in real})))


def _kept_imports(orphans: Orphans) -> Iterator[Leftover]:
    for unused, refusal in orphans.kept:
        message = f"{unused.name} is no longer used here, but its import stays: {refusal}"
        yield Leftover("unused", unused.path, unused.statement.lineno, message)


def _imported(orphans: Orphans, module: Module) -> set[Global]:
    """The project's files that a module imports, each with a name that it takes from it."""
    nodes = [node for node, _ in module.scope.walk() if isinstance(node, Import)]
    return {
        Global(file, alias.name if isinstance(node, ast.ImportFrom) else "")
        for node in nodes
        for file in orphans.modules.loaded_by(node, module.path)
        for alias in node.names
    }


def _lost_imports(orphans: Orphans, path: str) -> set[Global]:
    return _imported(orphans, orphans.originals[path]) - _imported(
        orphans, orphans.modules.load(path)
    )


def _is_plain(project: Project, path: str) -> bool:
    facts = project.files.get(path)
    return not (facts and (facts.floors or facts.unreadable))


def _unused_helpers(project: Project, orphans: Orphans) -> Iterator[Leftover]:
    lost: set[Global] = set()
    for path, old in orphans.originals.items():
        lost |= {Global(path, name) for name in old.scope.bindings.keys() & names_read(old.scope)}
        lost -= {Global(path, name) for name in names_read(orphans.modules.load(path).scope)}
        lost |= _lost_imports(orphans, path)
    definitions = {
        name: node
        for name in sorted(lost)
        if _is_plain(project, name.path) and (module := orphans.modules.defining(*name))
        for node in module.scope.bindings.get(name.name, [])[:1]
        if isinstance(node, Definition | ast.Assign)
    }
    uses = orphans.users.of(list(definitions)) if definitions else {}
    for name, node in definitions.items():

        def is_inside(use: Use, node: ast.stmt = node, path: str = name.path) -> bool:
            return use.path == path and start_of(node)[0] <= use.line <= end_of(node)[0]

        if all(map(is_inside, uses[name])):
            message = f"nothing in the project uses {name.name} any more"
            yield Leftover("unused", name.path, node.lineno, message)


def _unused_modules(project: Project, orphans: Orphans) -> Iterator[Leftover]:
    lost = {name.path for path in orphans.originals for name in _lost_imports(orphans, path)}
    for file in sorted(lost):
        word = re.compile(rb"%s\b" % re.escape(stem_of(file)).encode())
        others = (data for path, data in orphans.users.contents if path != file)
        is_named = any(data is None or word.search(data) for data in others)
        if _is_plain(project, file) and not (is_named or file.endswith("__init__.py")):
            yield Leftover("unused", file, 1, "nothing in the project uses this file any more")


def _unused_headers(project: Project) -> Iterator[Leftover]:
    workspace, names = project.workspace, set[str]()
    for old, new, _ in map(workspace.drafts.__getitem__, workspace.changed("cpp")):
        names |= {*_INCLUDE.findall(old.text)} - {*_INCLUDE.findall(new.text)}
    suffixes = tuple(f"/{name}" for name in names)
    lost = {
        file: file.rpartition("/")[2].encode()
        for file in project.paths
        if f"/{file}".endswith(suffixes)
    }
    for path, data in workspace.contents("cpp") if lost else ():
        lost = {
            file: name for file, name in lost.items() if file == path or name not in (data or name)
        }
    for file in (file for file in lost if _is_plain(project, file)):
        yield Leftover("unused", file, 1, "nothing in the project uses this file any more")


def _guards(project: Project, floors: Mapping[str, Version]) -> Iterator[Leftover]:
    for finding in outdated_guard(project):
        if finding.subject in floors:
            yield Leftover("guard", finding.path, finding.span.line, finding.message)
    for check in project.checks:
        support, space = project.support(check.path, floors), check.space
        floor = support.floors.get(check.subject)
        if floor and check.admits and not support.released_only and check.threshold == floor:
            nightlies = space.builds(space.release(floor), NIGHTLIES) & check.reach
            if nightlies & ~check.admits and check.admits & space.release(floor):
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
