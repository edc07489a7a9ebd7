"""String methods and regular expressions: the ways in which code parses a version."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from compat_lint.evaluate import outputs
from compat_lint.evaluate.comparisons import BUILD_WORDS, release_in
from compat_lint.evaluate.events import BUILD_WORD, Lossy, Named, Outcome
from compat_lint.evaluate.machine import Machine
from compat_lint.evaluate.matching import match_text
from compat_lint.evaluate.values import (
    UNKNOWN,
    Kind,
    Opaque,
    RaisedError,
    Unknown,
    Val,
    blurred,
    part_of,
    strongest,
    unpack,
)
from compat_lint.refusals import Obstacle

MAX_TEXT = 10_000
CUTTERS = frozenset((
    "split", "rsplit", "partition", "rpartition", "strip", "lstrip", "rstrip", "lower", "upper",
    "removeprefix", "removesuffix", "replace", "group", "groups", "groupdict",
))  # fmt: skip
QUESTIONS = frozenset(("isdigit", "isdecimal", "isnumeric", "isalpha", "count", "find", "index"))
REGEX_FUNCTIONS = frozenset(("match", "search", "fullmatch", "findall", "split", "sub"))

_NOT_LITERAL = re.compile(r"\\[A-Za-z]|\[[^\]]*\]|\{\d*,?\d*\}|\(\?P<\w+>")
_TAG = re.compile(r"\+|[a-z]{2}")
_SLOW = re.compile(r"\((?!(\?:)?\\\.)[^()]*[*+|}?][^()]*\)[*+{]|\)\)[*+{]")


class Tagged(Opaque):
    """A version cut at its build tag, as by `split("+")`. Only the first piece is the version."""

    def __repr__(self) -> str:
        return "Tagged"


def run(function: Any, args: Sequence[Val], keywords: dict[str, Val]) -> Any:
    """Call one of Python's own pure functions on known values."""
    try:
        return function(*[arg.data for arg in args], **{k: v.data for k, v in keywords.items()})
    except Exception as error:
        raise RaisedError from error


def method(machine: Machine, name: str, args: Sequence[Val], keywords: dict[str, Val]) -> Val:
    """A method of a string or a match, which is the first argument."""
    receiver, *rest = args
    if name == "join" and rest:
        pieces = unpack(rest[0])
        if pieces is None:
            return part_of(rest[0]) if receiver.data in ("", ".") else UNKNOWN
        whole = concatenate([val for piece in pieces for val in (receiver, piece)][1:])
        is_run_together = receiver.data == "" and all(p.kind and _is_a_part(p) for p in pieces)
        return whole._replace(lossy="joined digits") if is_run_together and pieces[2:] else whole
    if name == "format" and isinstance(receiver.data, str) and not keywords:
        texts = receiver.data.split("{}")
        if len(texts) != len(rest) + 1 or "{" in "".join(texts):
            return UNKNOWN
        pairs = zip(map(Val, texts), [*rest, Val("")], strict=True)
        return concatenate([val for pair in pairs for val in pair])
    if name in ("startswith", "endswith") and len(rest) == 1:
        if receiver.kind == Kind.VERSION:
            return match_text(machine, receiver, rest[0], getattr(str, name))
    elif name not in CUTTERS | QUESTIONS:
        if not isinstance(receiver.data, str):
            machine.effect(f".{name}()")
            machine.refuse(Obstacle.NOT_INTERPRETED, f"`.{name}()`")
        return UNKNOWN
    mark = receiver if name in CUTTERS else UNKNOWN
    if not all(val.known for val in (*args, *keywords.values())):
        is_split = name.endswith(("split", "partition")) and rest and mark.kind == Kind.VERSION
        cuts_tag = is_split and isinstance(rest[0].data, str) and _TAG.search(rest[0].data)
        return mark.holding(Tagged()) if cuts_tag else part_of(mark)
    if receiver.kind:
        texts = [arg.data for arg in rest if isinstance(arg.data, str)]
        if any(release_in(text) and len(text) < 10 for text in texts):
            machine.refuse(Obstacle.REARRANGED, "cut at digits")
        if any(re.search("[a-z]", text) for text in texts):
            machine.note(BUILD_WORD)
        if name == "replace" and texts == [".", ""]:
            mark = mark._replace(lossy="joined digits")
        if name in QUESTIONS and not {text.strip(".+-") for text in texts} <= BUILD_WORDS:
            return UNKNOWN
    if name == "replace" and len(receiver.data) * len(str(rest[-1].data)) > MAX_TEXT:
        return UNKNOWN
    if not hasattr(receiver.data, name):
        raise RaisedError
    return mark.holding(run(getattr(receiver.data, name), rest, keywords))


