"""Which releases have a name: present, absent or unknown in each, as sets of bits."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from compat_lint import versions
from compat_lint.verify.api import names
from compat_lint.verify.api.recipe import index_path, recipes
from compat_lint.verify.api.store import (
    IMPLICIT,
    IMPORTED,
    OPEN,
    PRESENT,
    SEALED,
    SELF,
    STATIC,
    SURE,
    Entry,
    Store,
)
from compat_lint.versions import Version

if TYPE_CHECKING:
    from compat_lint.verify.api.static import StaticRelease


class Answer(NamedTuple):
    """A release that is neither in `present` nor in `absent` is unknown."""

    present: int = 0
    absent: int = 0
    sure: int = 0  # where every build gives that answer
    sealed: int = 0  # where the name cannot be added to its owner
    # Where the name, or an owner, is absent although another release has it. A name that no
    # release has is not judged, since another package may add it.
    lacking: int = 0


class Api:
    """The shipped releases of a subject, and after them one more that is only read."""

    def __init__(self, subject: str, extra: "StaticRelease | None" = None) -> None:
        self.subject = subject
        self.recipe = recipes()[subject]
        self.roots = self.recipe.roots
        self.store = Store(index_path(subject))
        self.versions: list[Version] = [
            versions.normal(versions.parse(text) or ()) for text in self.store.versions
        ]
        self.labels = [versions.show(version[:2]) for version in self.versions]
        self.indexed = (1 << len(self.versions)) - 1
        self.extra = extra
        self.extra_bit = self.indexed + 1 if extra else 0
        self.everything = self.indexed | self.extra_bit
        if extra:
            self.versions.append(extra.archive.version)
            self.labels.append(extra.archive.version_text)
        self.answers: dict[str, Answer] = {}
        self._targets: dict[str, dict[str, int]] = {"": {"": self.everything}}

    def covers(self, name: str) -> bool:
        return names.root_of(name) in self.roots

    def answer(self, name: str) -> Answer:
        if name not in self.answers:
            self.answers[name] = self._header(name) if names.is_header(name) else self._find(name)
        return self.answers[name]

    def lacking(self, name: str) -> int:
        return self.answer(name).lacking

    def _entries(self, key: str, member: str, within: int) -> Iterator[Entry]:
        for releases, flags, target in self.store.namespace(key).get(member, ()):
            if releases & within:
                yield Entry(releases & within, flags, target)
        if self.extra and within & self.extra_bit and (found := self.extra.member(key, member)):
            yield Entry(self.extra_bit, *found)

    def _header(self, name: str) -> Answer:
        entries = list(self._entries(*names.split(name), self.everything))
        present, sure = _where(entries, PRESENT), _where(entries, SURE)
        known = self.everything if self.extra and self.extra.has_headers else self.indexed
        absent = known & ~present
        return Answer(present, absent, sure | (absent if sure else 0), 0, absent if present else 0)

    def _find(self, name: str) -> Answer:
        owner_name, member = names.split(name)
        if owner_name not in self._targets:
            self._find(owner_name)
        owner = self.answer(owner_name) if owner_name else Answer(sure=self.indexed)
        entries: list[Entry] = []
        spaces: list[Entry] = []
        for key, within in self._targets[owner_name].items():
            spaces += self._entries(key, SELF, within)
            entries += self._inherited(key, member, within, {})
        present, possible = _where(entries, PRESENT), _where(entries, 0)
        absent = 0 if member in IMPLICIT else _where(spaces, 0) & ~possible
        # Reading cannot miss a name that it would not find in the last release that has it.
        last = max(entries, key=lambda e: e.releases * (e.flags & PRESENT), default=None)
        if not (last and last.flags & STATIC):
            absent &= _where(spaces, IMPORTED)
        targets = self._targets[name] = {}
        for releases, flags, target in entries:
            if target and flags & PRESENT:
                targets[target] = targets.get(target, 0) | releases
        sure = _where(entries, SURE) | absent & _where(spaces, SURE)
        return Answer(
            present,
            absent | owner.absent,
            owner.sure & (sure | owner.absent),
            _where(spaces, SEALED),
            absent | owner.absent if present else owner.lacking,
        )

    def _inherited(self, key: str, member: str, within: int, seen: dict[str, int]) -> list[Entry]:
        """A member of a namespace, else its submodule of that name, else a member of a base."""
        within &= ~seen.get(key, 0)
        seen[key] = seen.get(key, 0) | within
        found = list(self._entries(key, member, within))
        if member[:1] in ("/", SELF):
            return found
        modules = list(self._entries(key, f"/{member}", within & ~_where(found, PRESENT)))
        found += [entry._replace(flags=entry.flags & ~SURE) for entry in modules]
        for space in list(self._entries(key, SELF, within & ~_where(found, 0))):
            for base in space.target.split():
                if rest := space.releases & ~_where(found, PRESENT):
                    found += self._inherited(base, member, rest, seen)
            if space.flags & OPEN:
                found.append(Entry(space.releases, 0, ""))
        return found


def _where(entries: list[Entry], flag: int) -> int:
    """The releases of the entries that have a flag, or of all of them for 0."""
    releases = 0
    for entry in entries:
        if entry.flags & flag == flag:
            releases |= entry.releases
    return releases
