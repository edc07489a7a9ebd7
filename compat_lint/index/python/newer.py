"""Respell syntax that is newer than the running Python, keeping every position.

Reads a module on stdin and writes the result to stdout.
"""

import re
import sys

import libcst as cst
from libcst.metadata import CodePosition, MetadataWrapper, PositionProvider

from compat_lint.source import Edit, Source


def _blank(text: str) -> str:
    """Spaces that take as many lines, and as many bytes on each."""
    return re.sub(r"[^\r\n]", lambda char: " " * len(char[0].encode()), text)


def _replaced(text: str, start: str, end: str = "") -> str:
    blank = _blank(text)
    return start + blank[len(start) : len(blank) - len(end)] + end


def _continued(text: str) -> str:
    return re.sub(r"\r\n?|\n", r"\\\g<0>", text)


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

    def on_visit(self, node: cst.CSTNode) -> bool:
        text = self.source.text
        if isinstance(node, cst.FormattedString | cst.TemplatedString):
            start, end = self._range(node)
            self.edits.append(Edit(start, end, _continued(_replaced(text[start:end], 'f"', '"'))))
            return False
        if isinstance(node, cst.TypeParameters):
            start, end = self._range(node)
            self.edits.append(Edit(start, end, _continued(_blank(text[start:end]))))
            return False
        if isinstance(node, cst.TypeAlias):
            self._replace(*self._range(node), "(", ")")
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
