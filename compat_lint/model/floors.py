"""The places that declare a floor, in their order of precedence."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

from compat_lint import versions
from compat_lint.config import packages
from compat_lint.config.releases import is_plausible
from compat_lint.config.settings import Settings
from compat_lint.errors import UnreadableError, UserError
from compat_lint.facts import Cond, FileFacts, FloorPart
from compat_lint.model.checks import version_conditions
from compat_lint.model.logic import sole_subject
from compat_lint.source import Source, one_line
from compat_lint.versions import Version
from compat_lint.workspace.texts import Workspace

LOWER_BOUND = re.compile(r"(>=|~=|==|>)\s*(\d{1,6}(?:\.\d{1,6}){0,3})")
_MATRIX_LINE = re.compile(
    r"v?(\d{1,6}(?:\.\d{1,6}){1,3})(?:[.-]?(?:a|b|rc|dev|post)\d*)*(?:\+[\w.]+)?"
)


class Declared(NamedTuple):
    kind: Literal["setting", "matrix", "constant", "macros", "dependency"]
    subject: str
    version: Version
    path: str
    line: int
    parts: tuple[FloorPart, ...] = ()

    @property
    def identity(self) -> tuple[str, ...]:
        """What stays the same when it is raised or moves."""
        return self.kind, self.subject, self.path, *(part.name for part in self.parts)

    @property
    def label(self) -> str:
        name = self.parts[0].name.removesuffix("_MAJOR") if self.parts else ""
        what = {"setting": "min-supported", "matrix": "the matrix", "dependency": "the dependency"}
        return f"{what.get(self.kind, name)} in {self.path}"


class Window(NamedTuple):
    floor: Version | None = None
    ceiling: Version | None = None


def matrix_line(line: str) -> Version | None:
    """A line's major and minor; nothing for a blank or a comment; None if it is neither."""
    text = unicodedata.normalize("NFKC", line).partition("#")[0].strip()
    match = _MATRIX_LINE.fullmatch(text)
    return (versions.parse(match[1]) or ())[:2] if match else None if text else ()


def is_near(major: int, floor: Version) -> bool:
    return abs(major - floor[0]) <= 2


def named_subject(settings: Settings, files: Sequence[FileFacts]) -> str:
    """The first subject in the settings, or else the one that CURRENT_VERSION reads, if any."""
    if settings.options.subjects:
        return settings.options.subjects[0]
    readers = sorted(files, key=lambda file: not file.in_compat)
    return next((file.current_subject for file in readers if file.current_subject), "")


def checks_by_subject(files: Sequence[FileFacts]) -> Counter[str]:
    return Counter(
        sole_subject(check) for cond in _conds(files) for check in version_conditions(cond)
    )


def _conds(files: Sequence[FileFacts]) -> list[Cond]:
    """CMake mostly asks about CUDA, whatever the library is for, so it counts only on its own."""
    files = [file for file in files if file.language != "cmake"] or files
    return [cond for file in files for site in file.sites for cond in site.conds()]


def subjects_fitting(settings: Settings, files: Sequence[FileFacts], floor: Version) -> list[str]:
    """Those that have such a release, near the ones that their checks compare with."""
    majors: dict[str, set[int]] = {name: set() for name in settings.subjects}
    for test in (test for cond in _conds(files) for test in cond.tests()):
        if test.table and not test.is_lossy:
            majors.setdefault(test.table.subject, set()).update(test.table.axes[0][1:])
    return [
        name
        for name, subject in settings.subjects.items()
        if is_plausible(subject, floor)
        if not majors[name] or any(is_near(major, floor) for major in majors[name])
    ]


def primary_subject(settings: Settings, files: Sequence[FileFacts], floor: Version | None) -> str:
    """The subject of a `floor` that names none: the named one, or else the most checked that fits.

    A prune changes the counts, so a floor that has been recorded stays with its subject.
    """
    if named := named_subject(settings, files):
        return named
    for name, recorded in settings.min_supported.items():
        if name and floor and versions.normal(recorded) == versions.normal(floor):
            return name
    counts = checks_by_subject(files)
    # A subject that only this run turns on must not change what an annotation is about.
    usual = [name for name in settings.subjects if name not in settings.named]
    fitting = subjects_fitting(settings, files, floor) if floor else usual
    fitting = [name for name in fitting if name in usual]
    if not fitting and counts["torch"]:
        return "torch"
    return max(fitting or usual, key=lambda name: (counts[name], name == "torch"))


