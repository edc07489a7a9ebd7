"""Fixes that change only comments: a missing CAN REMOVE, and a suppression that hides nothing."""

import re
from collections.abc import Iterator

from compat_lint.model.findings import Finding
from compat_lint.model.project import Project
from compat_lint.source import Edit

_MARKER = re.compile(r"\s*(#+|//+|\*(?!/))\s?")
_IGNORE = re.compile(r"(#|//)\s*compat-lint\s*[:：]\s*ignore\b")


def add_can_remove(project: Project, finding: Finding) -> Iterator[Edit]:
    """Under the annotation, in its own style of comment."""
    source = project.source(finding.path)
    for note in project.notes:
        if (note.path, note.annotation.span) == (finding.path, finding.span):
            first, last = note.annotation.span.line, note.annotation.last_line
            marker, line = _MARKER.match(source.line(first)), source.lines[last - 1]
            end = line[len(line.rstrip("\r\n")) :]
            if marker and end and not re.search(r"(\*/|\\)\s*$", line):
                text = f"{marker[0]}CAN REMOVE when MIN_SUPPORTED >= {max(note.versions)}{end}"
                yield Edit(source.starts[last], source.starts[last], text)


def remove_suppression(project: Project, finding: Finding) -> Iterator[Edit]:
    """One rule goes from its list, and the last takes the comment along. A typo is for a person."""
    source, rule = (
        project.source(finding.path),
        re.match(r"`ignore\[(.+)\]` hides", finding.message),
    )
    start, end = source.offsets(finding.span)
    rules = next(
        s.rules for s in project.files[finding.path].suppressions if s.span == finding.span
    )
    if not rule or not (comment := _IGNORE.search(source.text, start, end)):
        return
    if {*rules} != {rule[1]}:
        name, gap = re.escape(rule[1]), r"[\s,，、]+"
        if listed := re.compile(rf"{name}{gap}(?=\w)|{gap}{name}").search(
            source.text, comment.end(), end
        ):
            yield Edit(*listed.span())
    elif following := re.compile(r"\s(#|//)\s*(noqa|type:|NOLINT)").search(
        source.text, comment.end(), end
    ):
        yield Edit(comment.start(), following.start(1))
    elif code := source.text[source.starts[finding.span.line - 1] : comment.start()].rstrip():
        yield Edit(source.starts[finding.span.line - 1] + len(code), end)
    else:
        yield Edit(source.starts[finding.span.line - 1], source.starts[finding.span.line])
