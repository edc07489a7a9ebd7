"""libcst is slow, so it gets only the parts of a file that change."""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from compat_lint.index.python.scopes import Function, Module, end_of, start_of

Lines = tuple[int, int]

# A function of as many lines stands in for one that does not change.
_STAND_IN = re.compile(r'[ \t\f]*def _\(\): """\ufdd1(\d+),(\d+)\n*"""\r?\n?')


def pieces(module: Module, touched: Sequence[Lines]) -> list[Lines]:
    """The top-level statements that change, and their gaps."""
    body = module.tree.body
    starts = [start_of(node)[0] for node in body]
    found: list[Lines] = []
    for first, last in sorted(touched):
        before, after = bisect_right(starts, first) - 1, bisect_right(starts, last)
        while before and end_of(body[before - 1])[0] >= starts[before]:
            before -= 1  # statements that share a line
        begin = end_of(body[before - 1])[0] + 1 if before else 1
        end = starts[after] - 1 if after < len(body) else module.source.line_count
        if found and begin <= found[-1][1] + 1:
            begin, end = found[-1][0], max(end, found.pop()[1])
        found.append((begin, end))
    return found


def hollowed(module: Module, lines: Sequence[str], touched: Sequence[Lines]) -> list[str]:
    """The same number of lines, without the functions that `refilled` puts back."""
    result = list(lines)
    for node in _unchanged_functions(module, touched) if "\ufdd1" not in module.source.text else ():
        first, last = start_of(node)[0], end_of(node)[0]
        margin, end = lines[first - 1][: node.col_offset], lines[last - 1]
        ending = end[len(end.rstrip("\r\n")) :]
        if first < last and lines[first - 1][node.col_offset :].startswith(("@", "def", "async")):
            head, blanks = (
                f'{margin}def _(): """\ufdd1{first},{last}\n',
                ["\n"] * (last - first - 1),
            )
            result[first - 1 : last] = head, *blanks, f'"""{ending}'
    return result


def refilled(text: str, lines: Sequence[str]) -> str:
    return _STAND_IN.sub(lambda match: "".join(lines[int(match[1]) - 1 : int(match[2])]), text)


def _unchanged_functions(module: Module, touched: Sequence[Lines]) -> Iterator[ast.stmt]:
    """No edit changes the margin of these. Comments that end a body would move, so it stays."""
    top = module.tree.body
    members = (node for each in top if isinstance(each, ast.ClassDef) for node in each.body)
    for function in (node for node in (*top, *members) if isinstance(node, Function)):
        first, last = start_of(function)[0], end_of(function)[0]
        below = (line for line in module.source.lines[last : last + 5] if line.strip())
        has_footer = re.match(rf"\s{{{function.col_offset + 1},}}#", next(below, ""))
        if not (has_footer or any(a <= last and first <= b for a, b in touched)):
            yield function
