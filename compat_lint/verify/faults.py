"""The uses in one file that do not fit a supported release, whether or not it can reach them."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

from msgspec.structs import replace

from compat_lint.facts import Fact
from compat_lint.verify import releases
from compat_lint.verify.api import names
from compat_lint.verify.api.lookup import FITS
from compat_lint.verify.links import Link, Links
from compat_lint.verify.releases import Releases
from compat_lint.verify.suspects import Borrowings
from compat_lint.verify.usage import ALWAYS, ANY_MEMBER, SUPER, Guarded, Probe, Usage, Use
from compat_lint.verify.window import Window

Kind = Literal[
    "missing",
    "patch",  # it sets a name that was removed
    "unbound",  # it reads a variable that only a guarded import binds
    "call",
    "override",
    "probe",  # of a member that all of the releases have
]


class Fault(Fact, frozen=True):
    """The name of `use` is the subject's, however the file reached it."""

    subject: str
    kind: Kind
    use: Use
    releases: Releases
    objections: dict[str, Releases] = {}  # noqa: RUF012 - msgspec copies the default
    guarded: Guarded | None = None
    is_super: bool = False


class FileFaults:
    """`is_linked` says afterwards whether the result rests on other files."""

    def __init__(
        self, path: str, usage: Usage, window: Window, links: Links, borrowings: Borrowings
    ) -> None:
        self.path = path
        self.usage = usage
        self.window = window
        self.api = window.package
        self.links = links
        self.borrowings = borrowings
        self.supported = window.supported(path)
        self.is_linked = False

    def all(self) -> list[Fault]:
        found = [*self._names(), *self._members(), *self._calls(), *self._overrides()]
        found += [*self._guarded(), *self._probes()]
        return [fault for fault in found if fault.releases]

    def _fault(self, kind: Kind, use: Use, name: str, failing: Releases) -> Fault:
        if failing & self.supported:  # what the next minor has, the floor's patch may have too
            failing &= ~self.window.older_than_floor(self.path) | releases.just_before(failing)
        failing &= self.supported
        is_super = f".{SUPER}." in use.name
        return Fault(self.api.subject, kind, replace(use, name=name), failing, is_super=is_super)

    def _names(self) -> Iterator[Fault]:
        for use in self.usage.uses:
            if self.api.covers(use.name) and ANY_MEMBER not in use.name:
                answer = self.api.answer(use.name)
                if not use.is_write:
                    yield self._fault("missing", use, use.name, answer.lacking)
                elif answer.sealed:
                    yield self._fault("missing", use, use.name, answer.lacking & answer.sealed)
                elif not names.split(use.name)[1].startswith("/"):
                    own = answer.lacking & ~self.api.lacking(names.split(use.name)[0])
                    removed = self.api.after_first(own, answer.present)
                    yield self._fault("patch", use, use.name, removed)

    def _members(self) -> Iterator[Fault]:
        def lacking(link: Link) -> Releases:
            return self.api.lacking(link.name) & ~self.api.lacking(link.origin)

        for use in self.usage.members:
            if link := self._link(use.name, lambda link: lacking(link) & self.supported):
                word = names.last_word(self.api.culprit(link.name, lacking(link)))
                if word not in self.usage.asked:
                    yield self._fault("missing", use, link.name, lacking(link))

    def _calls(self) -> Iterator[Fault]:
        for use, arguments in ((call.use, call.arguments) for call in self.usage.calls):
            objections = partial(self.api.objections, call=arguments)
            if link := self._link(use.name, partial(self._differs, objections), is_called=True):
                yield self._mismatch("call", use, link.name, objections(link.name))

    def _overrides(self) -> Iterator[Fault]:
        for override in self.usage.overrides:
            signature = override.signature
            if override.function and self.api.covers(override.use.name):
                self.is_linked = True
                signature = self.links.signature(override.function, self.path)
            objections = partial(self.api.objections_to_override, override=signature)
            differs = partial(self._differs, objections)
            if signature and (link := self._link(override.use.name, differs)):
                yield self._mismatch("override", override.use, link.name, objections(link.name))

    def _differs(self, objections: Callable[[str], dict[str, Releases]], link: Link) -> bool:
        """What fits no release at all is more often misread than wrong."""
        found = objections(link.name)
        unfit = releases.union(where for objection, where in found.items() if objection)
        return bool(found.get(FITS) and unfit & self.supported)

    def _mismatch(self, kind: Kind, use: Use, name: str, objections: dict[str, Releases]) -> Fault:
        """A file that looks for a parameter by its name is taken to handle its absence."""
        asked = [f"`{word}`" for word in self.usage.asked]
        failing = releases.union(
            where
            for objection, where in objections.items()
            if objection and not any(word in objection for word in asked)
        )
        return replace(self._fault(kind, use, name, failing), objections=dict(objections))

    def _guarded(self) -> Iterator[Fault]:
        for each in self.usage.guarded:
            if self.api.covers(each.use.name) and each.variable not in self.usage.asked:
                yield Fault(self.api.subject, "unbound", each.use, self.supported, guarded=each)

    def _probes(self) -> Iterator[Fault]:
        for probe in self.usage.member_probes:
            if probe.is_plain and (link := self._link(probe.names[0], self._is_stale)):
                yield self._stale(probe, link.name)

    def _is_stale(self, link: Link) -> bool:
        """`hasattr(x, "shape")` asks what `x` is, so some release has to lack the member."""
        answer, floor = self.api.answer(link.name), self.window.floor_of(self.path)
        is_own_member = names.split(link.name)[0] == link.origin
        has_arrived = answer.absent & ~self.api.answer(link.origin).absent
        return bool(floor and is_own_member and has_arrived and self.window.settles(answer, floor))

    def _stale(self, probe: Probe, name: str) -> Fault:
        use = Use(name, probe.span, 0, ALWAYS, head=probe.head)
        return Fault(self.api.subject, "probe", use, self.api.everything)

    def _link(
        self, name: str, matters: Callable[[Link], object], is_called: bool = False
    ) -> Link | None:
        """The subject's name that a name leads to, if it matters.

        Following a name of the project's parses other files, so a guess by its words comes first.
        Of several bases, the first that has the member in any release counts.
        """
        if self.api.covers(name):
            link = Link(name, names.value_in(name) or name)
            return link if matters(link) else None
        if not any(map(matters, self._guesses(name))):
            return None
        self.is_linked = True
        for found in self.links.outside(name, self.path, is_called=is_called):
            if not self.api.covers(found.name):
                break
            member = ".".join([found.origin, *found.name[len(found.origin) :].split(".")[1:2]])
            if self.api.answer(member).present:
                link = Link(found.name, max(found.origin, names.value_in(found.name), key=len))
                return link if matters(link) else None
        return None

    def _guesses(self, name: str) -> Iterator[Link]:
        words = name.replace("/", ".").replace(SUPER, names.CALLED).split(".")
        for number, word in enumerate(words):
            for meaning in filter(self.api.covers, self.borrowings.meanings(word)):
                guess = ".".join([meaning, *words[number + 1 :]])
                yield Link(guess, names.value_in(guess) or meaning)
                if f".{names.DECLARED}" in guess:  # the subclasses in question are the project's
                    guess = guess.replace(names.DECLARED, names.CALLED)
                    yield Link(guess, names.value_in(guess))
