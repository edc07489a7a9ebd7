"""The state of an evaluation: the probe, the trace and the budget."""

from functools import lru_cache
from typing import NamedTuple

from packaging.version import Version as Parsed

from compat_lint import versions
from compat_lint.config import subjects
from compat_lint.config.subjects import Subject
from compat_lint.evaluate.events import Doubt, Event, Read, State, Trace
from compat_lint.evaluate.values import BudgetError, Items, Kind, Symbol, Val, pack
from compat_lint.facts import Place
from compat_lint.versions import PART_NAMES, Version

MAX_STEPS = 20_000
SUFFIXES = {"dev": ".dev20260101", "pre": "a0+git1a2b3c4", "local": "+cpu", "post": ".post1"}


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

    def __init__(self, known: dict[str, Subject]) -> None:
        self.subjects = known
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

    def doubt(self, reason: str) -> None:
        self.trace[Doubt(reason)] = None

    def place(self) -> Place | None:
        """Where the current comparison is written, if that is not in the check itself."""
        return None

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
        if state.absent and subject.group_of(symbol) in state.absent:
            return Val(absent)
        if state.stage == "placeholder":
            return Val(_spelt(form, versions.parse(subject.placeholder) or (), ""))
        data = _spelt(form, state.version, SUFFIXES.get(state.stage, ""))
        return Val(data, subject.name, Kind.VERSION)

    def specialised(self, val: Val) -> Val | None:
        """A value from a run without a state, in this state, if it only passes symbols along."""
        if type(val.data) is Symbol:
            subject = self.subjects[val.subject]
            is_constant = not (subject.optional or subject.placeholder)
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
            return parsed(text)
        case "tuple":
            return VersionInfo._make((*versions.padded(version, 3), "final", 0))
    if "{" in form:
        return form.format_map(dict(zip(PART_NAMES, versions.padded(version, 4), strict=True)))
    return subjects.encode(form, version)
