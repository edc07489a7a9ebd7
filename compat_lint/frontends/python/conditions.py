"""Turn a Python expression into a condition, with a table for each test in it."""

import ast
import re
from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple

import msgspec

from compat_lint.config.subjects import PACKAGE
from compat_lint.evaluate.events import (
    EXHAUSTED,
    UNFOLLOWED,
    Trace,
)
from compat_lint.evaluate.expressions import gives_a_boolean
from compat_lint.evaluate.requirements import call_helper
from compat_lint.evaluate.tables import tabulate
from compat_lint.evaluate.values import (
    UNKNOWN,
    Alts,
    Kind,
    is_test,
    strongest,
    unpack,
)
from compat_lint.facts import Cond, Fault, Proof, Test, compares
from compat_lint.frontends.python.attributes import Interpreter
from compat_lint.frontends.python.statements import Env, Frame
from compat_lint.frontends.python.tracking import Tracker, survey
from compat_lint.index.python.flow import is_handled
from compat_lint.index.python.resolver import Resolver
from compat_lint.index.python.scopes import Scope, dotted_name, end_of, start_of
from compat_lint.index.python.usage import parents_in
from compat_lint.prove.python import operands
from compat_lint.prove.python.evidence import (
    Argument,
    Assumed,
    Lookup,
    Sort,
)
from compat_lint.prove.python.prover import Grounds, Prover
from compat_lint.refusals import Obstacle, Refusal

# Among the shadowed names, this marks a lambda or a generator, which may run at any later time.
LATE = "<late>"

Atom = ast.Compare | ast.Call | ast.Name | ast.Attribute | ast.Subscript


class Shared(NamedTuple):
    """A test, with the grounds that are the same for all who write it alike."""

    test: Test
    grounds: Grounds
    sorts: dict[tuple[str, Sort], None]  # what the probes took its own names to be
    words: frozenset[str] | None  # those that were known, if another could change the result


SharedTests = dict[Hashable, Shared]


