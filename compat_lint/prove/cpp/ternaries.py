"""One arm may stand for a `?:` if the other arm does nothing to the type of its result."""

import re

from compat_lint.facts import Site
from compat_lint.index.cpp.declarations import Structure
from compat_lint.prove.cpp.types import (
    ARITHMETIC,
    INTEGER,
    SCALAR,
    initialised,
    type_of,
    unqualified,
)

_SMALL = re.compile(r"\d{1,7}|true|false")  # every common type holds these exactly
_PRINTS = re.compile(r"\b(puts|f?printf)\s*\(([^()]*,)?\s*$")


def with_parentheses(file: Structure, start: int, end: int) -> tuple[int, int]:
    """A range with the parentheses around it, if they surely do nothing but group it."""
    code = file.code
    if file.token_before(start) == "(" and code[file.after(end) :][:1] == ")":
        opening = code.rindex("(", 0, start)
        if re.search(
            r"((?<!operator)[=,]|\breturn\s|\s(<<|[-+*/?:])\s)\s*$",
            code[max(0, opening - 80) : opening],
        ):
            return opening, file.after(end) + 1
    return start, end


def can_stand_alone(file: Structure, site: Site, index: int) -> bool:
    """Whether the arm with this index gives what the whole `?:` gives when it chooses that arm."""
    code, offsets = file.scan.code, file.source.offsets
    start, end = with_parentheses(file, *offsets(site.span))
    texts = [code[slice(*offsets(arm.body or arm.head))] for arm in site.arms]
    live, dead = (type_of(file, texts[i], start) for i in (index, 1 - index))
    outermost = [b.start for b in file.block_at(start).outwards() if b.kind == "code"][-1:]
    if (
        not (live and dead)
        or "decltype" in code[min([*outermost, code.rfind(";", 0, start) + 1]) : start]
    ):
        return False
    if live.kind == dead.kind == "variable" and live.type == dead.type:
        return True
    ours, theirs = unqualified(live.type), unqualified(dead.type)
    target = initialised(file, start, end)
    if ours == theirs and SCALAR.fullmatch(ours):
        is_copied = target == "auto" or bool(SCALAR.fullmatch(target))
        if '"' in texts[index][:1] + texts[1 - index][:1]:  # an array, until it meets the other
            is_printed = _PRINTS.search(code[max(0, start - 200) : start])
            return is_copied or target == "std :: string" or bool(is_printed)
        return is_copied or live.kind != "variable"
    if not all(map(ARITHMETIC.fullmatch, (ours, theirs, target))):
        return False
    comes_back = target == ours and INTEGER.fullmatch(ours) and INTEGER.fullmatch(theirs)
    return bool(comes_back or _SMALL.fullmatch(texts[index]))
