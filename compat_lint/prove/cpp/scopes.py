"""A block may lose its braces if it plainly declares nothing."""

import re

from compat_lint.index.cpp.directives import Scan
from compat_lint.index.cpp.includes import is_standard
from compat_lint.index.cpp.macros import Macros
from compat_lint.prove.cpp.locals import ASSERTION
from compat_lint.source import language_of

_PLAIN_HEADER = re.compile(r"torch/|[<\"](ATen/|c10/|cuda(_runtime(_api)?|_b?fp?\d+)?\.h)")
_PLAIN_STATEMENT = re.compile(
    r"\s*((return|throw|break|continue)\b[^;{}]*|[a-z_][\w:.>-]*\s*(\(|[-+*/|&]?=)[^;{}]*"
    r"|[\w:]+\s*(<[\w\s:,<>]*>\s*)?<<<[^;{}]*"  # the launch of a kernel
    rf"|(\+\+|--)\w+|\w+(\+\+|--)|({ASSERTION.pattern})\s*\([^;{{}}]*);"
)
# These start like a call: `decltype(n) size`, `alignas(16) T x`, `int (*run)(int)`, `float (x)`.
_DECLARATION = re.compile(
    r"(?:^|;)\s*(?!(return|throw|if|while)\b)([\w:]+\s*\(\)\s*[\w:*&]"
    r"|(auto|void|bool|char|short|int|long|float|double|(un)?signed|[\w:]+_t)\s*\()"
)
_POINTER = re.compile(r"(?:^|;)\s*(?!return\b)[\w:]+\s*\(\s*[*&]\s*\w+\s*\)\s*[(\[]")
_ARGUMENTS = re.compile(r"\([^()]*\)")


def declares_nothing(macros: Macros, scan: Scan, code: str) -> bool:
    """What looks like a call may be a macro that declares a guard."""
    if _PLAIN_STATEMENT.sub("", code).strip() or _has_declaration(code):
        return False
    is_unknown = not _has_only_known_headers(scan)
    return not any(
        (is_unknown and not re.fullmatch(rf"return|break|continue|{ASSERTION.pattern}", name))
        or macros.bodies_of(name)
        for name in re.findall(r"(?:^|;)\s*(\w+)\s*[(;]", code)
    )


def _has_declaration(code: str) -> bool:
    outer = code
    while (shorter := _ARGUMENTS.sub("\0", outer)) != outer:
        outer = shorter
    return bool(_POINTER.search(code) or _DECLARATION.search(outer.replace("\0", "()")))


def _has_only_known_headers(scan: Scan) -> bool:
    spelt = (
        scan.source.text[d.argument : d.end].split()[0]
        for d, _ in scan.directives
        if d.keyword == "include" and d.text
    )
    return all(
        is_standard(name)
        or _PLAIN_HEADER.search(name)
        or (name[0] == '"' and language_of(name.strip('"')))
        for name in spelt
    )
