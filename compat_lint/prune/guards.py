"""Raise the guards that admit dropped versions, and keep what a new analysis confirms."""

from collections.abc import Callable, Mapping

from compat_lint.model.checks import Check
from compat_lint.model.guards import admitted_under_the_floor
from compat_lint.model.project import Project
from compat_lint.model.support import Support
from compat_lint.prune.fixes import guards
from compat_lint.prune.history import History
from compat_lint.versions import Version, show


def raise_guards(
    history: History,
    floors: Mapping[str, Version],
    is_chosen: Callable[[Check], bool] = lambda _: True,
) -> list[str]:
    """What was raised, in words."""
    session = history.session
    start = session.checkpoint()
    project = start.project
    due = {
        check: found
        for check in project.checks
        if check.subject in floors and admitted_under_the_floor(project, check)
        if is_chosen(check) and not project.nested_around(check.path)
        if not any("outdated-guard" in each.rules for each in project.suppressions_of(check))
        if (found := list(guards.edits(project, check, floors[check.subject])))
        if all(history.wants(path) for path, _ in found)
    }
    while due:
        transaction = history.transaction()
        for path, edit in {pair for pairs in due.values() for pair in pairs}:
            transaction.replace(path, [edit])
        transaction.commit()
        after = session.project
        if not (failed := [c for c in due if not _is_raised(c, after, floors[c.subject])]):
            for check in due:
                line = history.workspace.origin(check.path, check.span.line)
                history.settled[check.path].add(line)
            return [
                f"Raises the guard in {c.path} to {c.subject} {show(floors[c.subject])}."
                for c in due
            ]
        due = {check: pairs for check, pairs in due.items() if check not in failed}
        session.roll_back(start)
    return []


def _is_raised(old: Check, project: Project, floor: Version) -> bool:
    """Whether a guard now turns at the floor, and admits every supported build that it did."""
    support = project.support(old.path, project.floor_of)
    for new in project.checks_in.get(old.path, ()):
        if (new.span.line, new.subject, new.edges[:1]) == (old.span.line, old.subject, (floor,)):
            lost = (_rejected(check, floor, support) for check in (old, new))
            return new.edges[1:] == old.edges[1:] and next(lost) == next(lost)
    return False


def _rejected(check: Check, floor: Version, support: Support) -> set[str]:
    """The kinds of build of the floor's release that a guard may turn away.

    One without the subject counts too, since the guard may then see a default.
    """
    space, admits, nightlies = check.space, check.admits or 0, not support.released_only
    rejects = check.likely.false if admits == check.likely.true else check.likely.true
    present, every = (
        space.supported(floor, nightlies=nightlies, missing=missing) for missing in (False, True)
    )
    builds = {s: space.builds(space.release(floor), [s]) & present for s in space.subject.stages}
    builds["absent"] = 0 if check.subject in support.always_present else every & ~present
    return {kind for kind, states in builds.items() if states & check.reach & rejects}
