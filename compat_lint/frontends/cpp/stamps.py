"""A library's own version in its sources: stamps and ABI namespaces."""

import re
from collections.abc import Iterator, Sequence

from compat_lint.facts import Span, Stamp
from compat_lint.index.cpp.directives import Scan


def stamp_in(scan: Scan, macro: str) -> Stamp:
    """The stamp that stands before the first declaration, as a call or as a `#define`."""
    name, done = re.escape(macro), 0
    for directive, _ in scan.directives:
        if scan.code[done : directive.start].strip():
            break
        done = directive.end
        if directive.keyword == "define" and re.match(rf"{name}(\s|$)", directive.text):
            return _read(scan, directive.argument, directive.argument + len(directive.text), macro)
    call = re.compile(rf"\s*({name}\s*\([^()]*\))").match(scan.code, done)
    return _read(scan, *call.span(1), macro) if call else Stamp(None)


def _read(scan: Scan, start: int, end: int, macro: str) -> Stamp:
    text = scan.code if '"' not in scan.code[start:end] else scan.source.text
    numbers = re.findall(r"\b\d{1,9}\b", text[start + len(macro) : end])
    return Stamp(scan.source.span(start, end), tuple(map(int, numbers[:4])) or None)


def old_namespaces(scan: Scan, names: Sequence[str]) -> Iterator[tuple[str, Span]]:
    """Where one of these namespaces is opened, aliased or used."""
    choice = "|".join(map(re.escape, names))
    pattern = rf"\bnamespace\b[\w\s:=]*?\b({choice})\b|\b({choice})\s*::"
    for match in re.finditer(pattern, scan.code) if names else ():
        group = match.lastindex or 0
        yield match[group], scan.source.span(*match.span(group))
