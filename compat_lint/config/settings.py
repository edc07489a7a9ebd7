"""Find the project's root and read its settings."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from compat_lint import versions
from compat_lint.config import packages, subjects, toml
from compat_lint.config.catalogue import known_rule
from compat_lint.config.environment import Environment
from compat_lint.config.subjects import Subject
from compat_lint.errors import UserError
from compat_lint.versions import Version

SETTINGS_FILES = ("compat-lint.toml", "pyproject.toml")


class StampOptions(toml.Section, frozen=True):
    macro: str = ""
    files: tuple[str, ...] = ()
    version_from: str = ""
    namespace: str = ""
    min_abi: Annotated[int, Meta(ge=0, le=1000)] = 0

    @property
    def old_namespaces(self) -> list[str]:
        majors = range(self.min_abi if self.namespace else 0)
        return [self.namespace.replace("{major}", str(major)) for major in majors]


class Options(toml.Section, frozen=True):
    """The keys of `[tool.compat-lint]`."""

    subjects: tuple[str, ...] = ()
    min_supported: dict[str, str] | str = {}  # noqa: RUF012 - msgspec copies the default
    matrix: str = ""
    always_present: tuple[str, ...] = ()
    released_only: bool = False
    compat_paths: tuple[str, ...] = ("**/_compat/**", "**/_compat.py")
    exclude: tuple[str, ...] = ()
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    per_path_ignores: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    baseline: str = ""
    download: bool = False
    helpers: dict[str, str] = {}  # noqa: RUF012
    subject: dict[str, dict[str, Any]] = {}  # noqa: RUF012
    stamp: dict[str, Any] = {}  # noqa: RUF012


class Settings:
    def __init__(
        self,
        root: Path,
        file: Path | None = None,
        table: object = None,
        named: Sequence[str] = (),
        is_thorough: bool = False,
    ) -> None:
        """The `named` subjects are on, whatever the table says."""
        self.root = root
        self.is_thorough = is_thorough
        self.file = file
        self._table = table
        where = os.path.relpath(file) if file else "settings"
        self.options = toml.convert({} if table is None else table, Options, where)
        self.stamp = toml.convert(self.options.stamp, StampOptions, f"{where}: stamp")
        self.known_subjects = subjects.load(self.options.subject, where)
        try:
            self.named = tuple(map(self._add_subject, named))
            self._add_subjects()
            self.min_supported = self._floors()
            self._validate()
        except UserError as error:
            raise UserError(f"{where}: {error}") from error

    def __reduce__(self) -> tuple[object, ...]:
        return Settings, (self.root, self.file, self._table, self.named, self.is_thorough)

    def with_subjects(self, names: Iterable[str], is_thorough: bool = False) -> "Settings":
        """With more subjects on, and with what `--thorough` assumes."""
        more = [name for name in names if self.subject(name).name not in self.subjects]
        if not more and is_thorough == self.is_thorough:
            return self
        return Settings(self.root, self.file, self._table, (*self.named, *more), is_thorough)

    def subject(self, spelling: str) -> Subject:
        """`flash-attn` for `flash_attn`, and `scikit-learn` for `sklearn`."""
        return subjects.named(spelling, self.known_subjects.values())

    def _add_subject(self, spelling: str) -> str:
        """Whether the project uses such a package is checked once its files are listed."""
        subject = self.subject(spelling)
        self.known_subjects.setdefault(subject.name, subject)
        return subject.name

    def _add_subjects(self) -> None:
        """Give the subjects that the options name their one spelling."""
        options, add = self.options, self._add_subject
        floors = options.min_supported
        if isinstance(floors, dict):
            floors = {add(name): text for name, text in floors.items()}
        helpers = {}
        for name, meaning in options.helpers.items():
            if not name.rpartition(".")[2]:
                raise UserError(f"helper '{name}' must be a dotted name, as in 'pkg.at_least'")
            if not (match := re.fullmatch(r"([\w-]+)(\s*(?:[<>]=?|[=!]=)?)", meaning)):
                raise UserError(
                    f"helper {name} must mean 'SUBJECT' or 'SUBJECT >=', not '{meaning}'"
                )
            helpers[name] = add(match[1]) + match[2]
        self.options = replace(
            options,
            subjects=tuple(map(add, options.subjects)),
            always_present=tuple(map(add, options.always_present)),
            min_supported=floors,
            helpers=helpers,
        )

    @cached_property
    def subjects(self) -> dict[str, Subject]:
        """The subjects in use."""
        defaults = [name for name, subject in self.known_subjects.items() if subject.default]
        names = self.options.subjects or [*defaults, *filter(None, self.min_supported)]
        return {name: self.known_subjects[name] for name in (*names, *self.named)}

    def _floors(self) -> dict[str, Version]:
        """Floors by subject. The empty name stands for the primary one."""
        given = self.options.min_supported
        pairs = given.items() if isinstance(given, dict) else [("", given)]
        return {name: read_version(text, "min-supported") for name, text in pairs}

    @property
    def baseline(self) -> str:
        """The baseline's path from the root."""
        return self.options.baseline or "compat-lint-baseline.json"

    @cached_property
    def helpers(self) -> dict[str, str]:
        """What each outside helper means, by its qualified name."""
        return self.options.helpers

    @cached_property
    def dependencies(self) -> list[str]:
        """The requirements under `[project]` in pyproject.toml."""
        return packages.pyproject_dependencies(self.root) or []

    @cached_property
    def environment(self) -> Environment:
        required = tuple(sorted(set(map(packages.name_in, packages.required(self.root)[1]))))
        return Environment(required, self.options.always_present, self.is_thorough)

    @cached_property
    def installed(self) -> frozenset[str]:
        """The subjects whose package is there, unless the code itself handles its absence."""
        return frozenset(
            name
            for name, subject in self.subjects.items()
            if subject.assume_installed or self.environment.has_subject(subject)
        )

    @cached_property
    def in_compat(self) -> Callable[[str], bool]:
        if self.options.compat_paths == Options().compat_paths:  # pathspec is slow to import
            return lambda path: "/_compat/" in f"/{path}" or "/_compat.py/" in f"/{path}/"
        return matcher(self.options.compat_paths)

    @cached_property
    def is_excluded(self) -> Callable[[str], bool]:
        return matcher(self.options.exclude) if self.options.exclude else lambda _: False

    @cached_property
    def is_stamped(self) -> Callable[[str], bool]:
        return matcher(self.stamp.files) if self.stamp.files else lambda _: False

    def ignores(self, rule: str, path: str) -> bool:
        ignores = self._path_ignores
        return any(rule in rules and matches(path) for matches, rules in ignores)

    @cached_property
    def _path_ignores(self) -> list[tuple[Callable[[str], bool], tuple[str, ...]]]:
        return [(matcher([glob]), rules) for glob, rules in self.options.per_path_ignores.items()]

    def relative(self, path: Path) -> str:
        return os.path.relpath(path, self.root).replace(os.sep, "/")

    def _validate(self) -> None:
        options, stamp = self.options, self.stamp
        for rules in (options.select, options.ignore, *options.per_path_ignores.values()):
            for rule in rules:
                known_rule(rule)
        if bool(stamp.macro) != bool(stamp.files):
            raise UserError("stamp needs both 'macro' and 'files'")
        if stamp.namespace and stamp.namespace.count("{major}") != 1:
            raise UserError("stamp.namespace must hold {major} once, as in 'mylib_v{major}'")


