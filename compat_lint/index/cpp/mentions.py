"""Where a name stands in a project's C++, and what else could reach it."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from compat_lint.config.settings import Settings
from compat_lint.errors import UnreadableError
from compat_lint.index.cpp.declarations import Declaration, Structure
from compat_lint.index.cpp.directives import Scan
from compat_lint.index.cpp.includes import Includes, conditions_in, is_outside
from compat_lint.index.cpp.macros import Macros
from compat_lint.index.cpp.pasting import Pasting
from compat_lint.source import Source

_ACCESS = re.compile(r"((?<![.\d])\.|(?<!-)->)\s*\Z")
_QUALIFIER = re.compile(r"(?:::\s*)?(?:\b\w+\s*::\s*)*\Z")


def is_header(path: str) -> bool:
    return not path.endswith((".c", ".cc", ".cpp", ".cxx", ".cu", ".hip"))


class Mention(NamedTuple):
    """A name in code, in a directive or in a string."""

    path: str
    file: Structure
    start: int
    end: int

    @property
    def qualifier(self) -> str:
        """The `a::b::` before it, as it is spelt."""
        found = _QUALIFIER.search(self.file.scan.code, max(0, self.start - 200), self.start)
        return found[0] if found else ""

    @property
    def is_member(self) -> bool:
        return bool(_ACCESS.search(self.file.scan.code, max(0, self.start - 80), self.start))

    def may_mean(self, declaration: Declaration) -> bool:
        """A type can follow `->`, and a macro anything."""
        return not self.is_member or declaration.kind in ("macro", "alias")

    @property
    def is_in_string(self) -> bool:
        return self.file.scan.code[self.start] == " "

    def is_in(self, path: str, declaration: Declaration) -> bool:
        return self.path == path and declaration.start <= self.start < declaration.end


def mentions_in(path: str, file: Structure, name: str) -> Iterator[Mention]:
    for found in re.finditer(rf"\b{name}\b", file.source.text):
        at, directive = found.start(), file.directive_at(found.start())
        is_comment = file.scan.code[at] == " " and any(a <= at < b for a, b in file.scan.comments)
        if not (is_comment or (directive and directive.keyword == "include")):
            yield Mention(path, file, *found.span())


class Mentions:
    """A question that a file could answer raises `UnreadableError` if that file cannot be read."""

    def __init__(self, settings: Settings, macros: Macros) -> None:
        self.settings = settings
        self.macros = macros
        self.workspace = workspace = macros.workspace
        self.headers = {name for each in settings.known_subjects.values() for name in each.headers}
        self.includes = Includes(workspace, self.headers)
        self._structures: dict[str, Structure] = {}  # by their texts
        self._on_disk: dict[str, Source] = {}

    def refresh(self) -> None:
        """After an edit."""
        self.includes = Includes(self.workspace, self.headers)

    @cached_property
    def pasting(self) -> Pasting:
        index = self.workspace.identifiers
        others = map(index.data, index.files_with("define", "python", "cmake", "other"))
        texts = [data for _, data in self.workspace.contents("cpp") if data]
        return Pasting([*texts, *(data for data in others if data and b"#define" in data)])

    def file(self, path: str) -> Structure:
        draft = self.workspace.drafts.get(path)
        return self._parsed(draft.source) if draft else self.before(path)

    def before(self, path: str) -> Structure:
        """A file as it is on disk."""
        if path not in self._on_disk:
            draft = self.workspace.drafts.get(path)
            self._on_disk[path] = draft.original if draft else self.workspace.source(path)
        return self._parsed(self._on_disk[path])

    def _parsed(self, source: Source) -> Structure:
        if source.text not in self._structures:
            self._structures[source.text] = Structure(Scan(source))
        return self._structures[source.text]

    def holding(self, text: str, paths: Iterable[str] | None = None) -> Iterator[str]:
        """The files, of those given or of all, that hold a text."""
        word = text.encode(errors="surrogateescape")
        for path in self.workspace.identifiers.files_with(text, "cpp") if paths is None else paths:
            if (data := self.workspace.data(path)) is None:
                raise UnreadableError("it cannot be opened")
            if word in data:
                yield path

    def of(self, name: str, paths: Iterable[str] | None = None) -> list[Mention]:
        holding = self.holding(name, paths)
        return [each for path in holding for each in mentions_in(path, self.file(path), name)]

    def is_macro(self, name: str) -> bool:
        return self.macros.may_define(name)

    def is_spelt_elsewhere(self, name: str) -> bool:
        """In a file that is not read as C++."""
        index, word = self.workspace.identifiers, name.encode(errors="surrogateescape")
        paths = index.files_with(name, "python", "cmake", "other")
        return any(data is None or word in data for data in map(index.data, paths))

    def is_hidden(self, name: str) -> bool:
        """Whether something may use a name without a mention."""
        return self.is_spelt_elsewhere(name) or self.pasting.may_build(name)

    def below(self, paths: Iterable[str]) -> set[str]:
        """Some files, and the project's headers that they may include."""
        found = set(paths)
        first = [include for path in found for include in self.includes.of(path)]
        reached = self.includes.before(first, 1 << 60, frozenset()).possibly
        return found.union(header for header in reached if not is_outside(header))

    def follows(self, mention: Mention, path: str, declaration: Declaration) -> bool:
        """Whether a declaration is sure to have been seen. A cycle of includes leaves that open."""
        if mention.path == path:
            return mention.start > declaration.start
        conditions = conditions_in(mention.file.scan.path_at(mention.start))
        included = self.includes.before(self.includes.of(mention.path), mention.start, conditions)
        guards = [self.includes.guards.get(header) for header in included.possibly]
        is_masked = self.includes.guards.get(path) and guards.count(self.includes.guards[path]) > 1
        return path in included.surely and not (is_masked or mention.path in included.possibly)

    def beside(self, path: str) -> set[str]:
        """The files that may be compiled together with one."""
        return self.below(self.includes.above(path))
