"""Find the extent of a statement by its brackets, in code whose comments and strings are blank."""

import re

REACH = 100_000

_BRACKET_OR_END = re.compile(r"[(){};]")
_ELSE = re.compile(r"\s*else\b")
_IF = re.compile(r"\bif\b")


def block_end(code: str, start: int) -> int:
    """The offset of the `}` that closes the block in which `start` stands."""
    depth = 0
    for match in re.compile(r"[{}]").finditer(code, start):
        depth += 1 if match[0] == "{" else -1
        if depth < 0:
            return match.start()
    return start


def _start(code: str, position: int) -> int:
    low = max(0, position - REACH)
    return max(low, *(code.rfind(mark, low, position) + 1 for mark in ";{}"))


def _block_start(code: str, end: int) -> int:
    """The offset of the `{` that the `}` at `end` closes."""
    low, depth = max(0, end - REACH), 0
    for match in re.finditer(r"[{}]", code[low : end + 1][::-1]):
        depth += 1 if match[0] == "}" else -1
        if not depth:
            return end - match.start()
    return end


def statement_around(code: str, position: int) -> tuple[int, int]:
    """The statement at a position: up to its `{`, or with every arm if it is an `if`."""
    start = _start(code, position)
    while start and _ELSE.match(code, start):
        start = _start(code, _block_start(code, start - 1) if code[start - 1] == "}" else start - 1)
    chain = _IF.search(code, start, position)
    if chain:
        start = chain.start()
    parentheses = braces = 0
    for match in _BRACKET_OR_END.finditer(code, start, position + REACH):
        mark = match[0]
        parentheses += (mark == "(") - (mark == ")")
        if mark in "()" or parentheses > 0:
            continue
        if not chain and match.start() >= position:
            return start, match.start()
        braces += (mark == "{") - (mark == "}")
        if braces <= 0 and match.end() > position and not _ELSE.match(code, match.end()):
            return start, match.end() + min(braces, 0)
    return start, min(len(code), position + REACH)
