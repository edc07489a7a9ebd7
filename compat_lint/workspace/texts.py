"""The texts of a project: those on disk, and over them the edits so far."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from compat_lint.errors import UnreadableError
from compat_lint.facts import Language
from compat_lint.source import UTF_16_MARKS, Source, language_of
from compat_lint.workspace.files import Listing

if TYPE_CHECKING:
    from compat_lint.workspace.identifiers import Identifiers


class Draft(NamedTuple):
    """An edited file. `origins` has the original line for each of its lines."""

    original: Source
    source: Source
    origins: Sequence[int]

    def origin(self, line: int) -> int:
        return self.origins[min(line, len(self.origins)) - 1] if self.origins else line


class Workspace:
    """Paths start at the root. `records` are files of our own that quote code, as a baseline."""

    def __init__(self, root: Path, listing: Listing, records: Collection[str] = ()) -> None:
        self.root = root
        self.listing = listing
        self.records = records
        self.drafts: dict[str, Draft] = {}
        self.deleted: set[str] = set()  # each has a draft without text
        self.edit_log: list[str] = []  # the path of each edit so far
        self.keeps_texts = False  # for a command that looks at files again and again
        self._data: dict[str, bytes | None] = {}
        self._sources: dict[str, Source] = {}
        self._paths: dict[tuple[Language, bool], list[str]] = {}
        self._prefix = os.path.join(root, "")

    def __getstate__(self) -> dict[str, object]:
        """A process that is spawned reads the disk for itself."""
        state = {**vars(self), "_data": {}, "_sources": {}}
        state.pop("identifiers", None)
        return state

    @cached_property
    def identifiers(self) -> "Identifiers":
        from compat_lint.workspace.identifiers import Identifiers

        return Identifiers(self)

    def without_edits(self) -> "Workspace":
        workspace = Workspace(self.root, self.listing, self.records)
        workspace.keeps_texts, workspace._sources = self.keeps_texts, self._sources
        return workspace

    @cached_property
    def checked(self) -> list[str]:
        """The source files that get findings."""
        skipped = set(self.listing.skipped)
        return [path for path in self.listing.files if path not in skipped]

    def paths(self, language: Language, *, with_skipped: bool = False) -> list[str]:
        if (key := (language, with_skipped)) not in self._paths:
            paths = self.listing.files if with_skipped else self.checked
            self._paths[key] = [path for path in paths if language_of(path) == language]
        return self._paths[key]

    def exists(self, path: str) -> bool:
        return os.path.isfile(self._prefix + path)

    def size(self, path: str) -> int:
        """On disk, in bytes."""
        try:
            return os.path.getsize(self._prefix + path)
        except OSError:
            return 0

    def _read(self, path: str) -> bytes:
        """A file object would cost a third more, and each file is searched several times."""
        handle = os.open(self._prefix + path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        try:
            size = self.listing.files.get(path, (0,))[0] + 1
            data = os.read(handle, size)
            while len(data) >= size and (more := os.read(handle, len(data) + (1 << 16))):
                data += more
            return data
        finally:
            os.close(handle)

    def data(self, path: str) -> bytes | None:
        """The bytes to search for words, or None if the file cannot be opened."""
        if draft := self.drafts.get(path):
            return draft.source.data
        if not self.keeps_texts:
            return self.on_disk(path)
        if path not in self._data:
            self._data[path] = self.on_disk(path)
        return self._data[path]

    def on_disk(self, path: str) -> bytes | None:
        try:
            data = self._read(path)
        except OSError:
            return None
        return data.replace(b"\0", b"") if data[:2] in UTF_16_MARKS else data

    def contents(self, language: Language) -> Iterator[tuple[str, bytes | None]]:
        """Every file of a language that can refer to others, skipped ones too."""
        return ((path, self.data(path)) for path in self.paths(language, with_skipped=True))

    def source(self, path: str) -> Source:
        if draft := self.drafts.get(path):
            return draft.source
        try:
            source = self._sources.get(path) or Source.decode(self._read(path), language_of(path))
        except OSError as error:
            raise UnreadableError(error.strerror or str(error)) from error
        if self.keeps_texts:
            self._sources[path] = source
        return source

    def edit(self, path: str, old: Source, text: str, origins: Sequence[int] = ()) -> None:
        """Replace a text in memory. `origins` has the line of `old` for each new line."""
        new = Source(text, old.encoding)
        origins = origins or range(1, new.line_count + 1)
        original = self.drafts[path].original if path in self.drafts else old
        self.drafts[path] = Draft(original, new, [self.origin(path, line) for line in origins])
        self.edit_log.append(path)

    def delete(self, path: str) -> None:
        self.edit(path, self.source(path), "")
        self.deleted.add(path)

    def restore(self, drafts: Mapping[str, Draft]) -> None:
        """Go back to an earlier copy of the drafts."""
        self.edit_log += [path for path in self.drafts if self.drafts[path] is not drafts.get(path)]
        self.drafts = dict(drafts)
        self.deleted &= drafts.keys()

    def origin(self, path: str, line: int) -> int:
        """The line on disk that a line of the edited text comes from."""
        return self.drafts[path].origin(line) if path in self.drafts else line

    def moved(self, path: str, original: int) -> int:
        """The line of the edited text for a line on disk, or for the next one that is left."""
        origins = self.drafts[path].origins if path in self.drafts else ()
        later = (number for number, origin in enumerate(origins, 1) if origin >= original)
        return next(later, len(origins) or original)

    def changed(self, language: Language | None = None) -> list[str]:
        paths = (path for path, (old, new, _) in self.drafts.items() if old.text != new.text)
        return sorted(path for path in paths if language in (None, language_of(path)))
