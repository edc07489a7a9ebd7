"""The bodies of one function for ranges of versions, as under `@implement_for("torch", "2.3")`."""

import ast

from compat_lint.index.python.scopes import Function, Scope
from compat_lint.model.checks import Chain
from compat_lint.model.plan import Plan
from compat_lint.prune.fixes.python.cleanup.view import View


def settle(view: View, plan: Plan, chain: Chain) -> None:
    """A body for dropped releases goes. The decorator of the only one that is left goes too."""
    module, line = view.modules.load(chain.file.path), chain.site.span.line
    function, scope = list(module.statements_at([(line, chain.site.span.column)]))[-1]
    if not isinstance(function, Function):
        return
    ranges: dict[object, Chain] = {
        other.site.span: other
        for other in plan.project.chains
        if other.file is chain.file and other.site.kind == "range"
    }
    found = [_range_of(body, scope, ranges) for body in scope.bindings[function.name]]
    bodies = [pair for pair in found if pair]
    subjects = {check.subject for _, other in bodies for check in other.checks}
    if len(bodies) < len(found) or len(subjects) > 1:
        return
    live = [(decorator, other) for decorator, other in bodies if plan.outcome(other) is not True]
    if plan.outcome(chain) and live:
        view.remove(module, function)
    elif len(bodies) == 1 == len(live) and subjects <= plan.project.settings.installed:
        view.remove_item(module, live[0][0])


def _range_of(
    body: ast.stmt, scope: Scope, ranges: dict[object, Chain]
) -> tuple[ast.expr, Chain] | None:
    decorators = getattr(body, "decorator_list", ()) if body in scope.node.body else ()
    found = [(d, ranges[span]) for d in decorators if (span := scope.module.span(d)) in ranges]
    return found[0] if len(found) == 1 else None
