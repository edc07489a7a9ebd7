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
    """To get at a class, code has to spell one of `leads`: a name of it, or of what gives one."""

    leads: str
    members: Words


class ChangedWords(msgspec.Struct):
    names: Words  # a namespace lacks it, or a way to call it that another release has
    classes: list[ChangedMembers]  # likewise for their members
    undeclared: Words  # no namespace at all has it

    def releases_without(self, word: str) -> Releases:
        return releases.union(key for key, text in self.undeclared.items() if f" {word} " in text)


class WordSieve:
    """Finds the words of a file that may not fit one of some releases."""

    def __init__(self, changes: ChangedWords, wanted: Releases) -> None:
        self._names = _words_for(changes.names, wanted)
        self._leads: dict[bytes, list[set[bytes]]] = defaultdict(list)  # by member
        for each in changes.classes:
            if members := _words_for(each.members, wanted):
                leads = set(each.leads.encode().split())
                for member in members:
                    self._leads[member].append(leads)

    def names(self, words: set[bytes]) -> set[str]:
        return {word.decode() for word in words & self._names}

    def members(self, words: set[bytes]) -> set[str]:
        found = (word for word in words if word in self._leads)
        return {
            word.decode() for word in found if not all(map(words.isdisjoint, self._leads[word]))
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
