"""The result of each step of a scan, which the next one reuses if its inputs are the same."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from msgspec import Struct, field

from compat_lint.facts import Binding, FileFacts, Language, Patch
from compat_lint.index.cpp.sketch import Sketch
from compat_lint.source import language_of
from compat_lint.workspace.reads import Reads


class Changed(NamedTuple):
    """The files that differ from those of the last scan, skipped ones too."""

    edited: list[str]
    added: list[str]
    deleted: list[str]

    def paths(self) -> set[str]:
        return {*self.edited, *self.added, *self.deleted}

    def by_language(self) -> "dict[Language, Changed]":
        found: dict[Language, Changed] = {}
        for column, paths in enumerate(self):
            for path in paths:
                if language := language_of(path):
                    found.setdefault(language, Changed([], [], []))[column].append(path)
        return found


class Hits(NamedTuple):
    """The words in one file."""

    path: str
    held: Collection[str]
    taken: Collection[str]  # those that it may get from another file; in C++, that it may call


class WordIndex(Struct):
    seeded: set[str] = set()  # the files that the first round reads
    holders: dict[str, set[str]] = {}  # for each later word
    takers: dict[str, set[str]] = {}

    def forget(self, paths: set[str]) -> None:
        for found in (self.seeded, *self.holders.values(), *self.takers.values()):
            found -= paths & found

    def add(self, words: Iterable[str], hits: Iterable[Hits]) -> None:
        for word in words:
            self.holders.setdefault(word, set())
            self.takers.setdefault(word, set())
        for path, held, taken in hits:
            for word in held:
                self.holders[word].add(path)
            for word in taken:
                self.takers[word].add(path)

    def keep(self, words: Collection[str]) -> None:
        for word in self.holders.keys() - words:
            del self.holders[word], self.takers[word]


class Round(NamedTuple):
    words: set[str]  # those that it adds
    files: dict[str, FileFacts]  # those that it reads


class PythonRecord(Struct):
    reads: Reads = field(default_factory=Reads)
    index: WordIndex = field(default_factory=WordIndex)
    rounds: list[Round] = []

    def results(self, patches: "PatchRecord") -> list[dict[str, Any]]:
        """All that rests on `reads`, by the file that it is about."""
        return [patches.found, *(each.files for each in self.rounds)]


class PatchSet(Struct, array_like=True):
    """The patches in one file, when it is asked about just these bindings."""

    bindings: list[Binding]
    patches: list[Patch]


class PatchRecord(Struct):
    searched: set[Binding] = set()
    suspects: dict[str, set[Binding]] = {}  # those that each file may change, by its words
    found: dict[str, list[PatchSet]] = {}

    def about(
        self, wanted: set[Binding]
    ) -> Iterator[tuple[str, list[Binding], list[Patch] | None]]:
        """Each file that may change some of the bindings, with its patches if they are known."""
        for path, suspects in sorted(self.suspects.items()):
            if bindings := sorted(suspects & wanted):
                sets = (each for each in self.found.get(path, ()) if each.bindings == bindings)
                yield path, bindings, next((each.patches for each in sets), None)


class CppRecord(Struct):
    reads: Reads = field(default_factory=Reads)
    index: WordIndex = field(default_factory=WordIndex)
    sketches: dict[str, Sketch] = {}
    outlines: dict[str, str] = {}  # in JSON, which can hold text that is not Unicode
    macros: str = ""  # the table and the words with which the files were read
    files: dict[str, FileFacts] = {}
