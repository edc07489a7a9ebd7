"""Record the new floor, and say where that could not be done."""

from collections.abc import Iterator, Sequence

from compat_lint.driver.leftovers import Leftover
from compat_lint.fixes.floor import raised_requirement, raised_value
from compat_lint.model.floors import Declared
from compat_lint.model.project import Project
from compat_lint.versions import show


def finish(project: Project, raised: Sequence[Declared]) -> tuple[list[str], list[Leftover]]:
    """What was raised, in words, and what was not. `project` is the one on disk."""
    done = [
        f"Raised {d.label} to {d.subject} {show(raised_value(project, d) or ())}." for d in raised
    ]
    return done, list(_unraised(project, raised))


def _unraised(project: Project, raised: Sequence[Declared]) -> Iterator[Leftover]:
    done = {declared.identity for declared in raised}
    for declared in project.floors.declared:
        if not (floor := raised_value(project, declared)):
            continue
        line = project.workspace.moved(declared.path, declared.line)
        if declared.kind == "dependency":
            is_ours = project.settings.subjects[declared.subject].is_named_by
            for text in filter(is_ours, project.settings.dependencies):
                if not raised_requirement(text, floor):
                    message = f"the dependency {text} excludes {show(floor)}, so it stays; edit it"
                    yield Leftover("floor", declared.path, line, message)
        elif declared.identity not in done:
            message = f"{declared.label} could not be raised to {show(floor)}; edit it"
            yield Leftover("floor", declared.path, line, message)
