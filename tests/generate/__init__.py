"""Seeded random programs for the property tests. A seed fixes the kind and every file."""

from collections.abc import Callable

from tests.generate import cleanup, dependencies, directives, nested, projects, statements, wrappers
from tests.generate.directives import Cpp
from tests.generate.nested import HELPERS, PYTHON_HEAD, Python
from tests.generate.program import Program

__all__ = ["HELPERS", "KINDS", "PYTHON_HEAD", "Cpp", "Program", "Python", "kind_of"]

KINDS: dict[str, Callable[[int], Program]] = {
    "py-project": projects.program,
    "py-wrappers": wrappers.program,
    "py-nested": nested.program,
    "py-dependencies": dependencies.program,
    "cpp-directives": directives.program,
    "cpp-statements": statements.program,
    "cpp-cleanup": cleanup.program,
}
# Of twenty seeds in a row. Nested Python is slow to prune, and statements are slow to compile.
_MIX = ["py-project"] * 7 + ["py-wrappers"] * 2 + ["py-nested"] * 2
_MIX += ["py-dependencies"] + ["cpp-directives"] * 5 + ["cpp-cleanup"] + ["cpp-statements"] * 2


def kind_of(seed: int) -> str:
    return _MIX[seed % len(_MIX)]
