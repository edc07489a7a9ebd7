"""Each name that survives must resolve as before, although the code that goes never ran."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence

from compat_lint.facts import Span
from compat_lint.index.python.parse import hidden_names
from compat_lint.index.python.scopes import (
    Definition,
    Module,
    children_of,
    end_of,
    imported_as,
    parameters_of,
    start_of,
)
from compat_lint.model.reduction import Cut
from compat_lint.refusals import Obstacle, Refusal

Opener = Definition | ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class ScopeChanges:
    """`refused` has the cuts to leave out, by their place in the list, each with its reason."""

    def __init__(self, module: Module, cuts: Sequence[Cut]) -> None:
        self.module = module
        self.hidden = hidden_names(module.tree)
        self.refused: dict[int, Refusal] = {}
        self.deleted: dict[int, list[tuple[Span, int]]] = {}
        for place, cut in enumerate(cuts):
            for span in cut.deleted():
                for line in range(span.line, span.end_line + 1):
                    self.deleted.setdefault(line, []).append((span, place))
        self._free_names(module.tree, is_asked=False)

    def _deleter(self, node: ast.AST, outer: int | None) -> int | None:
        if (
            outer is not None
            or not isinstance(node, ast.stmt | ast.expr)
            or node.lineno not in self.deleted
        ):
            return outer
        span = self.module.span(node)
        return next(
            (place for whole, place in self.deleted[node.lineno] if whole.holds(span)), None
        )

    def _own_nodes(self, scope: ast.AST) -> Iterator[tuple[ast.AST, int | None]]:
        """The nodes of one scope, each with the cut that deletes it."""
        stack: list[tuple[ast.AST, int | None]] = [(node, None) for node in _inside(scope)]
        while stack:
            node, outer = stack.pop()
            deleter = self._deleter(node, outer)
            yield node, deleter
            children = _outside(node) if isinstance(node, Opener) else children_of(node)
            stack += [(child, deleter) for child in children]

    def _free_names(self, scope: ast.AST, is_asked: bool) -> set[str]:
        """Check one scope. If `is_asked`, give the names that its live code takes from outside."""
        bound = set(parameters_of(args)) if (args := getattr(scope, "args", None)) else set()
        read: set[str] = set()
        openers: list[Opener] = []
        declared: dict[str, type] = {}
        lost: dict[tuple[str, str], tuple[int, int]] = {}
        yields = False
        for node, deleter in self._own_nodes(scope):
            is_yield = isinstance(node, ast.Yield | ast.YieldFrom)
            names = node.names if isinstance(node, ast.Global | ast.Nonlocal) else []
            if deleter is not None:
                found = deleter, getattr(node, "lineno", 0)
                lost |= {("binding", name): found for name in _bound(node)}
                lost |= {("declaration", name): found for name in names}
                lost |= {("yield", ""): found} if is_yield else {}
                continue
            yields |= is_yield
            declared |= dict.fromkeys(names, type(node))
            bound.update(_bound(node))
            read.update(_read(node))
            if isinstance(node, Opener):
                openers.append(node)
        inner: set[str] = set()
        is_asked = is_asked or bool(lost)
        for node in openers:
            lines = range(start_of(node)[0], end_of(node)[0] + 1)
            if is_asked or not self.deleted.keys().isdisjoint(lines):
                inner |= self._free_names(node, is_asked)
        is_class, is_module = isinstance(scope, ast.ClassDef), isinstance(scope, ast.Module)
        for (kind, name), (place, line) in lost.items():
            is_used = name in read or name in self.hidden or (name in inner and not is_class)
            is_still_bound = (
                name in bound or name in declared or (is_module and hasattr(builtins, name))
            )
            if kind == "yield" and not yields:
                obstacle = Obstacle.ONLY_YIELD
            elif kind == "declaration" and name not in declared and (is_used or name in bound):
                obstacle = Obstacle.ONLY_DECLARATION
            elif kind == "binding" and is_used and not is_still_bound:
                obstacle = Obstacle.ONLY_BINDING
            else:
                continue
            self.refused[place] = Refusal(obstacle, name, self.module.path, line)
        return (read - bound) | (inner if is_class else inner - bound) | set(declared)


def _inside(scope: ast.AST) -> list[ast.AST]:
    if isinstance(scope, ast.Module | Definition):
        return list(scope.body)
    return [scope.body] if isinstance(scope, ast.Lambda) else list(ast.iter_child_nodes(scope))


def _outside(opener: ast.AST) -> list[ast.AST]:
    """The parts of a definition that belong to the scope around it."""
    inside = set(_inside(opener))
    walruses = () if isinstance(opener, Definition | ast.Lambda) else ast.walk(opener)
    targets = [node.target for node in walruses if isinstance(node, ast.NamedExpr)]
    return [*(child for child in ast.iter_child_nodes(opener) if child not in inside), *targets]


def _bound(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Name):
        return [node.id] if isinstance(node.ctx, ast.Store) else []
    if isinstance(node, ast.alias):
        return [imported_as(node)]
    is_named = isinstance(node, Definition | ast.ExceptHandler | ast.pattern)
    name = (getattr(node, "name", None) or getattr(node, "rest", None)) if is_named else None
    return [name] if name else []


def _read(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(name, ast.Load() | ast.Del()) | ast.AugAssign(ast.Name(name)):
            return [name]
        case (
            ast.Assign([ast.Name("__all__")], value)
            | ast.AugAssign(ast.Name("__all__"), _, value)
            | ast.AnnAssign(ast.Name("__all__"), _, ast.expr() as value)
        ):
            return [str(n.value) for n in ast.walk(value) if isinstance(n, ast.Constant)]
        case (
            ast.arg(_, ast.expr() as annotation)
            | ast.AnnAssign(_, annotation)
            | ast.FunctionDef(returns=ast.expr() as annotation)
            | ast.AsyncFunctionDef(returns=ast.expr() as annotation)
            | ast.Call(ast.Name("cast") | ast.Attribute(_, "cast"), [annotation, *_])
            | ast.keyword("bound", annotation)
            | ast.Subscript(
                ast.Name("Optional" | "Union") | ast.Attribute(_, "Optional" | "Union"), annotation
            )
        ):
            texts = (n.value for n in ast.walk(annotation) if isinstance(n, ast.Constant))
            return [name for text in texts for name in re.findall(r"(?<![.\w])\w+", str(text))]
    return []
