"""The comments that go with their checks, and those that stand in the way of an edit."""

import re
from collections.abc import Iterator, Sequence

from compat_lint.facts import Span
from compat_lint.frontends.annotations import Comment
from compat_lint.frontends.cpp.comments import comment_lines
from compat_lint.frontends.python.comments import comments_in
from compat_lint.index.cpp.directives import Scan
from compat_lint.model.plan import Plan
from compat_lint.model.reduction import Cut
from compat_lint.refusals import Obstacle, RefusedError
from compat_lint.source import Source, language_of


def _all(path: str, source: Source) -> list[Comment]:
    return comments_in(source) if language_of(path) == "python" else comment_lines(Scan(source))


def outdated(plan: Plan, path: str, source: Source) -> Iterator[Span]:
    """The lines of the annotations and suppressions whose last check goes."""
    starts: set[tuple[int, int]] = set()
    lines: set[int] = set()
    for note in plan.removed_notes:
        if note.path == path:
            starts.add(note.annotation.span.start)
            lines.update(range(note.annotation.span.line + 1, note.annotation.last_line + 1))
    checks, suppressions_of = plan.project.checks_in[path], plan.project.suppressions_of
    needed = {s for check in checks if check not in plan.gone for s in suppressions_of(check)}
    gone = {s for check in checks if check in plan.gone for s in suppressions_of(check)}
    starts.update(suppression.span.start for suppression in gone - needed)
    for span, text, _ in _all(path, source) if starts else ():
        is_shared = "compat-lint" in text and not text.lstrip().startswith("compat-lint")
        if (span.start in starts and not is_shared) or (
            span.line in lines and "compat-lint" not in text
        ):
            yield span


def require_none_inside(cut: Cut, path: str, source: Source, going: Sequence[Span]) -> None:
    """No rule says which operand a comment inside a condition is about."""
    spans = [rest.cond.span for rest in cut.kept.values() if rest and rest.parts]
    spans += [cut.site.span] if cut.site.kind == "ternary" else []
    for span in (span for span in spans if re.search(r"#|/[/*]", source.slice(span))):
        for comment in _all(path, source):
            if span.holds(comment.span) and comment.span not in going:
                raise RefusedError(Obstacle.COMMENTS, "", path, comment.span.line)
