"""Find the places in a Python module where conditions on a version stand."""

import ast
import re
from collections.abc import Sequence

import msgspec

from compat_lint.evaluate.library import SKIPS
from compat_lint.evaluate.values import UNKNOWN, Ref
from compat_lint.facts import Arm, Cond, Site, SiteKind, Span, Test, compares
from compat_lint.frontends.python.conditions import LATE, Conditions
from compat_lint.frontends.python.statements import Env
from compat_lint.index.python.scopes import (
    Definition,
    Scope,
    blocks_of,
    dotted_name,
    end_of,
    head_of,
    parameters_of,
    target_names,
)

Exit = ast.Return | ast.Raise | ast.Continue | ast.Break
Logical = (
    ast.BoolOp | ast.UnaryOp | ast.Compare | ast.Call | ast.Name | ast.Attribute | ast.Subscript
)


class SiteFinder:
    def __init__(self, conditions: Conditions) -> None:
        self.conditions = conditions
        self.module = conditions.module
        self.is_hit = conditions.is_hit
        self.sites: list[Site] = []
        self.block(self.module.tree.body, self.module.scope, is_caught=False)

    def block(self, nodes: Sequence[ast.stmt], scope: Scope, is_caught: bool) -> None:
        """`is_caught`: an enclosing `try` may catch what is raised here."""
        for index, node in enumerate(nodes):
            if not self.is_hit(node):
                continue
            count = len(self.sites)
            if isinstance(node, ast.If):
                self._chain(node, nodes[index + 1 :], scope, is_caught)
            else:
                self._head(node, scope, is_caught)
            if is_caught:
                self.sites[count:] = map(_within_try, self.sites[count:])
            if isinstance(node, ast.If):
                continue
            inner = scope.child(node) if isinstance(node, Definition) else scope
            for block in blocks_of(node):
                is_tried = bool(getattr(node, "handlers", None)) and block is getattr(
                    node, "body", None
                )
                self.block(block, inner, is_caught or is_tried)

    def _add(
        self, kind: SiteKind, span: Span, arms: Sequence[Arm], scope: Scope, fixed: str = ""
    ) -> None:
        if any(arm.cond and compares(arm.cond) for arm in arms):
            self.sites.append(Site(kind, span, tuple(arms), None, scope.in_function, fixed))

    def _head(self, node: ast.stmt, scope: Scope, is_caught: bool) -> None:
        span, skipped = self.module.span(node), []
        match node:
            case ast.Assert(test):
                stops = not (scope.in_function or is_caught)
                arm = Arm(self._cond(test, scope, {}), span, stops=stops)
                self._add("assert", span, [arm], scope)
                skipped = [test]
            case ast.While(test):
                self._single("test", test, scope, {})
                skipped = [test]
            case ast.Expr(ast.Call(function) as call):
                self._call_statement(call, function, scope)
                skipped = [call]
            case ast.Match(value) if subject := self.conditions.subject_of(value, scope):
                self._opaque("test", value, Test(subject, doubt="it is a `match`"), scope)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                skipped = node.decorator_list
                for decorator in filter(self.is_hit, skipped):
                    self._decorator(decorator, scope)
        for part in head_of(node):
            if part not in skipped:
                self._search(part, scope, {})

    def _opaque(self, kind: SiteKind, node: ast.expr, test: Test, scope: Scope) -> None:
        span = self.module.span(node)
        self._add(kind, span, [Arm(Cond("test", span, test=test), span)], scope)

    def _call_statement(self, call: ast.Call, function: ast.expr, scope: Scope) -> None:
        """A call whose result is dropped tests nothing, unless it is a subject's own guard."""
        last = dotted_name(function).rpartition(".")[2]
        for subject in self.conditions.interpreter.subjects.values():
            guards = [guard for guard in subject.guards if guard.endswith(f".{last}")]
            if guards and self._callee(function, scope) in guards:
                span = self.module.span(call)
                arm = Arm(self.conditions.guard(call, subject.name, scope), span, stops=True)
                self.sites.append(Site("assert", span, (arm,)))
                return
        self._children(call, scope, {})

    def _callee(self, function: ast.expr, scope: Scope) -> str:
        callee = self.conditions.constant(function, scope)
        return callee.name if isinstance(callee, Ref) else ""

    def _skip(self, node: ast.expr, scope: Scope, shadowed: Env, fixed: str = "") -> bool:
        """Record a call of `skipIf` or its kin, if that is what the node is."""
        if not isinstance(node, ast.Call) or "skip" not in dotted_name(node.func).lower():
            return False
        tests = [*node.args[:1], *(k.value for k in node.keywords if k.arg == "condition")]
        if not tests or not (kind := SKIPS.get(self._callee(node.func, scope))):
            return False
        span = self.module.span(node)
        others = [
            arg for arg in (*node.args, *(k.value for k in node.keywords)) if arg is not tests[0]
        ]
        calls = (n for arg in others for n in ast.walk(arg) if isinstance(n, ast.Call))
        has_more_conditions = len(node.args) > 1 and dotted_name(node.func).endswith("skipif")
        if has_more_conditions or any(
            not dotted_name(call.func).endswith(".format") for call in calls
        ):
            fixed = "the decorator has other conditions or calls"
        self._add(kind, span, [Arm(self._cond(tests[0], scope, shadowed), span)], scope, fixed)
        return True

    def _decorator(self, node: ast.expr, scope: Scope) -> None:
        count = len(self.sites)
        if not self._skip(node, scope, {}):
            self._children(node, scope, {})
        if len(self.sites) == count and (cond := self.conditions.decorator(node, scope)):
            self._add("test", cond.span, [Arm(cond, cond.span)], scope)

    def _chain(self, node: ast.If, rest: Sequence[ast.stmt], scope: Scope, is_caught: bool) -> None:
        clauses = [node]
        while (orelse := clauses[-1].orelse) and self._is_elif(orelse[0]):
            assert isinstance(orelse[0], ast.If)
            clauses.append(orelse[0])
        can_stop = not (scope.in_function or is_caught)
        blocks = [clause.body for clause in clauses]
        heads = [(self._cond(c.test, scope, {}), self.module.span(c, c.test)) for c in clauses]
        arms = [
            self._arm(*head, block, can_stop) for head, block in zip(heads, blocks, strict=True)
        ]
        if orelse:
            arms.append(self._arm(None, self._else(blocks[-1][-1], orelse[0]), orelse, can_stop))
        if any(cond.tests() for cond, _ in heads):
            tail = (
                self.module.span(rest[0], rest[-1]) if rest and any(a.exits for a in arms) else None
            )
            self.sites.append(
                Site("if", self.module.span(node), tuple(arms), tail, scope.in_function)
            )
        for block in (*blocks, orelse):
            self.block(block, scope, is_caught)

    def _is_elif(self, node: ast.stmt) -> bool:
        return isinstance(node, ast.If) and self.module.source.line(
            node.lineno
        ).lstrip().startswith("elif")

    def _else(self, before: ast.stmt, first: ast.stmt) -> Span:
        for line in range(end_of(before)[0] + 1, first.lineno + 1):
            if match := re.match(r"\s*(else)\b", self.module.source.line(line)):
                return Span(line, match.start(1) + 1, line, match.end(1) + 1)
        return self.module.span(first)

    def _arm(self, cond: Cond | None, head: Span, block: list[ast.stmt], can_stop: bool) -> Arm:
        body = self.module.span(block[0], block[-1])
        return Arm(cond, head, body, _exits(block), can_stop and _stops(block))

    def _cond(self, node: ast.expr, scope: Scope, shadowed: Env, is_branch: bool = True) -> Cond:
        cond = self.conditions.read(node, scope, shadowed, is_branch=is_branch)
        for other in self.conditions.others:
            self._children(other, scope, shadowed)
        return cond

    def _single(self, kind: SiteKind, node: ast.expr, scope: Scope, shadowed: Env) -> None:
        cond = self._cond(node, scope, shadowed, is_branch=False)
        self._add(kind, cond.span, [Arm(cond, cond.span)], scope)

    def _search(self, node: ast.AST, scope: Scope, shadowed: Env) -> None:
        """Look for conditions in any part of an expression."""
        if isinstance(node, ast.expr) and not self.is_hit(node):
            return
        fixed = "the mark is not applied as a decorator"
        if isinstance(node, ast.expr) and self._skip(node, scope, shadowed, fixed):
            return
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        if isinstance(node, Logical) and is_read:
            self._single("value", node, scope, shadowed)
        else:
            self._children(node, scope, shadowed)

    def _children(self, node: ast.AST, scope: Scope, shadowed: Env) -> None:
        if isinstance(node, ast.expr) and not self.is_hit(node):
            return
        children = list(ast.iter_child_nodes(node))
        match node:
            case ast.IfExp(test, body, orelse):
                cond, spans = (
                    self._cond(test, scope, shadowed),
                    map(self.module.span, (body, orelse)),
                )
                arms = [
                    Arm(c, c.span if c else s, s) for c, s in zip((cond, None), spans, strict=True)
                ]
                if cond.tests():
                    span = self.module.span(node)
                    self.sites.append(Site("ternary", span, tuple(arms), None, scope.in_function))
                children = [body, orelse]
            case ast.Lambda(args):
                shadowed = shadowed | dict.fromkeys([*parameters_of(args), LATE], (UNKNOWN,))
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                names = (name for loop in node.generators for name in target_names(loop.target))
                shadowed = shadowed | dict.fromkeys([*names, LATE], (UNKNOWN,))
            case ast.comprehension(_, source, tests):
                for test in tests:
                    self._single("test", test, scope, shadowed)
                children = [source]
            case ast.FormattedValue(value):  # printing a flag is no check, but choosing a text is
                children = [value] if isinstance(value, ast.IfExp) else []
        for child in children:
            self._search(child, scope, shadowed)


def _within_try(site: Site) -> Site:
    """The lookup in a check may be the very thing that the `try` is there for."""
    tests = (test for cond in site.conds() for test in cond.tests())
    fixed = "it raises if the package is missing, and the `try` handles that"
    return msgspec.structs.replace(site, fixed=fixed) if any(t.looks_up for t in tests) else site


def _exits(block: Sequence[ast.stmt]) -> bool:
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return _exits(last.body) and _exits(last.orelse)
    return isinstance(last, Exit)


def _stops(block: Sequence[ast.stmt]) -> bool:
    """Whether a block only ends the program, perhaps after putting a message together."""
    *before, last = block
    match last:
        case ast.Expr(ast.Call(function)):
            is_end = dotted_name(function) in ("sys.exit", "exit", "quit", "os._exit", "os.abort")
        case ast.Assert(ast.Constant(value)):
            is_end = not value
        case _:
            is_end = isinstance(last, ast.Raise)
    return is_end and all(isinstance(node, ast.Expr | ast.Assign | ast.Import) for node in before)
