"""The words that differ between releases. Code that spells none of them needs no closer look."""

import lzma
from collections import defaultdict
from functools import cache
from pathlib import Path

import msgspec

from compat_lint.errors import UserError
from compat_lint.verify import releases
from compat_lint.verify.cpp.recipe import index_path
from compat_lint.verify.releases import Releases

Words = dict[Releases, str]  # between spaces, by the releases that they concern


class ChangedMembers(msgspec.Struct, array_like=True):
    """Those that a scope lacks in some release, or that lack a way to call them there.

    To get at the scope, code has to spell one of its `leads`: a name of it, or of what gives one.
    The global scope has none.
    """

    leads: str
    members: Words


class ChangedWords(msgspec.Struct):
    namespaces: list[ChangedMembers]
    classes: list[ChangedMembers]
    undeclared: Words  # no namespace at all has it

    def releases_without(self, word: str) -> Releases:
        return releases.union(key for key, text in self.undeclared.items() if f" {word} " in text)


class WordSieve:
    """Finds the words of a file that may not fit one of some releases."""

    def __init__(self, scopes: list[ChangedMembers], wanted: Releases) -> None:
        self._leads: dict[bytes, list[set[bytes]]] = defaultdict(list)  # by member
        for each in scopes:
            if members := _words_for(each.members, wanted):
                leads = set(each.leads.encode().split())
                for member in members:
                    self._leads[member].append(leads)
        self._members = set(self._leads)

    def sift(self, words: set[bytes]) -> set[str]:
        return {
            word.decode()
            for word in words & self._members
            if any(not leads or not words.isdisjoint(leads) for leads in self._leads[word])
        }


def _words_for(table: Words, wanted: Releases) -> set[bytes]:
    return {word for key, text in table.items() if key & wanted for word in text.encode().split()}


def changes_path(subject: str) -> Path:
    return index_path(subject).with_suffix(".changes")


def load(path: Path) -> ChangedWords:
    try:
        return msgspec.msgpack.decode(lzma.decompress(path.read_bytes()), type=ChangedWords)
    except (OSError, lzma.LZMAError, msgspec.DecodeError) as error:
        raise UserError(f"cannot read the index {path}; reinstall compat-lint") from error


@cache
def changes_of(subject: str) -> ChangedWords:
    return load(changes_path(subject))