class Conditions:
    """`tests` is shared between files, so that equal conditions are evaluated once."""

    def __init__(self, tracker: Tracker, prover: Prover, tests: SharedTests) -> None:
        self.interpreter = tracker.interpreter
        self.module = tracker.module
        self.hits, self.is_hit = tracker.hits, tracker.is_hit
        self.prover = prover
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

    def evaluate(self, node: ast.expr, scope: Scope, shadowed: Env) -> Alts:
        frame = Frame(scope, dict(shadowed))
        frame.is_check, frame.is_late = True, LATE in shadowed
        return self.interpreter.evaluate(node, frame)

    def survey(self, node: ast.expr, scope: Scope, shadowed: Env) -> Alts:
        operands = getattr(node, "comparators", None) or getattr(node, "args", ())
        is_likely = isinstance(node, Atom) and bool(operands) and all(map(_is_literal, operands))
        return survey(self.interpreter, lambda: self.evaluate(node, scope, shadowed), is_likely)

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
                return Cond("and", span, tuple(self.leaf(half, test) for half, test in pairs))
        test = self._test(node, scope, shadowed)
        if not test or test.is_presence:
            self.others.append(node)
        return self.leaf(node, test)

    def leaf(self, node: ast.expr, test: Test | None) -> Cond:
        span = self.module.span(node)
        if test:
            return Cond("test", span, test=test, is_boolean=test.is_boolean)
        return Cond("other", span, is_boolean=_is_boolean(node, self.module.scope))

    def _with_purity(
        self, cond: Cond, nodes: dict[object, ast.expr], scope: Scope, shadowed: Env
    ) -> Cond:
        if cond.op != "other":
            parts = tuple(self._with_purity(part, nodes, scope, shadowed) for part in cond.parts)
            return msgspec.structs.replace(cond, parts=parts)
        node = nodes[cond.span]
        effect = self.effect_of(node, scope, shadowed)
        if effect and self._is_another_check(node, scope, shadowed):
            effect = None
        return msgspec.structs.replace(cond, effect=effect)

    def _is_another_check(self, node: ast.expr, scope: Scope, shadowed: Env) -> bool:
        """Whether an operand only tests the version of a package that is no subject in this run."""
        settings, resolver = self.prover.settings, self.prover.resolver
        for name in _packages_in(node, scope, resolver):
            wider = settings.with_subjects([name], settings.is_thorough)
            interpreter = Interpreter(resolver.modules, wider)
            interpreter.expect(self.interpreter.words)
            tracker = Tracker(interpreter, self.module, [])
            tracker.hits.append(start_of(node))
            test = Conditions(tracker, Prover(resolver, wider), {})._test(node, scope, shadowed)
            if test and isinstance(test.proof, Proof) and not test.may_raise:
                return True
        return False

    def effect_of(self, node: ast.expr, scope: Scope, shadowed: Env) -> Refusal | None:
        def effect_of_call(call: ast.Call) -> Refusal | None:
            self.interpreter.follows_all = True
            self.survey(call, scope, shadowed)
            self.interpreter.follows_all = False
            grounds = self.prover.grounds(self.interpreter.trace, self.module.path)
            return grounds.refusal or grounds.raises or self._lacking(grounds.misses)

        def is_container(inner: ast.expr) -> bool:
            return all(unpack(val) is not None for val in self.survey(inner, scope, shadowed))

        effect = operands.effect_of(node, is_handled(node, scope), effect_of_call, is_container)
        return effect and effect.at(self.module.path, node.lineno)

    def _lacking(self, misses: Refusal | None) -> Refusal | None:
        """An operand that only needs an installed subject can go."""
        return None if misses and misses.name in self.prover.present else misses

    def tabulate(self, node: ast.expr, scope: Scope, subject: str, run: Callable[[], Alts]) -> Test:
        def prove(trace: Trace) -> Proof | Refusal:
            return self.prover.proof(
                [self.prover.grounds(trace, self.module.path)], subject, node, scope
            )

        return tabulate(self.interpreter, subject, run, prove)

    def _test(self, node: ast.expr, scope: Scope, shadowed: Env) -> Test | None:
        if not isinstance(node, Atom) or not self.is_hit(node):
            return None
        if isinstance(node, ast.Call):
            args = [*node.args, *(keyword.value for keyword in node.keywords)]
            if any(self.is_hit(a) and is_test(self.survey(a, scope, shadowed)) for a in args):
                return None
        alts = self.survey(node, scope, shadowed)
        mark = strongest(alts)
        if not mark.kind and isinstance(node, ast.Compare) and EXHAUSTED in self.interpreter.trace:
            names = (self.subject_of(side, scope) for side in (node.left, *node.comparators))
            return next((Test(name, Refusal(Obstacle.TOO_LONG)) for name in names if name), None)
        if not mark.kind or (mark.kind >= Kind.TEST and not is_test(alts)):
            return None
        is_given = Argument in map(type, self.interpreter.trace)
        if is_given and mark.kind == Kind.GENERAL:
            return None  # a helper that compares its parameters, whose calls are the checks
        subject = self.interpreter.subjects[mark.subject]
        is_presence = mark.kind < Kind.TEST
        if is_presence and not (self._needs_presence and (subject.optional or subject.placeholder)):
            return None
        run = partial(self.evaluate, node, scope, shadowed)
        test = self.shared(node, scope, shadowed, subject.name, run, is_presence)
        is_guessed = isinstance(test.proof, Refusal) and test.proof.obstacle is Obstacle.GETTER
        if is_guessed and self._is_for_a_rival(node, scope, subject.name):
            return None
        return self._with_spelling(test, node)

    def _is_for_a_rival(self, node: ast.expr, scope: Scope, subject: str) -> bool:
        """After `runtime.is_hip and`, or under `if runtime.is_hip:`, the number is HIP's."""
        rivals = (s for s in self.prover.settings.known_subjects.values() if subject in s.rivals)
        names = "|".join(name for rival in rivals for name in (rival.name, *rival.aliases))
        holding: list[ast.expr] = []
        for statement, _ in self.module.statements_at([start_of(node)]):
            if isinstance(statement, ast.If) and start_of(node) < end_of(statement.body[-1]):
                holding += _conjuncts(statement.test)
            for inner in parents_in(statement):
                if isinstance(inner, ast.expr) and node in _conjuncts(inner):
                    holding += _conjuncts(inner)
        spelt = (dotted_name(getattr(each, "func", each)).lower() for each in holding)
        return bool(names) and any(re.search(rf"(^|[._])({names})$", text) for text in spelt)

    def shared(
        self,
        node: ast.expr,
        scope: Scope,
        shadowed: Env,
        subject: str,
        run: Callable[[], Alts],
        is_presence: bool = False,
    ) -> Test:
        """Equal tests are probed once. Only the names that each one spells are proved anew."""
        path, key = self.module.path, self._key(node, scope, shadowed)
        words = self.interpreter.words
        if key not in self.tests or self.tests[key].words not in (None, words):
            traces: list[Trace] = []
            overview = self.interpreter.trace

            def keep(trace: Trace) -> Refusal:
                traces.append(trace)
                return Refusal(Obstacle.TOO_LONG)

            test = tabulate(self.interpreter, subject, run, keep, is_presence=is_presence)
            own = self._own_lookups(node, scope, shadowed)
            trace = {
                e: None
                for e in (traces or [{test.proof: None}])[0]
                if type(e) is not Lookup or e not in own
            }
            is_open = UNFOLLOWED in trace or UNFOLLOWED in overview or not traces
            spelt = {(e.scope, e.name) for e in own if type(e) is Lookup}
            sorts = {(e.name, e.sort): None for e in trace if type(e) is Assumed and e[:2] in spelt}
            grounds = self.prover.grounds(trace, path)
            self.tests[key] = Shared(test, grounds, sorts, words if is_open else None)
        test, shared, sorts, _ = self.tests[key]
        own = self._own_lookups(node, scope, shadowed)
        for lookup in [event for event in own if type(event) is Lookup]:
            own |= {Assumed(lookup.scope, *each): None for each in sorts if each[0] == lookup.name}
        own_grounds = self.prover.grounds(own, path)
        proof = self.prover.proof([own_grounds, shared], subject, node, scope)
        table = test.table
        if table and PACKAGE in table.groups and self.prover.imports(scope, subject):
            table = table.without(PACKAGE)
        return msgspec.structs.replace(test, proof=proof, table=table)

    def _own_lookups(self, node: ast.expr, scope: Scope, shadowed: Env) -> Trace:
        found: Trace = {}
        for name in (inner for inner in ast.walk(node) if isinstance(inner, ast.Name)):
            self.survey(name, scope, shadowed)
            trace = self.interpreter.trace
            found |= dict.fromkeys([event for event in trace if type(event) is Lookup][:1])
            found |= {event: None for event in trace if type(event) is Assumed}
        return found

    def _with_spelling(self, test: Test, node: ast.expr) -> Test:
        """Only the source shows that the float 2.1 was written as 2.10."""
        for inner in ast.walk(node):
            if isinstance(inner, ast.Constant) and type(inner.value) is float and not test.is_lossy:
                text = self.module.source.slice(self.module.span(inner))
                if re.fullmatch(r"\d+\.[1-9]0", text):
                    message = f'the float {text} means {inner.value}; write "{text}"'
                    faults = (*test.faults, Fault("lossy-comparison", message))
                    return msgspec.structs.replace(
                        test, proof=Refusal(Obstacle.FLOAT, text), faults=faults
                    )
        return test

    def _key(self, node: ast.expr, scope: Scope, shadowed: Env) -> Hashable:
        """Equal for expressions that read the same, with names that are imported the same."""
        meanings: list[Hashable] = [ast.dump(node)]
        for name in (inner for inner in ast.walk(node) if isinstance(inner, ast.Name)):
            home = scope.home_of(name.id)
            bindings = self.interpreter.modules.bindings(home, name.id)
            is_plain = name.id not in (*shadowed, *home.parameters, *self.module.outer_writes)
            is_plain &= all(binding in home.node.body for binding in bindings[:1])  # unconditional
            is_final = not home.parent and self._are_all_before(bindings, node)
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
                case _ if is_final and name.id not in shadowed:  # the same in the rest of the file
                    meanings.append((self.module.path, name.id))
                case _:
                    meanings.append((self.module.path, start_of(node)))
        return tuple(meanings)

    def _are_all_before(self, bindings: list[ast.stmt], node: ast.expr) -> bool:
        """Whether each stands in an earlier top-level statement than a node does."""
        outermost, _ = next(self.module.statements_at([start_of(node)]))
        return all(end_of(binding) <= start_of(outermost) for binding in bindings)

    def guard(self, call: ast.Call, subject: str, scope: Scope) -> Cond:
        """A subject's own guard, whose first argument is the lowest version that it admits."""
        interpreter = self.interpreter
        given = [*call.args, *(keyword.value for keyword in call.keywords)]

        def run() -> Alts:
            lowest = [self.evaluate(node, scope, {})[0] for node in given[:1]]
            return call_helper(interpreter, "", f"{subject} >=", lowest) or (UNKNOWN,)

        survey(interpreter, run)
        return self.leaf(call, self.tabulate(call, scope, subject, run))

    def subject_of(self, node: ast.expr, scope: Scope) -> str:
        """The subject whose version an expression is, if any."""
        mark = strongest(self.survey(node, scope, {}))
        return mark.subject if mark.kind == Kind.VERSION else ""

    def constant(self, node: ast.expr, scope: Scope) -> object:
        alts = self.survey(node, scope, {})
        return alts[0].data if len(alts) == 1 else None


