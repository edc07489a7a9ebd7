"""The places that declare a floor, in their order of precedence."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

from compat_lint import versions
from compat_lint.config import toml
from compat_lint.config.settings import Settings
from compat_lint.errors import UnreadableError, UserError
from compat_lint.facts import FileFacts, FloorPart
from compat_lint.source import Source, one_line
from compat_lint.versions import Version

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


def dependency_on(requirement: str, packages: Sequence[str]) -> bool:
    name = re.match(r"\s*([\w.-]*)", requirement)
    return bool(name) and re.sub(r"[-_.]+", "-", name[1] if name else "").lower() in packages


class Floors:
    def __init__(self, settings: Settings, files: Sequence[FileFacts], primary: str) -> None:
        self.settings = settings
        self.primary = primary
        self.ceiling: Version | None = None
        in_code = [*self._in_code(files, "python"), *self._in_code(files, "cpp")]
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
            return Source.read(self.settings.root / path)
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
        if not configured and not (in_code and (self.settings.root / path).is_file()):
            return
        source = self._source(path)
        entries = [(matrix_line(line), number) for number, line in enumerate(source.lines, 1)]
        listed = sorted((version, number) for version, number in entries if version)
        majors = {version[0] for version, _ in listed}
        if not configured and not any(declared.version[0] in majors for declared in in_code):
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

    def _in_code(self, files: Sequence[FileFacts], language: str) -> Iterator[Declared]:
        for file in files:
            for part in file.floors if file.in_compat and file.language == language else ():
                subject = file.current_subject or self.primary
                if language == "python":
                    yield Declared(
                        "constant", subject, part.version, file.path, part.span.line, (part,)
                    )
                elif part.name.endswith("_MAJOR"):
                    names = (part.name.removesuffix("MAJOR") + end for end in ("MINOR", "PATCH"))
                    parts = (part, *(p for name in names for p in file.floors if p.name == name))
                    version = tuple(p.version[0] for p in parts)
                    yield Declared("macros", subject, version, file.path, part.span.line, parts)

    def _dependencies(self) -> Iterator[Declared]:
        """With several entries for a package, under different markers, the lowest one counts."""
        path = "pyproject.toml"
        file = self.settings.root / path
        project = toml.read(file).get("project") if file.is_file() else None
        listed = project.get("dependencies") if isinstance(project, dict) else None
        requirements = (
            [text for text in listed if isinstance(text, str)] if isinstance(listed, list) else []
        )
        for subject in self.settings.subjects.values():
            ours = [text for text in requirements if dependency_on(text, subject.packages)]
            bounds = [LOWER_BOUND.search(text.partition(";")[0]) for text in ours]
            if ours and all(bounds):
                version, text = min((versions.parse(b[2]) or (), b.string) for b in bounds if b)
                yield Declared(
                    "dependency", subject.name, version, path, self._line_with(path, text)
                )
