"""Rules on the floor and the ceiling."""

from collections.abc import Callable, Iterator

from compat_lint.model.findings import Finding, at_check, at_line, at_note
from compat_lint.model.items import describe
from compat_lint.model.lines import show_lines
from compat_lint.model.plan import Plan
from compat_lint.model.project import Project
from compat_lint.refusals import Obstacle
from compat_lint.versions import show


def stale_branch(project: Project) -> Iterator[Finding]:
    plan = Plan(project, project.floor_of)
    for check, verdict in plan.verdicts.items():
        left = plan.left.get(check)
        if verdict.is_settled and not (
            left and left.obstacle in (Obstacle.GUARD, Obstacle.GUARD_NEEDS)
        ):
            dead = plan.dead_lines_of(check)
            lines = show_lines(dead)
            fate = (
                f"{lines} {'is' if lines.startswith('line ') else 'are'} dead"
                if dead
                else "remove the check"
            )
            message = f"{describe(verdict, plan.judge.floor_of(check))}; {fate}"
            if left and check not in plan.gone and not plan.is_meant_to_stay(check):
                message += f"; `prune` leaves it to you: {left}"
            yield at_check(check, "stale-branch", message)
    for note in plan.stale_orphans():
        floor = plan.judge.support(note.path).floors[note.subject]
        message = (
            f"the annotation for {show(max(note.versions))} is outdated since the floor is "
            f"{show(floor)}; review the code below it, then delete it"
        )
        yield at_note(note, "stale-branch", message)


def beyond_ceiling(project: Project) -> Iterator[Finding]:
    """A check for a version that nobody builds has never been tested."""
    ceiling = project.window(project.primary).ceiling
    for check in project.checks:
        if (
            ceiling
            and check.subject == project.primary
            and check.threshold
            and check.threshold[:2] > ceiling
            and not project.nested_around(check.path)
        ):
            message = (
                f"{show(check.threshold)} is above the newest built version, "
                f"{show(ceiling)}; add it to the matrix"
            )
            yield at_check(check, "beyond-ceiling", message)


def floor_mismatch(project: Project, wants: Callable[[str], bool]) -> Iterator[Finding]:
    floors = project.floors
    for subject in filter(floors.disagree, project.settings.subjects):
        sources = floors.of(subject)
        first = sources[0].version
        odd = min(
            sources,
            key=lambda d: (not wants(d.path), d.version[: len(first)] == first[: len(d.version)]),
        )
        message = f"the floors of {subject} disagree: {floors.describe(subject)}; make them equal"
        yield at_line(odd.path, odd.line, "floor-mismatch", message, subject)
