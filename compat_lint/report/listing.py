"""The output of `list`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from compat_lint.model.checks import Check
from compat_lint.model.plan import Plan
from compat_lint.model.project import Project
from compat_lint.refusals import Refusal
from compat_lint.report.context import shown, to_json, version_or_null
from compat_lint.report.styled import Line, counted
from compat_lint.source import one_line
from compat_lint.versions import Version, show, successor

BAR_WIDTH = 30
MAX_CODE_WIDTH = 70


class Step(NamedTuple):
    """What a floor frees, counting from the oldest version."""

    subject: str
    floor: Version
    checks: int
    lines: int


def steps(
    project: Project, checks: Sequence[Check], wants: Callable[[str], bool]
) -> Iterator[Step]:
    for subject in project.settings.subjects:
        ours = [check for check in checks if check.subject == subject and not check.is_guard]
        floor = project.floor_of.get(subject)
        turns = {edge for check in ours for edge in check.edges[:2]}
        # A check that tells a release from its nightlies is freed only by the next one.
        edges = {*turns, *(successor(edge[:2]) for edge in turns)}
        edges = {edge for edge in edges if not floor or edge > floor}
        previous = 0
        for future in sorted({*edges, *([floor] if floor else [])}):
            plan = Plan(project, {subject: future}, wants)
            freed = sum(check in plan.gone or plan.verdicts[check].is_settled for check in ours)
            if freed > previous:
                yield Step(subject, future, freed, plan.dead_line_count())
            previous = freed


def true_on(check: Check) -> str:
    """The releases on which a check is true, in words."""
    space, likely = check.space, check.likely
    edges = space.edges(likely)
    ranges = []
    for low, high in zip([None, *edges], [*edges, None], strict=True):
        state = space.release(low or (space.axes[0][1] if space.subject.placeholder else 0,))
        if likely.true & state:
            bounds = [f">= {show(low)}"] if low else []
            bounds += [f"< {show(high)}"] if high else []
            ranges.append(", ".join(bounds) + (" (perhaps)" if likely.false & state else ""))
    if edges:
        return f"{check.subject} {' or '.join(ranges)}"
    if likely.true & likely.false & space.releases:
        return "unknown"
    return "every release" if ranges else "no release"


def _links(check: Check, project: Project) -> list[dict[str, object]]:
    links = {
        link: None for test in check.tests for link in test.via if link.path or not link.is_global
    }
    return [
        {
            "name": link.name,
            "path": shown(project.settings.root, link.path) if link.path else None,
            "line": link.lines[0] or None,
        }
        for link in links
    ]


def as_json(
    checks: Sequence[Check], future: Sequence[Step], project: Project, explain: bool
) -> str:
    entries = [
        {
            "subject": check.subject,
            "language": check.chain.file.language,
            "path": shown(project.settings.root, check.path),
            "line": check.span.line,
            "end_line": check.span.end_line,
            "threshold": version_or_null(check.threshold),
            "in_compat": check.chain.file.in_compat,
            "annotated": check.is_annotated,
            "guard": check.is_guard,
            "on": _is_on(check.subject, project),
            **({"true_on": true_on(check), "via": _links(check, project)} if explain else {}),
        }
        for check in checks
    ]
    floors = [{**step._asdict(), "floor": show(step.floor)} for step in future]
    return to_json(checks=entries, floors=floors)


def text(
    checks: Sequence[Check], future: Sequence[Step], project: Project, explain: bool
) -> Iterator[Line]:
    for path, group in groupby(checks, lambda check: check.path):
        yield [(shown(project.settings.root, path), "bold")]
        for check in group:
            code = one_line(project.text_at(path, check.span))
            code = code if len(code) <= MAX_CODE_WIDTH else code[: MAX_CODE_WIDTH - 3] + "..."
            version = f"{check.subject} {version_or_null(check.threshold) or '?'}"
            yield [
                (f"{check.span.line:>6}  ", "blue"),
                (f"{version:<13} ", "cyan"),
                code,
                (_remark(check), "yellow"),
            ]
            if explain:
                yield from _explanation(check, project)
    outside = sum(check.is_outside_compat for check in checks)
    if checks:
        yield []
    yield [f"{counted(len(checks), 'check')}, {outside:,} of them outside _compat."]
    if off := [name for name in _subjects(checks) if not _is_on(name, project)]:
        yield [f"`check` leaves out {', '.join(off)}, until `subjects` or --min names them."]
    yield from _chart(future, project)


def _subjects(checks: Sequence[Check]) -> list[str]:
    return sorted({check.subject for check in checks})


def _is_on(subject: str, project: Project) -> bool:
    """`list` reads every subject, and the other commands only these."""
    return subject in project.minimums or subject not in project.settings.named


def _remark(check: Check) -> str:
    if check.is_guard:
        return "  (guard)"
    return (
        "  (not annotated)"
        if check.chain.file.in_compat and check.edges and not check.is_annotated
        else ""
    )


def _explanation(check: Check, project: Project) -> Iterator[Line]:
    yield [(" " * 8 + "true on ", "dim"), true_on(check)]
    for link in _links(check, project):
        place = f"  {link['path']}:{link['line']}" if link["path"] else ""
        yield [(" " * 8 + "through ", "dim"), str(link["name"]), (place, "dim")]
    for proof in dict.fromkeys(map(project.proof_of, check.tests)):
        if isinstance(proof, Refusal):
            yield [(" " * 8 + "never pruned: ", "dim"), str(proof)]


def _chart(future: Sequence[Step], project: Project) -> Iterator[Line]:
    block = "█" if (sys.stdout.encoding or "").lower().startswith("utf") else "#"
    for subject, group in groupby(future, lambda step: step.subject):
        rows, floor = list(group), project.floor_of.get(subject)
        yield []
        yield [
            (f"What each {subject} floor frees", "bold"),
            f" (today's is {show(floor)})" if floor else "",
        ]
        for step in rows:
            bar = block * max(1, BAR_WIDTH * step.checks // rows[-1].checks)
            figures = f"{counted(step.checks, 'check')}, {counted(step.lines, 'line')}"
            yield [f"{show(step.floor):>8}  ", (f"{bar:<{BAR_WIDTH}}", "green"), f"  {figures}"]
