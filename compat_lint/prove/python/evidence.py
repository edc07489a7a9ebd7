"""What the interpreter records of the definitions that it follows, for the proof to judge."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from compat_lint.evaluate.values import Alts, Items, Ref, Unknown
from compat_lint.index.python.scopes import Position, Scope

Sort = Literal["import", "class", "value", "container", "nested"]
_PLAIN = frozenset((str, int, bool, type(None), Unknown, Ref))


class Lookup(NamedTuple):
    """A name of a scope was read at a position; if `is_late`, at any time from there on."""

    scope: Scope
    name: str
    at: Position
    is_late: bool


class Assumed(NamedTuple):
    """The name was taken to have a value. Without this event, it was left unknown."""

    scope: Scope
    name: str
    sort: Sort


class Constant:
    """A shared name's value that does not come from the version."""

    def __init__(self, scope: Scope, name: str, alts: Alts) -> None:
        self.scope = scope
        self.name = name
        self.alts = alts


class Entered(NamedTuple):
    """A function of the project was run."""

    scope: Scope


class LocalContainer(NamedTuple):
    """A variable of a running function held a container. Without a name, its result did."""

    scope: Scope
    name: str


class Argument(NamedTuple):
    """A parameter of a function was taken to be what the calls in its module give."""

    scope: Scope


Evidence = Lookup | Assumed | Constant | Entered | LocalContainer | Argument


def items_of(data: object) -> Iterable[object]:
    if isinstance(data, Items):
        return [val.data for val in data.vals]
    if isinstance(data, dict):
        return data.values()
    return data if isinstance(data, tuple | list | set | frozenset) else ()


def is_mutable(data: object) -> bool:
    """Whether a value, or anything inside it, can be changed in place."""
    if type(data) in _PLAIN:
        return False
    kind = data.container if isinstance(data, Items) else type(data)
    return kind in (list, set, dict) or any(map(is_mutable, items_of(data)))
