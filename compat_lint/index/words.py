"""The words that make a file worth parsing, and a fast search for them in bytes."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from compat_lint.config.helpers import shipped
from compat_lint.config.settings import Settings
from compat_lint.config.subjects import Subject
from compat_lint.facts import Language
from compat_lint.index.sieve import Sieve

_WORD_BYTES = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
_MARKERS = {
    b"COMPAT": re.compile(rb"COMPAT\s*(\(|\xef\xbc\x88|\xa3\xa8|\xe3\x80\x80)"),
    b"REMOVE": re.compile(rb"(?<=CAN[ \t])REMOVE|(?<=CAN[ \t]{2})REMOVE"),
    b"compat-lint": re.compile(rb"compat-lint\s*(:|\xef\xbc\x9a|\xa3\xba)"),
    b"MIN_SUPPORTED": re.compile(rb"MIN_SUPPORTED(_VERSION|_MAJOR|_MINOR|_PATCH)?\b"),
}
_REQUIREMENT = re.compile(rb"""["']\s*[\w.-]+\s*[<>=!~]=?\s*\d""")
_NAMED = re.compile(rb"""["'][\w.-]+["']\s*[,)]""")
_ABOUT_VERSIONS = re.compile(rb"(?i)version|distribution|\d\.\d|operator")
# These count only in a file that names a compiler.
_VERSION_FLAGS = ("-V", "--version")
_COMPILER = re.compile(rb"cc(?<=[a-z]{4})(?![a-z])")  # in lower case


class Words:
    """Whole words, and the cues that need a look at what stands around them.

    `packages` count in quotes, as in `"torch>=2.7"` and `version("torch")`.
    """

    def __init__(
        self,
        names: Iterable[str],
        packages: Iterable[str] = (),
        markers: bool = False,
    ) -> None:
        self.names = frozenset(names)
        self.packages = frozenset(packages)
        self.markers = markers

    def __reduce__(self) -> tuple[object, ...]:
        return shared_words, (self.names, self.packages, self.markers)

    def __bool__(self) -> bool:
        return bool(self.names or self.markers)

    @cached_property
    def _patterns(self) -> list[tuple[bytes, str]]:
        patterns = [(name.encode(), "name") for name in sorted(self.names)]
        patterns += [(f"{q}{name}".encode(), "package") for name in self.packages for q in "\"'"]
        return patterns + [(marker, "marker") for marker in _MARKERS if self.markers]

    @cached_property
    def _sieve(self) -> Sieve:
        return Sieve(text for text, _ in self._patterns)

    def find(self, data: bytes) -> Iterator[tuple[int, str, str]]:
        """Each hit's offset, kind and word, in order."""
        for start, number in self._sieve.find(data):
            text, kind = self._patterns[number]
            end = start + len(text)
            if kind == "marker":
                is_hit = bool(_MARKERS[text].match(data, start))
            elif kind == "package":
                is_hit = _names_package(data, start, end)
            else:
                before, after = data[start - 1 : start] or b" ", data[end : end + 1] or b" "
                is_hit = before[0] not in _WORD_BYTES and after[0] not in _WORD_BYTES
                is_hit = is_hit and (text[0] != ord("-") or _names_compiler(data))
            if is_hit:
                yield start, kind, text.decode()

    def offsets(self, text: str) -> list[int]:
        """Where the hits stand in a text, in characters."""
        data = text.encode(errors="replace")
        starts = [start for start, kind, _ in self.find(data) if kind != "marker"]
        if len(data) == len(text):
            return starts
        offsets, done, count = [], 0, 0
        for start in starts:
            count += len(data[done:start].decode())
            offsets.append(count)
            done = start
        return offsets


@lru_cache(maxsize=8)
def shared_words(names: frozenset[str], packages: frozenset[str], markers: bool) -> Words:
    """Each batch brings the words anew, but a process compiles their search once."""
    return Words(names, packages, markers)


@lru_cache(maxsize=1)
def _names_compiler(data: bytes) -> bool:
    return bool(_COMPILER.search(data.lower()))


def _names_package(data: bytes, start: int, end: int) -> bool:
    if data[end : end + 1] in b" <>=!~":
        return bool(_REQUIREMENT.match(data, start))
    if data[end : end + 1] not in b"\"'" or not _NAMED.match(data, start):
        return False
    is_argument = data[max(0, start - 80) : start].rstrip()[-1:] in (b"(", b",", b"=")
    is_near = _ABOUT_VERSIONS.search(data, max(0, start - 80), end + 80)
    return is_argument and bool(is_near or b"metadata.version(" in data)


def packages_of(settings: Settings) -> frozenset[str]:
    """In the spellings that code has for them."""
    names = [
        name
        for subject in settings.subjects.values()
        for name in (*subject.packages, *subject.modules)
    ]
    return frozenset((*names, *(name.replace("-", "_") for name in names)))


def seeds_of(subject: Subject, language: Language) -> set[str]:
    """What a file must hold to read a subject's version directly."""
    if language == "cpp":
        return set(subject.cpp_names)
    if language == "cmake":
        return set(subject.cmake)
    words = set(_VERSION_FLAGS if subject.commands else ())
    for name in (*subject.python, *subject.guards):
        parts = name.removesuffix("()").split(".")
        is_named = "version" in parts[-1].lower() and parts[-1] != "version"
        is_telling = is_named and (len(parts) < 3 or "__" in name or parts[-1].isupper())
        words.add(".".join(parts[-1:] if is_telling or len(parts) < 2 else parts[-2:]))
        if not is_telling and len(parts) > 1:
            words.add(f"{parts[-2]} import {parts[-1]}")
        if len(parts) > 2 and not parts[-1].isupper():
            module = ".".join(parts[:-1])
            words |= {f"{module},", f"{module} import", f"{module} as"}
            words.add(f"{parts[-3]} import {parts[-2]}")
        if name.endswith("()") and len(parts[-1]) > 6 and (len(parts) < 4 or is_named):
            words.add(parts[-1])
    return words


def seeds(settings: Settings, language: Language) -> set[str]:
    words = set[str]().union(
        *(seeds_of(subject, language) for subject in settings.subjects.values())
    )
    if language == "python":
        words.add("CURRENT_VERSION")
        words |= {name.rpartition(".")[2] for name in settings.helpers}
        # The other shipped helpers are given a package or a version, which is a word already.
        words |= {each.name for each in shipped().values() if each.subject in settings.subjects}
    return words
