"""An operand may be dropped if its node kinds are on this list, and its calls change nothing."""

import ast
import re
from collections.abc import Callable, Iterator

from compat_lint.errors import UnreadableError
from compat_lint.index.python.modules import Modules
from compat_lint.refusals import Obstacle, Refusal

# These cannot raise either, so they may go where a handler waits for an exception.
SAFE = (
    ast.Name, ast.Constant, ast.BoolOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.Tuple,
    ast.boolop, ast.Not, ast.Is, ast.IsNot, ast.Eq, ast.NotEq, ast.Load,
)  # fmt: skip
READS = (
    *SAFE, ast.Attribute, ast.List, ast.Set, ast.keyword, ast.BinOp, ast.cmpop, ast.unaryop,
    ast.Add, ast.Sub, ast.Mult, ast.Mod, ast.FloorDiv,
)  # fmt: skip


def effect_of(
    node: ast.expr,
    is_handled: bool,
    effect_of_call: Callable[[ast.Call], Refusal | None],
    is_container: Callable[[ast.expr], bool],
) -> Refusal | None:
    """Why an expression has to stay although nothing needs its value, if it has to."""
    for inner in ast.walk(node):
        pairs = zip(getattr(inner, "ops", ()), getattr(inner, "comparators", ()), strict=True)
        searched = (right for op, right in pairs if isinstance(op, ast.In | ast.NotIn))
        if not all(map(is_container, searched)):
            return Refusal(Obstacle.EFFECT, ast.unparse(inner), "", node.lineno)  # on an iterator
        if isinstance(inner, SAFE):
            continue
        if is_handled:
            return Refusal(Obstacle.MAY_RAISE, ast.unparse(node), "", node.lineno)
        match inner:
            case ast.Call():
                if refusal := effect_of_call(inner):
                    return refusal
            case ast.Subscript(ast.Attribute(_, "shape")):
                pass  # any other subscript may fill a defaultdict
            case _ if not isinstance(inner, READS):
                return Refusal(Obstacle.EFFECT, ast.unparse(node), "", node.lineno)
    return None


class Properties:
    """Reading an attribute runs code if the project makes a property of that name."""

    def __init__(self, modules: Modules) -> None:
        self.modules = modules
        self._refusals: dict[str, Refusal | None] = {}

    def effect_of(self, operand: ast.expr) -> Refusal | None:
        """Each such property must only return an expression that could be dropped too."""
        called = {node.func for node in ast.walk(operand) if isinstance(node, ast.Call)}
        for node in ast.walk(operand):
            if isinstance(node, ast.Attribute) and node not in called:
                if node.attr not in self._refusals:
                    self._refusals[node.attr] = next(self._with_effects(node.attr), None)
                if refusal := self._refusals[node.attr]:
                    return refusal
        return None

    def _with_effects(self, name: str) -> Iterator[Refusal]:
        workspace, head = self.modules.workspace, re.compile(rb"def\s+%s\b" % name.encode())
        for path in workspace.identifiers.files_with(name, "python"):
            data = workspace.data(path) or b""
            if b"property" not in data or not head.search(data):
                continue
            try:
                module = self.modules.load(path)
            except UnreadableError as error:
                yield Refusal(Obstacle.EFFECT, f".{name}", path, error.line)
                continue
            for node, _ in module.statements_at(module.positions_of([name])):
                if isinstance(node, ast.FunctionDef) and node.name == name and _runs_code(node):
                    yield Refusal(Obstacle.EFFECT, f".{name}", path, node.lineno)


def _runs_code(function: ast.FunctionDef) -> bool:
    """Whether it is a property that does more than read."""
    if not any("property" in ast.unparse(each) for each in function.decorator_list):
        return False
    nodes = (node for statement in function.body for node in ast.walk(statement))
    return not all(
        isinstance(node, (*READS, ast.Return, ast.Pass, ast.Subscript, ast.Expr)) for node in nodes
    )
