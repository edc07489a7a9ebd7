"""Run the functions of the project."""

import ast
import re
from abc import abstractmethod
from collections.abc import Sequence
from functools import partial

from compat_lint.evaluate import requirements
from compat_lint.evaluate.events import OPERATOR, Outcome
from compat_lint.evaluate.values import (
    UNKNOWN,
    Alts,
    Items,
    Kind,
    Opaque,
    RaisedError,
    Ref,
    Symbol,
    Val,
    identity,
    is_test,
    pack,
    strongest,
    union,
)
from compat_lint.facts import Link
from compat_lint.frontends.python.classes import Class
from compat_lint.frontends.python.memos import MAX_CALL_DEPTH, Memos
from compat_lint.frontends.python.statements import Closure, Env, Frame
from compat_lint.index.python.scopes import defaults_of, end_of, parameters_of
from compat_lint.prove.python.evidence import Entered, LocalContainer, is_mutable

MAX_HELPER_LINES = 150


def is_too_long(node: ast.FunctionDef | ast.Lambda) -> bool:
    first = node.body[:2][-1] if isinstance(node, ast.FunctionDef) else node  # past a docstring
    return end_of(node)[0] - first.lineno > MAX_HELPER_LINES


class Functions(Memos):
    follows_all = False  # to find side effects, calls on run-time data are followed too

    @abstractmethod
    def lookup(self, name: str, at: ast.expr | ast.stmt, frame: Frame) -> Alts: ...

    def call_closure(
        self, function: Closure, args: Sequence[Val], keywords: dict[str, Val], is_complete: bool
    ) -> Alts:
        """A top-level function is run once for the same arguments."""
        run = partial(self._run_function, function, args, keywords, is_complete)
        given, frame = (*args, *keywords.values()), function.frame
        if frame.scope.parent or frame.is_inline or not all(map(_is_data, given)):
            return run()
        key: tuple[object, ...] = (
            function.node,
            *[(identity(val), type(val.data)) for val in given],
            *keywords,
            self.state if any(val.kind for val in given) else None,
            is_complete,
            self.follows_all,
        )
        return self.remembered(frame.scope, key, run, is_call=True)

    def _run_function(
        self, function: Closure, args: Sequence[Val], keywords: dict[str, Val], is_complete: bool
    ) -> Alts:
        node = function.node
        self.deepest_call = max(self.deepest_call, self.depth + 1)
        if self.depth >= MAX_CALL_DEPTH or is_too_long(node):
            self.unknowable(name := f"{getattr(node, 'name', 'lambda')}()")
            self.effect(name)
            return (UNKNOWN,)
        if any(map(requirements.operator_in, (*args, *keywords.values()))):
            self.note(OPERATOR)
        env = self._arguments(function, args, keywords, is_complete)
        outer, self.trace, at = self.trace, {}, self.at
        self.depth += 1
        try:
            if isinstance(node, ast.Lambda):
                frame = function.frame.inline(env)
                frame.is_late = True
                results = self.evaluate(node.body, frame)
            else:
                frame = Frame(function.frame.scope.child(node), env, function.frame)
                results = self._run_body(node, frame)
            has_outcome = Outcome in map(type, self.trace)
            if isinstance(node, ast.FunctionDef) and (has_outcome or strongest(results).kind):
                path = frame.scope.module.path
                outer[
                    Link(
                        node.name,
                        path,
                        (node.lineno, end_of(node)[0]),
                        has_outcome,
                        not function.frame.is_call,
                    )
                ] = None
        finally:
            self.depth, self.at = self.depth - 1, at
            self.trace = outer | self.trace
        given = [*args, *keywords.values()]
        deciders = [val for alts in frame.deciders for val in alts]
        is_comparator = strongest(given).kind == Kind.VERSION
        results = self.chosen_by(deciders, results, (-1, 0, 1) if is_comparator else ())
        is_fixed = all(is_constant(val) or val.kind for val in given)
        is_fixed |= any(map(hints_at_a_version, given)) and all(
            val.known or isinstance(val.data, Class) for val in given
        )
        if is_fixed or strongest(results).kind == Kind.GENERAL:
            return self.as_one_test(results)
        is_mixed = is_test(results) and any(not (val.known or val.kind) for val in deciders)
        return (*results, UNKNOWN) if is_mixed and not self.state else results

    def _run_body(self, node: ast.FunctionDef, frame: Frame) -> Alts:
        frame.is_call = True
        self.note(Entered(frame.scope))
        for name, alts in list(frame.env.items()):
            self.bind(name, alts, frame)
        for name in frame.scope.declared:
            try:
                frame.env[name] = self.lookup(name, node, frame)
            except RaisedError:
                continue
        if self.run(node.body, frame, frame.env) is not None:
            frame.returns.append(Val(None))
        if not frame.returns:
            raise RaisedError(frame.errors.pop() if len(frame.errors) == 1 else "")
        if any(is_mutable(val.data) for val in frame.returns):
            self.note(LocalContainer(frame.scope, ""))
        return union(frame.returns)

    def _arguments(
        self, function: Closure, args: Sequence[Val], keywords: dict[str, Val], is_complete: bool
    ) -> Env:
        signature = function.node.args
        positional = [arg.arg for arg in signature.posonlyargs + signature.args]
        if not is_complete:
            return dict.fromkeys(parameters_of(signature), (UNKNOWN,))
        env: Env = {name: (val,) for name, val in zip(positional, args, strict=False)}
        env |= {name: (val,) for name, val in keywords.items() if name in parameters_of(signature)}
        if signature.vararg:
            env[signature.vararg.arg] = (pack(tuple, args[len(positional) :]),)
        extra = {name: val for name, val in keywords.items() if name not in env}
        if signature.kwarg and all(val.known and not val.kind for val in extra.values()):
            env[signature.kwarg.arg] = (Val({name: val.data for name, val in extra.items()}),)
        for name, default in defaults_of(signature).items():
            if name not in env:
                env[name] = self.evaluate(default, function.frame.inline({}))
        return dict.fromkeys(parameters_of(signature), (UNKNOWN,)) | env


def _is_data(val: Val) -> bool:
    if type(val.data) is Items:
        return all(map(_is_data, val.data.vals))
    return type(val.data) is Symbol or not isinstance(val.data, Opaque)


def is_constant(val: Val) -> bool:
    return val.known or isinstance(val.data, Ref | Closure)


def hints_at_a_version(val: Val) -> bool:
    """Whether an argument suggests that the callee tests a version."""
    return val.kind == Kind.VERSION or (
        isinstance(val.data, str) and bool(re.search(r"\d\.\d", val.data))
    )
