"""The arguments of `if`, `elseif` and `while` as a tree."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from compat_lint.index.cmake.syntax import Argument


class Node(NamedTuple):
    """The arguments include the parentheses around it."""

    op: Literal["and", "or", "not", "leaf"]
    arguments: tuple[Argument, ...]
    parts: "tuple[Node, ...]" = ()

    @property
    def bare(self) -> tuple[Argument, ...]:
        return without_parentheses(self.arguments)

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()


def _outermost(arguments: Sequence[Argument]) -> Iterator[int]:
    """The indexes of the arguments outside parentheses, and of each parenthesis that ends them."""
    depth = 0
    for index, argument in enumerate(arguments):
        depth += (argument.keyword == "(") - (argument.keyword == ")")
        if not depth:
            yield index


def without_parentheses(arguments: tuple[Argument, ...]) -> tuple[Argument, ...]:
    is_enclosed = len(arguments) > 2 and next(_outermost(arguments)) == len(arguments) - 1
    return without_parentheses(arguments[1:-1]) if is_enclosed else arguments


def _joints(arguments: Sequence[Argument]) -> list[int]:
    return [index for index in _outermost(arguments) if arguments[index].keyword in ("AND", "OR")]


def parse(arguments: tuple[Argument, ...]) -> Node:
    """AND and OR have one precedence, so `a OR b AND c` is `(a OR b) AND c`."""
    bare = without_parentheses(arguments)
    joints = _joints(bare)
    if joints and all(b - a > 1 for a, b in pairwise([-1, *joints, len(bare)])):
        last = bare[joints[-1]].text
        other = max((index for index in joints if bare[index].text != last), default=-1)
        cuts = [-1, *(index for index in joints if index > other), len(bare)]
        parts = tuple(parse(bare[a + 1 : b]) for a, b in pairwise(cuts))
        return Node("and" if last == "AND" else "or", arguments, parts)
    if len(bare) > 1 and bare[0].keyword == "NOT":
        return Node("not", arguments, (parse(bare[1:]),))
    return Node("leaf", arguments)


def is_ambiguous(node: Node) -> bool:
    """CMake departs from its manual on `NOT NOT a`, and on `a OR b AND c OR d`."""
    bare = node.bare
    joints = [bare[index].text for index in _joints(bare)]
    if node.op == "leaf":
        return bool(joints) or len(bare) > 3
    return (len(joints) > 2 and len(set(joints)) > 1) or bare[0].text == bare[1].text == "NOT"
