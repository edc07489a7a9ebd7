"""Subjects: the things that have a version, and how each one spells it."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Any, Literal

from msgspec import Meta

from compat_lint import versions
from compat_lint.config import packages, toml
from compat_lint.config.catalogue import DATA
from compat_lint.config.encodings import ORDINAL, encode, weights
from compat_lint.errors import UserError, suggestion

Build = Literal["dev", "pre", "git", "local", "post", "hash"]
NIGHTLIES = ("dev", "pre", "git")  # the builds that are no release
# Beside the groups of `optional`, this one stands for the subject's package as a whole.
PACKAGE = -1
NAMED_FORMS = ("text", "pep440-text", "parsed", "tuple", "pair", "triple")


class Subject(toml.Section, frozen=True, dict=True):
    name: str = ""
    default: bool = True
    suggested: bool = True
    is_derived: bool = False  # from the name of a package, with no table
    parts: Annotated[int, Meta(ge=2, le=4)] = 3
    majors: tuple[int, int] = (0, 1 << 64)  # the lowest and the highest that are plausible
    largest_minor: int = 1 << 64
    packages: tuple[str, ...] = ()
    rivals: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    builds: tuple[Build, ...] = ()
    placeholder: str = ""
    header: str = ""
    headers: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 - msgspec copies the default
    assume_installed: bool = False
    absent: dict[str, str] = {}  # noqa: RUF012
    optional: tuple[tuple[str, ...], ...] = ()
    only_in: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    lagging: dict[str, str] = {}  # noqa: RUF012
    renamed: dict[str, str] = {}  # noqa: RUF012
    guards: tuple[str, ...] = ()
    python: dict[str, str] = {}  # noqa: RUF012
    cpp: dict[str, str] = {}  # noqa: RUF012
    commands: dict[str, str] = {}  # noqa: RUF012
    cmake: dict[str, str] = {}  # noqa: RUF012
    cmake_loaded_by: tuple[str, ...] = ()
    constants: dict[str, str] = {}  # noqa: RUF012
    ordinals: dict[str, str] = {}  # noqa: RUF012

    @property
    def stages(self) -> tuple[str, ...]:
        """The kinds of build that one release number can have."""
        return ("release", *self.builds, *(("placeholder",) if self.placeholder else ()))

    @cached_property
    def cpp_names(self) -> dict[str, str]:
        """Each C++ symbol by its bare name, which for `lib::version()` is `version`."""
        return {symbol.removesuffix("()").rpartition(":")[2]: symbol for symbol in self.cpp}

    def is_named_by(self, requirement: str) -> bool:
        return self.has_package(packages.name_in(requirement))

    def has_package(self, name: str) -> bool:
        return packages.normalised(name) in self._packages

    @cached_property
    def _packages(self) -> frozenset[str]:
        return frozenset(map(packages.normalised, self.packages))

    @cached_property
    def modules(self) -> tuple[str, ...]:
        """The names under which its package is imported."""
        if not self.packages:
            return ()
        owners = {name.removesuffix(".__version__") for name in self.python if "." in name}
        usual = {packages.module_of(packages.normalised(name)) for name in self.packages}
        return tuple(sorted(owners & usual or {name.partition(".")[0] for name in owners} or usual))

    def group_of(self, symbol: str) -> int | None:
        """Which group of symbols, present or absent together, this one belongs to."""
        return self._groups.get(symbol)

    @cached_property
    def _groups(self) -> dict[str, int]:
        return {name: i for i, group in reversed([*enumerate(self.optional)]) for name in group}

    @cached_property
    def forms(self) -> tuple[str, ...]:
        return tuple(sorted({*self.cpp.values(), *self.python.values()}))

    def cmake_group(self, package: str) -> int:
        """The variables of a CMake package are a group too, which comes after the others."""
        own = (i for i, name in enumerate(self.cmake) if cmake_package(name) == package)
        return len(self.optional) + next(own)

    def unsure_in(self, suffix: str) -> frozenset[int]:
        """The groups that a kind of file can lack even where the subject is present."""
        symbols = (symbol for symbol, suffixes in self.only_in.items() if suffix not in suffixes)
        return frozenset(group for group in map(self.group_of, symbols) if group is not None)

    def constant(self, name: str) -> float | None:
        """The value of a macro that names one release."""
        if name in self.ordinals:
            version = versions.parse(self.ordinals[name])
            return encode(ORDINAL, version) if version else float("inf")
        for template, form in self.constants.items():
            pattern = r"(\d{1,6})".join(map(re.escape, re.split(r"\{\w+\}", template)))
            if match := re.fullmatch(pattern, name):
                return encode(form, tuple(map(int, match.groups())))
        return None


def cmake_package(variable: str) -> str:
    """`Torch` for Torch_VERSION_MAJOR and Torch_FOUND. A language's is `CMAKE_CUDA_COMPILER`."""
    return re.split(r"(?<=_COMPILER)_|_(?:VERSION|MAJOR|MINOR|PATCH|FOUND)", variable)[0]


