"""The imports and the private flags that the prune itself left unused."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from compat_lint.config.settings import Settings
from compat_lint.frontends.python.reader import PythonReader
from compat_lint.frontends.python.top_level import TopLevel
from compat_lint.index.python.modules import OUTSIDE
from compat_lint.index.python.resolver import Global
from compat_lint.index.python.scopes import (
    Import,
    Module,
    Scope,
    end_of,
    imported_as,
    statements_in,
    targets_of,
)
from compat_lint.index.python.users import Users, names_read
from compat_lint.prove.python.imports import Loading
from compat_lint.refusals import Obstacle, Refusal, RefusedError
from compat_lint.workspace.texts import Workspace

_PRIVATE = re.compile(r"_\w*(?<!__)")
_COLLECTED = re.compile(r"(?i)test|pytest|set_?up|tear_?down|(@.*\s)*(class |@.*fixture)")

Removals = dict[tuple[int, int], set[str]]  # the names that go, by their statement's position


class Unused(NamedTuple):
    scope: Scope
    statement: ast.stmt
    name: str

    @property
    def path(self) -> str:
        return self.scope.module.path


class Orphans:
    """One look at the edited project. `originals` are the changed modules as they are on disk."""

    def __init__(
        self, settings: Settings, workspace: Workspace, originals: dict[str, Module]
    ) -> None:
        self.workspace = workspace
        self.originals = originals
        self.reader = PythonReader(settings, workspace)
        self.modules = self.reader.modules
        self.kept: list[tuple[Unused, Refusal]] = []  # unused imports that have to stay

    @cached_property
    def users(self) -> Users:
        return Users(self.reader.resolver)

    @cached_property
    def _loading(self) -> Loading:
        installed = self.reader.prover.present
        top_level = TopLevel(self.reader.interpreter, installed)
        return Loading(self.users, installed, cache(top_level.first_effect))

    def find(self, settled: Mapping[str, Collection[int]]) -> dict[str, Removals]:
        """`settled` has the original lines on which checks were settled."""
        candidates = [
            found
            for path in self.originals
            for found in (*self._imports(path), *self._flags(path, settled.get(path, ())))
        ]
        shared = {Global(c.path, c.name) for c in candidates if not c.scope.parent}
        uses = self.users.of(sorted(shared)) if shared else {}
        removals: dict[str, Removals] = defaultdict(lambda: defaultdict(set))
        for found in candidates:
            own = [] if found.scope.parent else uses[Global(found.path, found.name)]
            if own and isinstance(found.statement, Import) and not any(u.is_sure for u in own):
                self.kept.append((found, Refusal(Obstacle.MAY_BE_USED, found.name, *own[0][:2])))
            elif not own and self._can_go(found):
                removals[found.path][found.scope.module.span(found.statement).start].add(found.name)
        return removals

    def _can_go(self, found: Unused) -> bool:
        if not isinstance(found.statement, Import):
            return True
        nodes = list(ast.walk(self.originals[found.path].tree))
        owners = {node.value for node in nodes if isinstance(node, ast.Attribute)}
        reads = (node for node in nodes if isinstance(node, ast.Name) and node.id == found.name)
        may_be_module = not re.match(r"[A-Z]|__", found.name) and owners.issuperset(reads)
        try:
            self._loading.prove(found.scope, found.statement, found.name, may_be_module)
        except RefusedError as error:
            self.kept.append((found, error.refusal))
            return False
        return True

    def _imports(self, path: str) -> Iterator[Unused]:
        if path.endswith(("__init__.py", "conftest.py", ".pyi")):
            return
        earlier: dict[str, list[Scope]] = defaultdict(list)
        for name, scope in self.originals[path].scope.nested():
            earlier[name].append(scope)
        for name, scope in self.modules.load(path).scope.nested():
            imports = [node for node in scope.statements if isinstance(node, Import)]
            if not imports or isinstance(scope.node, ast.ClassDef):
                continue
            olds = earlier[name] or [scope]
            if scope.parent and any(_text_of(old) == _text_of(scope) for old in olds):
                continue
            lost = frozenset.intersection(*map(names_read, olds)) - names_read(scope)
            if not lost or _reflects(scope):
                continue
            lost -= self._collected(scope, lost) if "test" in path else set()
            blocks = [node for node in scope.statements if isinstance(node, ast.Try | ast.With)]
            tried = set(statements_in(blocks))
            for node in (node for node in imports if node not in tried):
                text = "".join(scope.module.source.lines[node.lineno - 1 : end_of(node)[0]])
                for alias in () if re.search(r"(?im)noqa|^\s*#", text) else node.names:
                    is_foreign = alias.name.partition(".")[0] not in OUTSIDE
                    is_plain = isinstance(node, ast.Import) and is_foreign
                    if imported_as(alias) in lost and alias.asname != alias.name and not is_plain:
                        yield Unused(scope, node, imported_as(alias))

    def _collected(self, scope: Scope, names: Collection[str]) -> set[str]:
        """pytest takes tests, fixtures and hooks from a module without any code reading them."""
        found = {node.arg for node in ast.walk(scope.node) if isinstance(node, ast.arg)}
        for name in names:
            targets = self.reader.resolver.resolve(ast.Name(name), scope)
            homes = ((self.modules.load(t.path), t.name) for t in targets if isinstance(t, Global))
            texts = (ast.unparse(node) for home, own in homes for node in home.scope.bindings[own])
            if any(map(_COLLECTED.match, (name, *texts))):
                found.add(name)
        return found

    def _flags(self, path: str, settled: Collection[int]) -> Iterator[Unused]:
        """Private names that held a settled check, and that their own file no longer reads."""
        for _, scope in self.modules.load(path).scope.nested():
            for name, nodes in scope.bindings.items():
                is_private = scope.is_function or (not scope.parent and _PRIVATE.fullmatch(name))
                lines = {self.workspace.origin(path, node.lineno) for node in nodes}
                is_flag = not lines.isdisjoint(settled) and all(map(_assigns_a_boolean, nodes))
                if not (is_private and is_flag) or name in (*scope.declared, *scope.parameters):
                    continue
                read = names_read(scope, with_strings=not scope.is_function)
                if name not in read and not _reflects(scope):
                    yield from (Unused(scope, node, name) for node in nodes)


def _text_of(scope: Scope) -> list[str]:
    first, last = scope.node.body[0], scope.node.body[-1]
    return scope.module.source.lines[first.lineno - 1 : end_of(last)[0]]


def _reflects(scope: Scope) -> bool:
    """Whether a function can read its variables by a computed name."""
    names = (node.id for node in ast.walk(scope.node) if isinstance(node, ast.Name))
    return scope.is_function and not {"locals", "vars", "eval", "exec"}.isdisjoint(names)


def _assigns_a_boolean(node: ast.stmt) -> bool:
    is_plain = [type(target) for target in targets_of(node)] == [ast.Name]
    value = node.value if isinstance(node, ast.Assign | ast.AnnAssign) else None
    return is_plain and isinstance(value, ast.Constant) and isinstance(value.value, bool)
