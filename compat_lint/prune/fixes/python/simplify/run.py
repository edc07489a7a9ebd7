"""Run the rules to a fixed point."""

from collections.abc import Callable, Sequence

from compat_lint.prune.fixes.python.cleanup.scopes import ChangedScope, changed_scopes
from compat_lint.prune.fixes.python.cleanup.view import View
from compat_lint.prune.fixes.python.simplify import conditions, keywords, shells, stores, values
from compat_lint.prune.history import History

Rule = Callable[[View, ChangedScope], None]

# These keep behaviour and every public name.
PLAIN: tuple[Rule, ...] = (
    conditions.fold_known,
    conditions.drop_constant_operands,
    stores.remove_unread,
    stores.remove_overwritten,
    shells.remove_idle,
)
THOROUGH: tuple[Rule, ...] = (
    *PLAIN,
    shells.remove_idle_updates,
    keywords.collapse,
    values.inline_variables,
    values.inline_parameters,
    shells.remove_empty_constructor,
)


def simplify(history: History, rules: Sequence[Rule]) -> None:
    """Each rule sees each text once. In one pass, a file gets the edits of one rule."""
    while True:
        view = View(history)
        for old, new in view.edited():
            for rule in rules[history.simplified[new] :]:
                history.simplified[new] += 1
                for scope in changed_scopes(old, new):
                    rule(view, scope)
                if view.edits_in(new.path):
                    break
        if not any(map(view.edits_in, view.workspace.drafts)):
            return
        view.commit()
