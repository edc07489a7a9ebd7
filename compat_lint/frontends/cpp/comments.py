"""The comments of a C++ file, line by line."""

import re

from compat_lint.frontends.annotations import Comment
from compat_lint.index.cpp.directives import Scan

_MARKER = re.compile(r"\s*(?:/[/*]+[!<]?|\*+(?!/))?")


def comment_lines(scan: Scan) -> list[Comment]:
    source, found = scan.source, []
    for start, end in scan.comments:
        first, last = source.line_at(start), source.line_at(end - 1)
        stands_alone = not source.text[source.starts[first - 1] : start].strip()
        for line in range(first, last + 1):
            begin = max(start, source.starts[line - 1])
            text = source.text[begin : min(end, source.starts[line])].rstrip()
            indent = len(text) - len(text.lstrip())
            span = source.span(begin + indent, begin + max(len(text), indent + 1))
            marker = _MARKER.match(text)
            is_marked = marker and marker[0].strip()
            inner = text[marker.end() :] if marker and is_marked else text
            found.append(Comment(span, re.sub(r"\*+/$", "", inner), stands_alone))
    return found
