"""Who spells a name: the index from identifiers to every file that could hold a use of one."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from compat_lint.facts import Language
from compat_lint.source import UTF_16_MARKS, Source, language_of
from compat_lint.workspace import git
from compat_lint.workspace.files import every_entry

if TYPE_CHECKING:
    from compat_lint.workspace.texts import Workspace

# The source files by language, and "other" for the files that no parser of ours reads.
Kind = Language | Literal["other"]
KINDS: tuple[Kind, ...] = ("python", "cpp", "cmake", "other")

_PROSE = re.compile(r"(?i)\.(md|mdx|rst|txt|adoc|html|pot?)$")
_HISTORY = re.compile(r"(?i)(^|/)(change|history|news|release|what.?s.?new)")
_BARE_HISTORY = re.compile(r"(^|/)(CHANGES|CHANGELOG|ChangeLog|HISTORY|NEWS)$")

_SEPARATORS = bytes(byte if re.match(rb"\w", bytes([byte])) else 32 for byte in range(256))
# An escape or a compiler's flag runs into a name, as in "a\nNAME" and -DNAME.
_RUN_TOGETHER = (re.compile(rb"\\[nrt](\w+)"), re.compile(rb"-[DU](\w+)"))
_PIECE = 4_000_000  # bytes that are split at a time
_LONGEST_NAME = 500


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path)) and not language_of(path)


def is_history(path: str) -> bool:
    """Whether a file is a record of the past, which goes on naming what is gone."""
    return bool(_BARE_HISTORY.search(path) or (is_prose(path) and _HISTORY.search(path)))


def identifiers_in(data: bytes) -> set[bytes]:
    """Anything that is not ASCII separates them, so the encoding does not matter."""
    found = {word for pattern in _RUN_TOGETHER for word in pattern.findall(data)}
    for start in range(0, len(data), _PIECE):
        found.update(data[start : start + _PIECE + _LONGEST_NAME].translate(_SEPARATORS).split())
    return found


class Table:
    """Some files as they are on disk. One that cannot be opened may spell anything."""

    def __init__(self, texts: Iterable[tuple[str, bytes | None]]) -> None:
        self.paths: list[str] = []
        self.unreadable: set[str] = set()
        self.by_word: dict[bytes, list[str]] = defaultdict(list)
        for path, data in texts:
            self.paths.append(path)
            if data is None:
                self.unreadable.add(path)
            for word in identifiers_in(data or b""):
                if not word[:1].isdigit():
                    self.by_word[word].append(path)

    def spelling(self, words: set[bytes]) -> set[str]:
        lists = sorted((self.by_word.get(word, []) for word in words), key=len) or [self.paths]
        return set(lists[0]).intersection(*lists[1:]) | self.unreadable


class Identifiers:
    """The answers are about the texts with the edits so far."""

    def __init__(self, workspace: "Workspace") -> None:
        self.workspace = workspace
        self._tables: dict[Kind, Table] = {}
        self._in_drafts: dict[Source, set[bytes]] = {}

    def files_with(self, text: str, *kinds: Kind) -> list[str]:
        """In order, the files of these kinds, or of any, that spell each identifier of a text."""
        spelt = text.encode(errors="replace").translate(_SEPARATORS).split()
        words, drafts = {word for word in spelt if not word[:1].isdigit()}, self.workspace.drafts
        found = set[str]().union(*(self._table(kind).spelling(words) for kind in kinds or KINDS))
        for path, draft in drafts.items():
            if draft.source not in self._in_drafts:
                self._in_drafts[draft.source] = identifiers_in(draft.source.data)
            if words <= self._in_drafts[draft.source] and self._kind_of(path) in (kinds or KINDS):
                found.add(path)
            else:
                found.discard(path)
        return sorted(found)

    def data(self, path: str) -> bytes | None:
        return self._absent[path] if path in self._absent else self.workspace.data(path)

    def links_to(self, path: str) -> list[str]:
        """The symbolic links to a file, or to a folder above it."""
        return [link for link, target in self._links if f"{path}/".startswith(f"{target}/")]

    def _kind_of(self, path: str) -> Kind:
        return (language_of(path) if path in self.workspace.listing.files else None) or "other"

    def _table(self, kind: Kind) -> Table:
        if kind not in self._tables:
            workspace = self.workspace
            paths = self._others() if kind == "other" else workspace.paths(kind, with_skipped=True)
            texts = ((path, workspace.on_disk(path)) for path in paths)
            self._tables[kind] = Table(
                [*self._absent.items(), *texts] if kind == "other" else texts
            )
        return self._tables[kind]

    def _others(self) -> list[str]:
        workspace = self.workspace
        return [
            path
            for path in self._entries
            if path not in workspace.listing.files and path not in workspace.records
            if not is_history(path) and _is_text(workspace.root / path)
        ]

    @cached_property
    def _entries(self) -> list[str]:
        return every_entry(self.workspace.root)

    @cached_property
    def _absent(self) -> dict[str, bytes | None]:
        root = self.workspace.root
        texts = git.outside_sparse_checkout(root).items()
        return {
            path: data
            for path, data in texts
            if not (is_history(path) or (root / path).exists() or b"\0" in (data or b"")[:8000])
        }

    @cached_property
    def _links(self) -> list[tuple[str, str]]:
        root, sources = self.workspace.root, self.workspace.listing.files
        links = (
            path for path in self._entries if path not in sources and (root / path).is_symlink()
        )
        targets = ((link, os.path.relpath(os.path.realpath(root / link), root)) for link in links)
        return [(link, target.replace(os.sep, posixpath.sep)) for link, target in targets]


def _is_text(path: Path) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with path.open("rb") as file:
            head = file.read(8000)
    except OSError:
        return True
    return b"\0" not in head or head[:2] in UTF_16_MARKS
