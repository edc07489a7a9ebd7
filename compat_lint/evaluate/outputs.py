"""What a compiler prints for `--version`: a text with the version somewhere among its words.

Code takes it apart by those words, so its methods are simply run. A piece keeps the mark of an
output until it is compared.
"""

import re
from collections.abc import Callable, Sequence

from compat_lint.evaluate.values import UNKNOWN, RaisedError, Unknown, Val, pack

OUTPUT = "an output"  # in `Val.lossy`

# What a process, a pipe and bytes have on the way to their text.
_ON_THE_WAY = frozenset(("stdout", "decode", "read", "encode"))
_PIECES = frozenset((
    "split", "rsplit", "splitlines", "partition", "rpartition", "strip", "lstrip", "rstrip",
    "lower", "upper", "removeprefix", "removesuffix", "replace", "group", "groups", "groupdict",
))  # fmt: skip
_ANSWERS = frozenset((
    "index", "rindex", "find", "rfind", "count", "startswith", "endswith", "isdigit",
))  # fmt: skip


def is_output(val: Val) -> bool:
    return val.lossy == OUTPUT


def is_words(val: Val) -> bool:
    """Whether a piece of an output is more than the version."""
    return is_output(val) and isinstance(val.data, str) and not re.match(r"[vV]?\d", val.data)


def run(function: Callable[..., object], args: Sequence[Val]) -> object:
    given = (arg.data.decode("latin-1") if type(arg.data) is bytes else arg.data for arg in args)
    try:
        return function(*given)
    except Exception as error:
        raise RaisedError from error


def method(name: str, output: Val, args: Sequence[Val]) -> Val:
    if name in _ON_THE_WAY:
        return output
    if name == "communicate":
        return pack(tuple, [output, UNKNOWN])
    name = "splitlines" if name == "readlines" else name
    mark = output if name in _PIECES else UNKNOWN
    if name not in _PIECES | _ANSWERS or not all(val.known for val in (output, *args)):
        return mark.holding(Unknown.ANY)
    if not hasattr(output.data, name):
        raise RaisedError
    return mark.holding(run(getattr(output.data, name), args))
