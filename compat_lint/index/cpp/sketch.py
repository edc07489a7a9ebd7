"""What a search of its bytes shows of a C++ file. It errs towards too much."""

import re
from typing import NamedTuple

EVERY_MACRO = "*"  # what a file that cannot be opened may define

_DIRECTIVE = rb"""(?x) \#(?<!//\#)(?<!//\ \#) (?:[ \t]|/\*[^*]*\*/|\\\r?\n)*
    (?: (?:(?:define|undef)[\s\\]+|pragma\ pop_macro\(")(\w+) | include[ \t]*([<"][^>"\n]+[>"]) )"""


class Sketch(NamedTuple):
    defined: frozenset[bytes] = frozenset()  # the names that it may define or undefine
    included: frozenset[bytes] = frozenset()  # as they are spelt, with the quotes or angle brackets


def sketch_of(data: bytes | None) -> Sketch:
    if data is None:
        return Sketch(frozenset([EVERY_MACRO.encode()]))
    columns = zip(*re.findall(_DIRECTIVE, data), strict=True)
    return Sketch(*(frozenset(filter(None, column)) for column in columns))
