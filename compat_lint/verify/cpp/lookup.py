"""Look a name up in the scopes of every release at once, as a compiler would in one."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from compat_lint.verify import releases
from compat_lint.verify.api.lookup import Answer, Timeline
from compat_lint.verify.api.store import OPEN, PRESENT, SELF, Entry, Store
from compat_lint.verify.cpp.layout import (
    ANY_COUNT,
    CLASS,
    CONSTRUCTOR,
    GLOBAL,
    HEADERS,
    TYPE,
    UNSEEN,
    last_name,
    qualified,
)
from compat_lint.verify.cpp.recipe import index_path, recipes
from compat_lint.verify.releases import Releases

Scopes = frozenset[tuple[str, Releases]]  # each key with the releases in which it is meant


class Matches(NamedTuple):
    """A release that is neither in `present` nor in `absent` is unknown."""

    entries: tuple[tuple[str, Entry], ...] = ()  # each with the key of its scope
    present: Releases = 0
    absent: Releases = 0
    searched: frozenset[str] = frozenset()

    def targets(self) -> Scopes:
        return frozenset((e.target, e.releases) for _, e in self.entries if e.target)

    def taking(self, counts: int) -> Releases:
        return releases.union(e.releases for _, e in self.entries if e.flags & counts)

    @property
    def counted(self) -> Releases:
        """Where it is a function, and the numbers of arguments that it takes are known."""
        open_ended = (e.releases for _, e in self.entries if e.flags & ANY_COUNT == ANY_COUNT)
        return self.taking(ANY_COUNT) & ~releases.union(open_ended)


class Declarations(Timeline):
    """What the headers of one subject declare."""

    def __init__(self, subject: str, path: Path) -> None:
        self.recipe = recipes()[subject]
        self.store = Store(path)
        super().__init__(subject, self.store.versions)
        self.top: Scopes = frozenset([(GLOBAL, self.everything)])
        self.find = cache(self._find)

    def covers(self, name: str) -> bool:
        return bool(self.answer(name).present)

    def answer(self, name: str) -> Answer:
        """For `<header>`, or a name from the global scope."""
        found = self.header(name[1:-1]) if name[0] == "<" else self.path(name.split("::"))
        lacking = found.absent if found.present else 0
        return Answer(found.present, found.absent, lacking=lacking)

    def header(self, name: str) -> Matches:
        present = releases.union(e.releases for e in self.store.entries(HEADERS, name))
        return Matches((), present, self.everything & ~present)

    def path(self, words: Iterable[str]) -> Matches:
        scopes, found = self.top, Matches()
        for word in words:
            found = self.inside(found, scopes, word)
            scopes = found.targets()
        return found

    def inside(self, owner: Matches, scopes: Scopes, name: str) -> Matches:
        """What a class or a namespace holds is absent where that is."""
        found = self.find(scopes, name)
        return found._replace(absent=found.absent | owner.absent)

    def constructors(self, found: Matches) -> Matches:
        types = ((e.target, e.releases) for _, e in found.entries if e.flags & TYPE and e.target)
        return self.find(frozenset(types), CONSTRUCTOR)

    def _find(self, scopes: Scopes, name: str) -> Matches:
        entries: list[tuple[str, Entry]] = []
        searched: dict[str, Releases] = {}
        unknown = 0
        queue = sorted(scopes)
        for key, within in queue:
            if not (within := within & ~searched.get(key, 0)):
                continue
            searched[key] = searched.get(key, 0) | within
            own = [
                _narrowed(e, within) for e in self.store.entries(key, name) if e.releases & within
            ]
            entries += [(key, entry) for entry in own if entry.flags & PRESENT]
            has_it = releases.union(entry.releases for entry in own)
            spaces = [_narrowed(e, within) for e in self.store.entries(key, SELF)]
            unknown |= has_it | within & ~releases.union(space.releases for space in spaces)
            for space in spaces:
                # A member of a class hides those of its bases. Namespaces add up.
                rest = space.releases & ~has_it if space.flags & CLASS else space.releases
                if space.flags & OPEN:
                    unknown |= rest
                if name != CONSTRUCTOR:
                    queue += [(further, rest) for further in space.target.split()]
        present = releases.union(entry.releases for _, entry in entries)
        absent = releases.union(within for _, within in scopes) & ~unknown
        if absent and present:
            absent &= ~self._unseen(name, searched)
        return Matches(tuple(entries), present, absent, frozenset(searched))

    def _unseen(self, name: str, searched: Iterable[str]) -> Releases:
        namespaces = {last_name(key) for key in searched if not self.is_class(key)}
        entries = self.store.entries(UNSEEN, name) if namespaces else ()
        return releases.union(e.releases for e in entries if namespaces & {*e.target.split(",")})

    def homes(self, word: str) -> dict[str, Releases]:
        """Every qualified name that ends with a word. This reads the whole index."""
        found = {}
        for key in self.store.owners(word):
            entries = (entry for entry in self.store.entries(key, word) if entry.flags & PRESENT)
            if within := releases.union(entry.releases for entry in entries):
                found[qualified(key, word)] = within
        return found

    def is_class(self, key: str) -> bool:
        return any(entry.flags & CLASS for entry in self.store.entries(key, SELF))


@cache
def declarations_of(subject: str) -> Declarations:
    return Declarations(subject, index_path(subject))


def _narrowed(entry: Entry, within: Releases) -> Entry:
    return entry._replace(releases=entry.releases & within)
