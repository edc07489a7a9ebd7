"""Find the names in one module that carry a version, and so the places worth evaluating."""

import ast
import re
from collections.abc import Callable, Iterator
from functools import partial

from compat_lint.config.helpers import shipped
from compat_lint.evaluate.events import EXHAUSTED, SKIP, Outcome, Read
from compat_lint.evaluate.helpers import Outside
from compat_lint.evaluate.values import (
    UNKNOWN,
    Alts,
    Bound,
    BudgetError,
    Items,
    Kind,
    RaisedError,
    Ref,
    Val,
    is_test,
    strongest,
)
from compat_lint.frontends.python.arguments import arguments_of, callee_of, passed_to
from compat_lint.frontends.python.attributes import Interpreter
from compat_lint.frontends.python.calls import MAX_HELPER_ARGUMENTS
from compat_lint.frontends.python.classes import Class
from compat_lint.frontends.python.commands import ASKS
from compat_lint.frontends.python.statements import Closure, Frame
from compat_lint.index.python.scopes import (
    Function,
    Located,
    Module,
    Position,
    Scope,
    any_within,
    bound_by,
    defaults_of,
    dotted_name,
    end_of,
    head_of,
    imported_as,
    statements_in,
    targets_of,
    walruses_in,
)
from compat_lint.refusals import Obstacle

SAMPLE = Val("1.2")


def survey(interpreter: Interpreter, run: Callable[[], Alts], is_likely: bool = False) -> Alts:
    """Evaluate with no state, which shows whether a version flows into the result.

    Code that reads a version and then runs out of steps counts as a test only if `is_likely`.
    """
    interpreter.start(None)
    try:
        return run()
    except RaisedError:
        return (UNKNOWN,)
    except (BudgetError, RecursionError):
        interpreter.refuse(Obstacle.TOO_LONG)
        interpreter.note(EXHAUSTED)
        subject = subject_read(interpreter) if is_likely else ""
        return (Val(subject=subject, kind=Kind.TEST) if subject else UNKNOWN,)


def subject_read(interpreter: Interpreter) -> str:
    return next((event.subject for event in interpreter.trace if type(event) is Read), "")


def has_compared(interpreter: Interpreter) -> bool:
    return Outcome in map(type, interpreter.trace)


