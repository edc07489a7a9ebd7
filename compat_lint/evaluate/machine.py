"""The state of an evaluation: the probe, the trace and the budget."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import compress, islice, product
from math import prod
from types import UnionType
from typing import NamedTuple

from packaging.version import Version as Parsed

from compat_lint import versions
from compat_lint.config import encodings
from compat_lint.config.environment import Environment
from compat_lint.config.subjects import PACKAGE, Subject
from compat_lint.evaluate.events import Asks, Effect, Event, Raises, Read, State, Trace, Unknowable
from compat_lint.evaluate.values import (
    MAX_ALTERNATIVES,
    Alts,
    BudgetError,
    Items,
    Kind,
    RaisedError,
    Symbol,
    Unknown,
    UnreachedError,
    Val,
    blurred,
    pack,
    union,
)
from compat_lint.facts import Place
from compat_lint.refusals import Obstacle, Refusal
from compat_lint.versions import PART_NAMES, Version

MAX_STEPS = 20_000
# The first spelling of each is enough, unless the code looks for words such as "git".
SUFFIXES = {
    "dev": (".dev20260101", ".dev20260101+git1a2b3c4"),
    "pre": ("a0+git1a2b3c4", "rc1"),
    "git": ("+git1a2b3c4",),
    "local": ("+cpu",),
    "hash": ("-65d174c3e",),
    "post": (".post1",),
}


@lru_cache(maxsize=4096)
def parsed(text: str) -> Parsed:
    if len(text) > 4000:  # Python refuses to read a much longer number
        raise BudgetError
    return Parsed(text)


class VersionInfo(NamedTuple):
    major: int
    minor: int
    micro: int
    releaselevel: str = "final"
    serial: int = 0


class Pep440Text(str):
    """Text that `<`, `<=`, `>`, `>=` and `==` compare as a version."""


class Machine:
    """With no state, every version is unknown, and a run only shows where versions flow."""

    def __init__(self, known: dict[str, Subject], environment: Environment) -> None:
        self.subjects = known
        self.environment = environment
        self.state: State | None = None
        self.trace: Trace = {}
        self.steps = 0
        self.risks = 0  # how many operations so far might have raised

    def start(self, state: State | None) -> None:
        self.state, self.trace, self.steps = state, {}, 0

    def step(self, count: int = 1) -> None:
        self.steps += count
        if self.steps > MAX_STEPS:
            raise BudgetError

    def note(self, event: Event) -> None:
        self.trace[event] = None

    def forget(self, kinds: type | UnionType, since: int = 0) -> None:
        """Drop the events of some kinds, after the first `since`."""
        if since == len(self.trace):
            return
        types = [*map(type, self.trace)][since:]
        if dropped := {each for each in set(types) if issubclass(each, kinds)}:
            events, self.trace = islice(self.trace, since, None), self.trace.copy()
            for event in compress(events, map(dropped.__contains__, types)):
                del self.trace[event]

    def refuse(self, obstacle: Obstacle, name: str = "") -> None:
        """The result is good enough for a finding, but not for an edit."""
        self.note(Refusal(obstacle, name, *self.where()))

    def effect(self, name: str, obstacle: Obstacle = Obstacle.EFFECT) -> None:
        self.note(Effect(Refusal(obstacle, name, *self.where())))

    def may_raise(self, obstacle: Obstacle, name: str, error: str = "") -> None:
        """One of the ways that the code can go raises, and the others are followed."""
        self.risks += 1
        self.note(Raises(Refusal(obstacle, name, *self.where()), error))

    def unknowable(self, name: str, *, can_raise: bool = True) -> None:
        """What is unknown may also be missing, or of a type that makes the next step raise."""
        self.risks += can_raise
        self.note(Unknowable(name, self.where()))

    def iterates(self, *vals: Val) -> None:
        if any(val.data is Unknown.ANY and not val.kind for val in vals):
            self.effect("", Obstacle.ITERATES)

    def each(self, function: Callable[..., Alts], operands: Sequence[Alts]) -> Alts:
        """Apply a function to every combination. Those that raise are dropped, unless all do."""
        if len(operands) == 1 and len(operands[0]) == 1:
            return function(operands[0][0])
        count = prod(map(len, operands))
        if count == 1:
            return function(*[alts[0] for alts in operands])
        if count > MAX_ALTERNATIVES:
            return function(*[alts[0] if len(alts) == 1 else blurred(alts) for alts in operands])
        results: list[Val] = []
        errors = set()
        for combination in product(*operands):
            try:
                results += function(*combination)
            except RaisedError as raised:
                errors.add(raised.error)
                culprit = next((repr(v.data) for v in reversed(combination) if v.known), "it")
                self.may_raise(Obstacle.UNUSABLE, culprit, raised.error)
        if not results:
            raise RaisedError(errors.pop() if len(errors) == 1 else "")
        return union(results)

    def where(self) -> tuple[str, int]:
        """The file and line of the code that is running, where the front end knows them."""
        return "", 0

    def place(self) -> Place | None:
        """Where the current comparison is written, if that is not in the check itself."""
        return None

    def has_package(self, subject: Subject) -> bool | None:
        """Whether a subject is installed in the current state, if that is known."""
        if self.environment.has_subject(subject):
            self.note(Asks(""))
            return True
        self.note(Asks(subject.name))
        if self.state is None or self.state.subject != subject.name:
            return None
        return not self.is_missing(subject)

    def is_missing(self, subject: Subject) -> bool:
        state = self.state
        return state is not None and state.subject == subject.name and PACKAGE in state.absent

    def is_absent(self, subject: Subject, symbol: str) -> bool | None:
        self.note(Read(subject.name, symbol, False))
        if self.state is None or self.state.subject != subject.name:
            return None
        return subject.group_of(symbol) in self.state.absent

    def read(self, subject: Subject, symbol: str, form: str, absent: object = None) -> Val:
        """The value of one of a subject's symbols in the current state."""
        self.note(Read(subject.name, symbol, form in ("text", "pep440-text", "parsed")))
        state = self.state
        if state is None or state.subject != subject.name:
            return Val(Symbol(symbol, form), subject.name, Kind.VERSION)
        if PACKAGE in state.absent:
            raise UnreachedError("ModuleNotFoundError")  # as the import before this has
        if state.absent and subject.group_of(symbol) in state.absent:
            return Val(subject.absent.get(symbol, absent))
        if state.stage == "placeholder":
            return Val(_spelt(form, versions.parse(subject.placeholder) or (), ""))
        data = _spelt(form, state.version, SUFFIXES.get(state.stage, ("",))[state.spelling])
        return Val(data, subject.name, Kind.VERSION)

    def specialised(self, val: Val) -> Val | None:
        """A value from a run without a state, in this state, if it only passes symbols along."""
        if type(val.data) is Symbol:
            subject = self.subjects[val.subject]
            is_constant = not (subject.optional or subject.placeholder or self.is_missing(subject))
            return self.read(subject, val.data.name, val.data.form) if is_constant else None
        if type(val.data) is Items:
            items = list(filter(None, map(self.specialised, val.data.vals)))
            return pack(val.data.container, items) if len(items) == len(val.data.vals) else None
        return None if val.kind else val


@lru_cache(maxsize=4096)
def _spelt(form: str, version: Version, suffix: str) -> object:
    text = versions.dotted(version) + suffix
    match form:
        case "text":
            return text
        case "pep440-text":
            return Pep440Text(text)
        case "parsed":
            return parsed(text.partition("-")[0])
        case "pair" | "triple":
            return versions.padded(version, 3)[: 2 if form == "pair" else 3]
        case "tuple":
            return VersionInfo._make((*versions.padded(version, 3), "final", 0))
    if "{" in form:
        return form.format_map(dict(zip(PART_NAMES, versions.padded(version, 4), strict=True)))
    return encodings.encode(form, version)
