"""The marks that skip a test, as calls in the source and as values of the interpreter."""

import ast
from collections.abc import Iterator, Sequence

from compat_lint.evaluate.values import Opaque
from compat_lint.index.python.scopes import (
    dotted_name,
)

MARKS = ("unittest.skipIf", "unittest.skipUnless", "pytest.mark.skipif", "pytest.mark.xfail")


class Mark(Opaque):
    """A mark, or a test with the marks that it has. `skips` is None if that is not known."""

    def __init__(self, skips: bool | None) -> None:
        self.skips = skips

    def __repr__(self) -> str:
        return f"Mark({self.skips})"

    def on(self, test: "Mark") -> "Mark":
        both = {self.skips, test.skips}
        return Mark(True if True in both else None if None in both else False)


def condition_in(call: ast.Call) -> ast.expr | None:
    """That of a mark with just one."""
    given = [*call.args, *(k.value for k in call.keywords if k.arg == "condition")]
    is_pytest = dotted_name(call.func).endswith(("skipif", "xfail"))
    return given[0] if given and not (is_pytest and given[1:]) else None


def parts_of(messages: Sequence[ast.expr]) -> Iterator[ast.expr]:
    """What is evaluated to put these messages together."""
    for node in messages:
        match node:
            case ast.JoinedStr(parts) | ast.Call(
                ast.Attribute(ast.Constant(), "format"), parts, []
            ):
                yield from parts_of(parts)
            case ast.FormattedValue(value):
                yield value
            case _:
                yield node
