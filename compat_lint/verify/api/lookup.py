"""Which releases of a subject have a name, and which of them take a call."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

import msgspec

from compat_lint import versions
from compat_lint.verify import releases
from compat_lint.verify.api import names, signatures
from compat_lint.verify.api.finder import Finder, Presence
from compat_lint.verify.api.recipe import Recipe, index_path, recipes
from compat_lint.verify.api.series import Edition, Series
from compat_lint.verify.api.signatures import Arguments
from compat_lint.verify.api.store import METHOD, PRESENT, SELF, SURE, Store
from compat_lint.verify.releases import Releases
from compat_lint.versions import Version

K = TypeVar("K")

FITS = ""  # among the objections to a call, there being none


class Answer(NamedTuple):
    """A release that is neither in `present` nor in `absent` is unknown."""

    present: Releases = 0
    absent: Releases = 0
    sure: Releases = 0  # where every build gives that answer
    sealed: Releases = 0  # where the name cannot be added to its owner
    # Where the name, or an owner, is absent although another release has it. A name that no
    # release has is not judged, since another package may add it.
    lacking: Releases = 0
    is_inferred: bool = False  # it goes through an instance, an operator or a group of keys


class Memo(msgspec.Struct):
    """What was looked up, by name. It holds as long as the releases are the same."""

    answers: dict[str, Answer] = {}
    described: dict[str, str] = {}


class Timeline(ABC):
    """The releases of a subject: first those of an index, and after them any others."""

    def __init__(self, subject: str, indexed: Sequence[str]) -> None:
        self.subject = subject
        self.versions: list[Version] = [versions.normal(versions.parse(t) or ()) for t in indexed]
        self.labels = [versions.show(version[:2]) for version in self.versions]
        self.stages = ["release"] * len(indexed)
        self.indexed = self.everything = releases.first(len(indexed))
        self.given: Releases = 0  # by --against

    def add(self, edition: Edition, is_given: bool) -> None:
        added = releases.only(len(self.versions))
        self.everything |= added
        if is_given:
            self.given |= added
        self.versions.append(edition.version)
        self.labels.append(edition.label)
        self.stages.append(edition.stage)

    @property
    def published(self) -> Releases:
        return self.everything & ~self.given

    def in_order(self, wanted: Releases) -> list[int]:
        """The positions by version. A release that was given can be older than the index's last."""
        return sorted(releases.positions(wanted), key=self.versions.__getitem__)

    def after_first(self, wanted: Releases, others: Releases) -> Releases:
        """Those of the wanted releases that are no older than the oldest of some others."""
        if not (wanted and others):
            return 0
        oldest = self.versions[self.in_order(others)[0]]
        return wanted & releases.where(version >= oldest for version in self.versions)

    def describe(self, wanted: Releases) -> str:
        """As in `2.0 to 2.3, 2.9`."""
        labels = self.labels
        texts = [
            labels[first] if first == last else f"{labels[first]} to {labels[last]}"
            for first, last in releases.runs(wanted & self.published)
        ]
        texts += [labels[position] for position in releases.positions(wanted & self.given)]
        return ", ".join(texts)

    @abstractmethod
    def covers(self, name: str) -> bool: ...

    @abstractmethod
    def answer(self, name: str) -> Answer: ...

    def lacking(self, name: str) -> Releases:
        return self.answer(name).lacking


