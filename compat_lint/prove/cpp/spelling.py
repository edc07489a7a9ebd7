"""A macro can see how its argument is spelt, through `#` and `##`. Such an argument has to stay."""

import re
from collections.abc import Iterator

from compat_lint.index.cpp.directives import Scan
from compat_lint.index.cpp.macros import Macros
from compat_lint.refusals import Obstacle, RefusedError

MAX_ARGUMENTS = 20_000  # characters of one call that are searched

_OUTSIDE = re.compile(r"(?i)stringi[fz]")  # as C10_STRINGIZE
_MARK = re.compile(r"(?:\b(\w+)\s*)?\(|[),]")


def require_unspelt(macros: Macros, scan: Scan, offset: int) -> None:
    for name, index in _calls_around(scan.code, offset):
        if _spells(macros, name, index, set()):
            raise RefusedError(Obstacle.SPELT, name, "", scan.source.line_at(offset))


def _calls_around(code: str, offset: int) -> Iterator[tuple[str, int]]:
    """Each callee, with the number of the argument that holds the offset."""
    opened: list[tuple[str, int]] = []
    for mark in _MARK.finditer(code, max(0, offset - MAX_ARGUMENTS), offset):
        if mark[0][-1] == "(":
            opened.append((mark[1] or "", 0))
        elif opened:
            name, index = opened.pop()
            opened += [(name, index + 1)] * (mark[0] == ",")
    return ((name, index) for name, index in opened if name)


def _spells(macros: Macros, name: str, index: int, seen: set[tuple[str, int]]) -> bool:
    if (name, index) in seen:
        return False
    seen.add((name, index))
    for parameters, body in macros.definitions_of(name):
        if parameters is None:  # it may be another name for a macro
            if _spells(macros, body.strip(), index, seen):
                return True
            continue
        if not parameters:
            continue
        if parameters[-1] == "..." and "__VA_ARGS__" not in body:  # GNU's `args...`
            parameters = parameters[:-1] or parameters
        first = min(index, len(parameters) - 1)
        word = parameters[first].replace("...", "__VA_ARGS__")
        for use in re.finditer(rf"(,\s*##\s*)?(#\s*)?\b{word}\b(\s*##)?", body):
            calls = _calls_around(body, use.end())
            if (
                use[2]
                or use[3]
                or any(_spells(macros, n, i + index - first, seen) for n, i in calls)
            ):
                return True
    return bool(_OUTSIDE.search(name))
