"""A finding, as the rules yield it."""

from typing import Literal, NamedTuple

from compat_lint.config.catalogue import SEVERITIES, Severity
from compat_lint.facts import Span
from compat_lint.model.checks import Check
from compat_lint.model.coverage import Note
from compat_lint.source import language_of


class Finding(NamedTuple):
    path: str
    span: Span
    rule: str
    message: str
    subject: str = ""
    head: int = 0  # the first line of its statement, where a suppression may stand too
    level: Severity | Literal[""] = ""  # in place of its rule's severity

    @property
    def severity(self) -> Severity:
        usual = "warning" if language_of(self.path) == "cmake" else SEVERITIES[self.rule]
        return self.level or usual


def at_check(check: Check, rule: str, message: str) -> Finding:
    head = check.chain.site.arms[check.arm].head.line
    return Finding(check.path, check.span, rule, message, check.subject, head)


def at_note(note: Note, rule: str, message: str) -> Finding:
    return Finding(note.path, note.annotation.span, rule, message, note.subject)


def at_line(path: str, line: int, rule: str, message: str, subject: str = "") -> Finding:
    return Finding(path, Span(line, 1, line, 1), rule, message, subject)
