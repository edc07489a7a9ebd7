"""What the names in a body of Python code stand for, at one point of a walk through it."""

from typing import NamedTuple

from compat_lint.index.python.scopes import Scope
from compat_lint.verify.usage import ALWAYS, NEVER, UNKNOWN


class Keywords(NamedTuple):
    """The keys of a dictionary, each with the condition under which it is there."""

    keys: tuple[tuple[str, int], ...] = ()
    has_more: bool = False


class Value(NamedTuple):
    """`name` is what a variable stands for, if the condition `when` held as it was bound."""

    truth: int = UNKNOWN
    name: str = ""
    when: int = ALWAYS
    instance: str = ""  # the same for a call's result or a declared value, as in `torch.ones.()`
    may_be_none: bool = False
    has_rival: bool = False  # it stands for another name under another condition


OPAQUE = Value()


class Frame:
    """`outer` is the next frame in which names are looked up, which is never a class."""

    def __init__(
        self, body: int, name: str, outer: "Frame | None", scope: Scope, is_class: bool = False
    ) -> None:
        self.scope = scope
        self.body = body
        self.name = name
        self.outer = outer
        self.is_class = is_class
        self.values: dict[str, Value] = {}
        self.dictionaries: dict[str, Keywords] = {}  # those whose every change was seen
        self.imported: dict[str, int] = {}  # where an import has bound each variable
        self.optional: set[str] = set()  # those of them that were imported under a handler
        self.owner: Frame | None = None  # a method's class
        self.options: dict[str, int] = {}  # of a class: where its constructor accepts each one
        self.caught: frozenset[str] = frozenset()  # by the handlers around this point
        self.tried: list[str] = []  # the names that were used under those handlers
        self.attempts = 0  # the calls and members that were used under them
        self.in_handler = False
        self.returns = NEVER  # where it has returned so far
        self.result = NEVER  # the truth of what it returned

    def home_of(self, name: str) -> "Frame | None":
        frame: Frame | None = self
        while frame and name not in frame.values:
            frame = frame.outer
        return frame

    def get(self, name: str) -> Value | None:
        if value := self.values.get(name):
            return value
        return self.outer.get(name) if self.outer else None

    def qualified(self, name: str) -> str:
        return f"{self.name}.{name}" if self.name else name
