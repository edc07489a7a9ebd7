"""What is left for a person once the prune is done."""

import ast
import re
from collections.abc import Iterator, Mapping
from itertools import takewhile
from operator import eq
from typing import Literal, NamedTuple

from compat_lint.fixes.cleanup import scopes_in, uses_in
from compat_lint.fixes.workspace import Workspace
from compat_lint.index.python.parse import STRING_OR_COMMENT
from compat_lint.index.python.scopes import Definition, Function, Module, end_of
from compat_lint.lint.window import outdated_guard
from compat_lint.model.floors import Declared
from compat_lint.model.plan import Plan
from compat_lint.model.project import Project
from compat_lint.model.reduction import Cut
from compat_lint.source import language_of, split_lines
from compat_lint.versions import show

_NOT_A_USE = re.compile(
    r"""\s*(#|from\s|import\s|(async\s+)?def\s|class\s|__all__|["']?\w+["']?,\s*$)"""
)
_INCLUDE = re.compile(r'(?m)^\s*#\s*include\s*[<"]([^>"\n]+)')


class Leftover(NamedTuple):
    """Lines are those of the pruned files."""

    kind: Literal["wrapper", "unused", "guard", "floor", "annotation"]
    path: str
    line: int
    message: str
    advice: str = ""
    sites: tuple[tuple[str, int], ...] = ()


def find(workspace: Workspace, plan: Plan, cuts: Mapping[str, list[Cut]]) -> list[Leftover]:
    lines = LineMap(workspace)
    from_plan = [*_guards(plan), *_annotations(plan)]
    return [
        *_wrappers(workspace, plan, cuts),
        *_unused_helpers(workspace),
        *_unused_files(workspace),
        *(left._replace(line=lines.after(left.path, left.line)) for left in from_plan),
    ]


class LineMap:
    """The line in the pruned file for a line of the original, and the other way round."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._lines: dict[str, list[list[str]]] = {}

    def _mapped(self, path: str, line: int, side: int) -> int:
        if path not in self.workspace.texts:
            return line
        if path not in self._lines:
            texts = self.workspace.before(path).text, self.workspace.text(path)
            self._lines[path] = [[line.strip() for line in split_lines(text)] for text in texts]
        ours, theirs = self._lines[path][side], self._lines[path][1 - side]
        for index in reversed(range(min(line, len(ours)))):
            twins = [number for number, text in enumerate(theirs, 1) if text == ours[index]]
            if ours[index] and len(twins) == ours.count(ours[index]):
                at = twins[ours[:index].count(ours[index])]
                if index == line - 1:
                    return at
                return at + _likest(ours[line - 1], theirs[at:]) if theirs[at:] else at
        return _likest(ours[line - 1], theirs) if theirs and line <= len(ours) else 1

    def after(self, path: str, line: int) -> int:
        return self._mapped(path, line, 0)

    def before(self, leftover: Leftover) -> Leftover:
        sites = tuple((path, self._mapped(path, line, 1)) for path, line in leftover.sites)
        return leftover._replace(line=self._mapped(leftover.path, leftover.line, 1), sites=sites)


def _likest(line: str, others: list[str]) -> int:
    """The number of the first among the nearest lines that begins most like this one."""
    shared = [len(list(takewhile(bool, map(eq, line, other)))) for other in others[:1000]]
    return shared.index(max(shared)) + 1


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
    workspace: Workspace, plan: Plan, cuts: Mapping[str, list[Cut]]
) -> Iterator[Leftover]:
    found = []
    for path in workspace.changed("python"):
        old = workspace.parsed(path, workspace.before(path).text)
        names = {scope: name for name, scope in scopes_in(old.scope)}
        new = dict(scopes_in(workspace.parsed(path).scope))
        notes = [note for note in plan.removed_notes if note.path == path]
        for scope in {old.scope.innermost(cut.site.span.line): None for cut in cuts.get(path, ())}:
            node = new[names[scope]].node if names[scope] in new else None
            is_reachable = "." not in names[scope] or plan.project.files[path].in_compat
            if isinstance(node, Function) and is_reachable and (fate := _what_is_left(node)):
                ours = (
                    n
                    for n in notes
                    if any(old.scope.innermost(c.span.line) is scope for c in n.checks)
                )
                advice = next((note.annotation.advice for note in ours), "")
                found.append(
                    (
                        node.name,
                        Leftover("wrapper", path, node.lineno, f"{names[scope]} {fate}", advice),
                    )
                )
    mentions = workspace.mentions({name for name, _ in found}, "python")
    for name, leftover in found:
        is_method = "." in leftover.message.split()[0]
        uses = ((path, n) for path, n, text in mentions[name] if _uses(text, name, is_method))
        yield leftover._replace(sites=tuple(dict.fromkeys(uses)))


def _uses(line: str, name: str, is_method: bool) -> bool:
    """Whether a line may use a function, and not only a namesake or the word."""
    chains = re.findall(rf"([\w.]*)\b{name}\b", STRING_OR_COMMENT.sub("", line))
    others = ("torch.", "paddle.", "triton.", *(() if is_method else ("self.",)))
    return not (all(chain.startswith(others) for chain in chains) or _NOT_A_USE.match(line))


def _imports(workspace: Workspace, module: Module) -> Iterator[tuple[str, str]]:
    """The project's files that a module imports, each with a name that it takes from it."""
    resolver = workspace.resolver
    for node in (node for _, scope in scopes_in(module.scope) for node in scope.statements):
        if isinstance(node, ast.ImportFrom):
            package = resolver.imported_from(node, module.path)
            found = [
                (resolver.submodule(package, a.name).file or package.file, a.name)
                for a in node.names
            ]
        else:
            aliases = node.names if isinstance(node, ast.Import) else []
            found = [(resolver.absolute(alias.name, module.path).file, "") for alias in aliases]
        yield from ((file, name) for file, name in found if file and file in resolver.paths)