class Tracker:
    """`hits` are the positions of words that may carry a version; `exports` reach other files."""

    def __init__(self, interpreter: Interpreter, module: Module, offsets: list[int]) -> None:
        self.interpreter = interpreter
        self.module = module
        self.hits: list[Position] = sorted(map(module.position, offsets))
        self.exports: set[str] = set()
        self._found: set[tuple[Scope, str]] = set()
        self._seen: set[ast.stmt] = set()
        count = -1
        while count < len(self._found):
            count = len(self._found)
            for node, scope in self.statements():
                self._examine(node, scope)
                self._arguments(node, scope)

    def is_hit(self, node: Located) -> bool:
        return any_within(self.hits, node)

    def statements(self) -> Iterator[tuple[ast.stmt, Scope]]:
        """The statements that hold a hit, in order."""
        return self.module.statements_at(self.hits)

    def _add(self, name: str, scope: Scope, *, is_exported: bool = True) -> None:
        if not scope.is_function or scope.declared.get(name) is ast.Global:
            scope = self.module.scope
        if is_exported and not scope.parent:
            self.exports.add(name)
        if (scope, name) in self._found:
            return
        self._found.add((scope, name))
        source, node = self.module.source, scope.node
        first, last = (
            (1, source.line_count)
            if isinstance(node, ast.Module)
            else (node.lineno, end_of(node)[0])
        )
        word = re.compile(rf"{re.escape(name)}\b(?<!\w{re.escape(name)})")
        matches = word.finditer(source.text, source.starts[first - 1], source.starts[last])
        self.hits[:] = sorted({*self.hits, *(self.module.position(m.start()) for m in matches)})

    def _examine(self, node: ast.stmt, scope: Scope) -> None:
        if node in self._seen:
            return
        self._seen.add(node)
        if isinstance(node, ast.Import | ast.ImportFrom):
            self._import(node, scope)
        elif isinstance(node, Function):
            if not self._function(node, scope):
                self._seen.remove(node)  # its locals may yet turn out to carry a version
        elif isinstance(node, ast.If):
            for inner in statements_in([node]):
                if isinstance(getattr(getattr(inner, "value", None), "value", None), bool):
                    self._variables(list(bound_by(inner)), node, scope)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and not self.is_hit(node.value or node):
            self._seen.remove(node)  # only its target is a word so far
        elif isinstance(node, ast.For) and not self.is_hit(node.iter):
            self._seen.remove(node)  # its body is examined by itself
        elif isinstance(node, ast.ClassDef):
            text = self.module.source.slice(self.module.span(node)) if not node.bases else ""
            if "__call__" in text and "skip" in text and Class(scope.child(node)).is_callable:
                self._add(node.name, scope)  # its instances may be marks
        else:
            self._variables(list(bound_by(node)), node, scope)
            self._attributes(node, scope)
        for walrus in walruses_in(node) if self.module.has_walrus(node) else ():
            if self.is_hit(walrus):
                self._add(walrus.target.id, scope, is_exported=False)

    def _calls_in(self, statement: ast.stmt) -> Iterator[ast.Call]:
        """Those in its head that hold a hit."""
        queue = list(head_of(statement))
        for node in queue:
            if not isinstance(node, ast.expr) or self.is_hit(node):
                queue += ast.iter_child_nodes(node)
                if isinstance(node, ast.Call):
                    yield node

    def _arguments(self, node: ast.stmt, scope: Scope) -> None:
        """A parameter carries a version once a call gives it one."""
        interpreter = self.interpreter
        for call in self._calls_in(node):
            callee = callee_of(call, scope)
            for name, value in arguments_of(call, callee).items() if callee else ():
                assert callee
                if (callee, name) in self._found or not self.is_hit(value):
                    continue
                alts = survey(interpreter, partial(interpreter.evaluate, value, Frame(scope)))
                if strongest(alts).kind == Kind.VERSION:
                    interpreter.passed[callee, name] = passed_to(callee, name)
                    interpreter.release(self.module)  # it may have been looked up as unknown
                    self._add(name, callee)

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        interpreter = self.interpreter
        for alias in node.names:
            dotted = f"{getattr(node, 'module', None) or ''}.{alias.name}".lstrip(".")
            is_symbol = "." in dotted and any(
                f"{name.removesuffix('()')}.".startswith(f"{dotted}.")
                for name in interpreter.symbols
            )
            is_renamed = alias.asname and alias.name in interpreter.words
            if is_renamed or (is_symbol and imported_as(alias) not in interpreter.roots):
                self._add(imported_as(alias), scope, is_exported=bool(alias.asname))

    def _variables(self, names: list[str], node: ast.stmt, scope: Scope) -> None:
        interpreter = self.interpreter
        for name in names:
            if name in scope.declared and scope.parent:
                self._add(name, scope)
                continue
            if ASKS.search(self.module.source.slice(self.module.span(node))):
                self._add(name, scope, is_exported=False)  # a command that is run later
            alts = survey(interpreter, partial(interpreter.after, node, scope, name))
            is_mark = SKIP in interpreter.trace and has_compared(interpreter)
            if (
                is_mark
                or _carries(alts, is_global=not scope.is_function)
                or any(map(self._is_helper, alts))
            ):
                self._add(name, scope)

    def _attributes(self, node: ast.stmt, scope: Scope) -> None:
        value = getattr(node, "value", None)
        for target in targets_of(node):
            if isinstance(target, ast.Attribute) and value:
                alts = survey(
                    self.interpreter, lambda: self.interpreter.evaluate(value, Frame(scope))
                )
                if _carries(alts, is_global=False):
                    self._add(
                        target.attr,
                        self.module.scope,
                        is_exported=is_test(alts) or "_ver" in target.attr,
                    )

    def _function(self, node: Function, scope: Scope) -> bool:
        """Whether its results were worth evaluating."""
        inner = scope.child(node)
        for name, default in defaults_of(node.args).items():
            if self.is_hit(default):
                self._add(name, inner)
        results = [n.value for n in inner.statements if isinstance(n, ast.Return) and n.value]
        if results and self._may_make_a_mark(node, scope, results):
            is_class = node.name == "__new__" and isinstance(scope.node, ast.ClassDef)
            self._add(getattr(scope.node, "name", "") if is_class else node.name, scope)
            return True
        if isinstance(node, ast.AsyncFunctionDef) or node.name.startswith("__"):
            return True
        if results and self._is_given_a_module(inner):
            self._add(node.name, scope)
            return True
        literals = {n.value for n in results if isinstance(n, ast.Constant)}
        has_inner = any(isinstance(n, Function) and self.is_hit(n) for n in inner.statements)
        skips = any(
            "skip" in dotted_name(n.func).lower()
            for r in results
            for n in ast.walk(r)
            if isinstance(n, ast.Call)
        )
        if not (
            any(map(self.is_hit, results))
            or {True, False} <= literals
            or (results and has_inner)
            or skips
            or (results and any(map(self.is_hit, node.args.defaults)))
            or (results and ASKS.search(self.module.source.slice(self.module.span(node))))
        ):
            return False
        compares = any(isinstance(n, ast.Compare) and self.is_hit(n) for n in results)
        if self._is_helper(Val(Closure(node, Frame(scope))), compares):
            self._add(node.name, scope)
        return True

    def _is_given_a_module(self, function: Scope) -> bool:
        """As in `def predates(lib, bound)`, which reads `lib.__version__`."""
        assert isinstance(function.node, Function)
        if not 2 <= len(function.parameters) <= MAX_HELPER_ARGUMENTS:
            return False
        text = self.module.source.slice(self.module.span(function.node))
        owners = re.findall(r"""(\w+)(?:\.|, ["'])__version__""", text)
        return any(name in function.parameters for name in owners if name not in ("self", "cls"))

    def _may_make_a_mark(self, node: Function, scope: Scope, results: list[ast.expr]) -> bool:
        """Whether a function with optional keywords gives a mark, or the reasons to skip a test."""
        defaults = (getattr(default, "value", 0) for default in defaults_of(node.args).values())
        if not (node.args.kwarg or None in defaults):
            return False
        if "skipif(" in (text := self.module.source.slice(self.module.span(node))):
            return True
        names = (getattr(n, "id", "") for result in results for n in ast.walk(result))
        lists = (name for name in names if name.endswith("reasons") and not scope.parent)
        return any(f"{name}.append" in text for name in lists)

    def _is_helper(self, val: Val, is_likely: bool = False) -> bool:
        """Whether calling this gives a version, a test of one, or a decorator that tests one."""
        interpreter, function = self.interpreter, val.data
        if isinstance(function, Outside):
            return bool(shipped()[function.name].subject)
        if isinstance(function, Ref):
            return (
                f"{function.name}()" in interpreter.symbols or function.name in interpreter.helpers
            )
        if not isinstance(function, Closure | Bound):
            return False
        trials: list[tuple[list[Val], bool]] = [([], False), ([SAMPLE], True)]
        if isinstance(function, Closure) and len(function.node.args.args) > 1:
            trials.append(([Val(">="), SAMPLE], True))
        if isinstance(function, Closure) and any(map(self.is_hit, function.node.args.defaults)):
            trials.insert(0, ([], True))  # the version is a default argument

        for args, is_complete in trials:

            def run(args: list[Val] = args, is_complete: bool = is_complete) -> Alts:
                alts = interpreter.call(val, args, {}, is_complete=is_complete)
                interpreter.decorate(alts)
                return alts

            alts = survey(interpreter, run, is_likely)
            if _carries(alts, is_global=False):
                return True
            is_factory = any(isinstance(result.data, Closure) for result in alts)
            is_general = any(type(e) is Outcome and e.is_general for e in interpreter.trace)
            if has_compared(interpreter) and (
                SKIP in interpreter.trace or (is_factory and is_general)
            ):
                return True
            if not subject_read(interpreter) and not isinstance(function, Bound):
                break
        return False


def _carries(alts: Alts, *, is_global: bool) -> bool:
    kind = strongest(alts).kind
    items = (item for val in alts if type(val.data) is Items for item in val.data.vals)
    if kind == Kind.VERSION or any(item.kind == Kind.VERSION for item in items):
        return True
    return is_test(alts) or (is_global and kind >= Kind.TEST)