def _is_a_part(piece: Val) -> bool:
    return isinstance(piece.data, str) and piece.data[:1].isdecimal() and piece.lossy == ""


def concatenate(pieces: Sequence[Val]) -> Val:
    """Pieces as one text. With words around it, a version is a message and no longer a version."""
    mark = strongest(pieces)
    if mark.kind != Kind.VERSION or not all(
        piece.kind or re.fullmatch(r"[\d.]*", str(piece.data)) for piece in pieces
    ):
        if mark.kind:
            return UNKNOWN
        mark = UNKNOWN
    if not all(isinstance(piece.data, str | int | float) or piece.kind for piece in pieces):
        return UNKNOWN
    if not all(piece.known for piece in pieces):
        return mark.holding(Unknown.ANY)
    text = "".join(str(piece.data) for piece in pieces)
    return mark.holding(text) if len(text) <= MAX_TEXT else UNKNOWN


@lru_cache(maxsize=256)
def _spelt_in(pattern: str) -> tuple[str, frozenset[str]]:
    """The first number that a pattern has of its own, and its words."""
    literals = _NOT_LITERAL.sub(" ", pattern.replace("\\.", "."))
    number = re.search(r"(?<![a-z])\d+(\.\d+)*", literals)
    return number[0] if number else "", frozenset(re.findall(r"[a-z]+\d?", literals))


def regex(machine: Machine, name: str, args: Sequence[Val]) -> Val:
    """A pattern without digits of its own parses the version; one with digits tests it."""
    if len(args) < 2 + (name == "sub") or not isinstance(args[0].data, str | bytes):
        return part_of(blurred(args))
    pattern, text = str(outputs.run(str, args[:1])), args[2 if name == "sub" else 1]
    if outputs.is_output(text):
        can_run = all(arg.known for arg in args) and not _SLOW.search(pattern)
        return text.holding(outputs.run(getattr(re, name), args) if can_run else Unknown.ANY)
    numbers, words = _spelt_in(pattern)
    mark = text
    if text.kind and words:
        machine.note(BUILD_WORD)
    if text.kind == Kind.VERSION and numbers and name in ("match", "search", "fullmatch"):
        constant = release_in(numbers) or (0,)
        machine.note(Lossy("a pattern", "in", constant, machine.place()))
        machine.note(Named(constant))
        machine.note(Outcome(machine.place(), None))
        mark = Val(Unknown.ANY, text.subject, Kind.TEST)
    elif text.kind and not words <= BUILD_WORDS and not re.match(r"[\^(v?]*(P<\w+>)?\\d", pattern):
        return part_of(text) if name in ("split", "sub") else UNKNOWN
    elif text.kind and (numbers or re.search(r"\[[^\]]*(?<!0-)[1-9]|\\d(?![+*])", pattern)):
        machine.refuse(Obstacle.REARRANGED, "searched for single digits")
    is_quick = len(str(text.data)) <= 64 and len(re.findall(r"[*+{]", pattern)) <= 8
    if not all(arg.known for arg in args) or not is_quick or _SLOW.search(pattern):
        return mark.holding(Unknown.ANY)
    return mark.holding(run(getattr(re, name), args, {}))
