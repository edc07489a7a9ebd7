"""The findings of `check`, for people."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from compat_lint.config.catalogue import advice
from compat_lint.errors import UnreadableError
from compat_lint.model.findings import Applicability, Finding
from compat_lint.model.project import Project
from compat_lint.report.context import Reported
from compat_lint.report.styled import Line, counted

MAX_FRAME_LINES = 4
MAX_FRAME_WIDTH = 160
COLOURS = {"error": "bold red", "warning": "bold yellow"}


def _place(each: Reported) -> str:
    return f"{each.shown}:{each.finding.span.line}:{each.finding.span.column}"


def concise(reported: Sequence[Reported]) -> Iterator[Line]:
    for each in reported:
        rule = each.finding.rule, COLOURS[each.finding.severity]
        yield [(_place(each), "bold"), ": ", rule, " ", each.finding.message]


def text(reported: Sequence[Reported], summary: str) -> Iterator[Line]:
    """`summary` says what was looked at, if nothing was found."""
    for each in reported:
        finding, margin = each.finding, " " * len(str(each.finding.span.end_line))
        yield [
            (f"{finding.severity}[{finding.rule}]", COLOURS[finding.severity]),
            ": ",
            (finding.message, "bold"),
        ]
        yield [(f"{margin}--> ", "blue"), _place(each)]
        yield from _frame(finding, each.project, margin)
        first, *more = (finding.advice or advice(finding.rule)).split("\n")
        yield [(f"{margin} = ", "blue"), ("help", "bold cyan"), ": ", first]
        yield from ([f"{margin}         {line}"] for line in more)
        yield []
    errors = sum(each.finding.severity == "error" for each in reported)
    if reported:
        yield [
            f"Found {counted(errors, 'error')} and {counted(len(reported) - errors, 'warning')}."
        ]
        yield from _fixable(Counter(each.fix.applicability for each in reported if each.fix))
    else:
        yield [("No findings.", "green"), " ", summary]


def _fixable(counts: Mapping[Applicability, int]) -> Iterator[Line]:
    safe, unsafe = counts["safe"], counts["unsafe"]
    if safe:
        more = f", and {unsafe:,} more with --unsafe-fixes" * bool(unsafe)
        yield [f"--fix can take on {safe:,} of them{more}."]
    elif unsafe:
        yield [f"--fix --unsafe-fixes can take on {unsafe:,} of them."]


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
