"""The supported environments. A proof holds in each of them; docs/proofs.md has the table."""

import sys
from typing import NamedTuple

from compat_lint.config import packages
from compat_lint.config.subjects import Subject

# Every supported Python has these, on every platform.
_PORTABLE = frozenset((
    "collections", "functools", "importlib", "importlib.metadata", "importlib.util", "itertools",
    "operator", "os", "platform", "re", "subprocess", "sys", "typing", "unittest", "warnings",
))  # fmt: skip


class Environment(NamedTuple):
    """What is the same wherever the project runs."""

    required: tuple[str, ...] = ()  # distributions
    always_present: tuple[str, ...] = ()  # subjects
    is_thorough: bool = False

    def has_subject(self, subject: Subject) -> bool:
        """Whether a handler for its absence is never entered."""
        return subject.name in self.always_present or any(map(subject.has_package, self.required))

    def has_distribution(self, name: str, subject: Subject | None) -> bool:
        """Whether its metadata is there if its subject is. `triton` is not `triton-windows`."""
        name = packages.normalised(name)
        if name in self.required or not subject:
            return name in self.required
        is_another_required = any(map(subject.has_package, self.required))
        is_usual = name == subject.name and subject.name in self.always_present
        return len(subject.packages) == 1 or (is_usual and not is_another_required)

    def has_module(self, name: str) -> bool:
        """For a module that is no subject's. Of a package, only the top and its parser count."""
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names:
            return name in _PORTABLE
        is_stable = name in (top, "packaging.version", "packaging.requirements")
        return is_stable and any(each in self.required for each in packages.distributions_of(top))
