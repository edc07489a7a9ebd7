"""The line breaks and blank lines that a prune has made needless, and that a formatter keeps."""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from compat_lint.errors import UnreadableError
from compat_lint.index.python.parse import STRING_OR_COMMENT, parse_as_is
from compat_lint.index.python.scopes import Definition, Import, Module, end_of, start_of
from compat_lint.prune.fixes.python.layout import LINE_LENGTH
from compat_lint.prune.history import History
from compat_lint.prune.transaction import Changed
from compat_lint.source import Edit, Source
from compat_lint.workspace.texts import Draft

NARROW_LINE_LENGTH = 79
_OPENING, _CLOSING = tuple("([{"), tuple(")]}")
_TOKEN = re.compile(rf"{STRING_OR_COMMENT.pattern}|[][(){{}}]", STRING_OR_COMMENT.flags)
# Parentheses that are there only for the line break: `if (a and b):`, `x = (a or b)`.
_GROUPED = re.compile(r"(\s*(?:(?:el)?if|while|return|assert|[\w.]+ =) )\((.*)\)(:?\s*)")


def mend_spacing(history: History) -> Changed:
    transaction, modules = history.transaction(), history.session.code.python.modules
    for path in history.workspace.changed("python"):
        draft = history.workspace.drafts[path]
        starts = draft.source.starts
        edits = [Edit(starts[first - 1], starts[last], line) for first, last, line in _joins(draft)]
        with suppress(UnreadableError):
            gaps = _gaps(draft, modules.load(path))
            edits += [Edit(starts[above], starts[below - 1]) for above, below in gaps]
        transaction.replace(path, edits, is_layout=True)
    return transaction.commit()


def _gaps(draft: Draft, module: Module) -> Iterator[tuple[int, int]]:
    """The lines around blank ones that have come under a docstring, or between two imports."""
    source, old = draft.source, draft.original
    seams = (
        n for n in range(2, source.line_count + 1) if draft.origin(n) > draft.origin(n - 1) + 1
    )
    scopes = {module.scope, *map(module.scope.innermost, seams)}
    for scope in scopes:
        for first, second in pairwise(scope.node.body):
            above, below = end_of(first)[0], start_of(second)[0]
            while source.line(below - 1).lstrip().startswith("#") and not isinstance(
                second, Import
            ):
                below -= 1
            if below <= above + 1 or "".join(source.lines[above : below - 1]).strip():
                continue
            if scope.is_function and first is scope.node.body[0] and isinstance(first, ast.Expr):
                is_docstring = isinstance(first.value, ast.Constant)
                was_closed = bool(old.line(draft.origin(above) + 1).strip())
                if is_docstring and was_closed and not isinstance(second, Definition):
                    yield above, below
            elif isinstance(first, Import) and isinstance(second, Import):
                lines = (first.lineno, second.lineno)
                is_hoisted = any(
                    _margin(old.line(draft.origin(n))) > _margin(source.line(n)) for n in lines
                )
                if is_hoisted and _section(module, first) == _section(module, second):
                    yield above, below


def _margin(line: str) -> int:
    return len(line) - len(line.lstrip())


def _section(module: Module, node: Import) -> str:
    """As import sorters group them."""
    if isinstance(node, ast.ImportFrom) and (node.level or node.module == "__future__"):
        return "relative" if node.level else "future"
    package = (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
    if package in sys.stdlib_module_names:
        return "standard"
    return "own" if package in module.path.split("/")[:-1] else "other"


def _joins(draft: Draft) -> Iterator[tuple[int, int, str]]:
    """Only what was too long for one line, since other line breaks are the author's choice."""
    longest = max(map(len, draft.original.text.splitlines()), default=0)
    limit = LINE_LENGTH if longest > NARROW_LINE_LENGTH else NARROW_LINE_LENGTH
    done = 0
    for first, last in sorted(_wrapped(draft.source)):
        line = _joined(draft.source, first, last)
        was = _joined(draft.original, draft.origin(first), draft.origin(last))
        is_whole = first > done and not line.rstrip().endswith(_OPENING)
        if is_whole and len(line.rstrip()) <= limit < len(was.rstrip()):
            done = last
            yield first, last, line


def _wrapped(source: Source) -> Iterator[tuple[int, int]]:
    """The lines of brackets that open at the end of one and close at the start of another.

    A comment, a string of several lines or a trailing comma asks for the breaks to stay.
    """
    opened: list[int] = []
    pinned, text = -1, source.text
    for token in _TOKEN.finditer(text):
        at = token.start()
        if token[0] in _OPENING:
            opened.append(at)
        elif token[0] in _CLOSING and opened:
            start, last = opened.pop(), source.line_at(at)
            if text[source.starts[last - 1] : at].strip():
                continue
            first = source.line_at(start)
            if text[start:at].rstrip().endswith(","):
                pinned = at
            elif pinned < start and not text[start + 1 : source.starts[first]].strip():
                yield first, last
        elif token[0][0] == "#" or "\n" in token[0]:
            pinned = at


def _joined(source: Source, first: int, last: int) -> str:
    head, *rest = source.lines[first - 1 : max(first, last)] or [""]
    for part in map(str.lstrip, rest):
        head = head.rstrip()
        head += part if head.endswith(_OPENING) or part.startswith((".", *_CLOSING)) else f" {part}"
    if (match := _GROUPED.fullmatch(head)) and (inner := _tree(match[2])):
        return "".join(match.groups()) if inner == _tree(f"({match[2]})") else head
    return head


def _tree(text: str) -> str | None:
    try:
        return ast.dump(parse_as_is(text))
    except SyntaxError:
        return None
