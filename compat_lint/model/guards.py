"""The guards that still admit a dropped release."""

from collections.abc import Iterator

from compat_lint.model.checks import Check
from compat_lint.model.findings import Finding, at_check
from compat_lint.model.project import Project
from compat_lint.versions import Version, show


def admitted_under_the_floor(project: Project, check: Check) -> Version | None:
    """The oldest release that a guard lets pass although it is dropped."""
    floor = project.support(check.path, project.floor_of).floors.get(check.subject)
    admits, space = check.admits, check.space
    if not (floor and admits and check.edges) or any(test.names_floor for test in check.tests):
        return None
    under = admits & check.reach & space.from_release(check.edges[0]) & ~space.from_release(floor)
    return space.release_at(under) if under and not admits & 1 and check.edges[0] < floor else None


def outdated_guard(project: Project) -> Iterator[Finding]:
    """A guard that turns away the oldest versions should turn away all under the floor."""
    for check in project.checks:
        if oldest := admitted_under_the_floor(project, check):
            floor = project.support(check.path, project.floor_of).floors[check.subject]
            message = f"the guard admits {show(oldest)}, but the floor is {show(floor)}; raise it"
            yield at_check(check, "outdated-guard", message)
