"""List the words of a C++ index that differ between its releases."""

import lzma
from collections import defaultdict
from pathlib import Path

import msgspec

from compat_lint.verify import releases
from compat_lint.verify.api.store import PRESENT, SELF
from compat_lint.verify.cpp.changes import ChangedMembers, ChangedWords, Words
from compat_lint.verify.cpp.layout import (
    CONSTRUCTOR,
    GLOBAL,
    HEADERS,
    MOST_ARGUMENTS,
    POINTER,
    UNSEEN,
    last_name,
    taking,
)
from compat_lint.verify.cpp.lookup import Declarations, Matches
from compat_lint.verify.releases import Releases


def packed_changes(index: Declarations) -> bytes:
    changed: dict[str, dict[str, Releases]] = defaultdict(lambda: defaultdict(int))  # by scope
    declared: dict[str, Releases] = defaultdict(int)  # in any namespace
    for key in set(index.store.keys()) - {HEADERS, UNSEEN}:
        is_class, scope = index.is_class(key), frozenset([(key, index.everything)])
        for name, entries in index.store.namespace(key).items():
            present = releases.union(entry.releases for entry in entries if entry.flags & PRESENT)
            if name in (SELF, "std") or not present:  # torch has an operator named `std`
                continue
            word, _, detail = name.partition(" ")
            is_constant = len(entries) == 1 and present == index.everything
            unfit = 0 if is_constant else _unfit(index.find(scope, name))
            if name == CONSTRUCTOR:
                changed[key.rpartition("::")[0]][last_name(key)] |= unfit
            elif is_class:
                changed[key][word] |= unfit
            else:
                changed[key][word] |= index.everything if detail and unfit else unfit
                declared[word] |= present
    for header in index.store.namespace(HEADERS):
        changed[GLOBAL][Path(header).stem] |= index.header(header).absent
    undeclared = {word: index.everything & ~present for word, present in declared.items()}
    leads, changes = Leads(index), ChangedWords([], [], _grouped(undeclared))
    for key in sorted(changed):
        if members := _grouped(changed[key]):
            scopes = changes.classes if index.is_class(key) else changes.namespaces
            scopes.append(ChangedMembers(" ".join(sorted(leads.to(key))), members))
    return lzma.compress(msgspec.msgpack.encode(changes))


class Leads:
    """The words that name a scope or one that is derived from it or uses it, or that give one."""

    def __init__(self, index: Declarations) -> None:
        self._words: dict[str, set[str]] = defaultdict(set)
        self._derived: dict[str, set[str]] = defaultdict(set)
        for key in set(index.store.keys()) - {UNSEEN}:
            for name, entries in index.store.namespace(key).items():
                for target in (target for entry in entries for target in entry.target.split()):
                    if name == SELF:
                        self._derived[target].add(key)
                    else:
                        self._words[target.removesuffix(POINTER)].add(name)

    def to(self, key: str) -> set[str]:
        keys = [key]
        for each in keys:
            keys += self._derived[each].difference(keys)
        return {word for each in keys for word in self._words[each]}


def _unfit(found: Matches) -> Releases:
    """The releases that lack a name, or a number of arguments with which another takes it."""
    taken = (found.counted & found.taking(taking(n, n)) for n in range(MOST_ARGUMENTS + 1))
    return found.absent | releases.union(found.counted & ~each for each in taken if each)


def _grouped(concerned: dict[str, Releases]) -> Words:
    groups: dict[Releases, list[str]] = defaultdict(list)
    for word, within in sorted(concerned.items()):
        if within:
            groups[within].append(word)
    return {within: f" {' '.join(words)} " for within, words in groups.items()}
