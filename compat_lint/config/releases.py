"""Whether a number can be a release of a subject."""

from collections.abc import Iterable
from functools import cache

from compat_lint import versions
from compat_lint.config import toml
from compat_lint.config.catalogue import DATA
from compat_lint.config.subjects import Subject
from compat_lint.versions import Version

MINORS_AHEAD = 6  # a subject may have had this many releases since the newest that is known


@cache
def last_minors() -> dict[str, list[Version]]:
    """By subject, the newest known minor of each major, in order."""
    table = toml.read(DATA / "releases.toml")
    return {name: [versions.parse(text) or () for text in texts] for name, texts in table.items()}


def is_far_above(subject: Subject, version: Version, named: Iterable[Version] = ()) -> bool:
    """Whether it lies well beyond the known releases, and those that a project has `named`."""
    known = last_minors().get(subject.name, [])
    if not (every := [*known, *named]):
        return False
    (major, minor), newest = versions.padded(version, 2), versions.padded(max(every), 2)
    if not known:  # the project's own numbers may be years old, so only a digit too many shows
        return major > 10 * max(newest[0], 1) or minor > 10 * max(newest[1], 10)
    if major == newest[0]:
        return minor > newest[1] + MINORS_AHEAD
    if major == newest[0] + 1:
        return minor > MINORS_AHEAD
    return major > newest[0]


def is_plausible(subject: Subject, version: Version) -> bool:
    """Triton went from 2.3 to 3.0, so 2.13 is none of its releases."""
    major, minor = versions.padded(version, 2)
    lowest, highest = subject.majors
    if not lowest <= major <= highest or minor > subject.largest_minor:
        return False
    known = last_minors().get(subject.name)
    if not known:
        return True
    ended = {last[0]: last[1] for last in known[:-1]}
    if major in ended:
        return minor <= ended[major]
    if major == known[-1][0]:
        return not is_far_above(subject, version)
    return (major, minor) == (known[-1][0] + 1, 0)
