"""The releases of one subject that a project supports."""

import re
from collections.abc import Iterator
from functools import cache

from compat_lint import versions
from compat_lint.errors import UserError
from compat_lint.facts import Span
from compat_lint.model.project import Project
from compat_lint.verify import releases
from compat_lint.verify.api.lookup import Answer, Api, Timeline
from compat_lint.verify.releases import Releases
from compat_lint.versions import Version, show

ANY_MINOR = 999_999

_UPPER_BOUND = re.compile(r"(<=?|===?|~=)\s*(\d{1,6}(?:\.\d{1,6}){0,3})")


class Window:
    """`versions` stand for the releases in version checks: the floor takes its minor's place."""

    def __init__(self, project: Project, api: Timeline, maximum: Version | None) -> None:
        self.project = project
        self.api = api
        self.subject = api.subject
        self.floor = project.window(api.subject).floor
        self.ceiling = ceiling_of(project, api.subject, maximum)
        self.since = cache(self._since)
        self.versions = list(api.versions)
        for position in releases.positions(self._older_than(self.floor or ())):
            self.versions[position] = self.floor or ()

    @property
    def package(self) -> Api:
        assert isinstance(self.api, Api)
        return self.api

    @property
    def newest(self) -> Version:
        """The newest minor that is known, not counting those of --against."""
        published = releases.positions(self.api.published)
        return self.api.versions[published[-1]][:2] if published else ()

    def floor_of(self, path: str) -> Version | None:
        return self.project.support(path, self.project.floor_of).floors.get(self.subject)

    def _since(self, floor: Version) -> Releases:
        return releases.where(v[:2] >= floor[:2] for v in self.api.versions) & self.api.published

    def supported(self, path: str) -> Releases:
        """Without a floor, only the newest release of a subject that is sure to be installed."""
        api, found = self.api, self.api.published
        if self.ceiling and not self.project.nested_around(path):
            found &= ~self.since(versions.successor(self.ceiling))
        if floor := self.floor_of(path):
            found &= self.since(floor)
        elif self.subject in self.project.settings.installed or not api.indexed:
            found = releases.newest(found)
        else:
            found = 0
        return found | api.given

    def _older_than(self, floor: Version) -> Releases:
        older = releases.where(v[:2] == floor[:2] and v < floor for v in self.api.versions)
        return older & self.api.indexed

    def older_than_floor(self, path: str) -> Releases:
        """The release that is older than the floor by a patch, which may have added names."""
        return self._older_than(self.floor_of(path) or ())

    def settles(self, answer: Answer, floor: Version) -> bool | None:
        """Whether a name exists, if every build agrees from the floor to the newest release."""
        api, since = self.api, self.since(floor)
        if floor < api.versions[0] or not since & api.indexed or since & api.indexed & ~answer.sure:
            return None
        if not (since | api.given) & ~answer.present:
            return True
        return False if answer.present and not (since | api.given) & ~answer.absent else None

    def notes(self) -> Iterator[str]:
        """What the index cannot say."""
        api, name = self.api, self.subject
        if not api.published:
            return
        oldest = api.versions[0][:2]
        if not self.floor:
            done = "only its newest release is" if self.supported("") else "it is not"
            advice = f"set min-supported or pass --min {name}=VERSION"
            yield f"no floor is declared for {name}, so {done} verified; {advice}"
        elif api.indexed and self.floor < oldest:
            yield f"the index lacks {name} from {show(self.floor)} to before {show(oldest)}"
        last = self.ceiling or (self.floor or ())[:2]
        if last > self.newest and last[1] != ANY_MINOR and api.everything == api.indexed:
            first = max(versions.successor(self.newest), (self.floor or ())[:2])
            listed = show(last) if first == last else f"{show(first)} to {show(last)}"
            advice = "; --download or --against adds releases" if isinstance(api, Api) else ""
            yield f"the index lacks {name} {listed}{advice}"

    def describe(self, wanted: Releases) -> str:
        return self.api.describe(wanted)


def is_suppressed(project: Project, rule: str, path: str, span: Span, head: int) -> bool:
    return any(rule in each.rules for each in project.suppressions(path, span, head))


def ceiling_of(project: Project, subject: str, maximum: Version | None) -> Version | None:
    """The newest supported minor: from --max, else the matrix, else the dependency."""
    floor, matrix = project.window(subject)
    if maximum and floor and maximum[:2] < floor[: len(maximum[:2])]:
        raise UserError(f"--max {show(maximum)} is under the floor, {show(floor)}")
    ceiling = (*maximum, ANY_MINOR)[:2] if maximum else matrix or _declared(project, subject)
    return max(ceiling, (floor or ())[:2]) if ceiling else None


def requirements_of(project: Project, subject: str) -> list[str]:
    """The project's dependencies on a subject, without markers. Each may apply somewhere."""
    settings = project.settings
    entries = filter(settings.subjects[subject].is_named_by, settings.dependencies)
    return [re.split("[;@]", text)[0] for text in entries]


def _declared(project: Project, subject: str) -> Version | None:
    bounds = list(map(_UPPER_BOUND.findall, requirements_of(project, subject)))
    if not (bounds and all(bounds)):
        return None
    return max(min(_last_minor(*bound) for bound in each) for each in bounds)


def _last_minor(operator: str, text: str) -> Version:
    """The newest minor that an upper bound admits."""
    parts = versions.parse(text) or ()
    major, minor, patch = versions.padded(parts, 3)
    if operator == "<" and not patch:
        return (major, minor - 1) if minor else (major - 1, ANY_MINOR)
    is_whole_major = len(parts) < 3 if operator == "~=" else len(parts) == 1 and operator != "<="
    return major, ANY_MINOR if is_whole_major else minor
