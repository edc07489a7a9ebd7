"""Deep recursion, for which every process of a run must have the same limit."""

import sys
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

RECURSION_LIMIT = 8000


def allow_deep_recursion() -> None:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))


def on_a_roomy_stack(work: Callable[[], T]) -> T:
    """CPython keeps frames in blocks of 16 KB, and maps and unmaps one whenever a call crosses the
    end of a block. This frame asks for a megabyte, and those below it get as much again to share.
    """
    return work()


on_a_roomy_stack.__code__ = on_a_roomy_stack.__code__.replace(co_stacksize=1 << 17)