class Api(Timeline):
    """The Python names and the headers of a package, which need not have an index."""

    def __init__(
        self, subject: str, others: Sequence[Series] = (), recipe: Recipe | None = None
    ) -> None:
        self.recipe = recipe or recipes()[subject]
        self.roots = self.recipe.roots
        self.store = Store(index_path(subject)) if subject in recipes() else None
        self.index = Finder(self.store) if self.store else None
        super().__init__(subject, self.store.versions if self.store else [])
        self.others: list[tuple[int, Series]] = []  # each with the position of its first release
        for series in others:
            self.others.append((len(self.versions), series))
            for edition in series.editions:
                self.add(edition, series.is_given)
        self.memo = Memo()

    def covers(self, name: str) -> bool:
        return names.root_of(name) in self.roots

    def _ask(self, question: Callable[[Finder], dict[K, Releases]]) -> dict[K, Releases]:
        """Put a question to every release. It sorts the releases of a finder by their answers."""
        found: dict[K, Releases] = defaultdict(int, question(self.index) if self.index else {})
        for start, series in self.others:
            answers = series.answers(lambda finder: [k for k, r in question(finder).items() if r])
            for position, keys in enumerate(answers, start):
                for key in keys:
                    found[key] |= releases.only(position)
        return found

    def answer(self, name: str) -> Answer:
        answers = self.memo.answers
        if name not in answers:
            answers[name] = self._header(name) if names.is_header(name) else self._find(name)
        return answers[name]

    def _header(self, name: str) -> Answer:
        def look(finder: Finder) -> dict[str, Releases]:
            entries = finder.contents.entries(*names.split(name))
            return {
                "present": releases.union(e.releases for e in entries if e.flags & PRESENT),
                "sure": releases.union(e.releases for e in entries if e.flags & SURE),
                "without headers": releases.union(
                    e.releases for e in finder.contents.entries("<", SELF)
                ),
            }

        found = self._ask(look)
        present, sure = found["present"], found["sure"]
        absent = self.everything & ~present & ~found["without headers"]
        return Answer(present, absent, sure | (absent if sure else 0), 0, absent if present else 0)

    def _find(self, name: str) -> Answer:
        owner_name, member = names.split(name)
        owner = self.answer(owner_name) if owner_name else Answer(sure=self.indexed)
        if member in (names.CALLED, names.DECLARED):
            return owner._replace(is_inferred=True)
        own = Presence(**self._ask(lambda finder: finder.find(name).presence._asdict()))
        absent = own.absent & (own.imported | self._would_be_read(own, own.absent & ~own.imported))
        if own.inferred and not own.present & self.indexed:  # a running class hides some fields
            absent &= ~self.indexed
        lacking = owner.lacking
        if own.present:
            lacking = absent | owner.absent
        elif self._has_no_history and not member.startswith(("_", "/_")):
            lacking |= own.absent & own.in_module
        sure = own.sure & (own.present | absent)
        if names.value_in(name) != owner_name:  # `V.graph` is a stand-in outside a compilation
            sure &= ~own.inferred
        return Answer(
            own.present,
            absent | owner.absent,
            owner.sure & (sure | owner.absent),
            own.sealed,
            lacking,
            owner.is_inferred or bool(own.inferred & own.absent),
        )

    @cached_property
    def _has_no_history(self) -> bool:
        """Then no release shows what the code was written for, and a name is judged as it is."""
        return len(releases.positions(self.published)) <= 1

    def _would_be_read(self, presence: Presence, asked: Releases) -> Releases:
        """Where reading finds no name, that counts only if it finds it in the nearest release."""
        having = self.in_order(presence.present) if asked else []
        found = 0
        for position in releases.positions(asked) if having else ():
            earlier = [each for each in having if self.versions[each] <= self.versions[position]]
            nearest = earlier[-1] if earlier else having[0]
            if presence.readable & releases.only(nearest):
                found |= releases.only(position)
        return found

    def culprit(self, name: str, failing: Releases) -> str:
        """The shortest part of a name that all of these releases lack."""
        parts = reversed(names.prefixes(name))
        return next(part for part in parts if not failing & ~self.lacking(part))

    def _having(self, name: str) -> tuple[Finder, Releases] | None:
        """The newest release that has a name."""
        present = self.in_order(self.answer(name).present)
        return self.finder_of(present[-1]) if present else None

    def _described(self, kind: str, name: str, describe: Callable[[Finder, Releases], str]) -> str:
        key = f"{kind} {name}"
        if key not in self.memo.described:
            having = self._having(name)
            self.memo.described[key] = describe(*having) if having else ""
        return self.memo.described[key]

    def owner_of(self, name: str) -> str:
        """The key of the module or class that a name is a member of."""

        def describe(finder: Finder, release: Releases) -> str:
            places = finder.find(names.split(name)[0]).places
            return next((key for (key, _), where in places.items() if where & release), "")

        return self._described("owner", name, describe)

    def may_be_same(self, one: str, other: str) -> bool:
        """Whether two names with one last word may be one function, or a method and its heir."""

        def identity(name: str) -> str:
            def describe(finder: Finder, release: Releases) -> str:
                found = [each for each in finder.find(name).entries if each.releases & release]
                return " ".join(each.target or each.signature for each in found)

            return self._described("identity", name, describe)

        are_members = all(":" in self.owner_of(name) for name in (one, other))
        return self.covers(one) and (are_members or identity(one) in ("", identity(other)))

    def signatures(self, name: str) -> dict[str, Releases]:
        return self._ask(lambda finder: finder.signatures(finder.find(name)))

    def objections(self, name: str, call: Arguments) -> dict[str, Releases]:
        """The releases by their objection to a call."""

        def judge(finder: Finder) -> dict[str, Releases]:
            found: dict[str, Releases] = defaultdict(int)
            for signature, within in finder.signatures(finder.find(name)).items():
                found[signatures.objection(signature, call)] |= within
            return found

        found = self._ask(judge)
        if not found.get(FITS, 0) & self.indexed:
            # To `inspect`, a parameter whose default is `Signature.empty` is a required one.
            for objection in (each for each in found if each.startswith("requires")):
                found[objection] &= ~self.indexed
        return found

    def objections_to_override(self, name: str, override: str) -> dict[str, Releases]:
        """The same for a function that stands in for one of theirs.

        A parameter that it lacks and that every release has is its author's choice.
        """

        def judge(finder: Finder) -> dict[tuple[str, bool], Releases]:
            found: dict[tuple[str, bool], Releases] = defaultdict(int)
            for signature, own, within in _rivals(finder, name, override):
                possible = signatures.possible_objections(signature, own)
                for objection in possible:
                    found[objection, False] |= within
                # Finding what a release passes takes a search of it, and seldom matters.
                cases = finder.passed(_called_as(name)) if possible else {Arguments(): within}
                for passed, where in cases.items():
                    actual = signatures.objections_to_override(signature, passed, own)
                    for objection in actual or [FITS]:
                        found[objection, True] |= within & where
            return found

        found = self._ask(judge)
        objections = {FITS: found[FITS, True]}
        unexplained = self.everything
        for (objection, is_actual), where in list(found.items()):
            if objection and is_actual and objections[FITS] & ~found[objection, False]:
                objections[objection] = where & unexplained
                unexplained &= ~where
        return objections

    def finder_of(self, position: int) -> tuple[Finder, Releases]:
        """With the release as that finder knows it."""
        for start, series in reversed(self.others):
            if position >= start:
                return series.finder(position - start), releases.only(0)
        assert self.index
        return self.index, releases.only(position)

    def show(self, name: str) -> str:
        """A member of a value goes by its class: `torch.Tensor.names` for `torch.ones().names`."""
        if names.value_in(name) and (owner := self.owner_of(name)):
            return f"{owner.replace(':', '.')}.{names.last_word(name)}"
        return names.show(name)


def _rivals(finder: Finder, name: str, override: str) -> Iterator[tuple[str, str, Releases]]:
    """Each signature that a name has and that of its stand-in, both as a caller sees them."""
    owner = finder.find(names.split(name)[0])
    is_set_on_class = any(":" in key and not instance for key, instance in owner.places)
    for entry in finder.find(name).entries:
        if entry.signature and not is_set_on_class:
            yield entry.signature, override, entry.releases
        elif entry.signature and entry.flags & METHOD:
            yield signatures.bound(entry.signature), signatures.bound(override), entry.releases


def _called_as(name: str) -> str:
    owner, member = names.split(name)
    return names.last_word(owner) if member == "__init__" else member
