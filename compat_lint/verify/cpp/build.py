"""The source files that the build compiles only for some releases."""

import posixpath
import re
from collections.abc import Iterator

from compat_lint.facts import FileFacts, Span
from compat_lint.model.project import Project
from compat_lint.source import Source

_BUILD_SCRIPT = re.compile(r"setup|build|extension")
_SOURCE = re.compile(r"[\w./*-]+\.(?:cu|cpp|cc|cxx|c)\b")
_SUBDIRECTORY = re.compile(r"(?i)add_subdirectory\s*\(\s*\"?(?:\$\{\w+\}/)?([\w./-]+)")


def chosen_by_version(project: Project) -> list[str]:
    """Globs for what CMake or a build script names in an arm of a version check.

    A check of any subject counts, since a new torch comes only with a new toolkit, and so on.
    """
    found = set()
    for path, file in project.files.items():
        if file.language == "cmake" or (file.language == "python" and _BUILD_SCRIPT.search(path)):
            for span in _arms(file):
                text, folder = _text(project.workspace.source(path), span), posixpath.dirname(path)
                found |= {_glob(folder, name) for name in _SOURCE.findall(text)}
                found |= {_glob(folder, f"./{name}/*") for name in _SUBDIRECTORY.findall(text)}
    return sorted(found)


def _text(source: Source, arm: Span) -> str:
    """With the lists that an extension in the arm takes as its sources."""
    text = source.slice(arm)
    for name in re.findall(r"\bsources\s*=\s*(\w+)\s*[,)]", text):
        text += " ".join(re.findall(rf"\b{name}\s*\+?=\s*(\[[^\]]*\])", source.text))
    return text


def _arms(file: FileFacts) -> Iterator[Span]:
    for site in file.sites:
        tests = (test for cond in site.conds() for test in cond.tests())
        if any(test.subject != "python" and not test.is_presence for test in tests):
            yield from (arm.body for arm in site.arms if arm.body)


def _glob(folder: str, name: str) -> str:
    """A name may be the end of a longer path, as after `${ROOT}/`."""
    if name.startswith((".", "*", "/*")):
        return posixpath.normpath(posixpath.join("/", folder, name.lstrip("/")))
    return f"*/{name.lstrip('/')}"
