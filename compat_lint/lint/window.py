"""Rules on the floor and the ceiling."""

from collections.abc import Callable, Iterator

from compat_lint.lint.findings import Finding, at_check, at_line, at_note
from compat_lint.model.plan import Plan, describe, show_lines
from compat_lint.model.project import Project
from compat_lint.versions import show


def stale_branch(project: Project) -> Iterator[Finding]:
    plan = Plan(project, project.floor_of, wants=lambda _: False)
    for check, verdict in plan.verdicts.items():
        if verdict.is_settled and not (check.is_guard or check in plan.guard_feeders):
            dead = plan.dead_lines_of(check)
            lines = show_lines(dead)
            fate = (
                f"{lines} {'is' if lines.startswith('line ') else 'are'} dead"
                if dead
                else "remove the check"
            )
            message = (
                f"{describe(verdict)} since the floor is {show(plan.floors[check.subject])}; {fate}"
            )
            yield at_check(check, "stale-branch", message)
    for note in plan.stale_orphans():
        message = (
            f"the annotation for {show(max(note.versions))} is outdated since the floor is "
            f"{show(plan.floors[note.subject])}; review the code below it, then delete it"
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


def outdated_guard(project: Project) -> Iterator[Finding]:
    """A guard that turns away the oldest versions should turn away all under the floor."""
    for check in project.checks:
        floor, admits, space = project.floor_of.get(check.subject), check.admits, check.space
        if floor and admits and check.edges and not any(test.names_floor for test in check.tests):
            under = admits & check.reach & space.releases & ~space.from_release(floor)
            if under and not admits & 1 and check.edges[0] < floor:
                message = (
                    f"the guard admits {show(space.release_at(under))}, "
                    f"but the floor is {show(floor)}; raise it"
                )
                yield at_check(check, "outdated-guard", message)
