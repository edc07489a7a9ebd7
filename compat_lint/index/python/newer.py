"""Respell syntax that is newer than the running Python, keeping every position.

Reads a module on stdin and writes the result to stdout.
"""

import re
import sys
from collections.abc import Iterator

import libcst as cst
from libcst.metadata import CodePosition, MetadataWrapper, PositionProvider

from compat_lint.errors import UnreadableError
from compat_lint.index.python.parse import parse_as_is
from compat_lint.source import Edit, Source


def _blank(text: str) -> str:
    """Spaces that take as many lines, and as many bytes on each."""
    return re.sub(r"[^\r\n]", lambda char: " " * len(char[0].encode()), text)


def _replaced(text: str, start: str, end: str = "") -> str:
    blank = _blank(text)
    at = len(blank) - len(blank.lstrip("\r\n"))
    return blank[:at] + start + blank[at + len(start) : len(blank) - len(end)] + end


def _continued(text: str) -> str:
    return re.sub(r"\r\n?|\n", r"\\\g<0>", text)


def _parses(code: str) -> bool:
    try:
        parse_as_is(code)
    except (SyntaxError, UnreadableError):
        return False
    return True


def _fields_of(node: cst.CSTNode) -> Iterator[cst.BaseExpression]:
    """The expressions in a string's braces, those of its formats too."""
    for child in node.children:
        is_field = isinstance(node, cst.FormattedStringExpression | cst.TemplatedStringExpression)
        if is_field and isinstance(child, cst.BaseExpression):
            yield child
        else:
            yield from _fields_of(child)


class Respeller(cst.CSTVisitor):
    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.source = source
        self.edits: list[Edit] = []

    def _range(self, node: cst.CSTNode) -> tuple[int, int]:
        def offset(position: CodePosition) -> int:
            return self.source.starts[position.line - 1] + position.column

        found = self.get_metadata(PositionProvider, node)
        return offset(found.start), offset(found.end)

    def _replace(self, start: int, end: int, opening: str, closing: str = "") -> None:
        self.edits.append(
            Edit(start, end, _replaced(self.source.text[start:end], opening, closing))
        )

    def _as_a_call(self, string: cst.CSTNode) -> None:
        """`f"{a["k"]} and {b}"` becomes `0( a["k"],      b )`: its value is unknown."""
        text, (start, end) = self.source.text, self._range(string)
        fields = list(_fields_of(string))
        opening, done = "0(", start
        for field in fields:
            first, last = self._range_with_brackets(field)
            self._replace(done, first, opening)
            field.visit(self)
            opening, done = ",", last
        rest = text[done:end]
        self.edits.append(Edit(done, end, _replaced(rest, "" if fields else opening, ")")))

    def _range_with_brackets(self, node: cst.BaseExpression) -> tuple[int, int]:
        if not node.lpar:
            return self._range(node)
        return self._range(node.lpar[0])[0], self._range(node.rpar[-1])[1]

    def on_visit(self, node: cst.CSTNode) -> bool:
        text = self.source.text
        if isinstance(node, cst.FormattedString | cst.TemplatedString | cst.ConcatenatedString):
            start, end = self._range(node)
            if not _parses(f"({text[start:end]})"):
                self._as_a_call(node)
            return False
        if isinstance(node, cst.TypeParameters):
            start, end = self._range(node)
            self.edits.append(Edit(start, end, _continued(_blank(text[start:end]))))
            return False
        if isinstance(node, cst.TypeAlias):
            start, (value, _) = self._range(node)[0], self._range(node.value)
            head = text[start : text.rindex("=", start, value) + 1]
            self.edits.append(Edit(start, start + len(head), _continued(_replaced(head, "0,"))))
            node.value.visit(self)
            return False
        if isinstance(node, cst.ExceptStarHandler):
            star = text.index("*", self._range(node)[0])
            self._replace(star, star + 1, "")
        if isinstance(node, cst.ExceptHandler | cst.ExceptStarHandler):
            if isinstance(node.type, cst.Tuple) and not node.type.lpar:
                self._replace(*self._range(node.type), "(", ")")
        elif isinstance(node, cst.Index | cst.Param):
            starred = node if isinstance(node, cst.Index) and node.star else None
            if starred or (isinstance(node, cst.Param) and node.annotation):
                start, end = self._range(node)
                pattern = r"\*" if starred else r"\*\w+\s*:\s*\*"
                if match := re.match(pattern, text[start:end].lstrip()):
                    self._replace(start + match.end() - 1, start + match.end(), "")
        return True


def respell(text: str) -> str:
    respeller = Respeller(Source(text))
    MetadataWrapper(cst.parse_module(text), unsafe_skip_copy=True).visit(respeller)
    return respeller.source.edited(respeller.edits)


if __name__ == "__main__":
    sys.stdout.buffer.write(respell(sys.stdin.buffer.read().decode()).encode())
