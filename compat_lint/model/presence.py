"""The parts of a check that, from the floor up, only tell whether the subject is there."""

import re
from collections.abc import Iterator

from compat_lint.config.subjects import PACKAGE
from compat_lint.facts import Cond, Respelt, Test, compares
from compat_lint.model.checks import Check
from compat_lint.model.project import Project


def presence_tests(project: Project, check: Check, cond: Cond, supported: int) -> Iterator[Respelt]:
    """The largest such parts, each with the code that tests the presence alone."""
    if not compares(cond):
        return
    if respelt := _respelt(project, check, cond, supported):
        yield respelt
    else:
        for part in cond.parts:
            yield from presence_tests(project, check, part, supported)


def _keeps_errors(test: Test) -> bool:
    """A mark without its bound still runs, so it still fails if it misses a package of its own."""
    if test.without_bound and test.table:
        return "E" not in test.table.cells
    return not test.may_raise


def _respelt(project: Project, check: Check, cond: Cond, supported: int) -> Respelt | None:
    tests, space = cond.tests(), check.space
    if not all(project.logic.is_proved(test) and _keeps_errors(test) for test in tests):
        return None
    groups = {group for test in tests if test.table for group in test.table.groups}
    if len(groups) != 1:
        return None
    there = supported & space.with_group(group := groups.pop())
    true, false, _ = project.logic.truth(cond, check.subject)
    sides = true & supported, false & supported
    is_true_if_there = sides == (there, supported & ~there)
    if there == supported or not (is_true_if_there or sides == (supported & ~there, there)):
        return None
    if group == PACKAGE:
        return cond.test.without_bound if cond.test else None
    if check.chain.site.kind != "directive":
        return None
    code = project.text_at(check.path, cond.span)
    spelt = [name for name in re.findall(r"\w+", code) if space.subject.group_of(name) == group]
    if not spelt or re.search(r"/[/*]", code):
        return None
    return Respelt(
        cond.span, f"defined({spelt[0]})" if is_true_if_there else f"!defined({spelt[0]})"
    )