def read_version(text: str, what: str) -> Version:
    if not (version := versions.parse(text)):
        raise UserError(f"{what}: '{text}' is not a version; write it like 2.13 or 2.7.1")
    return version


def matcher(globs: Iterable[str]) -> Callable[[str], bool]:
    """Globs in the syntax of .gitignore."""
    import pathspec

    try:
        return pathspec.GitIgnoreSpec.from_lines(globs, backend="simple").match_file
    except (ValueError, re.error) as error:
        raise UserError(f"bad pattern in the settings: {error}") from error


def repository_of(folder: Path) -> Path | None:
    """The top of the git checkout that holds a folder."""
    return next((top for top in (folder, *folder.parents) if (top / ".git").exists()), None)


def load(paths: Sequence[Path], config: Path | None = None) -> Settings:
    """The settings for these absolute paths."""
    start = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
    folders = [start, *start.parents]
    for folder in folders:
        if found := _found_in(folder):
            return _given(folder, config) if config else Settings(folder, *found)
    here = Path.cwd()
    root = repository_of(start) or (here if here in folders else start)
    return _given(root, config) if config else Settings(root)


def roots_of(paths: Sequence[Path]) -> list[Path | None]:
    """For each path, the nearest folder with settings."""
    has_settings = cache(lambda folder: bool(_found_in(folder)))
    starts = (path if path.is_dir() else path.parent for path in paths)
    return [next(filter(has_settings, (start, *start.parents)), None) for start in starts]


def own(folder: Path) -> Settings | None:
    """The settings that make a folder the root of a project, if it has any."""
    found = _found_in(folder)
    return Settings(folder, *found) if found else None


def _found_in(folder: Path) -> tuple[Path, object] | None:
    for file in (folder / name for name in SETTINGS_FILES):
        if file.is_file() and (table := _table_in(file)) is not None:
            return file, table
    return None


def _given(root: Path, config: Path) -> Settings:
    table = _table_in(config)
    if table is None:
        raise UserError(f"{os.path.relpath(config)} has no [tool.compat-lint] table")
    return Settings(root, config, table)


def _table_in(file: Path) -> object:
    document = toml.read(file)
    tool = document.get("tool")
    table = tool.get("compat-lint") if isinstance(tool, dict) else None
    return document if table is None and file.name != "pyproject.toml" else table
