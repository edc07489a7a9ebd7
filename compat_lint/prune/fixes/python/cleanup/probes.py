"""The edits for settled feature probes, and for the flags that they leave constant."""

import ast
import keyword
import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from compat_lint.facts import Arm, Proof, Site, Span, Test
from compat_lint.frontends.python.conditions import Conditions
from compat_lint.frontends.python.sites import SiteFinder
from compat_lint.frontends.python.statements import Env
from compat_lint.frontends.python.tracking import Tracker
from compat_lint.index.python.flow import is_handled
from compat_lint.index.python.scopes import Import, Module, Scope, dotted_name, end_of
from compat_lint.model.changes import Changes
from compat_lint.model.reduction import Cut, Fold, Reducer
from compat_lint.prune.fixes.python.cleanup.view import Spot, View, start_in
from compat_lint.refusals import RefusedError


class Rewrite(NamedTuple):
    """`spans` are the probes and flags that go. Without `changes`, the cut is the edit.

    With them, it only says which code is dropped.
    """

    spans: tuple[Span, ...]
    cut: Cut
    changes: Changes | None = None


def root_name(node: ast.expr) -> str:
    return dotted_name(node).partition(".")[0]


def is_probe_of(view: View, spot: Spot, name: str) -> bool:
    """Whether a call is the built-in, on a name that nothing but an import of the subject binds."""
    match spot.node:
        case ast.Call(function, [owner, ast.Constant(str(member)), *_], []):
            root, qualified = root_name(owner), view.resolver.qualified
            home = spot.scope.home_of(root)
            return (
                qualified(function, spot.scope) in ("builtins.hasattr", "builtins.getattr")
                and f"{qualified(owner, spot.scope)}.{member}" == name
                and all(isinstance(node, Import) for node in view.modules.bindings(home, root))
                and root not in (*home.parameters, *spot.module.outer_writes)
                and not is_handled(spot.node, spot.scope)
            )
    return False


class _Settled(Conditions):
    """Conditions in which the only tests are the expressions with a known value."""

    def __init__(self, view: View, module: Module, values: Mapping[Span, bool]) -> None:
        offsets = sorted(module.source.offsets(span)[0] for span in values)
        super().__init__(Tracker(view.reader.interpreter, module, offsets), view.reader.prover, {})
        self.values = values

    def _test(self, node: ast.expr, scope: Scope, shadowed: Env) -> Test | None:
        is_settled = self.module.span(node) in self.values and root_name(node) not in shadowed
        return Test("", Proof(self.module.path, node.lineno)) if is_settled else None


def folded(view: View, module: Module, values: Mapping[Span, bool]) -> Iterator[Rewrite]:
    """The sites that hold these expressions, reduced. A guard stays."""
    for site in SiteFinder(_Settled(view, module, values), view.reader.build_scripts).sites:
        leaves = [leaf for cond in site.conds() for leaf in cond.leaves() if leaf.span in values]
        folds = [Fold(leaf, values[leaf.span], ()) for leaf in leaves if leaf.test]
        if folds and not any(arm.stops for arm in site.arms):
            try:
                cut = Reducer(folds, lambda test: test.proof, False, True).site(site, set())
            except RefusedError:
                continue
            yield Rewrite(tuple(fold.cond.span for fold in folds), cut)


def _dropping(span: Span, whole: Span, dropped: list[Span], changes: Changes) -> Rewrite:
    site = Site("if", whole, tuple(Arm(None, each, each) for each in dropped))
    return Rewrite((span,), Cut(site, (), {}), changes)


def without_default(view: View, spot: Spot, is_present: bool) -> Rewrite | None:
    """`getattr(torch, "name", default)` becomes `torch.name`, or else the default."""
    module = spot.module
    match spot.node:
        case ast.Call(_, [owner, ast.Constant(str(member)), default]):
            is_plain = not (keyword.iskeyword(member) or re.fullmatch(r"__\w*(?<!__)", member))
            if is_plain and view.is_inert(default, spot.scope):
                code = f"{dotted_name(owner)}.{member}" if is_present else ast.unparse(default)
                span = module.span(spot.node)
                return _dropping(span, span, [], Changes(expressions={span: code}))
    return None


def unwrapped(module: Module, span: Span, succeeds: bool) -> Rewrite | None:
    """A `try` around imports gives way to the side that runs, if that is plain statements."""
    position = module.position(module.source.offsets(span)[0])
    node = [*module.statements_at([position])][-1][0]
    if not isinstance(node, ast.Try) or node.finalbody:
        return None
    handler = node.handlers[0]
    if succeeds:
        blocks, dropped = [node.body, node.orelse], module.span(handler, node.handlers[-1])
    elif len(node.body) == 1 and not handler.name:
        blocks, dropped = [handler.body], module.span(node.body[0])
    else:
        return None
    kept = [each for block in blocks for each in block]
    is_plain = all(
        isinstance(each, Import | ast.Assign | ast.AnnAssign | ast.Pass) for each in kept
    )
    codes = [_with_comments(module, each) for each in kept if not isinstance(each, ast.Pass)]
    if not is_plain or not (succeeds or (len(node.handlers) == 1 and not node.orelse)):
        return None
    changes = Changes(statements={start_in(module, node)})
    changes.inserted[start_in(module, node)] += codes
    return _dropping(span, module.span(node), [dropped], changes)


def _with_comments(module: Module, node: ast.stmt) -> str:
    """A statement's code, with the comments above and beside it if it has its lines to itself."""
    source, span = module.source, module.span(node)
    first, last = node.lineno, end_of(node)[0]
    after = source.line(last)[span.end_column - 1 :].strip()
    texts = (each for each in ast.walk(node) if isinstance(each, ast.Constant | ast.JoinedStr))
    has_long_text = any(text.lineno < end_of(text)[0] for text in texts)  # whose margin must stay
    if has_long_text or source.line(first)[: span.column - 1].strip() or after[:1] not in ("", "#"):
        return source.slice(span)
    while source.line(first - 1).lstrip().startswith("#"):
        first -= 1
    return textwrap.dedent("\n".join(map(source.line, range(first, last + 1))))
