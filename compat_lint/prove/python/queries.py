"""The calls that `--thorough` takes to only ask for something, and to change nothing."""

import ast
import re

from compat_lint.index.python.scopes import Scope
from compat_lint.index.python.users import Users
from compat_lint.prove.python.operands import READS

_FUNCTIONS = re.compile(
    r"builtins\.(str|bool|len|abs|round|type|isinstance|hasattr|getattr|callable)"
    r"|(torch|paddle)(\.\w+)*\.(is|has)_\w+|torch\.(get_\w+|device|finfo|iinfo|Size)"
    r"|packaging\.version\.(parse|Version)|os\.(getenv|environ\.get|path\.\w+)|math\.\w+"
)
# Of tensors and of strings.
_METHODS = re.compile(
    r"size|dim|numel|stride|element_size|is_(contiguous|floating_point|complex)"
    r"|r?split|r?partition|[lr]?strip|lower|upper|startswith|endswith"
)
_NODES = (*READS, ast.Slice, ast.operator, ast.JoinedStr, ast.FormattedValue, ast.Dict)


def is_query(users: Users, expression: ast.expr, scope: Scope) -> bool:
    return all(_only_asks(users, node, scope) for node in ast.walk(expression))


def _only_asks(users: Users, node: ast.AST, scope: Scope) -> bool:
    match node:
        case ast.Call(function) if _FUNCTIONS.fullmatch(users.resolver.qualified(function, scope)):
            return True
        case ast.Call(ast.Attribute(_, method)) if _METHODS.fullmatch(method):
            return not users.matching(b"def " + method.encode(), rb"\b")  # the project's may not
        case ast.Subscript(_, ast.Slice() | ast.UnaryOp(_, ast.Constant())):
            return True
        case ast.Subscript(ast.Attribute(_, "shape") | ast.Call()):
            return True
        case ast.Compare(_, operators, values):  # `in` uses an iterator up
            searched = (
                v
                for op, v in zip(operators, values, strict=True)
                if isinstance(op, ast.In | ast.NotIn)
            )
            return all(isinstance(value, ast.Tuple | ast.List | ast.Set) for value in searched)
    return isinstance(node, _NODES)
