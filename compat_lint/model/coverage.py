"""Which annotation describes which check."""

from bisect import bisect_left
from collections.abc import Sequence

from compat_lint.facts import Annotation, FileFacts
from compat_lint.model.checks import Check
from compat_lint.versions import Version


class Note:
    """An annotation in its file. `mismatched` are the checks it covers if it fits none of them."""

    def __init__(self, file: FileFacts, annotation: Annotation, primary: str) -> None:
        self.path = file.path
        self.annotation = annotation
        self.subject = annotation.subject or primary
        self.checks: list[Check] = []
        self.mismatched: list[Check] = []

    @property
    def versions(self) -> tuple[Version, ...]:
        annotation = self.annotation
        return annotation.versions or ((annotation.can_remove,) if annotation.can_remove else ())

    @property
    def is_orphan(self) -> bool:
        return not (self.checks or self.mismatched)

    @property
    def is_on_probe(self) -> bool:
        """Whether it describes a feature probe and no check."""
        return self.is_orphan and self.annotation.has_probe

    def has_threshold_of(self, check: Check) -> bool:
        if not check.edges or not self.versions:
            return True
        is_same_subject = self.subject == check.subject or not self.annotation.has_compat
        return is_same_subject and not set(self.versions).isdisjoint(check.edges)

    def covers(self, check: Check) -> bool:
        first, last = self.annotation.covers
        return first <= check.span.line <= last or first <= check.span.end_line <= last

    def reaches(self, check: Check) -> bool:
        is_later = self.annotation.span.line < check.span.line <= self.annotation.function_end
        return is_later and self.has_threshold_of(check)


def cover(file: FileFacts, checks: Sequence[Check], primary: str) -> list[Note]:
    notes = [Note(file, annotation, primary) for annotation in file.annotations]
    if not notes:
        return notes
    ends = sorted((line, index) for index, check in enumerate(checks) for line in check.span.lines)

    def within(first: int, last: int) -> list[Check]:
        """The checks that begin or end on these lines."""
        found = ends[bisect_left(ends, (first,)) : bisect_left(ends, (last + 1,))]
        return [checks[index] for index in sorted({index for _, index in found})]

    covered = {n: within(*n.annotation.covers) or _reached_on(n, notes, checks) for n in notes}
    candidates: dict[Check, list[Note]] = {check: [] for check in checks}
    for note in notes:
        later = within(note.annotation.span.line, note.annotation.function_end)
        for check in {*covered[note], *filter(note.reaches, later)}:
            candidates[check].append(note)
    for check, kin in candidates.items():
        for has_compat in (True, False):
            _assign(check, [note for note in kin if note.annotation.has_compat == has_compat])
    for note in notes:
        if not note.checks and not any(map(note.has_threshold_of, covered[note])):
            note.mismatched = covered[note]
            for check in note.mismatched:
                if note.annotation.problem or not check.is_annotated:
                    check.annotations.append(note.annotation)
    return notes


def _reached_on(note: Note, notes: Sequence[Note], checks: Sequence[Check]) -> list[Check]:
    """The next check before any other annotation, if it has this one's threshold."""
    line = note.annotation.span.line
    others = (n.annotation for n in notes if n.annotation.covers != note.annotation.covers)
    limit = min((other.span.line for other in others if other.span.line > line), default=1 << 60)
    following = min(
        (c for c in checks if line < c.span.line < limit), key=lambda c: c.span, default=None
    )
    if following is None or not note.has_threshold_of(following):
        return []
    return [check for check in following.chain.checks if note.has_threshold_of(check)]


def _assign(check: Check, candidates: list[Note]) -> None:
    """The innermost annotation that matches wins, with those stacked on it."""
    matching = [note for note in candidates if note.has_threshold_of(check)]
    nearest = [note for note in matching if note.covers(check)] or matching
    innermost = max((note.annotation.covers for note in nearest), default=None)
    for note in nearest:
        if note.annotation.covers == innermost:
            note.checks.append(check)
            check.annotations.append(note.annotation)
