"""What the names in a body of Python code stand for, at one point of a walk through it."""

from typing import NamedTuple

from compat_lint.verify.usage import ALWAYS, NEVER, UNKNOWN


class Value(NamedTuple):
    """`name` is what a variable stands for, if the condition `when` held as it was bound."""

    truth: int = UNKNOWN
    name: str = ""
    when: int = ALWAYS


OPAQUE = Value()


class Frame:
    """`outer` is the next frame in which names are looked up, which is never a class."""

    def __init__(self, body: int, name: str, outer: "Frame | None", is_class: bool = False) -> None:
        self.body = body
        self.name = name
        self.outer = outer
        self.is_class = is_class
        self.values: dict[str, Value] = {}
        self.owner: Frame | None = None  # a method's class
        self.options: dict[str, int] = {}  # of a class: where its constructor accepts each one
        self.caught: frozenset[str] = frozenset()  # by the handlers around this point
        self.tried: list[str] = []  # the names that were used under those handlers
        self.in_handler = False
        self.returns = NEVER  # where it has returned so far
        self.result = NEVER  # the truth of what it returned

    def get(self, name: str) -> Value | None:
        frame: Frame | None = self
        while frame:
            if value := frame.values.get(name):
                return value
            frame = frame.outer
        return None

    def qualified(self, name: str) -> str:
        return f"{self.name}.{name}" if self.name else name
