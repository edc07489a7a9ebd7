"""Release numbers as tuples of integers."""

import re
from collections.abc import Iterable

Version = tuple[int, ...]
PART_NAMES = ("major", "minor", "patch", "build")

_RELEASE = re.compile(r"v?(\d{1,6}(?:\.\d{1,6}){0,3})(?:\.post\d+)?(?:\+[\w.]+)?", re.ASCII)


def normal(parts: Iterable[int]) -> Version:
    """At least major and minor, and no trailing zero past them, so equal releases are equal."""
    release = [*parts, 0, 0]
    while len(release) > 2 and release[-1] == 0:
        release.pop()
    return tuple(release)


def padded(version: Version, length: int) -> Version:
    return (*version, 0, 0, 0, 0)[:length]


def successor(version: Version) -> Version:
    """The next release at the precision given: 2.12 gives 2.13, and 2.5.1 gives 2.5.2."""
    return (*version[:-1], version[-1] + 1)


def parse(text: str) -> Version | None:
    """The parts as written, so that the precision is known."""
    match = _RELEASE.fullmatch(text.strip())
    return tuple(map(int, match[1].split("."))) if match else None


def dotted(parts: Iterable[int]) -> str:
    return ".".join(map(str, parts))


def show(version: Version) -> str:
    return dotted(normal(version))
