"""A file in which ranges of text were replaced must still be well formed."""

import ast
from collections.abc import Callable

from compat_lint.config import toml
from compat_lint.errors import UnreadableError
from compat_lint.index.cmake.syntax import Script
from compat_lint.index.python.parse import parse
from compat_lint.prune.validate import cpp
from compat_lint.refusals import Obstacle, RefusedError
from compat_lint.source import Source, language_of


def validate(path: str, old: Source, text: str, same_as: str | None) -> None:
    """With `same_as`, the new text must also mean just what that one does."""
    language = language_of(path)
    if language == "cpp":
        cpp.require_balanced(old, text)
        if same_as is not None:
            cpp.require_same(Source(same_as), text)
    elif language == "python":
        _compare(_python, old.text, text, same_as)
    elif language == "cmake":
        _compare(_cmake, old.text, text, same_as)
    elif path.endswith(".toml"):
        _compare(toml.parse, old.text, text, same_as)


def _compare(meaning: Callable[[str], object], old: str, new: str, same_as: str | None) -> None:
    """`meaning` gives None for a text that does not parse."""
    found = meaning(new)
    if found is None and meaning(old) is not None:
        raise RefusedError(Obstacle.INVALID, "the result would not parse")
    if same_as is not None and (found is None or found != meaning(same_as)):
        raise RefusedError(Obstacle.INVALID, "it would change more than the layout")


def _python(text: str) -> str | None:
    try:
        return ast.dump(parse(text))
    except UnreadableError:
        return None


def _cmake(text: str) -> list[list[str]] | None:
    try:
        return [[each.name, *each.words] for each in Script("", Source(text)).commands]
    except UnreadableError:
        return None
