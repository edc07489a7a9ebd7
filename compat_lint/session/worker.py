"""The work on a batch of files, which may run in another process."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING

import msgspec

from compat_lint.config.settings import Settings
from compat_lint.errors import UnreadableError
from compat_lint.facts import Binding, FileFacts, Language, Patch
from compat_lint.index.cmake.search import candidates
from compat_lint.index.cpp.sketch import Sketch, sketch_of
from compat_lint.index.python.search import PatchSearch, names_taken
from compat_lint.index.words import Words, packages_of, shared_words
from compat_lint.refusals import Obstacle, Refusal
from compat_lint.session.records import Hits
from compat_lint.source import language_of, one_line
from compat_lint.workspace.reads import Reads
from compat_lint.workspace.texts import Workspace

if TYPE_CHECKING:
    from compat_lint.frontends.cpp.reader import CppReader
    from compat_lint.frontends.python.reader import PythonReader
    from compat_lint.index.cpp.definitions import MacroTable
    from compat_lint.index.python.modules import Trees

_CALL = re.compile(rb"[\s\\]*[(/]")  # a comment may hide the bracket


class Worker:
    """It serves until a file is edited."""

    def __init__(
        self, settings: Settings, workspace: Workspace, trees: "Trees | None" = None
    ) -> None:
        self.trees = trees
        self.settings = settings
        self.workspace = workspace
        self.reads = Reads()
        self._cpp: CppReader | None = None

    @cached_property
    def _python(self) -> "PythonReader":
        from compat_lint.frontends.python.reader import PythonReader

        return PythonReader(self.settings, self.workspace, self.trees, self.reads)

    def select(self, paths: Sequence[str], words: Words) -> list[str]:
        """The files that hold a word. One that cannot be opened may hold anything."""
        return [
            p for p in paths if (data := self.workspace.data(p)) is None or any(words.find(data))
        ]

    def search(self, paths: Sequence[str], words: Words) -> list[Hits]:
        results = []
        for path in paths:
            data = self.workspace.data(path) or b""
            if hits := [(start, name) for start, _, name in words.find(data)]:
                taken = (names_taken if language_of(path) == "python" else _names_called)(
                    data, hits
                )
                results.append(Hits(path, {name for _, name in hits}, taken))
        return results

    def read_python(self, paths: Sequence[str], names: frozenset[str]) -> list[FileFacts]:
        words = shared_words(names, packages_of(self.settings), False)
        return [
            self._read(path, "python", partial(self._python.read, words=words)) for path in paths
        ]

    def suspect(
        self, paths: Sequence[str], bindings: tuple[Binding, ...]
    ) -> list[tuple[str, list[Binding]]]:
        """The files that may change some of the bindings, by their words."""
        search = _search_for(bindings)
        found = (
            (path, search.bindings_in(path, self.workspace.data(path) or b"")) for path in paths
        )
        return [(path, suspects) for path, suspects in found if suspects]

    def find_patches(
        self, paths: Sequence[str], suspects: Mapping[str, Sequence[Binding]]
    ) -> list[list[Patch]]:
        return [self._patches(path, suspects[path]) for path in paths]

    def _patches(self, path: str, bindings: Sequence[Binding]) -> list[Patch]:
        self.reads.reading = path
        try:
            return self._python.patches(path, bindings)
        except (RecursionError, MemoryError):
            return [Patch(b, Refusal(Obstacle.UNREADABLE_USER, b.name, path, 1)) for b in bindings]

    def sketch(self, paths: Sequence[str], words: Words | None) -> list[tuple[str, Sketch, bool]]:
        """Each C++ file with its sketch, and whether it holds one of the words."""
        results = []
        for path in paths:
            data = self.workspace.data(path)
            is_held = data is None or bool(words and any(words.find(data)))
            results.append((path, sketch_of(data), is_held))
        return results

    def outline(self, paths: Sequence[str]) -> list[str]:
        """Each C++ file's outline, in JSON."""
        import json

        from compat_lint.index.cpp.definitions import Outline, outline
        from compat_lint.index.cpp.directives import Scan

        results = []
        for path in paths:
            try:
                found = outline(Scan(self.workspace.source(path)), path)
            except UnreadableError:
                found = Outline([], set())
            results.append(json.dumps(found, default=list))
        return results

    def read_cpp(
        self, paths: Sequence[str], table: "MacroTable", words: Words, included: bytes
    ) -> list[FileFacts]:
        """`included` has the names that each file includes, in the order of the workspace."""
        from compat_lint.frontends.cpp.reader import CppReader

        def unpacked() -> dict[str, list[bytes]]:
            every = self.workspace.paths("cpp", with_skipped=True)
            return dict(zip(every, msgspec.msgpack.decode(included), strict=True))

        self._cpp = self._cpp or CppReader(
            self.settings, self.workspace, table, words, self.reads, unpacked
        )
        return [self._read(path, "cpp", self._cpp.read) for path in paths]

    def read_cmake(self) -> list[FileFacts]:
        """All files or none. One that cannot be read is reported only if it may hold a check."""
        paths = self.workspace.paths("cmake")
        if not (paths and (found := candidates(self.settings, self.workspace))):
            return []
        from compat_lint.frontends.cmake.reader import CMakeReader

        reader = CMakeReader(self.settings, self.workspace)
        wanted = (path for path in paths if path in found or path not in reader.errors)
        return [_guarded(path, "cmake", reader.read) for path in wanted]

    def _read(self, path: str, language: Language, read: Callable[[str], FileFacts]) -> FileFacts:
        self.reads.reading = path
        return _guarded(path, language, read)


_search_for = lru_cache(maxsize=1)(PatchSearch)


def _names_called(data: bytes, hits: Sequence[tuple[int, str]]) -> set[str]:
    return {name for at, name in hits if _CALL.match(data, at + len(name.encode()))}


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