def _comparison(left: ast.expr, op: ast.cmpop, right: ast.expr) -> ast.Compare:
    node = ast.copy_location(ast.Compare(left, [op], [right]), left)
    node.end_lineno, node.end_col_offset = right.end_lineno, right.end_col_offset
    return node


def _packages_in(node: ast.expr, scope: Scope, resolver: Resolver) -> list[str]:
    """`numpy` in `at_least("numpy", "2.0")` and in `parse(np.__version__) >= parse("2.0")`."""
    texts = [
        n.value for n in ast.walk(node) if isinstance(n, ast.Constant) and type(n.value) is str
    ]
    if not any(re.match(r"\d+\.\d", text) for text in texts):
        return []
    for inner in ast.walk(node):
        if isinstance(inner, ast.Attribute) and inner.attr == "__version__":
            texts.append(resolver.qualified(inner.value, scope))
    return [text for text in texts if re.fullmatch(r"[A-Za-z][\w-]*", text)]


def _conjuncts(node: ast.expr) -> list[ast.expr]:
    return node.values if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And) else [node]


def _is_literal(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant | ast.Tuple)


def _is_boolean(node: ast.expr, module: Scope) -> bool:
    match node:
        case ast.Call(ast.Name(name)):
            is_builtin = name not in module.bindings
            return is_builtin and name in (
                "isinstance",
                "hasattr",
                "bool",
                "callable",
                "any",
                "all",
            )
    return gives_a_boolean(node)
