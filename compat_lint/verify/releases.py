"""Sets of one subject's releases. Each release is one bit of an integer, the oldest the lowest.

`&`, `|` and `& ~` are the usual operations on sets. The others have their names here.
"""

from collections.abc import Iterable, Iterator

Releases = int


def only(position: int) -> Releases:
    return 1 << position


def first(count: int) -> Releases:
    return (1 << count) - 1


def where(answers: Iterable[object]) -> Releases:
    """Given one answer for each release, those for which it is true."""
    return union(only(position) for position, answer in enumerate(answers) if answer)


def union(sets: Iterable[Releases]) -> Releases:
    found = 0
    for each in sets:
        found |= each
    return found


def positions(releases: Releases) -> list[int]:
    return [position for position in range(releases.bit_length()) if releases & only(position)]


def newest(releases: Releases) -> Releases:
    return only(releases.bit_length() - 1) if releases else 0


def just_before(releases: Releases) -> Releases:
    """The release that comes before each of these."""
    return releases >> 1


def changes(releases: Releases, within: Releases) -> Releases:
    """Those that differ from the release before them in whether they are in the set."""
    return (releases ^ (releases << 1)) & within & (within << 1)


def runs(releases: Releases) -> Iterator[tuple[int, int]]:
    """The first and the last position of each stretch without a gap."""
    start = None
    for position in range(releases.bit_length() + 1):
        if releases & only(position):
            start = position if start is None else start
        elif start is not None:
            yield start, position - 1
            start = None
