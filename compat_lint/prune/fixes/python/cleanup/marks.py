"""Marks that the floor settles: one that never applies goes, and so does a test that never runs."""

import ast
import re
from collections.abc import Iterator

from compat_lint.frontends.python.marks import MARKS, condition_in
from compat_lint.index.python.resolver import Global
from compat_lint.index.python.scopes import Function, Import, dotted_name
from compat_lint.model.checks import Chain
from compat_lint.model.plan import Plan
from compat_lint.prune.fixes.python.cleanup import ranges, tests
from compat_lint.prune.fixes.python.cleanup.view import Spot, View, code_of


def settle(view: View, plan: Plan) -> None:
    """The plan must be that of the texts in the view."""
    for chain in plan.project.chains:
        path, kind = chain.file.path, chain.site.kind
        if chain.file.language != "python" or not view.may_edit(path):
            continue
        if (value := plan.outcome(chain)) is None:
            continue
        module = view.modules.load(path)
        if kind == "if":
            _early_exit(view, chain, value)
        elif kind == "range":
            ranges.settle(view, plan, chain)
        elif (spot := Spot.at(module, chain.site.span)) and kind == "requirement":
            _requirement(view, spot, value)
        elif spot and (mark := _mark_around(view, spot)):
            assert isinstance(mark.node, ast.Call)
            name = view.resolver.qualified(mark.node.func, mark.scope)
            if view.is_inert_mark(mark.node, mark.scope):
                applies = value != (name == "unittest.skipUnless")
                if not (applies and name.endswith("xfail")):
                    _settle(view, mark, applies)


def _mark_around(view: View, spot: Spot) -> Spot | None:
    """The call that a site is, or is the condition of."""
    parent = spot.parents[spot.node]
    for node in (spot.node, parent, spot.parents.get(parent)):
        if isinstance(node, ast.Call) and view.resolver.qualified(node.func, spot.scope) in MARKS:
            is_ours = spot.node in (node, condition_in(node))
            return spot._replace(node=node) if is_ours else None
    return None


def _requirement(view: View, spot: Spot, skips: bool) -> None:
    """The site is a call of the project's own decorator, or one of its keyword arguments."""
    argument = spot.parents[spot.node]
    call = spot.parents.get(argument)
    if skips and isinstance(spot.node, ast.Name | ast.Attribute):
        return  # only its definition tells whether the test is off for now
    if not isinstance(argument, ast.keyword) or isinstance(spot.node, ast.Call):
        _settle(view, spot, skips)
    elif isinstance(call, ast.Call) and skips:
        _settle(view, spot._replace(node=call), skips)
    elif isinstance(call, ast.Call):
        gone = view.changes[spot.module.path].items
        # The last argument waits for the next round, in which the whole call goes.
        if call.args or sum(spot.module.span(k.value) not in gone for k in call.keywords) > 1:
            view.remove_item(spot.module, spot.node)


def _settle(view: View, mark: Spot, applies: bool) -> None:
    if applies and tests.is_for_now(mark.module, mark.node):
        return
    for spot in _applications(view, mark):
        if not applies:
            _unmark(view, spot)
        elif not tests.is_for_now(spot.module, spot.node):
            _delete_marked(view, spot)


def _applications(view: View, mark: Spot) -> Iterator[Spot]:
    """A mark itself, or the uses of the name that it is given."""
    match mark.statement:
        case ast.Assign([ast.Name(name)], value) if value is mark.node and name != "pytestmark":
            if mark.scope.parent or len(mark.scope.bindings[name]) > 1:
                return
            (uses,) = view.users.everywhere([named := Global(mark.module.path, name)]).values()
            if not all(use.is_plain for use in uses):
                return
            view.history.needless.add(named)
            for found in (use.reference for use in uses if view.may_edit(use.path)):
                if found and isinstance(found.node, ast.Name | ast.Attribute):
                    targets = set(view.resolver.resolve(found.node, found.scope))
                    if targets == {named}:
                        yield Spot.of(found.scope.module, found.node)
        case _:
            yield mark


def _holder(spot: Spot) -> tuple[ast.AST, ast.expr]:
    """What a mark is given to, and the mark or the list that it is in."""
    parent = spot.parents[spot.node]
    is_listed = isinstance(parent, ast.List | ast.Tuple)
    return (
        (spot.parents[parent], parent)
        if isinstance(parent, ast.expr) and is_listed
        else (parent, spot.node)
    )


