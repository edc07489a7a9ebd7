"""Which statements end a block, and which code runs under a handler."""

import ast
import re
from collections.abc import Sequence

from compat_lint.index.python.scopes import Scope, dotted_name, end_of, start_of

Jump = ast.Return | ast.Raise | ast.Continue | ast.Break

_PROGRAM_EXITS = ("sys.exit", "exit", "quit", "os._exit", "os.abort")
_TEST_SKIPS = ("pytest.skip", "self.skipTest")
_TEST_FAILURES = ("pytest.xfail", "pytest.fail", "self.fail")
_CATCHING_CONTEXT = re.compile(r"(?i)suppress|raises")


def always_jumps(block: Sequence[ast.stmt]) -> bool:
    """Whether the syntax alone proves that the code after a block does not run."""
    match block:
        case [*_, ast.If(_, body, orelse)]:
            return always_jumps(body) and always_jumps(orelse)
        case [*_, last]:
            return isinstance(last, Jump)
    return False


def fails(node: ast.stmt) -> bool:
    """`raise`, `assert False` or `sys.exit()`. A call goes by its spelling, so this is no proof."""
    match node:
        case ast.Assert(ast.Constant(value)):
            return not value
    return isinstance(node, ast.Raise) or _callee(node) in _PROGRAM_EXITS


def skips(node: ast.stmt) -> bool:
    """`pytest.skip()`, `self.skipTest()` or `raise SkipTest`."""
    match node:
        case ast.Raise(ast.Call(error)) | ast.Raise(ast.expr() as error):
            return "Skip" in dotted_name(error)
    return _callee(node) in _TEST_SKIPS


def ends_block(node: ast.stmt) -> bool:
    """Whether the next statement is not meant to run, for any of these reasons."""
    return isinstance(node, Jump) or fails(node) or skips(node) or _callee(node) in _TEST_FAILURES


def _callee(node: ast.stmt) -> str:
    match node:
        case ast.Expr(ast.Call(function)):
            return dotted_name(function)
    return ""


def catches(node: ast.stmt) -> bool:
    """Whether a statement waits for an exception from its body."""
    match node:
        case ast.Try(handlers=handlers):
            return bool(handlers)
        case ast.With(items) | ast.AsyncWith(items):
            managers = (getattr(item.context_expr, "func", item.context_expr) for item in items)
            return any(_CATCHING_CONTEXT.search(dotted_name(each)) for each in managers)
    return False


def is_handled(node: ast.expr | ast.stmt, scope: Scope) -> bool:
    """Whether a `try` or a context manager around a node waits for an exception."""
    start = start_of(node)
    return any(
        catches(outer) and start < end_of(vars(outer)["body"][-1])
        for outer, _ in scope.module.statements_at([start])
    )
