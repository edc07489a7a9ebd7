"""Run the steps of the Python cleanup, until none of them finds anything to do."""

from collections.abc import Callable
from itertools import cycle

from compat_lint.model.plan import Plan
from compat_lint.prune.fixes.python.cleanup import (
    constants,
    definitions,
    files,
    flags,
    imports,
    keywords,
    litter,
    marks,
    merging,
    patches,
    tests,
    variables,
    wrappers,
)
from compat_lint.prune.fixes.python.cleanup.view import History, View
from compat_lint.prune.python_edits import Job, edit_all

Step = Callable[[View], object]

PLAIN: tuple[Step, ...] = (
    litter.tidy,
    variables.remove_unread,
    imports.remove_unused,
    flags.remove_constant,
)
THOROUGH: tuple[Step, ...] = (
    variables.remove_overwritten,
    keywords.collapse,
    constants.inline,
    patches.remove_unused_parameters,
    tests.delete_emptied_classes,
    wrappers.inline,
    *PLAIN,
    definitions.remove_orphaned,
    merging.merge_imports,
    files.delete_empty,
)


def clean_up(history: History) -> None:
    if history.cleaned == (history.workspace.drafts, history.needless):
        return
    steps = THOROUGH if history.is_thorough else PLAIN
    view, idle = View(history), 0
    for step in cycle(steps):
        needless = len(history.needless)
        step(view)
        if _apply(view):
            view, idle = View(history), 0
        elif (idle := idle + 1 if needless == len(history.needless) else 0) == len(steps):
            break
    history.cleaned = {**history.workspace.drafts}, {*history.needless}


def settle_tests(history: History, plan: Plan) -> bool:
    """Remove the patches and marks that the floor settles. Whether a text changed."""
    view, project = View(history), plan.project
    marks.settle(view, plan)
    if project.inventory.patches:
        unpatched = project.after(project.inventory._replace(patches=()))
        ideal = Plan(unpatched, plan.floors, history.wants, is_thorough=True)
        patches.remove(view, dict(patches.settled_flags(view, ideal)))
    history.needless.update(flag for flag, _ in patches.settled_flags(view, plan))
    return _apply(view)


def _apply(view: View) -> bool:
    """What cannot be done safely is harmless, and stays. Whether a text changed."""
    history, workspace, done = view.history, view.workspace, set(view.deleted)
    jobs = (
        Job(path, view.modules.source(path), changes, history.is_thorough)
        for path, changes in view.changes.items()
        if changes.lines()
    )
    results = edit_all(list(jobs), history.jobs)
    for path, result in results.items():
        source = view.modules.source(path)
        if result.text != source.text:
            history.settled[path].update(
                workspace.origin(path, n) for n in view.changes[path].lines()
            )
            workspace.edit(path, source, *result)
            done.add(path)
    for path in view.deleted:
        workspace.delete(path)
    history.removed += [each for each in dict.fromkeys(view.removed) if each.path in done]
    view.changes.clear()
    view.removed.clear()
    return bool(done)
