"""The edits for settled feature probes."""

import ast
import keyword
import re
from typing import NamedTuple

from compat_lint.facts import Arm, Site, Span
from compat_lint.index.python.flow import is_handled
from compat_lint.index.python.scopes import Import, Module, dotted_name
from compat_lint.model.changes import Changes
from compat_lint.model.reduction import Cut
from compat_lint.prune.fixes.python.cleanup.view import Spot, View, start_in


class Rewrite(NamedTuple):
    """`spans` are the probes that go. Without `changes`, the cut is the edit.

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
    """A `try` around imports gives way to the side that runs."""
    position = module.position(module.source.offsets(span)[0])
    node = [*module.statements_at([position])][-1][0]
    if not isinstance(node, ast.Try) or node.finalbody:
        return None
    handler, changes = node.handlers[0], Changes()
    if succeeds:
        dropped = module.span(handler, node.handlers[-1])
    elif len(node.body) == len(node.handlers) == 1 and not (handler.name or node.orelse):
        dropped = module.span(node.body[0])
        if any(isinstance(each, ast.Raise) for each in ast.walk(handler)):
            return None
    else:
        return None
    changes.unwrapped[start_in(module, node)] = "body" if succeeds else "handler"
    return _dropping(span, module.span(node), [dropped], changes)
