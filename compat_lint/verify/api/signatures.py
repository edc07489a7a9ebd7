"""Signatures as the index writes them, and whether a call or an override fits one.

(self,size,/,dtype=,*args,out=,**kwargs)    as in Python, without defaults or annotations
(input)|(input,dim)                         overloads
"""

from functools import cache
from typing import NamedTuple


class Parameters(NamedTuple):
    positional: tuple[str, ...]
    by_keyword: frozenset[str]
    required: tuple[str, ...]
    takes_any_count: bool
    takes_any_keyword: bool

    def takes(self, keyword: str) -> bool:
        return self.takes_any_keyword or keyword in self.by_keyword


class Arguments(NamedTuple):
    """What a call passes. `possible` are the keywords that it passes only at times."""

    positional: int = 0
    keywords: tuple[str, ...] = ()
    possible: tuple[str, ...] = ()
    has_more: bool = False  # as with `*args`
    has_more_keywords: bool = False


@cache
def overloads(signature: str) -> list[Parameters]:
    return [_parameters(text[1:-1]) for text in signature.split("|")]


def _parameters(text: str) -> Parameters:
    positional: list[str] = []
    by_keyword: list[str] = []
    required: list[str] = []
    stars = set()
    for part in filter(None, text.split(",")):
        if part == "/":
            by_keyword.clear()
        elif part.startswith("*"):
            stars.add(part)
        else:
            name = part.removesuffix("=")
            by_keyword.append(name)
            if not stars:
                positional.append(name)
            if name == part:
                required.append(name)
    return Parameters(
        tuple(positional),
        frozenset(by_keyword),
        tuple(required),
        "*args" in stars,
        "**kwargs" in stars,
    )


@cache
def bound(signature: str) -> str:
    """What is left of a method's signature when an instance has filled its first parameter."""
    texts = []
    for text in signature.split("|"):
        parts = text[1:-1].split(",")
        if not parts[0].startswith("*"):
            parts = parts[2:] if parts[1:2] == ["/"] else parts[1:]
        texts.append(f"({','.join(parts)})")
    return "|".join(texts)


def show(signature: str) -> list[str]:
    """One text for each overload."""
    return signature.replace("=", "=...").replace(",", ", ").split("|")


def objection(signature: str, call: Arguments) -> str:
    """Why a call does not bind, as in "takes no `dim`". Empty if it may."""
    every = overloads(signature)
    objections = [_objection(parameters, call) for parameters in every]
    if not all(objections):
        return ""
    for keyword in call.keywords:
        if not any(parameters.takes(keyword) for parameters in every):
            return f"takes no `{keyword}`"
    return objections[0] if len(set(objections)) == 1 else "has no overload for these arguments"


def _objection(parameters: Parameters, call: Arguments) -> str:
    most = len(parameters.positional)
    filled = parameters.positional[: call.positional]
    for keyword in call.keywords:
        if not parameters.takes(keyword):
            return f"takes no `{keyword}`"
    if call.positional > most and not parameters.takes_any_count:
        return f"takes at most {most} positional argument{'' if most == 1 else 's'}"
    for keyword in call.keywords:
        if keyword in filled and keyword in parameters.by_keyword:
            return f"gets `{keyword}` both by position and by keyword"
    given = {*filled, *call.keywords, *call.possible}
    if call.has_more:
        given.update(parameters.positional)
    if call.has_more_keywords:
        given.update(parameters.by_keyword)
    return next((f"requires `{name}`" for name in parameters.required if name not in given), "")


def objections_to_override(signature: str, passed: Arguments, override: str) -> list[str]:
    """Why the calls that a release makes of its own function do not bind to another in its place.

    `passed` has the most positional arguments of any such call, and the keywords of them all.
    """
    theirs, *others = overloads(signature)
    own = overloads(override)[0]
    if others:
        return []
    found = []
    for position, name in enumerate(theirs.positional):
        has_room = position < len(own.positional) or own.takes_any_count
        if position < passed.positional:
            is_taken = has_room
        elif name in passed.keywords:
            is_taken = own.takes(name)
        else:
            is_taken = has_room or own.takes(name) or name not in theirs.required
        if not is_taken:
            found.append(f"passes `{name}`")
    for name in sorted(theirs.by_keyword.difference(theirs.positional)):
        if (name in theirs.required or name in passed.keywords) and not own.takes(name):
            found.append(f"passes `{name}`")
    within_reach = own.positional[: None if theirs.takes_any_count else len(theirs.positional)]
    for name in own.required:
        if name not in within_reach and not theirs.takes(name):
            found.append(f"passes no `{name}`")
    return found


def possible_objections(signature: str, override: str) -> set[str]:
    """Those that a release would have if it passed everything, by position or by keyword."""
    theirs = overloads(signature)[0]
    ways = (Arguments(count, tuple(theirs.by_keyword)) for count in (0, len(theirs.positional)))
    return {each for passed in ways for each in objections_to_override(signature, passed, override)}
