"""The variables that a command may set, and the packages that it loads."""

import re

from compat_lint.index.cmake.syntax import Command

_LOADERS = ("find_package", "find_dependency", "enable_language", "project")
_READERS = ("if", "elseif", "else", "while", "message", "mark_as_advanced", *_LOADERS)
# These set variables that are named after a package or a project.
_DESCRIBES = re.compile(r"project$|find_(package|dependency)|pkg_|fetchcontent_|cpm")
_RESULT = re.compile(
    r"(\w+_)?found|version(_(major|minor|patch|tweak|count|string))?|populated|added|is_top_level"
)
# Where the output variable stands among the arguments of `string` and `list`.
_OUTPUTS = {
    "string": {"REPLACE": 3, "REGEX REPLACE": 4, "REGEX MATCH": 3, "CONCAT": 1, "STRIP": 2},
    "list": {"GET": -1, "LENGTH": -1, "FIND": -1, "JOIN": -1, "SUBLIST": -1, "APPEND": 1},
}


def operation(command: Command) -> str:
    """The keywords that begin a call of `string`, `list` or `math`."""
    words = command.words
    return " ".join(words[: 2 if words[:1] == ["REGEX"] else 1])


def outputs(command: Command) -> list[str]:
    """A command that is not known may set any variable that it names."""
    name, words = command.name, command.words
    if name in _READERS or command.opener is not command:
        return []
    if name in ("set", "unset", "option"):
        return words[:1]
    if name == "math":
        return words[1:2]
    if index := _OUTPUTS.get(name, {}).get(operation(command)):
        return words[index:][:1]
    return [word for word in words if "$" not in word]


def sets_unnamed(command: Command) -> bool:
    """Whether it is of a kind that sets variables whose names it does not spell."""
    return command.name == "cmake_parse_arguments" or bool(_DESCRIBES.match(command.name))


def may_set_unnamed(command: Command, variable: str) -> bool:
    """As `find_package(Git)` sets Git_FOUND, and `cmake_parse_arguments(OPS FP8 ...)` OPS_FP8."""
    words = [word.lower() for text in command.words for word in text.split(";")]
    name = variable.lower()
    ends = [name.removeprefix(f"{word}_") for word in words[:3] if name.startswith(f"{word}_")]
    if command.name == "cmake_parse_arguments":
        return any(end in words or "$" in "".join(words) for end in ends)
    return bool(_DESCRIBES.match(command.name)) and any(map(_RESULT.fullmatch, ends))


def spelt(command: Command) -> list[str]:
    """The words that can end up in a computed name, as in `set(${out} 1)`."""
    if command.name in (*_READERS, "math", "unset") or command.opener is not command:
        return []
    skipped = {"set": 1, "list": 2}.get(command.name, 0)
    words = (word for text in command.words[skipped:] for word in text.split(";"))
    return [word for word in words if command.name != "string" or word not in outputs(command)]


def loaded(command: Command) -> dict[str, bool]:
    """Each package or language that it looks for, and whether CMake stops without it."""
    words = command.words if command.name in _LOADERS else []
    if command.name.startswith("find_"):
        return dict.fromkeys(words[:1], "REQUIRED" in words)
    languages = words[command.name == "project" :]
    return {f"CMAKE_{language}_COMPILER": "OPTIONAL" not in words for language in languages}
