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
from compat_lint.index.cpp.pasting import Pasting
from compat_lint.index.cpp.sketch import sketch_of
from compat_lint.source import Source, language_of
from compat_lint.workspace.files import every_file
from compat_lint.workspace.texts import Workspace

MAX_TEXT = 2_000_000  # bytes

_RECORD = re.compile(r"(?i)(change|release|history|news)[^.]*(\.(md|rst|txt))?$")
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

    def __init__(self, settings: Settings, workspace: Workspace) -> None:
        self.settings = settings
        self.workspace = workspace
        self.headers = {name for each in settings.known_subjects.values() for name in each.headers}
        self.includes = Includes(workspace, self.headers)
        self._structures: dict[str, Structure] = {}  # by their texts
        self._on_disk: dict[str, Source] = {}

    def refresh(self) -> None:
        """After an edit."""
        self.includes = Includes(self.workspace, self.headers)

    @cached_property
    def _first_contents(self) -> dict[str, bytes | None]:
        return dict(self.workspace.contents("cpp"))

    @cached_property
    def _other_texts(self) -> list[bytes]:
        """Build files, Python, `.inc` files and docs, but no record of the past."""
        workspace = self.workspace
        paths = {*every_file(self.settings), *workspace.paths("python", with_skipped=True)}
        current = (p for p in paths if language_of(p) != "cpp" and not _RECORD.search(p))
        texts = (workspace.data(path) for path in current if workspace.size(path) < MAX_TEXT)
        return [text for text in texts if text and b"\0" not in text]

    @cached_property
    def pasting(self) -> Pasting:
        others = (text for text in self._other_texts if b"#define" in text)
        return Pasting([*filter(None, self._first_contents.values()), *others])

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
        """The files whose bytes hold a text."""
        workspace, word = self.workspace, text.encode(errors="surrogateescape")
        for path in self._first_contents if paths is None else paths:
            data = workspace.data(path) if path in workspace.drafts else self._first_contents[path]
            if data is None:
                raise UnreadableError("it cannot be opened")
            if word in data:
                yield path

    def of(self, name: str, paths: Iterable[str] | None = None) -> list[Mention]:
        holding = self.holding(name, paths)
        return [each for path in holding for each in mentions_in(path, self.file(path), name)]

    @cached_property
    def _macro_names(self) -> frozenset[bytes]:
        contents = self._first_contents.values()
        if None in contents:
            raise UnreadableError("it cannot be opened")
        return frozenset[bytes]().union(*(sketch_of(data).defined for data in contents))

    def is_macro(self, name: str) -> bool:
        """Whether any file of the project may define it."""
        return name.encode(errors="surrogateescape") in self._macro_names

    def is_spelt_elsewhere(self, name: str) -> bool:
        """In a file that is no C++. A compiler flag runs into the name, as in `-DNAME`."""
        word = name.encode(errors="surrogateescape")
        pattern = re.compile(rb"(\b|-[DU])%s\b" % re.escape(word))
        return any(word in text and pattern.search(text) for text in self._other_texts)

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
