"""Tests that patch a settled flag. A patch to its value goes, and so does a test of the other."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from compat_lint.index.python.reads import is_read
from compat_lint.index.python.references import Access, Reference
from compat_lint.index.python.resolver import Global
from compat_lint.index.python.scopes import Function, dotted_name, end_of, start_of
from compat_lint.model.plan import Plan
from compat_lint.prune.fixes.python.cleanup import tests
from compat_lint.prune.fixes.python.cleanup.scopes import changed_scopes
from compat_lint.prune.fixes.python.cleanup.view import Spot, View

Step = Callable[[], None]

ONE_CASE = re.compile(r"[\w.]+parametrize\('(\w+)', [\[(](True|False),?[\])]\)")
_PATCH = re.compile(r"(\w+\.)*patch(\.object)?|\w+\.setattr")
_TESTS_SOMETHING = re.compile(r"(?i)assert|raises|warns|deprecated_call|check|verif|compar|expect")
_FIXTURES = ("monkeypatch", "mocker")


def settled_flags(view: View, plan: Plan) -> Iterator[tuple[Global, bool]]:
    """The top-level names that have one value, which is that of a check."""
    for chain in plan.project.chains:
        path, site = chain.file.path, chain.site
        is_candidate = chain.file.language == "python" and site.kind == "value"
        if is_candidate and not site.in_function and view.may_edit(path):
            value = plan.outcome(chain)
            spot = Spot.at(view.modules.load(path), site.span) if value is not None else None
            match spot and not spot.scope.parent and spot.parents[spot.node]:
                case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                    if value is not None and len(view.modules.load(path).scope.bindings[name]) == 1:
                        yield Global(path, name), value


def remove(view: View, flags: dict[Global, bool]) -> None:
    """All the patches of a flag in one module go, or none: the code for the other value stays."""
    for flag, uses in view.users.everywhere(flags).items() if flags else ():
        groups: dict[str, dict[ast.AST, Reference]] = defaultdict(dict)
        for found in (use.reference for use in uses):
            if found and found.name and found.access is Access.WRITE:
                groups[".".join(found.owner.split(".")[-2:])][found.node] = found
        for owner, group in groups.items():
            steps = [_step(view, found, flags[flag]) for found in group.values()]
            for step in filter(None, steps) if owner and all(steps) else ():
                step()


def _step(view: View, found: Reference, settled: bool) -> Step | None:
    call, module = found.node, found.scope.module
    if not isinstance(call, ast.Call) or not _PATCH.fullmatch(dotted_name(call.func)):
        return None
    is_dotted = call.args and isinstance(call.args[0], ast.Constant | ast.JoinedStr)
    given = [
        *call.args[1 if is_dotted else 2 :],
        *(k.value for k in call.keywords if k.arg in ("new", "value")),
    ]
    spot = Spot.of(module, call)
    if len(given) != 1 or not view.may_edit(module.path) or not (drop := _drop(view, spot)):
        return None
    match given[0]:
        case ast.Constant(bool(value)) if value == settled:
            return drop
        case ast.Constant(bool()):
            return _drop_dead(view, spot, found.name)
        case ast.Name(name):
            return _drop_dead_case(view, spot, name, settled, drop)
    return None


def _drop(view: View, spot: Spot) -> Step | None:
    """What removes a patch alone."""
    match spot.parents[spot.node]:
        case ast.withitem(_, None):
            return partial(view.remove_item, spot.module, spot.node)
        case ast.Expr() if not dotted_name(getattr(spot.node, "func", spot.node)).startswith(
            ("mock.", "patch", "unittest.")
        ):
            return partial(view.remove, spot.module, spot.statement)
    return partial(view.remove_item, spot.module, spot.node) if spot.is_decorator else None


def _drop_dead(view: View, spot: Spot, flag: str) -> Step | None:
    """What removes the code that runs under a patch: the whole test, if it has nothing else."""
    module, statement = spot.module, spot.statement
    if re.search(
        r"(?i)#.*(todo|fixme)",
        "".join(module.source.lines[start_of(statement)[0] - 2 : statement.lineno]),
    ):
        return None
    if spot.is_decorator:
        is_alone = sum(flag in ast.unparse(n) for n in getattr(statement, "body", ())) == 0
        can_go = is_alone and tests.can_delete(view, statement, spot.scope)
        return partial(tests.delete, view, statement, spot.scope) if can_go else None
    test, home = spot.scope.node, spot.scope.parent
    if not isinstance(test, Function) or not home or not tests.is_test(test):
        return None
    dead = [statement]
    if isinstance(statement, ast.Expr):
        if statement not in test.body:
            return None
        for later in test.body[test.body.index(statement) + 1 :]:
            if re.search(rf"{flag}\b|\.(undo|stop\w*)\(", ast.unparse(later)):
                break
            dead.append(later)
    first, last = start_of(dead[0]), end_of(dead[-1])
    live = [
        n for n in spot.scope.statements if not first <= start_of(n) < last and n not in spot.around
    ]
    if all(_only_sets_up(node, dead, spot) for node in live):
        return (
            partial(tests.delete, view, test, home) if tests.can_delete(view, test, home) else None
        )
    return partial(_remove_all, view, spot, dead) if _is_apart(dead, live, spot) else None


def _head(node: ast.stmt) -> str:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return "" if is_docstring else ast.unparse(node).partition("\n")[0]


def _callees(nodes: Iterable[ast.AST]) -> set[str]:
    calls = (n for node in nodes for n in ast.walk(node) if isinstance(n, ast.Call))
    return {dotted_name(call.func) for call in calls}


def _only_sets_up(node: ast.stmt, dead: list[ast.stmt], spot: Spot) -> bool:
    """Not a statement that runs the same code as the dead part, or a helper that may assert."""
    if node.lineno > dead[0].lineno or _TESTS_SOMETHING.search(_head(node)):
        return False
    if not isinstance(node, ast.Expr) or not isinstance(node.value, ast.Call):
        return True
    callee = dotted_name(node.value.func)
    targets = spot.module.scope.bindings.get(callee, ())
    is_helper = callee.startswith("self.") or any(isinstance(n, Function) for n in targets)
    return callee.startswith(_FIXTURES) or not (is_helper or callee in _callees(dead))


def _is_apart(dead: list[ast.stmt], live: list[ast.stmt], spot: Spot) -> bool:
    """Whether the code after a part of a test shares no variable, fixture or attribute with it."""
    later = [node for node in live if node.lineno > dead[0].lineno]
    patch = set(ast.walk(spot.node))
    nodes = [n for node in dead for n in ast.walk(node) if n not in patch]
    stores = (n for n in nodes if isinstance(getattr(n, "ctx", None), ast.Store | ast.Del))
    ours = {n.id for n in nodes if isinstance(n, ast.Name)}
    theirs = {n.id for node in later for n in ast.walk(node) if isinstance(n, ast.Name)}
    marks = " ".join(map(ast.unparse, getattr(spot.scope.node, "decorator_list", ())))
    fixtures = {*spot.scope.parameters} - {"self", *re.findall(r"\w+", marks)}
    has_state = ours & fixtures or not all(isinstance(node, ast.Name) for node in stores)
    return not (later and has_state) and (ours & theirs).isdisjoint(spot.scope.bindings)


def _remove_all(view: View, spot: Spot, nodes: list[ast.stmt]) -> None:
    for node in nodes:
        view.remove(spot.module, node)
    name = f"{getattr(spot.scope.node, 'name', '')} (the part for the dropped versions)"
    view.report("test", name, spot.module.path, nodes[0].lineno)


def _drop_dead_case(view: View, spot: Spot, name: str, settled: bool, drop: Step) -> Step | None:
    """The value is a parameter, as from `@pytest.mark.parametrize("is_new", [True, False])`."""
    test, module = spot.scope.node, spot.module
    if (
        not isinstance(test, Function)
        or name not in spot.scope.parameters
        or name in spot.scope.bindings
    ):
        return None
    for decorator in test.decorator_list:
        match decorator:
            case ast.Call(
                ast.Attribute(_, "parametrize"),
                [ast.Constant(names), ast.List(cases) | ast.Tuple(cases)],
                [],
            ) if names == name and {ast.unparse(case) for case in cases} == {"True", "False"}:
                dead = [case for case in cases if ast.unparse(case) != str(settled)]

                def step(dead: list[ast.expr] = dead) -> None:
                    drop()
                    for case in dead:
                        view.remove_item(module, case)
                        view.report("test", f"{test.name}[{not settled}]", module.path, case.lineno)

                return step
    return None


def remove_unused_parameters(view: View) -> None:
    """Those that served only to patch: a fixture, or a parameter with one boolean case."""
    for old, new in view.edited():
        for olds, scope in changed_scopes(old, new):
            test = scope.node
            if not isinstance(test, Function) or not tests.is_test(test) or test.args.defaults:
                continue
            own = (*scope.parameters, *scope.bindings)
            lost = {name for name in own if is_read(olds[0], name) and not is_read(scope, name)}
            for item in (i for n in scope.statements if isinstance(n, ast.With) for i in n.items):
                is_context = ast.unparse(item.context_expr) == "monkeypatch.context()"
                if is_context and getattr(item.optional_vars, "id", "") in lost:
                    view.remove_item(new, item.context_expr)
            is_called = new.source.text.count(f"{test.name}(") > 1
            for arg in () if is_called else (arg for arg in test.args.args if arg.arg in lost):
                cases = {d: ONE_CASE.fullmatch(ast.unparse(d)) for d in test.decorator_list}
                marks = [mark for mark, case in cases.items() if case and case[1] == arg.arg]
                if not arg.annotation and (marks or arg.arg in _FIXTURES):
                    view.changes[new.path].items.update(map(new.span, marks), [new.span(arg)])
