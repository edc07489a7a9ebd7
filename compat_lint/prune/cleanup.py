"""Run the steps of the Python cleanup, until none of them finds anything to do."""

from collections.abc import Callable
from itertools import cycle

from compat_lint.model.plan import Plan
from compat_lint.prune.fixes.python.cleanup import (
    definitions,
    exports,
    files,
    imports,
    marks,
    merging,
    patches,
    tests,
    wrappers,
)
from compat_lint.prune.fixes.python.cleanup.view import View
from compat_lint.prune.fixes.python.simplify import flags, run
from compat_lint.prune.history import History
from compat_lint.source import language_of

Step = Callable[[View], object]


def _simplify(view: View) -> None:
    run.simplify(view.history, run.PLAIN)


def _simplify_thoroughly(view: View) -> None:
    run.simplify(view.history, run.THOROUGH)


PLAIN: tuple[Step, ...] = (_simplify, imports.remove_unused, exports.remove_private_flags)
THOROUGH: tuple[Step, ...] = (
    _simplify_thoroughly,
    flags.fold_tests,
    patches.remove_unused_parameters,
    tests.delete_emptied_classes,
    wrappers.inline,
    imports.remove_unused,
    imports.remove_optional,
    exports.remove_flags,
    definitions.remove_orphaned,
    merging.merge_imports,
    files.delete_empty,
)


def clean_up(history: History) -> None:
    if history.cleaned == _state(history):
        return
    steps = THOROUGH if history.is_thorough else PLAIN
    idle = 0
    for step in cycle(steps):
        before, view = _state(history), View(history)
        step(view)
        view.commit()
        idle = idle + 1 if _state(history) == before else 0
        if idle == len(steps):
            break
    history.cleaned = _state(history)


def _state(history: History) -> tuple[int, int]:
    edits = sum(language_of(path) == "python" for path in history.workspace.edit_log)
    return edits, len(history.needless)


def settle_tests(history: History, plan: Plan) -> bool:
    """Remove the patches and marks that the floor settles. Whether a text changed."""
    view, project = View(history), plan.project
    marks.settle(view, plan)
    if project.inventory.patches:
        unpatched = project.after(project.inventory._replace(patches=()))
        ideal = Plan(unpatched, plan.floors, history.wants, is_thorough=True)
        patches.remove(view, dict(patches.settled_flags(view, ideal)))
    history.needless.update(flag for flag, _ in patches.settled_flags(view, plan))
    return bool(view.commit())
