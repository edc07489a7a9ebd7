"""The blank lines, comments and docstrings around Python statements that go or move."""

import re
from collections.abc import Sequence

import libcst as cst

from compat_lint.source import Source, split_lines

Blanks = Sequence[cst.EmptyLine]

LINE_LENGTH = 88
# Comments that are to go are first swapped for this one, which no real file holds.
DOOMED = "#\ufdd0"
_DEFINITION = (cst.FunctionDef, cst.ClassDef)
# These are about more than the statement below them.
_GENERAL = re.compile(
    r"(?i)copyright|licen[sc]e|coding[:=]|^#!|^#\s*(%%|[-=#*]{3}|\w+:\s*(on|off|dis|en|noqa|skip))"
)
_EXCUSES = re.compile(r"(?i)\b(skip|not (work|support|implement|availab)|unsupported|lacks)")
_VERSION_WORDS = re.compile(
    r"(?i)\b(old(er)?|new(er)?) (\w*torch|cuda|version|release)|[a-z<>=] ?v?\d+\.\d+\b(?!\.\D)|版本"
)


def trimmed(text: str, old: Source) -> str:
    """Without the blank lines that a removal leaves at either end of the file."""
    lines = split_lines(text)
    for end in (0, -1):
        while lines and not lines[end].strip() and old.lines[end].strip():
            del lines[end]
    return "".join(lines)


def meet(above: Blanks, below: Blanks, *, is_first: bool) -> Blanks:
    """The lines on both sides of a removed statement, with the wider of the two gaps."""
    above = [line for line in above if not (line.comment and line.comment.value == DOOMED)]
    end = max((index + 1 for index, line in enumerate(above) if line.comment), default=0)
    start = next((index for index, line in enumerate(below) if line.comment), len(below))
    gap = () if is_first and not end else max(above[end:], below[:start], key=len)
    return (*above[:end], *gap, *below[start:])


def without_own_comment(lines: Blanks) -> Blanks:
    """The lines above a statement, less the comment that touches it."""
    start = max((index + 1 for index, line in enumerate(lines) if not line.comment), default=0)
    is_general = any(line.comment and _GENERAL.search(line.comment.value) for line in lines[start:])
    return lines if is_general else lines[:start]


def _own_comment(lines: Blanks) -> str:
    own = lines[len(without_own_comment(lines)) :]
    return " ".join(line.comment.value for line in own if line.comment)


def is_about_a_version(lines: Blanks) -> bool:
    """Whether the comment that touches a statement is."""
    return bool(_VERSION_WORDS.search(_own_comment(lines)))


def is_about(lines: Blanks, mark: cst.CSTNode) -> bool:
    """Whether the comment above a mark that goes gives a version, or the mark's own reason."""
    comment, code = _own_comment(lines), cst.Module([]).code_for_node(mark)
    shared = _words(comment) & _words(" ".join(re.findall(r"""["'](.*?)["']""", code)))
    return is_about_a_version(lines) or len(shared) > 1 or bool(_EXCUSES.search(comment))


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]{3,}", text.lower())) - {"the", "and", "for", "not", "with"}


def heads_a_group(gone: cst.BaseStatement, lines: Blanks, following: str) -> bool:
    """Whether the comment above a simple statement that goes is about the next line too."""
    if not isinstance(gone, cst.SimpleStatementLine) or not re.match(r"[^\s#]", following):
        return False
    if is_about_a_version(lines):
        return False
    code = cst.Module([]).code_for_node(gone.body[0])
    names = re.findall(r"\w{4,}", code.partition("=")[0].rpartition("import ")[2])
    return set(names).isdisjoint(re.findall(r"\w+", _own_comment(lines)))


def with_own_margins(expression: cst.BaseExpression) -> cst.BaseExpression:
    """Its later lines have all of their indentation, to which libcst would add the block's."""
    moved = expression.visit(_Margins())
    assert isinstance(moved, cst.BaseExpression)
    return moved


class _Margins(cst.CSTTransformer):
    def on_leave(self, original_node: cst.CSTNodeT, updated_node: cst.CSTNodeT) -> cst.CSTNodeT:
        if isinstance(updated_node, cst.ParenthesizedWhitespace | cst.EmptyLine):
            return updated_node.with_changes(indent=False)  # type: ignore[return-value]
        return updated_node


def on_one_line(node: cst.Import | cst.ImportFrom, column: int) -> cst.Import | cst.ImportFrom:
    """An import with one name left. Formatters keep its parentheses, for the trailing comma."""
    if not isinstance(node, cst.ImportFrom) or not isinstance(node.names, Sequence):
        return node
    names = [name.with_changes(comma=cst.MaybeSentinel.DEFAULT) for name in node.names]
    space = cst.SimpleWhitespace(" ")
    short = node.with_changes(names=names, lpar=None, rpar=None, whitespace_after_import=space)
    code_of = cst.Module([]).code_for_node
    fits = column + len(code_of(short)) <= LINE_LENGTH and "\n" not in code_of(short)
    return short if len(names) == 1 and fits and "#" not in code_of(node) else node


def dedented(statement: cst.BaseStatement, indent: str) -> cst.BaseStatement:
    """libcst moves a block's statements, but not the later lines of the docstrings in it."""
    moved = statement.visit(_Docstrings(indent))
    assert isinstance(moved, cst.BaseStatement)
    return moved


class _Docstrings(cst.CSTTransformer):
    def __init__(self, indent: str) -> None:
        super().__init__()
        self.indent = indent

    def on_leave(self, original_node: cst.CSTNodeT, updated_node: cst.CSTNodeT) -> cst.CSTNodeT:
        match updated_node.body.body[0] if isinstance(updated_node, _DEFINITION) else None:
            case cst.SimpleStatementLine(body=[cst.Expr(value=cst.SimpleString() as text)]):
                first, *rest = split_lines(text.value)
                is_even = all(line.startswith(self.indent) or line.isspace() for line in rest)
                if rest and is_even and not re.search(r"\\\r?\n|\\n", text.value):
                    value = first + "".join(line.removeprefix(self.indent) for line in rest)
                    return updated_node.with_deep_changes(text, value=value)
        return updated_node
