"""What the code around an expression can do to its value."""

import ast
import re
from collections.abc import Callable

from compat_lint.index.python.scopes import children_of, head_of

Parents = dict[ast.AST, ast.AST]

_READING_METHODS = frozenset((
    "get", "keys", "values", "items", "index", "count", "copy", "union", "intersection",
    "difference", "issubset", "issuperset", "isdisjoint",
))  # fmt: skip
_READING_FUNCTIONS = re.compile(
    r"builtins\.(len|tuple|list|set|frozenset|dict|sorted|reversed|min|max|sum|any|all|zip|map"
    r"|filter|enumerate|isinstance|str|repr|print|bool)"
)


def parents_in(statement: ast.stmt) -> Parents:
    """The parent of each node in a statement's head."""
    parents: Parents = dict.fromkeys(head_of(statement), statement)
    queue = list(parents)
    for node in queue:
        for child in children_of(node):
            parents[child] = node
            queue.append(child)
    return parents


def is_only_tested(node: ast.AST, parents: Parents) -> bool:
    match parents[node]:
        case ast.If(test) | ast.While(test) | ast.IfExp(test) | ast.Assert(test):
            return test is node
        case ast.UnaryOp(ast.Not()) | ast.Call(ast.Name("bool")):
            return True
        case ast.Call(ast.Attribute(_, "skipIf" | "skipUnless"), [first, *_]):
            return first is node
        case ast.Call(ast.Attribute(ast.Attribute(_, "mark"), "skipif" | "xfail"), [first, *_]):
            return first is node
        case ast.BoolOp() as parent:
            return is_only_tested(parent, parents)
    return False


def is_only_read(node: ast.AST, parents: Parents, qualified: Callable[[ast.expr], str]) -> bool:
    """Whether a container is neither changed here nor handed to code that could keep it."""
    match parents[node]:
        case ast.Compare() | ast.BinOp() | ast.FormattedValue() | ast.Starred() | ast.keyword(None):
            return True
        case ast.BoolOp() as parent:
            return is_only_read(parent, parents, qualified)
        case ast.Subscript(ctx=context):
            return isinstance(context, ast.Load)
        case ast.For(_, source) | ast.comprehension(_, source):
            return source is node
        case ast.Assign([ast.Tuple() | ast.List()]):
            return True
        case ast.Attribute(_, name, ast.Load()):
            return name in _READING_METHODS
        case ast.Call(ast.Attribute(ast.Constant(str()))):
            return True
        case ast.Call(function) if function is not node:
            return bool(_READING_FUNCTIONS.fullmatch(qualified(function)))
    return is_only_tested(node, parents)