def of_package(name: str) -> Subject:
    """Any distribution is a subject. The name may also be that of its module."""
    distributions = packages.distributions_of(name)
    module = packages.module_of(distributions[0])
    symbols = ("__version__", "version.__version__", "version.version", "_version.__version__")
    return Subject(
        distributions[0],
        default=False,
        is_derived=True,
        packages=tuple(distributions),
        aliases=(module,),
        builds=("dev", "pre", "git", "local", "post"),
        python={f"{module}.{symbol}": "text" for symbol in symbols},
    )


def named(name: str, known: Iterable[Subject]) -> Subject:
    """The subject that a name means, in any spelling of one of its packages."""
    known = list(known)
    exact = (subject for subject in known if subject.name == name)
    others = (subject for subject in known if subject.has_package(name) or name in subject.modules)
    if subject := next(exact, None) or next(others, None):
        return subject
    if not re.fullmatch(r"[A-Za-z\d][\w.-]*", name, re.ASCII):
        raise UserError(f"unknown subject '{name}'{suggestion(name, (s.name for s in known))}")
    return of_package(name)


def load(custom: dict[str, Any], where: str) -> dict[str, Subject]:
    """The built-in subjects, with what the settings add to them or define anew."""
    tables = {path.stem: toml.read(path) for path in sorted((DATA / "subjects").glob("*.toml"))}
    for name, extra in custom.items():
        table = tables.setdefault(name, {})
        for key, value in extra.items():
            both_tables = isinstance(value, dict) and key in table
            table[key] = table[key] | value if both_tables and key != "parts" else value
    return {
        name: _validated(table | {"name": name}, f"{where}: subject.{name}")
        for name, table in tables.items()
    }


def _validated(table: dict[str, Any], where: str) -> Subject:
    if "is-derived" in table:
        raise UserError(f"{where}: unknown key 'is-derived'")
    subject = toml.convert(table, Subject, where)
    for symbol, form in (subject.python | subject.commands).items():
        is_template = re.fullmatch(r"(\{(major|minor|patch|build)\}|[^{}])*", form) and "{" in form
        if not (form in NAMED_FORMS or is_template or weights(form)):
            hint = suggestion(form, NAMED_FORMS)
            raise UserError(f"{where}: '{form}' is no form for {symbol}{hint}")
    for symbol, form in (subject.cpp | subject.constants).items():
        if not weights(form) or not re.fullmatch(r"[\w:{}]+(\([\w{},]*\))?", symbol):
            example = "a macro has a form such as 'major*1000 + minor*10' or 'ordinal'"
            raise UserError(f"{where}: cannot read {symbol} = '{form}'; {example}")
    for symbol, form in subject.cmake.items():
        template = re.fullmatch(r"([^{}]*\{(major|minor|patch|build)\})+[^{}]*", form)
        if not (form == "text" or template or weights(form)):
            example = "a variable has a form such as 'text', 'major' or '{major}.{minor}'"
            raise UserError(f"{where}: cannot read {symbol} = '{form}'; {example}")
    for symbol, text in subject.ordinals.items():
        if text != "last" and not versions.parse(text):
            raise UserError(f"{where}: ordinal {symbol} must be a version or 'last', not '{text}'")
    for symbol, text in subject.lagging.items():
        if not versions.parse(text):
            raise UserError(f"{where}: lagging {symbol} must be a version, not '{text}'")
    if subject.placeholder and not versions.parse(subject.placeholder):
        raise UserError(f"{where}: the placeholder '{subject.placeholder}' is not a version")
    if not (subject.python or subject.cpp or subject.cmake or subject.packages):
        raise UserError(f"{where}: give its 'python' symbols, 'cpp' macros or 'packages'")
    return subject
