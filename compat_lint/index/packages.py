"""The packages that a project uses, and those whose version it reads, by a search of its text."""

import re
import sys
from functools import cached_property

from compat_lint.config import packages
from compat_lint.config.subjects import Subject
from compat_lint.workspace.texts import Workspace

_IMPORTED = re.compile(rb"(?m)^[ \t]*(?:import|from)[ \t]+(\w+)")
_OWNER = re.compile(rb"([\w.]+?)(?:\._?version)?\.(?:__version__|version\.version)$")
_FROM = re.compile(rb"from ([\w.]+?)(?:\._?version)? import[^\n]*\b__version__")
_GIVEN = re.compile(
    rb"""\(\s*["']([A-Za-z][\w.-]*)(?:\s*[<>=!~]=?\s*\d|["']\s*(?:\)|,[^\n]{0,60}"""
    rb"""(?:["']\d+\.\d|version)))"""
)
_PASSED = re.compile(rb"""\((\w+), *["']\d+\.\d""")
_LOOKS_UP = re.compile(rb"(version|distribution)$")
_ASKS = re.compile(rb"""(?i)version|requir|["']\d+\.\d""")
_LISTED = re.compile(r"""(?m)(?:^[ \t]*|["'])([A-Za-z][\w.-]*)(?=[ \t]*(?:[<>=!~;\["']|\r?$))""")
_SOURCE_FOLDERS = ("", "src/", "python/", "lib/")
_PACKAGING = ("pyproject.toml", "setup.cfg", "requirements.txt")


class Packages:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    @cached_property
    def _texts(self) -> list[bytes]:
        return [self.workspace.data(path) or b"" for path in self.workspace.paths("python")]

    def is_own(self, module: str) -> bool:
        stems = (folder + module.replace(".", "/") for folder in _SOURCE_FOLDERS)
        files = self.workspace.listing.files
        is_the_root = module == self.workspace.root.name and "__init__.py" in files
        return is_the_root or any(f"{stem}/__init__.py" in files for stem in stems)

    @cached_property
    def imported(self) -> set[str]:
        """The distributions behind the imports from outside the project and the library."""
        modules = {name.decode() for data in self._texts for name in set(_IMPORTED.findall(data))}
        outside = (name for name in modules - sys.stdlib_module_names if not self.is_own(name))
        return {packages.distributions_of(name)[0] for name in outside}

    @cached_property
    def listed(self) -> set[str]:
        """The words in the root's packaging files that can be the name of a requirement."""
        lists = self.workspace.root.glob("requirements*/**/*.txt")
        others = self.workspace.root.glob("requirements*.txt")
        paths = [*_PACKAGING, *(p.relative_to(self.workspace.root) for p in (*lists, *others))]
        found: set[str] = set()
        for path in map(str, paths):
            text = (self.workspace.data(path) or b"").decode(errors="replace")
            found.update(_LISTED.findall(text.partition("[tool.compat-lint")[0]))
        return set(map(packages.normalised, found))

    def uses(self, subject: Subject) -> bool:
        """Whether the project requires a package, imports it or looks it up."""
        if any(map(subject.has_package, self.listed)):
            return True
        modules = "|".join(map(re.escape, subject.modules))
        names = "|".join(re.sub(r"[-_.]", "[-_.]", name) for name in subject.packages)
        pattern = rf"""(import|from)[ \t]+({modules})\b|["'](?i:{names}|{modules}) ?["'<>=!~\[]"""
        return any(map(re.compile(pattern.encode()).search, self._texts))

    def with_a_version_read(self) -> list[str]:
        """Those that may have checks. A guess: only evaluating the code can tell."""
        found: set[str] = set()
        for data in filter(_ASKS.search, self._texts):
            found.update(_modules_asked(data))
            for match in _GIVEN.finditer(data):
                name, before = match[1].decode(), data[max(0, match.start() - 40) : match.start()]
                usual = packages.distributions_of(name)[0]
                is_asked = match[0][-1:] != b")" or _LOOKS_UP.search(before)
                is_metadata = re.search(rb"(metadata\.|\W)version$|distribution$", before)
                if is_asked and (is_metadata or usual in self.imported or usual in self.listed):
                    found.add(name)
        outside = (name for name in found if name.partition(".")[0] not in sys.stdlib_module_names)
        usual_names = {packages.distributions_of(name)[0] for name in outside}
        return sorted(name for name in usual_names if not self.is_own(packages.module_of(name)))


def _modules_asked(data: bytes) -> set[str]:
    """`numpy` for `np.__version__` or `predates(np, "2.0")`, after `import numpy as np`."""
    found = {name for name in _FROM.findall(data) if not name.startswith(b".")}
    ends = (match.end() for match in re.finditer(rb"\.(__version__|version\.version)\b", data))
    spelt = {m[1] for end in ends if (m := _OWNER.search(data, max(0, end - 80), end))}
    spelt.update(_PASSED.findall(data))
    for name in map(re.escape, spelt):
        if match := re.search(rb"import[ \t]+(?:([\w.]+) as %s|(%s))\b" % (name, name), data):
            found.add(match[1] or match[2])
    names = (name.decode() for name in found)
    return {
        name for name in names if packages.module_of(packages.distributions_of(name)[0]) == name
    }
