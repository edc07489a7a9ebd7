"""The work on a batch of files, which may run in another process."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from compat_lint.config.settings import Settings
from compat_lint.errors import UnreadableError
from compat_lint.facts import Binding, FileFacts, Language, Patch
from compat_lint.index.cmake.search import candidates
from compat_lint.index.python.search import PatchSearch, may_take
from compat_lint.index.words import Words, macros_defined
from compat_lint.refusals import Obstacle, Refusal
from compat_lint.source import one_line
from compat_lint.workspace.texts import Workspace

if TYPE_CHECKING:
    from compat_lint.frontends.cpp.reader import CppReader
    from compat_lint.frontends.python.reader import PythonReader
    from compat_lint.index.cpp.definitions import MacroTable, Outline


class FileResult(NamedTuple):
    facts: FileFacts
    consulted: set[str]


class PatchResult(NamedTuple):
    path: str
    patches: list[Patch]
    consulted: set[str]


class Found(NamedTuple):
    path: str
    is_relevant: bool
    defined: frozenset[bytes]


class Worker:
    def __init__(self, settings: Settings, workspace: Workspace) -> None:
        self.settings = settings
        self.workspace = workspace
        self._cpp: CppReader | None = None

    @cached_property
    def _python(self) -> "PythonReader":
        from compat_lint.frontends.python.reader import PythonReader

        return PythonReader(self.settings, self.workspace)

    def _is_wanted(self, path: str, fresh: Words, own: Sequence[str]) -> bool:
        """A file that cannot be opened may hold anything."""
        data = self.workspace.data(path)
        if fresh.markers:
            return data is None or any(fresh.find(data))
        hits = {start: name for start, _, name in fresh.find(data or b"") if name not in own}
        return bool(data and hits and may_take(data, hits))

    def read_python(
        self, paths: Sequence[str], fresh: Words, words: Words, own: dict[str, tuple[str, ...]]
    ) -> list[FileResult]:
        """Read the files that hold a fresh word: a seed, or later another file's export."""
        return [
            FileResult(
                _guarded(path, "python", lambda path: self._python.read(path, words)),
                self.workspace.consulted,
            )
            for path in paths
            if self._is_wanted(path, fresh, own.get(path, ()))
        ]

    def find_patches(
        self, paths: Sequence[str], bindings: tuple[Binding, ...]
    ) -> list[PatchResult]:
        results = []
        for path in paths:
            if suspects := _search_for(bindings).bindings_in(
                path, self.workspace.data(path) or b""
            ):
                try:
                    patches = self._python.patches(path, suspects)
                except (RecursionError, MemoryError):
                    patches = [
                        Patch(b, Refusal(Obstacle.UNREADABLE_USER, b.name, path, 1))
                        for b in suspects
                    ]
                results.append(PatchResult(path, patches, self.workspace.consulted))
        return results

    def search_cpp(self, paths: Sequence[str], words: Words) -> list[Found]:
        """The first round, which has the markers, also notes the macros of every file."""
        results = []
        for path in paths:
            data = self.workspace.data(path)
            is_relevant = data is None or any(words.find(data))
            defined = macros_defined(data) if data and words.markers else frozenset()
            defined = frozenset([b"*"]) if data is None else defined  # see EVERY_MACRO
            if is_relevant or defined:
                results.append(Found(path, is_relevant, defined))
        return results

    def outline_cpp(self, paths: Sequence[str]) -> "list[Outline]":
        from compat_lint.index.cpp.definitions import outline
        from compat_lint.index.cpp.directives import Scan

        outlines = []
        for path in paths:
            with suppress(UnreadableError):
                outlines.append(outline(Scan(self.workspace.source(path)), path))
        return outlines

    def read_cpp(self, paths: Sequence[str], table: "MacroTable", words: Words) -> list[FileResult]:
        from compat_lint.frontends.cpp.reader import CppReader

        reader = self._cpp = self._cpp or CppReader(self.settings, self.workspace, table, words)
        return [
            FileResult(_guarded(path, "cpp", reader.read), self.workspace.consulted)
            for path in paths
        ]

    def read_cmake(self) -> list[FileResult]:
        """All files or none. One that cannot be read is reported only if it may hold a check."""
        paths = self.workspace.paths("cmake")
        if not (paths and (found := candidates(self.settings, self.workspace))):
            return []
        from compat_lint.frontends.cmake.reader import CMakeReader

        reader = CMakeReader(self.settings, self.workspace)
        wanted = (path for path in paths if path in found or path not in reader.errors)
        return [FileResult(_guarded(path, "cmake", reader.read), set()) for path in wanted]


_search_for = lru_cache(maxsize=1)(PatchSearch)


def _guarded(path: str, language: Language, read: Callable[[str], FileFacts]) -> FileFacts:
    try:
        return read(path)
    except UnreadableError as error:
        return FileFacts(path, language, unreadable=(error.line, one_line(str(error))))
    except (RecursionError, MemoryError):
        return FileFacts(path, language, unreadable=(1, "it is too deeply nested or too large"))
    except Exception as error:  # a fault of ours must not cost the other files their check
        reason = f"compat-lint has a bug that this file shows: {one_line(repr(error))[:200]}"
        return FileFacts(path, language, unreadable=(1, reason))