def _unmark(view: View, spot: Spot) -> None:
    module, (holder, whole) = spot.module, _holder(spot)
    if spot.is_decorator:
        view.remove_item(module, spot.node)
        return
    is_module_mark = (
        isinstance(holder, ast.Assign) and dotted_name(holder.targets[0]) == "pytestmark"
    )
    is_parameter = isinstance(holder, ast.keyword) and holder.arg == "marks"
    if not (is_module_mark or is_parameter):
        return
    if whole is not spot.node:
        view.remove_item(module, spot.node)
        gone = view.changes[module.path].items
        if not gone.issuperset(map(module.span, getattr(whole, "elts", ()))):
            return
    if is_parameter and (code := _bare_case(spot, holder)):
        view.replace(module, _case(spot, holder), code)
    elif is_parameter:
        view.remove_item(module, whole)
    elif len(spot.scope.bindings["pytestmark"]) == 1 == module.source.text.count("pytestmark"):
        view.remove(module, spot.statement)


def _case(spot: Spot, marks: ast.AST) -> ast.Call:
    call = spot.parents[marks]
    assert isinstance(call, ast.Call)
    return call


def _parametrize(spot: Spot, case: ast.Call) -> ast.Call | None:
    """The `parametrize` whose list a `pytest.param` stands in."""
    cases = spot.parents[case]
    call = spot.parents.get(cases)
    is_listed = isinstance(cases, ast.List | ast.Tuple) and dotted_name(case.func).endswith("param")
    is_ours = isinstance(call, ast.Call) and dotted_name(call.func).endswith(".parametrize")
    return call if isinstance(call, ast.Call) and is_listed and is_ours else None


def _bare_case(spot: Spot, marks: ast.AST) -> str:
    """The values of a `pytest.param` that has nothing but its marks, as a plain case."""
    case = _case(spot, marks)
    if not (call := _parametrize(spot, case)) or case.keywords != [marks] or not case.args:
        return ""
    codes = [code_of(spot.module, arg) for arg in case.args]
    is_short = not re.search(r"[\n#]|^\*", code_of(spot.module, case) + codes[0])
    if len(codes) > 1:
        return f"({', '.join(codes)})" if is_short else ""
    names = getattr(call.args[0], "value", None) if call.args else None
    return codes[0] if is_short and isinstance(names, str) and "," not in names else ""


def _delete_marked(view: View, spot: Spot) -> None:
    holder, _ = _holder(spot)
    if spot.is_decorator:
        doomed = [spot.statement]
    elif isinstance(holder, ast.Assign) and dotted_name(holder.targets[0]) == "pytestmark":
        is_sure = holder in spot.scope.node.body and len(spot.scope.bindings["pytestmark"]) == 1
        doomed = [node for node in spot.scope.node.body if is_sure and tests.is_test(node)]
        is_idle = not (spot.scope.parent or tests.may_hold_tests(spot.scope))
        if is_sure and is_idle and spot.module.path in view.history.settled:
            view.remove(spot.module, holder)
    elif isinstance(holder, ast.keyword) and holder.arg == "marks":
        _delete_case(view, spot, _case(spot, holder))
        return
    else:
        return
    for node in doomed:
        if tests.can_delete(view, node, spot.scope):
            tests.delete(view, node, spot.scope)


def _delete_case(view: View, spot: Spot, case: ast.Call) -> None:
    """With its entry in `ids`. The test goes with its last case."""
    if not (call := _parametrize(spot, case)) or call.args[2:]:
        return
    module, cases = spot.module, vars(spot.parents[case])["elts"]
    if {*map(module.span, cases)} <= {*view.changes[module.path].items, module.span(case)}:
        is_applied = spot._replace(node=call).is_decorator
        if is_applied and tests.can_delete(view, spot.statement, spot.scope):
            tests.delete(view, spot.statement, spot.scope)
        return
    is_counted = not any(isinstance(each, ast.Starred) for each in cases)
    for ids in (keyword.value for keyword in call.keywords if keyword.arg in ("ids", None)):
        if isinstance(ids, ast.List | ast.Tuple) and is_counted and len(ids.elts) == len(cases):
            view.remove_item(module, ids.elts[cases.index(case)])
        elif not (isinstance(ids, ast.Lambda) or dotted_name(ids) in ("str", "repr")):
            return
    view.remove_item(module, case)
    name = f"{getattr(spot.statement, 'name', '')}[{', '.join(map(ast.unparse, case.args))}]"
    view.report("test", name, module.path, case.lineno)


def _early_exit(view: View, chain: Chain, value: bool) -> None:
    """A test that begins with `if NEW: pytest.skip(...)`."""
    site, module = chain.site, view.modules.load(chain.file.path)
    scope = module.scope.innermost(site.span.line)
    if not (value and site.arms[0].skips and isinstance(scope.node, Function) and scope.parent):
        return
    body = scope.node.body[ast.get_docstring(scope.node) is not None :]
    first = next(node for node in body if not isinstance(node, Import))
    is_first = first.lineno == site.span.line and isinstance(first, ast.If)
    if (
        is_first
        and not tests.is_for_now(module, first)
        and tests.can_delete(view, scope.node, scope.parent)
    ):
        tests.delete(view, scope.node, scope.parent)
