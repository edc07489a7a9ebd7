"""The edits to one Python file that follow from its settled checks."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from compat_lint.facts import Span

Start = tuple[int, int]  # of a statement, after its decorators


@dataclass
class Changes:
    """An edit inside code that another one removes or replaces is void.

    An item is a decorator, an argument, a parameter, an element of a display, a filter of a
    comprehension or a context manager. It goes by the span of its expression.
    """

    statements: set[Start] = field(default_factory=set)
    imports: dict[Start, set[str]] = field(default_factory=lambda: defaultdict(set))  # names
    items: set[Span] = field(default_factory=set)
    expressions: dict[Span, str] = field(default_factory=dict)  # with their new code
    replaced: dict[Start, str] = field(default_factory=dict)  # simple statements, likewise
    inserted: dict[Start, list[str]] = field(default_factory=lambda: defaultdict(list))  # before
    appended: dict[Start, list[str]] = field(default_factory=lambda: defaultdict(list))  # after
    # A `try` or a `with` that gives way to its body with its `else`, or to its one handler.
    unwrapped: dict[Start, Literal["body", "handler"]] = field(default_factory=dict)

    def lines(self) -> set[int]:
        starts = (
            *self.statements,
            *self.imports,
            *self.replaced,
            *self.inserted,
            *self.appended,
            *self.unwrapped,
        )
        return {line for line, _ in starts} | {s.line for s in (*self.items, *self.expressions)}
