"""Match brackets, in code whose comments and strings are blank."""

import re
from itertools import pairwise

_MARKS = {"(": re.compile(r"[()]"), "{": re.compile(r"[{}]"), "<": re.compile(r"<|(?<!-)>")}


def _unmatched(code: str, bracket: str, start: int, limit: int) -> int:
    depth = 0
    for mark in _MARKS[bracket].finditer(code, start, limit):
        depth += 1 if mark[0] == bracket else -1
        if depth < 0:
            return mark.start()
    return limit


def closing(code: str, opening: int) -> int:
    """The offset of the bracket that closes the one at an offset, or else the end of the code."""
    return _unmatched(code, code[opening], opening + 1, len(code))


def block_end(code: str, start: int, limit: int | None = None) -> int:
    """The offset of the `}` that closes the block in which `start` stands, or else the limit."""
    return _unmatched(code, "{", start, len(code) if limit is None else limit)


def split_list(code: str) -> list[str]:
    """At the commas outside brackets. A `<` counts as one if it follows a name directly."""
    cuts, opened = [-1], []
    for mark in re.finditer(r"->|<<|<=|(?<=\w)<|[(){}\[\]>,]", code):
        if mark[0] in ("(", "{", "[", "<"):
            opened.append(mark[0])
        elif mark[0] in ")}]" or (mark[0] == ">" and opened[-1:] == ["<"]):
            del opened[-1:]
        elif mark[0] == "," and not opened:
            cuts.append(mark.start())
    return [code[a + 1 : b].strip() for a, b in pairwise([*cuts, len(code)]) if code.strip()]
