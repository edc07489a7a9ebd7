"""Find the places in a Python module where conditions on a version stand."""

import ast
import re
from collections.abc import Callable, Sequence

import msgspec

from compat_lint.evaluate.helpers import object_meaning
from compat_lint.evaluate.library import SKIPS
from compat_lint.evaluate.values import UNKNOWN, Ref
from compat_lint.facts import Arm, Binding, Cond, Proof, Site, SiteKind, Span, Test, compares
from compat_lint.frontends.python import guards
from compat_lint.frontends.python.conditions import LATE, Conditions
from compat_lint.frontends.python.decorators import opaque_decorator, range_decorator
from compat_lint.frontends.python.marks import parts_of
from compat_lint.frontends.python.requirements import named_mark, requirements_in
from compat_lint.frontends.python.statements import Env
from compat_lint.index.python.flow import always_jumps, is_handled
from compat_lint.index.python.scopes import (
    Definition,
    Scope,
    blocks_of,
    dotted_name,
    end_of,
    head_of,
    holding,
    parameters_of,
    target_names,
)
from compat_lint.refusals import Obstacle, Refusal

Logical = (
    ast.BoolOp | ast.UnaryOp | ast.Compare | ast.Call | ast.Name | ast.Attribute | ast.Subscript
)


class SiteFinder:
    def __init__(self, conditions: Conditions, is_build_script: Callable[[str], bool]) -> None:
        self.is_build_script = is_build_script
        self.conditions = conditions
        self.module = conditions.module
        self.is_hit = conditions.is_hit
        self.sites: list[Site] = []
        self.block(self.module.tree.body, self.module.scope)

    def block(self, nodes: Sequence[ast.stmt], scope: Scope) -> None:
        for node in holding(nodes, self.conditions.hits):
            if isinstance(node, ast.If):
                self._chain(node, nodes[nodes.index(node) + 1 :], scope)
                continue
            self._head(node, scope)
            for block in blocks_of(node):
                self.block(block, scope.child(node) if isinstance(node, Definition) else scope)

    def _can_guard(self, node: ast.stmt, scope: Scope) -> bool:
        """Whether a failure here stops the import or the build."""
        runs_at_once = not scope.in_function or self.is_build_script(self.module.path)
        return runs_at_once and not is_handled(node, scope)

    def _add(
        self,
        kind: SiteKind,
        span: Span,
        arms: Sequence[Arm],
        scope: Scope,
        refusal: Refusal | None = None,
    ) -> None:
        if any(arm.cond and compares(arm.cond) for arm in arms):
            self.sites.append(Site(kind, span, tuple(arms), None, scope.in_function, refusal))

    def _head(self, node: ast.stmt, scope: Scope) -> None:
        span, skipped = self.module.span(node), []
        match node:
            case ast.Assert(test):
                arm = Arm(self._cond(test, scope, {}), span, stops=self._can_guard(node, scope))
                self._add("assert", span, [arm], scope)
                skipped = [test]
            case ast.While(test):
                self._single("test", test, scope, {})
                skipped = [test]
            case ast.Expr(ast.Call(function) as call):
                self._call_statement(call, function, scope)
                skipped = [call]
            case ast.Match(value) if subject := self.conditions.subject_of(value, scope):
                self._opaque(
                    "test",
                    value,
                    Test(subject, Refusal(Obstacle.NOT_INTERPRETED, "a `match`")),
                    scope,
                )
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                skipped = node.decorator_list
                for decorator in filter(self.is_hit, skipped):
                    self._decorator(decorator, scope)
        for part in head_of(node):
            if part not in skipped:
                self._search(part, scope, {})
        if self.sites and (name := self._helper_result(node, scope)):
            self.sites[-1] = _as_a_flag(self.sites[-1], self.module.span(node), name)

    def _helper_result(self, node: ast.stmt, scope: Scope) -> str:
        """The name in `NEW = helper(...)`, if no caller can have been promised an object.

        That holds for a private name, and for a helper that is declared as a comparison.
        """
        match node:
            case ast.Assign([ast.Name(name)], ast.Call(callee)) | ast.AnnAssign(
                ast.Name(name), _, ast.Call(callee)
            ):
                helpers = self.conditions.interpreter.helpers
                meaning = (
                    "" if scope.parent else object_meaning(self._callee(callee, scope), helpers)
                )
                if meaning and (name[0] == "_" or meaning[-1] in "<=>"):
                    return name
        return ""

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

    def _skip(
        self, node: ast.expr, scope: Scope, shadowed: Env, refusal: Refusal | None = None
    ) -> bool:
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
        if len(node.args) > 1 and dotted_name(node.func).endswith("skipif"):
            refusal = Refusal(Obstacle.MARK)
        effects = (self.conditions.effect_of(part, scope, shadowed) for part in parts_of(others))
        refusal = refusal or next(filter(None, effects), None)
        self._add(kind, span, [Arm(self._cond(tests[0], scope, shadowed), span)], scope, refusal)
        return True

    def _requirements(self, node: ast.expr, scope: Scope) -> bool:
        """Record the versions in a call of the project's own mark, if that is what the node is."""
        conds = requirements_in(self.conditions, node, scope)
        for cond in conds or ():
            self._add("requirement", cond.span, [Arm(cond, cond.span)], scope)
        return conds is not None

    def _decorator(self, node: ast.expr, scope: Scope) -> None:
        count = len(self.sites)
        if cond := range_decorator(self.conditions, node, scope):
            refusal = Refusal(Obstacle.THOROUGH, "the bodies for ranges of versions")
            self._add("range", cond.span, [Arm(cond, cond.span)], scope, refusal)
            return
        if self._requirements(node, scope):
            return
        if not self._skip(node, scope, {}):
            self._children(node, scope, {})
        if len(self.sites) > count:
            return
        if cond := named_mark(self.conditions, node, scope):
            self._add("requirement", cond.span, [Arm(cond, cond.span)], scope)
        elif cond := opaque_decorator(self.conditions, node, scope):
            self._add("test", cond.span, [Arm(cond, cond.span)], scope)

    def _chain(self, node: ast.If, rest: Sequence[ast.stmt], scope: Scope) -> None:
        clauses = [node]
        while (orelse := clauses[-1].orelse) and self._is_elif(orelse[0]):
            assert isinstance(orelse[0], ast.If)
            clauses.append(orelse[0])
        blocks = [clause.body for clause in clauses]
        heads = [(self._cond(c.test, scope, {}), self.module.span(c, c.test)) for c in clauses]
        arms = [
            self._arm(*head, block, node, scope) for head, block in zip(heads, blocks, strict=True)
        ]
        if orelse:
            arms.append(self._arm(None, self._else(blocks[-1][-1], orelse[0]), orelse, node, scope))
        if any(cond.tests() for cond, _ in heads):
            tail = (
                self.module.span(rest[0], rest[-1]) if rest and any(a.exits for a in arms) else None
            )
            self.sites.append(
                Site("if", self.module.span(node), tuple(arms), tail, scope.in_function)
            )
        for block in (*blocks, orelse):
            self.block(block, scope)

    def _is_elif(self, node: ast.stmt) -> bool:
        return isinstance(node, ast.If) and self.module.source.line(
            node.lineno
        ).lstrip().startswith("elif")

    def _else(self, before: ast.stmt, first: ast.stmt) -> Span:
        for line in range(end_of(before)[0] + 1, first.lineno + 1):
            if match := re.match(r"\s*(else)\b", self.module.source.line(line)):
                return Span(line, match.start(1) + 1, line, match.end(1) + 1)
        return self.module.span(first)

    def _arm(
        self, cond: Cond | None, head: Span, block: list[ast.stmt], node: ast.If, scope: Scope
    ) -> Arm:
        stops = (guards.stops(block) or guards.only_warns(block)) and self._can_guard(node, scope)
        body = self.module.span(block[0], block[-1])
        return Arm(cond, head, body, always_jumps(block), stops, guards.skips_test(block, scope))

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
        if isinstance(node, ast.expr) and self._skip(node, scope, shadowed, Refusal(Obstacle.MARK)):
            return
        if (
            isinstance(node, ast.Call)
            and not (shadowed or scope.in_function)
            and self._requirements(node, scope)
        ):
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


def _as_a_flag(site: Site, statement: Span, name: str) -> Site:
    """The object that a helper gives may become a boolean if only its truth is ever used."""
    cond, replace = site.arms[0].cond, msgspec.structs.replace
    if not (cond and cond.test and isinstance(proof := cond.test.proof, Proof)):
        return site
    if cond.span.end != statement.end:
        return site
    proof = replace(proof, rests_on=(*proof.rests_on, Binding(proof.path, name, "object")))
    cond = replace(cond, test=replace(cond.test, proof=proof), is_boolean=True)
    return replace(site, arms=(replace(site.arms[0], cond=cond),))