def _lost_imports(workspace: Workspace, path: str) -> set[tuple[str, str]]:
    old, new = workspace.parsed(path, workspace.before(path).text), workspace.parsed(path)
    return set(_imports(workspace, old)) - set(_imports(workspace, new))


def _unused_helpers(workspace: Workspace) -> Iterator[Leftover]:
    candidates = set()
    for path in workspace.changed("python"):
        old, new = workspace.parsed(path, workspace.before(path).text), workspace.parsed(path)
        candidates |= {
            (path, name)
            for name in uses_in(old.tree) - uses_in(new.tree)
            if name in new.scope.bindings
        }
        candidates |= {(file, name) for file, name in _lost_imports(workspace, path) if name}
    mentions = workspace.mentions({name for _, name in candidates}, "python")
    for path, name in sorted(candidates):
        facts = workspace.project.files.get(path)
        if {file for file, _, _ in mentions[name]} != {path} or (
            facts and (facts.floors or facts.unreadable)
        ):
            continue
        module = (
            workspace.parsed(path)
            if path in workspace.texts
            else workspace.resolver.defining(path, name)
        )
        for node in module.scope.bindings.get(name, [])[:1] if module else ():
            elsewhere = (
                text
                for _, line, text in mentions[name]
                if not node.lineno <= line <= end_of(node)[0]
            )
            if isinstance(node, Definition | ast.Assign) and all(
                t.lstrip().startswith("#") for t in elsewhere
            ):
                yield Leftover(
                    "unused", path, node.lineno, f"nothing in the project uses {name} any more"
                )


def _unused_files(workspace: Workspace) -> Iterator[Leftover]:
    lost = {
        file for path in workspace.changed("python") for file, _ in _lost_imports(workspace, path)
    }
    for path in workspace.changed("cpp"):
        old, new = (
            set(_INCLUDE.findall(t)) for t in (workspace.before(path).text, workspace.text(path))
        )
        suffixes = tuple(f"/{name}" for name in old - new)
        lost.update(file for file in workspace.project.paths if f"/{file}".endswith(suffixes))
    for language in ("python", "cpp"):
        names = {
            file: file.rpartition("/")[2].removesuffix(".py")
            for file in lost
            if language_of(file) == language
        }
        mentions = workspace.mentions(set(names.values()) - {"__init__"}, language)
        for file, name in sorted(names.items()):
            facts = workspace.project.files.get(file)
            if (
                name in mentions
                and all(path == file for path, _, _ in mentions[name])
                and not (facts and facts.floors)
            ):
                yield Leftover("unused", file, 1, "nothing in the project uses this file any more")


def unraised(project: Project, raised: list[Declared]) -> Iterator[Leftover]:
    for declared in project.floors.declared:
        floor = project.minimums.get(declared.subject, ())
        if declared not in raised and declared.version < floor[: len(declared.version)]:
            message = f"{declared.label} could not be raised to {show(floor)}; edit it"
            yield Leftover("floor", declared.path, declared.line, message)


def _guards(plan: Plan) -> Iterator[Leftover]:
    for finding in outdated_guard(plan.project):
        if plan.wants(finding.path) and finding.subject in plan.floors:
            yield Leftover("guard", finding.path, finding.span.line, finding.message)


def _annotations(plan: Plan) -> Iterator[Leftover]:
    for note in plan.removed_notes:
        for check in note.checks[:1]:
            cut = plan.cuts.get(check.chain)
            if cut and (rest := cut.kept.get(check.arm)) and rest.value is None and note.versions:
                message = (
                    "part of this condition stays, "
                    f"but its annotation for {show(note.versions[0])} "
                    f"is gone. It said: {note.annotation.reason}"
                )
                yield Leftover(
                    "annotation", note.path, check.span.line, message, note.annotation.advice
                )
