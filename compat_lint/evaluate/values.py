"""The values of the interpreter: concrete or unknown, and marked where they carry a version."""

from collections.abc import Iterable, Sequence
from enum import Enum, IntEnum
from typing import Any, NamedTuple

MAX_ALTERNATIVES = 16
MAX_SIZE = 200_000  # items and characters, at every depth of one value


class Unknown(Enum):
    ANY = 0
    TRUTHY = 1
    FALSY = 2


class Kind(IntEnum):
    PLAIN = 0
    PRESENCE = 1  # whether the subject is there at all
    VERSION = 2  # the version, or something cut from it
    TEST = 3  # the result of comparing it with a constant
    GENERAL = 4  # the result of comparing it with something unknown


class Val(NamedTuple):
    data: Any = Unknown.ANY
    subject: str = ""
    kind: Kind = Kind.PLAIN
    lossy: str = ""  # how information was lost on the way from the version

    @property
    def known(self) -> bool:
        """Whether this is plain data that Python's own operators can be applied to."""
        return not isinstance(self.data, _NOT_DATA)

    def holding(self, data: object) -> "Val":
        """Another value with the same marks."""
        return tuple.__new__(Val, (data, *self[1:]))  # the constructor takes twice as long


# Every value that an expression may have.
Alts = tuple[Val, ...]
UNKNOWN = Val()


class Opaque:
    """The base of what is not plain data, such as functions, classes and modules."""


_NOT_DATA = (Unknown, Opaque)
_NESTING = (tuple, list, set, frozenset, dict)


class Items(Opaque):
    """A sequence whose items are not all known, or not all parts of one version."""

    def __init__(self, container: type, vals: Sequence[Val]) -> None:
        self.container = container
        self.vals = tuple(vals)
        self._text = ""
        bounded(self)

    def __repr__(self) -> str:
        self._text = self._text or f"{self.container.__name__}{list(map(identity, self.vals))}"
        return self._text


class Ref(Opaque):
    """Something named by a dotted path. `file` is set if it is a module of the project."""

    def __init__(self, name: str, file: str | None = None) -> None:
        self.name = name
        self.file = file

    def __repr__(self) -> str:
        return f"Ref({self.name}, {self.file})"


class Callee(Opaque):
    """The base of a function of the project, which the front end defines."""


class Symbol(Opaque):
    """A subject's symbol while no version is probed, before anything is done to it."""

    def __init__(self, name: str, form: str) -> None:
        self.name = name
        self.form = form

    def __repr__(self) -> str:
        return f"Symbol({self.name})"


class Bound(Opaque):
    """A callable with its first arguments: a method, or `functools.partial`."""

    def __init__(self, function: Val, args: Sequence[Val], keywords: dict[str, Val]) -> None:
        self.function = function
        self.args = args
        self.keywords = keywords


class Serial(int):
    """The number in `rc1` or `.post1`. Probes have one, and real builds have any."""


class RaisedError(Exception):
    """The code under analysis raises here, whichever way it goes."""

    @property
    def error(self) -> str:
        """The name of the exception that it raises, if that is known."""
        if self.args:
            return str(self.args[0])
        return type(self.__cause__).__name__ if self.__cause__ else ""


class UnreachedError(RaisedError):
    """A name has no value, since its definition failed or was passed by."""


class BudgetError(Exception):
    """The interpreter has run out of steps."""


def bounded(data: Any) -> Any:
    """Shared parts count each time, since printing or comparing the value visits them so."""
    queue, characters = [data], 0
    for item in queue:
        if type(item) is str:
            characters += len(item)
        elif type(item) is Items:
            queue += [val.data for val in item.vals]
        elif isinstance(item, _NESTING):
            queue += item.items() if isinstance(item, dict) else item
        if len(queue) + characters > MAX_SIZE:
            raise BudgetError
    return data


def truth(val: Val) -> bool | None:
    data = val.data
    if type(data) is Unknown:
        return None if data is Unknown.ANY else data is Unknown.TRUTHY
    if type(data) is Items:
        return bool(data.vals)
    return None if isinstance(data, Opaque | Serial) else bool(data)


def strongest(vals: Iterable[Val]) -> Val:
    """The value whose marks a result takes on."""
    best = None
    for val in vals:
        if (
            best is None
            or val.kind > best.kind
            or (val.kind == best.kind and val.lossy > best.lossy)
        ):
            best = val
    return UNKNOWN if best is None else best


def blurred(vals: Iterable[Val]) -> Val:
    return strongest(vals).holding(Unknown.ANY)


def identity(val: Val) -> str:
    """Equal for values that are the same."""
    data = val.data
    text = f"?{data._value_}" if type(data) is Unknown else repr(data)
    return f"{text} {val.subject} {val.kind:d} {val.lossy}" if val.subject or val.kind else text


def union(vals: Iterable[Val]) -> Alts:
    alts = tuple(vals)
    if len(alts) > 1:
        alts = tuple({identity(val): val for val in alts}.values())
    return alts if len(alts) <= MAX_ALTERNATIVES else (blurred(alts),)


def pack(container: type, vals: Sequence[Val]) -> Val:
    """A sequence. It carries the version if it holds nothing but parts of it and numbers."""
    mark = strongest(vals)
    is_version = mark.kind == Kind.VERSION and all(
        val.kind == Kind.VERSION or type(val.data) in (int, Serial) or val.data == "0"
        for val in vals
    )
    if not is_version:
        mark = UNKNOWN
    if all(val.known and (is_version or not val.kind) for val in vals):
        try:
            return mark.holding(bounded(container([val.data for val in vals])))
        except TypeError as error:
            raise RaisedError from error
    return mark.holding(Items(container, vals))


def unpack(val: Val) -> Sequence[Val] | None:
    """The items of a sequence, if their number is known."""
    if type(val.data) is Items:
        return val.data.vals
    if isinstance(val.data, tuple | list | set | frozenset | dict | str | range):
        return [val.holding(item) for item in val.data]
    return None


def part_of(val: Val) -> Val:
    """An unknown item of a sequence."""
    return val.holding(Unknown.ANY) if val.kind == Kind.VERSION else UNKNOWN


def is_test(alts: Alts) -> bool:
    """Whether the truth follows from the version, with no run-time data mixed in."""
    return strongest(alts).kind >= Kind.TEST and all(val.known or val.kind for val in alts)
