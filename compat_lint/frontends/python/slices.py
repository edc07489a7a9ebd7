"""Cut a scope down to the statements that decide one name's value at one position."""

import ast
from collections.abc import Sequence

from compat_lint.index.python.flow import is_handled
from compat_lint.index.python.scopes import (
    END,
    Definition,
    Position,
    Scope,
    blocks_of,
    bound_by,
    dotted_name,
    end_of,
    holding,
    start_of,
    walruses_in,
)

Loop = ast.For | ast.AsyncFor | ast.While
_LOOK_UPS = ("import_module", "__import__", "version", "distribution")


class Anything(ast.expr):
    """An unknown value. In a `try`, it stands for cut statements that may raise."""


def _maybe(block: list[ast.stmt]) -> list[ast.stmt]:
    return [ast.If(Anything(), block, [])] if block else []


class Slicer:
    def __init__(self, scope: Scope, name: str, bindings: Sequence[ast.stmt]) -> None:
        self.scope = scope
        self.name = name
        self.bindings = set(bindings)
        self.positions = sorted(map(start_of, bindings))
        self._wholes: dict[ast.stmt, list[ast.stmt]] = {}
        self._slices: dict[tuple[Position, bool], list[list[ast.stmt]]] = {}

    def slices(self, body: Sequence[ast.stmt], at: Position, is_late: bool) -> list[list[ast.stmt]]:
        """The slice at a position; if `is_late`, also after each later change of the name."""
        if (at, is_late) not in self._slices:
            later = [end_of(node) for node in self._relevant(body, END)] if is_late else []
            points = [at, *(end for end in later if end > at)]
            self._slices[at, is_late] = [self.up_to(body, point) for point in points]
        return self._slices[at, is_late]

    def up_to(self, block: Sequence[ast.stmt], until: Position = END) -> list[ast.stmt]:
        kept: list[ast.stmt] = []
        for node in self._relevant(block, until):
            if until < end_of(node):
                return kept + self._on_the_way(node, until)
            if node not in self._wholes:
                self._wholes[node] = self._whole(node)
            kept += self._wholes[node]
        return kept

    def _relevant(self, block: Sequence[ast.stmt], until: Position) -> list[ast.stmt]:
        """The statements before `until` that hold a binding."""
        return [node for node in holding(block, self.positions) if start_of(node) < until]

    def _unknown(self) -> list[ast.stmt]:
        return [ast.Assign([ast.Name(self.name, ast.Store())], Anything())]

    def _head(self, node: ast.stmt, until: Position) -> list[ast.stmt]:
        """What `:=` and the head of a compound statement do to the name."""
        if node not in self.bindings:
            return []
        walruses = [w for w in walruses_in(node) if w.target.id == self.name and end_of(w) <= until]
        kept: list[ast.stmt] = [ast.Expr(walrus) for walrus in walruses]
        first = getattr(node, "test", None) or getattr(node, "value", None)
        while first and not isinstance(first, ast.NamedExpr):
            is_plain = isinstance(first, ast.Compare | ast.BoolOp | ast.UnaryOp)
            children = (n for n in ast.iter_child_nodes(first) if isinstance(n, ast.expr))
            first = next(children) if is_plain else None
        if walruses != [first]:
            kept = _maybe(kept)
        blocks = list(blocks_of(node))
        is_compound = blocks and not isinstance(node, Definition)
        if is_compound and self.name in bound_by(node) and start_of(blocks[0][0]) <= until:
            is_certain = isinstance(node, ast.With | ast.AsyncWith)
            kept += self._unknown() if is_certain else _maybe(self._unknown())
        return kept

    def _on_the_way(self, node: ast.stmt, until: Position) -> list[ast.stmt]:
        """The part of a statement that has run when `until`, inside it, is reached."""
        kept = self._head(node, until)
        if isinstance(node, Definition):
            return kept
        if isinstance(node, Loop):
            kept += _maybe(self._unknown())
        for block in blocks_of(node):
            if until < end_of(block[-1]):
                return kept + self.up_to(block, until)
            if not isinstance(node, ast.If | ast.Match):
                kept += [maybe for step in self.up_to(block) for maybe in _maybe([step])]
        return kept

    def _arm(self, block: list[ast.stmt]) -> list[ast.stmt]:
        """An arm that leaves the scope decides nothing. A `raise` in a `try` may not leave."""
        match block[-1:]:
            case [ast.Return() | ast.Raise() as last]:
                if isinstance(last, ast.Return) or not is_handled(last, self.scope):
                    return [ast.Return(None)]
        return self.up_to(block)

    def _tried(self, node: ast.stmt) -> list[ast.stmt]:
        """A statement in the body of a `try`, where it matters whether the cut code raises."""
        steps = self.up_to([node])
        match node:
            case _ if steps == [node]:
                return steps
            case ast.Import() | ast.ImportFrom() | ast.Assign(value=ast.Constant()) | ast.Pass():
                return [node]
            case ast.Assign([ast.Name()], ast.Call(callee)) | ast.Expr(ast.Call(callee)):
                if dotted_name(callee).endswith(_LOOK_UPS) and not steps:
                    return [node]
        may_raise: list[ast.stmt] = [ast.Expr(Anything())]
        return [*may_raise, *steps, *may_raise] if steps else may_raise

    def _whole(self, node: ast.stmt) -> list[ast.stmt]:
        if isinstance(node, Definition):
            return [node] if node in self.bindings else []
        if isinstance(node, Loop) or (node in self.bindings and not hasattr(node, "body")):
            is_own = isinstance(node, Loop) or self.name in bound_by(node) or "*" in bound_by(node)
            if is_own:
                return [node]
        kept = self._head(node, END)
        if isinstance(node, ast.If):
            cut = ast.If(node.test, self._arm(node.body), self._arm(node.orelse))
            return [*kept, ast.copy_location(cut, node)]
        if isinstance(node, ast.Try):
            body = [step for inner in node.body for step in self._tried(inner)]
            handlers = [ast.ExceptHandler(h.type, None, self._arm(h.body)) for h in node.handlers]
            return [
                *kept,
                ast.Try(body, handlers, self._arm(node.orelse), self._arm(node.finalbody)),
            ]
        for block in blocks_of(node):
            steps = self.up_to(block)
            kept += steps if isinstance(node, ast.With | ast.AsyncWith) else _maybe(steps)
        return kept
