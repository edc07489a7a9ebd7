"""The comments of a CMake file, line by line."""

import re

from compat_lint.frontends.annotations import Comment
from compat_lint.index.cmake.syntax import Script


def comment_lines(script: Script) -> list[Comment]:
    """Bracket comments are left out, since they mostly hold code that is switched off."""
    source, found = script.source, []
    for start, end in script.comments:
        if not re.match(r"#\[=*\[", text := source.text[start:end]):
            span = source.span(start, end)
            stands_alone = not source.line(span.line)[: span.column - 1].strip()
            found.append(Comment(span, text.lstrip("#"), stands_alone))
    return found
