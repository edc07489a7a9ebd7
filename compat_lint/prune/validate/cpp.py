"""An edited C++ file must have the same tokens as the old one, whichever conditions hold.

In the old text, each settled condition is given its value. The rest of the conditions are made of
operands whose meaning is not known here, so both texts are read under many guesses at them.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from hashlib import sha256
from itertools import accumulate, pairwise
from operator import and_, or_

from compat_lint.errors import UnreadableError
from compat_lint.facts import Span
from compat_lint.index.cpp.directives import LATER_ARMS, OPENERS, Scan, condition_of
from compat_lint.index.cpp.lexing import blanked
from compat_lint.model.reduction import Cut
from compat_lint.refusals import Obstacle, RefusedError
from compat_lint.source import Edit, Source

GUESSES = 256  # one bit each
ALL = (1 << GUESSES) - 1

_TOKEN = re.compile(r"\w+|&&|\|\||!=|\S")
# What rewriting a statement or a value adds or takes away, besides dead code.
_VALUES = frozenset(("true", "false", "0", "1"))
_STRUCTURE = _VALUES.union(
    _TOKEN.findall("if else constexpr ( ) { } && || ! and or not = C10_LIKELY C10_UNLIKELY")
)


def validate_cuts(old: Source, text: str, cuts: Sequence[Cut]) -> None:
    in_directives = [cut for cut in cuts if cut.site.kind == "directive"]
    values = {span: value for cut in in_directives for span, value in cut.values}
    dead = [span for cut in cuts if cut.site.kind != "directive" for span in cut.deleted()]
    ternaries = [cut for cut in cuts if cut.site.kind == "ternary"]
    dead += [span for cut in ternaries if len(cut.kept) == 1 for span in _signs(old, cut)]
    adds_no_value = len(ternaries) + len(in_directives) == len(cuts)
    validate(old, text, values, dead, _STRUCTURE - _VALUES if adds_no_value else _STRUCTURE)


def _signs(source: Source, cut: Cut) -> Iterator[Span]:
    """The `?` and the `:` of a ternary."""
    spans = (cut.site.arms[0].head, *(arm.body or arm.head for arm in cut.site.arms))
    for (_, start), (end, _) in pairwise(map(source.offsets, spans)):
        for sign in re.finditer(r"[?:]", blanked(source.text[start:end])):
            yield source.span(start + sign.start(), start + sign.end())


def validate(
    old: Source, text: str, values: Mapping[Span, bool], dead: Sequence[Span], free: frozenset[str]
) -> None:
    """`values` are the settled conditions of directives. `dead` is what goes elsewhere."""
    edits = [Edit(*old.offsets(span), f" {value:d} ") for span, value in values.items()]
    edits += [Edit(*old.offsets(span), " ") for span in dead]
    try:
        expected, found = (list(_tokens(Scan(Source(each)))) for each in (old.edited(edits), text))
    except UnreadableError as error:
        raise RefusedError(Obstacle.INVALID, "its conditionals would not balance") from error
    if dead:
        if _open_brackets(expected) != _open_brackets(found):
            raise RefusedError(Obstacle.INVALID, "its brackets would not balance")
        expected, found = (
            [pair for pair in each if pair[0] not in free] for each in (expected, found)
        )
    if expected != found:
        raise RefusedError(Obstacle.INVALID, "it would change more than the check")


def require_same(expected: Source, text: str) -> None:
    validate(expected, text, {}, [], frozenset())


def require_balanced(old: Source, text: str) -> None:
    """For an edit of the cleanup, which removes or renames whole declarations and calls."""
    try:
        before, after = (_open_brackets([*_tokens(Scan(each))]) for each in (old, Source(text)))
    except UnreadableError as error:
        raise RefusedError(Obstacle.INVALID, "its conditionals would not balance") from error
    if before != after:
        raise RefusedError(Obstacle.INVALID, "its brackets would not balance")


def _open_brackets(tokens: list[tuple[str, int]]) -> tuple[int, int]:
    counts = Counter(token for token, _ in tokens)
    return counts["("] - counts[")"], counts["{"] - counts["}"]


def _tokens(scan: Scan) -> Iterator[tuple[str, int]]:
    """Each token that can be compiled, with the guesses under which it is."""
    active, done = ALL, 0
    groups: list[tuple[int, int]] = []  # the guesses around each group, and those not yet taken
    for directive, _ in scan.directives:
        is_conditional = directive.keyword in (*OPENERS, *LATER_ARMS, "endif")
        end = directive.start if is_conditional else directive.end
        yield from ((token, active) for token in _TOKEN.findall(scan.code, done, end) if active)
        done = directive.end
        if directive.keyword == "endif":
            active = groups.pop()[0]
        elif is_conditional:
            outer, waiting = (active, active) if directive.keyword in OPENERS else groups.pop()
            active = waiting & _truth(_TOKEN.findall(condition_of(directive)))
            groups.append((outer, waiting & ~active))
    yield from ((token, active) for token in _TOKEN.findall(scan.code, done))


def _split(tokens: list[str], signs: Iterable[str]) -> list[list[str]]:
    """At the signs that stand outside parentheses."""
    parts: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token == "(") - (token == ")")
        if token in signs and not depth:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def _truth(tokens: list[str]) -> int:
    if len(_split(tokens, ("?",))) == 1:
        if len(parts := _split(tokens, ("||", "or"))) > 1:
            return reduce(or_, map(_truth, parts))
        if len(parts := _split(tokens, ("&&", "and"))) > 1:
            return reduce(and_, map(_truth, parts))
        if tokens[:1] in (["!"], ["not"]):
            return ALL & ~_truth(tokens[1:])
    depths = list(accumulate((token == "(") - (token == ")") for token in tokens))
    if tokens[:1] == ["("] and all(depths[:-1]):
        return _truth(tokens[1:-1])
    operand = " ".join(token for token in tokens if token not in "()")
    return {"0": 0, "1": ALL}.get(
        operand, int.from_bytes(sha256(operand.encode(errors="replace")).digest(), "big")
    )
