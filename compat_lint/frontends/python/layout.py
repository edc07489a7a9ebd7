"""Recognize an edit that leaves the meaning of a module, to other modules, as it was."""

import ast
from contextlib import suppress

from compat_lint.errors import UnreadableError
from compat_lint.frontends.python.functions import is_too_long
from compat_lint.index.python.parse import parse_as_is
from compat_lint.source import split_lines


def moved_lines(old: str, new: str) -> dict[int, int] | None:
    """The new number of each line of code, if only blank lines and lines of comment differ."""
    before, after = _code_lines(old), _code_lines(new)
    with suppress(SyntaxError, UnreadableError, RecursionError):
        if [*before.values()] == [*after.values()] and _meaning(old) == _meaning(new):
            return dict(zip(before, after, strict=True))
    return None


def _code_lines(text: str) -> dict[int, str]:
    lines = enumerate(split_lines(text), 1)
    return {n: line.rstrip("\r\n") for n, line in lines if line.lstrip()[:1] not in ("", "#")}


def _meaning(text: str) -> object:
    """A line that looks like a comment may be in a string, or make a helper too long to follow."""
    tree = parse_as_is(text)
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.Lambda))
    return ast.dump(tree), list(map(is_too_long, functions))
