"""What a comparison that tests the major and the minor separately is meant to test."""

from typing import NamedTuple

from compat_lint.model.checks import Check
from compat_lint.model.project import Project
from compat_lint.versions import Version


class Meaning(NamedTuple):
    """What a split comparison is meant to test, and a release on which it goes wrong."""

    version: Version
    is_upper_bound: bool
    wrong: Version


def meaning_of_split(project: Project, check: Check) -> Meaning | None:
    space = check.space
    repeated = space.repeats(check.likely, check.reach)
    if not repeated or any(test.is_lossy for test in check.tests):
        return None
    level = len(repeated) - 1
    turns = [
        edge for edge in space.edges(check.likely, check.reach) if edge[level:] == repeated[level:]
    ]
    is_early, is_late = turns[0][0] == 0, turns[-1][level - 1] == space.axes[level - 1][-1]
    if is_early and is_late:  # no major is named at all
        meant = (project.floor_of.get(check.subject, (1,))[0], *repeated[1:])
    else:
        meant = turns[0] if is_late else turns[-1]
    wrong = (
        (*meant[: level - 1], meant[level - 1] + 1, 0) if is_late else (meant[0] - 1, *meant[1:])
    )
    return Meaning(meant, not check.likely.true & space.release(meant), wrong)