class Floors:
    """`unowned` are the floor constants and macros that nothing ties to a subject."""

    def __init__(
        self, settings: Settings, workspace: Workspace, files: Sequence[FileFacts], primary: str
    ) -> None:
        self.workspace = workspace
        self.files = files
        self.settings = settings
        self.primary = primary
        self.ceiling: Version | None = None
        found = [*self._in_code("python"), *self._in_code("cpp")]
        in_code = [declared for declared in found if declared.subject]
        self.unowned = [declared for declared in found if not declared.subject]
        self.declared = [*self._setting(), *self._matrix(in_code), *in_code, *self._dependencies()]

    def of(self, subject: str) -> list[Declared]:
        return [declared for declared in self.declared if declared.subject == subject]

    def disagree(self, subject: str) -> bool:
        pairs = combinations((declared.version for declared in self.of(subject)), 2)
        return any(one[: len(other)] != other[: len(one)] for one, other in pairs)

    def describe(self, subject: str) -> str:
        return ", ".join(f"{d.label} says {versions.show(d.version)}" for d in self.of(subject))

    def window(self, subject: str) -> Window:
        floor = next((versions.normal(declared.version) for declared in self.of(subject)), None)
        return Window(floor, self.ceiling if subject == self.primary else None)

    def _source(self, path: str) -> Source:
        try:
            return self.workspace.source(path)
        except UnreadableError as error:
            raise UserError(f"cannot read {path}: {error}") from error

    def _line_with(self, path: str, text: str) -> int:
        lines = enumerate(self._source(path).lines, 1)
        return next((number for number, line in lines if text in line.partition("#")[0]), 1)

    def _setting(self) -> Iterator[Declared]:
        path = self.settings.relative(self.settings.file) if self.settings.file else ""
        for subject, version in self.settings.min_supported.items():
            line = self._line_with(path, "min-supported")
            yield Declared("setting", subject or self.primary, version, path, line)

    def _matrix(self, in_code: list[Declared]) -> Iterator[Declared]:
        """An unconfigured version.txt may be the package's own version, so it needs a witness."""
        configured = self.settings.options.matrix
        path = self.settings.relative(self.settings.root / (configured or "version.txt"))
        if not configured and not (in_code and self.workspace.exists(path)):
            return
        source = self._source(path)
        entries = [(matrix_line(line), number) for number, line in enumerate(source.lines, 1)]
        listed = sorted((version, number) for version, number in entries if version)
        majors = {version[0] for version, _ in listed}
        witnesses = (d for d in in_code if d.subject == self.primary and d.version[0] in majors)
        if not configured and not any(witnesses):
            return
        for version, number in entries:
            if version is None:
                text = one_line(source.line(number))
                raise UserError(
                    f"{path}:{number}: '{text}' is not a version; the matrix has one a line"
                )
        if not listed:
            raise UserError(f"{path} lists no version")
        self.ceiling = listed[-1][0]
        yield Declared("matrix", self.primary, listed[0][0], path, listed[0][1])

    def _in_code(self, language: str) -> Iterator[Declared]:
        for file in self.files:
            for part in file.floors if file.in_compat and file.language == language else ():
                place = file.path, part.span.line
                if language == "python":
                    yield Declared(
                        "constant", self._owner(file, part), part.version, *place, (part,)
                    )
                elif part.name.endswith("_MAJOR"):
                    names = (part.name.removesuffix("MAJOR") + end for end in ("MINOR", "PATCH"))
                    parts = (part, *(p for name in names for p in file.floors if p.name == name))
                    version = tuple(p.version[0] for p in parts)
                    yield Declared("macros", self._owner(file, part), version, *place, parts)

    def _owner(self, file: FileFacts, part: FloorPart) -> str:
        """The subject whose version a floor is compared with, or else is defined beside."""
        tests = (
            t for other in self.files for s in other.sites for c in s.conds() for t in c.tests()
        )
        compared = {
            test.subject
            for test in tests
            if test.names_floor
            and any((link.path, link.name) == (file.path, part.name) for link in test.via)
        }
        if compared:
            return compared.pop() if len(compared) == 1 else ""
        return file.current_subject or part.beside or (self.primary if part.is_in_place else "")

    def _dependencies(self) -> Iterator[Declared]:
        """With several entries for a package, under different markers, the lowest one counts."""
        for subject in self.settings.subjects.values():
            path, listed = "pyproject.toml", self.settings.dependencies
            if subject.is_derived and not listed:
                path, listed = packages.required(self.settings.root)
            ours = list(filter(subject.is_named_by, listed))
            bounds = [LOWER_BOUND.search(re.split("[;@]", text)[0]) for text in ours]
            if ours and all(bounds):
                version, text = min((versions.parse(b[2]) or (), b.string) for b in bounds if b)
                yield Declared(
                    "dependency", subject.name, version, path, self._line_with(path, text)
                )
