"""Cut the sites that hold an expression whose value is known, as those of a check are cut."""

import ast
from collections.abc import Iterator, Mapping

from compat_lint.facts import Cond, Proof, Span, Test
from compat_lint.frontends.python.conditions import Conditions
from compat_lint.frontends.python.sites import SiteFinder
from compat_lint.frontends.python.statements import Env
from compat_lint.frontends.python.tracking import Tracker
from compat_lint.index.python.scopes import Module, Scope
from compat_lint.model.reduction import Cut, Fold, Reducer
from compat_lint.prune.fixes.python.cleanup.view import View
from compat_lint.refusals import RefusedError


class _Known(Conditions):
    """Conditions in which the only tests are the expressions with a known value."""

    def __init__(self, view: View, module: Module, values: Mapping[Span, bool]) -> None:
        offsets = sorted(module.source.offsets(span)[0] for span in values)
        super().__init__(Tracker(view.reader.interpreter, module, offsets), view.reader.prover, {})
        self.values = values

    def _tree(self, node: ast.expr, scope: Scope, shadowed: Env) -> Cond:
        test = self._test(node, scope, shadowed)
        return self.leaf(node, test) if test else super()._tree(node, scope, shadowed)

    def _test(self, node: ast.expr, scope: Scope, shadowed: Env) -> Test | None:
        if self.module.span(node) not in self.values:
            return None
        is_hidden = any(
            isinstance(each, ast.Name) and each.id in shadowed for each in ast.walk(node)
        )
        return None if is_hidden else Test("", Proof(self.module.path, node.lineno))


def folded(view: View, module: Module, values: Mapping[Span, bool]) -> Iterator[Cut]:
    """A guard stays, and so does a variable that is only passed on."""
    sites = (
        SiteFinder(_Known(view, module, values), view.reader.build_scripts).sites if values else ()
    )
    for site in sites:
        leaves = (leaf for cond in site.conds() for leaf in cond.leaves())
        folds = [Fold(leaf, values[leaf.span], ()) for leaf in leaves if leaf.test]
        is_bare = (
            site.kind == "value" and module.source.slice(site.span).replace(".", "_").isidentifier()
        )
        if folds and not is_bare and not any(arm.stops for arm in site.arms):
            try:
                reducer = Reducer(folds, lambda test: test.proof, False, view.history.is_thorough)
                yield reducer.site(site, set())
            except RefusedError:
                continue
