"""The comments that go with their checks, and those that stand in the way of an edit."""

import re
from collections.abc import Iterable, Iterator, Sequence

from compat_lint.facts import Span
from compat_lint.frontends.annotations import Comment
from compat_lint.frontends.cmake import comments as cmake_comments
from compat_lint.frontends.cpp.comments import comment_lines
from compat_lint.frontends.python.comments import comments_in
from compat_lint.index.cmake.syntax import Script
from compat_lint.index.cpp.directives import Scan
from compat_lint.model.plan import Plan
from compat_lint.model.reduction import Cut, Rest
from compat_lint.refusals import Obstacle, RefusedError
from compat_lint.source import Source, language_of


def _all(path: str, source: Source) -> list[Comment]:
    if language_of(path) == "cmake":
        return cmake_comments.comment_lines(Script(path, source))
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


def about_dropped_operands(cuts: Iterable[Cut], source: Source) -> Iterator[Span]:
    """In Python, the comments beside and above an operand that goes, if it has its own lines."""
    rests = (rest for cut in cuts for rest in cut.kept.values() if rest)
    spans = [
        span for rest in rests if "#" in _lines(rest.cond.span, source) for span in _dropped(rest)
    ]
    by_line = {comment.span.line: comment.span for comment in comments_in(source)} if spans else {}
    for span in spans:
        before = source.line(span.line)[: span.column - 1]
        after = source.line(span.end_line)[span.end_column - 1 :]
        if not re.fullmatch(r"\s*(and|or)?\s*", before):
            continue
        if re.match(r"\s*(and|or)?\s*#", after):
            yield by_line[span.end_line]
        line = span.line - 1
        while line in by_line and source.line(line).lstrip().startswith("#"):
            yield by_line[line]
            line -= 1


def _lines(span: Span, source: Source) -> str:
    """With the line above."""
    return "".join(source.lines[max(span.line - 2, 0) : span.end_line])


def _dropped(rest: Rest) -> Iterator[Span]:
    kept = dict(rest.parts)
    for index, part in enumerate(rest.cond.parts if kept else ()):
        yield from _dropped(kept[index]) if index in kept else (part.span,)


def require_none_inside(cut: Cut, path: str, source: Source, going: Sequence[Span]) -> None:
    """No rule says which operand a comment inside a condition is about."""
    spans = [rest.cond.span for rest in cut.kept.values() if rest and rest.parts]
    spans += [cut.site.span] if cut.site.kind == "ternary" else []
    for span in (span for span in spans if re.search(r"#|/[/*]", source.slice(span))):
        for comment in _all(path, source):
            if span.holds(comment.span) and comment.span not in going:
                raise RefusedError(Obstacle.COMMENTS, "", path, comment.span.line)
