"""The version helpers of other packages that are known without settings."""

from functools import cache
from typing import Literal

from msgspec.structs import replace

from compat_lint.config import toml
from compat_lint.config.catalogue import DATA

Role = Literal[
    "module",  # the name of a module that has `__version__`
    "package",  # the name of a distribution, or its parsed version
    "requirement",  # as in "torch>=2.1"
    "operator",
    "bound",
    "base",  # whether the suffix of the running version is cut off
    "limit",  # the first release past a range that begins at the bound
    "text",  # the version to parse
    "length",  # the number of parts to keep of it
]


class Helper(toml.Section, frozen=True):
    """One without parameters is a value, and no function."""

    read: dict[str, tuple[str, ...]]
    modules: tuple[str, ...]  # the one that defines it, then those that export it
    name: str
    parameters: dict[str, Role] = {}  # noqa: RUF012 - msgspec copies the default
    subject: str = ""  # unless an argument names it
    operator: str = ""  # likewise
    flags: tuple[str, ...] = ()  # the bound of each flag that `name` is the template for
    # The whole version, that without its suffix, or three numbers of which a suffix with "git" or
    # "dev" may lower the last to -1.
    compares: Literal["whole", "base", "numbers"] = "whole"
    # A boolean, an object that is only true or false, the subject's `__version__`, or a tuple of
    # the release's numbers and two more that order its builds, or a decorator that gives a function
    # its body for a range of releases.
    gives: Literal["bool", "truth", "version", "digits", "range"] = "bool"
    if_missing: Literal["false", "raises"] = "raises"  # without the package that it is given

    @property
    def names(self) -> list[str]:
        return [f"{module}.{self.name}" for module in self.modules]

    def agrees_with(self, meaning: str) -> bool:
        """Whether an entry of the `helpers` setting, such as "torch >=", says the same."""
        subject = meaning.rstrip("<>=! ")
        is_test = bool(self.parameters) and self.gives in ("bool", "truth")
        operator = meaning.removeprefix(subject).strip()
        return is_test and self.subject in ("", subject) and operator == self.operator


class _File(toml.Section, frozen=True):
    helper: tuple[Helper, ...]


@cache
def shipped() -> dict[str, Helper]:
    """By qualified name. Each flag has an entry of its own, with its one bound in `flags`."""
    file = DATA / "helpers.toml"
    helpers = []
    for helper in toml.convert(toml.read(file), _File, str(file)).helper:
        for bound in helper.flags:
            major, minor = bound.split(".")[:2]
            name = helper.name.format(major=major, minor=minor)
            helpers.append(replace(helper, name=name, flags=(bound,)))
        if not helper.flags:
            helpers.append(helper)
    return {name: helper for helper in helpers for name in helper.names}
