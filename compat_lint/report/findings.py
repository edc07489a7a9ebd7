"""The findings of `check`, for people."""

import unicodedata
from collections.abc import Iterator, Sequence

from compat_lint.config.catalogue import advice
from compat_lint.errors import UnreadableError
from compat_lint.lint.findings import Finding
from compat_lint.model.project import Project
from compat_lint.report.context import shown
from compat_lint.report.styled import Line, counted

MAX_FRAME_LINES = 4
MAX_FRAME_WIDTH = 160
COLOURS = {"error": "bold red", "warning": "bold yellow"}


def _place(finding: Finding, project: Project) -> str:
    return f"{shown(project.settings.root, finding.path)}:{finding.span.line}:{finding.span.column}"


def concise(findings: Sequence[Finding], project: Project) -> Iterator[Line]:
    for finding in findings:
        rule = finding.rule, COLOURS[finding.severity]
        yield [(_place(finding, project), "bold"), ": ", rule, " ", finding.message]


def text(findings: Sequence[Finding], project: Project, summary: str = "") -> Iterator[Line]:
    """`summary` says what was looked at, in place of the count of checks."""
    for finding in findings:
        margin = " " * len(str(finding.span.end_line))
        yield [
            (f"{finding.severity}[{finding.rule}]", COLOURS[finding.severity]),
            ": ",
            (finding.message, "bold"),
        ]
        yield [(f"{margin}--> ", "blue"), _place(finding, project)]
        yield from _frame(finding, project, margin)
        yield [(f"{margin} = ", "blue"), ("help", "bold cyan"), ": ", advice(finding.rule)]
        yield []
    errors = sum(finding.severity == "error" for finding in findings)
    if findings:
        yield [
            f"Found {counted(errors, 'error')} and {counted(len(findings) - errors, 'warning')}."
        ]
    else:
        checks, files = (
            counted(len(project.checks), "version check"),
            counted(len(project.paths), "file"),
        )
        yield [("No findings.", "green"), " ", summary or f"{checks} in {files}."]


def _width(text: str) -> int:
    """Columns on a terminal, where a Chinese character takes two."""
    wide = () if text.isascii() else [c for c in text if unicodedata.east_asian_width(c) in "WF"]
    return len(text.expandtabs(4)) + len(wide)


def _frame(finding: Finding, project: Project, margin: str) -> Iterator[Line]:
    span = finding.span
    try:
        source = project.source(finding.path)
    except UnreadableError:
        return
    yield [(f"{margin} |", "blue")]
    for number in range(span.line, min(span.end_line, span.line + MAX_FRAME_LINES - 1) + 1):
        line = source.line(number).replace("\f", " ")
        start = span.column - 1 if number == span.line else len(line) - len(line.lstrip())
        end = (
            span.end_column - 1 if number == span.end_line and span.start < span.end else len(line)
        )
        skipped = max(0, start - MAX_FRAME_WIDTH // 2) if len(line) > MAX_FRAME_WIDTH else 0
        line = line[skipped : skipped + MAX_FRAME_WIDTH]
        left, right = _width(line[: start - skipped]), _width(line[: end - skipped])
        yield [(f"{number:>{len(margin)}} | ", "blue"), line.expandtabs(4)]
        yield [
            (f"{margin} | ", "blue"),
            " " * left,
            ("^" * max(1, right - left), COLOURS[finding.severity]),
        ]
