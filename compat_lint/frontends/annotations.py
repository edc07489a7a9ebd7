"""Read COMPAT annotations and suppressions from comments, as people write them."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from compat_lint import versions
from compat_lint.facts import Annotation, Span, Suppression
from compat_lint.index.sieve import Sieve
from compat_lint.source import one_line
from compat_lint.versions import Version

_COMPAT = re.compile(r"COMPAT\s*\((?P<inside>(?:[^()]|\([^()]*\))*)\)\s*(?P<colon>:?)\s*")
_UNCLOSED = re.compile(r"COMPAT\s*\((?P<inside>[^):]*)(?P<colon>:)\s*")
_CAN_REMOVE = re.compile(r"CAN\s+REMOVE\b")
_NUMBERS = r"\(?\s*v?(\d{1,6}(?:\s*[.,]\s*\d{1,6}){0,3})(?![\d-]|\.\w)(?:\s*,?\s*\))?"
_BOUND = re.compile(rf"\s*([<>]\s*=?|==)\s*{_NUMBERS}\s*(?:,|and\b|&&)?")
_SUBJECT = re.compile(r"\s*([A-Za-z][\w-]*)?")
_FLOOR = re.compile(rf"MIN_SUPPORTED\w*\s*(>\s*=?)\s*(?:[a-z][\w-]*\s*)?{_NUMBERS}")
_PLACEHOLDER = re.compile(r"(?i)\b(x|major|\d+)\s*[.,]\s*(y|x|n|minor)\b|<\w+>|\{\w+\}|\.\.\.")
_IGNORE = re.compile(r"(?:^|[#/]\s*)compat-lint\s*:\s*ignore\b\s*(?:\[([^\]]*)\])?")
_PRAGMA = re.compile(r"compat-lint|noqa|type:|pylint|fmt:|NOLINT|clang-format|TODO|FIXME")
_MARKS = Sieve([b"COMPAT", b"REMOVE", b"compat-lint"])
_WORD = re.compile(r"\w")
_SIGNS = str.maketrans(
    {"≥": ">=", "≤": "<=", "≧": ">=", "≦": "<=", "。": ".", "【": "[", "】": "]"}
)


class Comment(NamedTuple):
    """One line of a comment, without its marker."""

    span: Span
    text: str
    stands_alone: bool

    @property
    def plain(self) -> str:
        return _plain(self.text.strip())

    @property
    def indent(self) -> int:
        return len(self.text.expandtabs(4)) - len(self.text.expandtabs(4).lstrip())


def _plain(text: str) -> str:
    """Full-width forms as ASCII."""
    return unicodedata.normalize("NFKC", text).translate(_SIGNS)


def _after(text: str, length: int) -> str:
    """The user's own spelling of what follows the first `length` characters of its plain form."""
    for index, char in enumerate(text):
        if length <= 0:
            return text[index:]
        length -= len(_plain(char))
    return ""


def may_be_in(text: str) -> bool:
    """Whether a file's comments are worth reading."""
    data = text.encode("ascii", "replace")
    ends = (start + len(_MARKS.texts[number]) for start, number in _MARKS.find(data))
    return any(not _WORD.match(text, end) for end in ends)


def suppressions(comments: Iterable[Comment]) -> Iterator[Suppression]:
    for comment in comments:
        if "compat-lint" in comment.text and (match := _IGNORE.search(comment.plain)):
            rules = tuple(filter(None, re.split(r"[\s,、]+", one_line(match[1] or ""))))
            yield Suppression(comment.span, rules, comment.stands_alone)


def annotations(comments: Sequence[Comment]) -> Iterator[Annotation]:
    """The front end fills in what each one covers."""
    for _, run in groupby(enumerate(comments), lambda pair: pair[1].span.line - pair[0]):
        block = [comment for _, comment in run]
        if any("COMPAT" in comment.text or "REMOVE" in comment.text for comment in block):
            yield from _in_block(block)


