"""Turn a Python expression into a condition, with a table for each test in it."""

import ast
import re
from collections.abc import Hashable

import msgspec

from compat_lint.evaluate.comparisons import release_in
from compat_lint.evaluate.events import EFFECT, EXHAUSTED, SKIP, Outcome
from compat_lint.evaluate.requirements import call_helper, call_range
from compat_lint.evaluate.tables import TOO_LONG, doubted, tabulate
from compat_lint.evaluate.values import UNKNOWN, Alts, Kind, Val, is_test, strongest
from compat_lint.facts import Cond, Fault, Test, compares
from compat_lint.frontends.python.statements import Closure, Env, Frame
from compat_lint.frontends.python.tracking import Tracker, has_compared, subject_read, survey
from compat_lint.index.python.scopes import Scope, start_of

# Among the shadowed names, this marks a lambda or a generator, which may run at any later time.
LATE = "<late>"

Atom = ast.Compare | ast.Call | ast.Name | ast.Attribute | ast.Subscript


class Conditions:
    """`tests` is shared between files, so that equal conditions are evaluated once."""

    def __init__(self, tracker: Tracker, tests: dict[Hashable, Test]) -> None:
        self.interpreter = tracker.interpreter
        self.module = tracker.module
        self.is_hit = tracker.is_hit
        self.tests = tests
        self._needs_presence = True
        self.others: list[ast.expr] = []  # operands that may hold conditions of their own

    def read(self, node: ast.expr, scope: Scope, shadowed: Env, *, is_branch: bool) -> Cond:
        """Presence matters only beside a check, or where it chooses between branches."""
        self.others = []
        self._needs_presence = is_branch or isinstance(node, ast.BoolOp | ast.UnaryOp)
        cond = self._tree(node, scope, shadowed)
        if not compares(cond):
            return cond
        return self._with_purity(
            cond, {self.module.span(n): n for n in self.others}, scope, shadowed
        )

    def _evaluate(self, node: ast.expr, scope: Scope, shadowed: Env) -> Alts:
        frame = Frame(scope, dict(shadowed))
        frame.is_check, frame.is_late = True, LATE in shadowed
        return self.interpreter.evaluate(node, frame)

    def _survey(self, node: ast.expr, scope: Scope, shadowed: Env) -> Alts:
        operands = getattr(node, "comparators", None) or getattr(node, "args", ())
        is_likely = isinstance(node, Atom) and bool(operands) and all(map(_is_literal, operands))
        return survey(self.interpreter, lambda: self._evaluate(node, scope, shadowed), is_likely)

    def _tree(self, node: ast.expr, scope: Scope, shadowed: Env) -> Cond:
        span = self.module.span(node)
        if isinstance(node, ast.BoolOp):
            parts = tuple(self._tree(value, scope, shadowed) for value in node.values)
            return Cond("or" if isinstance(node.op, ast.Or) else "and", span, parts)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return Cond("not", span, (self._tree(node.operand, scope, shadowed),))
        if isinstance(node, ast.Compare) and len(node.ops) == 2:
            (first, second), (middle, last) = node.ops, node.comparators
            halves = [_comparison(node.left, first, middle), _comparison(middle, second, last)]
            tests = [self._test(half, scope, shadowed) for half in halves]
            if all(tests):
                pairs = zip(halves, tests, strict=True)
                return Cond("and", span, tuple(self._leaf(half, test) for half, test in pairs))
        test = self._test(node, scope, shadowed)
        if not test or test.is_presence:
            self.others.append(node)
        return self._leaf(node, test)

    def _leaf(self, node: ast.expr, test: Test | None) -> Cond:
        span = self.module.span(node)
        if test:
            return Cond("test", span, test=test, is_boolean=test.is_boolean)
        return Cond("other", span, is_boolean=_is_boolean(node))

    def _with_purity(
        self, cond: Cond, nodes: dict[object, ast.expr], scope: Scope, shadowed: Env
    ) -> Cond:
        if cond.op != "other":
            parts = tuple(self._with_purity(part, nodes, scope, shadowed) for part in cond.parts)
            return msgspec.structs.replace(cond, parts=parts)
        node = nodes[cond.span]
        is_pure = all(
            self._is_query(inner, scope, shadowed)
            if isinstance(inner, ast.Call)
            else _is_inert(inner)
            for inner in ast.walk(node)
        )
        return msgspec.structs.replace(cond, is_pure=is_pure)

    def _is_query(self, call: ast.Call, scope: Scope, shadowed: Env) -> bool:
        self.interpreter.follows_all = True
        self._survey(call, scope, shadowed)
        self.interpreter.follows_all = False
        return EFFECT not in self.interpreter.trace

    def _test(self, node: ast.expr, scope: Scope, shadowed: Env) -> Test | None:
        if not isinstance(node, Atom) or not self.is_hit(node):
            return None
        if isinstance(node, ast.Call):
            args = [*node.args, *(keyword.value for keyword in node.keywords)]
            if any(self.is_hit(a) and is_test(self._survey(a, scope, shadowed)) for a in args):
                return None
        alts = self._survey(node, scope, shadowed)
        mark = strongest(alts)
        if not mark.kind and isinstance(node, ast.Compare) and EXHAUSTED in self.interpreter.trace:
            names = (self.subject_of(side, scope) for side in (node.left, *node.comparators))
            return next((Test(name, doubt=TOO_LONG) for name in names if name), None)
        if not mark.kind or (mark.kind >= Kind.TEST and not is_test(alts)):
            return None
        subject = self.interpreter.subjects[mark.subject]
        is_presence = mark.kind < Kind.TEST
        if is_presence and not (self._needs_presence and (subject.optional or subject.placeholder)):
            return None
        key = self._key(node, scope, shadowed)
        if key not in self.tests:
            self.tests[key] = tabulate(
                self.interpreter,
                subject.name,
                lambda: self._evaluate(node, scope, shadowed),
                is_presence=is_presence,
            )
        return self._with_spelling(self.tests[key], node)

    def _with_spelling(self, test: Test, node: ast.expr) -> Test:
        """Only the source shows that the float 2.1 was written as 2.10."""
        for inner in ast.walk(node):
            if isinstance(inner, ast.Constant) and type(inner.value) is float and not test.is_lossy:
                text = self.module.source.slice(self.module.span(inner))
                if re.fullmatch(r"\d+\.[1-9]0", text):
                    message = f'the float {text} means {inner.value}; write "{text}"'
                    faults = (*test.faults, Fault("lossy-comparison", message))
                    return msgspec.structs.replace(doubted(test, message), faults=faults)
        return test

    def _key(self, node: ast.expr, scope: Scope, shadowed: Env) -> Hashable:
        """Equal for expressions that read the same, with names that are imported the same."""
        meanings: list[Hashable] = [ast.dump(node)]
        for name in (inner for inner in ast.walk(node) if isinstance(inner, ast.Name)):
            home: Scope = scope
            while home.parent and not home.owns(name.id):
                home = home.parent
            bindings = self.interpreter.bindings(home, name.id)
            is_plain = name.id not in (*shadowed, *home.parameters, *self.module.outer_writes)
            is_plain &= all(binding in home.node.body for binding in bindings[:1])  # unconditional
            match bindings if is_plain and not isinstance(home.node, ast.ClassDef) else None:
                case []:
                    meanings.append(None)
                case [ast.Import(aliases)]:
                    found = (
                        self.interpreter.modules.absolute(a.name, self.module.path) for a in aliases
                    )
                    meanings.append(repr([*found, *(alias.asname for alias in aliases)]))
                case [ast.ImportFrom(names=aliases) as statement]:
                    package = self.interpreter.modules.imported_from(statement, self.module.path)
                    meanings.append(
                        (repr(package), *(a.name for a in aliases if a.asname == name.id))
                    )
                case _:
                    meanings.append((self.module.path, start_of(node)))
        return tuple(meanings)

    def decorator(self, node: ast.expr, scope: Scope) -> Cond | None:
        """A project's decorator that skips by version, or that is given a version to compare."""
        interpreter = self.interpreter

        def run() -> Alts:
            interpreter.decorate(self._evaluate(node, scope, {}))
            outcomes = [event.result for event in interpreter.trace if type(event) is Outcome]
            result = SKIP in interpreter.trace if skips else outcomes.count(True) % 2 == 1
            interpreter.doubt("what the decorator does is for a person to judge")
            return (Val(result, subject, Kind.TEST),)

        skips, subject = True, ""
        made = self._survey(node, scope, {})
        survey(interpreter, run)
        skips, subject = SKIP in interpreter.trace, subject_read(interpreter)
        names_version = any(release_in(getattr(inner, "value", None)) for inner in ast.walk(node))
        is_closure = any(isinstance(val.data, Closure) for val in made)
        if not (has_compared(interpreter) and (skips or (names_version and is_closure))):
            return self._required(node, scope)
        return self._leaf(node, tabulate(interpreter, subject, run))

    def _required(self, node: ast.expr, scope: Scope) -> Cond | None:
        """A decorator from outside that is given a requirement, or a package and a range."""

        def run() -> Alts:
            args = [self._evaluate(arg, scope, {})[0] for arg in getattr(node, "args", ())]
            return call_range(self.interpreter, args) or (UNKNOWN,)

        test = self._test(node, scope, {})
        if not test and (subject := strongest(survey(self.interpreter, run)).subject):
            test = tabulate(self.interpreter, subject, run)
        return self._leaf(node, test) if test and not test.is_presence else None

    def guard(self, call: ast.Call, subject: str, scope: Scope) -> Cond:
        """A subject's own guard, whose first argument is the lowest version that it admits."""
        interpreter = self.interpreter
        given = [*call.args, *(keyword.value for keyword in call.keywords)]

        def run() -> Alts:
            lowest = [self._evaluate(node, scope, {})[0] for node in given[:1]]
            return call_helper(interpreter, "", f"{subject} >=", lowest) or (UNKNOWN,)

        survey(interpreter, run)
        return self._leaf(call, tabulate(interpreter, subject, run))

    def subject_of(self, node: ast.expr, scope: Scope) -> str:
        """The subject whose version an expression is, if any."""
        mark = strongest(self._survey(node, scope, {}))
        return mark.subject if mark.kind == Kind.VERSION else ""

    def constant(self, node: ast.expr, scope: Scope) -> object:
        alts = self._survey(node, scope, {})
        return alts[0].data if len(alts) == 1 else None


def _comparison(left: ast.expr, op: ast.cmpop, right: ast.expr) -> ast.Compare:
    node = ast.copy_location(ast.Compare(left, [op], [right]), left)
    node.end_lineno, node.end_col_offset = right.end_lineno, right.end_col_offset
    return node


def _is_inert(node: ast.AST) -> bool:
    """A subscript can raise, or fill a defaultdict. That of a tensor's shape is taken not to."""
    if isinstance(node, ast.Subscript):
        return isinstance(node.value, ast.Attribute) and node.value.attr == "shape"
    return not isinstance(node, ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom)


def _is_literal(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant | ast.Tuple)


def _is_boolean(node: ast.expr) -> bool:
    match node:
        case ast.Compare(_, [ast.Eq() | ast.NotEq()], [ast.Constant(str())]):
            return True
        case ast.Compare(ops=ops):
            return all(isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn) for op in ops)
        case ast.Call(ast.Name(name)):
            return name in ("isinstance", "hasattr", "bool", "callable", "any", "all")
    return False
