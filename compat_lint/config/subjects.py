"""Subjects: the things that have a version, and how each one spells it."""

import re
from functools import cache
from typing import Annotated, Any, Literal

from msgspec import Meta

from compat_lint import versions
from compat_lint.config import toml
from compat_lint.config.catalogue import DATA
from compat_lint.errors import UserError, suggestion
from compat_lint.versions import PART_NAMES, Version

Build = Literal["dev", "pre", "local", "post"]
NIGHTLIES = ("dev", "pre")
NAMED_FORMS = ("text", "pep440-text", "parsed", "tuple")
ORDINAL = "major*1000000 + minor*1000 + patch"

_TERM = re.compile(r"(major|minor|patch|build)(?:(\*|<<)(\d{1,10}))?|(\d{1,10})")


class Subject(toml.Section, frozen=True):
    name: str = ""
    default: bool = True
    parts: Annotated[int, Meta(ge=2, le=4)] = 3
    packages: tuple[str, ...] = ()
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
    guards: tuple[str, ...] = ()
    python: dict[str, str] = {}  # noqa: RUF012
    cpp: dict[str, str] = {}  # noqa: RUF012
    constants: dict[str, str] = {}  # noqa: RUF012
    ordinals: dict[str, str] = {}  # noqa: RUF012

    @property
    def stages(self) -> tuple[str, ...]:
        """The kinds of build that one release number can have."""
        return ("release", *self.builds, *(("placeholder",) if self.placeholder else ()))

    def is_named_by(self, requirement: str) -> bool:
        name = re.split(r"[^\w.-]", requirement.strip(), maxsplit=1)[0]
        return re.sub(r"[-_.]+", "-", name).lower() in self.packages

    def group_of(self, symbol: str) -> int | None:
        """Which group of symbols, present or absent together, this one belongs to."""
        return next((i for i, group in enumerate(self.optional) if symbol in group), None)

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
            if match := re.fullmatch(re.sub(r"\{\w+\}", r"(\\d{1,6})", template), name):
                return encode(form, tuple(map(int, match.groups())))
        return None


@cache
def weights(form: str) -> tuple[int, ...] | None:
    """The factor of each part, then the constant term, of a form such as `major*1000 + minor`."""
    factors = [0] * 5
    for term in re.split(r"[+|]", (ORDINAL if form == "ordinal" else form).replace(" ", "")):
        if not (match := _TERM.fullmatch(term)):
            return None
        part, operator, number, constant = match.groups()
        if constant:
            factors[4] += int(constant)
        else:
            factor = 1 << min(int(number), 64) if operator == "<<" else int(number or 1)
            factors[PART_NAMES.index(part)] = factor
    return tuple(factors)


def encode(form: str, version: Version) -> int:
    terms = (*versions.padded(version, 4), 1)
    return sum(a * b for a, b in zip(weights(form) or (), terms, strict=True))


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
    subject = toml.convert(table, Subject, where)
    for symbol, form in subject.python.items():
        is_template = re.fullmatch(r"(\{(major|minor|patch|build)\}|[^{}])*", form) and "{" in form
        if not (form in NAMED_FORMS or is_template or weights(form)):
            hint = suggestion(form, NAMED_FORMS)
            raise UserError(f"{where}: '{form}' is no form for {symbol}{hint}")
    for symbol, form in (subject.cpp | subject.constants).items():
        if not weights(form) or not re.fullmatch(r"(\w|\{\w+\})+", symbol):
            example = "a macro has a form such as 'major*1000 + minor*10' or 'ordinal'"
            raise UserError(f"{where}: cannot read {symbol} = '{form}'; {example}")
    for symbol, text in subject.ordinals.items():
        if text != "last" and not versions.parse(text):
            raise UserError(f"{where}: ordinal {symbol} must be a version or 'last', not '{text}'")
    if subject.placeholder and not versions.parse(subject.placeholder):
        raise UserError(f"{where}: the placeholder '{subject.placeholder}' is not a version")
    if not (subject.python or subject.cpp or subject.packages):
        raise UserError(f"{where}: give its 'python' symbols, 'cpp' macros or 'packages'")
    return subject
