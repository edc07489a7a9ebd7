"""The limit that every process of a run must share, or their results could differ."""

import sys

RECURSION_LIMIT = 8000


def allow_deep_recursion() -> None:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