def _in_block(block: list[Comment]) -> Iterator[Annotation]:
    starts = [i for i, comment in enumerate(block) if _head(comment)]
    for start, end in zip([0, *starts], [*starts, len(block)], strict=True):
        lines = block[start:end]
        if lines and not lines[0].stands_alone:
            lines = lines[:1] + [line for line in lines[1:] if _CAN_REMOVE.match(line.plain)]
        if lines and (annotation := _read(lines)):
            yield annotation


def _head(comment: Comment) -> re.Match[str] | None:
    """Without a colon, `COMPAT(...)` that the sentence goes on from is only a mention."""
    match = _COMPAT.match(comment.plain) or _UNCLOSED.match(comment.plain)
    return match if match and (match["colon"] or match.end() == len(comment.plain)) else None


def _read(lines: list[Comment]) -> Annotation | None:
    head = _head(lines[0])
    if head and _PLACEHOLDER.search(head["inside"]):
        return None
    second = next((i for i, line in enumerate(lines) if _CAN_REMOVE.match(line.plain)), None)
    if head and second is None and _CAN_REMOVE.search(lines[0].plain):
        second = 0
    if second is None:
        if not head:
            return None
        last = _last_line(lines, 0, lambda text: head.end() < len(text))
        removal = ""
    else:
        last = _last_line(lines, second, lambda text: bool(_FLOOR.search(text)))
        removal = " ".join(line.text.strip() for line in lines[second : last + 1])
    floor = _FLOOR.search(_plain(removal))
    can_remove = _boundary(floor[1], floor[2]) if floor else None
    advice = _after(removal, floor.end()).lstrip(" .:,;：，；。") if floor else ""
    if not head:
        if not can_remove or second is None:
            return None
        span, end = lines[second].span, lines[last].span.line
        return Annotation(span, end, False, "", (), "", "", True, can_remove, one_line(advice))
    told = [_after(lines[0].text.strip(), head.end())]
    told += [line.text for line in lines[1 : last + 1 if second is None else second]]
    reason = one_line(_CAN_REMOVE.split(" ".join(told))[0])
    subject, bounds = _bounds(head["inside"])
    if not bounds or head.re is _UNCLOSED:
        problem = f"cannot read a version in `COMPAT({one_line(head['inside'])})`"
    elif not reason:
        problem = "COMPAT gives no reason"
    elif removal and not floor:
        problem = "cannot read a version in its CAN REMOVE"
    else:
        problem = ""
    span, end = lines[0].span, lines[last].span.line
    return Annotation(
        span,
        end,
        True,
        subject,
        bounds,
        reason,
        problem,
        bool(removal),
        can_remove,
        one_line(advice),
    )


def _last_line(lines: list[Comment], first: int, is_complete: Callable[[str], bool]) -> int:
    """Where the sentence that starts at `first` ends."""
    last, text = first, lines[first].plain
    for line in lines[first + 1 : first + 40]:
        if not line.plain or _PRAGMA.match(line.plain):
            break
        goes_on = not text.endswith((".", ")")) and (line.plain[0].islower() or text[-1] in ":,")
        if is_complete(text) and line.indent <= lines[first].indent and not goes_on:
            break
        last, text = last + 1, f"{text} {line.plain}"
    return last


def _bounds(inside: str) -> tuple[str, tuple[Version, ...]]:
    subject = _SUBJECT.match(inside)
    assert subject
    position, bounds = subject.end(), []
    while match := _BOUND.match(inside, position):
        bounds.append(_boundary(match[1], match[2]))
        position = match.end()
    return (subject[1] or "").lower(), () if inside[position:].strip() else tuple(bounds)


def _boundary(op: str, numbers: str) -> Version:
    """`>= X` and `< X` name the boundary X; `> X` and `<= X` name the release after it."""
    version = tuple(map(int, re.findall(r"\d+", numbers)))
    return versions.normal(
        versions.successor(version) if "".join(op.split()) in (">", "<=") else version
    )
