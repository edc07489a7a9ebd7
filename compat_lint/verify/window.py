"""The releases of one subject that a project supports, as bits of its index."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby

from compat_lint import versions
from compat_lint.errors import UserError
from compat_lint.model.project import Project
from compat_lint.verify.api.lookup import Api
from compat_lint.versions import Version, show

_UPPER_BOUND = re.compile(r"(<=?|===?|~=)\s*(\d{1,6}(?:\.\d{1,6}){0,3})")
_ANY_MINOR = 999_999


class Window:
    """`versions` stand for the releases in version checks: the floor takes its minor's place."""

    def __init__(self, project: Project, api: Api, maximum: Version | None) -> None:
        self.project = project
        self.api = api
        self.subject = api.subject
        self.floor, matrix = project.window(api.subject)
        if maximum and self.floor and maximum[:2] < self.floor[: len(maximum[:2])]:
            raise UserError(f"--max {show(maximum)} is under the floor, {show(self.floor)}")
        ceiling = (maximum and (*maximum, _ANY_MINOR)[:2]) or matrix or self._declared_ceiling()
        self.ceiling = ceiling and max(ceiling, (self.floor or ())[:2])
        self.newest = api.versions[api.indexed.bit_length() - 1][:2]
        self.since = cache(self._since)
        floor = self.floor or ()
        self.versions = [max(v, floor) if v[:2] == floor[:2] else v for v in api.versions]

    def _declared_ceiling(self) -> Version | None:
        """With several entries for the package, under different markers, the highest counts."""
        settings = self.project.settings
        entries = filter(settings.subjects[self.subject].is_named_by, settings.dependencies)
        bounds = [_UPPER_BOUND.findall(re.split("[;@]", text)[0]) for text in entries]
        if not (bounds and all(bounds)):
            return None
        return max(min(_last_minor(*bound) for bound in each) for each in bounds)

    def floor_of(self, path: str) -> Version | None:
        return self.project.support(path, self.project.floor_of).floors.get(self.subject)

    def _since(self, floor: Version) -> int:
        found = (1 << n for n, version in enumerate(self.api.versions) if version[:2] >= floor[:2])
        return sum(found) & self.api.indexed

    def supported(self, path: str) -> int:
        """Without a floor, only the newest release of a subject that is sure to be installed."""
        ceiling = None if self.project.nested_around(path) else self.ceiling
        releases = self.api.indexed & ~(self.since(versions.successor(ceiling)) if ceiling else 0)
        if floor := self.floor_of(path):
            releases &= self.since(floor)
        elif self.subject in self.project.settings.installed:
            releases = 1 << releases.bit_length() >> 1
        else:
            releases = 0
        return releases | self.api.extra_bit

    def is_patch_of_floor(self, path: str) -> int:
        """The release that is older than the floor by a patch, which may have added names."""
        floor = self.floor_of(path) or ()
        found = (
            1 << n for n, v in enumerate(self.api.versions) if v[:2] == floor[:2] and v < floor
        )
        return sum(found) & self.api.indexed

    def notes(self) -> Iterator[str]:
        """What the index cannot say."""
        name, oldest = self.subject, self.api.versions[0][:2]
        if not self.floor:
            done = "only its newest release is" if self.supported("") else "it is not"
            advice = f"set min-supported or pass --min {name}=VERSION"
            yield f"no floor is declared for {name}, so {done} verified; {advice}"
        elif self.floor < oldest:
            yield f"the index lacks {name} from {show(self.floor)} to before {show(oldest)}"
        last = self.ceiling or (self.floor or ())[:2]
        if last > self.newest and last[1] != _ANY_MINOR and not self.api.extra:
            first = max(versions.successor(self.newest), (self.floor or ())[:2])
            listed = show(last) if first == last else f"{show(first)} to {show(last)}"
            yield f"the index lacks {name} {listed}; --against adds a release"

    def describe(self, releases: int) -> str:
        """As in `2.0 to 2.3, 2.9`."""
        runs = []
        numbers = [n for n in range(self.api.indexed.bit_length()) if releases >> n & 1]
        for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
            first, *later = (self.api.labels[number] for _, number in run)
            runs.append(f"{first} to {later[-1]}" if later else first)
        return ", ".join(runs + self.api.labels[-1:] * bool(releases & self.api.extra_bit))


def _last_minor(operator: str, text: str) -> Version:
    """The newest minor that an upper bound admits."""
    parts = versions.parse(text) or ()
    major, minor, patch = versions.padded(parts, 3)
    if operator == "<" and not patch:
        return (major, minor - 1) if minor else (major - 1, _ANY_MINOR)
    is_whole_major = len(parts) < 3 if operator == "~=" else len(parts) == 1 and operator != "<="
    return major, _ANY_MINOR if is_whole_major else minor
