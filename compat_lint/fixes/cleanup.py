"""Remove the imports and the private flags that the prune itself left unused."""

import ast
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from compat_lint.errors import UnreadableError
from compat_lint.fixes.workspace import Workspace
from compat_lint.index.python.parse import hidden_names
from compat_lint.index.python.scopes import (
    Definition,
    Module,
    Scope,
    end_of,
    imported_as,
    statements_in,
)
from compat_lint.model.reduction import Cut

Removals = dict[str, dict[tuple[int, int], set[str]]]  # by path, then by the statement's position


class Unused(NamedTuple):
    module: Module
    statement: ast.stmt
    name: str
    is_local: bool


def scopes_in(scope: Scope, name: str = "") -> Iterator[tuple[str, Scope]]:
    """A scope and all inside it, by qualified name."""
    yield name, scope
    for node in scope.statements:
        if isinstance(node, Definition):
            yield from scopes_in(scope.child(node), f"{name}.{node.name}".lstrip("."))


def uses_in(tree: ast.AST, *, with_strings: bool = True) -> Counter[str]:
    """How often each name is read. A string that could be an annotation or an export counts."""
    uses: Counter[str] = Counter()
    for node in ast.walk(tree):
        match node:
            case ast.Name(name, ast.Load() | ast.Del()) | ast.AugAssign(ast.Name(name)):
                uses[name] += 1
            case ast.Global(names) | ast.Nonlocal(names):
                uses.update(names)
            case ast.Constant(str(text)) if (
                with_strings and len(text) < 200 and not re.search(r"\w \w|\n", text)
            ):
                uses.update(re.findall(r"(?<![.\w])[^\W\d]\w*", text))
    return uses


def _removals(unused: Iterable[Unused]) -> Removals:
    removals: Removals = defaultdict(lambda: defaultdict(set))
    for module, statement, name, _ in unused:
        removals[module.path][module.span(statement).start].add(name)
    return removals


def unused_imports(workspace: Workspace) -> Removals:
    paths = (p for p in workspace.changed("python") if not p.endswith(("__init__.py", ".pyi")))
    unused = [found for path in paths for found in _newly_unused(workspace, path)]
    stems = {found.module.path: _stem(found.module.path) for found in unused if not found.is_local}
    mentions = workspace.mentions(set(stems.values()), "python")
    return _removals(
        found
        for found in unused
        if found.is_local
        or not any(
            _takes(workspace, path, found.module.path, found.name)
            for path in {path for path, _, _ in mentions[stems[found.module.path]]}
            - {found.module.path}
        )
    )


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def _newly_unused(workspace: Workspace, path: str) -> Iterator[Unused]:
    old, new = workspace.parsed(path, workspace.before(path).text), workspace.parsed(path)
    earlier: dict[str, list[Scope]] = defaultdict(list)
    for name, scope in scopes_in(old.scope):
        earlier[name].append(scope)
    for name, scope in scopes_in(new.scope):
        imports = [n for n in scope.statements if isinstance(n, ast.Import | ast.ImportFrom)]
        if not imports or isinstance(scope.node, ast.ClassDef):
            continue
        now = uses_in(scope.node) + Counter(hidden_names(new.tree))
        lost = set.intersection(*(set(uses_in(s.node)) for s in earlier[name] or [scope])) - set(
            now
        )
        if now.keys() & {"globals", "locals", "eval", "exec"}:
            continue
        tried = {
            n
            for node in scope.statements
            if hasattr(node, "handlers")
            for n in statements_in([node])
        }
        for node in imports:
            text = "".join(new.source.lines[node.lineno - 1 : end_of(node)[0]])
            for alias in (
                node.names if node not in tried and not re.search(r"(?im)noqa|^\s*#", text) else ()
            ):
                is_plain = (
                    isinstance(node, ast.Import)
                    and alias.name.split(".")[0] not in sys.stdlib_module_names
                )
                if imported_as(alias) in lost and alias.asname != alias.name and not is_plain:
                    yield Unused(new, node, imported_as(alias), scope.is_function)


def _takes(workspace: Workspace, user: str, path: str, name: str) -> bool:
    """Whether one file may get a name from the module at `path`."""
    try:
        text = workspace.texts.get(user) or workspace.resolver.source(user).text
        if name not in text and not re.search(r"import\s*\*", text):
            return False
        module = workspace.parsed(user, text)
    except UnreadableError:
        return True
    resolver, holds_module = workspace.resolver, False
    for node in ast.walk(module.tree):
        if isinstance(node, ast.ImportFrom):
            package = resolver.imported_from(node, user)
            names = {alias.name for alias in node.names}
            is_ours = package.file == path or (
                not package.file and package.name.endswith(_stem(path))
            )
            if is_ours and names & {name, "*"}:
                return True
            holds_module |= _stem(path) in names
        elif isinstance(node, ast.Import):
            holds_module |= any(alias.name.endswith(_stem(path)) for alias in node.names)
    pattern = (
        rf"[.\"']{re.escape(name)}\b"
        if holds_module
        else rf"\b{re.escape(_stem(path))}\.{re.escape(name)}\b"
    )
    return bool(re.search(pattern, text))


def unused_flags(workspace: Workspace, cuts: Mapping[str, list[Cut]]) -> Removals:
    found = [
        flag
        for path in workspace.changed("python")
        for flag in _flags(workspace, path, cuts.get(path, []))
    ]
    mentions = workspace.mentions({flag.name for flag in found if not flag.is_local}, "python")
    return _removals(
        flag
        for flag in found
        if flag.is_local or all(path == flag.module.path for path, _, _ in mentions[flag.name])
    )


def _assigned(node: ast.stmt) -> tuple[str, ast.expr] | None:
    match node:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
            ast.Name(name), _, ast.expr() as value
        ):
            return name, value
    return None


def _flags(workspace: Workspace, path: str, cuts: list[Cut]) -> Iterator[Unused]:
    """Private names that held a settled check, and that their own file no longer reads."""
    old, new = workspace.parsed(path, workspace.before(path).text), workspace.parsed(path)
    lines = {line for cut in cuts for line in range(cut.site.span.line, cut.site.span.end_line + 1)}
    settled = {
        (qualified, assigned[0])
        for qualified, scope in scopes_in(old.scope)
        for node in scope.statements
        if (assigned := _assigned(node))
        and not lines.isdisjoint(range(node.lineno, end_of(node)[0] + 1))
    }
    for qualified, scope in scopes_in(new.scope):
        for name, nodes in scope.bindings.items():
            is_private = scope.is_function or (
                not scope.parent and name.startswith("_") and not name.endswith("__")
            )
            if (
                (qualified, name) not in settled
                or not is_private
                or name in (*scope.declared, *scope.parameters)
            ):
                continue
            values = (assigned and assigned[1] for assigned in map(_assigned, nodes))
            uses = uses_in(scope.node, with_strings=not scope.is_function)
            uses.update(hidden_names(new.tree))
            is_constant = all(
                isinstance(v, ast.Constant) and isinstance(v.value, bool) for v in values
            )
            if is_constant and not uses.keys() & {
                name,
                "globals",
                "locals",
                "vars",
                "eval",
                "exec",
            }:
                yield from (Unused(new, node, name, scope.is_function) for node in nodes)
