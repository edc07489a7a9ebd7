"""An operand may be dropped if its node kinds are on this list, and its calls change nothing."""

import ast
import re
from collections.abc import Callable
from functools import cached_property

from compat_lint.errors import UnreadableError
from compat_lint.index.python.parse import parse
from compat_lint.refusals import Obstacle, Refusal, RefusedError
from compat_lint.workspace.texts import Workspace

# These cannot raise either, so they may go where a handler waits for an exception.
SAFE = (
    ast.Name, ast.Constant, ast.BoolOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.Tuple,
    ast.boolop, ast.Not, ast.Is, ast.IsNot, ast.Eq, ast.NotEq, ast.Load,
)  # fmt: skip
READS = (
    *SAFE, ast.Attribute, ast.List, ast.Set, ast.keyword, ast.BinOp, ast.cmpop, ast.unaryop,
    ast.Add, ast.Sub, ast.Mult, ast.Mod, ast.FloorDiv,
)  # fmt: skip

_PROPERTY = re.compile(rb"property\s+(?:@.*\s+)*def (\w+)")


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

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    @cached_property
    def _homes(self) -> dict[str, list[str]]:
        homes: dict[str, list[str]] = {}
        for path, data in self.workspace.contents("python"):
            for name in set(_PROPERTY.findall(data or b"")):
                homes.setdefault(name.decode(), []).append(path)
        return homes

    def require_plain(self, operand: str) -> None:
        """Each such property must only return an expression that could be dropped too."""
        for name in re.findall(r"\.\s*(\w+)\b(?!\()", operand):
            for path in self._homes.get(name, ()):
                if line := self._effect_line(path, name):
                    raise RefusedError(Obstacle.EFFECT, f".{name}", path, line)

    def _effect_line(self, path: str, name: str) -> int:
        try:
            tree = parse(self.workspace.source(path).text)
        except UnreadableError as error:
            return error.line
        for node in (
            n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef) and n.name == name
        ):
            body = node.body[ast.get_docstring(node) is not None :]
            inner = (part for statement in body for part in ast.walk(statement))
            is_plain = all(
                isinstance(n, (*READS, ast.Return, ast.Pass, ast.Subscript)) for n in inner
            )
            if not is_plain and any("property" in ast.unparse(d) for d in node.decorator_list):
                return node.lineno
        return 0
