"""A finding, as the rules yield it."""

from typing import Literal, NamedTuple

from compat_lint.config.catalogue import SEVERITIES, Severity
from compat_lint.facts import Span
from compat_lint.model.checks import Check
from compat_lint.model.coverage import Note
from compat_lint.source import Edit, language_of

Applicability = Literal["safe", "unsafe"]


class Fix(NamedTuple):
    """The edits are of the finding's file, and are worked out only for formats that carry them."""

    applicability: Applicability
    edits: list[Edit]


class Finding(NamedTuple):
    path: str
    span: Span
    rule: str
    message: str
    subject: str = ""
    head: int = 0  # the first line of its statement, where a suppression may stand too
    level: Severity | Literal[""] = ""  # in place of its rule's severity
    advice: str = ""  # in place of its rule's

    @property
    def severity(self) -> Severity:
        is_cmake = language_of(self.path) == "cmake"
        return "warning" if is_cmake else self.level or SEVERITIES[self.rule]


def at_check(check: Check, rule: str, message: str) -> Finding:
    head = check.chain.site.arms[check.arm].head.line
    return Finding(check.path, check.span, rule, message, check.subject, head)


def at_note(note: Note, rule: str, message: str) -> Finding:
    return Finding(note.path, note.annotation.span, rule, message, note.subject)


def at_line(path: str, line: int, rule: str, message: str, subject: str = "") -> Finding:
    return Finding(path, Span(line, 1, line, 1), rule, message, subject)
