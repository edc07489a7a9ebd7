"""Run a block, and the statements in it that have no block of their own."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from compat_lint.evaluate import library, operators
from compat_lint.evaluate.events import SKIP, Effect
from compat_lint.evaluate.expressions import ARITHMETIC, Expressions, spelling
from compat_lint.evaluate.values import (
    UNKNOWN,
    Alts,
    Callee,
    RaisedError,
    Val,
    pack,
    part_of,
    strongest,
    union,
    unpack,
)
from compat_lint.frontends.python.classes import Instance
from compat_lint.index.python.scopes import (
    Definition,
    Scope,
    bound_by,
    dotted_name,
    end_of,
    mutated_by,
    start_of,
)
from compat_lint.prove.python.evidence import (
    Evidence,
    LocalContainer,
    is_mutable,
)
from compat_lint.refusals import Obstacle

Env = dict[str, Alts]


class Interruption(NamedTuple):
    """A place at which the body of a `try` may be left."""

    env: Env | None
    error: str = ""  # empty if it may be any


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
        self.tries: list[list[Interruption]] = []  # for each open `try`
        self.errors: set[str] = set()  # those that leave the frame
        self.forks: list[Env] = []  # the rest of the block runs once from each

    def inline(self, env: Env) -> "Frame":
        frame = Frame(self.scope, env, self)
        frame.is_inline, frame.is_check = True, self.is_check
        return frame


class Closure(Callee):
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

    @abstractmethod
    def branch(self, node: ast.If | ast.Try | ast.For | ast.While, frame: Frame) -> Env | None: ...

    def run(self, block: Sequence[ast.stmt], frame: Frame, env: Env | None) -> Env | None:
        """The variables after a block, or None if its end is never reached."""
        for index, node in enumerate(block):
            if env is None:
                break
            self.step()
            frame.env, before, risks = dict(env), env, self.risks
            self.at = frame.scope.module.path, getattr(node, "lineno", self.at[1])
            try:
                env = self._execute(node, frame)
            except RaisedError as raised:
                env, is_risky = None, self.risks > risks
                self.interrupt(frame, Interruption(before, raised.error), node)
            else:
                is_risky = self.risks > risks
            if is_risky and frame.tries:
                frame.tries[-1].append(Interruption(before))
                if hasattr(node, "body"):
                    frame.tries[-1].append(Interruption(env))
            if forks := frame.forks:
                frame.forks = []
                return merged([self.run(block[index + 1 :], frame, fork) for fork in forks])
        return env

    def interrupt(self, frame: Frame, interruption: Interruption, node: ast.stmt) -> None:
        """An exception leaves a statement."""
        if isinstance(node, ast.Raise | ast.Assert):
            self.may_raise(Obstacle.MAY_RAISE, spelling(node), interruption.error)
        else:
            self.may_raise(Obstacle.UNUSABLE, "a value that does not fit", interruption.error)
        if frame.tries:
            frame.tries[-1].append(interruption)
            self.risks -= 1  # the handlers know of it already
        else:
            frame.errors.add(interruption.error)

    def _unpack(self, target: ast.Tuple, alts: Alts, frame: Frame) -> None:
        """After `parse, is_found = load(...)`, each pair of values stays together."""
        before, forks = frame.env, []
        for val in alts:
            frame.env = dict(before)
            try:
                self.assign(target, (val,), frame)
                forks.append(frame.env)
            except RaisedError:
                self.may_raise(Obstacle.UNUSABLE, "a value that does not fit")
        if not forks:
            raise RaisedError
        frame.forks = forks

    def _execute(self, node: ast.stmt, frame: Frame) -> Env | None:
        match node:
            case ast.Assign([ast.Tuple() as pair], ast.Call() as value) if frame.is_call:
                self._unpack(pair, self._value(value, frame), frame)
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
                name = dotted_name(getattr(error, "func", error)) if error else ""
                if "Skip" in name:
                    self.note(SKIP)
                    self.effect(spelling(node), Obstacle.MAY_RAISE)
                raise RaisedError(name.rpartition(".")[2])
            case ast.Assert(test):
                ways = self.truths(self.evaluate(test, frame))
                if True not in ways:
                    raise RaisedError("AssertionError")
                if False in ways:
                    self.may_raise(Obstacle.MAY_RAISE, spelling(node), "AssertionError")
            case ast.If() | ast.Try() | ast.For() | ast.While():
                return self.branch(node, frame)
            case ast.Break() | ast.Continue():
                if frame.loops:
                    frame.loops[-1][isinstance(node, ast.Continue)].append(frame.env)
                return None
            case ast.Import() | ast.ImportFrom():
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
        if is_outer and not _is_a_cache(frame.scope, name):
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
                self.may_raise(Obstacle.UNUSABLE, "a value that does not fit")
            for element, column in zip(target.elts, zip(*rows, strict=True), strict=True):
                inner = element.value if isinstance(element, ast.Starred) else element
                self.assign(inner, union(column), frame)
        elif isinstance(target, ast.Subscript) and isinstance(target.value, ast.Name):
            if not frame.scope.owns(target.value.id) or target.value.id in frame.scope.parameters:
                self.passed_over(target)
            self.bind(target.value.id, (part_of(strongest(alts)),), frame)
        elif isinstance(target, ast.Attribute) and (instance := _being_made(target.value, frame)):
            instance.fields[target.attr] = union((*instance.fields.get(target.attr, ()), *alts))
        else:
            self.passed_over(target)


def _being_made(owner: ast.expr, frame: Frame) -> Instance | None:
    """`self`, in the `__init__` that is making it."""
    is_init = getattr(frame.scope.node, "name", "") == "__init__"
    match frame.env.get(dotted_name(owner)) if is_init else None:
        case [Val(Instance() as instance)]:
            return instance
    return None


def _is_a_cache(scope: Scope, name: str) -> bool:
    """Whether only one function uses a private global, which begins as None."""
    module = scope.module
    match module.scope.bindings.get(name):
        case [ast.Assign(value=ast.Constant(None)) | ast.AnnAssign(value=ast.Constant(None))]:
            assert not isinstance(scope.node, ast.Module)
            first, last = start_of(scope.node), end_of(scope.node)
            others = [at for at in module.positions_of([name]) if not first <= at < last]
            return name.startswith("_") and len(others) == 1
    return False


def _row(val: Val, targets: Sequence[ast.expr]) -> list[Val] | None:
    """One value for each target of an unpacking, or None if it raises."""
    if (items := unpack(val)) is None:
        return None if val.known else [library.any_item(val)] * len(targets)
    star = next((i for i, node in enumerate(targets) if isinstance(node, ast.Starred)), None)
    if star is None:
        return list(items) if len(items) == len(targets) else None
    end = len(items) - (len(targets) - star - 1)
    return [*items[:star], pack(list, items[star:end]), *items[end:]] if end >= star else None
