"""The work on a batch of files, which may run in another process."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from compat_lint.config.settings import Settings
from compat_lint.errors import UnreadableError
from compat_lint.facts import FileFacts, Language
from compat_lint.index.python.mentions import may_change, may_take
from compat_lint.index.words import Words, macros_defined
from compat_lint.source import Source, language_of, one_line

if TYPE_CHECKING:
    from compat_lint.frontends.cpp.reader import CppReader
    from compat_lint.frontends.python.reader import PythonReader
    from compat_lint.index.cpp.definitions import Macro, Outline

UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")


class FileResult(NamedTuple):
    facts: FileFacts
    consulted: set[str]


class Found(NamedTuple):
    path: str
    is_relevant: bool
    defined: frozenset[bytes]


class Worker:
    def __init__(self, settings: Settings, paths: Sequence[str]) -> None:
        self.settings = settings
        self.paths = {
            lang: [p for p in paths if language_of(p) == lang] for lang in ("python", "cpp")
        }
        self._prefix = os.path.join(settings.root, "")
        self._cpp: CppReader | None = None

    @cached_property
    def _python(self) -> "PythonReader":
        from compat_lint.frontends.python.reader import PythonReader

        return PythonReader(self.settings, self.paths["python"])

    def _bytes(self, path: str) -> bytes | None:
        try:
            with open(self._prefix + path, "rb", buffering=0) as file:
                data = file.read()
        except OSError:
            return None
        return data.replace(b"\0", b"") if data[:2] in UTF_16_MARKS else data

    def _holds_any(self, path: str, words: Words) -> bool:
        """A file that cannot be opened may hold anything."""
        data = self._bytes(path)
        return data is None or any(words.find(data))

    def _is_affected(
        self, path: str, fresh: Words, own: Sequence[str], constants: set[str]
    ) -> bool:
        data = self._bytes(path) or b""
        hits = {start: name for start, _, name in fresh.find(data) if name not in own}
        bounds = {start: name for start, name in hits.items() if name in constants}
        versioned = {start: name for start, name in hits.items() if name not in constants}
        return may_change(data, bounds) or (bool(versioned) and may_take(data, versioned))

    def read_python(
        self,
        paths: Sequence[str],
        fresh: Words,
        words: Words,
        own: dict[str, tuple[str, ...]],
        constants: set[str],
    ) -> list[FileResult]:
        """Read the files that hold a fresh word: a seed, or later an export or a constant."""
        results = []
        for path in paths:
            if fresh.markers:
                is_wanted = self._holds_any(path, fresh)
            else:
                is_wanted = self._is_affected(path, fresh, own.get(path, ()), constants)
            if is_wanted:
                facts = _guarded(
                    path, "python", lambda path: self._python.read(path, words, constants)
                )
                results.append(FileResult(facts, self._python.modules.consulted))
        return results

    def search_cpp(self, paths: Sequence[str], words: Words) -> list[Found]:
        """The first round, which has the markers, also notes the macros of every file."""
        results = []
        for path in paths:
            data = self._bytes(path)
            is_relevant = data is None or any(words.find(data))
            defined = macros_defined(data) if data and words.markers else frozenset()
            if is_relevant or defined:
                results.append(Found(path, is_relevant, defined))
        return results

    def outline_cpp(self, paths: Sequence[str]) -> "list[Outline]":
        from compat_lint.index.cpp.definitions import outline
        from compat_lint.index.cpp.directives import Scan

        outlines = []
        for path in paths:
            with suppress(UnreadableError):
                outlines.append(outline(Scan(Source.read(self.settings.root / path)), path))
        return outlines

    def read_cpp(
        self, paths: Sequence[str], macros: "dict[str, list[Macro]]", words: Words
    ) -> list[FileResult]:
        from compat_lint.frontends.cpp.reader import CppReader

        reader = self._cpp = self._cpp or CppReader(self.settings, self.paths["cpp"], macros, words)
        return [
            FileResult(_guarded(path, "cpp", reader.read), reader.includes.consulted)
            for path in paths
        ]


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
