"""Parse a large module without the bodies of its functions, and each body when it is first used.

Parsing is the main cost of a run, and few functions have anything to do with a version.
"""

import ast
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, NamedTuple

from compat_lint.errors import UnreadableError
from compat_lint.index.python.parse import STRING_OR_COMMENT, parse, parse_as_is
from compat_lint.source import Edit, Source

LARGE = 30_000  # characters

_DEF = re.compile(r"\n([ \t]*)def ")
_PREFIX = re.compile(r"(?i)\b(r?[ft]|[ft]r)\Z")
_ROUND = bytes.maketrans(b"[{]}", b"(())")
_NEWLINE = re.compile(r"\n")


class Body(NamedTuple):
    """Offsets: the first token of a function's body, and the end of the last."""

    start: int
    end: int


class BrokenBody(NamedTuple):
    """A body that does not parse, as a statement with its extent."""

    node: ast.stmt
    error: UnreadableError


class _Deferred(ast.FunctionDef):
    """A function that gets its body on first use."""

    fetch: Callable[[], list[ast.stmt]]

    def __getattr__(self, name: str) -> Any:
        if name != "body":
            raise AttributeError(name)
        self.body = self.fetch()
        return self.body


class Bodies:
    """A body that is needed and does not parse gives an unknown result, and joins `broken`."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.broken: list[BrokenBody] = []
        self.weight = len(source.text)  # the characters that have become a tree
        self._padding = 0

    def module(self) -> ast.Module:
        """The same tree as from `parse`, which is also the way out if anything is unusual."""
        text = self.source.text
        if len(text) > LARGE and "\f" not in text and not re.search(r"\r(?!\n)", text):
            with suppress(SyntaxError, UnreadableError):
                if tree := self._hollow():
                    return tree
        return parse(text)

    def _hollow(self) -> ast.Module | None:
        source = self.source
        found = {source.line_at(body.start): body for body in _bodies_in(source.text)}
        bodies = {n: body for n, body in found.items() if source.starts[n] < body.end}
        hollow = source.edited(list(map(self._stand_in, bodies.values())))
        tree = parse_as_is(hollow)
        for node in _functions(tree):
            if len(node.body) == 1 and (body := bodies.pop(node.body[0].lineno, None)):
                del node.body
                node.__class__ = _Deferred
                vars(node)["fetch"] = partial(self._statements, body)
        if bodies:
            return None
        self.weight = len(hollow)
        return tree

    def _stand_in(self, body: Body) -> Edit:
        """An empty tuple with the extent of the body."""
        first, last = map(self.source.line_at, (body.start, body.end - 1))
        width = len(self.source.text[self.source.starts[last - 1] : body.end].encode())
        return Edit(*body, "(" + "\n" * (last - first) + ")".rjust(width))

    def _statements(self, body: Body) -> list[ast.stmt]:
        """Blank lines put a body in its place. When they add up, one parse of all costs less."""
        source = self.source
        line = source.line_at(body.start)
        above = "\n" * (line - 2) + "if 1:\n"
        self._padding += line
        self.weight += body.end - body.start
        if self._padding < len(source.text) or isinstance(self._whole, UnreadableError):
            with suppress(SyntaxError, UnreadableError):
                match parse_as_is(above + source.text[source.starts[line - 1] : body.end]).body:
                    case [ast.If(body=statements)]:
                        return statements
        if not isinstance(self._whole, UnreadableError):
            return self._whole[source.line_at(body.end - 1)]
        unknown = parse_as_is("\n" * (line - 1) + "yield").body
        unknown[0].end_lineno = source.line_at(body.end - 1) + 1
        self.broken.append(BrokenBody(unknown[0], self._whole))
        return unknown

    @cached_property
    def _whole(self) -> dict[int, list[ast.stmt]] | UnreadableError:
        """Each body under its last line."""
        self.weight += len(self.source.text)
        try:
            return {node.end_lineno or 0: node.body for node in _functions(parse(self.source.text))}
        except UnreadableError as error:
            return error.with_traceback(None)


def _functions(tree: ast.AST) -> Iterator[ast.FunctionDef]:
    """Those that are not inside another one."""
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.FunctionDef):
            yield node
        elif not isinstance(node, ast.expr):
            yield from _functions(node)


def _depth(code: str, start: int, end: int) -> int:
    """Every bracket in the code is round."""
    return code.count("(", start, end) - code.count(")", start, end)


def _logical_end(code: str, start: int, boundary: re.Pattern[str]) -> int:
    """The offset of the next boundary that is not inside brackets."""
    depth = 0
    for match in boundary.finditer(code, start):
        depth, start = depth + _depth(code, start, match.start()), match.start()
        if depth <= 0:
            return start
    return len(code)


def _is_cut_short(before: str, string: str) -> bool:
    """Whether an f-string seems to end inside its braces, where Python 3.12 allows quotes."""
    if "{" not in string or string[0] == "#" or not _PREFIX.search(before[-3:]):
        return False
    return string.replace("{{", "").count("{") > string.replace("}}", "").count("}")


def are_all_in_prose(text: str, offsets: Sequence[int]) -> bool:
    """Whether the offsets in a large module lie in strings of several lines that hold no code."""
    if len(text) <= LARGE or not all(text.count('"""', 0, at) % 2 for at in offsets):
        return False
    pieces = STRING_OR_COMMENT.split(text)
    ends = list(accumulate(map(len, pieces)))
    return not any(map(_is_cut_short, pieces[::2], pieces[1::2])) and all(
        index % 2 and "\n" in pieces[index] and not _PREFIX.search(pieces[index - 1][-3:])
        for index in {bisect_right(ends, at) for at in offsets}
    )


def _bodies_in(text: str) -> Iterator[Body]:
    """The indented blocks of the functions that are not inside another one."""
    pieces = STRING_OR_COMMENT.split(text)
    is_sure = not any(map(_is_cut_short, pieces[::2], pieces[1::2]))
    pieces[1::2] = [(" " if piece[0] == "#" else "_") * len(piece) for piece in pieces[1::2]]
    code = "".join(pieces).replace("\\\n", "  ").replace("\\\r\n", "   ")
    code = code.encode("ascii", "replace").translate(_ROUND).decode()
    if not is_sure or _depth(code, 0, len(code)) or '"' in code or "'" in code:
        return
    end = 0
    while head := _DEF.search(code, end):
        colon = _logical_end(code, head.end(), _NEWLINE)
        end = _logical_end(code, colon, re.compile(rf"\n(?!{head[1]}[ \t])[ \t]*\S"))
        block = code[colon:end].rstrip()
        if block and code[head.end() : colon].rstrip().endswith(":"):
            yield Body(colon + len(block) - len(block.lstrip()), colon + len(block))
