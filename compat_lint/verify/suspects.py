"""Choose the files that are worth a parse, by their words and by what differs between releases."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from compat_lint.verify.api import signatures
from compat_lint.verify.api.finder import Finder, Found, Place
from compat_lint.verify.api.lookup import Api
from compat_lint.verify.api.names import CALLED, DECLARED, is_header, last_word
from compat_lint.verify.api.signatures import Arguments
from compat_lint.verify.releases import Releases
from compat_lint.verify.summaries import Summary
from compat_lint.verify.uses.call_text import aliases_of, calls_of


class Variants(NamedTuple):
    """The signatures of a name, if it has several."""

    supported: tuple[str, ...] = ()
    every: tuple[str, ...] = ()

    def differ_on(self, call: Arguments) -> bool:
        return any(signatures.objection(each, call) for each in self.supported) and not all(
            signatures.objection(each, call) for each in self.every
        )

    def keywords(self) -> set[str]:
        """Those that some release takes, and a supported one does not."""
        overloads = (each for text in self.every for each in signatures.overloads(text))
        return {
            keyword
            for keyword in {name for each in overloads for name in each.by_keyword}
            for text in self.supported
            if not any(each.takes(keyword) for each in signatures.overloads(text))
        }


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

    def words_for(self, summary: Summary, name: str) -> list[str]:
        """Those that a file takes from other modules, and that may stand for a subject's name."""
        words = set(re.findall(r"\w+", summary.borrowed.decode(errors="replace")))
        return [word for word in words if name in self.meanings(word)]


class Suspects:
    """For the releases of an index. With any others, every file that uses the subject is read."""

    def __init__(
        self, api: Api, finder: Finder, supported: Releases, borrowings: Borrowings
    ) -> None:
        self.borrowings = borrowings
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
        classes: dict[str, None] = {}
        for name in (*own, *filter(self.api.covers, borrowed)):
            if self.api.lacking(name) & self.supported:
                return True
            if is_header(name):
                continue
            variants, keys = self._of_name(name)
            if variants.supported and name in summary.written:
                return True
            if variants.supported:
                words = [last_word(name), *self.borrowings.words_for(summary, name)]
                callees = _callees(data, words)
                if _may_break(variants, callees, data):
                    return True
            classes |= dict.fromkeys(keys)
        return bool(classes) and self._has_member(summary, list(classes), data)

    def _has_member(self, summary: Summary, classes: list[str], data: bytes) -> bool:
        """Each member of a class that the file names may lead to one more class."""
        probed = set(summary.probed_words.decode(errors="replace").split())
        defined = set(summary.defined.decode(errors="replace").split()) - {"__init__"}
        words = probed.union(defined, re.findall(r"\w+", summary.attributes.decode("latin-1")))
        named = set(classes)  # only these can be its bases
        for key in classes:
            for word in words & self._vocabulary(key):
                absent, variants, keys = self._of_member(key, word)
                if absent & self.supported or (absent and word in probed):
                    return True
                if variants.supported:
                    if word in defined and key in named and b"def %s(" % word.encode() in data:
                        return True
                    if _may_break(variants, [f".{word}"], data):
                        return True
                classes += [each for each in keys if each not in classes]
        return False

    def _words_of(self, key: str) -> set[str]:
        assert self.api.store
        ancestors = self.finder.ancestors(key, self.api.indexed)
        return {word for each in ancestors for word in self.api.store.namespace(each)}

    def _member(self, key: str, word: str) -> tuple[Releases, Variants, list[str]]:
        found = self.finder.member({Place(key, CALLED): self.api.indexed}, word)
        absent = found.presence.absent if found.presence.present else 0
        return absent, *self._describe(found)

    def _describe(self, found: Found) -> tuple[Variants, list[str]]:
        """Its signatures, and the classes that it is, holds or returns."""
        places = [*self.finder.values_of(found, CALLED), *found.places]
        keys = [key for key, instance in places if instance in (CALLED, DECLARED)]
        variants = self.finder.signatures(found)
        if len(variants) < 2:
            return Variants(), keys
        supported = (text for text, where in variants.items() if where & self.supported)
        return Variants(tuple(supported), tuple(variants)), keys


def _callees(data: bytes, words: list[str]) -> list[str]:
    """The words under which a file may call a name."""
    found = list(words)
    for word in found:
        found += [alias for alias in aliases_of(data, word) if alias not in found]
    return found


def _may_break(variants: Variants, callees: list[str], data: bytes) -> bool:
    for callee in callees:
        for call in calls_of(data, callee):
            if variants.differ_on(call):
                return True
            if call.has_more_keywords and (  # the dictionary may be a local one
                variants.differ_on(call._replace(has_more_keywords=False))
                or any(keyword.encode() in data for keyword in variants.keywords())
            ):
                return True
    return False
