"""Share out the edits of a file among its findings, so that each can be applied on its own."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from compat_lint.check.fixes.offers import check_of
from compat_lint.model.checks import Chain
from compat_lint.model.findings import Finding
from compat_lint.model.project import Project
from compat_lint.model.reduction import Cut
from compat_lint.source import Edit
from compat_lint.workspace.texts import Draft


class Group(NamedTuple):
    """Findings whose statements overlap, and which therefore have one fix."""

    first: int
    last: int
    findings: list[Finding]


def edits_by_finding(
    project: Project, findings: Sequence[Finding], cuts: Mapping[Chain, Cut]
) -> dict[Finding, list[Edit]]:
    """`project` is the one on disk, and its workspace has the edits."""
    by_file: dict[str, list[Group]] = defaultdict(list)
    for finding in findings:
        check = check_of(project, finding)
        if check and finding.path in project.workspace.drafts:
            site, cut = check.chain.site, cuts.get(check.chain)
            above = [note.span.line for note in check.annotations]
            last = (site.tail if cut and cut.drops_tail and site.tail else site.span).end_line
            by_file[finding.path].append(Group(min([site.span.line, *above]), last, [finding]))
    found: dict[Finding, list[Edit]] = {}
    for path, singles in by_file.items():
        groups = _merged(singles)
        starts, edits = [group.first for group in groups], [list[Edit]() for _ in groups]
        for line, edit in _changed_lines(project.workspace.drafts[path]):
            own = edits[max(bisect_right(starts, line) - 1, 0)]
            if own and own[-1].end == edit.start:
                own[-1] = Edit(own[-1].start, edit.end, own[-1].text + edit.text)
            else:
                own.append(edit)
        for group, own in zip(groups, edits, strict=True):
            found |= dict.fromkeys(group.findings if own else (), own)
    return found


def _merged(groups: list[Group]) -> list[Group]:
    merged: list[Group] = []
    for group in sorted(groups):
        if merged and group.first <= merged[-1].last:
            first, last, findings = merged.pop()
            group = Group(first, max(last, group.last), [*findings, *group.findings])
        merged.append(group)
    return merged


def _changed_lines(draft: Draft) -> Iterator[tuple[int, Edit]]:
    """Each old line that differs from the new lines that come from it."""
    old, line = draft.original, 1
    texts = [""] * old.line_count
    for text, origin in zip(draft.source.lines, draft.origins, strict=True):
        line = min(max(line, origin), old.line_count)
        texts[line - 1] += text
    for number, (before, after) in enumerate(zip(old.lines, texts, strict=True), 1):
        if before != after:
            yield number, Edit(old.starts[number - 1], old.starts[number], after)
