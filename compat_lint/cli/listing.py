"""`compat-lint list`."""

import os
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from compat_lint.cli import notes
from compat_lint.cli.request import Request, existing, note
from compat_lint.prune import unfollowed
from compat_lint.report import listing
from compat_lint.report.context import shown


def run(paths: Sequence[str], explain: bool, **common: Any) -> int:
    places = [_place(text) for text in paths]
    request = Request([path for path, _ in places], subjects=notes.every_subject, **common)
    project = request.project
    lines = {(request.settings.relative(existing(path)), line) for path, line in places if line}
    narrowed = {path for path, _ in lines}
    checks = [
        check
        for check in project.checks
        if request.wants(check.path)
        and (
            check.path not in narrowed
            or any(
                path == check.path and check.span.line <= line <= check.span.end_line
                for path, line in lines
            )
        )
    ]
    request.note_unreadable()
    request.note_what_is_passed_over(with_subjects=False)
    for left in () if lines else unfollowed.find(project, request.wants):
        place = f"{shown(project.settings.root, left.path)}:{left.line}"
        note(f"note: {place}: {left.message}; {left.advice}")
    future = [] if lines else list(listing.steps(project, checks, request.wants))
    arguments = checks, future, project, explain or bool(lines)
    request.emit(partial(listing.text, *arguments), {"json": partial(listing.as_json, *arguments)})
    return 0


def _place(text: str) -> tuple[str, int]:
    match = None if os.path.lexists(text) else re.fullmatch(r"(.+?):(\d+)(:\d+)?", text)
    return (match[1], int(match[2])) if match else (text, 0)
