"""Search the callers of a function, and theirs in turn, for a handler. Calls go by their names."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from compat_lint.errors import UnreadableError
from compat_lint.index.python.flow import catches
from compat_lint.index.python.handlers import is_caught
from compat_lint.index.python.modules import Modules
from compat_lint.index.python.scopes import Import, Module, Scope, assigned_value, end_of, start_of
from compat_lint.index.python.search import stem_of
from compat_lint.index.python.usage import parents_in
from compat_lint.refusals import Obstacle, Refusal
from compat_lint.workspace.texts import Workspace

MAX_FUNCTIONS = 200

_IS_TEST = re.compile(r"(^|/)(tests?/|test_[^/]*$|[^/]*_test\.py$)")


class Callee(NamedTuple):
    """`name` is `f`, or `.f` for a method, or empty for the code that runs at import."""

    path: str
    name: str


class Call(NamedTuple):
    path: str
    line: int
    caller: str
    caught: tuple[ast.expr | None, ...]  # what each handler around it waits for


def callee_name(scope: Scope) -> str:
    """The name by which other code runs the statements of a scope."""
    while scope.parent and (scope.parent.in_function or not scope.is_function):
        scope = scope.parent
    name = str(getattr(scope.node, "name", ""))
    if not scope.parent or not isinstance(scope.parent.node, ast.ClassDef):
        return name
    return scope.parent.node.name if name in ("__init__", "__new__") else f".{name}"


class Callers:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.handler = cache(self._handler)
        self._calls = cache(self._find_calls)

    @cached_property
    def _modules(self) -> Modules:
        return Modules(self.workspace)

    def _handler(self, path: str, name: str, errors: Sequence[str]) -> Refusal | None:
        """A handler that could catch one of the errors. An empty name stands for any.

        A test counts only if it makes the call itself, and of a module only its direct imports.
        """
        first = Callee(path, name)
        queue = [first]
        for callee in queue:
            if len(queue) > MAX_FUNCTIONS:
                return Refusal(Obstacle.MANY_CALLERS)
            for call in self._calls(callee):
                if _IS_TEST.search(call.path) and callee != first:
                    continue
                pairs = ((error, caught) for error in errors for caught in call.caught)
                if any(is_caught(*pair) is not False for pair in pairs):
                    return Refusal(Obstacle.CAUGHT, "", call.path, call.line)
                caller = Callee(call.path, call.caller)
                if (callee.name or caller.name) and caller not in queue:
                    queue.append(caller)
        return None

    def _find_calls(self, callee: Callee) -> list[Call]:
        word = callee.name.lstrip(".") or stem_of(callee.path)
        if word.startswith("__"):
            return []
        paths = self.workspace.identifiers.files_with(word, "python")
        texts = {path: self.workspace.data(path) or b"" for path in paths}
        definition = re.compile(rb"(def|class) %s\b" % re.escape(word.encode()))
        namesakes = {path for path, data in texts.items() if definition.search(data)}
        namesakes.discard(callee.path)
        if callee.name.startswith(".") and namesakes:  # such as `forward`
            texts = {callee.path: texts.get(callee.path, b"")}
        calls: list[Call] = []
        for path in (path for path in texts if path not in namesakes or not callee.name):
            if not callee.name and b"except" not in texts[path] and b"suppress" not in texts[path]:
                continue
            try:
                calls += self._calls_in(self._modules.load(path), word, callee)
            except UnreadableError as error:
                calls.append(Call(path, error.line, "", (None,)))
        return calls

    def _is_outside(self, owner: ast.expr, scope: Scope) -> bool:
        """As `json` in `json.load`."""
        if not isinstance(owner, ast.Name):
            return False
        nodes = scope.home_of(owner.id).bindings.get(owner.id, ())
        path = scope.module.path
        return bool(nodes) and all(
            isinstance(node, ast.Import) and not self._modules.loaded_by(node, path)
            for node in nodes
        )

    def _calls_in(self, module: Module, word: str, callee: Callee) -> Iterator[Call]:
        for statement, scope in module.statements_at(module.positions_of([word])):
            if callee.name:
                for alias in _new_names(statement, word):  # its callers go by that name
                    yield Call(module.path, statement.lineno, alias, ())
                nodes = parents_in(statement)
                named = (n for n in nodes if isinstance(n, ast.Attribute) and n.attr == word)
                is_call = not all(self._is_outside(each.value, scope) for each in named)
                if not _is_a_variable(word, scope):
                    is_call |= any(isinstance(n, ast.Name) and n.id == callee.name for n in nodes)
            elif isinstance(statement, Import):
                is_call = callee.path in self._modules.loaded_by(statement, module.path)
            else:
                is_call = False
            if is_call:
                caught = tuple(caught_around(statement, scope))
                yield Call(module.path, statement.lineno, callee_name(scope), caught)


def _new_names(statement: ast.stmt, name: str) -> list[str]:
    """Those that `from m import name as other` or `other = m.name` binds."""
    match statement:
        case ast.ImportFrom(names=aliases):
            return [alias.asname for alias in aliases if alias.asname and alias.name == name]
        case ast.Assign([ast.Name(other)], ast.Name(last) | ast.Attribute(_, last)) if last == name:
            return [other]
    return []


def _is_a_variable(name: str, scope: Scope) -> bool:
    """Whether a function has a variable of its own, which it sets to a literal."""
    nodes = scope.bindings.get(name, ()) if scope.is_function and scope.owns(name) else ()
    literals = ast.Constant | ast.Tuple | ast.List | ast.Dict
    return bool(nodes) and all(isinstance(assigned_value(node), literals) for node in nodes)


def caught_around(node: ast.stmt | ast.expr, scope: Scope) -> Iterator[ast.expr | None]:
    """What the handlers around a node wait for. One that raises again lets nothing go on."""
    start = start_of(node)
    for outer, _ in scope.module.statements_at([start]):
        if not catches(outer) or start >= end_of(vars(outer)["body"][-1]):
            continue
        if isinstance(outer, ast.Try):
            yield from (h.type for h in outer.handlers if not isinstance(h.body[-1], ast.Raise))
        for item in getattr(outer, "items", ()):
            yield from getattr(item.context_expr, "args", None) or [None]
