"""Run statements. Where a condition is unknown, both ways are taken and the results merged."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import islice

from compat_lint.evaluate import library, operators
from compat_lint.evaluate.events import SKIP, Effect, Needs, Unknowable
from compat_lint.evaluate.expressions import ARITHMETIC, Expressions, spelling
from compat_lint.evaluate.values import (
    UNKNOWN,
    Alts,
    Opaque,
    RaisedError,
    Val,
    pack,
    part_of,
    strongest,
    union,
    unpack,
)
from compat_lint.index.python.scopes import (
    Definition,
    Scope,
    bound_by,
    dotted_name,
    mutated_by,
    statements_in,
)
from compat_lint.prove.python.evidence import (
    Evidence,
    LocalContainer,
    is_mutable,
)
from compat_lint.refusals import Obstacle

MAX_TURNS = 64

Env = dict[str, Alts]


class Frame:
    """A running call, or a place in a scope from which names are looked up on demand."""

    def __init__(self, scope: Scope, env: Env | None = None, outer: "Frame | None" = None) -> None:
        self.scope = scope
        self.env = env or {}
        self.outer = outer
        self.is_call = False
        self.is_inline = False  # a lambda or a comprehension
        self.is_check = False  # the check's own expression, as opposed to a definition
        self.is_late = False  # runs at some time after its place in the source
        self.only = ""  # the one name that a slice binds
        self.returns: list[Val] = []
        self.deciders: list[Alts] = []
        self.loops: list[tuple[list[Env], list[Env]]] = []  # at `break` and at `continue`
        self.tries: list[list[Env | None]] = []  # wherever each open `try` may be left

    def inline(self, env: Env) -> "Frame":
        frame = Frame(self.scope, env, self)
        frame.is_inline, frame.is_check = True, self.is_check
        return frame


class Closure(Opaque):
    def __init__(self, node: ast.FunctionDef | ast.Lambda, frame: Frame) -> None:
        self.node = node
        self.frame = frame

    def __repr__(self) -> str:
        return f"Closure({id(self.node)}, {id(self.frame) if self.frame.is_call else 0})"


def merged(envs: Iterable[Env | None]) -> Env | None:
    live = [env for env in envs if env is not None]
    if len(live) < 2:
        return live[0] if live else None
    result = dict(live[0])
    for env in live[1:]:
        for name, alts in env.items():
            if result.setdefault(name, alts) is not alts:
                result[name] = union((*result[name], *alts))
    return result


class Statements(Expressions[Frame], ABC):
    at = ("", 0)  # the statement that is running

    def where(self) -> tuple[str, int]:
        return self.at

    @abstractmethod
    def define(self, node: Definition, frame: Frame) -> Alts: ...

    @abstractmethod
    def imports(self, node: ast.Import | ast.ImportFrom, frame: Frame) -> Env: ...

    def run(self, block: Sequence[ast.stmt], frame: Frame, env: Env | None) -> Env | None:
        """The variables after a block, or None if its end is never reached."""
        for node in block:
            if env is None:
                break
            self.step()
            frame.env, before, risks = dict(env), env, self.risks
            self.at = frame.scope.module.path, getattr(node, "lineno", self.at[1])
            try:
                env = self._execute(node, frame)
            except RaisedError:
                self.dropped("a value that does not fit")
                env = None
            for interrupted in frame.tries if self.risks > risks else ():
                interrupted += [before, env] if hasattr(node, "body") else [before]
        return env

    def _execute(self, node: ast.stmt, frame: Frame) -> Env | None:
        match node:
            case ast.Assign(targets, value):
                alts = self._value(value, frame)
                for target in targets:
                    self.assign(target, alts, frame)
            case ast.AnnAssign(target, _, value):
                if value:
                    self.assign(target, self._value(value, frame), frame)
            case ast.AugAssign(target, op, value):
                self._update(target, ARITHMETIC[type(op)], self.evaluate(value, frame), frame)
            case ast.Expr(value):
                self._expression(node, value, frame)
            case ast.Return(value):
                frame.returns += self.evaluate(value, frame) if value else (Val(None),)
                return None
            case ast.Raise(error):
                if error and "Skip" in dotted_name(getattr(error, "func", error)):
                    self.note(SKIP)
                self.effect(spelling(node), Obstacle.MAY_RAISE)
                raise RaisedError
            case ast.Assert(test):
                ways = self.truths(self.evaluate(test, frame))
                if False in ways:
                    self.risks += 1
                    self.effect(spelling(node), Obstacle.MAY_RAISE)
                if True not in ways:
                    raise RaisedError
            case ast.If():
                return self._if(node, frame)
            case ast.Try():
                return self._try(node, frame)
            case ast.For() | ast.While():
                return self._loop(node, frame)
            case ast.Break() | ast.Continue():
                if frame.loops:
                    frame.loops[-1][isinstance(node, ast.Continue)].append(frame.env)
                return None
            case ast.Import() | ast.ImportFrom():
                self.risks += 1
                for name, alts in self.imports(node, frame).items():
                    self.bind(name, alts, frame)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self.bind(node.name, self.define(node, frame), frame)
            case ast.Pass() | ast.Global() | ast.Nonlocal():
                pass
            case _:
                return self._other(node, frame)
        return frame.env

    def _value(self, node: ast.expr, frame: Frame) -> Alts:
        """The value of a statement. A line such as `torch.ops.fused` is there to raise."""
        known, risks = len(self.trace), self.risks
        alts = self.evaluate(node, frame)
        is_risky = self.risks > risks and type(node) in (ast.Attribute, ast.Name)
        if is_risky and not (type(getattr(node, "value", 0)) is ast.Call and strongest(alts).kind):
            self.effect(spelling(node), Obstacle.MAY_RAISE)
        if alts[0] is UNKNOWN and Effect in map(type, islice(self.trace, known, None)):
            self.forget(Evidence, since=known)  # nothing is assumed of its value
        return alts

    def _other(self, node: ast.stmt, frame: Frame) -> Env | None:
        """`with`, `match`, `del` and the like: anything may happen."""
        self.passed_over(node)
        for name in bound_by(node):
            self.bind(name, (UNKNOWN,), frame)
        before = frame.env
        blocks = [case.body for case in node.cases] if isinstance(node, ast.Match) else []
        blocks += [getattr(node, "body", [])]
        return merged([before, *(self.run(block, frame, before) for block in blocks)])

    def _expression(self, node: ast.stmt, value: ast.expr, frame: Frame) -> None:
        if not (name := mutated_by(node)):
            self._value(value, frame)
            return
        assert isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute)
        if not frame.scope.owns(name) or name in frame.scope.parameters:
            self.passed_over(node)
        added = [*self.spread(value.args, frame)[0], (UNKNOWN,)][0]
        if value.func.attr == "append":
            added = tuple(pack(list, [val]) for val in added)
        elif value.func.attr != "extend":
            added = (UNKNOWN,)
        self._update(value.func.value, "add", added, frame)

    def _update(self, target: ast.expr, operator: str, operand: Alts, frame: Frame) -> None:
        operands = [self.evaluate(target, frame), operand]
        if operands[0][0] is UNKNOWN and getattr(target, "id", "") in frame.scope.parameters:
            self.passed_over(target)  # the caller's own list or tensor may change
        alts = self.each(lambda a, b: (operators.arithmetic(self, operator, a, b),), operands)
        self.assign(target, alts, frame)

    def bind(self, name: str, alts: Alts, frame: Frame) -> None:
        is_outer = frame.is_call and not frame.is_inline and name in frame.scope.declared
        if is_outer:
            self.effect(f"{name} = ...")
        elif frame.is_call and any(is_mutable(val.data) for val in alts):
            self.note(LocalContainer(frame.scope, name))
        if frame.loops or frame.only in ("", name):
            frame.env[name] = alts

    def assign(self, target: ast.expr, alts: Alts, frame: Frame) -> None:
        if isinstance(target, ast.Name):
            self.bind(target.id, alts, frame)
        elif isinstance(target, ast.Tuple | ast.List):
            rows = [row for val in alts if (row := _row(val, target.elts)) is not None]
            if not rows:
                raise RaisedError
            if len(rows) < len(alts):
                self.dropped("a value that does not fit")
            for element, column in zip(target.elts, zip(*rows, strict=True), strict=True):
                inner = element.value if isinstance(element, ast.Starred) else element
                self.assign(inner, union(column), frame)
        elif isinstance(target, ast.Subscript) and isinstance(target.value, ast.Name):
            if not frame.scope.owns(target.value.id) or target.value.id in frame.scope.parameters:
                self.passed_over(target)
            self.bind(target.value.id, (part_of(strongest(alts)),), frame)
        else:
            self.passed_over(target)

    def _if(self, node: ast.If, frame: Frame) -> Env | None:
        known = len(self.trace)
        test = self.evaluate(node.test, frame)
        ways, before = self.truths(test), frame.env
        if len(ways) > 1:
            frame.deciders.append(test)
            if not strongest(test).kind and (frame.only or not _has_call(node.test)):
                self.forget(Evidence, since=known)  # both arms count, so nothing is assumed
        return merged([
            self.run(node.body if way else node.orelse, frame, _narrowed(before, node.test, way))
            for way in sorted(ways, reverse=True)
        ])  # fmt: skip

    def _try(self, node: ast.Try, frame: Frame) -> Env | None:
        outer, self.trace = self.trace, {}
        interrupted: list[Env | None] = []
        frame.tries.append(interrupted)
        try:
            env = self.run(node.body, frame, frame.env)
        finally:
            frame.tries.pop()
            for needs in [event for event in self.trace if type(event) is Needs and node.handlers]:
                self.note(Unknowable(f"import {needs.package}", needs.where))
            is_caught = _is_unusable if node.handlers else lambda _: False
            self.trace = outer | {event: None for event in self.trace if not is_caught(event)}
        ends = [self.run(node.orelse, frame, env)]
        for handler in node.handlers:
            if (start := merged(interrupted)) is not None:
                caught = {handler.name: (UNKNOWN,)} if handler.name else {}
                ends.append(self.run(handler.body, frame, start | caught))
        return self.run(node.finalbody, frame, merged(ends))

    def _loop(self, node: ast.For | ast.While, frame: Frame) -> Env | None:
        source = self.evaluate(node.iter, frame) if isinstance(node, ast.For) else ()
        items = unpack(source[0]) if len(source) == 1 else None
        self.iterates(*source)
        breaks: list[Env] = []
        env: Env | None = frame.env

        def turn(env: Env, item: Alts) -> Env | None:
            frame.loops.append((breaks, []))
            frame.env = dict(env)
            try:
                if isinstance(node, ast.For):
                    self.assign(node.target, item, frame)
                return merged([self.run(node.body, frame, frame.env), *frame.loops[-1][1]])
            finally:
                frame.loops.pop()

        for count in range(MAX_TURNS + 1):
            if env is None:
                break
            frame.env = env
            if isinstance(node, ast.While):
                ways = self.truths(self.evaluate(node.test, frame))
            else:
                ways = {True, False} if items is None else {count < len(items)}
            if ways == {False}:
                break
            if ways == {True} and count < MAX_TURNS:
                env = turn(env, (items[count],) if items else ())
                continue
            changed = {name for inner in statements_in(node.body) for name in bound_by(inner)}
            widened = env | {name: union((*env.get(name, ()), UNKNOWN)) for name in changed}
            item = union(i for val in source for i in unpack(val) or [library.any_item(val)])
            env = merged([widened, turn(widened, item or (UNKNOWN,))])
            if isinstance(node, ast.While):
                self.effect(spelling(node), Obstacle.ENDLESS)
            break
        env = merged([self.run(node.orelse, frame, env), *breaks])
        if env and frame.only and not frame.loops:
            return {name: alts for name, alts in env.items() if name == frame.only}
        return env


def _has_call(node: ast.expr) -> bool:
    if "has_call" not in (known := vars(node)):
        known["has_call"] = ast.Call in map(type, ast.walk(node))
    return bool(known["has_call"])


def _is_unusable(event: object) -> bool:
    return type(event) is Effect and event.refusal.obstacle is Obstacle.UNUSABLE


def _row(val: Val, targets: Sequence[ast.expr]) -> list[Val] | None:
    """One value for each target of an unpacking, or None if it raises."""
    if (items := unpack(val)) is None:
        return None if val.known else [library.any_item(val)] * len(targets)
    star = next((i for i, node in enumerate(targets) if isinstance(node, ast.Starred)), None)
    if star is None:
        return list(items) if len(items) == len(targets) else None
    end = len(items) - (len(targets) - star - 1)
    return [*items[:star], pack(list, items[star:end]), *items[end:]] if end >= star else None


def _narrowed(env: Env, test: ast.expr, way: bool) -> Env:
    """After `x is None`, each way knows more of `x`."""
    match test:
        case ast.Compare(ast.Name(name), [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
            is_none = way == isinstance(op, ast.Is)
            if name in env:
                others = tuple(val for val in env[name] if val.data is not None)
                return env | {name: (Val(None),) if is_none else others}
    return env
