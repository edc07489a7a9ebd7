"""The work on a batch of files, which may run in another process."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from compat_lint.config.settings import Settings
from compat_lint.errors import UnreadableError
from compat_lint.facts import FileFacts, Language
from compat_lint.frontends.cpp.definitions import Macro, Outline, outline
from compat_lint.frontends.cpp.directives import Scan
from compat_lint.frontends.words import Words
from compat_lint.source import Source, language_of, one_line

if TYPE_CHECKING:
    from compat_lint.frontends.cpp.reader import CppReader
    from compat_lint.frontends.python.reader import PythonReader


class Read(NamedTuple):
    facts: FileFacts
    consulted: set[str]


class Outlined(NamedTuple):
    path: str
    is_relevant: bool  # and not only the home of a macro that is wanted
    outline: Outline | None


class Worker:
    def __init__(self, settings: Settings, paths: Sequence[str]) -> None:
        self.settings = settings
        self.paths = {
            lang: [p for p in paths if language_of(p) == lang] for lang in ("python", "cpp")
        }
        self._cpp: CppReader | None = None

    @cached_property
    def _python(self) -> "PythonReader":
        from compat_lint.frontends.python.reader import PythonReader

        return PythonReader(self.settings, self.paths["python"])

    def _kinds_of_hit(self, path: str, words: Words) -> set[str]:
        """A file that cannot be opened or is in UTF-16 may hold anything, so it counts as a hit."""
        try:
            with open(os.path.join(self.settings.root, path), "rb", buffering=0) as file:
                data = file.read()
        except OSError:
            return {"name"}
        if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
            data = data.replace(b"\0", b"")
        return {kind for _, kind, _ in words.find(data)}

    def read_python(
        self, paths: Sequence[str], fresh: Words, words: Words, own: dict[str, tuple[str, ...]]
    ) -> list[Read]:
        """Read the files that hold a fresh word, other than one of their own exports."""
        results = []
        for path in paths:
            wanted = Words(fresh.names.difference(own[path])) if path in own else fresh
            if self._kinds_of_hit(path, wanted):
                facts = _guarded(path, "python", lambda path: self._python.read(path, words))
                results.append(Read(facts, self._python.modules.consulted))
        return results

    def outline_cpp(self, paths: Sequence[str], words: Words, known: set[str]) -> list[Outlined]:
        results = []
        for path in paths:
            if kinds := self._kinds_of_hit(path, words):
                try:
                    scan = None if path in known else Scan(Source.read(self.settings.root / path))
                except UnreadableError:
                    scan = None
                results.append(Outlined(path, kinds != {"defined"}, scan and outline(scan, path)))
        return results

    def read_cpp(
        self, paths: Sequence[str], macros: dict[str, list[Macro]], words: Words
    ) -> list[Read]:
        from compat_lint.frontends.cpp.reader import CppReader

        reader = self._cpp = self._cpp or CppReader(self.settings, self.paths["cpp"], macros, words)
        return [
            Read(_guarded(path, "cpp", reader.read), reader.includes.consulted) for path in paths
        ]


def _guarded(path: str, language: Language, read: Callable[[str], FileFacts]) -> FileFacts:
    try:
        return read(path)
    except UnreadableError as error:
        return FileFacts(path, language, unreadable=(error.line, one_line(str(error))))
    except (RecursionError, MemoryError):
        return FileFacts(path, language, unreadable=(1, "it is too deeply nested or too large"))
