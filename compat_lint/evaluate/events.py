"""What an evaluation notices on its way, besides its result."""

from typing import NamedTuple

from compat_lint.facts import Link, Place
from compat_lint.versions import Version


class State(NamedTuple):
    """One probe: a subject at a release, in one kind of build, less some of its symbols."""

    subject: str
    version: Version
    stage: str = "release"
    absent: frozenset[int] = frozenset()


class Read(NamedTuple):
    """A symbol of a subject was read."""

    subject: str
    symbol: str
    is_text: bool


class Named(NamedTuple):
    """The version was compared with a release. A fuzzy one has a suffix that probes lack."""

    version: Version
    is_fuzzy: bool


class Number(NamedTuple):
    """A number was compared with a constant, and it fits these encodings of the probe."""

    constant: int
    place: Place | None
    encodings: tuple[tuple[int, ...], ...]


class Outcome(NamedTuple):
    place: Place | None
    result: bool | None
    is_general: bool = False


class Lossy(NamedTuple):
    how: str
    operator: str
    constant: Version
    place: Place | None


class Wrong(NamedTuple):
    """A lossy comparison gave this result, and comparing the numbers would not have."""

    comparison: Lossy
    version: Version
    result: bool


class Slip(NamedTuple):
    version: Version
    message: str
    place: Place | None


class Premise(NamedTuple):
    """A shared name that has nothing to do with the version was taken at its value."""

    name: str


class Doubt(NamedTuple):
    reason: str


class Mark(NamedTuple):
    name: str


Event = Read | Named | Number | Outcome | Lossy | Wrong | Slip | Premise | Doubt | Mark | Link
Trace = dict[Event, None]  # a set that keeps its order

EFFECT = Mark("side effect")
EXHAUSTED = Mark("ran out of steps")
LOOKUP = Mark("asks for package metadata")
SKIP = Mark("skips a test")
FLOOR = Mark("names the floor")
OPERATOR = Mark("the caller chose the operator")
