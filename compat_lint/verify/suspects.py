"""Choose the files that are worth a parse, by their words and by what differs between releases."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from compat_lint.verify.api import signatures
from compat_lint.verify.api.finder import Finder, Found, Place
from compat_lint.verify.api.lookup import Api
from compat_lint.verify.api.names import CALLED, DECLARED, last_word
from compat_lint.verify.releases import Releases
from compat_lint.verify.summaries import Summary

_ANY_COUNT = 1000
_IN_CALL = re.compile(rb"""[(\[{]|[)\]}]|,|#.*|"[^"\n]*"|'[^'\n]*'|(?<=[\w ])=(?!=)""")


class Change(NamedTuple):
    """What a call has to have, to fit one release and not a supported one."""

    keywords: frozenset[bytes] = frozenset()
    positional: int = _ANY_COUNT  # or else this many positional arguments
    varies: bool = False  # the signature does, in any way


class Borrowings:
    """The subjects' names that a file may reach through the project's modules, by words alone."""

    def __init__(self, summaries: Mapping[str, Summary]) -> None:
        self.summaries = summaries
        self.meanings = cache(self._meanings)

    @cached_property
    def _shared(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for entry in set(b"".join(each.shared for each in self.summaries.values()).split()):
            word, _, meaning = entry.decode(errors="replace").partition("=")
            found[word].add(meaning)
        return found

    def _meanings(self, word: str) -> frozenset[str]:
        queue, found = [word], set()
        for each in queue:
            for meaning in self._shared.get(each, ()):
                if not meaning.startswith("."):
                    found.add(meaning)
                elif meaning[1:] not in queue:
                    queue.append(meaning[1:])
        return frozenset(found)

    def of(self, summary: Summary) -> list[str]:
        found = set()
        for chain in summary.borrowed.decode(errors="replace").split():
            parts = [part for part in chain.split(".") if part]
            for number, word in enumerate(parts):
                for meaning in self.meanings(word):
                    found.add(".".join([meaning, *parts[number + 1 :]]))
        return sorted(found)


class Suspects:
    """For the releases of an index. With any others, every file that uses the subject is read."""

    def __init__(self, api: Api, finder: Finder, supported: Releases) -> None:
        self.api = api
        self.finder = finder
        self.supported = supported
        self._of_name = cache(lambda name: self._describe(finder.find(name)))
        self._of_member = cache(self._member)
        self._vocabulary = cache(self._words_of)

    def has(self, summary: Summary, borrowed: Iterable[str], data: bytes) -> bool:
        own = [name for name in summary.names if self.api.covers(name)]
        if own and summary.has_guarded_import:
            return True
        written = {name.rpartition(".")[2] for name in summary.written}
        classes: dict[str, None] = {}
        for name in (*own, *filter(self.api.covers, borrowed)):
            if self.api.lacking(name) & self.supported:
                return True
            if name[0] != "<":
                change, keys = self._of_name(name)
                if self._may_break(change, last_word(name), written, data, is_class=bool(keys)):
                    return True
                if name not in own and change.positional < _ANY_COUNT:  # it goes by another word
                    return True
                classes |= dict.fromkeys(keys)
        return self._has_member(summary, list(classes), written, data)

    def _has_member(
        self, summary: Summary, classes: list[str], written: set[str], data: bytes
    ) -> bool:
        """Each member of a class that the file names may lead to one more class."""
        if not classes:
            return False
        probed = set(summary.probed_words.decode(errors="replace").split())
        defined = written.union(summary.defined.decode(errors="replace").split()) - {"__init__"}
        words = probed.union(defined, re.findall(r"\w+", summary.attributes.decode("latin-1")))
        for key in classes:
            for word in words & self._vocabulary(key):
                absent, change, keys = self._of_member(key, word)
                if absent & self.supported or word in probed:
                    return True
                if self._may_break(change, word, defined, data):
                    return True
                classes += [each for each in keys if each not in classes]
        return False

    def _may_break(
        self, change: Change, word: str, defined: set[str], data: bytes, is_class: bool = False
    ) -> bool:
        if not change.varies:
            return False
        if word in defined or any(keyword in data for keyword in change.keywords):
            return True
        if change.positional == _ANY_COUNT:
            return False
        if not change.positional or _is_renamed(data, word.encode()):
            return True
        return _most_positional(data, word, is_class) >= change.positional

    def _words_of(self, key: str) -> set[str]:
        assert self.api.store
        ancestors = self.finder.ancestors(key, self.api.indexed)
        return {word for each in ancestors for word in self.api.store.namespace(each)}

    def _member(self, key: str, word: str) -> tuple[Releases, Change, list[str]]:
        owners = {Place(key, CALLED): self.api.indexed}
        found = self.finder.member(owners, word)
        absent = found.presence.absent if found.presence.present else 0
        return absent, *self._describe(found)

    def _describe(self, found: Found) -> tuple[Change, list[str]]:
        """How calls of a name differ, and the classes that it is, holds or returns."""
        places = [*self.finder.values_of(found, CALLED), *found.places]
        keys = [key for key, instance in places if instance in (CALLED, DECLARED)]
        variants = self.finder.signatures(found)
        if len(variants) < 2:
            return Change(), keys
        keywords, count = set(), _ANY_COUNT
        for signature, where in variants.items():
            for other in variants if where & self.supported else ():
                for difference in _differences(signature, other):
                    if isinstance(difference, str):
                        keywords.add(difference.encode())
                    else:
                        count = min(count, difference)
        return Change(frozenset(keywords), count, varies=True), keys


def _differences(signature: str, other: str) -> Iterator[str | int]:
    """The keywords, and the counts of positional arguments, with which only `other` may bind."""
    own = signatures.overloads(signature)
    for theirs in signatures.overloads(other):
        if theirs in own:
            continue
        nearest = max(own, key=lambda each: len(each.by_keyword & theirs.by_keyword))
        yield from (name for name in theirs.by_keyword if not nearest.takes(name))
        if theirs.takes_any_keyword and not nearest.takes_any_keyword:
            yield 0
        is_longer = len(theirs.positional) > len(nearest.positional) or theirs.takes_any_count
        if is_longer and not nearest.takes_any_count:
            yield len(nearest.positional) + 1
        for position, name in enumerate(nearest.positional):
            if theirs.positional[position : position + 1] != (name,):
                yield name  # which a call may now fill twice
        if set(nearest.required) - set(theirs.required):
            yield 0


def _is_renamed(data: bytes, word: bytes) -> bool:
    """Then its calls cannot be found by the word."""
    for match in re.finditer(rb"%s\b(?![(.])" % re.escape(word), data):
        before = data[data.rfind(b"\n", 0, match.start()) + 1 : match.start()]
        if data.startswith(b" as ", match.end()) or re.search(rb"(=|partial\() *[\w.]*$", before):
            return True
    return False


def _most_positional(data: bytes, word: str, is_class: bool) -> int:
    """In the calls of a function. Those of a class may be calls of a subclass or of `__init__`."""
    spelt = re.escape(word.encode())
    subclasses = re.findall(rb"class (\w+)\([^)]*%s" % spelt, data) if is_class else []
    callees = [spelt, *subclasses, rb"\.__init__"] if subclasses else [spelt]
    most = 0
    for call in (each for callee in callees for each in re.finditer(callee + rb"\(", data)):
        depth, count = 1, 1
        for token in _IN_CALL.finditer(data, call.end()):
            text = token[0]
            if text in b"([{":
                depth += 1
            elif text in b")]}":
                depth -= 1
            elif depth == 1 and text == b",":
                count += 1
            elif depth == 1 and text == b"=":
                count -= 1
                break
            if not depth:
                break
        most = max(most, count)
    return most
