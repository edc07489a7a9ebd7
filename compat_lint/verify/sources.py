"""Where the releases of each subject come from: the index, --against and --download."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from compat_lint import versions
from compat_lint.config.settings import Settings
from compat_lint.errors import UserError
from compat_lint.model.project import Project
from compat_lint.session.progress import Progress
from compat_lint.verify.api.finder import Contents
from compat_lint.verify.api.lookup import Api
from compat_lint.verify.api.recipe import Recipe, recipes
from compat_lint.verify.api.series import Edition, Series, Unavailable
from compat_lint.verify.program import Program
from compat_lint.verify.window import Window, ceiling_of, requirements_of
from compat_lint.versions import Version

if TYPE_CHECKING:
    from compat_lint.verify.api.archive import Archive, Location
    from compat_lint.verify.api.download import Wheels
    from compat_lint.verify.api.static import StaticRelease


def recipes_of(settings: Settings) -> dict[str, Recipe]:
    """For the subjects that are on and are Python packages."""
    found = {}
    for name, subject in settings.subjects.items():
        if name in recipes():
            found[name] = recipes()[name]
        elif subject.modules and subject.modules[0].isidentifier() and not subject.cpp:
            found[name] = Recipe(subject.packages[0], subject.modules[0])
    return found


def subjects_at(location: "Location", settings: Settings) -> list[str]:
    """Of an environment, the subjects that are on. Any other location is of one package."""
    held = location.packages
    indexed = [name for name, recipe in recipes().items() if recipe.package in held]
    found = ["torch"] if "torch" in indexed else indexed[:1]
    found += [
        n for n, r in recipes_of(settings).items() if r.package in held and n not in recipes()
    ]
    if not found and (own := location.own_package()):
        found = [settings.subject(own).name]
    if not found:
        wanted = {recipe.package for recipe in (recipes() | recipes_of(settings)).values()}
        raise location.error(f"it holds no package named {' or '.join(sorted(wanted))}")
    return found


class Sources:
    """`downloads` is the folder for wheels, if they may be downloaded."""

    def __init__(
        self,
        project: Project,
        maximums: Mapping[str, Version],
        against: Sequence["Location"],
        downloads: Path | None,
        progress: Progress | None,
    ) -> None:
        self.project = project
        self.maximums = maximums
        self.against = against
        self.downloads = downloads
        self.progress = progress
        self.skipped: dict[str, str] = {}  # the subjects that are not verified, each with why
        self.failed: dict[str, str] = {}  # the releases that could not be had, each with why
        self._without_wheels: dict[str, list[str]] = {}
        self._opened: list[StaticRelease] = []

    def windows(self, program: Program) -> list[Window]:
        """One for each subject that the project uses and does not define."""
        found = []
        for subject, recipe in recipes_of(self.project.settings).items():
            is_own = f"{recipe.package}/__init__.py" in program.summaries
            if is_own or recipe.roots.isdisjoint(program.names):
                continue
            others = [*self._downloaded(subject, recipe), *self._given(subject, recipe)]
            if others or subject in recipes():
                api = Api(subject, others, recipe)
                found.append(Window(self.project, api, self.maximums.get(subject)))
            else:
                self.skipped[subject] = "no index has it; pass --download or --against"
        if self.failed and not any(window.package.others for window in found):
            raise self._error(next(iter(self.failed)))
        return found

    def key(self, windows: Sequence[Window]) -> str:
        """What the cached results rest on. A path of --against can change under its name."""
        if self.against:
            return ""
        nested = [(each.folder, sorted(each.floors.items())) for each in self.project.nested]
        own = [(w.subject, w.api.labels, w.floor, w.supported("")) for w in windows]
        return repr((own, nested))

    def notes(self) -> Iterator[str]:
        for subject, reason in self.skipped.items():
            yield f"{subject} is not verified: {reason}"
        for subject, texts in self._without_wheels.items():
            yield f"{subject} {', '.join(texts)} is not verified: it has no wheel"
        for release, reason in self.failed.items():
            yield f"{release} is not verified, since pip could not get it: {reason}"
        for each in self._opened:
            if paths := each.unreadable:
                files = "1 file" if len(paths) == 1 else f"{len(paths)} files"
                where = each.archive.location.path
                yield f"{files} of {where} cannot be parsed, such as {paths[0]}"

    def _error(self, release: str) -> UserError:
        return UserError(f"cannot download {release}: {self.failed[release]}")

    def _open(self, archive: "Archive") -> "StaticRelease":
        from compat_lint.verify.api.static import StaticRelease

        self._opened.append(StaticRelease(archive))
        return self._opened[-1]

    def _given(self, subject: str, recipe: Recipe) -> Iterator[Series]:
        for location in self.against:
            from compat_lint.verify.api.archive import Archive

            if subject in subjects_at(location, self.project.settings):
                archive = Archive(location, recipe)
                yield Series([archive.edition], partial(self._open_at, [archive]), is_given=True)

    def _open_at(self, archives: list["Archive"], position: int) -> Contents:
        return self._open(archives[position])

    def _downloaded(self, subject: str, recipe: Recipe) -> list[Series]:
        """An index needs only the minors after its last, and none if the ceiling is in it."""
        floor = self.project.window(subject).floor
        ceiling = ceiling_of(self.project, subject, self.maximums.get(subject))
        known = Api(subject).versions[-1][:2] if self.downloads and subject in recipes() else ()
        if not self.downloads or (ceiling and ceiling <= known):
            return []
        from compat_lint.verify.api.download import DownloadError, Wheels

        def is_wanted(version: Version) -> bool:
            is_inside = (floor or ()) <= version and (not ceiling or version[:2] <= ceiling)
            return is_inside and version[:2] > known and self._admits(subject, version)

        wheels = Wheels(recipe.distribution, self.downloads)
        self._report(f"Listing the releases of {subject}")
        try:
            listed = {t: has for t, has in wheels.releases().items() if is_wanted(_number(t))}
        except DownloadError as error:
            self.failed[f"the newer releases of {subject}" if known else subject] = str(error)
            if known:
                return []
            raise self._error(subject) from error
        texts = _sampled([text for text, has_wheel in listed.items() if has_wheel])
        if lacking := [text for text, has_wheel in listed.items() if not has_wheel]:
            self._without_wheels[subject] = lacking
        texts = self._with_both_ends(subject, wheels, texts if floor else texts[-1:])
        if not texts and not known:
            reason = (
                "none has a wheel" if listed else "pip lists none from the floor to the ceiling"
            )
            reason = next(reversed(self.failed.values()), reason)
            raise UserError(f"cannot download a supported release of {subject}: {reason}")
        editions = [Edition(_number(text), text) for text in texts]
        return (
            [Series(editions, partial(self._read, subject, recipe, wheels, texts))] if texts else []
        )

    def _admits(self, subject: str, version: Version) -> bool:
        """The ceiling is a minor, while a bound or an exclusion can name a patch."""
        from packaging.requirements import InvalidRequirement, Requirement

        if maximum := self.maximums.get(subject):
            return version[: len(maximum)] <= maximum
        if self.project.window(subject).ceiling:
            return True
        floor, text = self.project.window(subject).floor, versions.dotted(version)
        try:
            bounds = [
                Requirement(each).specifier for each in requirements_of(self.project, subject)
            ]
        except InvalidRequirement:
            return True
        upper = [[s for s in each if not s.operator.startswith(">")] for each in bounds]
        return version == floor or not upper or any(all(text in s for s in each) for each in upper)

    def _with_both_ends(self, subject: str, wheels: "Wheels", texts: list[str]) -> list[str]:
        """Bisection starts from the oldest and the newest, so these have to be there."""
        for end in (0, -1):
            while texts and not self._fetch(subject, wheels, texts[end]):
                del texts[end]
        return texts

    def _fetch(self, subject: str, wheels: "Wheels", version: str) -> Path | None:
        from compat_lint.verify.api.download import DownloadError

        self._report(f"Getting {subject} {version}")
        try:
            return wheels.fetch(version)
        except DownloadError as error:
            self.failed[f"{subject} {version}"] = str(error)
            return None

    def _read(
        self, subject: str, recipe: Recipe, wheels: "Wheels", texts: list[str], position: int
    ) -> Contents:
        from compat_lint.verify.api.archive import Archive, Location

        path = self._fetch(subject, wheels, texts[position])
        if path and recipe.package not in (location := Location(path)).packages:
            self.failed[f"{subject} {texts[position]}"] = f"it has no package {recipe.package}"
        elif path:
            return self._open(Archive(location, recipe))
        return Unavailable()

    def _report(self, doing: str) -> None:
        if self.progress:
            self.progress(doing, 0, 1)


def _number(text: str) -> Version:
    return versions.normal(versions.parse(text) or ())


def _sampled(texts: list[str]) -> list[str]:
    """The first release of each minor, and the newest. Before 1.0, a patch can change anything."""
    firsts: dict[Version, str] = {}
    for text in texts:
        version = _number(text)
        firsts.setdefault(version[:2] if version[0] else version, text)
    return list(dict.fromkeys([*firsts.values(), *texts[-1:]]))
