"""A name may be relied on if the interpreter has seen every value that it can have when read."""

import ast
import builtins
from collections.abc import Sequence

from compat_lint.evaluate.values import Ref
from compat_lint.index.python.handlers import is_plain_exception
from compat_lint.index.python.modules import OUTSIDE
from compat_lint.index.python.resolver import Resolver
from compat_lint.index.python.scopes import (
    END,
    Definition,
    Import,
    Position,
    blocks_of,
    bound_by,
    end_of,
    holding,
    imported_as,
    mutated_by,
    start_of,
    targets_of,
)
from compat_lint.prove.python import functions
from compat_lint.prove.python.evidence import Lookup, Sort
from compat_lint.refusals import Obstacle, Refusal, RefusedError

Counts = frozenset[int]  # how often the name is bound on each path: 0, 1, or 2 for more


class Bindings:
    """The statements that bind one name, held against the list of allowed shapes."""

    def __init__(self, resolver: Resolver, lookup: Lookup, sort: Sort) -> None:
        self.resolver = resolver
        self.scope, self.name, self.at, is_late = lookup
        self.sort = sort
        self.is_late = is_late or self.at == END
        self.path = self.scope.module.path
        nodes = resolver.modules.bindings(self.scope, self.name)
        self.nodes = sorted(filter(self._binds, nodes), key=start_of)
        self.are_imports = all(isinstance(node, Import) for node in self.nodes)

    def _binds(self, node: ast.stmt) -> bool:
        """A bare annotation binds nothing, and a `del` after the use comes too late."""
        if isinstance(node, ast.Delete) and all(isinstance(t, ast.Name) for t in node.targets):
            return self.is_late or start_of(node) < self.at
        return not isinstance(node, ast.AnnAssign) or node.value is not None

    def _refuse(self, obstacle: Obstacle, node: ast.stmt) -> RefusedError:
        return RefusedError(obstacle, self.name, self.path, node.lineno)

    def prove(self) -> Refusal | None:
        """Raise if it cannot be relied on. If it may be unbound, return where it is bound."""
        for _, node in self.scope.module.outer_writes.get(self.name, ()):
            if not self._is_plain_store(node):
                raise self._refuse(Obstacle.REBOUND, node)
        for node in self.nodes:
            self._statement(node)
        if self.is_late and self.at != END and isinstance(self.scope.node, ast.ClassDef):
            raise self._refuse(Obstacle.REBOUND, self.scope.node)  # a lambda here sees the global
        if not self.nodes:
            return None
        if self.sort in ("container", "nested") and self.scope.is_function:
            functions.require_unshared(self.resolver, self.scope, self.name)
        if self.sort == "nested":
            raise self._refuse(Obstacle.ESCAPES, self.nodes[0])
        if self.sort != "import" and not self.scope.parent:
            self._later_stars()
        body, is_shared = self.scope.node.body, self.is_late or not self.scope.is_function
        is_rebound = is_shared and not self.are_imports and 2 in self._counts(body, END)
        if is_rebound and not self._is_final():
            raise self._refuse(Obstacle.REBOUND, self.nodes[-1])
        if 0 not in self._counts(body, END if self.is_late else self.at):
            return None
        first = self.nodes[0]
        around = (n for n in self.scope.statements if isinstance(n, ast.If) and _holds(n, first))
        if any(ast.unparse(node.test).endswith("TYPE_CHECKING") for node in around):
            raise self._refuse(Obstacle.TYPE_CHECKING, first)
        has_another = hasattr(builtins, self.name) or "*" in self.scope.bindings
        is_in_class = isinstance(self.scope.node, ast.ClassDef)
        if (has_another or is_in_class) and not (self.sort == "import" and self.are_imports):
            raise self._refuse(Obstacle.CONDITIONAL, first)
        return Refusal(Obstacle.CONDITIONAL, self.name, self.path, first.lineno)

    def _is_plain_store(self, node: ast.stmt) -> bool:
        """Whether a function gives a global a value that does not come from its earlier one."""
        match node:
            case ast.Assign([ast.Name()], value) if not self.scope.parent and self.sort == "value":
                return all(getattr(inner, "id", "") != self.name for inner in ast.walk(value))
        return False

    def _statement(self, node: ast.stmt) -> None:
        if isinstance(node, Import):
            self._import(node)
        elif mutated_by(node) or any(isinstance(t, ast.Subscript) for t in targets_of(node)):
            raise self._refuse(Obstacle.ESCAPES, node)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and self.name in bound_by(node):
            functions.require_no_iterator(self.resolver, self.scope, node)
            if self.sort == "container" and len(targets_of(node)) > 1:
                raise self._refuse(Obstacle.ESCAPES, node)
        elif isinstance(node, ast.ClassDef):
            methods = (n for n in node.body if isinstance(n, ast.FunctionDef))
            takes_class = any("classmethod" in map(ast.unparse, m.decorator_list) for m in methods)
            is_derived = node.bases and not is_plain_exception(node)
            if is_derived or node.keywords or node.decorator_list or takes_class:
                raise self._refuse(Obstacle.ATTRIBUTE, node)
        elif isinstance(node, ast.FunctionDef):
            functions.require_undecorated(self.resolver, self.scope.child(node))
        else:
            raise self._refuse(Obstacle.REBOUND, node)
        modules = self.resolver.modules
        is_own = not (isinstance(node, Import) or self.scope.parent)
        if is_own and modules.submodule(Ref("", self.path), self.name).file:
            raise self._refuse(Obstacle.REBOUND, node)  # by the import of that submodule

    def _import(self, node: Import) -> None:
        modules = self.resolver.modules
        functions.require_sure_modules(modules, self.path, node, self.name)
        is_star = any(imported_as(alias) == "*" for alias in node.names)
        if is_star and isinstance(node, ast.ImportFrom) and self.sort != "import":
            file = modules.imported_from(node, self.path).file
            if not file or not modules.has_plain_exports(file):
                raise self._refuse(Obstacle.STAR_IMPORT, node)

    def _later_stars(self) -> None:
        """A star import from a module that cannot be read may bring the same name."""
        for node in self.scope.bindings.get("*", ()) if self.name[0] != "_" else ():
            assert isinstance(node, ast.ImportFrom)
            package = self.resolver.modules.imported_from(node, self.path)
            is_known = package.file or package.name.partition(".")[0] in OUTSIDE
            if node.lineno > self.nodes[0].lineno and not is_known:
                raise self._refuse(Obstacle.STAR_IMPORT, node)

    def _is_final(self) -> bool:
        """Whether no reader can see a value that the name has only between two of its bindings."""
        if not self.is_late:
            return True  # the read has one place among them
        if self.at != END:
            return end_of(self.nodes[-1]) <= self.at or self._is_built()
        # Another module sees the last value, unless this one imports it on the way there.
        first, last = start_of(self.nodes[0]), start_of(self.nodes[-1])
        between = (node for node in self.scope.statements if first < start_of(node) < last)
        imports = (node for node in between if isinstance(node, Import))
        loads_ours = any(self.resolver.modules.loaded_by(node, self.path) for node in imports)
        return not (loads_ours or self.scope.parent) or self._is_built()

    def _is_built(self) -> bool:
        """Whether nothing else runs between its first and last binding, as in

        NEW = False
        if CURRENT_VERSION >= (2, 4):
            NEW = True
        """
        first, last = start_of(self.nodes[0]), start_of(self.nodes[-1])
        between = (n for n in self.scope.statements if first <= start_of(n) <= last)
        others = (n for n in between if not (n in self.nodes or isinstance(n, ast.If | ast.Pass)))
        values = (getattr(node, "value", None) for node in others)
        is_assigned = all(isinstance(node, ast.Assign | ast.AnnAssign) for node in self.nodes)
        return is_assigned and all(isinstance(value, ast.Constant) for value in values)

    def _inside(self, block: Sequence[ast.stmt]) -> list[ast.stmt]:
        return [node for node in self.nodes if any(_holds(outer, node) for outer in block)]

    def _counts(self, block: Sequence[ast.stmt], until: Position) -> Counts:
        total = frozenset([0])
        for node in holding(block, list(map(start_of, self.nodes))):
            if start_of(node) < until:
                total = _after(total, self._count(node, until))
        return total

    def _count(self, node: ast.stmt, until: Position) -> Counts:
        if node in self.nodes:
            return frozenset([int(end_of(node) <= until or isinstance(node, Definition))])
        blocks = list(blocks_of(node))
        for block in blocks:
            if start_of(block[0]) <= self.at < end_of(block[-1]):
                return self._on_the_way(node, block, until)
        if until < end_of(node):
            return frozenset([0])  # the use stands in the statement's head
        if isinstance(node, ast.If):
            return self._arm(node.body) | self._arm(node.orelse)
        inside = self._inside([node])
        if not isinstance(node, ast.Try) or any(self._inside([n])[1:] for n in node.body):
            raise self._refuse(Obstacle.ENCLOSED, inside[0])
        before_handler = frozenset([0, int(bool(self._inside(node.body)))])
        handled = (_after(before_handler, self._arm(h.body)) for h in node.handlers)
        ends = self._arm(node.body + node.orelse).union(*handled)
        return _after(ends, self._counts(node.finalbody, END))

    def _on_the_way(self, node: ast.stmt, block: list[ast.stmt], until: Position) -> Counts:
        """The bindings of a compound statement that come before a use inside it."""
        if isinstance(node, ast.Try) and block is node.orelse:
            block = node.body + block
        others = [other for other in self._inside([node]) if other not in self._inside(block)]
        is_before_handlers = isinstance(node, ast.Try) and block[0] is node.body[0]
        if others and not (isinstance(node, ast.If) or (is_before_handlers and not self.is_late)):
            raise self._refuse(Obstacle.REBOUND, others[0])
        return self._counts(block, until)

    def _arm(self, block: list[ast.stmt]) -> Counts:
        """An arm that leaves is no path to the use, but a closure can see what it bound."""
        if not block or not isinstance(block[-1], ast.Raise | ast.Return):
            return self._counts(block, END)
        if self.is_late and (inside := self._inside(block)):
            raise self._refuse(Obstacle.REBOUND, inside[0])
        return frozenset()


def _holds(outer: ast.stmt, inner: ast.stmt) -> bool:
    return start_of(outer) <= start_of(inner) < end_of(outer)


def _after(before: Counts, more: Counts) -> Counts:
    return frozenset(min(one + other, 2) for one in before for other in more)
