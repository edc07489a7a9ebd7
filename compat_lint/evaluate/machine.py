"""The state of an evaluation: the probe, the trace and the budget."""

from collections import namedtuple
from functools import lru_cache

from packaging.version import Version as Parsed

from compat_lint import versions
from compat_lint.config import subjects
from compat_lint.config.subjects import Subject
from compat_lint.evaluate.events import Doubt, Event, Read, State, Trace
from compat_lint.evaluate.values import BudgetError, Kind, Unknown, Val
from compat_lint.facts import Place
from compat_lint.versions import PART_NAMES, Version

MAX_STEPS = 20_000
SUFFIXES = {"dev": ".dev20260101", "pre": "a0+git1a2b3c4", "local": "+cpu", "post": ".post1"}

VersionInfo = namedtuple("VersionInfo", "major minor micro releaselevel serial")
parsed = lru_cache(maxsize=4096)(Parsed)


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
            return Val(Unknown.ANY, subject.name, Kind.VERSION)
        if state.absent and subject.group_of(symbol) in state.absent:
            return Val(absent)
        if state.stage == "placeholder":
            return Val(_spelt(form, versions.parse(subject.placeholder) or (), ""))
        data = _spelt(form, state.version, SUFFIXES.get(state.stage, ""))
        return Val(data, subject.name, Kind.VERSION)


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
            return VersionInfo(*versions.padded(version, 3), "final", 0)
    if "{" in form:
        return form.format_map(dict(zip(PART_NAMES, versions.padded(version, 4), strict=True)))
    return subjects.encode(form, version)
