"""What an evaluation notices on its way, besides its result."""

from collections.abc import Hashable
from typing import NamedTuple

from msgspec import Struct

from compat_lint.facts import Place
from compat_lint.refusals import Refusal
from compat_lint.versions import Version


class State(NamedTuple):
    """One probe: a subject at a release, in one kind of build, less some of its symbols."""

    subject: str
    version: Version
    stage: str = "release"
    absent: frozenset[int] = frozenset()
    spelling: int = 0  # which of the suffixes of that kind of build
    is_cautious: bool = False  # a comparison of the version's text has no known result


class Read(NamedTuple):
    """A symbol of a subject was read."""

    subject: str
    symbol: str
    is_text: bool


class Named(NamedTuple):
    """The version was compared with a release."""

    version: Version
    # The kinds of build of that release which the probes cannot place, as for "2.5.0.dev20240907".
    unsure: tuple[str, ...] = ()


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


class Effect(Struct, frozen=True):
    """Running the code does something besides giving a result."""

    refusal: Refusal


class Needs(Struct, frozen=True):
    """Running the code imports a package, asks for its metadata, or asks a compiler its version."""

    package: str
    where: tuple[str, int]
    is_loaded: bool = True


class Raises(Struct, frozen=True):
    """One of the ways that the code can go raises. `error` names the exception, if it is known."""

    refusal: Refusal
    error: str = ""


class Fails(Struct, frozen=True):
    """In some state, every way that the code can go raises."""

    error: str


class Asks(Struct, frozen=True):
    """What the code does depends on whether a package is there. It is named if it is a subject."""

    subject: str


class Override(Struct, frozen=True):
    """An environment variable was taken to state the version."""

    variable: str


class Vouched(Struct, frozen=True):
    """A helper was taken at its word: for its truth, and with its subject installed."""

    helper: str
    subject: str


class Used(Struct, frozen=True):
    """A function from outside the project was taken to do what it is known for."""

    name: str


class Absence(Struct, frozen=True):
    """The code asks whether a subject's version is None."""

    subject: str
    where: tuple[str, int]


class Unknowable(Struct, frozen=True):
    """Something was read whose value is known only at run time."""

    name: str
    where: tuple[str, int]


class Unproved(Struct, frozen=True):
    """Why some cells of the table are only guesses."""

    refusal: Refusal


class Tested(Struct, frozen=True):
    """A plain value decided something without meeting the version."""

    text: str


class Mark(NamedTuple):
    name: str


Event = Hashable
Trace = dict[Event, None]  # a set that keeps its order

EXHAUSTED = Mark("ran out of steps")
SKIP = Mark("skips a test")
FLOOR = Mark("names the floor")
OPERATOR = Mark("the caller chose the operator")
BUILD_WORD = Mark("looks for a word in the suffix")
UNFOLLOWED = Mark("passed over a call that a new word could make worth following")
FRESH = Mark("asks the subject itself, and not a definition that ran at import")
