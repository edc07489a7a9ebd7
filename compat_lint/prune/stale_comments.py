"""The Python comments that spoke of a check which is gone, beside code that stays."""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from compat_lint.frontends.python.comments import comments_in
from compat_lint.index.python.scopes import Definition, Module, end_of
from compat_lint.index.releases import DroppedReleases
from compat_lint.prune.fixes.python.cleanup.view import View
from compat_lint.source import Edit

_MAX_LINES = 4
_SHORT = 8  # words, which leave room for little more than the release
_THE_CHECK = re.compile(r"\b(the|this) (\w+ )?version check")
_OF_OLD_RELEASES = re.compile(r"<=? ?v?\d|\b(before|until|prior to|older than) (\w+ )?v?\d")
_OF_NEW_RELEASES = re.compile(
    r">=? ?v?\d|\d\+|\b(since|requires|available|supported|added|introduced|or (later|newer))\b"
)
_FOR_A_TOOL = re.compile(r"compat|can remove|noqa|copyright|\b(type|fmt|pylint|isort|ruff):")


def remove(view: View) -> None:
    project, transaction = view.history.session.project, view.history.transaction()
    subjects = project.settings.subjects
    dropped = [DroppedReleases(subjects[name], floor) for name, floor in project.minimums.items()]
    for _, module in view.edited():
        starts = module.source.starts
        edits = [
            Edit(starts[lines[0] - 1], starts[lines[-1]], "")
            for lines in _blocks(module)
            if _is_stale(module, lines, dropped) and _is_at_a_check(view, module, lines)
        ]
        if edits:
            transaction.replace(module.path, edits, is_layout=True)
    transaction.commit()


def _blocks(module: Module) -> Iterator[list[int]]:
    """The lines of each short comment that stands directly above code."""
    source = module.source
    numbers = (comment.span.line for comment in comments_in(source))
    alone = [number for number in numbers if source.line(number).lstrip().startswith("#")]
    for _, run in groupby(enumerate(alone), lambda pair: pair[1] - pair[0]):
        lines = [number for _, number in run]
        if len(lines) <= _MAX_LINES and source.line(lines[-1] + 1).strip():
            yield lines


def _is_stale(module: Module, lines: list[int], dropped: Sequence[DroppedReleases]) -> bool:
    """Its first sentence gives its topic."""
    text = " ".join(module.source.line(number).lstrip(" \t#") for number in lines).lower()
    topic = re.split(r"[.!?]\s|\s(?:note|todo|fixme)\b", text)[0]
    if _FOR_A_TOOL.search(text):
        return False
    if _THE_CHECK.search(topic):
        return True
    names_one = any(any(search.in_text(topic)) for search in dropped)
    is_label = len(text.split()) <= _SHORT and _OF_NEW_RELEASES.search(text)
    return names_one and bool(is_label or _OF_OLD_RELEASES.search(topic))


def _is_at_a_check(view: View, module: Module, lines: list[int]) -> bool:
    """Whether it opened the arm that stays, or the statement below it had a check."""
    path, below = module.path, lines[-1] + 1
    settled, origin = view.history.settled[path], view.workspace.origin(path, lines[0])
    checks = view.history.session.project.checks_in.get(path, ())
    indent = len(module.source.line(below)) - len(module.source.line(below).lstrip())
    found = [node for node, _ in module.statements_at([(below, indent)]) if node.lineno == below]
    if not found or isinstance(node := found[-1], Definition | ast.Import | ast.ImportFrom):
        return False
    last = view.workspace.origin(path, end_of(node)[0])
    if any(origin <= check.span.line <= last for check in checks):
        return False  # it may be about one that stays
    opened_an_arm = origin - 1 in settled and origin - 1 != view.workspace.origin(
        path, lines[0] - 1
    )
    return opened_an_arm or (
        origin not in settled and not settled.isdisjoint(range(origin, last + 1))
    )
