"""Whether loading a module does more than define its names."""

import ast
from collections.abc import Iterator, Sequence

from compat_lint.config.subjects import Subject
from compat_lint.evaluate.events import EXHAUSTED, Effect, Needs, Raises, Read, State, Trace
from compat_lint.evaluate.tables import DISTINCT_PARTS
from compat_lint.evaluate.values import Alts, BudgetError, RaisedError, UnreachedError, is_test
from compat_lint.frontends.python.attributes import Interpreter
from compat_lint.frontends.python.statements import Frame
from compat_lint.frontends.python.tracking import survey
from compat_lint.index.python.callers import Callers, callee_name
from compat_lint.index.python.modules import OUTSIDE
from compat_lint.index.python.resolver import Resolver
from compat_lint.index.python.scopes import (
    Definition,
    Function,
    Import,
    Scope,
    blocks_of,
    targets_of,
)
from compat_lint.prove.python.functions import TRANSPARENT
from compat_lint.refusals import Obstacle, Refusal

# These make a new object, and change nothing that exists.
CONSTRUCTORS = ("logging.getLogger()", "typing.TypeVar()", "collections.namedtuple()")
BASES = ("torch.autograd.Function", "torch.nn.Module")
DECORATORS = (
    *TRANSPARENT, "builtins.property", "builtins.classmethod", "contextlib.contextmanager",
    "dataclasses.dataclass", "functools.cached_property", "typing.overload", "abc.abstractmethod",
)  # fmt: skip


class TopLevel:
    """`installed` are the packages whose import or metadata cannot fail."""

    def __init__(self, interpreter: Interpreter, installed: set[str]) -> None:
        self.interpreter = interpreter
        self.qualified = Resolver(interpreter.modules).qualified
        self.installed = installed
        self.callers = Callers(interpreter.modules.workspace)

    def first_effect(self, path: str) -> int:
        """The line of the first statement that is not on the list here, or else zero."""
        module = None if path.endswith(".pyi") else self.interpreter.modules.defining(path, "")
        return next(self._effects(module.tree.body, module.scope), 0) if module else 1

    def is_plain(self, node: Definition, scope: Scope) -> bool:
        """Whether a definition only binds its name."""
        return not any(self._effects([node], scope))

    def _effects(self, block: Sequence[ast.stmt], scope: Scope) -> Iterator[int]:
        for node in block:
            # A guard lets every supported version pass.
            is_guard = isinstance(node, ast.If | ast.Assert) and is_test(
                self._run(node.test, scope)
            )
            if not self._is_listed(node, scope, is_guard):
                yield node.lineno
            home = scope.child(node) if isinstance(node, ast.ClassDef) else scope
            for inner in () if isinstance(node, Function) else blocks_of(node):
                rest = [n for n in inner if not (is_guard and isinstance(n, ast.Raise))]
                yield from self._effects(rest, home)

    def _is_listed(self, node: ast.stmt, scope: Scope, is_guard: bool) -> bool:
        callees = (getattr(d, "func", d) for d in getattr(node, "decorator_list", ()))
        targets = (n for target in targets_of(node) if target for n in ast.walk(target))
        if any(self.qualified(callee, scope) not in DECORATORS for callee in callees):
            return False
        match node:
            case ast.FunctionDef(args=args) | ast.AsyncFunctionDef(args=args):
                return all(self.is_inert(n, scope) for n in (*args.defaults, *args.kw_defaults))
            case ast.ClassDef(bases=bases, keywords=[]):  # any other base may register subclasses
                names = (self.qualified(base, scope) for base in bases)
                return all(name in BASES or name.partition(".")[0] in OUTSIDE for name in names)
            case ast.Assign(_, value) | ast.AnnAssign(_, _, value) | ast.Expr(value):
                is_own = not any(isinstance(n, ast.Attribute | ast.Subscript) for n in targets)
                return is_own and self.is_inert(value, scope)
            case ast.If(test) | ast.Assert(test):
                return (is_guard or isinstance(node, ast.If)) and self.is_inert(test, scope)
        return isinstance(node, Import | ast.Pass | ast.Try)

    def _run(self, node: ast.expr, scope: Scope) -> Alts:
        frame = Frame(scope)
        frame.is_check = self.interpreter.follows_all = True
        return survey(self.interpreter, lambda: self.interpreter.evaluate(node, frame))

    def is_inert(self, node: ast.expr | None, scope: Scope) -> bool:
        """With the version unknown, a parser seems able to raise. That does not count."""
        self._run(node or ast.Constant(None), scope)
        trace = self.interpreter.trace
        for event in trace:
            match event:
                case Effect(Refusal(Obstacle.EFFECT, name)) if name not in CONSTRUCTORS:
                    return False
                case Needs(package) if package.partition(".")[0] not in (*OUTSIDE, *self.installed):
                    return False
        return EXHAUSTED not in trace and not (node and self._may_be_caught(node, scope, trace))

    def _may_be_caught(self, node: ast.expr, scope: Scope, trace: Trace) -> bool:
        """Whether an expression raises on some supported build, where that may matter."""
        interpreter = self.interpreter
        raises = (event for event in trace if type(event) is Raises)
        errors = {each.error for each in raises if each.refusal.obstacle is Obstacle.UNUSABLE}
        for read in [event for event in trace if type(event) is Read]:
            for state in self._unusual(interpreter.subjects[read.subject], read.symbol):
                interpreter.start(state)
                try:
                    interpreter.evaluate(node, Frame(scope))
                except UnreachedError:
                    continue
                except RaisedError as raised:
                    errors.add(raised.error)
                except (BudgetError, RecursionError):
                    errors.add("")
        if errors and interpreter.environment.is_thorough:
            place = scope.module.path, callee_name(scope)
            return bool(self.callers.handler(*place, tuple(sorted(errors))))
        return bool(errors)

    def _unusual(self, subject: Subject, symbol: str) -> Iterator[State]:
        """A build without the subject, as one for the CPU, and each with a suffix."""
        release = State(subject.name, DISTINCT_PARTS[: subject.parts])
        group = subject.group_of(symbol)
        if group is not None and subject.name not in self.interpreter.environment.always_present:
            yield release._replace(absent=frozenset([group]))
        yield from (release._replace(stage=stage) for stage in subject.builds)
