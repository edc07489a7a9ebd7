"""Run `if`, `try` and loops. Where the way is unknown, each is taken and the results merged."""

import ast
from contextlib import suppress

from compat_lint.evaluate import library
from compat_lint.evaluate.events import Raises, Unknowable
from compat_lint.evaluate.expressions import spelling
from compat_lint.evaluate.values import (
    UNKNOWN,
    Alts,
    RaisedError,
    Val,
    strongest,
    union,
    unpack,
)
from compat_lint.frontends.python.statements import Env, Frame, Interruption, Statements, merged
from compat_lint.index.python.handlers import is_caught, means_missing
from compat_lint.index.python.scopes import (
    bound_by,
    statements_in,
)
from compat_lint.prove.python.evidence import (
    Evidence,
)
from compat_lint.refusals import Obstacle

MAX_TURNS = 64


class Branches(Statements):
    def branch(self, node: ast.If | ast.Try | ast.For | ast.While, frame: Frame) -> Env | None:
        if isinstance(node, ast.If):
            return self._if(node, frame)
        return self._try(node, frame) if isinstance(node, ast.Try) else self._loop(node, frame)

    def arm(self, node: ast.IfExp, way: bool, frame: Frame) -> Alts:
        before = frame.env
        if not frame.is_call or not any(len(before.get(n, ())) > 1 for n in _names_in(node.test)):
            return super().arm(node, way, frame)
        frame.env = self._narrowed(frame, before, node.test, way)
        try:
            return super().arm(node, way, frame)
        finally:
            frame.env = before

    def _narrowed(self, frame: Frame, env: Env, test: ast.expr, way: bool) -> Env:
        """The variables in one arm: only those of their values stay that can lead there."""
        match test:
            case ast.Compare(ast.Name(name), [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
                if name in env:
                    others = tuple(val for val in env[name] if val.data is not None)
                    return env | {name: (Val(None),) if way == isinstance(op, ast.Is) else others}
        if not (self.state and frame.is_call) or _has_call(test):
            return env
        for name in [name for name in _names_in(test) if len(env.get(name, ())) > 1]:
            kept = []
            for val in env[name]:
                frame.env = env | {name: (val,)}
                with suppress(RaisedError):
                    if way in self.truths(self.evaluate(test, frame)):
                        kept.append(val)
            env = env | {name: tuple(kept) or env[name]}
        return env

    def _if(self, node: ast.If, frame: Frame) -> Env | None:
        known = len(self.trace)
        test = self.evaluate(node.test, frame)
        ways, before = self.truths(test), frame.env
        if len(ways) > 1:
            frame.deciders.append(test)
            if not strongest(test).kind and (frame.only or not _has_call(node.test)):
                self.forget(Evidence, since=known)  # both arms count, so nothing is assumed
        ends = []
        for way in sorted(ways, reverse=True):
            start = self._narrowed(frame, before, node.test, way)
            ends.append(self.run(node.body if way else node.orelse, frame, start))
        return merged(ends)

    def _try(self, node: ast.Try, frame: Frame) -> Env | None:
        """A handler runs from each place at which the body may raise what it waits for."""
        outer, self.trace, risks = self.trace, {}, self.risks
        interruptions: list[Interruption] = []
        frame.tries.append(interruptions)
        try:
            env = self.run(node.body, frame, frame.env)
        finally:
            frame.tries.pop()
            inner, self.trace = self.trace, outer
            for event in inner:
                if type(event) is not Raises or not _handlers_for(node, event.error):
                    self.note(event)
                elif means_missing(event.error) and event.refusal.obstacle is Obstacle.HANDLED:
                    place = event.refusal.path, event.refusal.line
                    self.note(Unknowable(f"import {event.refusal.name}", place))
        if any(is_caught("", handler.type) for handler in node.handlers):
            self.risks = risks
        for interruption in interruptions:
            if interruption.error and not _handlers_for(node, interruption.error):
                self.interrupt(frame, interruption, node)
            elif frame.tries and self.risks > risks:
                frame.tries[-1].append(interruption)
        ends = [self.run(node.orelse, frame, env)]
        for handler in node.handlers:
            starts = (
                each.env for each in interruptions if handler in _handlers_for(node, each.error)
            )
            if (start := merged(starts)) is not None:
                caught = {handler.name: (Val(library.Failure()),)} if handler.name else {}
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
        known["has_call"] = not {ast.Call, ast.NamedExpr}.isdisjoint(map(type, ast.walk(node)))
    return bool(known["has_call"])


def _names_in(node: ast.expr) -> list[str]:
    if "names_read" not in (known := vars(node)):
        known["names_read"] = sorted({n.id for n in ast.walk(node) if isinstance(n, ast.Name)})
    names: list[str] = known["names_read"]
    return names


def _handlers_for(node: ast.Try, error: str) -> list[ast.ExceptHandler]:
    """Those that may be the one to catch an exception."""
    found = []
    for handler in node.handlers:
        is_taken = is_caught(error, handler.type)
        if is_taken is not False:
            found.append(handler)
        if is_taken:
            break
    return found
