"""Follow a name through the modules, classes and values of the index, or of one release."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple, Protocol

from compat_lint.verify import releases
from compat_lint.verify.api import names, signatures
from compat_lint.verify.api.names import CALLED, DECLARED
from compat_lint.verify.api.signatures import Arguments
from compat_lint.verify.api.store import (
    FILLED,
    FORWARDS,
    IMPLICIT,
    IMPORTED,
    METHOD,
    ON_INSTANCE,
    OPEN,
    PRESENT,
    SEALED,
    SELF,
    STATIC,
    SURE,
    Entry,
    calls_key,
)
from compat_lint.verify.releases import Releases


class Contents(Protocol):
    """The index, or a release that is only read."""

    releases: Releases

    def entries(self, key: str, member: str) -> Sequence[Entry]: ...

    def owners(self, member: str) -> Iterable[str]: ...


class Place(NamedTuple):
    """A namespace itself, or with CALLED or DECLARED an instance of it."""

    key: str
    instance: str = ""


Places = dict[Place, Releases]


class Presence(NamedTuple):
    """Of the last part of a name, in the releases that have its owner."""

    present: Releases = 0
    absent: Releases = 0
    sure: Releases = 0  # every build agrees
    sealed: Releases = 0  # the name cannot be added to its owner
    imported: Releases = 0  # the owner's members were listed in the running release
    readable: Releases = 0  # reading the source finds it
    in_module: Releases = 0  # the owner is one
    inferred: Releases = 0  # the owner is an instance, an operator or a group of config keys


class Found(NamedTuple):
    presence: Presence
    places: Places
    entries: list[Entry]  # where it is present. An instance has filled a method's first parameter


class Finder:
    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.find = cache(self._find)
        self._members = cache(self._member)

    def _find(self, name: str) -> Found:
        if not name:
            return Found(Presence(), {Place(""): self.contents.releases}, [])
        owner, member = names.split(name)
        if member in (CALLED, DECLARED):
            return Found(Presence(), self.values_of(self.find(owner), member), [])
        return self.member(self.find(owner).places, member)

    def values_of(self, found: Found, kind: str) -> Places:
        """The instances that a class makes or declares, or that a function returns."""
        places: Places = defaultdict(int)
        for entry in found.entries:
            if entry.signature:
                if entry.result and kind == CALLED:
                    places[Place(entry.result, DECLARED)] |= entry.releases
            elif ":" in entry.target:
                places[Place(entry.target, kind)] |= entry.releases
        return places

    def member(self, owners: Places, member: str) -> Found:
        """Many names lead to the same owners, as each that gives a tensor does."""
        return self._members(tuple(owners.items()), member)

    def _member(self, listed: tuple[tuple[Place, Releases], ...], member: str) -> Found:
        owners = dict(listed)
        entries: list[Entry] = []
        spaces: list[Entry] = []
        inferred = 0
        for (key, instance), within in owners.items():
            spaces += self._entries(key, SELF, within)
            found = self._inherited(Place(key, instance), member, within, {})
            entries += (_seen_from(instance, entry) for entry in found)
            inferred |= within if instance else 0
        present = _where(entries, PRESENT)
        absent = 0 if member in IMPLICIT else _where(spaces, 0) & ~_where(entries, 0)
        # The index tells that a name is not judged, so the search is saved where it has none.
        if absent and (present or not _where(spaces, IMPORTED)):
            for (key, instance), within in owners.items():
                if instance == DECLARED and within & absent:
                    absent &= ~self._in_subclasses(key, member, within)
        entries = [entry for entry in entries if entry.flags & PRESENT]
        places: Places = defaultdict(int)
        for entry in entries:
            if entry.target:
                places[Place(entry.target)] |= entry.releases
            elif entry.result and not entry.signature:
                places[Place(entry.result, DECLARED)] |= entry.releases
        presence = Presence(
            present,
            absent,
            sure=_where(entries, SURE) | absent & _where(spaces, SURE) & ~inferred,
            sealed=_where(spaces, SEALED) & ~inferred,
            imported=_where(spaces, IMPORTED),
            readable=_where(entries, STATIC),
            in_module=releases.union(r for (key, _), r in owners.items() if ":" not in key),
            inferred=inferred | _where(spaces, FILLED),
        )
        return Found(presence, places, entries)

    def _entries(self, key: str, member: str, within: Releases) -> list[Entry]:
        return [
            Entry(each.releases & within, *each[1:]) if each.releases & ~within else each
            for each in (self.contents.entries(key, member) if within else ())
            if each.releases & within
        ]

    def _inherited(
        self, place: Place, member: str, within: Releases, seen: dict[str, Releases]
    ) -> list[Entry]:
        """A member of a namespace, else its submodule of that name, else a member of a base."""
        key = place.key
        within &= ~seen.get(key, 0)
        seen[key] = seen.get(key, 0) | within
        found = self._entries(key, member, within)
        if member[:1] in ("/", SELF):
            return found
        if ":" not in key:
            modules = self._entries(key, f"/{member}", within & ~_where(found, PRESENT))
            found += [entry._replace(flags=entry.flags & ~SURE) for entry in modules]
        opens = OPEN | FORWARDS if place.instance else OPEN
        for space in self._entries(key, SELF, within & ~_where(found, 0)):
            bases = space.target.split()
            if space.flags & IMPORTED:  # it lists all of its ancestors, in the order of look-up
                for base in bases:
                    if self.contents.entries(base, member):
                        rest = space.releases & ~_where(found, PRESENT)
                        found += self._entries(base, member, rest)
            for base in bases:
                if rest := space.releases & ~_where(found, PRESENT):
                    found += self._inherited(Place(base, place.instance), member, rest, seen)
            if space.flags & opens:
                found.append(Entry(space.releases, 0))
        return found

    def ancestors(self, key: str, within: Releases) -> dict[str, Releases]:
        """A class and its bases, each with the releases in which it is one."""
        found: dict[str, Releases] = defaultdict(int)
        queue = [(key, within)]
        for each, wanted in queue:
            if fresh := wanted & ~found[each]:
                found[each] |= fresh
                for space in self._entries(each, SELF, fresh):
                    queue += [(base, space.releases) for base in space.target.split()]
        return found

    def _in_subclasses(self, key: str, member: str, within: Releases) -> Releases:
        """`node: IRNode` stands for the subclasses, which have members that IRNode has not."""
        found = 0
        for owner in self.contents.owners(member):
            if ":" in owner:
                having = _where(self._entries(owner, member, within), 0)
                found |= self.ancestors(owner, having).get(key, 0)
        return found

    def signatures(self, found: Found) -> dict[str, Releases]:
        """What a call has to fit: the function, or the constructor of the class."""
        variants: dict[str, Releases] = defaultdict(int)
        for entry in found.entries:
            if entry.signature:
                variants[entry.signature] |= entry.releases
            elif ":" in entry.target:
                for each in self._constructors(entry.target, entry.releases):
                    variants[each.signature] |= each.releases
        return variants

    def _constructors(self, key: str, within: Releases) -> Iterator[Entry]:
        """`__init__`, unless that is `object`'s or tells nothing."""
        for entry in self.member({Place(key, CALLED): within}, "__init__").entries:
            if entry.signature not in ("", "()"):
                within &= ~entry.releases
                yield entry
        for entry in self.member({Place(key): within}, "__new__").entries:
            if entry.signature:
                yield entry._replace(signature=signatures.bound(entry.signature))

    def passed(self, word: str) -> dict[Arguments, Releases]:
        """All that the package's own calls pass to the functions of this name."""
        found = {Arguments(): self.contents.releases}
        for entry in self.contents.entries(calls_key(word), word):
            count, *keywords = entry.signature.split(",")
            found[Arguments()] &= ~entry.releases
            arguments = Arguments(int(count), tuple(keywords))
            found[arguments] = found.get(arguments, 0) | entry.releases
        return found


def _seen_from(instance: str, entry: Entry) -> Entry:
    if entry.flags & ON_INSTANCE and not instance:
        return Entry(entry.releases, 0)
    if entry.flags & METHOD and instance and entry.signature:
        return entry._replace(signature=signatures.bound(entry.signature))
    return entry


def _where(entries: list[Entry], flag: int) -> Releases:
    """The releases of the entries that have a flag, or of all of them for 0."""
    found = 0
    for entry in entries:
        if entry.flags & flag == flag:
            found |= entry.releases
    return found
