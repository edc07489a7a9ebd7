"""Releases that the index lacks, and that are read only as far as a question needs."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

from compat_lint.verify.api.finder import Contents, Finder
from compat_lint.verify.api.store import OPEN, Entry
from compat_lint.versions import Version

T = TypeVar("T")

UNNUMBERED = (9999, 0)  # a checkout that states no version is newer than every release


class Edition(NamedTuple):
    """One release or nightly."""

    version: Version
    label: str
    stage: str = "release"


class Unavailable:
    """A release that could not be had, in which every name is unknown."""

    releases = 0

    def entries(self, key: str, member: str) -> list[Entry]:
        return [Entry(1, OPEN)] if key == "<" else []

    def owners(self, member: str) -> list[str]:
        return []


class Series:
    """`read` opens the edition at a position. `is_given` says that it comes from --against."""

    def __init__(
        self,
        editions: Sequence[Edition],
        read: Callable[[int], Contents],
        is_given: bool = False,
    ) -> None:
        self.editions = editions
        self.is_given = is_given
        self.finder = cache(lambda position: Finder(read(position)))

    def answers(self, question: Callable[[Finder], T]) -> list[T]:
        """One for each edition, by bisection: between two that agree, the others are not read."""
        last = len(self.editions) - 1
        known = {position: question(self.finder(position)) for position in (0, last)}
        gaps = [(0, last)]
        for low, high in gaps:
            if known[low] == known[high]:
                known |= dict.fromkeys(range(low, high), known[low])
            elif high - low > 1:
                middle = (low + high) // 2
                known[middle] = question(self.finder(middle))
                gaps += [(low, middle), (middle, high)]
        return [known[position] for position in range(last + 1)]
